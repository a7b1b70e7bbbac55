/* Borrowed bytes, and little-endian reads from them at any alignment. */
#ifndef SW_ADMISSION_CODE_SPAN_H
#define SW_ADMISSION_CODE_SPAN_H

#include <string.h>

#include "base/checked.h"

typedef struct sw_span {
    const uint8_t *data;
    size_t bytes;
} sw_span;

#define SW_SPAN_OF(literal) ((sw_span){(const uint8_t *)(literal), sizeof(literal) - 1})
#define SW_SPAN_STARTS(span, literal) sw_span_starts(span, SW_SPAN_OF(literal))
#define SW_SPAN_IS(span, literal) sw_span_equal(span, SW_SPAN_OF(literal))

static inline bool sw_span_starts(sw_span span, sw_span prefix) {
    return span.bytes >= prefix.bytes && (prefix.bytes == 0 || memcmp(span.data, prefix.data, prefix.bytes) == 0);
}

static inline bool sw_span_equal(sw_span a, sw_span b) {
    return a.bytes == b.bytes && sw_span_starts(a, b);
}

static inline sw_span sw_span_of_text(const char *text) {
    return (sw_span){(const uint8_t *)text, strlen(text)};
}

/* False unless the part lies within the span. */
static inline SW_MUST_USE bool sw_span_part(sw_span span, uint64_t offset, uint64_t bytes, sw_span *out_part) {
    if (!sw_range_fits(offset, bytes, span.bytes)) {
        return false;
    }
    *out_part = (sw_span){span.data + offset, (size_t)bytes};
    return true;
}

/* As much of the part as lies within the span. */
static inline sw_span sw_span_clip(sw_span span, uint64_t offset, uint64_t bytes) {
    size_t start = (size_t)SW_MIN(offset, span.bytes);
    return (sw_span){span.data + start, (size_t)SW_MIN(bytes, span.bytes - start)};
}

static inline sw_span sw_span_from(sw_span span, uint64_t offset) {
    return sw_span_clip(span, offset, UINT64_MAX);
}

/* What precedes the first `byte`, or everything. */
static inline sw_span sw_span_until(sw_span span, uint8_t byte) {
    const uint8_t *found = span.bytes > 0 ? memchr(span.data, byte, span.bytes) : NULL;
    return (sw_span){span.data, found != NULL ? (size_t)(found - span.data) : span.bytes};
}

/* The offset of the first `needle`, or the span's size. */
static inline size_t sw_span_find(sw_span span, sw_span needle) {
    const uint8_t *found = span.bytes > 0 ? memmem(span.data, span.bytes, needle.data, needle.bytes) : NULL;
    return found != NULL ? (size_t)(found - span.data) : span.bytes;
}

/* A little-endian field of up to 8 bytes. One that lies outside the span reads 0, so no header is read out of bounds.
 */
static inline uint64_t sw_span_field(sw_span span, uint64_t offset, size_t width) {
    uint64_t value = 0;
    if (sw_range_fits(offset, width, span.bytes)) {
        memcpy(&value, span.data + offset, width);
    }
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

static inline uint8_t sw_span_u8(sw_span span, uint64_t offset) {
    return offset < span.bytes ? span.data[offset] : 0;
}

static inline uint16_t sw_span_u16(sw_span span, uint64_t offset) {
    return (uint16_t)sw_span_field(span, offset, 2);
}

static inline uint32_t sw_span_u32(sw_span span, uint64_t offset) {
    return (uint32_t)sw_span_field(span, offset, 4);
}

static inline uint64_t sw_span_u64(sw_span span, uint64_t offset) {
    return sw_span_field(span, offset, 8);
}

/* Reads the leading decimal digits, at most 18 of them, and answers how many there were. */
static inline size_t sw_span_decimal(sw_span span, uint64_t *out_value) {
    size_t digits = 0;
    *out_value = 0;
    while (digits < SW_MIN(span.bytes, 18) && span.data[digits] >= '0' && span.data[digits] <= '9') {
        *out_value = *out_value * 10 + (uint64_t)(span.data[digits++] - '0');
    }
    return digits;
}

#endif
