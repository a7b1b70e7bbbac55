#include "admission/code/read/ptx_parser.h"

#include "base/text.h"

enum { POINTER_BYTES = 8, LONGEST_QUOTED_NAME = 200 };

sw_status sw_ptx_refuse(sw_ptx_parser *p, const char *cause) {
    return sw_fail(&p->reader->error, SW_CORRUPT, "PTX kernel %.*s: %s",
                   (int)SW_MIN(p->kernel.bytes, LONGEST_QUOTED_NAME), p->kernel.data,
                   p->word.bytes > 0 ? cause : "truncated: the text ends within it");
}

bool sw_ptx_accept_number(sw_ptx_parser *p, uint64_t *out_value) {
    sw_span digits = p->word;
    digits.bytes -= digits.bytes > 1 && digits.data[digits.bytes - 1] == 'U';
    unsigned mark = sw_span_u8(digits, 1) | 0x20U;
    unsigned base = !SW_SPAN_STARTS(digits, "0") ? 10 : mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
    digits = sw_span_from(digits, base == 16 || base == 2 ? 2 : 0);
    *out_value = 0;
    for (size_t i = 0; i < digits.bytes; i++) {
        unsigned byte = digits.data[i];
        unsigned digit = byte <= '9' ? byte - '0' : (byte | 0x20U) - 'a' + 10;
        *out_value = *out_value * base + digit;
        if (digit >= base || *out_value > INT32_MAX) {
            return false;
        }
    }
    sw_ptx_advance(p);
    return digits.bytes > 0;
}

/* The size of a type such as .u32 or .bf16x2; 0 for any other word. */
static uint64_t type_bytes(sw_span word) {
    if (SW_SPAN_IS(word, ".texref") || SW_SPAN_IS(word, ".samplerref") || SW_SPAN_IS(word, ".surfref")) {
        return POINTER_BYTES;
    }
    uint8_t class = sw_span_u8(word, 1);
    sw_span width = sw_span_from(word, SW_SPAN_STARTS(word, ".bf") ? 3 : 2);
    uint64_t bits;
    sw_span suffix = sw_span_from(width, sw_span_decimal(width, &bits));
    bool known = (class == 'b' || class == 'u' || class == 's' || class == 'f') && bits <= 128 &&
                 sw_is_power_of_two(bits) && (suffix.bytes == 0 || SW_SPAN_IS(suffix, "x2"));
    return known ? bits / 8 * (suffix.bytes > 0 ? 2 : 1) : 0;
}

sw_status sw_ptx_read_type(sw_ptx_parser *p, uint64_t *out_bytes, uint64_t *out_alignment) {
    uint64_t element = 0, lanes = 1, alignment = 1;
    bool pointer = false;
    while (SW_SPAN_STARTS(p->word, ".")) {
        if (SW_PTX_ACCEPT(p, ".align")) {
            uint64_t given;
            if (!sw_ptx_accept_number(p, &given) || !sw_is_power_of_two(given)) {
                return sw_ptx_refuse(p, "an alignment is not a power of two");
            }
            /* After .ptr it describes what is pointed at. */
            alignment = pointer ? alignment : SW_MAX(alignment, given);
            continue;
        }
        pointer |= SW_SPAN_IS(p->word, ".ptr");
        lanes = SW_SPAN_IS(p->word, ".v2") ? 2 : SW_SPAN_IS(p->word, ".v4") ? 4 : lanes;
        element = element != 0 ? element : type_bytes(p->word);
        sw_ptx_advance(p);
    }
    if (element == 0) {
        return sw_ptx_refuse(p, "a parameter has no known type");
    }
    *out_bytes = element * lanes;
    *out_alignment = SW_MAX(alignment, *out_bytes);
    return SW_OK;
}

bool sw_ptx_accept_dimensions(sw_ptx_parser *p, uint64_t *bytes) {
    while (SW_PTX_ACCEPT(p, "[")) {
        uint64_t count;
        if (!sw_ptx_accept_number(p, &count) || !SW_PTX_ACCEPT(p, "]") || !sw_checked_mul(*bytes, count, bytes)) {
            return false;
        }
    }
    return true;
}
