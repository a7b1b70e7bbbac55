/* Joins, from their derivation to the image, against brute force on seeded wide graphs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/nodes.h"
#include "base/error.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/text.h"
#include "tests/sizing/oracle.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"
#include "tests/support/wide_sketch.h"

static oracle_order order;
static oracle_order expected;

static sw_graph *wide_graph(uint64_t seed, bool explicit_edges) {
    char *sketch = test_wide_sketch(seed, explicit_edges);
    sw_graph *graph;
    CHECK_OK(test_sketch(sketch, &graph));
    free(sketch);
    return graph;
}

static sw_plan *fast_plan(sw_graph *graph, sw_mode mode, uint32_t flags) {
    return test_plan_of(graph,
                        (sw_plan_options){.mode = mode, .effort = SW_EFFORT_FAST, .alignment = 8, .flags = flags});
}

static uint32_t join_count(const sw_graph *graph) {
    return sw_graph_get_info(graph)->node_count - sw_graph_get_info(graph)->task_count;
}

/* A plan with joins of both kinds. */
static sw_plan *joined_plan(void) {
    for (uint64_t seed = 0;; seed++) {
        sw_plan *plan = fast_plan(wide_graph(seed, false), SW_MODE_TIGHT, 0);
        if (sw_plan_get_info(plan)->added_join_count > 0 && join_count(sw_plan_graph(plan)) > 0) {
            return plan;
        }
        sw_plan_release(plan);
        CHECK(seed < 40);
    }
}

/* In these sketches each call is after the one before. */
static bool in_different_calls(const sw_task *a, const sw_task *b) {
    return a->name[0] == 'c' && b->name[0] == 'c' && a->name[1] != b->name[1];
}

/* Answers the depth. */
static uint32_t close_by_brute_force(const sw_graph *graph, oracle_order *out_order) {
    uint32_t levels[ORACLE_TASKS] = {0};
    uint32_t depth = 0;
    memset(out_order, 0, sizeof *out_order);
    for (uint32_t later = 0; later < sw_graph_get_info(graph)->task_count; later++) {
        for (uint32_t earlier = 0; earlier < later; earlier++) {
            const sw_task *a = sw_graph_task(graph, earlier);
            const sw_task *b = sw_graph_task(graph, later);
            if (oracle_conflict(a, b) || in_different_calls(a, b)) {
                oracle_follow(out_order, earlier, later);
                levels[later] = levels[earlier] >= levels[later] ? levels[earlier] + 1 : levels[later];
            }
        }
        depth = levels[later] >= depth ? levels[later] + 1 : depth;
    }
    return depth;
}

TEST(the_order_among_tasks_is_exactly_that_of_their_conflicts_and_afters) {
    uint64_t joins = 0;
    for (uint64_t seed = 0; seed < 3 * oracle_seed_count(); seed++) {
        sw_plan *plan = fast_plan(wide_graph(seed, false), SW_MODE_PARALLEL, 0);
        const sw_graph *graph = sw_plan_graph(plan);
        oracle_close(plan, SW_NONE, &order);
        CHECK_EQ(sw_graph_get_info(graph)->depth, close_by_brute_force(graph, &expected));
        CHECK(memcmp(&order, &expected, sizeof order) == 0);
        uint64_t listed = 0;
        for (uint32_t task = 0, count; task < sw_graph_get_info(graph)->task_count; task++, listed += count) {
            (void)sw_graph_predecessors(graph, task, &count);
        }
        CHECK(listed <= sw_graph_get_info(graph)->edge_count);
        joins += join_count(graph);
        sw_plan_release(plan);
    }
    CHECK(joins > 3 * oracle_seed_count());
}

TEST(every_mode_is_safe_and_runs_right_with_joins) {
    uint64_t joins = 0;
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
            sw_plan *plan = fast_plan(wide_graph(seed, false), mode, seed % 3 == 0 ? SW_PLAN_REORDER : 0);
            const sw_plan_info *info = sw_plan_get_info(plan);
            CHECK(mode == SW_MODE_TIGHT || info->planned_depth == sw_graph_get_info(sw_plan_graph(plan))->depth);
            CHECK(oracle_is_safe(plan, false));
            oracle_check_run(plan, seed);
            joins += info->added_join_count;
            sw_plan_release(plan);
        }
    }
    CHECK(joins > oracle_seed_count() / 4);
}

