#include "formats/text/gzip.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/checked.h"
#include "slotwise/limits.h"
#include "slotwise/onnx.h"
#include "slotwise/plan.h"

enum {
    OUTPUT_STEP = 1 << 17, /* small enough that the checksum reads what was just written from the cache */
    GZIP_ONLY = 16,
    SMALL_OUTPUT = 1 << 25, /* up to here, damage is reported rather than what the trailers state */
    SIZE_BYTES = 4,
    LARGE_MEMBER = 1 << 20,
    MOST_PROBES = 1024,
    PROBED_BYTES = 4096
};

/* What the members' trailers say that they decompress to. */
typedef struct stated_sizes {
    uint64_t last;
    uint64_t others; /* a sound file never gives less than these two */
    uint64_t most;   /* nor more than this, unless it passes the limit; a trailer counts only up to 4 GiB */
} stated_sizes;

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

/* Of the member that ends at `end`. */
static uint32_t trailer_size(const char *end) {
    uint32_t bytes = 0;
    for (int i = 1; i <= SIZE_BYTES; i++) {
        bytes = bytes << 8 | (uint8_t)end[-i];
    }
    return bytes;
}

/* Zeros at the end may be padding or part of the size. Answers the largest reading that is within the limit. */
static uint32_t largest_last_size(sw_text content) {
    size_t used = content.bytes;
    while (used > SIZE_BYTES && content.data[used - 1] == 0) {
        used--;
    }
    uint32_t largest = 0;
    for (size_t end = used; end < used + SIZE_BYTES && end <= content.bytes; end++) {
        uint32_t bytes = trailer_size(content.data + end);
        largest = bytes <= SW_MAX_DECOMPRESSED_BYTES ? SW_MAX(largest, bytes) : largest;
    }
    return largest;
}

typedef enum finding { NO_MEMBER, PERHAPS_MEMBER, MEMBER } finding;

/* Compressed data may look like a header by chance, but what follows it then does not decompress. */
static finding probe(z_stream *stream, sw_text rest) {
    uint8_t output[PROBED_BYTES];
    stream->next_in = (const uint8_t *)rest.data;
    stream->avail_in = (unsigned)SW_MIN(rest.bytes, OUTPUT_STEP);
    stream->next_out = output;
    stream->avail_out = sizeof output;
    int result = inflate(stream, Z_NO_FLUSH);
    bool sound = result == Z_STREAM_END || (result == Z_OK && stream->avail_out == 0);
    (void)inflateReset(stream);
    return sound ? MEMBER : result == Z_DATA_ERROR ? NO_MEMBER : PERHAPS_MEMBER;
}

/* A trailer ends where the next header starts. Searching for those is far quicker than decompressing up to them. */
static stated_sizes read_trailers(z_stream *stream, sw_text content) {
    static const char header[] = SW_GZIP_MAGIC "\x08";
    if (content.bytes < SIZE_BYTES) {
        return (stated_sizes){0};
    }
    const char *end = content.data + content.bytes;
    stated_sizes stated = {.last = trailer_size(end), .most = largest_last_size(content)};
    int probes = 0;
    for (const char *at = content.data + SIZE_BYTES; probes < MOST_PROBES; at++) {
        at = memmem(at, (size_t)(end - at), header, sizeof header - 1);
        if (at == NULL) {
            return stated;
        }
        uint32_t bytes = trailer_size(at);
        probes += bytes >= LARGE_MEMBER;
        finding found = bytes < LARGE_MEMBER ? MEMBER : probe(stream, (sw_text){at, (size_t)(end - at)});
        stated.others += found == MEMBER ? bytes : 0;
        stated.most += found != NO_MEMBER ? bytes : 0;
    }
    stated.most = UINT64_MAX;
    return stated;
}

/* A model or a stored plan may hold a gzip file of its own, whose header would pass for a member's. */
static uint64_t expected_bytes(stated_sizes stated, sw_text output) {
    bool binary = sw_onnx_recognise(output.data, output.bytes) || sw_plan_recognise(output.data, output.bytes);
    return stated.last + (binary ? 0 : stated.others);
}

/* Reaching the limit takes seconds, so refuse as soon as it is plain that the file will. */
static sw_status check_limits(stated_sizes stated, size_t consumed, sw_text output, sw_error *error) {
    size_t produced = output.bytes;
    bool passed = produced > SW_MAX_DECOMPRESSED_BYTES;
    bool will_pass = produced > SMALL_OUTPUT && stated.last + stated.others > SW_MAX_DECOMPRESSED_BYTES &&
                     expected_bytes(stated, output) > SW_MAX_DECOMPRESSED_BYTES;
    bool understated = produced > SMALL_OUTPUT && produced > stated.most;
    if (passed || will_pass || understated) {
        bool certain = passed || stated.others > SW_MAX_DECOMPRESSED_BYTES;
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "it %sdecompresses to more than %u bytes (SW_MAX_DECOMPRESSED_BYTES); unpack it first",
                       certain ? "" : "is truncated or damaged, or ", SW_MAX_DECOMPRESSED_BYTES);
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
    stated_sizes stated = read_trailers(stream, rest);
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
        sw_text produced = {(const char *)output.items, output.count};
        SW_TRY(check_limits(stated, content->bytes - rest.bytes, produced, error));
        if (result == Z_STREAM_END && is_padding(rest)) {
            *content = produced;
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
