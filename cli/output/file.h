/* Where a command's file goes. */
#ifndef SW_CLI_OUTPUT_FILE_H
#define SW_CLI_OUTPUT_FILE_H

#include "base/file.h"
#include "slotwise/formats.h"

/* Refuses an output path that is the input's own file, which would be lost. */
SW_MUST_USE sw_status cli_protect_input(const char *input, const char *output, sw_error *error);

/* Writes to the path by sw_file_replace, or to stdout if it is NULL or "-". */
SW_MUST_USE sw_status cli_write_file(const char *path, sw_file_writer *write, void *context, sw_error *error);

typedef sw_status cli_text_writer(const void *subject, const sw_text_sink *sink, sw_error *error);

/* The same for a writer of the library. Only a terminal gets control characters as escapes, which are JSON's: elsewhere
 * the text must read back as it is. */
SW_MUST_USE sw_status cli_write_text(const char *path, cli_text_writer *write, const void *subject, sw_error *error);

#endif
