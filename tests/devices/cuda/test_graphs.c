/* Launches in graphs that the loader captures, clones, nests and destroys by itself. */
#include <pthread.h>

#include "abi/registry.h"
#include "tests/devices/cuda/loader.h"

enum { GLOBAL = SW_CU_STREAM_CAPTURE_MODE_GLOBAL, MOST_NODES = 16 };

TEST(the_first_launch_may_be_captured_in_any_mode_and_freezes_its_scalars) {
    for (unsigned mode = GLOBAL; mode <= SW_CU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        loader_open(0);
        cu_graph graph = loader_capture(mode);
        cu_graph_exec exec = loader_instantiate(graph);
        CU(loader.cu.cuGraphDestroy(graph));
        CHECK_EQ(loader_status().admitted, 0);
        for (int i = 0; i < 20; i++) {
            CHECK(loader_computes(exec));
        }
        loader.n.value.i32++;
        CHECK(!loader_computes(exec));
        CHECK(loader_computes(NULL));
        CHECK_EQ(loader_status().admitted, 22);
        CHECK_REFUSED(sw_slot_close(loader.slot, &test_error), SW_BUSY, "diamond");
        CU(loader.cu.cuGraphExecDestroy(exec));
        loader_close();
    }
}

TEST(by_default_a_graph_can_be_cloned_nested_and_instantiated_twice) {
    loader_open(0);
    cu_graph graphs[3] = {loader_capture(GLOBAL)};
    cu_node node;
    if (loader_is_conditional()) {
        CHECK(loader.more.cuGraphClone(&graphs[1], graphs[0]) != SW_CUDA_SUCCESS);
        CU(loader.cu.cuGraphDestroy(graphs[0]));
        loader_close();
        return;
    }
    CU(loader.more.cuGraphClone(&graphs[1], graphs[0]));
    CU(loader.more.cuGraphCreate(&graphs[2], 0));
    CU(loader.cu.cuGraphAddChildGraphNode(&node, graphs[2], NULL, 0, graphs[0]));
    CU(loader.cu.cuGraphAddChildGraphNode(&node, graphs[2], (cu_node[]){node}, 1, graphs[1]));
    cu_graph_exec execs[] = {loader_instantiate(graphs[0]), loader_instantiate(graphs[0]),
                             loader_instantiate(graphs[1]), loader_instantiate(graphs[2])};
    for (size_t i = 0; i < SW_COUNT_OF(graphs); i++) {
        CU(loader.cu.cuGraphDestroy(graphs[i]));
    }
    for (size_t i = 0; i < SW_COUNT_OF(execs); i++) {
        CHECK_REFUSED(sw_slot_unregister(loader.slot, loader.callable, &test_error), SW_BUSY, "stale replay");
        CHECK(loader_computes(execs[i]));
        CU(loader.cu.cuGraphExecDestroy(execs[i]));
    }
    CHECK_EQ(loader_status().admitted, 5);
    loader_close();
}

/* How many of the graph's own nodes have that type. */
static size_t count_nodes(cu_graph graph, unsigned wanted) {
    cu_node nodes[MOST_NODES];
    size_t count = MOST_NODES;
    size_t found = 0;
    CU(loader.more.cuGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        unsigned type;
        CU(loader.more.cuGraphNodeGetType(nodes[i], &type));
        found += type == wanted;
    }
    return found;
}

TEST(a_replay_copies_nothing_and_adds_two_kernels) {
    for (int ordered = 0; ordered < 2; ordered++) {
        loader_open(ordered ? 0 : SW_CUDA_CALLER_ORDERS);
        cu_graph graph = loader_capture(GLOBAL);
        size_t total = 0;
        size_t own = loader_is_conditional() ? 2 : 5;
        CU(loader.more.cuGraphGetNodes(graph, NULL, &total));
        CHECK_EQ(count_nodes(graph, SW_CU_GRAPH_NODE_TYPE_KERNEL), loader_is_conditional() ? 1 : 5);
        CHECK_EQ(count_nodes(graph, SW_CU_GRAPH_NODE_TYPE_WAIT_EVENT), ordered);
        CHECK_EQ(count_nodes(graph, SW_CU_GRAPH_NODE_TYPE_EVENT_RECORD), ordered);
        CHECK_EQ(total, own + 2 * (size_t)ordered);
        CU(loader.cu.cuGraphDestroy(graph));
        loader_close();
    }
}

