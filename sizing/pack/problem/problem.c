#include "sizing/pack/problem/problem.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/index_set.h"
#include "base/range_map.h"

/* An item in bytes, after the options' rounding. */
typedef struct extent {
    uint64_t offset;
    uint64_t bytes;
    uint64_t alignment;
} extent;

static uint64_t gcd(uint64_t a, uint64_t b) {
    while (a != 0) {
        uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

static bool is_pinned(const sw_item *item) {
    return (item->flags & SW_ITEM_PINNED) != 0;
}

static bool takes_room(const sw_item *item) {
    return item->bytes > 0 && item->lower < item->upper;
}

static sw_status check_item(const sw_item *item, uint32_t index, const sw_pack_options *options, sw_error *error) {
    if ((item->flags & ~(uint32_t)SW_ITEM_PINNED) != 0 || item->reserved != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "item %u has an unknown flag or a reserved field set", index);
    }
    if (item->lower > item->upper) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "item %u has lower %" PRId64 " above upper %" PRId64, index,
                       item->lower, item->upper);
    }
    if (is_pinned(item) && (options->flags & SW_PACK_TRUST_PINS) == 0) {
        uint64_t alignment = item->offset % options->alignment != 0 ? options->alignment : SW_MAX(item->alignment, 1);
        if (item->offset % alignment != 0) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "item %u is pinned at %" PRIu64 ", not a multiple of %" PRIu64,
                           index, item->offset, alignment);
        }
    }
    return SW_OK;
}

/* A trusted pin that is off the grain takes every grain it touches. False on overflow. */
static bool round_item(const sw_item *item, uint64_t grain, extent *out) {
    *out = (extent){.alignment = grain};
    if (!sw_checked_align(item->bytes, grain, &out->bytes)) {
        return false;
    }
    if (is_pinned(item)) {
        out->offset = item->offset & ~(grain - 1);
        return sw_checked_add(out->bytes, out->offset != item->offset ? grain : 0, &out->bytes) &&
               sw_range_fits(out->offset, out->bytes, UINT64_MAX);
    }
    return item->alignment <= 1 || !takes_room(item) ||
           sw_checked_mul(item->alignment / gcd(item->alignment, grain), grain, &out->alignment);
}

/* Checks and rounds every item, and finds the sums and the unit. */
static sw_status measure(const sw_item *items, uint32_t count, const sw_pack_options *options, extent *extents,
                         sw_problem *problem, sw_error *error) {
    uint64_t stack = 0;
    uint64_t highest_pin = 0;
    uint64_t unit = 0;
    uint64_t alignments = 1; /* their least common multiple, or 0 if that overflows */
    uint64_t finest = 0;     /* their greatest common divisor */
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(check_item(&items[i], i, options, error));
        extent *e = &extents[i];
        bool fits = round_item(&items[i], options->alignment, e) && sw_checked_add(stack, e->bytes, &stack) &&
                    sw_checked_add(stack, e->alignment - options->alignment, &stack);
        highest_pin = SW_MAX(highest_pin, e->offset);
        if (!fits || !sw_range_fits(highest_pin, stack, UINT64_MAX - 1)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED,
                           "sizes, alignments and pins overflow 64 bits at item %u, of %" PRIu64 " bytes", i,
                           items[i].bytes);
        }
        problem->no_reuse_bytes += sw_round_up(items[i].bytes, options->alignment);
        if (items[i].bytes > 0 && (is_pinned(&items[i]) || !takes_room(&items[i]))) {
            problem->least_heap = SW_MAX(problem->least_heap, e->offset + e->bytes);
        }
        unit = gcd(e->offset, gcd(e->bytes, unit));
        if (e->alignment > options->alignment) {
            finest = gcd(e->alignment, finest);
            if (!sw_checked_mul(alignments / gcd(alignments, e->alignment), e->alignment, &alignments)) {
                alignments = 0;
            }
        }
    }
    problem->aligned = alignments == 0 || unit % alignments != 0;
    problem->unit = SW_MAX(problem->aligned ? gcd(finest, unit) : unit, 1);
    problem->least_heap /= problem->unit;
    return SW_OK;
}