static sw_status adopt(const sw_plan *plan, const sw_edge *edges, uint32_t count, uint32_t flags, sw_plan **out_plan) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    sw_sizes sizes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    sw_proposal proposal = {sizeof proposal, count, edges, info->order, info->placements, sizes.heap_bytes};
    sw_plan_options options = {sizeof options, .alignment = info->alignment, .flags = flags};
    return sw_plan_adopt(sw_plan_graph(plan), &options, &proposal, out_plan, &test_error);
}

TEST(the_verifier_agrees_with_brute_force_when_an_edge_of_a_join_is_dropped) {
    static sw_edge edges[8 * ORACLE_TASKS];
    sw_plan *plan = joined_plan();
    const sw_plan_info *info = sw_plan_get_info(plan);
    uint32_t refused = 0;
    for (uint32_t dropped = 0; dropped < info->added_edge_count; dropped += 3) {
        memcpy(edges, info->added_edges, info->added_edge_count * sizeof *edges);
        edges[dropped] = edges[info->added_edge_count - 1];
        sw_plan *copy;
        /* A join that loses its only edge on one side is malformed. */
        if (adopt(plan, edges, info->added_edge_count - 1, SW_PLAN_UNVERIFIED, &copy) == SW_OK) {
            bool safe = oracle_is_safe(copy, false);
            CHECK_EQ(sw_plan_verify(copy, &test_error), safe ? SW_OK : SW_UNSAFE_PLAN);
            refused += !safe;
            sw_plan_release(copy);
        }
    }
    CHECK(refused > 0);
    sw_plan_release(plan);
}

TEST(a_proposal_may_have_joins_of_its_own) {
    enum { A, B, C, D, JOIN, NEXT };
    sw_plan *plan = test_plan("a; b; c; d");
    sw_plan *copy;
    const sw_edge good[] = {{NEXT, C}, {A, JOIN}, {B, JOIN}, {JOIN, NEXT}, {JOIN, D}};
    CHECK_OK(adopt(plan, good, 5, 0, &copy));
    CHECK(sw_plan_get_info(copy)->added_join_count == 2 && sw_plan_get_info(copy)->planned_depth == 2);
    sw_plan_release(copy);
    const sw_edge malformed[][3] = {{{A, JOIN}, {B, JOIN}, {C, D}},       {{JOIN, C}, {JOIN, D}, {A, B}},
                                    {{A, NEXT}, {NEXT, B}, {C, D}},       {{A, NEXT}, {NEXT, JOIN}, {JOIN, B}},
                                    {{A, JOIN}, {JOIN, JOIN}, {JOIN, B}}, {{A, SW_NONE}, {SW_NONE, B}, {C, D}}};
    for (size_t i = 0; i < SW_COUNT_OF(malformed); i++) {
        CHECK_REFUSED(adopt(plan, malformed[i], 3, 0, &copy), SW_INVALID_ARGUMENT, "unknown task");
    }
    const sw_edge backward[] = {{A, JOIN}, {C, JOIN}, {JOIN, NEXT}, {NEXT, B}};
    CHECK_REFUSED(adopt(plan, backward, 4, 0, &copy), SW_UNSAFE_PLAN, "task \"b\" waits for task \"c\"");
    sw_plan_release(plan);
}

/* The caller frees it. */
static uint8_t *image_of(const sw_plan *plan, sw_sizes *out_sizes) {
    CHECK_OK(sw_plan_sizes(plan, out_sizes));
    uint8_t *image = malloc(out_sizes->image_bytes + out_sizes->definition_bytes);
    CHECK(image != NULL);
    CHECK_OK(sw_plan_write_regions(plan, image, out_sizes->image_bytes, image + out_sizes->image_bytes,
                                   out_sizes->definition_bytes, &test_error));
    return image;
}

