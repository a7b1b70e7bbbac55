/* Where the double is stricter than a real driver has to be. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/devices/cuda/loader.h"

static const sw_cuda_driver *const cu = &loader.cu;

TEST(the_host_cannot_read_device_memory) {
    loader_open(0);
    CHECK(loader_computes(NULL));
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    CHECK_EQ(write(ends[1], "", 1), 1);
    CHECK_EQ(write(ends[1], loader.tensors[1].address, 1), -1);
    close(ends[0]);
    close(ends[1]);
    loader_close();
}

TEST(it_exports_no_call_by_its_plain_name_or_with_a_signature_that_has_moved) {
    loader_open_driver();
    void *address;
    CHECK(dlsym(dlopen(TEST_CUDA_DOUBLE, RTLD_NOW), "cuMemAlloc") == NULL);
    CHECK_OK(sw_cuda_driver_find(cu, "cuGraphAddNode", 12020, &address, &test_error));
    CHECK_REFUSED(sw_cuda_driver_find(cu, "cuGraphAddNode", 12030, &address, &test_error), SW_UNAVAILABLE,
                  "cuGraphAddNode");
    loader_close();
}

TEST(nothing_loads_or_replays_during_a_capture) {
    loader_open(0);
    cu_graph graph = loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu_graph_exec exec = loader_instantiate(graph);
    CU(cu->cuGraphDestroy(graph));
    cu_function unloaded;
    cu_module module;
    CU(cu->cuModuleGetFunction(&unloaded, loader.module, "mixed"));
    for (int deed = 0; deed < 3; deed++) {
        CU(cu->cuStreamBeginCapture(loader.stream, SW_CU_STREAM_CAPTURE_MODE_RELAXED));
        CHECK_EQ(deed == 0   ? cu->cuModuleLoadDataEx(&module, "", 0, NULL, NULL)
                 : deed == 1 ? cu->cuLaunchKernel(unloaded, 1, 1, 1, 1, 1, 1, 0, loader.stream, NULL, NULL)
                             : cu->cuGraphLaunch(exec, loader.stream),
                 SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        CHECK_EQ(cu->cuStreamEndCapture(loader.stream, &graph), SW_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        CHECK(graph == NULL);
    }
    CHECK(loader_computes(exec));
    CU(cu->cuGraphExecDestroy(exec));
    loader_close();
}

/* Two copies write one byte, and the last to run wins. */
static unsigned winners(bool ordered) {
    cu_address bytes = (uintptr_t)loader.tensors[0].address;
    cu_graph graph;
    cu_node nodes[2];
    size_t count = 2;
    CU(cu->cuMemcpyHtoDAsync(bytes, "\0\1\2", 3, loader.stream));
    CU(cu->cuStreamBeginCapture(loader.stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL));
    CU(cu->cuMemcpyDtoDAsync(bytes, bytes + 1, 1, loader.stream));
    CU(cu->cuStreamUpdateCaptureDependencies(loader.stream, NULL, 0,
                                             ordered ? 0 : SW_CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    CU(cu->cuMemcpyDtoDAsync(bytes, bytes + 2, 1, loader.stream));
    CU(cu->cuStreamEndCapture(loader.stream, &graph));
    CU(loader.more.cuGraphGetNodes(graph, nodes, &count));
    CHECK_EQ(cu->cuGraphAddEmptyNode(&nodes[1], graph, (cu_node[]){nodes[0], nodes[0]}, 2),
             SW_CUDA_ERROR_INVALID_VALUE);
    cu_graph_exec exec = loader_instantiate(graph);
    unsigned seen = 0;
    for (int i = 0; i < 64; i++) {
        uint8_t winner;
        CU(cu->cuGraphLaunch(exec, loader.stream));
        CU(cu->cuMemcpyDtoHAsync(&winner, bytes, 1, loader.stream));
        seen |= winner;
    }
    CU(cu->cuGraphExecDestroy(exec));
    CU(cu->cuGraphDestroy(graph));
    return seen;
}

TEST(nodes_run_in_every_order_that_their_edges_allow) {
    loader_open_device(0);
    CHECK_EQ(winners(true), 2);
    CHECK_EQ(winners(false), 1 | 2);
    loader_close();
}

TEST(work_runs_only_when_somebody_waits_and_a_destructor_later_still) {
    loader_open(0);
    cu_graph graph = loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu_graph_exec exec = loader_instantiate(graph);
    CU(cu->cuGraphLaunch(exec, loader.stream));
    CU(cu->cuGraphExecDestroy(exec));
    CU(cu->cuGraphDestroy(graph));
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    CHECK_REFUSED(sw_slot_close(loader.slot, &test_error), SW_BUSY, "replays finish");
    loader.controls->hold_destructors = true;
    CHECK_EQ(loader_status().admitted, 1);
    CHECK_REFUSED(sw_slot_close(loader.slot, &test_error), SW_BUSY, "capture");
    loader.controls->hold_destructors = false;
    loader_close();
}

/* The report's steps: a capture into a body is invalidated, and both captures are ended. */
static void end_both_captures(bool invalidated, bool body_first) {
    cu_conditional_params params = {SW_CU_GRAPH_NODE_TYPE_CONDITIONAL, .body_count = 1, .context = loader.context};
    cu_stream streams[2] = {loader.stream};
    unsigned status;
    cu_graph graph;
    cu_node node;
    CU(cu->cuStreamCreate(&streams[1], SW_CU_STREAM_NON_BLOCKING));
    CU(cu->cuStreamBeginCapture(streams[0], SW_CU_STREAM_CAPTURE_MODE_RELAXED));
    CU(cu->cuStreamGetCaptureInfo(streams[0], &status, NULL, &graph, NULL, NULL));
    CU(cu->cuGraphConditionalHandleCreate(&params.handle, graph, loader.context, 0, 0));
    CU(cu->cuGraphAddNode(&node, graph, NULL, 0, (void *)&params));
    CU(loader.more.cuStreamBeginCaptureToGraph(streams[1], params.bodies[0], NULL, NULL, 0,
                                               SW_CU_STREAM_CAPTURE_MODE_RELAXED));
    CHECK(!invalidated || loader.more.cuCtxSynchronize() != SW_CUDA_SUCCESS);
    (void)cu->cuStreamEndCapture(streams[body_first], &graph);
    (void)cu->cuStreamEndCapture(streams[!body_first], &graph);
}

TEST(a_failed_capture_into_a_body_is_a_crash_whichever_capture_ends_first) {
    loader_open_driver();
    for (int run = 0; run < 4; run++) {
        bool invalidated = run >= 2;
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0});
            end_both_captures(invalidated, run % 2 == 1);
            _exit(0);
        }
        int status;
        CHECK_EQ(waitpid(child, &status, 0), child);
        CHECK(invalidated ? WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT : status == 0);
    }
    loader_close();
}
