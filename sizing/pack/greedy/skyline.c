#include "sizing/pack/greedy/skyline.h"

#include "base/checked.h"
#include "sizing/pack/greedy/segment_tree.h"

/* Of the blocks in a subtree; SW_NONE if there are none. */
typedef struct sw_skyline_node {
    uint32_t rank;     /* the best */
    uint32_t best_end; /* of the block with that rank */
    uint32_t end;      /* the earliest */
} node;

/* Stored at its first section, with a link back at its last. */
typedef struct sw_stretch {
    uint64_t height;
    uint32_t end;
    uint32_t first;
} stretch;

/* Past its share of these many nodes a search settles for the best block so far, which bounds the time on any input. */
enum { ALL_VISITS = 100000000, LEAST_SHARE = 250 };

static bool find_pin_tops(sw_pool *pool, const sw_problem *problem, uint64_t *ground) {
    sw_keyed *tops;
    if (!SW_NEW(pool, tops, problem->pin_count)) {
        return false;
    }
    for (uint32_t i = 0; i < problem->pin_count; i++) {
        tops[i] = (sw_keyed){problem->pins[i] + problem->blocks[problem->count + i].size, problem->count + i};
    }
    return sw_problem_section_maxima(pool, problem, tops, problem->pin_count, ground);
}

bool sw_skyline_init(sw_pool *pool, const sw_problem *problem, sw_skyline *out_skyline) {
    sw_skyline s = {.problem = problem,
                    .leaves = sw_tree_leaves(problem->count),
                    .most_visits = LEAST_SHARE + ALL_VISITS / (problem->count + 1)};
    uint32_t sections = problem->section_count;
    if (!SW_NEW(pool, s.tree, 2 * (size_t)s.leaves) || !SW_NEW(pool, s.born_before, sections + 1) ||
        !SW_NEW(pool, s.ground, sections) || !SW_NEW(pool, s.stretches, sections) ||
        (problem->pin_count > 0 && !find_pin_tops(pool, problem, s.ground))) {
        return false;
    }
    for (uint32_t i = 0; i < problem->count; i++) {
        s.born_before[problem->blocks[i].first + 1]++;
    }
    for (uint32_t section = 0; section < sections; section++) {
        s.born_before[section + 1] += s.born_before[section];
    }
    *out_skyline = s;
    return true;
}

static node join(const node *children) {
    const node *better = &children[children[1].rank < children[0].rank];
    return (node){better->rank, better->best_end, SW_MIN(children[0].end, children[1].end)};
}

static void build_tree(sw_skyline *s, const uint32_t *order) {
    for (uint32_t rank = 0; rank < s->problem->count; rank++) {
        uint32_t end = s->problem->blocks[order[rank]].end;
        s->tree[s->leaves + order[rank]] = (node){rank, end, end};
    }
    for (uint32_t i = s->problem->count; i < s->leaves; i++) {
        s->tree[s->leaves + i] = (node){SW_NONE, SW_NONE, SW_NONE};
    }
    for (size_t at = s->leaves - 1; at > 0; at--) {
        s->tree[at] = join(&s->tree[2 * at]);
    }
}

static void remove_from_tree(sw_skyline *s, uint32_t block) {
    size_t at = s->leaves + block;
    s->tree[at] = (node){SW_NONE, SW_NONE, SW_NONE};
    for (at /= 2; at > 0; at /= 2) {
        node joined = join(&s->tree[2 * at]);
        if (joined.rank == s->tree[at].rank && joined.end == s->tree[at].end) {
            break;
        }
        s->tree[at] = joined;
    }
}

/* The best rank among the blocks inside [first, end), or SW_NONE. */
static uint32_t best_inside(sw_skyline *s, uint32_t first, uint32_t end) {
    uint32_t stack[2 * SW_MOST_COVER_NODES];
    uint32_t depth = sw_tree_cover(s->leaves, s->born_before[first], s->born_before[end], stack);
    uint32_t best = SW_NONE;
    uint32_t visits = 0;
    for (; depth > 0 && (visits < s->most_visits || best == SW_NONE); visits++) {
        uint32_t at = stack[--depth];
        node here = s->tree[at];
        if (here.rank >= best || here.end > end) {
            continue;
        }
        if (here.best_end <= end) {
            best = here.rank;
            continue;
        }
        /* The best block here ends too late. Follow it down while any block beside it could fit. */
        do {
            at = 2 * at + (s->tree[2 * at].rank != here.rank);
            stack[depth++] = at ^ 1;
            visits++;
        } while (s->tree[at].end <= end);
    }
    s->steps += 30 + 8 * visits;
    return best;
}

static void set_stretch(sw_skyline *s, uint32_t first, uint32_t end, uint64_t height) {
    if (first < end) {
        s->stretches[first].height = height;
        s->stretches[first].end = end;
        s->stretches[end - 1].first = first;
    }
}

/* The stretches left of the current one descend towards it. Which valley comes first does not change the result, so
 * the leftmost does, and no priority queue is needed. */
uint64_t sw_skyline_place(sw_skyline *skyline, const uint32_t *order, uint64_t ceiling, uint64_t *out_offsets) {
    const sw_problem *problem = skyline->problem;
    const stretch *stretches = skyline->stretches;
    build_tree(skyline, order);
    for (uint32_t section = 0; section < problem->section_count; section++) {
        set_stretch(skyline, section, section + 1, skyline->ground[section]);
    }
    skyline->steps += 20 * (uint64_t)problem->count;
    uint64_t top = 0;
    for (uint32_t first = 0, placed = 0; placed < problem->count;) {
        uint64_t height = stretches[first].height;
        uint32_t end = stretches[first].end;
        uint32_t previous = first > 0 ? stretches[first - 1].first : 0;
        uint64_t left = first > 0 ? stretches[previous].height : UINT64_MAX;
        uint64_t right = end < problem->section_count ? stretches[end].height : UINT64_MAX;
        if (left <= height) {
            set_stretch(skyline, left == height ? previous : first, end, height);
            first = previous;
        } else if (right == height) {
            set_stretch(skyline, first, stretches[end].end, height);
        } else if (right < height) {
            first = end;
        } else {
            uint32_t rank = best_inside(skyline, first, end);
            if (rank == SW_NONE) {
                set_stretch(skyline, first, end, SW_MIN(left, right));
                continue;
            }
            const sw_block *block = &problem->blocks[order[rank]];
            uint64_t offset = sw_round_up(height, block->alignment);
            top = SW_MAX(top, offset + block->size);
            if (top > ceiling) {
                return UINT64_MAX;
            }
            out_offsets[order[rank]] = offset;
            remove_from_tree(skyline, order[rank]);
            placed++;
            set_stretch(skyline, first, block->first, height);
            set_stretch(skyline, block->first, block->end, offset + block->size);
            set_stretch(skyline, block->end, end, height);
        }
    }
    return top;
}
