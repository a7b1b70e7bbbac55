/* On seeded random graphs, a stronger option never gives a worse plan. Every plan is also checked and run. */
#include "base/checked.h"
#include "tests/sizing/oracle.h"
#include "tests/support/check.h"
#include "tests/support/random_graph.h"

static const sw_effort efforts[] = {SW_EFFORT_FAST, SW_EFFORT_DEFAULT, SW_EFFORT_MAX};
static const sw_alias aliases[] = {SW_ALIAS_NONE, SW_ALIAS_VIEWS, SW_ALIAS_INPLACE};

enum { STRENGTHS = 3, LIMIT_STEPS = 24 };

typedef struct outcome {
    uint64_t heap;
    uint32_t depth; /* SW_NONE if nothing is within the limit */
} outcome;

static sw_graph *random_graph(uint64_t seed, uint32_t size) {
    sw_graph *graph;
    CHECK_OK(test_random_graph(seed, size, seed % 4 == 3, NULL, &graph));
    return graph;
}

static outcome plan(sw_graph *graph, sw_plan_options options) {
    sw_plan *made;
    sw_sizes sizes;
    options.struct_size = sizeof options;
    sw_status status = sw_plan_create(graph, &options, &made, &test_error);
    if (status == SW_DOES_NOT_FIT && (options.flags & SW_PLAN_LIMIT_HEAP) != 0) {
        return (outcome){0, SW_NONE};
    }
    CHECK_OK(status);
    CHECK_OK(sw_plan_sizes(made, &sizes));
    const sw_plan_info *info = sw_plan_get_info(made);
    CHECK(oracle_is_safe(made, options.alias != SW_ALIAS_NONE));
    CHECK(info->heap_lower_bound <= sizes.heap_bytes);
    CHECK((options.flags & SW_PLAN_LIMIT_HEAP) == 0 || sizes.heap_bytes <= options.heap_limit);
    if (!sw_graph_get_info(graph)->properties.explicit_edges) {
        oracle_check_run(made, sizes.heap_bytes + options.heap_limit);
    }
    for (uint32_t i = 0;
         options.mode == SW_MODE_TIGHT && options.flags == 0 && i < sw_graph_get_info(graph)->task_count; i++) {
        CHECK_EQ(info->order[i], i);
    }
    outcome result = {sizes.heap_bytes, info->planned_depth};
    sw_plan_release(made);
    return result;
}

static outcome plan_within(sw_graph *graph, sw_plan_options options, uint64_t limit) {
    options.flags = SW_PLAN_LIMIT_HEAP;
    options.heap_limit = limit;
    return plan(graph, options);
}

static bool is_no_worse(outcome stronger, outcome weaker, const sw_plan_options *options) {
    if ((options->flags & SW_PLAN_LIMIT_HEAP) != 0) {
        return stronger.depth <= weaker.depth;
    }
    return stronger.heap < weaker.heap || (stronger.heap == weaker.heap && stronger.depth <= weaker.depth);
}

/* Answers how often a stronger option was strictly better. */
static uint32_t check_strengths(sw_graph *graph, sw_plan_options options, int effort_count) {
    outcome results[STRENGTHS][STRENGTHS];
    for (int a = 0; a < STRENGTHS; a++) {
        for (int e = 0; e < effort_count; e++) {
            options.alias = aliases[a];
            options.effort = efforts[e];
            results[a][e] = plan(graph, options);
            CHECK(a == 0 || is_no_worse(results[a][e], results[a - 1][e], &options));
            CHECK(e == 0 || is_no_worse(results[a][e], results[a][e - 1], &options));
        }
    }
    return !is_no_worse(results[0][0], results[STRENGTHS - 1][effort_count - 1], &options);
}

