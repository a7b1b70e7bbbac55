#include "admission/code/find/fatbin.h"

#include <stdio.h>

enum {
    HEADER_BYTES = 16,
    SHORTEST_ENTRY_HEADER = 48,
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    KIND_LTO_IR = 8,
    FLAG_OLD_PACKING = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SCRAMBLED = 0x10000,
    FLAG_SUFFIX_A = 0x100000,
    FLAG_SUFFIX_F = 0x200000,
    ENTRY_FIELDS_BYTES = 64,
    SEARCH_STEP_BYTES = 1 << 16
};

static sw_image_content content_of(uint16_t kind, uint64_t flags) {
    if (kind == KIND_LTO_IR) {
        return SW_CONTENT_LTO_IR;
    }
    if ((flags & (FLAG_SCRAMBLED | FLAG_OLD_PACKING)) != 0 || (kind != KIND_PTX && kind != KIND_CUBIN)) {
        return SW_CONTENT_UNKNOWN;
    }
    return kind == KIND_PTX ? SW_CONTENT_PTX : SW_CONTENT_CUBIN;
}

static sw_image describe_entry(sw_span header, sw_span payload) {
    uint64_t flags = sw_span_u64(header, 40);
    sw_image image = {.stored = payload, .content = content_of(sw_span_u16(header, 0), flags)};
    if ((flags & (FLAG_LZ4 | FLAG_ZSTD)) != 0) {
        image.packing = (flags & FLAG_ZSTD) != 0 ? SW_COMPRESSION_ZSTD : SW_COMPRESSION_LZ4;
        image.stored = sw_span_clip(payload, 0, sw_span_u32(header, 16));
        image.bytes = sw_span_u64(header, 56);
    }
    const char *suffix = (flags & FLAG_SUFFIX_A) != 0 ? "a" : (flags & FLAG_SUFFIX_F) != 0 ? "f" : "";
    (void)snprintf(image.arch, sizeof image.arch, "sm_%" PRIu32 "%s", sw_span_u32(header, 28), suffix);
    return image;
}

/* False unless a whole entry starts `entries`. */
static bool split_entry(sw_walk *walk, sw_span entries, sw_span *out_header, sw_span *out_payload) {
    uint32_t header_bytes = sw_span_u32(sw_walk_fetch(walk, entries, ENTRY_FIELDS_BYTES), 4);
    return header_bytes >= SHORTEST_ENTRY_HEADER && sw_span_part(entries, 0, header_bytes, out_header) &&
           sw_span_part(entries, header_bytes, sw_span_u64(entries, 8), out_payload);
}

static sw_status walk_entries(sw_walk *walk, sw_span entries, bool truncated) {
    walk->binary->container_count++;
    bool is_damaged = truncated;
    size_t first = walk->binary->images.count;
    while (entries.bytes > 0) {
        sw_span header, payload;
        if (!split_entry(walk, entries, &header, &payload)) {
            is_damaged = true;
            break;
        }
        SW_TRY(sw_walk_add_image(walk, describe_entry(header, payload)));
        entries = sw_span_from(entries, header.bytes + payload.bytes);
    }
    for (size_t i = first; is_damaged && i < walk->binary->images.count; i++) {
        walk->binary->images.items[i].in_damaged_fatbin = true;
    }
    if (truncated || !is_damaged) {
        return SW_OK;
    }
    return sw_walk_recover(walk, entries.data,
                           sw_fail(&walk->error, SW_CORRUPT, "the sizes of a fatbin entry do not fit its container"));
}

sw_status sw_walk_fatbin(sw_walk *walk, sw_span run, size_t *out_bytes) {
    uint16_t header_bytes = sw_span_u16(run, 6);
    if (header_bytes < HEADER_BYTES || run.bytes < header_bytes) {
        return sw_fail(&walk->error, SW_CORRUPT, "a fatbin's header is truncated or damaged");
    }
    if (sw_span_u16(run, 4) != 1) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "fatbin version %u is not known", sw_span_u16(run, 4));
    }
    uint64_t claimed = sw_span_u64(run, 8);
    sw_span entries = sw_span_clip(run, header_bytes, claimed);
    SW_TRY(walk_entries(walk, entries, entries.bytes < claimed));
    if (entries.bytes < claimed) {
        return sw_fail(&walk->error, SW_CORRUPT, "truncated: a fatbin of %" PRIu64 " bytes has only %zu", claimed,
                       entries.bytes);
    }
    *out_bytes = header_bytes + entries.bytes;
    return SW_OK;
}

sw_status sw_walk_search(sw_walk *walk, sw_span data) {
    const sw_span signature = SW_SPAN_OF(SW_FATBIN_MAGIC "\1\0\x10\0");
    while (data.bytes > 0 && !walk->stopped) {
        size_t step = sw_span_find(sw_walk_fetch(walk, data, SEARCH_STEP_BYTES + HEADER_BYTES), signature);
        step = SW_MIN(step, SEARCH_STEP_BYTES);
        sw_span entries, header, payload;
        if (step == 0 && sw_span_part(data, HEADER_BYTES, sw_span_u64(data, 8), &entries) &&
            split_entry(walk, entries, &header, &payload)) {
            SW_TRY(sw_walk_recover(walk, data.data, walk_entries(walk, entries, false)));
            step = HEADER_BYTES + entries.bytes;
        } else if (step == 0) {
            step = signature.bytes;
        }
        data = sw_span_from(data, step);
    }
    return SW_OK;
}
