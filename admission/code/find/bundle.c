#include "admission/code/find/bundle.h"

#include <zstd.h>

enum { METHOD_ZLIB = 0, METHOD_ZSTD = 1 };

static sw_status add_bundle(sw_walk *walk, sw_image image) {
    walk->binary->container_count++;
    image.content = SW_CONTENT_BUNDLE;
    return sw_walk_add_image(walk, image);
}

sw_status sw_walk_bundle(sw_walk *walk, sw_span run, size_t *out_bytes) {
    uint64_t at = SW_BUNDLE_ENTRIES_AT;
    size_t end = SW_BUNDLE_ENTRIES_AT;
    for (uint64_t left = sw_span_u64(run, SW_BUNDLE_COUNT_AT); left > 0; left--) {
        sw_bundle_entry entry;
        sw_walk_fetch(walk, sw_span_from(run, at), SW_BUNDLE_ENTRY_BYTES);
        if (sw_bundle_next_entry(run, &at, &entry, NULL) != SW_OK) {
            /* Reading it will salvage what it can, and report the damage. */
            end = run.bytes;
            break;
        }
        size_t entry_end = (size_t)(entry.data.data - run.data) + entry.data.bytes;
        end = SW_MAX(end, SW_MAX(entry_end, (size_t)at));
    }
    *out_bytes = end;
    return add_bundle(walk, (sw_image){.stored = sw_span_clip(run, 0, end)});
}

/* Version 1 does not record its size. */
static size_t measure_packed(sw_span data, sw_compression packing) {
    if (packing == SW_COMPRESSION_ZLIB) {
        /* A zlib stream's end shows only by unpacking it, so it is taken to reach the next bundle. */
        data.bytes = sw_span_find(data, SW_SPAN_OF(SW_PACKED_BUNDLE_MAGIC));
        return sw_span_find(data, SW_SPAN_OF(SW_BUNDLE_MAGIC));
    }
    size_t bytes = ZSTD_findFrameCompressedSize(data.data, data.bytes);
    return ZSTD_isError(bytes) ? data.bytes : bytes;
}

/* In growing parts of the data, so that a run of bundles is not read to its end for each. */
static size_t find_packed_end(sw_walk *walk, sw_span data, sw_compression packing) {
    for (size_t bytes = SW_FILE_HEAD_BYTES;; bytes *= 2) {
        size_t end = measure_packed(sw_walk_fetch(walk, data, bytes), packing);
        if (end < bytes || bytes >= data.bytes || walk->stopped) {
            return end;
        }
    }
}

sw_status sw_walk_packed_bundle(sw_walk *walk, sw_span run, size_t *out_bytes) {
    uint16_t version = sw_span_u16(run, 4);
    uint16_t method = sw_span_u16(run, 6);
    size_t header_bytes = version == 1 ? 20 : version == 2 ? 24 : 32;
    if (run.bytes < header_bytes) {
        return sw_fail(&walk->error, SW_CORRUPT, "truncated: a compressed bundle has no whole header");
    }
    if (version < 1 || version > 3 || (method != METHOD_ZLIB && method != METHOD_ZSTD)) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "compressed bundle version %u with method %u is not known",
                       version, method);
    }
    sw_image image = {.packing = method == METHOD_ZSTD ? SW_COMPRESSION_ZSTD : SW_COMPRESSION_ZLIB};
    uint64_t total;
    if (version == 1) {
        image.bytes = sw_span_u32(run, 8);
        total = header_bytes + find_packed_end(walk, sw_span_from(run, header_bytes), image.packing);
    } else {
        size_t width = version == 2 ? 4 : 8;
        total = sw_span_field(run, 8, width);
        image.bytes = sw_span_field(run, 8 + width, width);
    }
    if (total < header_bytes || !sw_span_part(run, header_bytes, total - header_bytes, &image.stored)) {
        return sw_fail(&walk->error, SW_CORRUPT, "truncated: a compressed bundle of %" PRIu64 " bytes has %zu", total,
                       run.bytes);
    }
    *out_bytes = (size_t)total;
    return add_bundle(walk, image);
}