TEST(more_effort_and_more_aliasing_are_never_worse) {
    uint32_t gains = 0;
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, 4 + (uint32_t)(seed * 5 % 13));
        sw_plan_options options = {.effort = SW_EFFORT_FAST, .alignment = seed % 3 == 0 ? 1 : 64};
        int variant = (int)(seed % 5);
        if (variant == 4) {
            uint64_t least = plan(graph, options).heap;
            options.heap_limit = least + least * (seed % 7) / 16;
        }
        options.mode = variant < 3 ? (sw_mode)variant : SW_MODE_TIGHT;
        options.flags = variant < 3 ? 0 : variant == 3 ? SW_PLAN_REORDER : SW_PLAN_LIMIT_HEAP;
        gains += check_strengths(graph, options, seed % 16 == 0 ? 3 : 2);
        sw_graph_release(graph);
    }
    CHECK(gains > oracle_seed_count() / 10);
}

TEST(a_mode_that_may_add_more_is_never_worse) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_graph *graph = random_graph(seed, 5 + (uint32_t)(seed * 7 % 30));
        sw_plan_options options = {.alias = aliases[seed % 3], .effort = SW_EFFORT_FAST};
        outcome tight = plan(graph, options);
        options.flags = SW_PLAN_REORDER;
        outcome reordered = plan(graph, options);
        options.mode = SW_MODE_BALANCED;
        outcome balanced = plan(graph, options);
        options.mode = SW_MODE_PARALLEL;
        outcome parallel = plan(graph, options);
        CHECK(is_no_worse(reordered, tight, &options) && is_no_worse(reordered, balanced, &options));
        CHECK(is_no_worse(tight, parallel, &options) && is_no_worse(balanced, parallel, &options));
        CHECK(tight.depth > balanced.depth || balanced.heap <= tight.heap);
        options.mode = SW_MODE_TIGHT;
        CHECK(plan_within(graph, options, tight.heap).depth <= tight.depth);
        CHECK(plan_within(graph, options, reordered.heap).depth <= reordered.depth);
        CHECK_EQ(plan_within(graph, options, balanced.heap).depth, balanced.depth);
        sw_graph_release(graph);
    }
}

TEST(a_larger_heap_is_never_deeper) {
    uint32_t between = 0;
    for (uint64_t seed = 0; seed < oracle_seed_count() / 4; seed++) {
        sw_graph *graph = random_graph(seed, 12 + (uint32_t)(seed * 7 % 20));
        sw_plan_options options = {.alias = aliases[seed % 3], .effort = SW_EFFORT_FAST, .flags = SW_PLAN_REORDER};
        outcome least = plan(graph, options);
        options.mode = SW_MODE_BALANCED;
        outcome most = plan(graph, options);
        options.mode = SW_MODE_TIGHT;
        uint32_t depth = least.depth;
        for (uint64_t step = 0; most.heap > least.heap && step <= LIMIT_STEPS; step++) {
            outcome within = plan_within(graph, options, least.heap + (most.heap - least.heap) * step / LIMIT_STEPS);
            CHECK(within.depth <= depth);
            between += most.depth < within.depth && within.depth < depth;
            depth = within.depth;
        }
        CHECK_EQ(depth, most.depth);
        sw_graph_release(graph);
    }
    CHECK(between > 0);
}

TEST(every_point_of_the_curve_is_a_promise_that_a_limit_keeps) {
    uint32_t searched = 0;
    for (uint64_t seed = 0; seed < oracle_seed_count() / 4; seed++) {
        sw_graph *graph = random_graph(seed, 12 + (uint32_t)(seed * 7 % 20));
        sw_plan_options options = {sizeof options, .alias = aliases[seed % 3], .effort = SW_EFFORT_FAST};
        sw_heap_curve curve;
        CHECK_OK(sw_graph_heap_curve(graph, &options, &curve, &test_error));
        CHECK_EQ(curve.points[curve.count - 1].depth, sw_graph_get_info(graph)->depth);
        for (const sw_heap_point *point = curve.points; point < curve.points + curve.count; point++) {
            CHECK(point == curve.points ||
                  (point[-1].heap_bytes < point->heap_bytes && point[-1].depth > point->depth));
            CHECK(plan_within(graph, options, point->heap_bytes).depth <= point->depth);
        }
        searched += curve.count > 2;
        sw_graph_release(graph);
    }
    CHECK(searched > 0);
}
