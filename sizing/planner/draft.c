#include "sizing/planner/draft.h"

#include "base/checked.h"
#include "base/error.h"
#include "sizing/planner/orders.h"

bool sw_draft_init(const sw_planning *problem, sw_draft *draft) {
    *draft = (sw_draft){problem, sw_pool_make(&problem->pool->allocator)};
    sw_pool *pool = &draft->pool;
    if (!sw_lifetimes_init(pool, problem, &draft->lifetimes) || !SW_NEW(pool, draft->times, problem->dag.count) ||
        !SW_NEW(pool, draft->order, problem->dag.count) || !SW_NEW(pool, draft->offsets, problem->value_count)) {
        return false;
    }
    for (uint32_t node = 0; node < problem->dag.count; node++) {
        draft->times[node] = node;
    }
    return true;
}

bool sw_draft_follow_times(sw_draft *draft) {
    sw_lifetimes_measure(draft->problem, draft->times, &draft->lifetimes);
    draft->lower_bound = draft->lifetimes.peak;
    return sw_order_by_time(&draft->pool, draft->times, draft->problem->dag.count, draft->order);
}

void sw_draft_time_by_order(sw_draft *draft) {
    const sw_planning *problem = draft->problem;
    for (uint32_t position = 0; position < problem->dag.count; position++) {
        draft->times[draft->order[position]] = position;
    }
    for (uint32_t value = 0; value < problem->value_count; value++) {
        sw_life *life = &draft->lifetimes.lives[value];
        sw_life timed = sw_find_life(problem, draft->times, value);
        timed.overwrite = life->overwrite;
        timed.heir = life->heir;
        *life = timed;
    }
    sw_gather_storages(problem, &draft->lifetimes);
}

void sw_draft_assign(sw_draft *copy, const sw_draft *draft) {
    const sw_planning *problem = draft->problem;
    const sw_liveness *lifetimes = &draft->lifetimes;
    memcpy(copy->order, draft->order, problem->dag.count * sizeof *copy->order);
    memcpy(copy->offsets, draft->offsets, lifetimes->storage_count * sizeof *copy->offsets);
    memcpy(copy->lifetimes.lives, lifetimes->lives, problem->value_count * sizeof *lifetimes->lives);
    memcpy(copy->lifetimes.storages, lifetimes->storages, lifetimes->storage_count * sizeof *lifetimes->storages);
    copy->lifetimes.times = memcpy(copy->times, draft->times, problem->dag.count * sizeof *copy->times);
    copy->lifetimes.storage_count = lifetimes->storage_count;
    copy->heap_bytes = draft->heap_bytes;
    copy->lower_bound = draft->lower_bound;
}

sw_status sw_draft_pack(sw_draft *draft, sw_effort effort) {
    const sw_planning *problem = draft->problem;
    const sw_liveness *lifetimes = &draft->lifetimes;
    sw_item *items;
    if (!SW_NEW(&draft->pool, items, lifetimes->storage_count)) {
        return sw_fail_memory(problem->error);
    }
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        const sw_storage *storage = &lifetimes->storages[s];
        items[s] = sw_storage_item(problem, storage, storage->lower, storage->upper);
    }
    sw_status status =
        sw_pack_items(problem, effort, items, lifetimes->storage_count, draft->offsets, &draft->heap_bytes);
    sw_pool_free(&draft->pool, items);
    return status;
}

void sw_draft_release(sw_draft *draft) {
    sw_pool_release(&draft->pool);
    *draft = (sw_draft){0};
}

void sw_draft_replace(sw_draft *draft, sw_draft *other) {
    sw_draft_release(draft);
    *draft = *other;
    *other = (sw_draft){0};
}
