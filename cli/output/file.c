#include "cli/output/file.h"

#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/utf8.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"

typedef struct text_job {
    cli_text_writer *write;
    const void *subject;
} text_job;

static bool is_stdout(const char *path) {
    return path == NULL || strcmp(path, "-") == 0;
}

sw_status cli_protect_input(const char *input, const char *output, sw_error *error) {
    return is_stdout(output) ? SW_OK : sw_file_protect(cli_input_path(input), output, error);
}

sw_status cli_write_file(const char *path, sw_file_writer *write, void *context, sw_error *error) {
    if (!is_stdout(path)) {
        return sw_file_replace(path, write, context, error);
    }
    SW_TRY(write(context, stdout, error));
    return cli_flush_output(error);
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
    return job->write(job->subject,
                      &(sw_text_sink){isatty(fileno(stream)) ? write_escaped : sw_write_to_stream, stream}, error);
}

sw_status cli_write_text(const char *path, cli_text_writer *write, const void *subject, sw_error *error) {
    return cli_write_file(path, write_stream, &(text_job){write, subject}, error);
}
