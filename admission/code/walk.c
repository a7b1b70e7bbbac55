#include "admission/code/walk.h"

#include <ctype.h>

#include "admission/code/elf.h"
#include "admission/code/reader.h"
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
    if (image.packing == SW_PACKING_NONE) {
        image.bytes = image.stored.bytes;
    }
    return SW_PUSH(&binary->pool, &binary->images, image) ? SW_OK : sw_fail_memory(&walk->error);
}

enum { CONTAINER_HEADER_BYTES = 256 };

typedef sw_status container_walker(sw_walk *walk, sw_span run, size_t *out_bytes);

static container_walker *walker_of(sw_span run) {
    if (SW_SPAN_STARTS(run, SW_FATBIN_MAGIC)) {
        return sw_walk_fatbin;
    }
    if (SW_SPAN_STARTS(run, SW_BUNDLE_MAGIC)) {
        return sw_walk_bundle;
    }
    return SW_SPAN_STARTS(run, SW_PACKED_BUNDLE_MAGIC) ? sw_walk_packed_bundle : NULL;
}

static sw_status refuse_container(sw_walk *walk, sw_span run, size_t *out_bytes) {
    *out_bytes = run.bytes;
    return sw_fail(&walk->error, SW_CORRUPT, "%zu bytes are no fatbin or bundle", run.bytes);
}

sw_status sw_walk_containers(sw_walk *walk, sw_span run) {
    while (run.bytes > 0 && !walk->stopped) {
        size_t bytes = 0;
        sw_span head = sw_walk_fetch(walk, run, CONTAINER_HEADER_BYTES);
        while (bytes < head.bytes && head.data[bytes] == 0) {
            bytes++;
        }
        if (bytes == 0) {
            container_walker *walker = walker_of(run);
            sw_status status = (walker != NULL ? walker : refuse_container)(walk, run, &bytes);
            if (status != SW_OK) {
                return sw_walk_recover(walk, run.data, status);
            }
        }
        run = sw_span_from(run, bytes);
    }
    return SW_OK;
}

sw_status sw_walk_file(sw_walk *walk, sw_span file) {
    sw_span head = sw_walk_fetch(walk, file, SW_FILE_HEAD_BYTES);
    /* Spaces and comments of any length may come before PTX. */
    uint8_t first = sw_span_u8(head, SW_SPAN_STARTS(head, "\xef\xbb\xbf") ? 3 : 0);
    if (first == '/' || isspace(first)) {
        sw_walk_fetch(walk, file, file.bytes);
    }
    sw_content content = sw_content_of(file);
    if (content != SW_CONTENT_UNKNOWN) {
        walk->binary->container_count++;
        return sw_walk_add_image(walk, (sw_image){.stored = file, .content = content});
    }
    if (walker_of(file) != NULL) {
        return sw_walk_containers(walk, file);
    }
    if (SW_SPAN_STARTS(file, SW_ELF_MAGIC)) {
        return sw_walk_elf(walk, file);
    }
    if (SW_SPAN_STARTS(file, "!<arch>\n")) {
        return sw_walk_archive(walk, file);
    }
    if (SW_SPAN_STARTS(file, "MZ")) {
        return sw_walk_pe(walk, file);
    }
    if (sw_is_coff_object(file)) {
        return sw_walk_coff(walk, file, 0);
    }
    if (SW_SPAN_STARTS(file, "!<thin>\n")) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "a thin archive only names its members; give the members");
    }
    if (SW_SPAN_STARTS(file, "BC\xc0\xde")) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "LLVM bitcode cannot be read; link it first");
    }
    return SW_NOT_FOUND;
}
