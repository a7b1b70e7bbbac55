#include "cli/rows.h"

#include <string.h>

#include "base/checked.h"
#include "cli/terminal.h"

bool cli_is_in_heap(const cli_plan *plan, uint32_t buffer) {
    const sw_placement *placement = &sw_plan_get_info(plan->plan)->placements[buffer];
    const sw_buffer *storage = sw_graph_buffer(plan->graph, placement->storage);
    return storage->kind == SW_BUFFER_TEMP &&
           (placement->upper > 0 || storage->bytes == 0 || (storage->flags & SW_BUFFER_PINNED) != 0);
}

static void extend_life(sw_item *item, const sw_placement *placement) {
    if (placement->lower < placement->upper) {
        item->lower = item->lower < item->upper ? SW_MIN(item->lower, placement->lower) : placement->lower;
        item->upper = SW_MAX(item->upper, placement->upper);
    }
}

sw_status cli_rows_of_plan(cli_call *call, const cli_plan *plan, cli_rows *out_rows, sw_error *error) {
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    uint32_t buffer_count = sw_graph_get_info(plan->graph)->buffer_count;
    sw_item *items;
    const char **ids;
    uint64_t *offsets;
    uint32_t *buffers;
    if (!SW_NEW(&call->pool, items, buffer_count) || !SW_NEW(&call->pool, ids, buffer_count) ||
        !SW_NEW(&call->pool, offsets, buffer_count) || !SW_NEW(&call->pool, buffers, buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < buffer_count; i++) {
        sw_item *item = &items[info->placements[i].storage];
        extend_life(item, &info->placements[i]);
        item->bytes = SW_MAX(item->bytes, sw_graph_buffer(plan->graph, i)->bytes);
    }
    size_t count = 0;
    for (uint32_t i = 0; i < buffer_count; i++) {
        if (info->placements[i].storage == i && sw_graph_buffer(plan->graph, i)->kind == SW_BUFFER_TEMP) {
            items[count] = items[i];
            ids[count] = sw_graph_buffer(plan->graph, i)->name;
            buffers[count] = i;
            offsets[count++] = info->placements[i].offset;
        }
    }
    *out_rows = (cli_rows){count, items, ids, offsets, plan->sizes.heap_bytes, info->heap_lower_bound, buffers};
    return SW_OK;
}

static sw_status verify_rows(const sw_item *items, const char *const *ids, const uint64_t *offsets, size_t count,
                             sw_error *error) {
    sw_collision collision;
    sw_status status = sw_pack_verify(items, count, offsets, NULL, &collision, error);
    if (status != SW_UNSAFE_PLAN) {
        return status;
    }
    size_t a = SW_MIN(collision.first, collision.second);
    size_t b = SW_MAX(collision.first, collision.second);
    return sw_fail(error, SW_UNSAFE_PLAN,
                   "\"%s\" and \"%s\" are both live over [%" PRId64 ", %" PRId64 ") and share bytes [%" PRIu64
                   ", %" PRIu64 ")",
                   ids[a], ids[b], SW_MAX(items[a].lower, items[b].lower), SW_MIN(items[a].upper, items[b].upper),
                   SW_MAX(offsets[a], offsets[b]), SW_MIN(offsets[a] + items[a].bytes, offsets[b] + items[b].bytes));
}

sw_status cli_verify_pins(cli_call *call, const sw_lifetimes *lifetimes, uint64_t alignment, sw_error *error) {
    sw_item *pins = NULL;
    uint64_t *offsets = NULL;
    for (size_t i = 0; i < lifetimes->count; i++) {
        const sw_item *item = &lifetimes->items[i];
        if ((item->flags & SW_ITEM_PINNED) == 0) {
            continue;
        }
        uint64_t broken = item->offset % SW_MAX(alignment, 1) != 0 ? alignment : SW_MAX(item->alignment, 1);
        if (item->offset % broken != 0) {
            return sw_fail(error, SW_UNSAFE_PLAN,
                           "\"%s\" lies at %" PRIu64 ", not at a multiple of its alignment %" PRIu64, lifetimes->ids[i],
                           item->offset, broken);
        }
        if (pins == NULL &&
            (!SW_NEW(&call->pool, pins, lifetimes->count) || !SW_NEW(&call->pool, offsets, lifetimes->count))) {
            return sw_fail_memory(error);
        }
        pins[i] = *item;
        offsets[i] = item->offset;
    }
    sw_status status = pins != NULL ? verify_rows(pins, lifetimes->ids, offsets, lifetimes->count, error) : SW_OK;
    sw_pool_free(&call->pool, pins);
    sw_pool_free(&call->pool, offsets);
    return status;
}

static sw_status pack_rows(cli_call *call, const sw_lifetimes *lifetimes, const sw_plan_options *planning,
                           cli_rows *out_rows, sw_error *error) {
    SW_TRY(cli_verify_pins(call, lifetimes, planning->alignment, error));
    uint64_t *offsets;
    if (!SW_NEW(&call->pool, offsets, lifetimes->count)) {
        return sw_fail_memory(error);
    }
    const sw_pack_options options = {.struct_size = sizeof options,
                                     .effort = planning->effort,
                                     .alignment = planning->alignment,
                                     .capacity = cli_number(call, "capacity", 0),
                                     .flags =
                                         SW_PACK_TRUST_PINS | (cli_given(call, "capacity") ? SW_PACK_HAS_CAPACITY : 0U),
                                     .progress = planning->progress};
    sw_pack_result result;
    sw_status status = sw_pack(lifetimes->items, lifetimes->count, &options, offsets, &result, error);
    cli_progress_end();
    SW_TRY(status);
    SW_TRY(verify_rows(lifetimes->items, lifetimes->ids, offsets, lifetimes->count, error));
    *out_rows = (cli_rows){
        lifetimes->count, lifetimes->items, lifetimes->ids, offsets, result.heap_bytes, result.lower_bound, NULL};
    return SW_OK;
}

sw_status cli_rows_of_csv(cli_call *call, const cli_input *input, cli_rows *out_rows, sw_error *error) {
    sw_plan_options planning;
    SW_TRY(cli_plan_options(call, &planning, error));
    sw_status status = pack_rows(call, sw_source_lifetimes(input->source), &planning, out_rows, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "%s", input->path);
    }
    return status;
}

cli_gap cli_describe_gap(uint64_t heap_bytes, uint64_t lower_bound) {
    cli_gap gap = {"at its lower bound"};
    if (heap_bytes > lower_bound) {
        double percent = 100 * (double)(heap_bytes - lower_bound) / (double)SW_MAX(lower_bound, 1);
        (void)snprintf(gap.text, sizeof gap.text, "%s%.2f %% over its lower bound", percent < 0.01 ? "< " : "",
                       SW_MAX(percent, 0.01));
    }
    return gap;
}

cli_type cli_describe_type(const sw_buffer *buffer) {
    cli_type type;
    type.text[0] = '\0';
    if (buffer->dtype != NULL) {
        size_t length = (size_t)snprintf(type.text, sizeof type.text, "%.60s[", buffer->dtype);
        for (uint32_t i = 0; i < buffer->rank; i++) {
            length += (size_t)snprintf(type.text + length, sizeof type.text - length, "%s%" PRIu64, i > 0 ? "," : "",
                                       buffer->shape[i]);
        }
        memcpy(type.text + length, "]", 2);
    }
    return type;
}
