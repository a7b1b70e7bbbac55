#include "base/error.h"
#include "base/index_set.h"
#include "base/random.h"
#include "base/range_map.h"
#include "base/sort.h"
#include "base/table.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

static sw_status fill_containers(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_pool pool = sw_pool_make(allocator);
    sw_table table = {0};
    SW_VECTOR(const char *) names = {0};
    bool fits = true;
    for (uint32_t i = 0; fits && i < 100; i++) {
        const char *name = sw_pool_format(&pool, "%0*u", (int)i * 40 + 1, i);
        fits = name != NULL && SW_PUSH(&pool, &names, name) && sw_table_add_name(&pool, &table, name, i) == i;
    }
    for (uint32_t i = 0; i < table.count; i++) {
        CHECK_EQ(sw_table_find_name(&table, names.items[i]), i);
    }
    CHECK_EQ(sw_table_find_name(&table, "absent"), SW_NONE);
    sw_pool_release(&pool);
    return fits ? SW_OK : SW_OUT_OF_MEMORY;
}

TEST(containers_keep_their_content_and_leak_nothing_when_memory_runs_out) {
    test_every_allocation_failure(fill_containers, NULL);
}

TEST(an_overflowing_count_allocates_nothing) {
    sw_pool pool = sw_pool_make(NULL);
    CHECK(sw_pool_array(&pool, SIZE_MAX / 2, 4) == NULL);
    CHECK(sw_pool_piece(&pool, SIZE_MAX / 2, 4) == NULL);
    CHECK(sw_pool_array(&pool, 0, 4) != NULL);
    sw_pool_release(&pool);
}

TEST(sorting_is_stable) {
    static sw_keyed items[1000];
    static sw_keyed spare[1000];
    sw_random random = {1};
    for (size_t count = 10; count <= SW_COUNT_OF(items); count *= 10) {
        for (size_t i = 0; i < count; i++) {
            items[i] = (sw_keyed){sw_mix64(sw_random_below(&random, 40)), i};
        }
        sw_sort_with(items, spare, count);
        for (size_t i = 1; i < count; i++) {
            CHECK(items[i - 1].key < items[i].key ||
                  (items[i - 1].key == items[i].key && items[i - 1].value < items[i].value));
        }
    }
}

TEST(an_index_set_agrees_with_a_scan) {
    enum { LARGEST = 64 * 64 * 2 - 1 };
    static bool members[LARGEST + 1];
    sw_pool pool = sw_pool_make(NULL);
    sw_index_set set;
    CHECK(sw_index_set_init(&pool, &set, LARGEST));
    sw_random random = {2};
    for (int round = 0; round < 3000; round++) {
        uint32_t index = sw_random_below(&random, LARGEST + 1);
        uint32_t next = index;
        uint32_t previous = index;
        while (next <= LARGEST && !members[next]) {
            next++;
        }
        while (previous != SW_NONE && !members[previous]) {
            previous--;
        }
        CHECK_EQ(sw_index_set_next(&set, index), next <= LARGEST ? next : SW_NONE);
        CHECK_EQ(sw_index_set_previous(&set, index), previous);
        bool adds = next > LARGEST || round % 2 == 0;
        members[adds ? index : next] = adds;
        (adds ? sw_index_set_add : sw_index_set_remove)(&set, adds ? index : next);
    }
    sw_pool_release(&pool);
}

TEST(a_range_map_agrees_with_a_plain_row_and_steps_over_whole_runs) {
    enum { CELLS = 150 };
    uint32_t owners[CELLS];
    sw_pool pool = sw_pool_make(NULL);
    sw_range_map map;
    sw_random random = {3};
    memset(owners, 0xff, sizeof owners);
    CHECK(sw_range_map_init(&pool, &map, CELLS));
    for (int round = 0; round < 500; round++) {
        uint32_t first = sw_random_below(&random, CELLS);
        uint32_t end = first + 1 + sw_random_below(&random, CELLS - first) % 20;
        uint32_t owner = sw_random_below(&random, 3);
        sw_range_map_assign(&map, first, end, owner);
        for (uint32_t cell = first; cell < end; cell++) {
            owners[cell] = owner;
        }
        for (uint32_t cell = 0, next = 0; cell < CELLS; cell++) {
            if (cell == next) {
                owner = sw_range_map_next_run(&map, &next);
                CHECK(cell == 0 || owners[cell - 1] != owner);
            }
            CHECK_EQ(owner, owners[cell]);
        }
    }
    sw_pool_release(&pool);
}
