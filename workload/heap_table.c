/* A heap as rows of lifetimes. */
#include "base/checked.h"
#include "workload/workload.h"

typedef struct owned_table {
    sw_heap_table table; /* first, so that the public pointer leads back here */
    sw_pool pool;
    sw_plan *plan; /* may be NULL */
} owned_table;

/* NULL when memory runs out. */
static owned_table *new_table(const sw_allocator *allocator) {
    sw_pool pool = sw_pool_make(allocator);
    owned_table *owned;
    if (SW_NEW(&pool, owned, 1)) {
        owned->pool = pool;
    }
    return owned;
}

void sw_heap_table_destroy(sw_heap_table *table) {
    owned_table *owned = (owned_table *)table;
    if (owned != NULL) {
        sw_plan_release(owned->plan);
        sw_pool_release(&owned->pool);
    }
}

static sw_status finish(owned_table *owned, sw_status status, sw_heap_table **out_table) {
    if (status != SW_OK) {
        sw_heap_table_destroy((sw_heap_table *)owned);
        return status;
    }
    *out_table = &owned->table;
    return SW_OK;
}

static void extend_life(sw_item *item, const sw_placement *placement) {
    if (placement->lower < placement->upper) {
        item->lower = item->lower < item->upper ? SW_MIN(item->lower, placement->lower) : placement->lower;
        item->upper = SW_MAX(item->upper, placement->upper);
    }
}

/* `storages` has an item for each buffer. So has `overlapped`. Answers whether the output overlaps any. */
static bool add_overlaps(const sw_placement *placements, const sw_item *storages, const sw_task *task,
                         const sw_arg *output, uint64_t *overlapped) {
    uint32_t written = placements[output->index].storage;
    bool found = false;
    for (uint64_t left = output->value.sources; left != 0; left &= left - 1) {
        uint32_t read = placements[task->args[__builtin_ctzll(left)].index].storage;
        uint64_t start = SW_MAX(placements[read].offset, placements[written].offset);
        uint64_t end = SW_MIN(placements[read].offset + storages[read].bytes,
                              placements[written].offset + storages[written].bytes);
        if (read != written && start < end) {
            overlapped[read] = end - start;
            found = true;
        }
    }
    return found;
}

static bool find_overlaps(const sw_plan *plan, const sw_item *storages, uint64_t *out_overlapped) {
    bool found = false;
    const sw_task *task;
    for (uint32_t t = 0; (task = sw_graph_task(sw_plan_graph(plan), t)) != NULL; t++) {
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            found |= arg->sharing == SW_SHARING_OVERLAP &&
                     add_overlaps(sw_plan_get_info(plan)->placements, storages, task, arg, out_overlapped);
        }
    }
    return found;
}

static sw_status list_storages(owned_table *owned, sw_plan *plan, sw_error *error) {
    sw_plan_retain(owned->plan = plan);
    const sw_graph *graph = sw_plan_graph(plan);
    const sw_plan_info *info = sw_plan_get_info(plan);
    uint32_t buffer_count = sw_graph_get_info(graph)->buffer_count;
    sw_item *items;
    const char **ids;
    uint64_t *offsets;
    uint64_t *overlapped;
    uint32_t *buffers;
    if (!SW_NEW(&owned->pool, overlapped, buffer_count) || !SW_NEW(&owned->pool, items, buffer_count) ||
        !SW_NEW(&owned->pool, ids, buffer_count) || !SW_NEW(&owned->pool, offsets, buffer_count) ||
        !SW_NEW(&owned->pool, buffers, buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < buffer_count; i++) {
        sw_item *item = &items[info->placements[i].storage];
        extend_life(item, &info->placements[i]);
        if (sw_graph_buffer(graph, info->placements[i].storage)->kind == SW_BUFFER_TEMP) {
            item->bytes = SW_MAX(item->bytes, sw_graph_buffer(graph, i)->bytes);
        }
    }
    sw_sizes sizes;
    SW_TRY(sw_plan_sizes(plan, &sizes));
    sw_heap_table *table = &owned->table;
    *table = (sw_heap_table){
        0, items, ids, offsets, buffers, sizes.heap_bytes, info->heap_lower_bound, .graph = graph, .plan = plan};
    table->overlapped_bytes = find_overlaps(plan, items, overlapped) ? overlapped : NULL;
    for (uint32_t i = 0; i < buffer_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, i);
        table->temp_count += buffer->kind == SW_BUFFER_TEMP;
        table->stated_count += (buffer->flags & SW_BUFFER_PINNED) != 0;
        if (info->placements[i].storage == i && buffer->kind == SW_BUFFER_TEMP) {
            items[table->count] = items[i];
            overlapped[table->count] = overlapped[i];
            ids[table->count] = buffer->name;
            buffers[table->count] = i;
            offsets[table->count++] = info->placements[i].offset;
        }
    }
    return SW_OK;
}

