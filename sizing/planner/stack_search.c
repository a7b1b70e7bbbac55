/* A beam search through time. Each new block goes between two of those that are live, or below or above them all.
 *
 * All that the future needs to know of the past is the order of the live blocks, and the least distance between any two
 * of them, the floor and the ceiling. A state holds just that. Few blocks are live at once in the graphs that overlap
 * suits, so most states are no better than another in any distance, and the beam often holds all the rest. */
#include <string.h>

#include "base/checked.h"
#include "base/sort.h"
#include "sizing/planner/stacking.h"
#include "slotwise/graph.h"

/* Its ranks are the floor, the live blocks from the bottom up, and the ceiling. */
typedef struct state {
    uint32_t *blocks; /* at each rank */
    uint64_t *spans;  /* [lower * ranks + upper] is the least distance between their starts */
    uint32_t parent;
    uint32_t rests_on; /* the block directly under the newest one, or SW_NONE */
} state;

typedef struct choice {
    uint32_t parent;
    uint32_t rests_on;
} choice;

struct sw_stack_search {
    const sw_block *blocks;
    const uint32_t *births;
    uint32_t count;
    uint32_t width;
    state *beam;
    uint32_t beam_count;
    uint32_t ranks; /* of the beam's states */
    state *children;
    sw_keyed *ranking; /* twice as many as there are children */
    choice *choices;   /* `width` for each birth */
    uint64_t *reach;   /* for each rank of a parent, its distance to or from the new block */
    uint32_t *kept;    /* the parent's rank for each of a child's, or SW_NONE for the new block */
    uint32_t *next_up; /* for each block, and lastly for the floor */
};

/* The new block goes directly above rank `under`. */
static void measure_reach(sw_stack_search *search, const state *parent, uint32_t block, uint32_t under) {
    uint32_t ranks = search->ranks;
    uint64_t *reach = memset(search->reach, 0, ranks * sizeof *reach);
    for (uint32_t via = 1; via <= under; via++) {
        uint64_t step = sw_least_step(search->blocks, parent->blocks[via], block);
        for (uint32_t from = 0; from <= via; from++) {
            reach[from] = SW_MAX(reach[from], parent->spans[from * ranks + via] + step);
        }
    }
    for (uint32_t via = under + 1; via < ranks; via++) {
        uint64_t step = via + 1 < ranks ? sw_least_step(search->blocks, block, parent->blocks[via])
                                        : search->blocks[block].item.bytes;
        for (uint32_t to = via; to < ranks; to++) {
            reach[to] = SW_MAX(reach[to], step + parent->spans[via * ranks + to]);
        }
    }
}

/* Leaves out the blocks that are dead by `next_birth`. Answers the child's number of ranks. */
static uint32_t make_child(sw_stack_search *search, const state *parent, uint32_t block, uint32_t under,
                           int64_t next_birth, state *child) {
    const uint64_t *reach = search->reach;
    uint32_t *kept = search->kept;
    uint32_t ranks = 0;
    measure_reach(search, parent, block, under);
    for (uint32_t rank = 0; rank < search->ranks; rank++) {
        if (parent->blocks[rank] == SW_NONE || search->blocks[parent->blocks[rank]].item.upper > next_birth) {
            child->blocks[ranks] = parent->blocks[rank];
            kept[ranks++] = rank;
        }
        if (rank == under && search->blocks[block].item.upper > next_birth) {
            child->blocks[ranks] = block;
            kept[ranks++] = SW_NONE;
        }
    }
    memset(child->spans, 0, (size_t)ranks * ranks * sizeof *child->spans);
    for (uint32_t lower = 0; lower < ranks; lower++) {
        for (uint32_t upper = lower + 1; upper < ranks; upper++) {
            uint32_t from = kept[lower];
            uint32_t to = kept[upper];
            uint64_t *span = &child->spans[lower * ranks + upper];
            if (from == SW_NONE || to == SW_NONE) {
                *span = reach[SW_MIN(from, to)];
            } else {
                uint64_t through = from <= under && to > under ? reach[from] + reach[to] : 0;
                *span = SW_MAX(parent->spans[from * search->ranks + to], through);
            }
        }
    }
    child->rests_on = parent->blocks[under];
    return ranks;
}

/* How little room the live blocks have to move. */
static uint64_t tightness(const state *one, uint32_t ranks) {
    uint64_t sum = 0;
    for (uint32_t rank = 1; rank + 1 < ranks; rank++) {
        sum += one->spans[rank] + one->spans[rank * ranks + ranks - 1];
    }
    return sum;
}

static bool is_no_worse(const state *one, const state *other, uint32_t ranks) {
    if (memcmp(one->blocks, other->blocks, ranks * sizeof *one->blocks) != 0) {
        return false;
    }
    for (uint32_t i = 0; i < ranks * ranks; i++) {
        if (one->spans[i] > other->spans[i]) {
            return false;
        }
    }
    return true;
}

/* The best children, by heap and then by tightness, become the beam. */
static void select_children(sw_stack_search *search, uint32_t count, choice *out_choices) {
    uint32_t ranks = search->ranks;
    sw_keyed *ranking = search->ranking;
    for (uint32_t i = 0; i < count; i++) {
        ranking[i] = (sw_keyed){tightness(&search->children[i], ranks), i};
    }
    sw_sort_with(ranking, ranking + count, count);
    for (uint32_t i = 0; i < count; i++) {
        ranking[i].key = search->children[ranking[i].value].spans[ranks - 1];
    }
    sw_sort_with(ranking, ranking + count, count);
    search->beam_count = 0;
    for (uint32_t i = 0; i < count && search->beam_count < search->width; i++) {
        state *child = &search->children[ranking[i].value];
        uint32_t rival = 0;
        while (rival < search->beam_count && !is_no_worse(&search->beam[rival], child, ranks)) {
            rival++;
        }
        if (rival == search->beam_count) {
            state spare = search->beam[rival];
            out_choices[rival] = (choice){child->parent, child->rests_on};
            search->beam[search->beam_count++] = *child;
            *child = spare;
        }
    }
}

