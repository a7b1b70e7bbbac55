#include "cli/output/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/file.h"
#include "base/utf8.h"
#include "cli/syntax/values.h"

typedef struct code_range {
    uint32_t first;
    uint32_t last;
} code_range;

static const code_range DOUBLE_WIDTH[] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},  {0xf900, 0xfaff},
                                          {0xff00, 0xff60}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
static const code_range NO_WIDTH[] = {{0x300, 0x36f}, {0x200b, 0x200d}, {0xfe00, 0xfe0f}};

static bool in_ranges(uint32_t code, const code_range *ranges, size_t count) {
    for (size_t i = 0; i < count && ranges[i].first <= code; i++) {
        if (code <= ranges[i].last) {
            return true;
        }
    }
    return false;
}

static size_t width_of(uint32_t code) {
    if (in_ranges(code, NO_WIDTH, SW_COUNT_OF(NO_WIDTH))) {
        return 0;
    }
    return in_ranges(code, DOUBLE_WIDTH, SW_COUNT_OF(DOUBLE_WIDTH)) ? 2 : 1;
}

size_t cli_write_safely(FILE *stream, const char *text, size_t bytes) {
    size_t columns = sw_plain_bytes(text, bytes);
    if (stream != NULL) {
        (void)fwrite_unlocked(text, 1, columns, stream);
    }
    for (size_t at = columns; at < bytes;) {
        sw_character character = sw_next_character(text + at, bytes - at);
        char escape[16];
        const char *shown = text + at;
        size_t length = character.bytes;
        if (character.printable) {
            columns += width_of(character.code);
        } else {
            length = (size_t)snprintf(escape, sizeof escape, length == 1 ? "\\x%02x" : "\\u%04x", character.code);
            shown = escape;
            columns += length;
        }
        for (size_t i = 0; stream != NULL && i < length; i++) {
            (void)putc_unlocked(shown[i], stream);
        }
        at += character.bytes;
    }
    return columns;
}

/* The errno of the first loss on stdout, or 0. */
static int output_fault;

static void flush_stdout(void) {
    /* After an earlier failure there may be nothing left to flush, and errno is still that failure's. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && output_fault == 0) {
        output_fault = errno != 0 ? errno : EIO;
    }
    clearerr(stdout);
}

sw_json_writer cli_json_writer(void) {
    static sw_text_sink sink = {sw_write_to_stream};
    sink.context = stdout;
    return (sw_json_writer){.output.sink = &sink};
}

sw_status cli_flush_output(sw_error *error) {
    flush_stdout();
    int fault = output_fault;
    output_fault = 0;
    errno = fault;
    return fault == 0 ? SW_OK : sw_fail_errno(error, NULL, "write to standard output");
}

SW_PRINTF(2, 0) static void write_line(FILE *stream, const char *format, va_list arguments) {
    /* Room for any message, so that running out of memory can itself be reported. */
    char fixed[2 * SW_ERROR_MESSAGE_BYTES];
    va_list again;
    va_copy(again, arguments);
    char *whole = NULL;
    if (vsnprintf(fixed, sizeof fixed, format, arguments) >= (int)sizeof fixed &&
        vasprintf(&whole, format, again) < 0) {
        whole = NULL;
        output_fault = stream == stdout ? ENOMEM : output_fault;
    }
    va_end(again);
    const char *text = whole != NULL ? whole : fixed;
    (void)cli_write_safely(stream, text, strlen(text));
    (void)fputc('\n', stream);
    free(whole);
}

void cli_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, format, arguments);
    va_end(arguments);
}

void cli_blank_line(void) {
    (void)putchar('\n');
}

void cli_message(const char *format, ...) {
    cli_progress_end();
    flush_stdout();
    (void)fputs("slotwise: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, format, arguments);
    va_end(arguments);
}

static void print_warning(void *context, const char *message) {
    (void)context;
    cli_message("warning: %s", message);
}

sw_warnings cli_warnings(void) {
    return (sw_warnings){print_warning, NULL};
}

enum { FIRST_PROGRESS_MS = 300, NEXT_PROGRESS_MS = 100 };

/* There is one terminal, so there is one progress line. */
static struct {
    int64_t due_ms;
    int columns;
    bool shown;
} progress_line;

static int64_t now_ms(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void cli_progress_note(const char *format, ...) {
    if (!progress_line.shown || now_ms() < progress_line.due_ms) {
        return;
    }
    progress_line.due_ms = now_ms() + NEXT_PROGRESS_MS;
    char text[160];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    progress_line.columns = SW_MAX(progress_line.columns, length);
    (void)fprintf(stderr, "\r%-*s", progress_line.columns, text);
    (void)fflush(stderr);
}

static void show_progress(void *context, const sw_progress *progress) {
    (void)context;
    double spent = 100 * (double)progress->steps / (double)SW_MAX(progress->step_budget, 1);
    cli_progress_note("searching (%.0f %%): heap %s, bound %s", SW_MIN(spent, 100),
                      cli_grouped(progress->heap_bytes).text, cli_grouped(progress->lower_bound).text);
}

sw_progress_listener cli_progress(void) {
    progress_line.due_ms = now_ms() + FIRST_PROGRESS_MS;
    progress_line.shown = isatty(STDERR_FILENO) != 0;
    return (sw_progress_listener){progress_line.shown ? show_progress : NULL, NULL};
}

void cli_progress_end(void) {
    if (progress_line.columns > 0) {
        (void)fprintf(stderr, "\r%*s\r", progress_line.columns, "");
        (void)fflush(stderr);
        progress_line.columns = 0;
    }
}
