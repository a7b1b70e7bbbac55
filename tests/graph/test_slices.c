/* Edges on a buffer that is cut into many slices, where implied ones are left out. */
#include <stdio.h>

#include "base/error.h"
#include "base/random.h"
#include "slotwise/builder.h"
#include "tests/support/check.h"

enum { CACHE, TOKEN, MOST_ARGS = 3, RANDOM_TASKS = 128 };

static sw_builder *start(uint64_t slices) {
    sw_builder *builder;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    const sw_buffer buffers[] = {{sizeof(sw_buffer), SW_BUFFER_STATE, "cache", slices},
                                 {sizeof(sw_buffer), SW_BUFFER_STATE, "token", 4}};
    for (size_t i = 0; i < SW_COUNT_OF(buffers); i++) {
        CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffers[i], NULL, &test_error));
    }
    return builder;
}

static void add(sw_builder *builder, uint32_t index, const sw_arg *args, uint32_t count) {
    char name[16];
    (void)snprintf(name, sizeof name, "t%u", index);
    sw_task task = {sizeof task, count, name, "k", NULL, args};
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
}

static sw_graph *finish(sw_builder *builder) {
    sw_graph *graph;
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    return graph;
}

TEST(a_cache_that_is_filled_and_read_at_every_step_has_few_edges) {
    enum { STEPS = 1000 };
    for (int reads_all = 0; reads_all < 2; reads_all++) {
        sw_builder *builder = start(STEPS);
        sw_arg token = sw_arg_whole(SW_ARG_INOUT, TOKEN);
        for (uint32_t step = 0; step < STEPS; step++) {
            /* Reading all of it orders the steps; otherwise the token does. */
            const sw_arg write[] = {sw_arg_range(SW_ARG_OUT, CACHE, step, 1), token};
            const sw_arg read[] = {sw_arg_range(SW_ARG_IN, CACHE, 0, reads_all ? STEPS : step + 1), token};
            add(builder, 2 * step, write, reads_all ? 1 : 2);
            add(builder, 2 * step + 1, read, reads_all ? 1 : 2);
        }
        sw_graph *graph = finish(builder);
        CHECK_EQ(sw_graph_get_info(graph)->depth, 2 * STEPS);
        CHECK_EQ(sw_graph_get_info(graph)->edge_count, 2 * STEPS - 1);
        sw_graph_release(graph);
    }
}

/* Mostly the next slice, so that long runs of ordered writers arise, and are then cut. */
static sw_arg random_arg(sw_random *random, uint32_t slices, uint32_t *next) {
    uint32_t style = sw_random_below(random, 8);
    sw_arg_kind kind = (sw_arg_kind)sw_random_below(random, 3);
    uint32_t offset = sw_random_below(random, slices);
    if (style < 4) {
        return sw_arg_range(SW_ARG_OUT, CACHE, (*next)++ % slices, 1);
    }
    if (style < 6) {
        return sw_arg_range(kind, TOKEN, offset % 4, 1);
    }
    return sw_arg_range(style == 6 ? SW_ARG_IN : kind, CACHE, offset, sw_random_below(random, slices - offset + 1));
}

static bool conflict(const sw_task *a, const sw_task *b) {
    bool found = false;
    for (const sw_arg *x = a->args; x < a->args + a->arg_count; x++) {
        for (const sw_arg *y = b->args; y < b->args + b->arg_count; y++) {
            found |= x->index == y->index && (x->kind != SW_ARG_IN || y->kind != SW_ARG_IN) && x->bytes > 0 &&
                     y->bytes > 0 && x->offset < y->offset + y->bytes && y->offset < x->offset + x->bytes;
        }
    }
    return found;
}

static void check_order(const sw_graph *graph) {
    static bool before[RANDOM_TASKS][RANDOM_TASKS];
    uint32_t faults = 0;
    for (uint32_t task = 0; task < RANDOM_TASKS; task++) {
        uint32_t count;
        const uint32_t *earlier = sw_graph_predecessors(graph, task, &count);
        for (uint32_t other = 0; other < task; other++) {
            bool conflicts = conflict(sw_graph_task(graph, other), sw_graph_task(graph, task));
            before[task][other] = false;
            for (uint32_t i = 0; i < count; i++) {
                faults += earlier[i] == other && !conflicts;
                before[task][other] |= earlier[i] == other || before[earlier[i]][other];
            }
            faults += conflicts && !before[task][other];
        }
    }
    CHECK_EQ(faults, 0);
}

TEST(every_edge_is_a_conflict_and_every_conflict_is_ordered) {
    enum { SLICES = 48 };
    for (uint64_t seed = 0; seed < 300; seed++) {
        sw_random random = {seed};
        sw_builder *builder = start(SLICES);
        for (uint32_t task = 0, next = 0; task < RANDOM_TASKS; task++) {
            sw_arg args[MOST_ARGS];
            uint32_t count = 1 + sw_random_below(&random, 1 + (uint32_t)seed % MOST_ARGS);
            for (uint32_t i = 0; i < count; i++) {
                args[i] = random_arg(&random, SLICES, &next);
            }
            add(builder, task, args, count);
        }
        sw_graph *graph = finish(builder);
        check_order(graph);
        sw_graph_release(graph);
    }
}
