/* The heap as a sweep over the tasks sees it: which bytes are in use, from which level the others are free, and which
 * are reserved. A storage's *home*, its place in a valid packing, is reserved until the sweep reaches it. So moving one
 * storage never leaves a later one without a place. Times count the sweep's steps. */
#ifndef SW_SIZING_PLANNER_ADDRESS_MAP_H
#define SW_SIZING_PLANNER_ADDRESS_MAP_H

#include "base/pool.h"

/* A storage, live over the times [birth, death). */
typedef struct sw_tenant {
    uint64_t home;
    uint64_t bytes;
    uint64_t alignment; /* a power of two */
    uint32_t birth;
    uint32_t death;
} sw_tenant;

typedef struct sw_spot {
    uint64_t offset;
    uint32_t segment; /* the one that holds the offset */
    uint32_t level;   /* from which all its bytes are free; SW_NONE if there is no spot */
} sw_spot;

typedef struct sw_address_map {
    const sw_tenant *tenants;
    struct sw_segment *segments;
    uint32_t segment_count;
    uint32_t unused; /* the first of a list of segments */
    uint32_t cursor; /* where the latest search ended */
    uint32_t *homes; /* each tenant's first segment, once it is the next to arrive there */
    SW_VECTOR(struct sw_reservation) reservations;
    uint32_t *first_reservations; /* for each tenant, those that follow its own */
    uint64_t steps;               /* that searches may still take; the caller adds to them */
} sw_address_map;

/* Borrows the tenants, which are in order of birth and end at or below `capacity`. There is room for `most_moves`
 * calls of sw_occupy. False when memory runs out. */
SW_MUST_USE bool sw_address_map_init(sw_pool *pool, sw_address_map *map, const sw_tenant *tenants, uint32_t count,
                                     uint64_t capacity, uint32_t most_moves);

/* Ends a tenant's reservation, and gives its home. Tenants arrive in their order. */
sw_spot sw_arrive(sw_address_map *map, uint32_t tenant);

/* The spot that delays a task least that could start at the level `ready`. Of those it takes the one whose bytes have
 * been free for the shortest time, which leaves the others for tasks that are ready earlier. Gives `known`, which may
 * be no spot, unless it finds a better one. */
sw_spot sw_find_spot(sw_address_map *map, const sw_tenant *tenant, uint32_t ready, sw_spot known);

/* Returns the segment with which to vacate it. */
uint32_t sw_occupy(sw_address_map *map, sw_spot spot, const sw_tenant *tenant);

/* The bytes are free after the time `now`, and from `level` on. Bytes that are `shared` may have another tenant. */
void sw_vacate(sw_address_map *map, uint32_t first, uint64_t bytes, uint32_t now, uint32_t level, bool shared);

#endif