sw_status sw_heap_table_of_plan(sw_plan *plan, const sw_allocator *allocator, sw_heap_table **out_table,
                                sw_error *error) {
    if (plan == NULL || out_table == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a plan and a place for its table are needed");
    }
    owned_table *owned = new_table(allocator);
    return finish(owned, owned != NULL ? list_storages(owned, plan, error) : sw_fail_memory(error), out_table);
}

static sw_status pack_rows(const sw_workload *workload, const sw_member *member, uint64_t capacity, owned_table *owned,
                           sw_error *error) {
    const sw_lifetimes *rows = sw_source_lifetimes(member->input->source);
    if ((workload->planning.flags & SW_PLAN_LIMIT_HEAP) != 0) {
        capacity = SW_MIN(capacity, workload->planning.heap_limit);
    }
    const sw_pack_options options = {.struct_size = sizeof options,
                                     .effort = workload->planning.effort,
                                     .alignment = workload->planning.alignment,
                                     .capacity = capacity,
                                     .flags = capacity != UINT64_MAX ? SW_PACK_HAS_CAPACITY : 0U,
                                     .allocator = workload->planning.allocator,
                                     .progress = workload->planning.progress};
    uint64_t *offsets;
    if (!SW_NEW(&owned->pool, offsets, rows->count)) {
        return sw_fail_memory(error);
    }
    sw_pack_result packed;
    SW_TRY(sw_source_pack(member->input->source, &options, offsets, &packed, error));
    owned->table = (sw_heap_table){rows->count, rows->items,       rows->ids,          offsets,
                                   NULL,        packed.heap_bytes, packed.lower_bound, rows->count};
    for (size_t i = 0; i < rows->count; i++) {
        owned->table.stated_count += (rows->items[i].flags & SW_ITEM_PINNED) != 0;
    }
    return SW_OK;
}

static sw_status plan_rows(sw_workload *workload, uint32_t index, uint64_t capacity, owned_table *owned,
                           sw_error *error) {
    const sw_member *member = &workload->members.items[index];
    sw_heap_table *table = &owned->table;
    sw_plan *plan;
    SW_TRY(sw_workload_make_plan(workload, index, &plan, error));
    sw_status status = list_storages(owned, plan, error);
    table->stated_count = plan == sw_stored_plan(member) ? table->temp_count : table->stated_count;
    sw_plan_release(plan);
    if (status == SW_OK && table->heap_bytes > capacity) {
        status = sw_fail(error, SW_DOES_NOT_FIT,
                         "no plan was found within the capacity of %" PRIu64 " bytes: the best takes %" PRIu64
                         ", and the lower bound is %" PRIu64,
                         capacity, table->heap_bytes, table->lower_bound);
    }
    return sw_blame_member(member, status, error);
}

sw_status sw_workload_make_table(sw_workload *workload, uint32_t index, uint64_t capacity, sw_heap_table **out_table,
                                 sw_error *error) {
    const sw_member *member = sw_member_at(workload, index, error);
    if (member == NULL) {
        return SW_INVALID_ARGUMENT;
    }
    owned_table *owned = new_table(&workload->pool.allocator);
    if (owned == NULL) {
        return sw_fail_memory(error);
    }
    return finish(owned,
                  sw_member_has_rows(member) ? pack_rows(workload, member, capacity, owned, error)
                                             : plan_rows(workload, index, capacity, owned, error),
                  out_table);
}