typedef struct followed {
    cu_node nodes[2];
    size_t count;
} followed;

/* Notes what the task would follow, and queues nothing. */
static sw_status note_tips(void *context, const sw_kernel_call *call, sw_error *error) {
    followed *seen = (followed *)context + call->task;
    unsigned status;
    const cu_node *tips;
    SW_TRY(SW_CU(&loader.cu, error, cuStreamGetCaptureInfo, call->stream.handle, &status, NULL, NULL, &tips,
                 &seen->count));
    for (size_t i = 0; i < seen->count && i < SW_COUNT_OF(seen->nodes); i++) {
        seen->nodes[i] = tips[i];
    }
    return SW_OK;
}

TEST(independent_tasks_are_parallel_branches) {
    loader_open(0);
    followed seen[3] = {0};
    CHECK_OK(sw_slot_register_callback(loader.slot, loader.plan, note_tips, seen, &loader.callable, &test_error));
    CU(loader.cu.cuGraphDestroy(loader_capture(GLOBAL)));
    CHECK(seen[0].count == 1 && seen[1].count == 1 && seen[0].nodes[0] == seen[1].nodes[0]);
    CHECK(seen[2].count == 2 && seen[2].nodes[0] != seen[2].nodes[1]);
    CHECK(seen[2].nodes[0] != seen[0].nodes[0] && seen[2].nodes[1] != seen[0].nodes[0]);
    loader_close();
}

TEST(the_callers_later_work_waits_for_every_last_task) {
    loader_open(0);
    CHECK_OK(loader_use(test_plan("x:input 256; y:output 256; low kernel add grid 1x1x1 in x in x out y[0+4];"
                                  "high kernel add grid 1x1x1 in x in x out y[4+4]")));
    loader.args.scalar_count = 0;
    cu_address x = (uintptr_t)loader.tensors[0].address;
    cu_address y = (uintptr_t)loader.tensors[1].address;
    cu_graph graph;
    CU(loader.cu.cuStreamBeginCapture(loader.stream, GLOBAL));
    CHECK_OK(loader_launch());
    CU(loader.cu.cuMemcpyDtoDAsync(y + 8, y, 8, loader.stream));
    CU(loader.cu.cuStreamEndCapture(loader.stream, &graph));
    cu_graph_exec exec = loader_instantiate(graph);
    for (uint32_t round = 1; round < 200; round++) {
        uint32_t copied[2];
        CU(loader.cu.cuMemcpyHtoDAsync(x, &round, sizeof round, loader.stream));
        CU(loader.cu.cuGraphLaunch(exec, loader.stream));
        CU(loader.cu.cuMemcpyDtoHAsync(copied, y + 8, sizeof copied, loader.stream));
        CU(loader.cu.cuStreamSynchronize(loader.stream));
        CHECK(copied[0] == 2 * round && copied[1] == 2 * round);
    }
    CU(loader.cu.cuGraphExecDestroy(exec));
    CU(loader.cu.cuGraphDestroy(graph));
    loader_close();
}

/* Does the diamond's tasks as copies from x to y, each half on a stream of its own, and joins those. */
static sw_status copy_in_halves(void *context, const sw_kernel_call *call, sw_error *error) {
    const sw_stream *sides = context;
    sw_event event;
    char *to = call->args[call->task == 2 ? 2 : 1].address;
    const char *from = call->args[0].address;
    SW_TRY(sw_event_create(call->stream.device, &event, error));
    SW_TRY(sw_event_record(event, call->stream, error));
    SW_TRY(sw_stream_wait(sides[call->task], event, error));
    SW_TRY(sw_stream_copy(sides[call->task], to, from, LOADER_BYTES / 2, error));
    SW_TRY(sw_stream_copy(call->stream, to + LOADER_BYTES / 2, from + LOADER_BYTES / 2, LOADER_BYTES / 2, error));
    SW_TRY(sw_event_record(event, sides[call->task], error));
    SW_TRY(sw_stream_wait(call->stream, event, error));
    sw_event_destroy(event);
    return SW_OK;
}

