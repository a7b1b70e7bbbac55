#include "sizing/planner/address_map.h"

#include "base/checked.h"
#include "base/range_map.h"

/* A search starts a little below where the last one ended, and gives up early once the task need not wait. */
enum { SEGMENTS_BEHIND = 12, NEAR_STEPS = 64 };

/* Segments form a ring in order of address. The first starts at 0, and the last stands for the end of the heap. */
enum { FIRST_SEGMENT = 0, END_SEGMENT = 1 };

typedef struct sw_segment {
    uint64_t offset;
    uint32_t next;
    uint32_t previous;
    uint32_t reserver; /* the next tenant whose home this is, or SW_NONE */
    uint32_t reserved_from;
    uint32_t busy_until;
    uint32_t level;
} segment;

typedef struct sw_reservation {
    uint64_t end; /* it starts where the one before it ends */
    uint32_t tenant;
} reservation;

/* The new segment starts at `offset`, which lies inside the old one. */
static uint32_t split(sw_address_map *map, uint32_t at, uint64_t offset) {
    segment *all = map->segments;
    uint32_t added = map->unused != SW_NONE ? map->unused : map->segment_count++;
    map->unused = map->unused != SW_NONE ? all[added].next : SW_NONE;
    all[added] = all[at];
    all[added].offset = offset;
    all[added].previous = at;
    all[all[at].next].previous = added;
    all[at].next = added;
    return added;
}

/* The segment after `at`, which is first cut off at `end` if it reaches further. */
static uint32_t step_within(sw_address_map *map, uint32_t at, uint64_t end) {
    uint32_t next = map->segments[at].next;
    return map->segments[next].offset > end ? split(map, at, end) : next;
}

static void absorb_next(sw_address_map *map, uint32_t at) {
    segment *all = map->segments;
    uint32_t gone = all[at].next;
    all[at].next = all[gone].next;
    all[all[gone].next].previous = at;
    all[gone].next = map->unused;
    map->unused = gone;
    map->cursor = map->cursor == gone ? at : map->cursor;
}

/* Hands the bytes from the segment `at` on to the reservations [first, end), and returns their highest level. */
static uint32_t reserve(sw_address_map *map, uint32_t at, uint32_t first, uint32_t end) {
    segment *all = map->segments;
    uint32_t level = 0;
    for (const reservation *next = map->reservations.items + first; first < end; first++, next++) {
        const sw_tenant *tenant = next->tenant != SW_NONE ? &map->tenants[next->tenant] : NULL;
        if (tenant != NULL && tenant->home == all[at].offset) {
            map->homes[next->tenant] = at;
        }
        while (all[at].offset < next->end) {
            uint32_t after = step_within(map, at, next->end);
            all[at].reserver = next->tenant;
            all[at].reserved_from = tenant != NULL ? tenant->birth : SW_NONE;
            level = SW_MAX(level, all[at].level);
            at = after;
        }
    }
    return level;
}

static bool list_owners(sw_pool *pool, sw_address_map *map, const sw_range_map *owners, const uint64_t *starts,
                        uint32_t cell, uint32_t end) {
    while (cell < end) {
        uint32_t owner = sw_range_map_next_run(owners, &cell);
        if (!SW_PUSH(pool, &map->reservations, (reservation){starts[SW_MIN(cell, end)], owner})) {
            return false;
        }
    }
    return true;
}

/* Assigns the homes from the last tenant to the first, so that each sees who follows it. Tenant T's reservations are
 * [first_reservations[T + 1], first_reservations[T]), and the rest are those with which the sweep starts. */
static bool list_reservations(sw_pool *pool, sw_pool *scratch, sw_address_map *map, uint32_t count, uint64_t capacity) {
    uint32_t point_count = 2 * count + 2;
    uint64_t *points;
    uint64_t *starts;
    if (!SW_NEW(scratch, points, point_count) || !SW_NEW(scratch, starts, point_count)) {
        return false;
    }
    for (uint32_t t = 0; t < count; t++) {
        points[2 * t] = map->tenants[t].home;
        points[2 * t + 1] = map->tenants[t].home + map->tenants[t].bytes;
    }
    points[point_count - 1] = capacity;
    sw_range_map owners;
    const uint32_t *cells = sw_rank_points(scratch, points, point_count);
    if (cells == NULL || !sw_range_map_init(scratch, &owners, cells[point_count - 1] + 1)) {
        return false;
    }
    for (uint32_t i = 0; i < point_count; i++) {
        starts[cells[i]] = points[i];
    }
    for (uint32_t t = count; t-- > 0;) {
        if (!list_owners(pool, map, &owners, starts, cells[2 * t], cells[2 * t + 1])) {
            return false;
        }
        map->first_reservations[t] = (uint32_t)map->reservations.count;
        sw_range_map_assign(&owners, cells[2 * t], cells[2 * t + 1], t);
    }
    return list_owners(pool, map, &owners, starts, 0, cells[point_count - 1]);
}

