#include "admission/code/ptx_text.h"

#include "base/text.h"

bool sw_ptx_is_word_byte(uint8_t byte) {
    return (uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10 || byte == '_' || byte == '$' ||
           byte == '%';
}

static bool ends_line(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

/* The length of the comment or string that starts `rest`; 0 if none does. */
static size_t dropped_bytes(sw_span rest) {
    if (SW_SPAN_STARTS(rest, "//")) {
        size_t bytes = 2;
        while (bytes < rest.bytes && !ends_line(rest.data[bytes])) {
            bytes++;
        }
        return bytes;
    }
    if (SW_SPAN_STARTS(rest, "/*")) {
        size_t bytes = sw_span_find(sw_span_from(rest, 2), SW_SPAN_OF("*/")) + 4;
        return SW_MIN(bytes, rest.bytes);
    }
    if (!SW_SPAN_STARTS(rest, "\"")) {
        return 0;
    }
    size_t bytes = 1;
    while (bytes < rest.bytes && rest.data[bytes] != '"' && !ends_line(rest.data[bytes])) {
        bytes++;
    }
    return SW_MIN(bytes + 1, rest.bytes);
}

sw_span sw_ptx_next(sw_ptx_text *text) {
    sw_span rest = text->rest;
    while (rest.bytes > 0) {
        uint8_t first = rest.data[0];
        size_t skipped = first == ' ' || (first >= '\t' && first <= '\r') ? 1 : dropped_bytes(rest);
        if (skipped == 0) {
            break;
        }
        rest = sw_span_from(rest, skipped);
    }
    size_t bytes = SW_MIN(rest.bytes, 1);
    if (bytes > 0 && (rest.data[0] == '.' || sw_ptx_is_word_byte(rest.data[0]))) {
        while (bytes < rest.bytes && sw_ptx_is_word_byte(rest.data[bytes])) {
            bytes++;
        }
    }
    text->rest = sw_span_from(rest, bytes);
    return (sw_span){rest.data, bytes};
}

/* The first `word` in `rest`, or its end. It looks for the word's last byte, which is rare in ".entry" and in a
 * comment's start, and so runs at memchr's speed. */
static const uint8_t *find_by_last_byte(sw_span rest, sw_span word) {
    const uint8_t *end = rest.data + rest.bytes;
    size_t lead = word.bytes - 1;
    for (const uint8_t *at = sw_span_from(rest, lead).data; at < end; at++) {
        at = *at == word.data[lead] ? at : memchr(at, word.data[lead], (size_t)(end - at));
        if (at == NULL) {
            break;
        }
        if (at[-1] == word.data[lead - 1] && memcmp(at - lead, word.data, lead) == 0) {
            return at - lead;
        }
    }
    return end;
}

/* Moves to `place`, or past the comment or string that holds it. No block comment starts before it, so only its own
 * line can hide it. */
static void advance_to(sw_ptx_text *text, const uint8_t *place) {
    const uint8_t *line = memrchr(text->rest.data, '\n', (size_t)(place - text->rest.data));
    if (line != NULL) {
        text->rest = sw_span_from(text->rest, (size_t)(line - text->rest.data));
    }
    while (text->rest.data < place) {
        size_t dropped = dropped_bytes(text->rest);
        text->rest = sw_span_from(text->rest, SW_MAX(dropped, 1));
    }
}

bool sw_ptx_seek(sw_ptx_text *text, sw_span directive) {
    const uint8_t *end = text->rest.data + text->rest.bytes;
    for (;;) {
        if (text->next_sought == NULL || text->next_sought < text->rest.data) {
            text->next_sought = find_by_last_byte(text->rest, directive);
        }
        if (text->next_sought == end) {
            return false;
        }
        if (text->next_comment == NULL || text->next_comment < text->rest.data) {
            text->next_comment = find_by_last_byte(text->rest, SW_SPAN_OF("/*"));
        }
        const uint8_t *place = SW_MIN(text->next_sought, text->next_comment);
        advance_to(text, place);
        if (text->rest.data != place) {
            continue;
        }
        if (place == text->next_comment) {
            text->rest = sw_span_from(text->rest, dropped_bytes(text->rest));
        } else if (sw_span_equal(sw_ptx_next(text), directive)) {
            return true;
        }
    }
}

sw_ptx_text sw_ptx_start_text(sw_span data) {
    sw_text text = sw_text_without_marks((sw_text){(const char *)data.data, data.bytes});
    return (sw_ptx_text){.rest = {(const uint8_t *)text.data, text.bytes}};
}
