#include "sizing/pack/greedy/order.h"

#include "base/checked.h"

#define NOT_LEADING UINT64_MAX

bool sw_orderer_init(sw_pool *pool, const sw_problem *problem, sw_orderer *out_orderer) {
    out_orderer->problem = problem;
    return SW_NEW(pool, out_orderer->order, problem->count) && SW_NEW(pool, out_orderer->keys, problem->count) &&
           SW_NEW(pool, out_orderer->spare, problem->count) &&
           SW_NEW(pool, out_orderer->scratch, 2 * (size_t)problem->section_count + 2);
}

static uint64_t tie_key(const sw_block *block, sw_tie_break tie) {
    switch (tie) {
    case SW_TIE_LONGER:
        return ~block->duration;
    case SW_TIE_LISTED:
        return block->item;
    case SW_TIE_EARLIER:
        return block->first;
    default:
        return ~block->end;
    }
}

/* A tree of maxima over the sections' loads. */
void sw_orderer_index_loads(sw_orderer *orderer) {
    const sw_problem *problem = orderer->problem;
    uint64_t *tree = orderer->scratch;
    for (size_t at = 2 * (size_t)problem->section_count; at-- > 1;) {
        tree[at] = at >= problem->section_count ? problem->load[at - problem->section_count]
                                                : SW_MAX(tree[2 * at], tree[2 * at + 1]);
    }
}

uint64_t sw_orderer_highest_load(const sw_orderer *orderer, const sw_block *block) {
    uint64_t highest = 0;
    uint32_t leaves = orderer->problem->section_count;
    for (uint32_t left = block->first + leaves, right = block->end + leaves; left < right;) {
        highest = SW_MAX(highest, SW_MAX(orderer->scratch[left], orderer->scratch[right - 1]));
        left = (left + 1) / 2;
        right /= 2;
    }
    return highest;
}

static uint64_t rank_of(const sw_orderer *o, const sw_block *block, sw_rank rank) {
    switch (rank) {
    case SW_RANK_SIZE:
        return block->size;
    case SW_RANK_AREA: {
        uint64_t area;
        const uint64_t half = 1ULL << 63;
        /* The upper half of the keys takes the areas that overflow, more coarsely. */
        return sw_checked_mul(block->size, block->duration, &area) && area < half
                   ? area
                   : half + (block->size >> 32) * block->duration;
    }
    case SW_RANK_LOAD:
        return sw_orderer_highest_load(o, block);
    default:
        return block->duration;
    }
}

/* For each edge between sections, counts the tight sections before it. */
static void count_tight(const sw_problem *problem, uint32_t reach, uint64_t *tight_before) {
    uint64_t margin = (problem->peak >> 16) * reach + ((problem->peak & 0xffff) * reach >> 16);
    tight_before[0] = 0;
    for (uint32_t at = 0; at < problem->section_count; at++) {
        tight_before[at + 1] = tight_before[at] + (problem->peak - problem->load[at] <= margin);
    }
}

static uint64_t lead_key(const sw_orderer *o, const sw_block *block, sw_order_rule rule) {
    uint64_t sections = o->problem->section_count;
    uint64_t length = block->end - block->first;
    bool by_load = rule.lead == SW_LEAD_TIGHT_BY_TIME || rule.lead == SW_LEAD_TIGHT_BY_LENGTH;
    uint64_t first = by_load ? o->scratch[block->first] : block->first;
    uint64_t end = by_load ? o->scratch[block->end] : block->end;
    if (by_load ? first == end : length << 16 <= sections * rule.reach) {
        return NOT_LEADING;
    }
    if (rule.lead == SW_LEAD_TIGHT_BY_LENGTH || rule.lead == SW_LEAD_LONG_BY_LENGTH) {
        return sections - length;
    }
    return rule.backwards ? (sections - end) << 32 | block->first : first << 32 | (sections - block->end);
}

void sw_orderer_sort(sw_orderer *orderer) {
    sw_sort_with(orderer->keys, orderer->spare, orderer->problem->count);
    for (uint32_t i = 0; i < orderer->problem->count; i++) {
        orderer->order[i] = (uint32_t)orderer->keys[i].value;
    }
}

/* Moves the leading blocks to the front. They are often few, so only they are sorted. */
static void apply_lead(sw_orderer *o, sw_order_rule rule) {
    const sw_problem *problem = o->problem;
    count_tight(problem, rule.reach, o->scratch);
    uint32_t leading = 0;
    uint32_t others = problem->count;
    for (uint32_t i = problem->count; i-- > 0;) {
        uint32_t block = o->order[i];
        uint64_t key = lead_key(o, &problem->blocks[block], rule);
        if (key == NOT_LEADING) {
            o->order[--others] = block;
        } else {
            o->keys[problem->count - ++leading] = (sw_keyed){key, block};
        }
    }
    sw_sort_with(o->keys + problem->count - leading, o->spare, leading);
    for (uint32_t i = 0; i < leading; i++) {
        o->order[i] = (uint32_t)o->keys[problem->count - leading + i].value;
    }
}

void sw_orderer_apply(sw_orderer *orderer, sw_order_rule rule) {
    const sw_problem *problem = orderer->problem;
    sw_keyed *keys = orderer->keys;
    for (uint32_t i = 0; i < problem->count; i++) {
        keys[i] = (sw_keyed){tie_key(&problem->blocks[i], rule.tie), i};
    }
    sw_sort_with(keys, orderer->spare, problem->count);
    if (rule.rank == SW_RANK_LOAD) {
        sw_orderer_index_loads(orderer);
    }
    for (uint32_t i = 0; i < problem->count; i++) {
        keys[i].key = ~rank_of(orderer, &problem->blocks[keys[i].value], rule.rank);
    }
    sw_orderer_sort(orderer);
    if (rule.lead != SW_LEAD_NONE) {
        apply_lead(orderer, rule);
    }
}
