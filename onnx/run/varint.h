/* Writing and reading runs of varints and bytes, of which blobs and recipes are made. */
#ifndef SW_ONNX_RUN_VARINT_H
#define SW_ONNX_RUN_VARINT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* With no `data` it only measures. */
typedef struct writer {
    uint8_t *data;
    size_t bytes;
} writer;

static inline void write_bytes(writer *out, const void *data, size_t bytes) {
    if (out->data != NULL && bytes > 0) {
        memcpy(out->data + out->bytes, data, bytes);
    }
    out->bytes += bytes;
}

static inline void write_number(writer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        write_bytes(out, &(uint8_t){(uint8_t)(number | 0x80)}, 1);
    }
    write_bytes(out, &(uint8_t){(uint8_t)number}, 1);
}

static inline void write_text(writer *out, const char *text) {
    write_bytes(out, text, strlen(text) + 1);
}

/* The first fault sticks, and everything read after it is 0 or NULL. */
typedef struct reader {
    const uint8_t *at;
    size_t left;
    bool faulty;
} reader;

static inline bool holds(reader *in, bool condition) {
    in->faulty |= !condition;
    return !in->faulty;
}

static inline const void *read_bytes(reader *in, uint64_t bytes) {
    if (!holds(in, bytes <= in->left)) {
        return NULL;
    }
    in->left -= bytes;
    in->at += bytes;
    return in->at - bytes;
}

static inline uint64_t read_number(reader *in, uint64_t most) {
    uint64_t number = 0;
    const uint8_t *byte;
    for (int shift = 0; holds(in, shift < 64) && (byte = read_bytes(in, 1)) != NULL; shift += 7) {
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80) {
            break;
        }
    }
    return holds(in, number <= most) ? number : 0;
}

static inline const char *read_text(reader *in) {
    return in->faulty ? NULL : read_bytes(in, strnlen((const char *)in->at, in->left) + 1);
}

#endif
