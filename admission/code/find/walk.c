#include "admission/code/find/walk.h"

#include "slotwise/limits.h"

sw_span sw_walk_fetch(sw_walk *walk, sw_span span, uint64_t bytes) {
    span = sw_span_clip(span, 0, bytes);
    sw_file_trim(&walk->binary->file);
    walk->stopped |= !sw_file_fetch(&walk->binary->file, span.data, span.bytes);
    return span;
}

sw_status sw_walk_recover(sw_walk *walk, const uint8_t *place, sw_status status) {
    if (status == SW_OK || status == SW_OUT_OF_MEMORY) {
        return status;
    }
    sw_binary *binary = walk->binary;
    if (status == SW_CORRUPT && binary->damage == NULL) {
        binary->damage = sw_binary_word_gap(binary, walk->member, place, walk->error.message);
        if (binary->damage == NULL) {
            return sw_fail_memory(&walk->error);
        }
    }
    return sw_binary_add_gap(binary, &binary->gaps, walk->member, place, walk->error.message)
               ? SW_OK
               : sw_fail_memory(&walk->error);
}

sw_status sw_walk_add_image(sw_walk *walk, sw_image image) {
    sw_binary *binary = walk->binary;
    if (binary->images.count == SW_MAX_CODE_IMAGES) {
        walk->stopped = true;
        return sw_fail(&walk->error, SW_LIMIT_EXCEEDED, "the file has more than %u images (SW_MAX_CODE_IMAGES)",
                       SW_MAX_CODE_IMAGES);
    }
    image.container = binary->container_count - 1;
    image.member = walk->member;
    image.leftover = walk->leftover;
    if (image.packing == SW_COMPRESSION_NONE) {
        image.bytes = image.stored.bytes;
    }
    return SW_PUSH(&binary->pool, &binary->images, image) ? SW_OK : sw_fail_memory(&walk->error);
}
