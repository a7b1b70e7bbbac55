/* Parallel mode: storages share bytes only where the graph already orders them. The better of two placements wins.
 * - Packing by ticks (dag.h) has the whole packer behind it, but sees no order within side branches.
 * - First fit on the exact relation sees all order, at a cost that is quadratic. So a large graph is fitted a block
 *   of neighbouring storages at a time. Order is transitive, so a block need only respect the latest occupant of each
 *   byte. When those grow too many, a new layer starts; the layers are packed by their ticks. */
#include "base/checked.h"
#include "base/error.h"
#include "base/range_map.h"
#include "base/sort.h"
#include "sizing/planner/orders.h"
#include "sizing/planner/planner.h"
#include "sizing/planner/relation.h"

/* One block's matrix takes 18 MiB at most. Smaller blocks keep the total cost linear. */
enum { LARGEST_SINGLE_BLOCK = 12288, BLOCK = 512, MOST_CARRIED = 1536 };
enum { FEWEST_TRIES = 2, MOST_TRIES = 2000, STEPS_PER_STORAGE = 1024 };

typedef struct placing {
    const sw_planning *problem;
    sw_draft *draft;
    sw_pool pool;
    sw_effort effort;
    uint64_t ceiling;
    uint32_t count;
    sw_sequence sequence;
    sw_keyed *sorted;     /* the draft's storages by their first use in the sequence */
    sw_storage *storages; /* these arrays follow that order */
    sw_item *items;
    uint64_t *offsets;
} placing;

static bool prepare(placing *state) {
    const sw_planning *problem = state->problem;
    const sw_liveness *lifetimes = &state->draft->lifetimes;
    sw_pool *pool = &state->pool;
    uint32_t *order;
    uint32_t *positions;
    if (!SW_NEW(pool, order, problem->dag.count) || !SW_NEW(pool, positions, problem->dag.count) ||
        !SW_NEW(pool, state->sorted, state->count) || !SW_NEW(pool, state->storages, state->count) ||
        !SW_NEW(pool, state->items, state->count) || !SW_NEW(pool, state->offsets, state->count)) {
        return false;
    }
    if (!sw_order_depth_first(pool, &problem->dag, SW_BRANCH_DECLARED, order)) {
        return false;
    }
    for (uint32_t position = 0; position < problem->dag.count; position++) {
        positions[order[position]] = position;
    }
    state->sequence = (sw_sequence){order, positions};
    for (uint32_t s = 0; s < state->count; s++) {
        state->sorted[s] = (sw_keyed){sw_find_life(problem, positions, lifetimes->storages[s].first).lower, s};
    }
    if (!sw_sort(pool, state->sorted, state->count)) {
        return false;
    }
    for (uint32_t s = 0; s < state->count; s++) {
        state->storages[s] = lifetimes->storages[state->sorted[s].value];
        sw_interval ticks = sw_storage_ticks(problem, &state->storages[s]);
        state->items[s] = sw_storage_item(problem, &state->storages[s], ticks.first, ticks.end);
    }
    return true;
}

static void keep_if_smaller(placing *state, uint64_t heap_bytes) {
    heap_bytes = SW_MAX(heap_bytes, state->problem->pinned_end);
    if (heap_bytes < state->draft->heap_bytes) {
        state->draft->heap_bytes = heap_bytes;
        for (uint32_t s = 0; s < state->count; s++) {
            state->draft->offsets[state->sorted[s].value] = state->offsets[s];
        }
    }
}

static bool is_hopeless(const placing *state, uint64_t live_bytes) {
    return sw_least_heap(state->problem, live_bytes) > state->ceiling;
}

/* What first fit sees: the layer's latest occupants, which are pinned where they lie, and then the next block. */
typedef struct window {
    uint32_t carried;
    uint32_t count;
    sw_storage *storages;
    sw_item *items;
    uint64_t *offsets;
} window;

