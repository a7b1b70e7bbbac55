#include "formats/text.h"

#include "base/checked.h"
#include "slotwise/limits.h"

enum { SNIFFED_UNITS = 16, BYTE_ORDER_MARK = 0xfeff, ESCAPE = 0x1b, DOS_END_OF_FILE = 0x1a };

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

static uint32_t unit_at(sw_text content, encoding form, size_t index) {
    const uint8_t *bytes = (const uint8_t *)content.data + index * form.unit_bytes;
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

static char *put_utf8(char *end, uint32_t code) {
    static const uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[following] | code >> (6 * following));
    while (following-- > 0) {
        *end++ = (char)(0x80 | ((code >> (6 * following)) & 0x3f));
    }
    return end;
}

static sw_status to_utf8(sw_pool *pool, sw_text *content, encoding form, sw_error *error) {
    size_t count = content->bytes / form.unit_bytes;
    if (content->bytes % form.unit_bytes != 0) {
        return sw_fail(error, SW_CORRUPT, "the UTF-%zu text ends within a character", form.unit_bytes * 8);
    }
    char *start = sw_pool_array(pool, count, form.unit_bytes == 2 ? 3 : 4);
    if (start == NULL) {
        return sw_fail_memory(error);
    }
    char *end = start;
    for (size_t i = 0; i < count; i++) {
        uint32_t code = unit_at(*content, form, i);
        if (code >> 10 == 0xd800 >> 10 && i + 1 < count && unit_at(*content, form, i + 1) >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(*content, form, ++i) & 0x3ff));
        } else if (code >> 11 == 0xd800 >> 11 || code > 0x10ffff) {
            sw_text done = {start, (size_t)(end - start)};
            return sw_fail(error, SW_CORRUPT, "line %zu: this is not valid UTF-%zu",
                           sw_text_locate(done, done.bytes).line, form.unit_bytes * 8);
        }
        end = put_utf8(end, code);
    }
    *content = (sw_text){start, (size_t)(end - start)};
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
    while (sw_text_starts_with(*content, "\xef\xbb\xbf")) {
        *content = sw_text_after(*content, 3);
    }
    if (content->bytes > 0 && content->data[content->bytes - 1] == DOS_END_OF_FILE) {
        content->bytes--;
    }
    return SW_OK;
}
