#include "admission/code/binary.h"

#include "base/sort.h"
#include "base/table.h"
#include "slotwise/limits.h"

void sw_binary_drop_content(sw_binary *binary) {
    sw_file_close(&binary->file);
    sw_pool_release(&binary->unwrapped);
}

void sw_binary_close(sw_binary *binary) {
    sw_binary_drop_content(binary);
    for (size_t i = 0; i < SW_BINARY_THREADS; i++) {
        sw_pool_release(&binary->results[i]);
    }
    sw_pool_release(&binary->pool);
}

sw_status sw_binary_charge_unpacking(sw_binary *binary, uint64_t bytes, sw_error *error) {
    if (bytes > SW_MAX_CODE_IMAGE_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "an image claims %" PRIu64 " bytes unpacked; the limit is %u (SW_MAX_CODE_IMAGE_BYTES)", bytes,
                       SW_MAX_CODE_IMAGE_BYTES);
    }
    if (bytes > binary->unpack_budget) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "unpacking %" PRIu64 " more bytes passes the budget for this file (SW_CODE_UNPACK_RATIO)",
                       bytes);
    }
    binary->unpack_budget -= bytes;
    return SW_OK;
}

sw_status sw_binary_check_usable(const sw_binary *binary, sw_error *error) {
    const sw_image *damaged = NULL;
    for (size_t i = 0; i < binary->images.count; i++) {
        const sw_image *image = &binary->images.items[i];
        if (image->status != SW_CORRUPT || image->object_count > 0) {
            return SW_OK;
        }
        damaged = damaged != NULL ? damaged : image;
    }
    const char *cause = binary->damage != NULL || damaged == NULL ? binary->damage : damaged->failure;
    return cause != NULL ? sw_fail(error, SW_CORRUPT, "%s", cause) : SW_OK;
}

const char *sw_binary_word_gap(sw_binary *binary, const char *member, const uint8_t *place, const char *cause) {
    return sw_pool_format(&binary->pool, "%s%sat byte %zu: %s", member, *member != '\0' ? ", " : "",
                          (size_t)(place - binary->content.data), cause);
}

bool sw_binary_add_gap(sw_binary *binary, sw_gaps *gaps, const char *member, const uint8_t *place, const char *cause) {
    gaps->count++;
    if (gaps->reason_count == SW_BINARY_REASONS) {
        return true;
    }
    const char *reason = sw_binary_word_gap(binary, member, place, cause);
    gaps->reasons[gaps->reason_count++] = reason;
    return reason != NULL;
}

bool sw_binary_add_image_gap(sw_binary *binary, sw_gaps *gaps, const sw_image *image) {
    return image->status == SW_OK || sw_binary_add_gap(binary, gaps, image->member, image->stored.data, image->failure);
}

typedef struct arch_set {
    sw_table seen;
    SW_VECTOR(const char *) names;
} arch_set;

static bool add_arch(sw_pool *pool, arch_set *set, const char *arch) {
    uint32_t next = (uint32_t)set->names.count;
    uint32_t index = sw_table_add_name(pool, &set->seen, arch, next);
    return index != SW_NONE && (index != next || SW_PUSH(pool, &set->names, arch));
}

/* By vendor, then number, then suffix, so that sm_90 precedes sm_90a and sm_100. */
static uint64_t arch_order(const char *arch) {
    sw_span rest = sw_span_from(sw_span_of_text(arch), strcspn(arch, "0123456789"));
    uint64_t number;
    size_t digits = sw_span_decimal(sw_span_clip(rest, 0, 9), &number);
    return (uint64_t)(uint8_t)arch[0] << 56 | number << 8 | sw_span_u8(rest, digits);
}

bool sw_binary_archs(sw_binary *binary, bool as_offered, const char *const **out_archs, uint32_t *out_count) {
    sw_pool *pool = &binary->pool;
    arch_set set = {0};
    for (size_t i = 0; i < binary->images.count; i++) {
        const sw_image *image = &binary->images.items[i];
        if (as_offered && image->leftover) {
            continue;
        }
        if (image->object_count == 0 && image->arch[0] != '\0' && !add_arch(pool, &set, image->arch)) {
            return false;
        }
        for (uint32_t j = 0; j < image->object_count; j++) {
            const sw_code_object *object = &image->objects[j];
            const char *arch = as_offered && object->features[0] != '\0'
                                   ? sw_pool_format(pool, "%s:%s", object->arch, object->features)
                                   : object->arch;
            if (arch == NULL || ((!as_offered || object->kernel_count > 0) && !add_arch(pool, &set, arch))) {
                return false;
            }
        }
    }
    sw_keyed *order;
    const char **sorted;
    if (!SW_NEW(pool, order, set.names.count) || !SW_NEW(pool, sorted, set.names.count)) {
        return false;
    }
    for (size_t i = 0; i < set.names.count; i++) {
        order[i] = (sw_keyed){arch_order(set.names.items[i]), i};
    }
    if (!sw_sort(pool, order, set.names.count)) {
        return false;
    }
    for (size_t i = 0; i < set.names.count; i++) {
        sorted[i] = set.names.items[order[i].value];
    }
    *out_archs = sorted;
    *out_count = (uint32_t)set.names.count;
    return true;
}
