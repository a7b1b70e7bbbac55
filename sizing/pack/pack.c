#include "slotwise/pack.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "sizing/pack/portfolio.h"
#include "slotwise/limits.h"

static sw_status read_options(const sw_pack_options *given, sw_pack_options *options, sw_error *error) {
    SW_TRY(SW_READ_STRUCT(sw_pack_options, given, options, error));
    options->alignment = SW_MAX(options->alignment, 1);
    if (!sw_is_power_of_two(options->alignment)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two", options->alignment);
    }
    if ((unsigned)options->effort > SW_EFFORT_MAX) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "there is no effort %d", (int)options->effort);
    }
    if ((options->flags & ~(uint32_t)(SW_PACK_HAS_CAPACITY | SW_PACK_TRUST_PINS)) != 0 || options->reserved != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_pack_options has an unknown flag or a reserved field set");
    }
    return SW_OK;
}

static sw_status check_capacity(const sw_pack_options *options, const sw_packing *packing, uint64_t unit,
                                sw_error *error) {
    if ((options->flags & SW_PACK_HAS_CAPACITY) == 0 || packing->height * unit <= options->capacity) {
        return SW_OK;
    }
    if (packing->bound * unit > options->capacity) {
        return sw_fail(error, SW_DOES_NOT_FIT,
                       "no heap of %" PRIu64 " bytes exists: the lower bound is %" PRIu64 " bytes", options->capacity,
                       packing->bound * unit);
    }
    return sw_fail(error, SW_DOES_NOT_FIT,
                   "no heap of %" PRIu64 " bytes was found at this effort: the smallest takes %" PRIu64
                   " bytes, and the lower bound is %" PRIu64,
                   options->capacity, packing->height * unit, packing->bound * unit);
}

static sw_status pack(sw_pool *pool, const sw_item *items, uint32_t count, const sw_pack_options *options,
                      uint64_t *out_offsets, sw_pack_result *out_result, sw_error *error) {
    sw_problem problem;
    sw_packing packing;
    SW_TRY(sw_problem_make(pool, items, count, options, &problem, error));
    if (!sw_portfolio_run(pool, &problem, options, &packing)) {
        return sw_fail_memory(error);
    }
    SW_TRY(check_capacity(options, &packing, problem.unit, error));
    for (uint32_t i = 0; i < count; i++) {
        out_offsets[i] = (items[i].flags & SW_ITEM_PINNED) != 0 ? items[i].offset : 0;
    }
    for (uint32_t i = 0; i < problem.count; i++) {
        out_offsets[problem.blocks[i].item] = packing.offsets[i] * problem.unit;
    }
    if (out_result != NULL) {
        /* Trusted pins that overlap can take less than their sum. */
        *out_result = (sw_pack_result){.heap_bytes = packing.height * problem.unit,
                                       .lower_bound = SW_MIN(problem.stated_peak, packing.height) * problem.unit,
                                       .no_reuse = problem.no_reuse_bytes};
    }
    return SW_OK;
}

sw_status sw_pack(const sw_item *items, size_t count, const sw_pack_options *options, uint64_t *out_offsets,
                  sw_pack_result *out_result, sw_error *error) {
    sw_pack_options known;
    SW_TRY(read_options(options, &known, error));
    if (count > 0 && (items == NULL || out_offsets == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_pack needs items and room for their offsets");
    }
    if (count > SW_MAX_BUFFERS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "%zu items to pack; the limit is %u", count, SW_MAX_BUFFERS);
    }
    sw_pool pool = sw_pool_make(known.allocator);
    sw_status status = pack(&pool, items, (uint32_t)count, &known, out_offsets, out_result, error);
    sw_pool_release(&pool);
    return status;
}
