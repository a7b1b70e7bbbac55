#include "admission/code/read/unpack.h"

#include <limits.h>
#include <lz4.h>
#define ZLIB_CONST
#include <zlib.h>
/* For a context in memory of our own, so that the caller's allocator provides it. Unchanged since zstd 1.3. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

/* The most that each format can expand. */
enum { LZ4_RATIO = 255, ZLIB_RATIO = 1032, ZSTD_RATIO = 32768 };
enum { LARGEST_ROOMY_BUFFER = 1 << 26 };

void sw_unpacker_free_buffer(sw_unpacker *unpacker) {
    sw_pool_free(&unpacker->pool, unpacker->buffer);
    unpacker->buffer = NULL;
    unpacker->capacity = 0;
}

/* Catches most lies before any memory is spent on them. */
static bool claim_is_possible(const sw_image *image) {
    uint64_t stored = image->stored.bytes;
    if (image->packing != SW_COMPRESSION_ZSTD) {
        return stored <= INT_MAX &&
               image->bytes <= stored * (image->packing == SW_COMPRESSION_LZ4 ? LZ4_RATIO : ZLIB_RATIO);
    }
    unsigned long long framed = ZSTD_findDecompressedSize(image->stored.data, image->stored.bytes);
    return framed == ZSTD_CONTENTSIZE_UNKNOWN ? image->bytes <= stored * ZSTD_RATIO : framed == image->bytes;
}

static sw_status unpack_zstd(sw_unpacker *unpacker, sw_span stored, size_t bytes) {
    if (unpacker->zstd == NULL) {
        size_t context_bytes = ZSTD_estimateDCtxSize();
        void *memory = sw_pool_array(&unpacker->pool, context_bytes, 1);
        unpacker->zstd = memory != NULL ? ZSTD_initStaticDCtx(memory, context_bytes) : NULL;
        if (unpacker->zstd == NULL) {
            return SW_OUT_OF_MEMORY;
        }
    }
    size_t got = ZSTD_decompressDCtx(unpacker->zstd, unpacker->buffer, bytes, stored.data, stored.bytes);
    return got == bytes ? SW_OK : SW_CORRUPT;
}

static sw_status unpack_lz4(sw_unpacker *unpacker, sw_span stored, size_t bytes) {
    int got = LZ4_decompress_safe((const char *)stored.data, (char *)unpacker->buffer, (int)stored.bytes, (int)bytes);
    return got == (int)bytes ? SW_OK : SW_CORRUPT;
}

static void *zlib_allocate(void *pool, unsigned count, unsigned item_bytes) {
    return sw_pool_array(pool, count, item_bytes);
}

static void zlib_free(void *pool, void *block) {
    sw_pool_free(pool, block);
}

static sw_status unpack_zlib(sw_unpacker *unpacker, sw_span stored, size_t bytes) {
    z_stream stream = {.next_in = stored.data,
                       .avail_in = (unsigned)stored.bytes,
                       .next_out = unpacker->buffer,
                       .avail_out = (unsigned)bytes,
                       .zalloc = zlib_allocate,
                       .zfree = zlib_free,
                       .opaque = &unpacker->pool};
    if (inflateInit(&stream) != Z_OK) {
        return SW_OUT_OF_MEMORY;
    }
    int result = inflate(&stream, Z_FINISH);
    bool whole = result == Z_STREAM_END && stream.avail_out == 0; /* a bundle may be padded */
    (void)inflateEnd(&stream);
    return whole ? SW_OK : result == Z_MEM_ERROR ? SW_OUT_OF_MEMORY : SW_CORRUPT;
}

static sw_status unpack_claimed(sw_unpacker *unpacker, const sw_image *image) {
    size_t bytes = (size_t)image->bytes;
    if (bytes == 0 || !claim_is_possible(image)) {
        return SW_CORRUPT;
    }
    if (bytes > unpacker->capacity) {
        /* With room to spare, since each new buffer pays for its page faults again. */
        size_t capacity = SW_MAX(bytes, SW_MIN(2 * unpacker->capacity, (size_t)LARGEST_ROOMY_BUFFER));
        sw_unpacker_free_buffer(unpacker);
        if (!SW_NEW(&unpacker->pool, unpacker->buffer, capacity)) {
            return SW_OUT_OF_MEMORY;
        }
        unpacker->capacity = capacity;
    }
    if (image->packing == SW_COMPRESSION_ZSTD) {
        return unpack_zstd(unpacker, image->stored, bytes);
    }
    if (image->packing == SW_COMPRESSION_LZ4) {
        return unpack_lz4(unpacker, image->stored, bytes);
    }
    return unpack_zlib(unpacker, image->stored, bytes);
}

sw_status sw_unpack(sw_unpacker *unpacker, const sw_image *image, sw_span *out_data, sw_error *error) {
    if (image->packing == SW_COMPRESSION_NONE) {
        *out_data = image->stored;
        return SW_OK;
    }
    sw_status status = unpack_claimed(unpacker, image);
    if (status == SW_OUT_OF_MEMORY) {
        return sw_fail_memory(error);
    }
    if (status != SW_OK) {
        static const char *const names[] = {
            [SW_COMPRESSION_LZ4] = "LZ4", [SW_COMPRESSION_ZSTD] = "zstd", [SW_COMPRESSION_ZLIB] = "zlib"};
        return sw_fail(error, status, "%zu bytes of %s data do not unpack to the %" PRIu64 " that their header claims",
                       image->stored.bytes, names[image->packing], image->bytes);
    }
    *out_data = (sw_span){unpacker->buffer, (size_t)image->bytes};
    return SW_OK;
}
