/* First fit where any two storages that are not ordered must lie apart. */
#include "base/checked.h"
#include "base/random.h"
#include "base/sort.h"
#include "sizing/planner/relation.h"

typedef struct placed_range {
    uint64_t offset;
    uint64_t end;
    uint32_t storage;
} placed_range;

typedef struct fitting {
    const sw_relation *relation;
    const sw_item *items;
    uint64_t alignment;
    placed_range *placed; /* by offset */
    uint64_t *offsets;
    sw_keyed *ranking;
    sw_keyed *spare;
    sw_random random;
} fitting;

/* Swaps ever smaller off-diagonal squares. */
static void transpose(uint64_t tile[64]) {
    uint64_t low = UINT32_MAX;
    for (int width = 32; width > 0; width /= 2, low ^= low << width) {
        for (int row = 0; row < 64; row++) {
            if ((row & width) == 0) {
                uint64_t differing = ((tile[row] >> width) ^ tile[row + width]) & low;
                tile[row] ^= differing << width;
                tile[row + width] ^= differing;
            }
        }
    }
}

static void make_symmetric(sw_relation *relation) {
    for (uint32_t high = 0; high < relation->row_words; high++) {
        for (uint32_t low = 0; low <= high; low++) {
            uint64_t tile[64];
            for (uint32_t row = 0; row < 64; row++) {
                tile[row] = sw_relation_row(relation, high * 64 + row)[low];
            }
            transpose(tile);
            for (uint32_t row = 0; row < 64; row++) {
                sw_relation_row(relation, low * 64 + row)[high] |= tile[row];
            }
        }
    }
}

static bool lowest_gap(const fitting *state, uint32_t storage, uint32_t placed_count, uint64_t *out_offset) {
    const sw_item *item = &state->items[storage];
    const uint64_t *ordered = sw_relation_row(state->relation, storage);
    uint64_t alignment = SW_MAX(item->alignment, state->alignment);
    uint64_t offset = 0;
    for (const placed_range *other = state->placed; other < state->placed + placed_count; other++) {
        if (other->offset >= offset && other->offset - offset >= item->bytes) {
            break;
        }
        if (other->end > offset && (ordered[other->storage / 64] >> other->storage % 64 & 1) == 0 &&
            !sw_checked_align(other->end, alignment, &offset)) {
            return false;
        }
    }
    *out_offset = offset;
    return true;
}

static uint64_t fit(fitting *state) {
    uint64_t heap_bytes = 0;
    for (uint32_t done = 0; done < state->relation->count; done++) {
        uint32_t storage = (uint32_t)state->ranking[done].value;
        const sw_item *item = &state->items[storage];
        placed_range range = {item->offset, 0, storage};
        if (((item->flags & SW_ITEM_PINNED) == 0 && !lowest_gap(state, storage, done, &range.offset)) ||
            !sw_checked_add(range.offset, item->bytes, &range.end)) {
            return UINT64_MAX;
        }
        uint32_t at = 0;
        for (uint32_t above = done; at < above;) {
            uint32_t middle = at + (above - at) / 2;
            if (state->placed[middle].offset <= range.offset) {
                at = middle + 1;
            } else {
                above = middle;
            }
        }
        memmove(&state->placed[at + 1], &state->placed[at], (done - at) * sizeof range);
        state->placed[at] = range;
        state->offsets[storage] = range.offset;
        heap_bytes = SW_MAX(heap_bytes, range.end);
    }
    return sw_checked_align(heap_bytes, state->alignment, &heap_bytes) ? heap_bytes : UINT64_MAX;
}

static uint64_t count_conflicts(const sw_relation *relation, uint32_t storage) {
    uint64_t conflicts = relation->count;
    for (uint32_t word = 0; word < relation->row_words; word++) {
        conflicts -= (uint64_t)__builtin_popcountll(sw_relation_row(relation, storage)[word]);
    }
    return conflicts;
}

/* Lower keys are placed first. After the fixed rules, each try starts from the best offsets so far and moves forward
 * some of the storages that end too high. */
static uint64_t rank_key(fitting *state, uint32_t storage, uint32_t attempt, const uint64_t *best, uint64_t target) {
    uint64_t bytes = state->items[storage].bytes;
    uint64_t area;
    switch (attempt) {
    case 0:
        return ~bytes;
    case 1:
        return sw_checked_mul(bytes, count_conflicts(state->relation, storage), &area) ? ~area : 0;
    case 2:
        return ~count_conflicts(state->relation, storage);
    case 3:
        return storage;
    default:
        if (best[storage] > 0 && best[storage] + bytes > target && sw_random_below(&state->random, 2) == 0) {
            return sw_random_next(&state->random) % best[storage];
        }
        return best[storage] + (attempt % 2 == 0 ? 0 : bytes / 2);
    }
}

bool sw_fit_unordered(sw_pool *pool, sw_relation *relation, const sw_item *items, uint64_t alignment, uint32_t tries,
                      uint64_t good_enough, uint64_t *out_offsets, uint64_t *out_heap_bytes) {
    uint32_t count = relation->count;
    fitting state = {relation, items, alignment};
    if (!SW_NEW(pool, state.placed, count) || !SW_NEW(pool, state.offsets, count) ||
        !SW_NEW(pool, state.ranking, count) || !SW_NEW(pool, state.spare, count)) {
        return false;
    }
    make_symmetric(relation);
    *out_heap_bytes = UINT64_MAX;
    for (uint32_t attempt = 0; attempt < tries && good_enough < *out_heap_bytes; attempt++) {
        for (uint32_t s = 0; s < count; s++) {
            bool pinned = items[s].flags & SW_ITEM_PINNED;
            state.ranking[s] =
                (sw_keyed){pinned ? 0 : 1 + rank_key(&state, s, attempt, out_offsets, good_enough) / 2, s};
        }
        sw_sort_with(state.ranking, state.spare, count);
        uint64_t heap_bytes = fit(&state);
        if (heap_bytes <= *out_heap_bytes) {
            *out_heap_bytes = heap_bytes;
            memcpy(out_offsets, state.offsets, count * sizeof *out_offsets);
        }
    }
    return true;
}
