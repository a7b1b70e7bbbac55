#include "sizing/pack/greedy/occupancy.h"

#include <string.h>

#include "base/checked.h"
#include "sizing/pack/greedy/segment_tree.h"

typedef struct sw_span_list {
    size_t start;
    uint32_t count;
    uint32_t capacity;
} span_list;

/* A node's lists: what is taken throughout its sections, and what is taken by a piece at or under it. */
enum { THROUGHOUT, WITHIN, MOST_NODES = SW_MOST_COVER_NODES };

/* A lifetime is the union of its pieces. It meets their ancestors in part. */
typedef struct nodes {
    uint32_t pieces[MOST_NODES];
    uint32_t ancestors[MOST_NODES];
    uint32_t piece_count;
    uint32_t ancestor_count;
} nodes;

typedef struct cursor {
    const sw_address_span *at;
    const sw_address_span *end;
} cursor;

/* Leaves out the ancestors that are nobody's piece, whose lists are never filled or never read. */
static void find_nodes(const sw_occupancy *o, const sw_block *block, nodes *out) {
    out->piece_count = sw_tree_cover(o->leaves, block->first, block->end, out->pieces);
    uint32_t left = block->first + o->leaves;
    uint32_t right = block->end + o->leaves;
    uint32_t count = 0;
    for (uint32_t level = o->height; level > 0; level--) {
        uint32_t a = left >> level;
        uint32_t b = (right - 1) >> level;
        bool cuts_a = a << level != left;
        bool cuts_b = (b + 1) << level != right;
        out->ancestors[count] = a;
        count += (uint32_t)(cuts_a & o->covered[a]);
        out->ancestors[count] = b;
        count += (uint32_t)(cuts_b & o->covered[b] & !(cuts_a & (a == b)));
    }
    out->ancestor_count = count;
}

bool sw_occupancy_init(sw_pool *pool, const sw_problem *problem, sw_occupancy *out_occupancy) {
    sw_occupancy o = {.pool = pool, .leaves = sw_tree_leaves(problem->section_count)};
    if (!SW_NEW(pool, o.covered, 2 * (size_t)o.leaves) || !SW_NEW(pool, o.lists, 4 * (size_t)o.leaves) ||
        !SW_RESERVE(pool, &o.spans, 4 * (size_t)problem->count + 1)) {
        return false;
    }
    uint32_t longest = 1;
    for (uint32_t i = 0; i < sw_block_count(problem); i++) {
        const sw_block *block = &problem->blocks[i];
        uint32_t pieces[MOST_NODES];
        for (uint32_t at = sw_tree_cover(o.leaves, block->first, block->end, pieces); at-- > 0;) {
            o.covered[pieces[at]] = 1;
        }
        longest |= block->end - block->first;
    }
    o.height = 31 - (uint32_t)__builtin_clz(longest);
    *out_occupancy = o;
    return true;
}

void sw_occupancy_clear(sw_occupancy *occupancy) {
    if (occupancy->spans.count > 0) {
        memset(occupancy->lists, 0, 4 * (size_t)occupancy->leaves * sizeof *occupancy->lists);
    }
    occupancy->spans.count = 0;
}

/* The first span that ends at or above `address`. */
static const sw_address_span *first_reaching(const sw_address_span *spans, size_t count, uint64_t address) {
    while (count > 1) {
        size_t half = count / 2;
        spans += spans[half - 1].high < address ? half : 0;
        count -= half;
    }
    return spans + (count == 1 && spans->high < address);
}

static bool grow_list(sw_occupancy *o, span_list *list) {
    uint32_t capacity = SW_MAX(2 * list->capacity, 2);
    if (!SW_RESERVE(o->pool, &o->spans, o->spans.count + capacity)) {
        return false;
    }
    if (list->count > 0) {
        memcpy(o->spans.items + o->spans.count, o->spans.items + list->start, list->count * sizeof(sw_address_span));
    }
    list->start = o->spans.count;
    list->capacity = capacity;
    o->spans.count += capacity;
    return true;
}

