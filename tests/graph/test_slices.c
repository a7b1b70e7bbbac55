/* Edges on a buffer that is cut into many slices, where implied ones are left out. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "slotwise/builder.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

enum { CACHE, TOKENS };
enum { LANES = 8, MOST_TASKS = 4096, NO_LANE = LANES };

/* A task on the cache. Those of one lane form a chain, as each updates the lane's token. */
typedef struct step {
    sw_arg ranges[2];
    uint32_t lane;
    uint32_t after; /* one more than the task, or 0 */
} step;

static struct {
    uint32_t slices;
    sw_buffer_kind kind;
    uint32_t count;
    step steps[MOST_TASKS];
    uint32_t join_count; /* as last checked */
} script;

static void start(uint32_t slices) {
    script.slices = slices;
    script.kind = SW_BUFFER_STATE;
    script.count = 0;
}

static step *add(sw_arg_kind kind, uint32_t first, uint32_t slices, uint32_t lane) {
    script.steps[script.count] =
        (step){{sw_arg_range(kind, CACHE, first, slices), sw_arg_range(kind, CACHE, 0, 0)}, lane};
    return &script.steps[script.count++];
}

static sw_status declare(sw_builder *builder, sw_graph **out_graph) {
    const sw_buffer buffers[] = {{sizeof(sw_buffer), script.kind, "cache", script.slices},
                                 {sizeof(sw_buffer), SW_BUFFER_STATE, "tokens", LANES}};
    for (size_t i = 0; i < SW_COUNT_OF(buffers); i++) {
        SW_TRY(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffers[i], NULL, &test_error));
    }
    for (uint32_t t = 0; t < script.count; t++) {
        const step *next = &script.steps[t];
        char name[16];
        char after[16];
        (void)snprintf(name, sizeof name, "t%u", t + 1);
        (void)snprintf(after, sizeof after, "t%u", next->after);
        const sw_arg args[] = {next->ranges[0], next->ranges[1],
                               sw_arg_range(SW_ARG_INOUT, TOKENS, next->lane, next->lane != NO_LANE)};
        sw_task task = {sizeof task, 3, name, "k", NULL, args, NULL, (const char *[]){after}, next->after > 0};
        SW_TRY(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    }
    return sw_builder_finish(builder, out_graph, &test_error);
}

static sw_status build(const sw_allocator *allocator, sw_graph **out_graph) {
    sw_builder *builder;
    SW_TRY(sw_builder_create(allocator, &builder, &test_error));
    sw_status status = declare(builder, out_graph);
    sw_builder_destroy(builder);
    return status;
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

static bool must_precede(const sw_graph *graph, uint32_t earlier, uint32_t later) {
    return script.steps[later].after == earlier + 1 ||
           conflict(sw_graph_task(graph, earlier), sw_graph_task(graph, later));
}

/* Checks that every edge is called for, and that every pair that calls for one is ordered. Answers the edge count. */
static uint32_t check_script(void) {
    static uint64_t before[MOST_TASKS][MOST_TASKS / 64];
    sw_graph *graph;
    CHECK_OK(build(NULL, &graph));
    uint32_t edge_count = sw_graph_get_info(graph)->node_edge_count;
    script.join_count = sw_graph_get_info(graph)->node_count - script.count;
    uint32_t faults = 0;
    for (uint32_t task = 0; task < script.count; task++) {
        uint32_t count;
        const uint32_t *earlier = sw_graph_predecessors(graph, task, &count);
        memset(before[task], 0, sizeof before[task]);
        for (uint32_t i = 0; i < count; i++) {
            faults += !must_precede(graph, earlier[i], task);
            before[task][earlier[i] / 64] |= 1ULL << earlier[i] % 64;
            for (uint32_t word = 0; word <= earlier[i] / 64; word++) {
                before[task][word] |= before[earlier[i]][word];
            }
        }
        for (uint32_t other = 0; other < task; other++) {
            faults += (before[task][other / 64] >> other % 64 & 1) == 0 && must_precede(graph, other, task);
        }
    }
    CHECK_EQ(faults, 0);
    sw_graph_release(graph);
    return edge_count;
}

/* An edge for every conflict would be hundreds for each task. */
enum { N = 1000 };

static void write_tiles(uint32_t lanes) {
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_OUT, i, 1, lanes > 0 ? i % lanes : NO_LANE);
    }
}

static void read_all(uint32_t lanes) {
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_IN, 0, N, lanes > 0 ? i % lanes : NO_LANE);
    }
}