TEST(a_task_waits_for_every_branch_that_a_callback_forked) {
    loader_open(0);
    sw_stream sides[3];
    sw_capture capture;
    sw_stream caller = sw_cuda_stream(loader.device, loader.stream);
    for (int i = 0; i < 3; i++) {
        CHECK_OK(sw_stream_create(loader.device, SW_STREAM_CALLER, &sides[i], &test_error));
    }
    CHECK_OK(sw_slot_register_callback(loader.slot, loader.plan, copy_in_halves, sides, &loader.callable, &test_error));
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(loader_launch());
    CHECK_OK(sw_capture_end(caller, &capture, &test_error));
    for (int round = 0; round < 50; round++) {
        char x[LOADER_BYTES];
        char y[LOADER_BYTES];
        memset(x, round, sizeof x);
        CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_DEVICE, loader.tensors[0].address, x, sizeof x, &test_error));
        CHECK_OK(sw_capture_replay(capture, caller, &test_error));
        CHECK_OK(sw_stream_synchronize(caller, &test_error));
        CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_HOST, y, loader.tensors[1].address, sizeof y, &test_error));
        CHECK(memcmp(x, y, sizeof x) == 0);
    }
    sw_capture_destroy(capture);
    for (int i = 0; i < 3; i++) {
        sw_stream_destroy(sides[i]);
    }
    loader_close();
}

TEST(as_on_the_simulator_a_slot_closes_as_soon_as_its_capture_is_gone) {
    loader_open(0);
    sw_capture capture;
    sw_stream caller = sw_cuda_stream(loader.device, loader.stream);
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(loader_launch());
    CHECK_OK(sw_capture_end(caller, &capture, &test_error));
    for (int i = 0; i < 10; i++) {
        CHECK_OK(sw_capture_replay(capture, caller, &test_error));
    }
    sw_capture_destroy(capture);
    if (loader.controls != NULL) {
        CHECK_REFUSED(sw_slot_close(loader.slot, &test_error), SW_BUSY, "replays finish");
    }
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    CHECK_OK(sw_slot_close(loader.slot, &test_error));
    loader.slot = NULL;
    loader_close();
}

TEST(unregistering_waits_for_the_replays_of_a_loaders_own_graph_or_is_refused) {
    for (int ordered = 0; ordered < 2; ordered++) {
        loader_open(ordered ? 0 : SW_CUDA_CALLER_ORDERS);
        cu_graph graph = loader_capture(GLOBAL);
        cu_graph_exec exec = loader_instantiate(graph);
        for (int i = 0; i < 3; i++) {
            CU(loader.cu.cuGraphLaunch(exec, loader.stream));
        }
        bool can_wait = ordered && loader_is_conditional();
        CHECK_REFUSED(sw_slot_unregister(loader.slot, loader.callable, &test_error), can_wait ? SW_OK : SW_BUSY,
                      can_wait ? "" : "a capture refers");
        CU(loader.cu.cuStreamSynchronize(loader.stream));
        CHECK_EQ(loader_status().admitted, 3);
        CU(loader.cu.cuGraphExecDestroy(exec));
        CU(loader.cu.cuGraphDestroy(graph));
        loader_close();
    }
}

TEST(the_default_stream_is_used_only_if_it_is_the_callers) {
    loader_open_driver();
    long uses = loader.controls != NULL ? loader.controls->default_stream_uses : 0;
    loader_close();
    loader_open(0);
    CHECK(loader_computes(NULL));
    CHECK_EQ(loader_status().admitted, 1);
    CHECK(loader.controls == NULL || loader.controls->default_stream_uses == uses);
    cu_stream own = loader.stream;
    loader.stream = NULL;
    CHECK(loader_computes(NULL));
    loader.stream = own;
    loader_close();
}

static uint32_t exchange_busy(char *arena, const sw_layout *layout, uint32_t value) {
    char *word = arena + layout->regions[SW_REGION_REGISTRY].offset + offsetof(sw_registry, status.busy);
    uint32_t former;
    CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_HOST, &former, word, sizeof former, &test_error));
    CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_DEVICE, word, &value, sizeof value, &test_error));
    return former;
}

