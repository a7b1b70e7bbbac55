/* Seeded random graphs against brute force. */
#include <string.h>

#include "base/checked.h"
#include "base/random.h"
#include "tests/sizing/oracle.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/random_graph.h"

static oracle_order order;

static sw_graph *random_graph(uint64_t seed, uint32_t size) {
    sw_graph *graph;
    CHECK_OK(test_random_graph(seed, size, seed % 4 == 3, NULL, &graph));
    return graph;
}

static sw_plan *plan_with(sw_graph *graph, sw_mode mode, sw_alias alias, uint32_t flags) {
    sw_plan *plan;
    sw_plan_options options = {sizeof options, mode, alias, SW_EFFORT_FAST, .flags = flags};
    CHECK_OK(sw_plan_create(graph, &options, &plan, &test_error));
    return plan;
}

static uint64_t heap_of(const sw_plan *plan) {
    sw_sizes sizes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    return sizes.heap_bytes;
}

static void check_plan(const sw_plan *plan) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(plan));
    CHECK(oracle_is_safe(plan, info->alias != SW_ALIAS_NONE));
    CHECK(info->heap_lower_bound <= heap_of(plan));
    CHECK(info->mode == SW_MODE_TIGHT || info->planned_depth == graph->depth);
    CHECK(info->mode != SW_MODE_PARALLEL || info->added_edge_count == 0);
    for (uint32_t i = 0; i < info->added_edge_count; i++) {
        oracle_close(plan, i, &order);
        CHECK(!oracle_before(&order, info->added_edges[i].from, info->added_edges[i].to));
    }
    for (uint64_t seed = 0; seed < 3 && !graph->properties.explicit_edges; seed++) {
        oracle_check_run(plan, seed);
    }
}

TEST(every_mode_is_safe_and_adds_no_implied_edge) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, seed % 20 == 19 ? 200 : 5 + (uint32_t)(seed * 7 % 50));
        for (sw_alias alias = SW_ALIAS_INPLACE; alias <= SW_ALIAS_NONE; alias++) {
            sw_plan *plans[] = {
                plan_with(graph, SW_MODE_TIGHT, alias, 0), plan_with(graph, SW_MODE_TIGHT, alias, SW_PLAN_REORDER),
                plan_with(graph, SW_MODE_BALANCED, alias, 0), plan_with(graph, SW_MODE_PARALLEL, alias, 0)};
            CHECK(heap_of(plans[1]) <= heap_of(plans[0]));
            for (size_t i = 0; i < 4; i++) {
                check_plan(plans[i]);
                sw_plan_release(plans[i]);
            }
        }
        sw_graph_release(graph);
    }
}

TEST(tasks_whose_ranges_conflict_are_ordered) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed * 4, 60);
        sw_plan *plan = plan_with(graph, SW_MODE_PARALLEL, SW_ALIAS_NONE, 0);
        CHECK(oracle_orders_conflicts(plan));
        sw_plan_release(plan);
        sw_graph_release(graph);
    }
}

static uint64_t heaviest_unordered_set(const uint64_t *bytes, const uint64_t *unordered, uint64_t candidates) {
    if (candidates == 0) {
        return 0;
    }
    int first = __builtin_ctzll(candidates);
    uint64_t rest = candidates & (candidates - 1);
    uint64_t with = bytes[first] + heaviest_unordered_set(bytes, unordered, rest & unordered[first]);
    uint64_t without = (rest & ~unordered[first]) == 0 ? 0 : heaviest_unordered_set(bytes, unordered, rest);
    return SW_MAX(with, without);
}

TEST(the_parallel_bound_is_the_heaviest_set_that_can_be_live_at_once) {
    for (uint64_t seed = 0; seed < 3 * oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, 20);
        sw_plan *plan = plan_with(graph, SW_MODE_PARALLEL, SW_ALIAS_NONE, 0);
        uint64_t bytes[64] = {0};
        uint64_t unordered[64] = {0};
        uint64_t temps = 0;
        CHECK(sw_graph_get_info(graph)->buffer_count <= 64);
        oracle_close(plan, SW_NONE, &order);
        for (uint32_t a = 0; a < sw_graph_get_info(graph)->buffer_count; a++) {
            const sw_buffer *buffer = sw_graph_buffer(graph, a);
            temps |= (uint64_t)(buffer->kind == SW_BUFFER_TEMP && sw_plan_get_info(plan)->placements[a].upper > 0) << a;
            bytes[a] = (buffer->bytes + 63) / 64 * 64;
            for (uint32_t b = 0; b < sw_graph_get_info(graph)->buffer_count; b++) {
                unordered[a] |= (uint64_t)!oracle_buffers_ordered(graph, &order, a, b) << b;
            }
        }
        CHECK_EQ(sw_plan_get_info(plan)->heap_lower_bound, heaviest_unordered_set(bytes, unordered, temps));
        sw_plan_release(plan);
        sw_graph_release(graph);
    }
}