/* Numbers the sections, and writes each item's into `blocks`, which is indexed by item. */
static uint32_t cut_sections(const sw_keyed *births, const sw_keyed *deaths, uint32_t count, sw_block *blocks) {
    uint32_t sections = 0;
    uint32_t born = 0;
    for (uint32_t dead = 0; dead < count; dead++) {
        uint32_t before = born;
        for (; born < count && births[born].key < deaths[dead].key; born++) {
            blocks[births[born].value].first = sections;
        }
        sections += born > before;
        blocks[deaths[dead].value].end = sections;
    }
    return sections;
}

static bool make_blocks(sw_pool *pool, sw_pool *scratch, const sw_item *items, uint32_t count, const extent *extents,
                        sw_problem *problem) {
    sw_keyed *births, *deaths, *spare;
    sw_block *by_item;
    if (!SW_NEW(scratch, births, count) || !SW_NEW(scratch, deaths, count) || !SW_NEW(scratch, spare, count) ||
        !SW_NEW(scratch, by_item, count) || !SW_NEW(pool, problem->blocks, count)) {
        return false;
    }
    uint32_t total = 0;
    uint64_t longest = 1;
    for (uint32_t i = 0; i < count; i++) {
        if (takes_room(&items[i])) {
            births[total] = (sw_keyed){(uint64_t)items[i].lower - (uint64_t)INT64_MIN, i};
            deaths[total] = (sw_keyed){(uint64_t)items[i].upper - (uint64_t)INT64_MIN, i};
            longest |= deaths[total].key - births[total].key;
            total++;
        }
    }
    sw_sort_with(births, spare, total);
    sw_sort_with(deaths, spare, total);
    problem->section_count = cut_sections(births, deaths, total, by_item);

    int shift = SW_MAX(33 - __builtin_clzll(longest), 0);
    sw_keyed *pins = deaths;
    for (uint32_t at = 0; at < total; at++) {
        uint32_t i = (uint32_t)births[at].value;
        sw_block *block = &by_item[i];
        block->item = i;
        block->size = extents[i].bytes / problem->unit;
        block->alignment = problem->aligned ? SW_MAX(extents[i].alignment / problem->unit, 1) : 1;
        block->duration = (uint32_t)SW_MAX(((uint64_t)items[i].upper - (uint64_t)items[i].lower) >> shift, 1);
        if (is_pinned(&items[i])) {
            pins[problem->pin_count++] = (sw_keyed){extents[i].offset / problem->unit, i};
        } else {
            problem->blocks[problem->count++] = *block;
        }
    }
    if (!SW_NEW(pool, problem->pins, problem->pin_count)) {
        return false;
    }
    sw_sort_with(pins, spare, problem->pin_count);
    for (uint32_t at = 0; at < problem->pin_count; at++) {
        problem->pins[at] = pins[at].key;
        problem->blocks[problem->count + at] = by_item[pins[at].value];
    }
    return true;
}

