#include "cli/json.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/terminal.h"

/* Members this deep or less get a line each, so that a row of a list is one line. */
enum { DEEPEST_LINE = 2 };

static FILE *stream_of(const cli_json *json) {
    return json->stream != NULL ? json->stream : stdout;
}

static void write_string(const cli_json *json, const char *text) {
    FILE *stream = stream_of(json);
    (void)putc_unlocked('"', stream);
    size_t left = strlen(text);
    size_t plain = cli_plain_bytes(text, json->in_page ? strcspn(text, "<") : left);
    (void)fwrite_unlocked(text, 1, plain, stream);
    for (text += plain, left -= plain; left > 0;) {
        cli_character character = cli_next_character(text, left);
        if (character.printable && !(json->in_page && character.code == '<')) {
            if (character.code == '"' || character.code == '\\') {
                (void)putc_unlocked('\\', stream);
            }
            for (size_t i = 0; i < character.bytes; i++) {
                (void)putc_unlocked(text[i], stream);
            }
        } else {
            (void)fprintf(stream, "\\u%04x", character.valid ? character.code : 0xfffdU);
        }
        text += character.bytes;
        left -= character.bytes;
    }
    (void)putc_unlocked('"', stream);
}

static void start_line(const cli_json *json) {
    (void)fprintf(stream_of(json), "\n%*s", 2 * json->depth, "");
}

static FILE *start_member(cli_json *json, const char *key) {
    FILE *stream = stream_of(json);
    if (json->has_members) {
        (void)fputs(json->depth > DEEPEST_LINE ? ", " : ",", stream);
    }
    if (json->depth > 0 && json->depth <= DEEPEST_LINE) {
        start_line(json);
    }
    if (key != NULL) {
        write_string(json, key);
        (void)fputs(": ", stream);
    }
    json->has_members = true;
    return stream;
}

static void open_container(cli_json *json, const char *key, char opener, char closer) {
    assert(json->depth < CLI_JSON_MAX_DEPTH);
    (void)fputc(opener, start_member(json, key));
    json->closers[json->depth++] = closer;
    json->has_members = false;
}

void cli_json_object(cli_json *json, const char *key) {
    open_container(json, key, '{', '}');
}

void cli_json_array(cli_json *json, const char *key) {
    open_container(json, key, '[', ']');
}

void cli_json_end(cli_json *json) {
    assert(json->depth > 0);
    if (--json->depth < DEEPEST_LINE && json->has_members) {
        start_line(json);
    }
    (void)fputc(json->closers[json->depth], stream_of(json));
    json->has_members = json->depth > 0;
    if (json->depth == 0) {
        (void)fputc('\n', stream_of(json));
    }
}

void cli_json_text(cli_json *json, const char *key, const char *text) {
    if (text == NULL) {
        cli_json_null(json, key);
    } else {
        (void)start_member(json, key);
        write_string(json, text);
    }
}

void cli_json_u64(cli_json *json, const char *key, uint64_t number) {
    (void)fprintf(start_member(json, key), "%" PRIu64, number);
}

void cli_json_i64(cli_json *json, const char *key, int64_t number) {
    (void)fprintf(start_member(json, key), "%" PRId64, number);
}

void cli_json_real(cli_json *json, const char *key, double number) {
    char text[32] = "null";
    for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    (void)fputs(text, start_member(json, key));
}

void cli_json_bool(cli_json *json, const char *key, bool truth) {
    (void)fputs(truth ? "true" : "false", start_member(json, key));
}

void cli_json_null(cli_json *json, const char *key) {
    (void)fputs("null", start_member(json, key));
}
