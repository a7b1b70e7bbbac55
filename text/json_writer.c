#include "text/json_writer.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_gen.h>

#include "base/utf8.h"

enum { DEFAULT_LINE_DEPTH = 2, ROOM_ALIGNMENT = 16 };

static bool has_lines(const sw_json_writer *json) {
    return json->depth <= DEFAULT_LINE_DEPTH + json->extra_line_depth;
}

static void start_line(sw_json_writer *json, int depth) {
    sw_output_text(&json->output, "\n");
    for (int level = 0; level < depth; level++) {
        sw_output_text(&json->output, "  ");
    }
}

/* yajl leaves as they are the characters that can steer a terminal or end a page's script. */
static void write_string_piece(sw_json_writer *json, const char *text, size_t left) {
    while (left > 0) {
        sw_character character = sw_next_character(text, left);
        if (character.printable && !(json->in_page && character.code == '<')) {
            sw_output_bytes(&json->output, text, character.bytes);
        } else {
            char escape[16];
            (void)snprintf(escape, sizeof escape, "\\u%04x", character.valid ? character.code : 0xfffdU);
            sw_output_text(&json->output, escape);
        }
        text += character.bytes;
        left -= character.bytes;
    }
}

/* yajl gives each quote and separator as a piece of its own. Its own layout would give every number a line. */
static void receive(void *context, const char *text, size_t bytes) {
    sw_json_writer *json = context;
    char mark = bytes == 1 ? *text : '\0';
    if (json->in_string && mark != '"' && (json->in_page || sw_plain_bytes(text, bytes) < bytes)) {
        write_string_piece(json, text, bytes);
        return;
    }
    sw_output_bytes(&json->output, text, bytes);
    json->in_string ^= mark == '"';
    if (!json->in_string && mark == ',' && has_lines(json)) {
        start_line(json, json->depth);
    } else if (!json->in_string && (mark == ',' || mark == ':')) {
        sw_output_text(&json->output, " ");
    }
}

/* The generator lies in the writer, so writing cannot run out of memory and needs no cleaning up. */
static void *take_room(void *context, size_t bytes) {
    sw_json_writer *json = context;
    size_t start = json->room_used;
    json->room_used += (bytes + ROOM_ALIGNMENT - 1) / ROOM_ALIGNMENT * ROOM_ALIGNMENT;
    assert(json->room_used <= sizeof json->room);
    return json->room + start;
}

static void *never_grow(void *context, void *block, size_t bytes) {
    (void)context, (void)block, (void)bytes;
    return NULL;
}

static void keep_room(void *context, void *block) {
    (void)context, (void)block;
}

static yajl_gen start_member(sw_json_writer *json, const char *key) {
    if (json->depth == 0) {
        json->room_used = 0;
        json->generator = yajl_gen_alloc(&(yajl_alloc_funcs){take_room, never_grow, keep_room, json});
        (void)yajl_gen_config(json->generator, yajl_gen_print_callback, receive, json);
    } else if (!json->has_members && has_lines(json)) {
        start_line(json, json->depth);
    }
    if (key != NULL) {
        (void)yajl_gen_string(json->generator, (const unsigned char *)key, strlen(key));
    }
    json->has_members = true;
    return json->generator;
}

static void open_container(sw_json_writer *json, const char *key, bool is_object) {
    assert(json->depth < SW_WRITER_MAX_DEPTH);
    (void)(is_object ? yajl_gen_map_open : yajl_gen_array_open)(start_member(json, key));
    json->is_object[json->depth++] = is_object;
    json->has_members = false;
}

void sw_write_object(sw_json_writer *json, const char *key) {
    open_container(json, key, true);
}

void sw_write_array(sw_json_writer *json, const char *key) {
    open_container(json, key, false);
}

void sw_write_end(sw_json_writer *json) {
    assert(json->depth > 0);
    if (json->has_members && has_lines(json)) {
        start_line(json, json->depth - 1);
    }
    (void)(json->is_object[--json->depth] ? yajl_gen_map_close : yajl_gen_array_close)(json->generator);
    json->has_members = true;
    if (json->depth == 0) {
        sw_output_text(&json->output, "\n");
        sw_output_flush(&json->output);
    }
}

void sw_write_text(sw_json_writer *json, const char *key, const char *text) {
    yajl_gen generator = start_member(json, key);
    (void)(text != NULL ? yajl_gen_string(generator, (const unsigned char *)text, strlen(text))
                        : yajl_gen_null(generator));
}

void sw_write_hex(sw_json_writer *json, const char *key, const void *data, uint64_t bytes) {
    static const char digits[] = "0123456789abcdef";
    /* The digits need no escaping, and may be too many to hold, so they follow the quote that opens the value. */
    sw_write_number(json, key, "\"");
    for (const uint8_t *byte = data; bytes > 0; byte++, bytes--) {
        sw_output_bytes(&json->output, (char[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
    }
    receive(json, "\"", 1);
}

void sw_write_number(sw_json_writer *json, const char *key, const char *digits) {
    (void)yajl_gen_number(start_member(json, key), digits, strlen(digits));
}

void sw_write_u64(sw_json_writer *json, const char *key, uint64_t number) {
    char digits[sizeof "18446744073709551615"];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, number);
    sw_write_number(json, key, digits);
}

void sw_write_i64(sw_json_writer *json, const char *key, int64_t number) {
    (void)yajl_gen_integer(start_member(json, key), number);
}

void sw_write_real(sw_json_writer *json, const char *key, double number) {
    char text[32] = "null";
    for (int digits = 15; isfinite(number) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) {
            break;
        }
    }
    sw_write_number(json, key, text);
}

void sw_write_bool(sw_json_writer *json, const char *key, bool truth) {
    (void)yajl_gen_bool(start_member(json, key), truth);
}

void sw_write_null(sw_json_writer *json, const char *key) {
    (void)yajl_gen_null(start_member(json, key));
}
