/* The check of a packing. It shares nothing with the planner, so that one mistake cannot hide another. */
#include "base/checked.h"
#include "base/error.h"
#include "base/index_set.h"
#include "base/sort.h"
#include "slotwise/limits.h"
#include "slotwise/pack.h"

typedef struct sweep {
    const sw_item *items;
    const uint64_t *offsets;
    size_t count;         /* of the items that take room */
    sw_keyed *by_address; /* values are items */
    sw_keyed *births;     /* values are places in by_address */
    sw_keyed *deaths;
    sw_index_set live;
} sweep;

static sw_status check_alone(const sw_item *item, size_t index, uint64_t offset, sw_error *error) {
    if (item->lower > item->upper) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "item %zu dies at %" PRId64 ", before its birth at %" PRId64, index,
                       item->upper, item->lower);
    }
    if ((item->flags & SW_ITEM_PINNED) != 0 && offset != item->offset) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "item %zu lies at %" PRIu64 " but is pinned at %" PRIu64, index,
                       offset, item->offset);
    }
    if (item->alignment > 1 && offset % item->alignment != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "item %zu lies at %" PRIu64 ", off its alignment of %" PRIu64, index,
                       offset, item->alignment);
    }
    if (!sw_range_fits(offset, item->bytes, UINT64_MAX)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "item %zu: %" PRIu64 " bytes at %" PRIu64 " overflow 64 bits",
                       index, item->bytes, offset);
    }
    return SW_OK;
}

static bool prepare(sw_pool *pool, sweep *s, size_t item_count) {
    sw_keyed *spare;
    if (!SW_NEW(pool, s->by_address, item_count) || !SW_NEW(pool, s->births, item_count) ||
        !SW_NEW(pool, s->deaths, item_count) || !SW_NEW(pool, spare, item_count) ||
        !sw_index_set_init(pool, &s->live, (uint32_t)item_count)) {
        return false;
    }
    for (size_t i = 0; i < item_count; i++) {
        if (s->items[i].bytes > 0 && s->items[i].lower < s->items[i].upper) {
            s->by_address[s->count++] = (sw_keyed){s->offsets[i], i};
        }
    }
    sw_sort_with(s->by_address, spare, s->count);
    const uint64_t sign = 1ULL << 63;
    for (size_t place = 0; place < s->count; place++) {
        const sw_item *item = &s->items[s->by_address[place].value];
        s->births[place] = (sw_keyed){(uint64_t)item->lower ^ sign, place};
        s->deaths[place] = (sw_keyed){(uint64_t)item->upper ^ sign, place};
    }
    sw_sort_with(s->births, spare, s->count);
    sw_sort_with(s->deaths, spare, s->count);
    return true;
}

static bool reaches(const sweep *s, uint32_t below, uint32_t above, sw_collision *out_collision) {
    if (below == SW_NONE || above == SW_NONE) {
        return false;
    }
    sw_keyed low = s->by_address[below];
    sw_keyed high = s->by_address[above];
    *out_collision = (sw_collision){SW_MIN(low.value, high.value), SW_MAX(low.value, high.value)};
    return low.key + s->items[low.value].bytes > high.key;
}

/* The live items are disjoint until the first collision, so a newcomer can only meet its neighbours by address. */
static bool find_collision(sweep *s, sw_collision *out_collision) {
    size_t dead = 0;
    for (size_t born = 0; born < s->count; born++) {
        for (; s->deaths[dead].key <= s->births[born].key; dead++) {
            sw_index_set_remove(&s->live, (uint32_t)s->deaths[dead].value);
        }
        uint32_t place = (uint32_t)s->births[born].value;
        if (reaches(s, sw_index_set_previous(&s->live, place), place, out_collision) ||
            reaches(s, place, sw_index_set_next(&s->live, place), out_collision)) {
            return true;
        }
        sw_index_set_add(&s->live, place);
    }
    return false;
}

sw_status sw_pack_verify(const sw_item *items, size_t count, const uint64_t *offsets, const sw_allocator *allocator,
                         sw_collision *out_collision, sw_error *error) {
    if (count == 0) {
        return SW_OK;
    }
    if (items == NULL || offsets == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_pack_verify needs items and offsets");
    }
    if (count > SW_MAX_BUFFERS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "%zu items to verify; the limit is %u", count, SW_MAX_BUFFERS);
    }
    for (size_t i = 0; i < count; i++) {
        SW_TRY(check_alone(&items[i], i, offsets[i], error));
    }
    sw_pool pool = sw_pool_make(allocator);
    sweep s = {.items = items, .offsets = offsets};
    sw_collision pair;
    bool prepared = prepare(&pool, &s, count);
    bool collides = prepared && find_collision(&s, &pair);
    sw_pool_release(&pool);
    if (!collides) {
        return prepared ? SW_OK : sw_fail_memory(error);
    }
    if (out_collision != NULL) {
        *out_collision = pair;
    }
    return sw_fail(error, SW_UNSAFE_PLAN,
                   "items %" PRIu64 " and %" PRIu64 " are both live at %" PRId64 " and share byte %" PRIu64, pair.first,
                   pair.second, SW_MAX(items[pair.first].lower, items[pair.second].lower),
                   SW_MAX(offsets[pair.first], offsets[pair.second]));
}