/* Going up by address, a pin can meet only the highest pin so far of one of its sections. */
static sw_status check_pins(sw_pool *scratch, sw_problem *problem, bool trusted, sw_error *error) {
    const sw_block *pinned = problem->blocks + problem->count;
    sw_range_map highest;
    if (problem->pin_count < 2) {
        return SW_OK;
    }
    if (!sw_range_map_init(scratch, &highest, problem->section_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t pin = 0; pin < problem->pin_count; pin++) {
        for (uint32_t section = pinned[pin].first; section < pinned[pin].end;) {
            uint32_t under = sw_range_map_next_run(&highest, &section);
            if (under != SW_NONE && problem->pins[under] + pinned[under].size > problem->pins[pin]) {
                problem->pins_overlap = true;
                return trusted ? SW_OK
                               : sw_fail(error, SW_UNSAFE_PLAN, "pinned items %u and %u are live together and overlap",
                                         SW_MIN(pinned[under].item, pinned[pin].item),
                                         SW_MAX(pinned[under].item, pinned[pin].item));
            }
        }
        sw_range_map_assign(&highest, pinned[pin].first, pinned[pin].end, pin);
    }
    return SW_OK;
}

bool sw_problem_compute_load(sw_pool *pool, sw_problem *problem) {
    if (!SW_NEW(pool, problem->load, problem->section_count + 1)) {
        return false;
    }
    uint64_t grain = 0;
    for (uint32_t i = 0; grain != 1 && i < sw_block_count(problem); i++) {
        grain = gcd(i < problem->count ? problem->blocks[i].alignment : problem->pins[i - problem->count], grain);
    }
    problem->grain = SW_MAX(grain, 1);
    problem->peak = 0;
    for (uint32_t i = 0; i < problem->count + (problem->pins_overlap ? 0 : problem->pin_count); i++) {
        problem->load[problem->blocks[i].first] += problem->blocks[i].size;
        problem->load[problem->blocks[i].end] -= problem->blocks[i].size;
    }
    for (uint32_t section = 0; section < problem->section_count; section++) {
        problem->peak = SW_MAX(problem->peak, problem->load[section]);
        problem->load[section + 1] += problem->load[section];
    }
    return true;
}

uint64_t sw_problem_area(const sw_problem *problem) {
    uint64_t area = 0;
    for (uint32_t i = 0; i < sw_block_count(problem); i++) {
        area += problem->blocks[i].end - problem->blocks[i].first;
    }
    return area;
}

/* Going down from the highest key, the first block to touch a section settles it. */
bool sw_problem_section_maxima(sw_pool *pool, const sw_problem *problem, sw_keyed *values, uint32_t count,
                               uint64_t *out_highest) {
    sw_index_set open;
    if (!sw_index_set_init(pool, &open, problem->section_count) || !sw_sort(pool, values, count)) {
        return false;
    }
    for (uint32_t section = 0; section < problem->section_count; section++) {
        sw_index_set_add(&open, section);
        out_highest[section] = 0;
    }
    for (uint32_t i = count; i-- > 0;) {
        const sw_block *block = &problem->blocks[values[i].value];
        for (uint32_t at = sw_index_set_next(&open, block->first); at < block->end; at = sw_index_set_next(&open, at)) {
            out_highest[at] = values[i].key;
            sw_index_set_remove(&open, at);
        }
    }
    return true;
}

static sw_status make(sw_pool *pool, sw_pool *scratch, const sw_item *items, uint32_t count,
                      const sw_pack_options *options, sw_problem *problem, sw_error *error) {
    extent *extents;
    if (!SW_NEW(scratch, extents, count)) {
        return sw_fail_memory(error);
    }
    SW_TRY(measure(items, count, options, extents, problem, error));
    if (!make_blocks(pool, scratch, items, count, extents, problem) || !sw_problem_compute_load(pool, problem)) {
        return sw_fail_memory(error);
    }
    problem->stated_peak = problem->peak;
    SW_TRY(check_pins(scratch, problem, (options->flags & SW_PACK_TRUST_PINS) != 0, error));
    return !problem->pins_overlap || sw_problem_compute_load(pool, problem) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_problem_make(sw_pool *pool, const sw_item *items, uint32_t count, const sw_pack_options *options,
                          sw_problem *out_problem, sw_error *error) {
    sw_pool scratch = sw_pool_make(&pool->allocator);
    *out_problem = (sw_problem){0};
    sw_status status = make(pool, &scratch, items, count, options, out_problem, error);
    sw_pool_release(&scratch);
    return status;
}
