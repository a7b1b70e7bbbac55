#include "base/utf8.h"

uint32_t sw_utf8_decode(const char *text, size_t bytes, uint32_t *out_code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t lead = (uint8_t)text[0];
    uint32_t length = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf8 ? 4 : 0;
    if (length == 0 || length > bytes) {
        return 0;
    }
    uint32_t code = length == 1 ? lead : lead & (0x7fU >> length);
    for (uint32_t i = 1; i < length; i++) {
        if (((uint8_t)text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | ((uint8_t)text[i] & 0x3fU);
    }
    if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        return 0;
    }
    *out_code = code;
    return length;
}

static bool is_printable(uint32_t code) {
    return code >= ' ' && (code < 0x7f || code > 0x9f) && code != 0x61c && code != 0x200e && code != 0x200f &&
           (code < 0x2028 || code > 0x202e) && (code < 0x2066 || code > 0x2069);
}

sw_character sw_next_character(const char *text, size_t bytes) {
    uint32_t code;
    uint32_t length = sw_utf8_decode(text, bytes, &code);
    if (length == 0) {
        return (sw_character){.code = (uint8_t)text[0], .bytes = 1};
    }
    return (sw_character){code, length, true, is_printable(code)};
}

size_t sw_plain_bytes(const char *text, size_t bytes) {
    size_t plain = 0;
    while (plain < bytes && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\') {
        plain++;
    }
    return plain;
}
