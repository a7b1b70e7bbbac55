#include "tests/sizing/pack_cases.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/random.h"
#include "tests/support/check.h"

static bool live_together(const sw_item *a, const sw_item *b) {
    return SW_MAX(a->lower, b->lower) < SW_MIN(a->upper, b->upper);
}

bool items_meet(const sw_item *a, uint64_t a_offset, const sw_item *b, uint64_t b_offset) {
    return live_together(a, b) && SW_MAX(a_offset, b_offset) < SW_MIN(a_offset + a->bytes, b_offset + b->bytes);
}

void random_items(uint64_t seed, unsigned features, uint32_t time, uint32_t largest, sw_item *items, size_t count) {
    static const uint64_t alignments[] = {0, 1, 2, 3, 4, 8};
    sw_random random = {seed};
    for (size_t i = 0; i < count; i++) {
        uint32_t a = sw_random_below(&random, time);
        uint32_t b = sw_random_below(&random, time);
        sw_item *item = &items[i];
        *item = (sw_item){SW_MIN(a, b), SW_MAX(a, b) + 1, 1 + sw_random_below(&random, largest)};
        item->alignment = features & CASE_ALIGNMENTS ? alignments[sw_random_below(&random, 6)] : 0;
        item->alignment = features & CASE_ONE_ALIGNMENT ? 4 : item->alignment;
        if ((features & CASE_PINS) && sw_random_below(&random, 4) == 0) {
            item->flags = SW_ITEM_PINNED;
            item->offset = sw_random_below(&random, (uint32_t)count * largest / 4 + 1);
            item->offset -= item->offset % SW_MAX(item->alignment, 1);
            for (size_t j = 0; j < i; j++) {
                item->flags &= !(items[j].flags && items_meet(item, item->offset, &items[j], items[j].offset));
            }
        }
    }
}

/* Walks through time. At each step two neighbours in the column die, and their room is cut anew. */
size_t tiled_items(uint64_t seed, uint32_t height, uint32_t drop_one_in, sw_item *items, size_t count) {
    enum { COLUMN = 8 };
    sw_random random = {seed};
    size_t column[COLUMN];
    size_t made = 0;
    for (; made < COLUMN; made++) {
        uint64_t offset = made * height / COLUMN;
        items[made] = (sw_item){0, INT32_MAX, (made + 1) * height / COLUMN - offset, .offset = offset};
        column[made] = made;
    }
    for (int64_t now = 1; made + 2 <= count; now++) {
        size_t *pair = &column[sw_random_below(&random, COLUMN - 1)];
        uint64_t offset = items[pair[0]].offset;
        uint64_t room = items[pair[0]].bytes + items[pair[1]].bytes;
        uint64_t cut = 1 + sw_random_below(&random, (uint32_t)room - 1);
        for (int side = 0; side < 2; side++) {
            items[pair[side]].upper = now;
            items[made] = (sw_item){now, INT32_MAX, side ? room - cut : cut, .offset = offset + (side ? cut : 0)};
            pair[side] = made++;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < made; i++) {
        if (items[i].lower == 0 || drop_one_in == 0 || sw_random_below(&random, drop_one_in) != 0) {
            items[kept++] = items[i];
        }
    }
    return kept;
}

static uint64_t lowest_fit(const sw_item *items, size_t count, const uint64_t *offsets, unsigned placed, size_t item) {
    uint64_t step = SW_MAX(items[item].alignment, 1);
    uint64_t offset = 0;
    for (size_t other = 0; other < count; other++) {
        if ((placed >> other & 1) && items_meet(&items[item], offset, &items[other], offsets[other])) {
            offset = (offsets[other] + items[other].bytes + step - 1) / step * step;
            other = SIZE_MAX;
        }
    }
    return offset;
}

/* An optimal packing, taken by address and let fall, is a first fit whose offsets never go down. */
static void try_orders(const sw_item *items, size_t count, uint64_t *offsets, unsigned placed, uint64_t last,
                       uint64_t heap, uint64_t *best) {
    if (placed == (1U << count) - 1) {
        *best = SW_MIN(*best, heap);
    }
    for (size_t item = 0; item < count && heap < *best; item++) {
        if ((placed >> item & 1) == 0) {
            uint64_t offset = offsets[item] = lowest_fit(items, count, offsets, placed, item);
            if (offset >= last) {
                try_orders(items, count, offsets, placed | 1U << item, offset, SW_MAX(heap, offset + items[item].bytes),
                           best);
            }
        }
    }
}

uint64_t brute_force_heap(const sw_item *items, size_t count) {
    uint64_t offsets[10];
    uint64_t heap = 0;
    uint64_t best = UINT64_MAX;
    unsigned placed = 0;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = items[i].offset;
        placed |= items[i].flags << i;
        heap = SW_MAX(heap, items[i].flags ? offsets[i] + items[i].bytes : 0);
    }
    try_orders(items, count, offsets, placed, 0, heap, &best);
    return best;
}

uint64_t greedy_by_size_heap(const sw_item *items, size_t count) {
    uint64_t offsets[1000];
    size_t by_address[1000];
    bool placed[1000] = {false};
    uint64_t heap = 0;
    for (size_t done = 0; done < count; done++) {
        size_t next = SIZE_MAX;
        for (size_t i = 0; i < count; i++) {
            next = !placed[i] && (next == SIZE_MAX || items[i].bytes > items[next].bytes) ? i : next;
        }
        uint64_t top = 0, best = 0, best_gap = UINT64_MAX;
        for (size_t *other = by_address; other < by_address + done; other++) {
            if (live_together(&items[next], &items[*other])) {
                if (offsets[*other] >= top + items[next].bytes && offsets[*other] - top < best_gap) {
                    best = top;
                    best_gap = offsets[*other] - top;
                }
                top = SW_MAX(top, offsets[*other] + items[*other].bytes);
            }
        }
        offsets[next] = best_gap != UINT64_MAX ? best : top;
        placed[next] = true;
        heap = SW_MAX(heap, offsets[next] + items[next].bytes);
        size_t at = done;
        for (; at > 0 && offsets[by_address[at - 1]] > offsets[next]; at--) {
            by_address[at] = by_address[at - 1];
        }
        by_address[at] = next;
    }
    return heap;
}

sw_pack_result checked_pack(const sw_item *items, size_t count, sw_pack_options options, uint64_t *out_offsets) {
    uint64_t *offsets = calloc(count + 1, sizeof *offsets);
    sw_pack_result result;
    options.struct_size = sizeof options;
    CHECK(offsets != NULL);
    CHECK_OK(sw_pack(items, count, &options, offsets, &result, &test_error));
    CHECK_OK(sw_pack_verify(items, count, offsets, NULL, NULL, &test_error));
    uint64_t grain = SW_MAX(options.alignment, 1);
    uint64_t top = 0;
    uint64_t stray_bits = 0;
    for (size_t i = 0; i < count; i++) {
        top = SW_MAX(top, offsets[i] + items[i].bytes);
        stray_bits |= offsets[i] % grain;
    }
    if (out_offsets != NULL) {
        memcpy(out_offsets, offsets, count * sizeof *offsets);
    }
    free(offsets);
    CHECK_EQ(stray_bits, 0);
    CHECK_EQ(result.heap_bytes, (top + grain - 1) / grain * grain);
    CHECK(result.lower_bound <= result.heap_bytes);
    return result;
}