static sw_status open_image(const uint8_t *image, const sw_sizes *sizes, sw_regions *out_regions) {
    return sw_regions_open(image, sizes->image_bytes, image + sizes->image_bytes, sizes->definition_bytes, out_regions,
                           &test_error);
}

TEST(a_stored_plan_keeps_its_joins) {
    char path[64];
    (void)snprintf(path, sizeof path, "joins-%d.swg", (int)getpid());
    sw_plan *plans[2] = {joined_plan()};
    sw_sizes sizes[2];
    CHECK_OK(sw_plan_save(plans[0], path, &test_error));
    CHECK_OK(sw_plan_load(path, &plans[1], &test_error));
    CHECK(remove(path) == 0);
    uint8_t *images[] = {image_of(plans[0], &sizes[0]), image_of(plans[1], &sizes[1])};
    CHECK(sizes[0].image_bytes == sizes[1].image_bytes && memcmp(images[0], images[1], sizes[0].image_bytes) == 0);
    for (int i = 0; i < 2; i++) {
        free(images[i]);
        sw_plan_release(plans[i]);
    }
}

TEST(the_tasks_of_an_image_with_joins_are_in_single_file_and_its_nodes_are_checked) {
    sw_plan *plan = joined_plan();
    sw_sizes sizes;
    sw_regions regions;
    uint8_t *image = image_of(plan, &sizes);
    CHECK_OK(open_image(image, &sizes, &regions));
    CHECK_EQ(sw_regions_node_count(&regions),
             regions.task_count + join_count(sw_plan_graph(plan)) + sw_plan_get_info(plan)->added_join_count);
    for (uint32_t position = 0; position < regions.task_count; position++) {
        sw_region_task task;
        sw_regions_task(&regions, position, &task);
        CHECK(task.fan_in == (position > 0) && task.successor_count == (position + 1 < regions.task_count));
        CHECK(task.successor_count == 0 || task.successors[0] == position + 1);
    }
    const sw_image_header *header = SW_RECORD_AT(sw_image_header, image, 0);
    uint64_t start = sw_node_table_offset(header);
    uint64_t end = start + sw_node_table_bytes(sw_node_table_of(header));
    for (uint64_t at = start; at < end; at += at < start + 64 ? 1 : 7) {
        image[at] ^= 0x41;
        /* A count of edges that is a little too high does no harm. */
        CHECK(open_image(image, &sizes, &regions) == SW_CORRUPT || at == start + offsetof(sw_node_table, edge_count));
        image[at] ^= 0x41;
    }
    CHECK_OK(open_image(image, &sizes, &regions));
    free(image);
    sw_plan_release(plan);
}

static void *list_every_task(void *graph) {
    uintptr_t sum = 0;
    for (uint32_t task = 0, count; task < sw_graph_get_info(graph)->task_count; task++) {
        sum += (uintptr_t)sw_graph_predecessors(graph, task, &count) + count;
    }
    return (void *)sum; /* NOLINT(performance-no-int-to-ptr) */
}

TEST(threads_that_ask_for_predecessors_get_the_same_lists) {
    sw_plan *plan = joined_plan();
    pthread_t thread;
    void *theirs;
    CHECK(pthread_create(&thread, NULL, list_every_task, sw_plan_graph(plan)) == 0);
    void *ours = list_every_task(sw_plan_graph(plan));
    CHECK(pthread_join(thread, &theirs) == 0 && theirs == ours);
    sw_plan_release(plan);
}

/* Answers whether there is one. */
static bool check_race_search(sw_graph *graph) {
    sw_plan *plan = test_plan_of(graph, (sw_plan_options){.mode = SW_MODE_PARALLEL, .effort = SW_EFFORT_FAST});
    sw_data_race race;
    CHECK_OK(sw_graph_find_data_race(graph, &race, &test_error));
    CHECK_EQ(race.buffer == SW_NONE, oracle_orders_conflicts(plan));
    if (race.buffer != SW_NONE) {
        oracle_close(plan, SW_NONE, &order);
        CHECK(oracle_conflict(sw_graph_task(graph, race.first_task), sw_graph_task(graph, race.second_task)));
        CHECK(race.first_task < race.second_task && !oracle_before(&order, race.first_task, race.second_task));
    }
    sw_plan_release(plan);
    return race.buffer != SW_NONE;
}

