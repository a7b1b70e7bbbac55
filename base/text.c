#include "base/text.h"

#include <iconv.h>

#include "base/checked.h"
#include "base/file.h"
#include "slotwise/limits.h"

enum { SNIFFED_BYTES = 16, ESCAPE = 0x1b, DOS_END_OF_FILE = 0x1a };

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

/* What the byte-order mark declares, as iconv names it; NULL if the content has none of these. */
static const char *wide_encoding(sw_text content) {
    if (content.bytes >= 4 &&
        (memcmp(content.data, "\xff\xfe\0\0", 4) == 0 || memcmp(content.data, "\0\0\xfe\xff", 4) == 0)) {
        return "UTF-32";
    }
    return sw_text_starts_with(content, "\xff\xfe") || sw_text_starts_with(content, "\xfe\xff") ? "UTF-16" : NULL;
}

bool sw_is_text(sw_text content) {
    for (size_t i = 0; i < SW_MIN(content.bytes, SNIFFED_BYTES); i++) {
        char c = content.data[i];
        if ((uint8_t)c < ' ' && !is_space(c) && (i == 0 || (c != ESCAPE && c != DOS_END_OF_FILE))) {
            return wide_encoding(content) != NULL;
        }
    }
    return true;
}

bool sw_may_hold_text(sw_text head) {
    return sw_text_starts_with(head, SW_GZIP_MAGIC) || (sw_is_text(head) && head.bytes <= SW_MAX_TEXT_BYTES);
}

static sw_status to_utf8(sw_pool *pool, sw_text *content, const char *encoding, sw_error *error) {
    size_t room = content->bytes / 2 * 3;
    char *start = sw_pool_array(pool, room, 1);
    if (start == NULL) {
        return sw_fail_memory(error);
    }
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return sw_fail_errno(error, encoding, "convert");
    }
    char *end = start;
    size_t converted = iconv(converter, (char **)&content->data, &content->bytes, &end, &room);
    (void)iconv_close(converter);
    *content = (sw_text){start, (size_t)(end - start)};
    return converted != (size_t)-1 ? SW_OK
                                   : sw_fail(error, SW_CORRUPT, "line %zu: this is not valid %s",
                                             sw_text_locate(*content, content->bytes).line, encoding);
}

sw_status sw_decode_text(sw_pool *pool, sw_text *content, sw_error *error) {
    const char *encoding = wide_encoding(*content);
    if (encoding != NULL && content->bytes <= SW_MAX_TEXT_BYTES) {
        SW_TRY(to_utf8(pool, content, encoding, error));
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
