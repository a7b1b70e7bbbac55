/* Seeded instances for the heap planner's tests, and answers to check it against. */
#ifndef SW_TESTS_SIZING_PACK_CASES_H
#define SW_TESTS_SIZING_PACK_CASES_H

#include "slotwise/pack.h"

enum { CASE_PINS = 1, CASE_ALIGNMENTS = 2, CASE_ONE_ALIGNMENT = 4 };

/* Random lifetimes within [0, `time`) and sizes up to `largest`. The pins are aligned and do not collide. */
void random_items(uint64_t seed, unsigned features, uint32_t time, uint32_t largest, sw_item *items, size_t count);

/* Cuts a rectangle of `height` bytes into at most `count` pieces, and drops about one in `drop_one_in` (0: none) but
 * none of those live at time 0, so that the optimum is `height`. Each item's `offset` is its place in the rectangle.
 * Answers how many items there are. */
size_t tiled_items(uint64_t seed, uint32_t height, uint32_t drop_one_in, sw_item *items, size_t count);

/* The optimum, by first fit in every order. For at most 10 items. */
uint64_t brute_force_heap(const sw_item *items, size_t count);

/* Largest first, each into the smallest gap that fits. For at most 1,000 items without pins or alignments. */
uint64_t greedy_by_size_heap(const sw_item *items, size_t count);

/* Packs, and checks the offsets with the verifier and against the reported heap. `out_offsets` may be NULL. */
sw_pack_result checked_pack(const sw_item *items, size_t count, sw_pack_options options, uint64_t *out_offsets);

bool items_meet(const sw_item *a, uint64_t a_offset, const sw_item *b, uint64_t b_offset);

#endif