bool sw_address_map_init(sw_pool *pool, sw_address_map *map, const sw_tenant *tenants, uint32_t count,
                         uint64_t capacity, uint32_t most_moves) {
    *map = (sw_address_map){.tenants = tenants, .segment_count = 2, .unused = SW_NONE};
    sw_pool scratch = sw_pool_make(&pool->allocator);
    bool listed = SW_NEW(pool, map->homes, count) && SW_NEW(pool, map->first_reservations, count + 1) &&
                  SW_RESERVE(pool, &map->reservations, 2 * (size_t)count + 1) &&
                  list_reservations(pool, &scratch, map, count, capacity);
    sw_pool_release(&scratch);
    /* Most of this room is never touched, so it is not cleared. */
    SW_VECTOR(segment) room = {0};
    if (!listed || !SW_RESERVE(pool, &room, 2 + map->reservations.count + 2 * (size_t)most_moves)) {
        return false;
    }
    map->segments = room.items;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the room is for two or more */
    map->segments[FIRST_SEGMENT] = (segment){0, END_SEGMENT, END_SEGMENT};
    map->segments[END_SEGMENT] = (segment){capacity, FIRST_SEGMENT, FIRST_SEGMENT, .busy_until = SW_NONE};
    reserve(map, FIRST_SEGMENT, map->first_reservations[0], (uint32_t)map->reservations.count);
    return true;
}

sw_spot sw_arrive(sw_address_map *map, uint32_t tenant) {
    uint32_t at = map->homes[tenant];
    uint32_t level = reserve(map, at, map->first_reservations[tenant + 1], map->first_reservations[tenant]);
    return (sw_spot){map->tenants[tenant].home, at, level};
}

typedef struct search {
    const segment *all;
    const sw_tenant *tenant;
    uint32_t ready;
    sw_spot best;
    uint32_t start; /* the level at which the task would start there */
    uint64_t idle;  /* bytes times the levels for which they would have been free by then */
    uint64_t steps;
} search;

static bool is_open(const search *state, const segment *part) {
    return part->busy_until <= state->tenant->birth && part->reserved_from >= state->tenant->death &&
           part->level <= state->start;
}

/* Judges the bytes from `offset`, which lies in the segment `first`. Returns the last segment that is not worth
 * trying next. */
static uint32_t try_spot(search *state, uint32_t first, uint64_t offset) {
    const segment *all = state->all;
    uint64_t bytes = state->tenant->bytes;
    uint64_t used_area = 0; /* sums wrap only for heaps of terabytes, where they merely break ties less well */
    uint32_t level = 0;
    uint32_t at = first;
    for (uint64_t covered = 0; covered < bytes; at = all[at].next) {
        state->steps++;
        if (!is_open(state, &all[at])) {
            return at;
        }
        uint64_t reach = SW_MIN(all[all[at].next].offset - offset, bytes);
        used_area += (reach - covered) * all[at].level;
        level = SW_MAX(level, all[at].level);
        covered = reach;
    }
    uint32_t start = SW_MAX(level, state->ready);
    uint64_t idle = bytes * start - used_area;
    if (start < state->start || idle < state->idle) {
        state->best = (sw_spot){offset, first, level};
        state->start = start;
        state->idle = idle;
    }
    return first;
}

sw_spot sw_find_spot(sw_address_map *map, const sw_tenant *tenant, uint32_t ready, sw_spot known) {
    const segment *all = map->segments;
    search state = {all, tenant, ready, known, SW_NONE, UINT64_MAX};
    if (known.level != SW_NONE) {
        try_spot(&state, known.segment, known.offset);
    }
    uint32_t at = map->cursor;
    for (int behind = 0; behind < SEGMENTS_BEHIND && at != FIRST_SEGMENT; behind++) {
        at = all[at].previous;
    }
    uint64_t origin = all[at].offset;
    bool wrapped = false;
    state.steps = 0;
    while (state.steps < (state.start == ready ? NEAR_STEPS : map->steps) && (state.start > ready || state.idle > 0) &&
           !(wrapped && all[at].offset >= origin)) {
        uint64_t offset;
        state.steps++;
        if (is_open(&state, &all[at]) && sw_checked_align(all[at].offset, tenant->alignment, &offset) &&
            offset < all[all[at].next].offset) {
            at = try_spot(&state, at, offset);
        }
        wrapped |= at == END_SEGMENT;
        at = all[at].next;
    }
    map->steps -= SW_MIN(map->steps, state.steps);
    if (state.best.level != SW_NONE && (known.level == SW_NONE || state.best.offset != known.offset)) {
        map->cursor = state.best.segment;
    }
    return state.best;
}

uint32_t sw_occupy(sw_address_map *map, sw_spot spot, const sw_tenant *tenant) {
    segment *all = map->segments;
    uint32_t first = all[spot.segment].offset < spot.offset ? split(map, spot.segment, spot.offset) : spot.segment;
    uint64_t end = spot.offset + tenant->bytes;
    for (uint32_t at = first; all[at].offset < end;) {
        uint32_t after = step_within(map, at, end);
        all[at].busy_until = SW_MAX(all[at].busy_until, tenant->death);
        at = after;
    }
    return first;
}

void sw_vacate(sw_address_map *map, uint32_t first, uint64_t bytes, uint32_t now, uint32_t level, bool shared) {
    segment *all = map->segments;
    uint64_t end = all[first].offset + bytes;
    for (uint32_t at = first; all[at].offset < end; at = all[at].next) {
        while (!shared && all[all[at].next].offset < end && all[all[at].next].reserver == all[at].reserver) {
            absorb_next(map, at);
        }
        all[at].busy_until = shared ? all[at].busy_until : now + 1;
        all[at].level = SW_MAX(all[at].level, level);
    }
}
