#include "text/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/checked.h"
#include "slotwise/limits.h"

enum {
    OUTPUT_STEP = 1 << 17, /* small enough that the checksum reads what was just written from the cache */
    GZIP_ONLY = 16
};

static void *allocate(void *pool, unsigned count, unsigned item_bytes) {
    return sw_pool_array(pool, count, item_bytes);
}

static void release(void *pool, void *block) {
    sw_pool_free(pool, block);
}

/* Tape archivers and some downloads pad a file with zeros. */
static bool is_padding(sw_text rest) {
    return rest.bytes == 0 || (rest.data[0] == 0 && memcmp(rest.data, rest.data + 1, rest.bytes - 1) == 0);
}

static sw_status check_limits(size_t consumed, size_t produced, sw_error *error) {
    if (produced > SW_MAX_DECOMPRESSED_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "it decompresses to more than %u bytes (SW_MAX_DECOMPRESSED_BYTES); unpack it first",
                       SW_MAX_DECOMPRESSED_BYTES);
    }
    if (produced > SW_MAX_ANY_RATIO_BYTES && produced / SW_MAX_COMPRESSION_RATIO > consumed) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "it decompresses to over %u times its size (SW_MAX_COMPRESSION_RATIO); unpack it first",
                       SW_MAX_COMPRESSION_RATIO);
    }
    return SW_OK;
}

static sw_status inflate_members(sw_pool *pool, z_stream *stream, sw_text *content, sw_error *error) {
    SW_VECTOR(uint8_t) output = {0};
    sw_text rest = *content;
    for (;;) {
        if (!SW_RESERVE(pool, &output, output.count + OUTPUT_STEP)) {
            return sw_fail_memory(error);
        }
        stream->next_in = (const uint8_t *)rest.data;
        stream->avail_in = (unsigned)SW_MIN(rest.bytes, UINT_MAX);
        stream->next_out = output.items + output.count;
        stream->avail_out = OUTPUT_STEP;
        int result = inflate(stream, Z_NO_FLUSH);
        rest = sw_text_after(rest, (size_t)((const char *)stream->next_in - rest.data));
        output.count += OUTPUT_STEP - stream->avail_out;
        SW_TRY(check_limits(content->bytes - rest.bytes, output.count, error));
        if (result == Z_STREAM_END && is_padding(rest)) {
            *content = (sw_text){(const char *)output.items, output.count};
            return SW_OK;
        }
        if (result == Z_STREAM_END) {
            result = inflateReset(stream);
        }
        if (result == Z_MEM_ERROR) {
            return sw_fail_memory(error);
        }
        if (result != Z_OK) {
            return sw_fail(error, SW_CORRUPT, "the gzip data is damaged: %s",
                           stream->msg != NULL ? stream->msg : "it ends too early");
        }
    }
}

sw_status sw_gunzip(sw_pool *pool, sw_text *content, sw_error *error) {
    if (!sw_text_starts_with(*content, SW_GZIP_MAGIC)) {
        return SW_OK;
    }
    z_stream stream = {.zalloc = allocate, .zfree = release, .opaque = pool};
    if (inflateInit2(&stream, MAX_WBITS + GZIP_ONLY) != Z_OK) {
        return sw_fail_memory(error);
    }
    sw_status status = inflate_members(pool, &stream, content, error);
    (void)inflateEnd(&stream);
    return status;
}
