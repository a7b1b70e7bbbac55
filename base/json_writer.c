#include "base/json_writer.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

/* Members this deep or less get a line each, so that a row of a list is one line. */
enum { DEEPEST_LINE = 2 };

static void write_string(sw_json_writer *json, const char *text) {
    sw_output *output = &json->output;
    sw_output_text(output, "\"");
    size_t left = strlen(text);
    size_t plain = sw_plain_bytes(text, json->in_page ? strcspn(text, "<") : left);
    sw_output_bytes(output, text, plain);
    for (text += plain, left -= plain; left > 0;) {
        sw_character character = sw_next_character(text, left);
        if (character.printable && !(json->in_page && character.code == '<')) {
            sw_output_bytes(output, "\\", character.code == '"' || character.code == '\\');
            sw_output_bytes(output, text, character.bytes);
        } else {
            char escape[16];
            (void)snprintf(escape, sizeof escape, "\\u%04x", character.valid ? character.code : 0xfffdU);
            sw_output_text(output, escape);
        }
        text += character.bytes;
        left -= character.bytes;
    }
    sw_output_text(output, "\"");
}

static void start_line(sw_json_writer *json) {
    sw_output_text(&json->output, "\n");
    for (int level = 0; level < json->depth; level++) {
        sw_output_text(&json->output, "  ");
    }
}

static sw_output *start_member(sw_json_writer *json, const char *key) {
    if (json->has_members) {
        sw_output_text(&json->output, json->depth > DEEPEST_LINE ? ", " : ",");
    }
    if (json->depth > 0 && json->depth <= DEEPEST_LINE) {
        start_line(json);
    }
    if (key != NULL) {
        write_string(json, key);
        sw_output_text(&json->output, ": ");
    }
    json->has_members = true;
    return &json->output;
}

static void open_container(sw_json_writer *json, const char *key, char opener, char closer) {
    assert(json->depth < SW_WRITER_MAX_DEPTH);
    sw_output_bytes(start_member(json, key), &opener, 1);
    json->closers[json->depth++] = closer;
    json->has_members = false;
}

void sw_write_object(sw_json_writer *json, const char *key) {
    open_container(json, key, '{', '}');
}

void sw_write_array(sw_json_writer *json, const char *key) {
    open_container(json, key, '[', ']');
}

void sw_write_end(sw_json_writer *json) {
    assert(json->depth > 0);
    if (--json->depth < DEEPEST_LINE && json->has_members) {
        start_line(json);
    }
    sw_output_bytes(&json->output, &json->closers[json->depth], 1);
    json->has_members = json->depth > 0;
    if (json->depth == 0) {
        sw_output_text(&json->output, "\n");
        sw_output_flush(&json->output);
    }
}

void sw_write_text(sw_json_writer *json, const char *key, const char *text) {
    if (text == NULL) {
        sw_write_null(json, key);
    } else {
        (void)start_member(json, key);
        write_string(json, text);
    }
}

void sw_write_u64(sw_json_writer *json, const char *key, uint64_t number) {
    sw_output_u64(start_member(json, key), number);
}

void sw_write_i64(sw_json_writer *json, const char *key, int64_t number) {
    sw_output_i64(start_member(json, key), number);
}

void sw_write_real(sw_json_writer *json, const char *key, double number) {
    char text[32] = "null";
    for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    sw_output_text(start_member(json, key), text);
}

void sw_write_bool(sw_json_writer *json, const char *key, bool truth) {
    sw_output_text(start_member(json, key), truth ? "true" : "false");
}

void sw_write_null(sw_json_writer *json, const char *key) {
    sw_output_text(start_member(json, key), "null");
}