/* Keeps those of the window's storages that are still the latest occupant of some byte. */
static bool carry_latest(sw_pool *pool, window *view) {
    uint64_t *bounds;
    bool *latest;
    if (!SW_NEW(pool, bounds, 2 * view->count) || !SW_NEW(pool, latest, view->count)) {
        return false;
    }
    for (uint32_t s = 0; s < view->count; s++) {
        bounds[2 * s] = view->offsets[s];
        bounds[2 * s + 1] = view->offsets[s] + view->items[s].bytes;
    }
    sw_range_map heap;
    const uint32_t *cells = sw_rank_points(pool, bounds, 2 * view->count);
    if (cells == NULL || !sw_range_map_init(pool, &heap, 2 * view->count)) {
        return false;
    }
    for (uint32_t s = 0; s < view->count; s++) {
        sw_range_map_assign(&heap, cells[2 * s], cells[2 * s + 1], s);
    }
    for (uint32_t cell = 0; cell < heap.cell_count;) {
        uint32_t owner = sw_range_map_next_run(&heap, &cell);
        if (owner != SW_NONE) {
            latest[owner] = true;
        }
    }
    view->carried = 0;
    for (uint32_t s = 0; s < view->count; s++) {
        if (latest[s]) {
            view->storages[view->carried] = view->storages[s];
            view->items[view->carried++] =
                (sw_item){.bytes = view->items[s].bytes, .offset = view->offsets[s], .flags = SW_ITEM_PINNED};
        }
    }
    return true;
}

/* Places a block's storages in the layer, which one item describes. Its bytes are UINT64_MAX if they overflow, or
 * pass the ceiling. */
static bool fit_block(placing *state, sw_pool *pool, window *view, sw_interval block, sw_item *layer) {
    /* A step of first fit passes one placed storage; about 400 million take a second. */
    static const uint64_t budgets[] = {
        [SW_EFFORT_FAST] = 1 << 25, [SW_EFFORT_DEFAULT] = 1 << 28, [SW_EFFORT_MAX] = 1ULL << 32};
    const sw_planning *problem = state->problem;
    uint32_t count = sw_interval_length(block);
    view->count = view->carried + count;
    memcpy(view->storages + view->carried, state->storages + block.first, count * sizeof *view->storages);
    memcpy(view->items + view->carried, state->items + block.first, count * sizeof *view->items);
    /* A layer may move, so in a graph of several blocks a pin only keeps a place there that it will not use. */
    for (uint32_t s = view->carried; count < state->count && s < view->count; s++) {
        view->items[s].flags = 0;
    }
    uint64_t steps = (budgets[state->effort] / state->count + STEPS_PER_STORAGE) * view->count;
    uint64_t tries = SW_MIN(SW_MAX(steps / view->count / view->count, FEWEST_TRIES), SW_MIN(MOST_TRIES, 20 * count));
    sw_relation relation;
    uint64_t bound;
    if (!sw_relate_storages(pool, problem, state->sequence, view->storages, view->count, view->carried, steps,
                            &relation) ||
        !sw_heaviest_antichain(pool, &relation, steps, &bound)) {
        return false;
    }
    state->draft->lower_bound = SW_MAX(state->draft->lower_bound, bound);
    if (is_hopeless(state, bound)) {
        layer->bytes = UINT64_MAX;
        return true;
    }
    if (!sw_fit_unordered(pool, &relation, view->items, problem->options->alignment, (uint32_t)tries,
                          SW_MAX(bound, layer->bytes), view->offsets, &layer->bytes)) {
        return false;
    }
    layer->bytes = layer->bytes > state->ceiling ? UINT64_MAX : layer->bytes;
    memcpy(state->offsets + block.first, view->offsets + view->carried, count * sizeof *view->offsets);
    for (const sw_item *item = state->items + block.first; item < state->items + block.end; item++) {
        layer->lower = SW_MIN(layer->lower, item->lower);
        layer->upper = SW_MAX(layer->upper, item->upper);
        layer->alignment = SW_MAX(layer->alignment, item->alignment);
    }
    return block.end == state->count || layer->bytes == UINT64_MAX || carry_latest(pool, view);
}

/* Packs the layers around the pins, by their ticks. `layer_of` is for each block. */
static sw_status stack_layers(placing *state, const sw_item *layers, uint32_t layer_count, const uint32_t *layer_of) {
    sw_pool *pool = &state->pool;
    sw_item *items;
    uint64_t *bases;
    if (!SW_NEW(pool, items, layer_count + state->count) || !SW_NEW(pool, bases, layer_count + state->count)) {
        return sw_fail_memory(state->problem->error);
    }
    memcpy(items, layers, layer_count * sizeof *items);
    uint32_t count = layer_count;
    for (uint32_t s = 0; s < state->count; s++) {
        if ((state->items[s].flags & SW_ITEM_PINNED) != 0) {
            items[count++] = state->items[s];
        }
    }
    uint64_t heap_bytes;
    SW_TRY(sw_pack_items(state->problem, state->effort, items, count, bases, &heap_bytes));
    for (uint32_t s = 0; s < state->count; s++) {
        bool pinned = state->items[s].flags & SW_ITEM_PINNED;
        state->offsets[s] = pinned ? state->items[s].offset : state->offsets[s] + bases[layer_of[s / BLOCK]];
    }
    keep_if_smaller(state, heap_bytes);
    return SW_OK;
}

