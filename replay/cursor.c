#include "replay/cursor.h"

#include "base/checked.h"

enum {
    SMALLER_COST = 8,
    LARGER_COST = 24,
    FREES_COST = 24,
    AGE_COST = 12,
    INSERTION_COST = 36,
    GAP_COST = 30, /* and 1 for each block in it, so that a long run of missing requests is still found */
    UNREACHED = 1 << 24,
    AGREEMENTS = 32
};

void sw_cursor_start(sw_cursor *cursor, const sw_replay_recording *recording, uint32_t step) {
    cursor->step = &recording->info.steps[step];
    cursor->notes = recording->notes[step];
    cursor->next = 0;
    cursor->sizes_differ = false;
    cursor->unsure_for = 0;
}

static uint32_t order_cost(const sw_cursor *cursor, uint32_t block, sw_prelude prelude) {
    sw_prelude recorded = cursor->notes[block].prelude;
    return (recorded.frees != prelude.frees ? FREES_COST : 0U) +
           (recorded.youngest != prelude.youngest ? AGE_COST : 0U);
}

static uint32_t size_cost(const sw_cursor *cursor, uint32_t block, uint64_t bytes) {
    uint64_t recorded = cursor->step->blocks[block].bytes;
    return bytes == recorded ? 0 : bytes < recorded || cursor->sizes_differ ? SMALLER_COST : LARGER_COST;
}

static uint32_t window_start(uint32_t next) {
    return next - SW_MIN(next, SW_CURSOR_REACH);
}

/* An insertion may have gone unnoticed, so blocks that were passed are candidates too. */
static void start_search(sw_cursor *cursor) {
    cursor->first = window_start(cursor->next);
    for (uint32_t i = 0; i < SW_CURSOR_WINDOW; i++) {
        uint32_t passed = cursor->first + i;
        cursor->costs[i] = passed < cursor->next    ? INSERTION_COST + cursor->next - passed
                           : passed == cursor->next ? 0
                                                    : UNREACHED;
    }
}

static uint32_t cost_at(const sw_cursor *cursor, uint32_t passed) {
    return passed - cursor->first < SW_CURSOR_WINDOW ? cursor->costs[passed - cursor->first] : UNREACHED;
}

static uint32_t search(sw_cursor *cursor, uint64_t bytes, sw_prelude prelude) {
    uint32_t costs[SW_CURSOR_WINDOW];
    uint32_t first = window_start(cursor->next);
    uint32_t count = SW_MIN(SW_CURSOR_WINDOW, cursor->step->block_count + 1 - first);
    uint32_t least = UINT32_MAX;
    uint32_t block = SW_NONE;
    uint32_t after_gap = UNREACHED;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t passed = first + i;
        uint32_t inserted = cost_at(cursor, passed) + INSERTION_COST;
        uint32_t matched = UNREACHED;
        if (passed > 0) {
            uint32_t before = cost_at(cursor, passed - 1);
            matched = SW_MIN(before, after_gap) + order_cost(cursor, passed - 1, prelude) +
                      size_cost(cursor, passed - 1, bytes);
            after_gap = SW_MIN(after_gap, before + GAP_COST) + 1;
        }
        costs[i] = SW_MIN(SW_MIN(inserted, matched), UNREACHED);
        if (costs[i] < least) {
            least = costs[i];
            block = matched <= inserted ? passed - 1 : SW_NONE;
            cursor->next = passed;
        }
    }
    cursor->first = first;
    for (uint32_t i = 0; i < SW_CURSOR_WINDOW; i++) {
        cursor->costs[i] = i < count ? costs[i] - least : UNREACHED;
    }
    return block;
}

uint32_t sw_cursor_match(sw_cursor *cursor, uint64_t bytes, sw_prelude prelude) {
    uint32_t expected = cursor->next;
    bool is_in_order = expected < cursor->step->block_count && order_cost(cursor, expected, prelude) == 0;
    bool is_same_size = is_in_order && cursor->step->blocks[expected].bytes == bytes;
    if (cursor->unsure_for == 0) {
        if (is_same_size || (is_in_order && cursor->sizes_differ)) {
            return cursor->next++;
        }
        start_search(cursor);
        cursor->unsure_for = AGREEMENTS;
    }
    uint32_t block = search(cursor, bytes, prelude);
    bool agrees = block == expected && is_in_order;
    cursor->sizes_differ |= agrees && !is_same_size && cursor->unsure_for < AGREEMENTS - 2;
    cursor->unsure_for = agrees ? cursor->unsure_for - 1 : AGREEMENTS;
    return block;
}