TEST(a_run_that_waits_too_long_for_the_slot_is_reported) {
    loader_open(0);
    sw_layout layout = test_layout(&loader.plan, 1);
    sw_slot_blocks blocks = {sizeof blocks, .heap_bytes = layout.heap_bytes, .arena_bytes = layout.arena_bytes};
    CHECK_OK(sw_device_allocate(loader.device, layout.heap_bytes, layout.alignment, 0, &blocks.heap, &test_error));
    CHECK_OK(sw_device_allocate(loader.device, layout.arena_bytes, layout.alignment, 0, &blocks.arena, &test_error));
    CHECK_OK(sw_slot_close(loader.slot, &test_error));
    CHECK_OK(sw_slot_prepare_in(loader.device, &layout, NULL, &blocks, &loader.slot, &test_error));
    CHECK_OK(sw_slot_register(loader.slot, loader.plan, &loader.callable, &test_error));
    cu_graph graph = loader_capture(GLOBAL);
    cu_graph_exec exec = loader_instantiate(graph);

    CHECK_EQ(exchange_busy(blocks.arena, &layout, 1), 0);
    CHECK_EQ(loader_computes(exec), !loader_is_conditional());
    CHECK_REFUSED(sw_slot_check(loader.slot, &test_error), SW_BUSY, "refused 1 launch");
    CHECK_EQ(exchange_busy(blocks.arena, &layout, 0), 1);
    CHECK(loader_computes(exec));
    CHECK_OK(sw_slot_check(loader.slot, &test_error));
    CU(loader.cu.cuGraphExecDestroy(exec));
    CU(loader.cu.cuGraphDestroy(graph));
    loader_close();
}

enum { LANES = 3, ROUNDS = 50 };

typedef struct lane {
    sw_stream stream;
    sw_tensor tensors[2];
    sw_launch_args args;
    sw_capture capture; /* all zeros in the lane that launches */
    uint32_t input;
    int right;
} lane;

/* The thread has no current context. */
static void *run_lane(void *started) {
    lane *own = started;
    for (int round = 0; round < ROUNDS; round++, own->input++) {
        uint32_t y = 0;
        bool ran = sw_device_copy(loader.device, SW_COPY_TO_DEVICE, own->tensors[0].address, &own->input, 4, NULL) == 0;
        ran &= (own->capture.handle != NULL
                    ? sw_capture_replay(own->capture, own->stream, NULL)
                    : sw_slot_launch(loader.slot, loader.callable, &own->args, own->stream, NULL)) == SW_OK;
        ran &= sw_stream_synchronize(own->stream, NULL) == SW_OK;
        ran &= sw_device_copy(loader.device, SW_COPY_TO_HOST, &y, own->tensors[1].address, 4, NULL) == SW_OK;
        own->right += ran && y == 6 * own->input + 8;
    }
    return NULL;
}

static void open_lane(lane *made, uint32_t index) {
    *made = (lane){.args = loader.args, .input = index * 1000};
    made->args.tensors = made->tensors;
    CHECK_OK(sw_stream_create(loader.device, SW_STREAM_CALLER, &made->stream, &test_error));
    for (int i = 0; i < 2; i++) {
        made->tensors[i] = loader.tensors[i];
        CHECK_OK(sw_device_allocate(loader.device, LOADER_BYTES, 8, 0, &made->tensors[i].address, &test_error));
    }
    if (index > 0) {
        CHECK_OK(sw_capture_begin(made->stream, SW_CAPTURE_GLOBAL, &test_error));
        CHECK_OK(sw_slot_launch(loader.slot, loader.callable, &made->args, made->stream, &test_error));
        CHECK_OK(sw_capture_end(made->stream, &made->capture, &test_error));
    }
}

TEST(threads_that_launch_and_replay_take_turns_by_events_alone) {
    loader_open(0);
    long pauses = loader.controls != NULL ? loader.controls->pauses : 0;
    lane lanes[LANES];
    pthread_t threads[LANES];
    for (uint32_t i = 0; i < LANES; i++) {
        open_lane(&lanes[i], i);
    }
    for (int i = 0; i < LANES; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, run_lane, &lanes[i]), 0);
    }
    for (int i = 0; i < LANES; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < LANES; i++) {
        CHECK_EQ(lanes[i].right, ROUNDS);
        sw_capture_destroy(lanes[i].capture);
        sw_stream_destroy(lanes[i].stream);
    }
    CHECK_EQ(loader_status().admitted, LANES * ROUNDS);
    CHECK(loader.controls == NULL || loader.controls->pauses == pauses);
    loader_close();
}