TEST(a_cache_that_is_filled_and_read_at_every_step_is_a_chain) {
    enum { GROWING, STATIC, PAGED };
    for (int kind = GROWING; kind <= PAGED; kind++) {
        start(N);
        /* Reading all of it orders the steps; otherwise a token does. */
        uint32_t lane = kind == GROWING ? 0 : NO_LANE;
        for (uint32_t i = 0; i < N; i++) {
            add(SW_ARG_OUT, kind == PAGED ? i * 617 % N : i, 1, lane);
            add(SW_ARG_IN, 0, kind == GROWING ? i + 1 : N, lane);
        }
        CHECK(check_script() <= 3 * N);
        CHECK(script.join_count == 0 && (kind == PAGED || check_script() == 2 * N - 1));
    }
}

TEST(steps_after_a_parallel_prefill_wait_for_it_once) {
    start(2 * N);
    write_tiles(0);
    for (uint32_t i = N; i < 2 * N; i++) {
        add(SW_ARG_OUT, i, 1, 0);
        add(SW_ARG_IN, 0, i + 1, 0);
    }
    CHECK(check_script() <= 12 * N);
}

TEST(each_chain_of_readers_waits_for_the_tiles_once_and_is_waited_for_once) {
    for (uint32_t lanes = 1; lanes <= LANES; lanes *= LANES) {
        start(N);
        write_tiles(0);
        read_all(lanes);
        write_tiles(0);
        CHECK(check_script() <= (2 * lanes + 5) * N);
    }
}

TEST(readers_that_after_chains_wait_for_the_tiles_once) {
    start(N);
    write_tiles(0);
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_IN, 0, N, NO_LANE)->after = i > 0 ? N + i : 0;
    }
    CHECK(check_script() <= 3 * N);
}

TEST(a_reader_on_a_side_branch_stands_for_its_chain) {
    start(N);
    write_tiles(0);
    for (uint32_t i = 0; i < N / 2; i++) {
        uint32_t lane = i % 2;
        uint32_t fork = (uint32_t)(add(SW_ARG_IN, 0, 0, lane) - script.steps);
        add(SW_ARG_IN, 0, N, NO_LANE)->after = fork + 1;
        add(SW_ARG_IN, 0, 0, lane);
        add(SW_ARG_IN, 0, 0, lane);
        add(SW_ARG_IN, 0, 0, lane)->after = fork + 2;
    }
    CHECK(check_script() <= 6 * N);
}

TEST(independent_readers_wait_for_the_end_of_each_chain_of_writers) {
    for (uint32_t lanes = 1; lanes <= LANES; lanes *= LANES) {
        start(N);
        write_tiles(lanes);
        read_all(0);
        CHECK(check_script() <= (2 * lanes + 1) * N);
    }
    start(2 * N);
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_OUT, i, 2 * (N - i), NO_LANE);
    }
    read_all(0);
    CHECK(check_script() <= 2 * N);
}

TEST(writers_on_a_side_chain_that_a_longer_one_feeds_are_known_to_be_ordered) {
    start(N);
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_IN, 0, 0, 0);
        add(SW_ARG_IN, 0, 0, 0);
        add(SW_ARG_OUT, i, 1, 1)->after = 3 * i + 2;
    }
    read_all(0);
    CHECK(check_script() <= 13 * N);
}

TEST(a_reader_stands_only_for_the_slices_that_it_read) {
    start(N);
    write_tiles(0);
    for (uint32_t i = 1; i <= N / 2; i++) {
        add(SW_ARG_IN, N / 2 - i, 2 * i, 0);
    }
    write_tiles(0);
    CHECK(check_script() <= 50 * N);
}

TEST(many_such_chains_cost_a_reader_a_few_edges_each) {
    enum { CHAINS = 18, LENGTH = 56 };
    start(CHAINS * (LENGTH + 1));
    for (uint32_t i = 0; i < CHAINS * LENGTH; i++) {
        add(SW_ARG_IN, 0, 0, 0);
        add(SW_ARG_IN, 0, 0, 0);
        step *write = add(SW_ARG_OUT, i + i / LENGTH, 1, NO_LANE);
        write->after = 3 * i + 2;
        write->ranges[1] = sw_arg_range(SW_ARG_INOUT, CACHE, (i / LENGTH + 1) * (LENGTH + 1) - 1, 1);
    }
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_IN, 0, script.slices, NO_LANE);
    }
    CHECK(check_script() <= 10 * CHAINS * N);
}

TEST(a_wide_read_of_a_temp_is_refused_if_one_slice_is_unwritten) {
    sw_graph *graph;
    start(N + 1);
    script.kind = SW_BUFFER_TEMP;
    write_tiles(0);
    step *read = add(SW_ARG_IN, 0, N, NO_LANE);
    check_script();
    read->ranges[0].bytes++;
    read_all(0);
    script.steps[script.count++] = *read;
    read->ranges[0].bytes--;
    add(SW_ARG_IN, N, 1, NO_LANE); /* the same fault, later and narrow */
    CHECK_REFUSED(build(NULL, &graph), SW_INVALID_ARGUMENT, "task \"t2002\" reads bytes [0, 1001)");
}

