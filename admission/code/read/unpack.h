/* Decompression into one buffer that is used again and again. One thread at a time. */
#ifndef SW_ADMISSION_CODE_READ_UNPACK_H
#define SW_ADMISSION_CODE_READ_UNPACK_H

#include "admission/code/binary.h"

/* All zeros but for its pool is a fresh one; releasing the pool frees everything. */
typedef struct sw_unpacker {
    sw_pool pool;
    uint8_t *buffer;
    size_t capacity;
    struct ZSTD_DCtx_s *zstd;
} sw_unpacker;

/* The image's bytes, valid until the next call. Its claimed size must be within SW_MAX_CODE_IMAGE_BYTES, and is never
 * exceeded. SW_CORRUPT unless the data has exactly that size. */
SW_MUST_USE sw_status sw_unpack(sw_unpacker *unpacker, const sw_image *image, sw_span *out_data, sw_error *error);

void sw_unpacker_free_buffer(sw_unpacker *unpacker);

#endif