static void add_block(sw_stack_search *search, uint32_t birth) {
    int64_t next_birth = birth + 1 < search->count ? search->blocks[search->births[birth + 1]].item.lower : INT64_MAX;
    uint32_t count = 0;
    uint32_t ranks = 0;
    for (uint32_t parent = 0; parent < search->beam_count; parent++) {
        for (uint32_t under = 0; under + 1 < search->ranks; under++) {
            state *child = &search->children[count++];
            ranks = make_child(search, &search->beam[parent], search->births[birth], under, next_birth, child);
            child->parent = parent;
        }
    }
    search->ranks = ranks;
    select_children(search, count, &search->choices[(size_t)birth * search->width]);
}

/* Follows the best state's choices back, and then makes them again in one list of all blocks. */
static void read_order(sw_stack_search *search, uint32_t *out_order) {
    uint32_t floor = search->count;
    for (uint32_t birth = search->count, at = 0; birth-- > 0;) {
        choice made = search->choices[(size_t)birth * search->width + at];
        out_order[birth] = made.rests_on != SW_NONE ? made.rests_on : floor;
        at = made.parent;
    }
    search->next_up[floor] = SW_NONE;
    for (uint32_t birth = 0; birth < search->count; birth++) {
        search->next_up[search->births[birth]] = search->next_up[out_order[birth]];
        search->next_up[out_order[birth]] = search->births[birth];
    }
    for (uint32_t block = search->next_up[floor]; block != SW_NONE; block = search->next_up[block]) {
        *out_order++ = block;
    }
}

void sw_stack_search_run(sw_stack_search *search, uint64_t aim, uint32_t *out_order) {
    search->ranks = 2;
    search->beam_count = 1;
    memcpy(search->beam->blocks, (const uint32_t[]){SW_NONE, SW_NONE}, 2 * sizeof(uint32_t));
    memcpy(search->beam->spans, (const uint64_t[]){0, aim, 0, 0}, 4 * sizeof(uint64_t));
    for (uint32_t birth = 0; birth < search->count; birth++) {
        add_block(search, birth);
    }
    read_order(search, out_order);
}

/* The widest beam whose steps the effort covers, or 0. `live` is zeroed, and gets the blocks that each birth meets. */
static uint32_t choose_width(const sw_stacking *stacking, const uint32_t *births, uint32_t *live) {
    /* A step is one visit of a span; about 500 million take a second. */
    static const struct {
        uint64_t steps;
        uint32_t width;
    } budgets[] = {
        [SW_EFFORT_FAST] = {4000000, 8}, [SW_EFFORT_DEFAULT] = {40000000, 64}, [SW_EFFORT_MAX] = {600000000, 512}};
    const sw_block *blocks = stacking->blocks;
    uint64_t budget = budgets[stacking->effort].steps;
    uint64_t children = 0;
    uint64_t spans = 0;
    for (uint32_t i = 0; i < stacking->count && spans <= budget; i++) {
        for (uint32_t j = i + 1; j < stacking->count && blocks[births[j]].item.lower < blocks[births[i]].item.upper;
             j++) {
            live[j]++;
        }
        children += live[i] + 1;
        spans += (live[i] + 1ULL) * (live[i] + 3) * (live[i] + 3);
    }
    uint32_t width = budgets[stacking->effort].width;
    while (width > 0 && width * (spans + children * width) > budget) {
        width /= 2;
    }
    return width;
}

static state *make_states(sw_pool *pool, size_t count, size_t ranks) {
    state *states;
    uint32_t *blocks;
    uint64_t *spans;
    if (!SW_NEW(pool, states, count) || !SW_NEW(pool, blocks, count * ranks) ||
        !SW_NEW(pool, spans, count * ranks * ranks)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        states[i] = (state){blocks + i * ranks, spans + i * ranks * ranks};
    }
    return states;
}

bool sw_stack_search_make(sw_pool *pool, const sw_stacking *stacking, const uint32_t *births,
                          sw_stack_search **out_search) {
    sw_stack_search *search;
    uint32_t *live;
    if (!SW_NEW(pool, search, 1) || !SW_NEW(pool, live, stacking->count)) {
        return false;
    }
    *search = (sw_stack_search){stacking->blocks, births, stacking->count, choose_width(stacking, births, live)};
    *out_search = search->width > 0 ? search : NULL;
    if (search->width == 0) {
        return true;
    }
    size_t ranks = 0;
    for (uint32_t i = 0; i < search->count; i++) {
        ranks = SW_MAX(ranks, live[i] + 3);
    }
    size_t child_count = search->width * ranks;
    search->beam = make_states(pool, search->width, ranks);
    search->children = make_states(pool, child_count, ranks);
    return search->beam != NULL && search->children != NULL && SW_NEW(pool, search->ranking, 2 * child_count) &&
           SW_NEW(pool, search->choices, (size_t)search->count * search->width) && SW_NEW(pool, search->reach, ranks) &&
           SW_NEW(pool, search->kept, ranks) && SW_NEW(pool, search->next_up, search->count + 1);
}