static sw_status place_in_blocks(placing *state) {
    const sw_planning *problem = state->problem;
    uint32_t block_size = state->count <= LARGEST_SINGLE_BLOCK ? state->count : BLOCK;
    uint32_t block_count = (state->count + block_size - 1) / block_size;
    uint32_t room = block_size + MOST_CARRIED;
    window view = {0};
    sw_item *layers;
    uint32_t *layer_of;
    if (!SW_NEW(&state->pool, layers, block_count) || !SW_NEW(&state->pool, layer_of, block_count) ||
        !SW_NEW(&state->pool, view.storages, room) || !SW_NEW(&state->pool, view.items, room) ||
        !SW_NEW(&state->pool, view.offsets, room)) {
        return sw_fail_memory(problem->error);
    }
    uint32_t layer_count = 0;
    for (uint32_t b = 0; b < block_count; b++) {
        if (b == 0 || view.carried > MOST_CARRIED) {
            view.carried = 0;
            layers[layer_count++] = (sw_item){.lower = INT64_MAX};
        }
        layer_of[b] = layer_count - 1;
        sw_pool pool = sw_pool_make(&problem->pool->allocator);
        sw_interval block = {b * block_size, SW_MIN((b + 1) * block_size, state->count)};
        bool fitted = fit_block(state, &pool, &view, block, &layers[layer_of[b]]);
        sw_pool_release(&pool);
        if (!fitted || layers[layer_of[b]].bytes == UINT64_MAX) {
            return fitted ? SW_OK : sw_fail_memory(problem->error);
        }
    }
    if (block_count > 1) {
        return stack_layers(state, layers, layer_count, layer_of);
    }
    keep_if_smaller(state, layers[0].bytes);
    return SW_OK;
}

static bool find_peak_by_ticks(placing *state, uint64_t *out_peak) {
    size_t tick_count = 2 * (size_t)state->problem->dag.count + 2;
    uint64_t *changes;
    if (!SW_NEW(&state->pool, changes, tick_count)) {
        return false;
    }
    for (const sw_item *item = state->items; item < state->items + state->count; item++) {
        changes[item->lower] += item->bytes;
        changes[item->upper] -= item->bytes;
    }
    *out_peak = 0;
    for (uint64_t tick = 0, load = 0; tick < tick_count; tick++) {
        load += changes[tick];
        *out_peak = SW_MAX(*out_peak, load);
    }
    sw_pool_free(&state->pool, changes);
    return true;
}

static sw_status pack_by_ticks(placing *state) {
    uint64_t heap_bytes;
    SW_TRY(sw_pack_items(state->problem, state->effort, state->items, state->count, state->offsets, &heap_bytes));
    keep_if_smaller(state, heap_bytes);
    return SW_OK;
}

/* Packing by ticks goes first where it may reach the bound, and otherwise runs only if it could still win. */
static sw_status place(placing *state) {
    const sw_draft *draft = state->draft;
    uint64_t peak;
    if (!prepare(state) || !find_peak_by_ticks(state, &peak)) {
        return sw_fail_memory(state->problem->error);
    }
    uint64_t least = SW_MAX(draft->lower_bound, state->problem->pinned_end);
    if (peak <= least) {
        SW_TRY(pack_by_ticks(state));
        return draft->heap_bytes > least ? place_in_blocks(state) : SW_OK;
    }
    SW_TRY(place_in_blocks(state));
    bool may_win = !is_hopeless(state, peak) && sw_least_heap(state->problem, peak) < draft->heap_bytes;
    return may_win ? pack_by_ticks(state) : SW_OK;
}

sw_status sw_place_in_parallel(sw_draft *draft, sw_effort effort, uint64_t ceiling) {
    placing state = {draft->problem, draft,   sw_pool_make(&draft->pool.allocator),
                     effort,         ceiling, draft->lifetimes.storage_count};
    draft->heap_bytes = UINT64_MAX;
    sw_status status = is_hopeless(&state, draft->lower_bound) ? SW_OK : place(&state);
    sw_pool_release(&state.pool);
    return status;
}