static void scatter(uint32_t slices) {
    sw_random random = {1};
    start(slices);
    for (uint32_t i = 0; i < slices; i++) {
        add(SW_ARG_OUT, sw_random_below(&random, slices), 1, NO_LANE);
        uint32_t first = sw_random_below(&random, slices);
        add(SW_ARG_IN, first, 1 + sw_random_below(&random, slices - first), NO_LANE);
    }
}

TEST(scattered_writes_and_long_reads_have_few_edges) {
    scatter(2 * N);
    CHECK(check_script() <= 60 * N);
}

TEST(independent_readers_of_independent_tiles_pass_through_one_join) {
    start(N);
    write_tiles(0);
    read_all(0);
    CHECK(check_script() == 2 * N && script.join_count == 1);
}

TEST(a_join_that_would_save_few_edges_is_not_made) {
    const uint32_t cases[][3] = {{16, 16, 0}, {17, 17, 1}, {8, N, 0}, {N, 8, 0}, {9, N, 1}};
    for (size_t c = 0; c < SW_COUNT_OF(cases); c++) {
        start(cases[c][0]);
        for (uint32_t i = 0; i < cases[c][0] + cases[c][1]; i++) {
            (void)(i < script.slices ? add(SW_ARG_OUT, i, 1, NO_LANE) : add(SW_ARG_IN, 0, script.slices, NO_LANE));
        }
        CHECK_EQ(check_script(), cases[c][2] > 0 ? cases[c][0] + cases[c][1] : cases[c][0] * cases[c][1]);
        CHECK_EQ(script.join_count, cases[c][2]);
    }
}

TEST(tiles_that_are_written_again_wait_for_their_readers_through_a_join) {
    start(N);
    for (int round = 0; round < 2; round++) {
        write_tiles(0);
        read_all(0);
    }
    CHECK(check_script() <= 7 * N && script.join_count == 3);
}

TEST(independent_readers_of_a_sliding_window_take_a_logarithmic_number_of_edges) {
    start(N);
    write_tiles(0);
    for (uint32_t i = 0; i < N; i++) {
        add(SW_ARG_IN, i / 2, N / 2 + i % 2, NO_LANE);
    }
    CHECK(check_script() <= 25 * N);
}

/* Mostly single slices written and long ranges read, so that ordered runs of writers arise, and are then cut. */
static sw_arg random_range(sw_random *random, uint32_t *next) {
    uint32_t style = sw_random_below(random, 32);
    uint32_t first = sw_random_below(random, script.slices);
    if (style < 20) {
        return sw_arg_range(SW_ARG_OUT, CACHE, style < 16 ? (*next)++ % script.slices : first, 1);
    }
    sw_arg_kind kind = style < 31 ? SW_ARG_IN : (sw_arg_kind)sw_random_below(random, 3);
    return style < 24 ? sw_arg_range(kind, CACHE, 0, script.slices)
                      : sw_arg_range(kind, CACHE, first, sw_random_below(random, script.slices - first + 1));
}

TEST(every_edge_is_a_conflict_and_every_conflict_is_ordered) {
    for (uint32_t seed = 0; seed < 200; seed++) {
        sw_random random = {seed};
        start(16 + seed);
        /* Runs of reads alone leave the writers as they are, so that what a node remembers gets used. */
        for (uint32_t next = 0, reads_only = 0; script.count < 500; reads_only ^= sw_random_below(&random, 60) == 0) {
            step *made =
                add(SW_ARG_IN, 0, 0, sw_random_below(&random, 2) == 0 ? script.count % (1 + seed % LANES) : NO_LANE);
            for (uint32_t i = 0; i <= seed % 2; i++) {
                made->ranges[i] = random_range(&random, &next);
                made->ranges[i].kind = reads_only ? SW_ARG_IN : made->ranges[i].kind;
                made->ranges[i].bytes *= reads_only || seed % 5 > 1 || made->ranges[i].kind != SW_ARG_IN;
            }
            made->after = sw_random_below(&random, 8) == 0 ? sw_random_below(&random, script.count) : 0;
        }
        check_script();
    }
}

static sw_status build_and_release(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_graph *graph;
    SW_TRY(build(allocator, &graph));
    sw_graph_release(graph);
    return SW_OK;
}

TEST(every_allocation_may_fail) {
    scatter(50);
    test_every_allocation_failure(build_and_release, NULL);
}
