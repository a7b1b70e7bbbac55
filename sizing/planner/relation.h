/* Which of a few thousand storages are ordered before which, as a matrix of bits, and what follows from it.
 * Functions answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_RELATION_H
#define SW_SIZING_PLANNER_RELATION_H

#include "sizing/planner/lifetimes.h"

/* Bit A of row B is set if every use of A happens before every use of B, so A is below B. */
typedef struct sw_relation {
    uint32_t count;
    uint32_t row_words;
    uint64_t *bits;
    /* For each storage, its bytes; or 0 if its row and column may lack bits, as when it has very many last users. */
    uint64_t *exact_bytes;
} sw_relation;

static inline uint64_t *sw_relation_row(const sw_relation *relation, uint32_t row) {
    return relation->bits + (size_t)row * relation->row_words;
}

/* A valid order of the tasks, both ways round. */
typedef struct sw_sequence {
    const uint32_t *order;
    const uint32_t *positions;
} sw_sequence;

/* `storages` are sorted by their first use in the sequence. The first `carried` of them are related only to the rest,
 * and perhaps not fully. Takes about `steps` steps at most. */
SW_MUST_USE bool sw_relate_storages(sw_pool *pool, const sw_planning *problem, sw_sequence sequence,
                                    const sw_storage *storages, uint32_t count, uint32_t carried, uint64_t steps,
                                    sw_relation *out_relation);

/* The bytes of the heaviest set of storages of which no two are ordered; a lighter one if `steps` run out. */
SW_MUST_USE bool sw_heaviest_antichain(sw_pool *pool, const sw_relation *relation, uint64_t steps, uint64_t *out_bytes);

/* Gives offsets by first fit under up to `tries` orders, stopping at `good_enough`. Only sizes, alignments and pins are
 * read from `items`. Makes the relation symmetric. The heap is UINT64_MAX if it overflows. */
SW_MUST_USE bool sw_fit_unordered(sw_pool *pool, sw_relation *relation, const sw_item *items, uint64_t alignment,
                                  uint32_t tries, uint64_t good_enough, uint64_t *out_offsets,
                                  uint64_t *out_heap_bytes);

#endif