/* Forty readers of forty tiles, each after every writer, but for one pair if `gap` is below 1,600. */
static sw_graph *explicit_layers(uint32_t gap) {
    enum { WIDTH = 40 };
    char names[2 * WIDTH][8];
    sw_builder *builder;
    const sw_graph_properties properties = {sizeof properties, .explicit_edges = true};
    const sw_buffer tiles = {sizeof tiles, SW_BUFFER_TEMP, "tiles", WIDTH};
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_set_properties(builder, &properties, &test_error));
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &tiles, NULL, &test_error));
    for (uint32_t t = 0; t < 2 * WIDTH; t++) {
        const char *after[WIDTH];
        sw_arg arg = t < WIDTH ? sw_arg_range(SW_ARG_OUT, 0, t, 1) : sw_arg_whole(SW_ARG_IN, 0);
        sw_task task = {sizeof task, 1, names[t], "k", NULL, &arg, NULL, after};
        (void)snprintf(names[t], sizeof names[t], "t%u", t);
        for (uint32_t writer = 0; t >= WIDTH && writer < WIDTH; writer++) {
            after[task.after_count] = names[writer];
            task.after_count += (t - WIDTH) * WIDTH + writer != gap;
        }
        CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    }
    sw_graph *graph;
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    return graph;
}

TEST(a_data_race_is_found_exactly_where_there_is_one) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph;
        CHECK_OK(test_random_graph(seed, 1 + (uint32_t)seed % 6, true, NULL, &graph));
        check_race_search(graph);
        CHECK(check_race_search(explicit_layers((uint32_t)(seed * 617 % 1600))));
        CHECK(seed > 5 || (check_race_search(wide_graph(seed, true)) && !check_race_search(wide_graph(seed, false))));
    }
    CHECK(!check_race_search(explicit_layers(SW_NONE)));
}

static sw_status load_and_ask(const sw_allocator *allocator, void *context) {
    const sw_text *stored = context;
    sw_plan *plan;
    sw_plan *again = NULL;
    SW_TRY(sw_plan_load_memory(stored->data, stored->bytes, allocator, &plan, &test_error));
    sw_graph *graph = sw_plan_graph(plan);
    sw_plan_options options = {sizeof options, .effort = SW_EFFORT_FAST, .alignment = 8, .allocator = allocator};
    sw_status status = sw_graph_get_info(graph)->properties.explicit_edges
                           ? sw_graph_find_data_race(graph, &(sw_data_race){0}, &test_error)
                           : sw_plan_create(graph, &options, &again, &test_error);
    if (status == SW_OK && sw_graph_predecessors(graph, 0, &(uint32_t){0}) == NULL) {
        status = sw_fail_memory(&test_error);
    }
    sw_plan_release(again);
    sw_plan_release(plan);
    return status;
}

TEST(every_allocation_may_fail) {
    static char data[1 << 16];
    char path[64];
    (void)snprintf(path, sizeof path, "joins-%d.swg", (int)getpid());
    for (int explicit_edges = 0; explicit_edges < 2; explicit_edges++) {
        sw_plan *plan = explicit_edges ? fast_plan(explicit_layers(7), SW_MODE_TIGHT, 0) : joined_plan();
        CHECK_OK(sw_plan_save(plan, path, &test_error));
        FILE *file = fopen(path, "rb");
        CHECK(file != NULL);
        sw_text stored = {data, fread(data, 1, sizeof data, file)};
        CHECK(fclose(file) == 0 && remove(path) == 0);
        test_every_allocation_failure(load_and_ask, &stored);
        sw_plan_release(plan);
    }
}
