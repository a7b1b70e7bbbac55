#include "slotwise/layout.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"

const char *sw_region_name(sw_region_kind kind) {
    static const char *const names[SW_REGION_COUNT] = {"image", "definition", "scheduler", "registry"};
    return (size_t)kind < SW_REGION_COUNT ? names[kind] : NULL;
}

static uint64_t region_bytes(const sw_sizes *sizes, sw_region_kind kind) {
    const uint64_t bytes[SW_REGION_COUNT] = {sizes->image_bytes, sizes->definition_bytes, sizes->scheduler_bytes,
                                             SW_REGISTRY_BYTES};
    return bytes[kind];
}

static sw_status check_sizes(const sw_sizes *sizes, sw_error *error) {
    if (sizes->image_bytes == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "image_bytes is 0, so these are not the sizes of a built graph");
    }
    if (sizes->layout_version != SW_LAYOUT_VERSION) {
        return sw_fail(error, SW_INCOMPATIBLE, "layout_version is %" PRIu32 ", but this release lays out version %u",
                       sizes->layout_version, SW_LAYOUT_VERSION);
    }
    if (sizes->alignment != 0 && !sw_is_power_of_two(sizes->alignment)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two", sizes->alignment);
    }
    if (memchr(sizes->arch, '\0', sizeof sizes->arch) == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "arch has no terminator");
    }
    return SW_OK;
}

static sw_status check_arch(const char *slot, const char *graph, sw_error *error) {
    if (slot[0] != '\0' && graph[0] != '\0' && strcmp(slot, graph) != 0) {
        return sw_fail(error, SW_INCOMPATIBLE, "arch is \"%s\", but the slot is for \"%s\"", graph, slot);
    }
    return SW_OK;
}

/* The layout that holds exactly these sizes. */
static sw_status lay_out(const sw_sizes *sizes, sw_layout *out_layout, sw_error *error) {
    sw_layout layout = {.layout_version = SW_LAYOUT_VERSION,
                        .heap_bytes = sizes->heap_bytes,
                        .alignment = SW_MAX(sizes->alignment, SW_REGION_ALIGNMENT)};
    memcpy(layout.arch, sizes->arch, strlen(sizes->arch));
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        sw_region *region = &layout.regions[kind];
        uint64_t end = layout.arena_bytes;
        region->bytes = region_bytes(sizes, kind);
        if (region->bytes > 0 && (!sw_checked_align(end, SW_REGION_ALIGNMENT, &region->offset) ||
                                  !sw_checked_add(region->offset, region->bytes, &layout.arena_bytes))) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED,
                           "the %s region's %" PRIu64 " bytes after %" PRIu64 " overflow 64 bits", sw_region_name(kind),
                           region->bytes, end);
        }
    }
    if (!sw_checked_add(layout.heap_bytes, layout.arena_bytes, &layout.total_bytes)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED,
                       "a heap of %" PRIu64 " bytes and an arena of %" PRIu64 " together overflow 64 bits",
                       layout.heap_bytes, layout.arena_bytes);
    }
    *out_layout = layout;
    return SW_OK;
}

sw_status sw_layout_aggregate(const sw_sizes *sizes, size_t count, sw_layout *out_layout, sw_error *error) {
    if (sizes == NULL || count == 0 || out_layout == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a slot needs at least one graph, and a layout to fill");
    }
    sw_sizes most = {0};
    for (size_t i = 0; i < count; i++) {
        const sw_sizes *graph = &sizes[i];
        sw_status status = check_sizes(graph, error);
        if (status == SW_OK) {
            status = check_arch(most.arch, graph->arch, error);
        }
        if (status != SW_OK) {
            sw_error_prefix(error, "graph %zu", i);
            return status;
        }
        if (most.arch[0] == '\0') {
            memcpy(most.arch, graph->arch, sizeof most.arch);
        }
        most.heap_bytes = SW_MAX(most.heap_bytes, graph->heap_bytes);
        most.image_bytes = SW_MAX(most.image_bytes, graph->image_bytes);
        most.definition_bytes = SW_MAX(most.definition_bytes, graph->definition_bytes);
        most.scheduler_bytes = SW_MAX(most.scheduler_bytes, graph->scheduler_bytes);
        most.alignment = SW_MAX(most.alignment, graph->alignment);
    }
    return lay_out(&most, out_layout, error);
}

static sw_status check_field(const char *owner, const char *field, uint64_t actual, uint64_t expected,
                             sw_error *error) {
    if (actual != expected) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the layout's %s%s is %" PRIu64 ", but must be %" PRIu64, owner,
                       field, actual, expected);
    }
    return SW_OK;
}

sw_status sw_layout_validate(const sw_layout *layout, sw_error *error) {
    if (layout == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the layout is NULL");
    }
    sw_sizes held = {.layout_version = layout->layout_version,
                     .heap_bytes = layout->heap_bytes,
                     .image_bytes = layout->regions[SW_REGION_IMAGE].bytes,
                     .definition_bytes = layout->regions[SW_REGION_DEFINITION].bytes,
                     .scheduler_bytes = layout->regions[SW_REGION_SCHEDULER].bytes,
                     .alignment = layout->alignment};
    memcpy(held.arch, layout->arch, sizeof held.arch);
    sw_status status = check_sizes(&held, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "the layout");
        return status;
    }
    sw_layout expected;
    SW_TRY(lay_out(&held, &expected, error));
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        const sw_region *region = &layout->regions[kind];
        SW_TRY(check_field(sw_region_name(kind), " offset", region->offset, expected.regions[kind].offset, error));
        SW_TRY(check_field(sw_region_name(kind), " bytes", region->bytes, expected.regions[kind].bytes, error));
    }
    SW_TRY(check_field("", "alignment", layout->alignment, expected.alignment, error));
    SW_TRY(check_field("", "arena_bytes", layout->arena_bytes, expected.arena_bytes, error));
    return check_field("", "total_bytes", layout->total_bytes, expected.total_bytes, error);
}

static sw_status check_room(const char *what, uint64_t needed, uint64_t offered, sw_error *error) {
    if (needed > offered) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "%s: the graph needs %" PRIu64 " bytes, but the slot has %" PRIu64,
                       what, needed, offered);
    }
    return SW_OK;
}

sw_status sw_layout_admits(const sw_layout *layout, const sw_sizes *sizes, sw_error *error) {
    SW_TRY(sw_layout_validate(layout, error));
    if (sizes == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the sizes are NULL");
    }
    SW_TRY(check_sizes(sizes, error));
    SW_TRY(check_arch(layout->arch, sizes->arch, error));
    SW_TRY(check_room("heap", sizes->heap_bytes, layout->heap_bytes, error));
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        SW_TRY(check_room(sw_region_name(kind), region_bytes(sizes, kind), layout->regions[kind].bytes, error));
    }
    return check_room("alignment", sizes->alignment, layout->alignment, error);
}

sw_status sw_sizes_from_configuration(const void *configuration, sw_sizes *out_sizes, sw_error *error) {
    (void)configuration;
    (void)out_sizes;
    return sw_fail(error, SW_UNSUPPORTED,
                   "sizes cannot come from configuration alone: the query needs the built graph (sw_plan_sizes)");
}
