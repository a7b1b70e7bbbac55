/* Clang's offload bundle, plain or compressed. A bundle is one image, since a compressed one opens only as a whole. */
#include <zstd.h>

#include "admission/code/reader.h"
#include "admission/code/walk.h"

enum {
    COUNT_AT = sizeof SW_BUNDLE_MAGIC - 1,
    ENTRIES_AT = COUNT_AT + 8,
    ENTRY_BYTES = 24,
    METHOD_ZLIB = 0,
    METHOD_ZSTD = 1
};

typedef struct bundle_entry {
    sw_span id;
    sw_span data;
} bundle_entry;

/* Reads the entry whose description lies at `*at`, and moves past it. */
static sw_status next_entry(sw_span bundle, uint64_t *at, bundle_entry *out_entry, sw_error *error) {
    if (!sw_span_part(bundle, *at + ENTRY_BYTES, sw_span_u64(bundle, *at + 16), &out_entry->id)) {
        return sw_fail(error, SW_CORRUPT, "truncated: a bundle's table passes its end");
    }
    uint64_t offset = sw_span_u64(bundle, *at);
    uint64_t bytes = sw_span_u64(bundle, *at + 8);
    if (!sw_span_part(bundle, bytes > 0 ? offset : 0, bytes, &out_entry->data)) {
        return sw_fail(error, SW_CORRUPT,
                       "truncated: a bundle's entry of %" PRIu64 " bytes at byte %" PRIu64 " passes its end", bytes,
                       offset);
    }
    *at += ENTRY_BYTES + out_entry->id.bytes;
    return SW_OK;
}

static sw_status add_bundle(sw_walk *walk, sw_image image) {
    walk->binary->container_count++;
    image.content = SW_CONTENT_BUNDLE;
    return sw_walk_add_image(walk, image);
}

sw_status sw_walk_bundle(sw_walk *walk, sw_span run, size_t *out_bytes) {
    uint64_t at = ENTRIES_AT;
    size_t end = ENTRIES_AT;
    for (uint64_t left = sw_span_u64(run, COUNT_AT); left > 0; left--) {
        bundle_entry entry;
        sw_walk_fetch(walk, sw_span_from(run, at), ENTRY_BYTES);
        if (next_entry(run, &at, &entry, NULL) != SW_OK) {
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
static size_t measure_packed(sw_span data, sw_packing packing) {
    if (packing == SW_PACKING_ZLIB) {
        /* A zlib stream's end shows only by unpacking it, so it is taken to reach the next bundle. */
        data.bytes = sw_span_find(data, SW_SPAN_OF(SW_PACKED_BUNDLE_MAGIC));
        return sw_span_find(data, SW_SPAN_OF(SW_BUNDLE_MAGIC));
    }
    size_t bytes = ZSTD_findFrameCompressedSize(data.data, data.bytes);
    return ZSTD_isError(bytes) ? data.bytes : bytes;
}

/* In growing parts of the data, so that a run of bundles is not read to its end for each. */
static size_t find_packed_end(sw_walk *walk, sw_span data, sw_packing packing) {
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
    sw_image image = {.packing = method == METHOD_ZSTD ? SW_PACKING_ZSTD : SW_PACKING_ZLIB};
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

static sw_status read_entry(sw_reader *reader, bundle_entry entry) {
    if (entry.data.bytes == 0 || SW_SPAN_STARTS(entry.id, "host-")) {
        return SW_OK;
    }
    sw_content content = sw_content_of(entry.data);
    if (content == SW_CONTENT_UNKNOWN) {
        return sw_fail(&reader->error, SW_UNSUPPORTED, "bundle entry %.*s is not linked GPU code",
                       (int)SW_MIN(entry.id.bytes, 100), entry.id.data);
    }
    return sw_read_content(reader, content, entry.data);
}

sw_status sw_read_bundle(sw_reader *reader, sw_span bundle) {
    if (!SW_SPAN_STARTS(bundle, SW_BUNDLE_MAGIC) || bundle.bytes < ENTRIES_AT) {
        return sw_fail(&reader->error, SW_CORRUPT, "a bundle has no whole header");
    }
    uint64_t at = ENTRIES_AT;
    size_t room = bundle.bytes;
    /* One unreadable entry does not hide the others. */
    sw_status outcome = SW_OK;
    for (uint64_t left = sw_span_u64(bundle, COUNT_AT); left > 0; left--) {
        bundle_entry entry;
        SW_TRY(next_entry(bundle, &at, &entry, &reader->error));
        if (entry.data.bytes > room) {
            return sw_fail(&reader->error, SW_CORRUPT, "a bundle's entries overlap");
        }
        room -= entry.data.bytes;
        sw_status status = read_entry(reader, entry);
        if (status == SW_OUT_OF_MEMORY || status == SW_LIMIT_EXCEEDED) {
            return status;
        }
        outcome = status != SW_OK ? status : outcome;
    }
    return outcome;
}