static bool list_add(sw_occupancy *o, span_list *list, sw_address_span span) {
    sw_address_span *spans = o->spans.items + list->start;
    uint32_t at = (uint32_t)(first_reaching(spans, list->count, span.low) - spans);
    uint32_t end = at;
    for (; end < list->count && spans[end].low <= span.high; end++) {
        span.low = SW_MIN(span.low, spans[end].low);
        span.high = SW_MAX(span.high, spans[end].high);
    }
    if (end == at && list->count == list->capacity) {
        if (!grow_list(o, list)) {
            return false;
        }
        spans = o->spans.items + list->start;
    }
    if (end != at + 1 && end < list->count) {
        memmove(spans + at + 1, spans + end, (list->count - end) * sizeof *spans);
        o->steps += (list->count - end) / 4;
    }
    spans[at] = span;
    list->count = list->count + 1 - (end - at);
    o->steps += list->count > 4 ? 25 : 12;
    return true;
}

bool sw_occupancy_add(sw_occupancy *occupancy, const sw_block *block, uint64_t offset) {
    nodes n;
    find_nodes(occupancy, block, &n);
    sw_address_span span = {offset, offset + block->size};
    bool added = true;
    for (uint32_t i = 0; added && i < n.piece_count; i++) {
        span_list *lists = &occupancy->lists[2 * n.pieces[i]];
        added = list_add(occupancy, &lists[WITHIN], span) &&
                (n.pieces[i] >= occupancy->leaves || list_add(occupancy, &lists[THROUGHOUT], span));
    }
    for (uint32_t i = 0; added && i < n.ancestor_count; i++) {
        added = list_add(occupancy, &occupancy->lists[2 * n.ancestors[i] + WITHIN], span);
    }
    occupancy->steps += 40;
    return added;
}

static uint32_t open_cursors(const sw_occupancy *o, const sw_block *block, cursor *cursors) {
    nodes n;
    find_nodes(o, block, &n);
    uint32_t count = 0;
    for (uint32_t i = 0; i < n.ancestor_count + n.piece_count; i++) {
        const span_list *list = i < n.ancestor_count ? &o->lists[2 * n.ancestors[i] + THROUGHOUT]
                                                     : &o->lists[2 * n.pieces[i - n.ancestor_count] + WITHIN];
        cursors[count] = (cursor){o->spans.items + list->start, o->spans.items + list->start + list->count};
        count += list->count > 0;
    }
    return count;
}

/* The lowest offset from `offset` on with room. Leaves each cursor at its first span above. */
static uint64_t skip_taken(sw_occupancy *o, cursor *cursors, uint32_t count, const sw_block *block, uint64_t offset) {
    uint64_t steps = 0;
    for (uint32_t i = 0, quiet = 0; quiet < count; i = i + 1 < count ? i + 1 : 0) {
        cursor *c = &cursors[i];
        quiet++;
        steps += 3;
        for (; c->at < c->end && c->at->low < offset + block->size; c->at++) {
            if (c->at->high > offset) {
                offset = sw_round_up(c->at->high, block->alignment);
                quiet = 1;
            } else if (c->end - c->at > 8 && c->at[8].high <= offset) {
                c->at = first_reaching(c->at, (size_t)(c->end - c->at), offset + 1) - 1;
                steps += 16;
            }
            steps += 6;
        }
    }
    o->steps += steps;
    return offset;
}

uint64_t sw_occupancy_first_fit(sw_occupancy *occupancy, const sw_block *block) {
    cursor cursors[2 * MOST_NODES];
    return skip_taken(occupancy, cursors, open_cursors(occupancy, block, cursors), block, 0);
}

uint64_t sw_occupancy_best_fit(sw_occupancy *occupancy, const sw_block *block) {
    cursor cursors[2 * MOST_NODES];
    uint32_t count = open_cursors(occupancy, block, cursors);
    sw_address_span best = {0, UINT64_MAX};
    for (uint64_t from = 0;;) {
        sw_address_span gap = {skip_taken(occupancy, cursors, count, block, from), UINT64_MAX};
        for (uint32_t i = 0; i < count; i++) {
            gap.high = cursors[i].at < cursors[i].end ? SW_MIN(gap.high, cursors[i].at->low) : gap.high;
        }
        if (gap.high == UINT64_MAX) {
            return best.high == UINT64_MAX ? gap.low : best.low;
        }
        if (gap.high - gap.low == block->size) {
            return gap.low;
        }
        best = gap.high - gap.low < best.high - best.low ? gap : best;
        from = sw_round_up(gap.high, block->alignment);
    }
}
