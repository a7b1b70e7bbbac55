#include "base/text.h"

#include "base/checked.h"
#include "slotwise/limits.h"

enum {
    SNIFFED_UNITS = 16,
    LONGEST_CHARACTER = 4,
    SPARE_BYTES = 1 << 16,
    BYTE_ORDER_MARK = 0xfeff,
    ESCAPE = 0x1b,
    DOS_END_OF_FILE = 0x1a
};

typedef struct encoding {
    size_t unit_bytes;
    bool big_endian;
} encoding;

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

sw_text sw_text_trim(sw_text text) {
    static const char no_break_space[] = "\xc2\xa0";
    while (text.bytes > 0 && (is_space(text.data[0]) || sw_text_starts_with(text, no_break_space))) {
        text = sw_text_after(text, is_space(text.data[0]) ? 1 : 2);
    }
    while (text.bytes > 0) {
        if (is_space(text.data[text.bytes - 1])) {
            text.bytes--;
        } else if (text.bytes >= 2 && sw_text_is(sw_text_after(text, text.bytes - 2), no_break_space)) {
            text.bytes -= 2;
        } else {
            break;
        }
    }
    return text;
}

sw_text sw_text_without_marks(sw_text text) {
    while (sw_text_starts_with(text, "\xef\xbb\xbf")) {
        text = sw_text_after(text, 3);
    }
    return text;
}

sw_text_place sw_text_locate(sw_text text, size_t position) {
    sw_text_place place = {1, 1};
    for (size_t at = 0; at < SW_MIN(position, text.bytes); at++) {
        char c = text.data[at];
        if (c == '\n' || (c == '\r' && !sw_text_starts_with(sw_text_after(text, at), "\r\n"))) {
            place = (sw_text_place){place.line + 1, 1};
        } else if (((uint8_t)c & 0xc0) != 0x80) {
            place.column++;
        }
    }
    return place;
}

static inline uint32_t unit_at(sw_text content, encoding form, size_t index) {
    const uint8_t *bytes = (const uint8_t *)content.data + index * form.unit_bytes;
    if (form.unit_bytes == 2) { /* the usual one, without the loop */
        return (uint32_t)bytes[!form.big_endian] << 8 | bytes[form.big_endian];
    }
    uint32_t unit = 0;
    for (size_t i = 0; i < form.unit_bytes; i++) {
        unit = unit << 8 | bytes[form.big_endian ? i : form.unit_bytes - 1 - i];
    }
    return unit;
}

static bool starts_as(sw_text content, encoding form) {
    size_t count = SW_MIN(content.bytes / form.unit_bytes, SNIFFED_UNITS);
    if (form.unit_bytes > 1 && count > 0 && unit_at(content, form, 0) == BYTE_ORDER_MARK) {
        return true;
    }
    size_t plain = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t unit = unit_at(content, form, i);
        if (unit < ' ' && !is_space((char)unit) && (i == 0 || (unit != ESCAPE && unit != DOS_END_OF_FILE))) {
            return false;
        }
        plain += unit < 0x80;
    }
    /* Without a mark, only the zeros beside ASCII give a wide encoding away. */
    return form.unit_bytes == 1 || plain > count / 2;
}

/* A `unit_bytes` of 0 if the content is not text. */
static encoding find_encoding(sw_text content) {
    static const encoding forms[] = {{4, false}, {4, true}, {2, false}, {2, true}, {1, false}};
    for (size_t i = 0; i < SW_COUNT_OF(forms); i++) {
        if (starts_as(content, forms[i])) {
            return forms[i];
        }
    }
    return (encoding){0};
}

bool sw_is_text(sw_text content) {
    return find_encoding(content).unit_bytes > 0;
}

bool sw_may_hold_text(sw_text head) {
    return sw_text_starts_with(head, SW_GZIP_MAGIC) || (sw_is_text(head) && head.bytes <= SW_MAX_TEXT_BYTES);
}

static char *put_utf8(char *end, uint32_t code) {
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[following] | code >> (6 * following));
    while (following-- > 0) {
        *end++ = (char)(0x80 | ((code >> (6 * following)) & 0x3f));
    }
    return end;
}

/* Joins the unit at `*index` with the next if they are a surrogate pair. False if no character starts there. */
static bool complete_character(sw_text content, encoding form, size_t *index, uint32_t *code) {
    bool has_next = (*index + 1) * form.unit_bytes < content.bytes;
    if (*code >> 10 == 0xd800 >> 10 && has_next && unit_at(content, form, *index + 1) >> 10 == 0xdc00 >> 10) {
        *code = 0x10000 + ((*code & 0x3ff) << 10 | (unit_at(content, form, ++*index) & 0x3ff));
    }
    return *code >> 11 != 0xd800 >> 11 && *code <= 0x10ffff;
}

static sw_status to_utf8(sw_pool *pool, sw_text *content, encoding form, sw_error *error) {
    size_t count = content->bytes / form.unit_bytes;
    if (content->bytes % form.unit_bytes != 0) {
        return sw_fail(error, SW_CORRUPT, "the UTF-%zu text ends within a character", form.unit_bytes * 8);
    }
    const sw_text wide = *content;
    SW_VECTOR(char) text = {0};
    for (size_t i = 0; i < count;) {
        /* Room for the rest if it is ASCII, as nearly all of it is. */
        if (!SW_RESERVE(pool, &text, text.count + (count - i) + SPARE_BYTES) || text.items == NULL) {
            return sw_fail_memory(error);
        }
        char *end = text.items + text.count;
        for (const char *last = text.items + text.capacity - LONGEST_CHARACTER; i < count && end <= last; i++) {
            uint32_t code = unit_at(wide, form, i);
            if (code < 0x80) {
                *end++ = (char)code;
            } else if (complete_character(wide, form, &i, &code)) {
                end = put_utf8(end, code);
            } else {
                sw_text done = {text.items, (size_t)(end - text.items)};
                return sw_fail(error, SW_CORRUPT, "line %zu: this is not valid UTF-%zu",
                               sw_text_locate(done, done.bytes).line, form.unit_bytes * 8);
            }
        }
        text.count = (size_t)(end - text.items);
    }
    *content = (sw_text){text.items, text.count};
    return SW_OK;
}

sw_status sw_decode_text(sw_pool *pool, sw_text *content, sw_error *error) {
    encoding form = find_encoding(*content);
    if (form.unit_bytes > 1 && content->bytes <= SW_MAX_TEXT_BYTES) {
        SW_TRY(to_utf8(pool, content, form, error));
    }
    if (content->bytes > SW_MAX_TEXT_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "a text may have at most %u bytes (SW_MAX_TEXT_BYTES)",
                       SW_MAX_TEXT_BYTES);
    }
    *content = sw_text_without_marks(*content);
    if (content->bytes > 0 && content->data[content->bytes - 1] == DOS_END_OF_FILE) {
        content->bytes--;
    }
    return SW_OK;
}