/* The plan with one edge dropped, one temp moved, or one temp put over a buffer of its first task. */
static sw_plan *damaged(const sw_plan *plan, sw_random *random) {
    static sw_placement places[2 * ORACLE_TASKS];
    static sw_edge edges[8 * ORACLE_TASKS];
    const sw_plan_info *info = sw_plan_get_info(plan);
    sw_graph *graph = sw_plan_graph(plan);
    uint32_t count = sw_graph_get_info(graph)->buffer_count;
    sw_proposal proposal = {sizeof proposal, info->added_edge_count,  edges, info->order,
                            places,          2 * heap_of(plan) + 2048};
    memcpy(places, info->placements, count * sizeof *places);
    memcpy(edges, info->added_edges, info->added_edge_count * sizeof *edges);
    uint32_t moved = sw_random_below(random, count);
    if (info->added_edge_count > 0 && sw_random_below(random, 3) == 0) {
        edges[sw_random_below(random, info->added_edge_count)] = edges[--proposal.added_edge_count];
    } else if (sw_graph_buffer(graph, moved)->kind == SW_BUFFER_TEMP && sw_graph_buffer(graph, moved)->alignment == 0) {
        const sw_task *task = sw_graph_task(graph, info->order[places[moved].lower]);
        uint32_t target = sw_random_below(random, 2) == 0 ? task->args[0].index : sw_random_below(random, count);
        places[moved].offset = places[target].offset + 64 * (sw_random_below(random, 4) / 3);
        places[moved].shares = SW_NONE;
        for (uint32_t b = 0; b < count; b++) {
            places[b].shares = places[b].shares == moved ? SW_NONE : places[b].shares;
        }
    }
    sw_plan *copy;
    sw_plan_options options = {sizeof options, .flags = SW_PLAN_UNVERIFIED};
    CHECK_OK(sw_plan_adopt(graph, &options, &proposal, &copy, &test_error));
    return copy;
}

TEST(the_verifier_accepts_a_damaged_plan_only_if_it_still_runs_right) {
    uint32_t accepted = 0;
    uint32_t refused = 0;
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, seed % 8 < 2 ? 150 : 30);
        sw_plan *plan = plan_with(graph, (sw_mode)(seed % 3), seed % 5 < 3 ? SW_ALIAS_NONE : SW_ALIAS_INPLACE, 0);
        sw_random random = {seed};
        for (int round = 0; round < 20; round++) {
            sw_plan *copy = damaged(plan, &random);
            sw_status verdict = sw_plan_verify(copy, &test_error);
            CHECK(verdict == SW_OK || (verdict == SW_UNSAFE_PLAN && !oracle_is_safe(copy, false)));
            if (verdict == SW_OK && !sw_graph_get_info(graph)->properties.explicit_edges) {
                oracle_check_run(copy, sw_random_next(&random));
            }
            *(verdict == SW_OK ? &accepted : &refused) += 1;
            sw_plan_release(copy);
        }
        sw_plan_release(plan);
        sw_graph_release(graph);
    }
    CHECK(accepted > oracle_seed_count() && refused > oracle_seed_count());
}

TEST(the_verifier_agrees_with_brute_force_on_every_dropped_edge) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, seed % 20 < 2 ? 120 : 30);
        sw_plan *plan = plan_with(graph, (sw_mode)(seed % 2), SW_ALIAS_NONE, 0);
        const sw_plan_info *info = sw_plan_get_info(plan);
        static sw_edge edges[8 * ORACLE_TASKS];
        for (uint32_t dropped = 0; dropped < info->added_edge_count; dropped++) {
            memcpy(edges, info->added_edges, info->added_edge_count * sizeof *edges);
            edges[dropped] = edges[info->added_edge_count - 1];
            sw_proposal proposal = {sizeof proposal, info->added_edge_count - 1, edges,
                                    info->order,     info->placements,           heap_of(plan)};
            sw_plan *copy;
            CHECK_OK(sw_plan_adopt(graph, &(sw_plan_options){sizeof(sw_plan_options), .flags = SW_PLAN_UNVERIFIED},
                                   &proposal, &copy, &test_error));
            CHECK_EQ(sw_plan_verify(copy, &test_error), oracle_is_safe(copy, false) ? SW_OK : SW_UNSAFE_PLAN);
            sw_plan_release(copy);
        }
        sw_plan_release(plan);
        sw_graph_release(graph);
    }
}

static sw_status build_and_plan(const sw_allocator *allocator, void *context) {
    sw_plan_options options = {sizeof options, *(sw_mode *)context, .effort = SW_EFFORT_FAST, .flags = SW_PLAN_REORDER,
                               .allocator = allocator};
    sw_graph *graph = NULL;
    sw_plan *plan = NULL;
    sw_status status = test_random_graph(5, 16, false, allocator, &graph);
    if (status == SW_OK) {
        status = sw_plan_create(graph, &options, &plan, &test_error);
    }
    sw_plan_release(plan);
    sw_graph_release(graph);
    return status;
}

TEST(building_and_planning_survive_every_allocation_failure) {
    for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
        test_every_allocation_failure(build_and_plan, &mode);
    }
}
