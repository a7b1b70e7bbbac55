#include "sizing/pack/portfolio.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/sort.h"
#include "sizing/pack/occupancy.h"
#include "sizing/pack/skyline.h"

static sw_status add_pins(const sw_problem *problem, sw_occupancy *occupancy, bool check, sw_error *error) {
    const sw_block *pinned = problem->blocks + problem->count;
    sw_occupancy_clear(occupancy);
    for (uint32_t i = 0; i < problem->pin_count; i++) {
        if (check && !sw_occupancy_is_free(occupancy, &pinned[i], problem->pins[i])) {
            uint32_t j = 0;
            while (pinned[j].end <= pinned[i].first || pinned[i].end <= pinned[j].first ||
                   problem->pins[j] + pinned[j].size <= problem->pins[i]) {
                j++;
            }
            return sw_fail(error, SW_UNSAFE_PLAN, "pinned items %u and %u are live together and overlap",
                           SW_MIN(pinned[j].item, pinned[i].item), SW_MAX(pinned[j].item, pinned[i].item));
        }
        if (!sw_occupancy_add(occupancy, &pinned[i], problem->pins[i])) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}

sw_status sw_portfolio_run(sw_pool *pool, const sw_problem *problem, const sw_pack_options *options,
                           sw_packing *out_packing, sw_error *error) {
    uint32_t count = problem->count;
    sw_packing best = {.height = UINT64_MAX, .bound = SW_MAX(problem->peak, problem->least_heap)};
    sw_skyline skyline;
    sw_occupancy occupancy;
    uint64_t *trial;
    uint32_t *order;
    sw_keyed *keys, *spare;
    if (!SW_NEW(pool, best.offsets, count) || !SW_NEW(pool, trial, count) || !SW_NEW(pool, order, count) ||
        !SW_NEW(pool, keys, count) || !SW_NEW(pool, spare, count) || !sw_skyline_init(pool, problem, &skyline) ||
        !sw_occupancy_init(pool, problem, &occupancy)) {
        return sw_fail_memory(error);
    }
    SW_TRY(add_pins(problem, &occupancy, (options->flags & SW_PACK_TRUST_PINS) == 0, error));
    for (int pass = 0; pass < (count < 100000 ? 4 : 2) && best.height > best.bound; pass++) {
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = (sw_keyed){pass == 2 ? problem->blocks[i].item : ~problem->blocks[i].duration, i};
        }
        sw_sort_with(keys, spare, count);
        for (uint32_t i = 0; i < count; i++) {
            const sw_block *block = &problem->blocks[keys[i].value];
            keys[i].key = ~(pass == 1 ? block->size * block->duration : block->size);
        }
        sw_sort_with(keys, spare, count);
        for (uint32_t i = 0; i < count; i++) {
            order[i] = (uint32_t)keys[i].value;
        }
        uint64_t height = pass < 2 ? sw_skyline_place(&skyline, order, best.height, trial) : 0;
        SW_TRY(add_pins(problem, &occupancy, false, error));
        for (uint32_t i = 0; pass >= 2 && i < count; i++) {
            const sw_block *block = &problem->blocks[order[i]];
            trial[order[i]] = (pass == 2 ? sw_occupancy_best_fit : sw_occupancy_first_fit)(&occupancy, block);
            height = SW_MAX(height, trial[order[i]] + block->size);
            if (!sw_occupancy_add(&occupancy, block, trial[order[i]])) {
                return sw_fail_memory(error);
            }
        }
        if (height < best.height) {
            best.height = SW_MAX(height, problem->least_heap);
            memcpy(best.offsets, trial, count * sizeof *trial);
        }
    }
    *out_packing = best;
    return SW_OK;
}
