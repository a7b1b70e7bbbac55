/* Printing that is safe whatever a file or an argument holds. Control characters, marks that reverse the text, and
 * bytes that are not UTF-8 are shown as escapes such as \x1b. Commands need not check their writes to stdout:
 * main does. */
#ifndef SW_CLI_OUTPUT_TERMINAL_H
#define SW_CLI_OUTPUT_TERMINAL_H

#include <stdio.h>

#include "base/error.h"
#include "slotwise/pack.h"
#include "text/json_writer.h"

/* Writes the text, unless `stream` is NULL, and answers how many columns it takes. */
size_t cli_write_safely(FILE *stream, const char *text, size_t bytes);

/* One line on stdout. The newline is added; any other is escaped. */
void cli_line(const char *format, ...) SW_PRINTF(1, 2);
void cli_blank_line(void);
/* One line on stderr, after "slotwise: ". */
void cli_message(const char *format, ...) SW_PRINTF(1, 2);

/* Writes to stdout when its outermost value ends. */
sw_json_writer cli_json_writer(void);

/* Fails if anything for stdout has been lost since the last call. */
SW_MUST_USE sw_status cli_flush_output(sw_error *error);

/* Prints each warning as a message. */
sw_warnings cli_warnings(void);

/* Shows a long search on stderr, if that is a terminal. End it before printing a result. */
sw_progress_listener cli_progress(void);
/* Shows the program's own text on that line, from cli_progress on. */
void cli_progress_note(const char *format, ...) SW_PRINTF(1, 2);
void cli_progress_end(void);

#endif
