#include "cli/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utf8.h"
#include "cli/plans.h"
#include "cli/terminal.h"

typedef struct text_job {
    cli_text_writer *write;
    const void *subject;
} text_job;

static bool is_stdout(const char *path) {
    return path == NULL || strcmp(path, "-") == 0;
}

sw_status cli_protect_input(const char *input, const char *output, sw_error *error) {
    struct stat from;
    struct stat to;
    if (!is_stdout(output) && stat(cli_input_path(input), &from) == 0 && stat(output, &to) == 0 &&
        S_ISREG(from.st_mode) && from.st_dev == to.st_dev && from.st_ino == to.st_ino) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the output would replace the input", output);
    }
    return SW_OK;
}

sw_status cli_write_file(const char *path, sw_file_writer *write, void *context, sw_error *error) {
    if (!is_stdout(path)) {
        return sw_file_replace(path, write, context, error);
    }
    SW_TRY(write(context, stdout, error));
    return cli_flush_output(error);
}

/* Whoever flushes the stream reports a failed write, with its cause. */
static bool write_exactly(void *stream, const char *text, size_t bytes) {
    (void)fwrite(text, 1, bytes, stream);
    return true;
}

static bool write_escaped(void *stream, const char *text, size_t bytes) {
    for (size_t at = 0; at < bytes;) {
        sw_character character = sw_next_character(text + at, bytes - at);
        if (character.printable || text[at] == '\n') {
            (void)fwrite(text + at, 1, character.bytes, stream);
        } else {
            (void)fprintf(stream, "\\u%04x", character.code);
        }
        at += character.bytes;
    }
    return true;
}

static sw_status write_stream(void *context, FILE *stream, sw_error *error) {
    const text_job *job = context;
    return job->write(job->subject, &(sw_text_sink){isatty(fileno(stream)) ? write_escaped : write_exactly, stream},
                      error);
}

sw_status cli_write_text(const char *path, cli_text_writer *write, const void *subject, sw_error *error) {
    return cli_write_file(path, write_stream, &(text_job){write, subject}, error);
}
