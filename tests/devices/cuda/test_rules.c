/* The driver's rules of capture, with no Slotwise in between. On the double this shows that it enforces them; on a GPU,
 * that they are the real ones. */
#include <pthread.h>

#include "tests/devices/cuda/loader.h"

enum {
    GLOBAL = SW_CU_STREAM_CAPTURE_MODE_GLOBAL,
    THREAD_LOCAL = SW_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    RELAXED = SW_CU_STREAM_CAPTURE_MODE_RELAXED
};

static const sw_cuda_driver *const cu = &loader.cu;
static cu_stream origin, side;
static cu_event event;

/* cuda.h seldom says which call gives which code, so from a real driver any failure will do. */
#define REFUSED(call, code)                                                                                            \
    (loader.controls != NULL ? CHECK_EQ(call, SW_CUDA_ERROR_##code) : CHECK((call) != SW_CUDA_SUCCESS))

static void open_streams(void) {
    loader_open_driver();
    CU(cu->cuStreamCreate(&origin, SW_CU_STREAM_NON_BLOCKING));
    CU(cu->cuStreamCreate(&side, SW_CU_STREAM_NON_BLOCKING));
    CU(cu->cuEventCreate(&event, SW_CU_EVENT_DISABLE_TIMING));
}

static void close_streams(void) {
    CU(cu->cuEventDestroy(event));
    CU(cu->cuStreamDestroy(side));
    CU(cu->cuStreamDestroy(origin));
    loader_close();
}

static unsigned status_of(cu_stream stream) {
    unsigned status;
    CU(cu->cuStreamGetCaptureInfo(stream, &status, NULL, NULL, NULL, NULL));
    return status;
}

static cu_result end(cu_stream stream) {
    cu_graph graph = NULL;
    cu_result result = cu->cuStreamEndCapture(stream, &graph);
    return result == SW_CUDA_SUCCESS ? cu->cuGraphDestroy(graph) : result;
}

static void hand_over(cu_stream from, cu_stream to) {
    CU(cu->cuEventRecordWithFlags(event, from, 0));
    CU(cu->cuStreamWaitEvent(to, event, 0));
}

static cu_address allocated;

static void *allocate(void *out_result) {
    cu_context popped;
    cu->cuCtxPushCurrent(loader.context);
    *(cu_result *)out_result = cu->cuMemAlloc(&allocated, 1);
    cu->cuCtxPopCurrent(&popped);
    return NULL;
}

static void *end_origin(void *out_result) {
    cu->cuCtxPushCurrent(loader.context);
    *(cu_result *)out_result = end(origin);
    return NULL;
}

static cu_result on_thread(bool another, void *(*call)(void *)) {
    cu_result result = SW_CUDA_ERROR_UNKNOWN;
    pthread_t thread;
    if (another) {
        CHECK(pthread_create(&thread, NULL, call, &result) == 0 && pthread_join(thread, NULL) == 0);
    } else {
        call(&result);
    }
    return result;
}

TEST(an_allocation_during_a_capture_is_caught_as_the_modes_say) {
    static const struct {
        unsigned capture;
        unsigned thread;
        bool elsewhere;
        bool allowed;
    } cases[] = {{GLOBAL, GLOBAL, false, false},       {GLOBAL, GLOBAL, true, false},
                 {THREAD_LOCAL, GLOBAL, false, false}, {THREAD_LOCAL, GLOBAL, true, true},
                 {RELAXED, GLOBAL, false, true},       {GLOBAL, RELAXED, false, true},
                 {GLOBAL, THREAD_LOCAL, false, false}};
    open_streams();
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        unsigned mode = cases[i].thread;
        CU(cu->cuStreamBeginCapture(origin, cases[i].capture));
        CU(cu->cuThreadExchangeStreamCaptureMode(&mode));
        cu_result result = on_thread(cases[i].elsewhere, allocate);
        CU(cu->cuThreadExchangeStreamCaptureMode(&mode));
        if (cases[i].allowed) {
            CU(result);
            CU(end(origin));
            CU(cu->cuMemFree(allocated));
        } else {
            REFUSED(result, STREAM_CAPTURE_UNSUPPORTED);
            CHECK_EQ(status_of(origin), SW_CU_STREAM_CAPTURE_STATUS_INVALIDATED);
            REFUSED(cu->cuEventRecordWithFlags(event, origin, 0), STREAM_CAPTURE_INVALIDATED);
            REFUSED(end(origin), STREAM_CAPTURE_INVALIDATED);
        }
        CHECK_EQ(status_of(origin), SW_CU_STREAM_CAPTURE_STATUS_NONE);
    }
    close_streams();
}

TEST(an_unjoined_stream_is_caught_and_a_joined_one_stays_until_the_end) {
    open_streams();
    CU(cu->cuMemAlloc(&allocated, 2));
    for (int joined = 0; joined < 2; joined++) {
        CU(cu->cuStreamBeginCapture(origin, GLOBAL));
        hand_over(origin, side);
        CU(cu->cuMemcpyDtoDAsync(allocated, allocated + 1, 1, side));
        if (joined) {
            hand_over(side, origin);
        }
        CHECK_EQ(status_of(side), SW_CU_STREAM_CAPTURE_STATUS_ACTIVE);
        joined ? CU(end(origin)) : REFUSED(end(origin), STREAM_CAPTURE_UNJOINED);
        CHECK_EQ(status_of(side), SW_CU_STREAM_CAPTURE_STATUS_NONE);
    }
    CU(cu->cuMemFree(allocated));
    close_streams();
}

TEST(a_capture_begins_and_ends_only_where_it_may) {
    open_streams();
    REFUSED(cu->cuStreamBeginCapture(SW_CU_STREAM_LEGACY, GLOBAL), STREAM_CAPTURE_UNSUPPORTED);
    CU(cu->cuStreamBeginCapture(origin, RELAXED));
    CU(on_thread(true, end_origin));
    CU(cu->cuStreamBeginCapture(origin, GLOBAL));
    REFUSED(cu->cuStreamBeginCapture(origin, GLOBAL), ILLEGAL_STATE);
    (void)end(origin);
    CU(cu->cuStreamBeginCapture(origin, GLOBAL));
    hand_over(origin, side);
    REFUSED(end(side), STREAM_CAPTURE_UNMATCHED);
    (void)end(origin);
    CU(cu->cuStreamBeginCapture(origin, GLOBAL));
    REFUSED(on_thread(true, end_origin), STREAM_CAPTURE_WRONG_THREAD);
    (void)end(origin);
    close_streams();
}

TEST(an_event_does_not_cross_the_edge_of_a_capture_unless_it_is_external) {
    open_streams();
    CU(cu->cuEventQuery(event));
    CU(cu->cuEventRecordWithFlags(event, side, 0));
    REFUSED(cu->cuStreamWaitEvent(origin, event, SW_CU_EVENT_WAIT_EXTERNAL), ILLEGAL_STATE);
    REFUSED(cu->cuEventRecordWithFlags(event, origin, SW_CU_EVENT_RECORD_EXTERNAL), ILLEGAL_STATE);
    CU(cu->cuStreamBeginCapture(origin, GLOBAL));
    CU(cu->cuStreamWaitEvent(origin, event, SW_CU_EVENT_WAIT_EXTERNAL));
    CU(cu->cuEventRecordWithFlags(event, origin, SW_CU_EVENT_RECORD_EXTERNAL));
    CU(end(origin));
    CU(cu->cuStreamWaitEvent(side, event, 0));

    CU(cu->cuStreamBeginCapture(origin, GLOBAL));
    REFUSED(cu->cuStreamWaitEvent(origin, event, 0), STREAM_CAPTURE_ISOLATION);
    REFUSED(end(origin), STREAM_CAPTURE_INVALIDATED);

    CU(cu->cuStreamBeginCapture(origin, RELAXED));
    CU(cu->cuStreamBeginCapture(side, RELAXED));
    CU(cu->cuEventRecordWithFlags(event, side, 0));
    REFUSED(cu->cuStreamWaitEvent(origin, event, 0), STREAM_CAPTURE_MERGE);
    REFUSED(cu->cuEventQuery(event), CAPTURED_EVENT);
    REFUSED(end(origin), STREAM_CAPTURE_INVALIDATED);
    (void)end(side);
    close_streams();
}

TEST(no_mode_allows_waiting_for_a_capturing_stream_or_its_context) {
    open_streams();
    for (int context = 0; context < 2; context++) {
        CU(cu->cuStreamBeginCapture(origin, RELAXED));
        CU(cu->cuStreamSynchronize(side));
        REFUSED(context ? loader.more.cuCtxSynchronize() : cu->cuStreamSynchronize(origin), STREAM_CAPTURE_UNSUPPORTED);
        REFUSED(end(origin), STREAM_CAPTURE_INVALIDATED);
    }
    close_streams();
}

TEST(a_blocking_streams_capture_forbids_the_default_stream) {
    open_streams();
    CU(cu->cuStreamBeginCapture(origin, RELAXED));
    CU(cu->cuEventRecordWithFlags(event, SW_CU_STREAM_LEGACY, 0));
    CU(end(origin));
    unsigned status;
    CU(cu->cuStreamBeginCapture(loader.stream, RELAXED));
    REFUSED(cu->cuStreamGetCaptureInfo(SW_CU_STREAM_LEGACY, &status, NULL, NULL, NULL, NULL), STREAM_CAPTURE_IMPLICIT);
    CHECK_EQ(status_of(loader.stream), SW_CU_STREAM_CAPTURE_STATUS_ACTIVE);
    REFUSED(cu->cuEventRecordWithFlags(event, SW_CU_STREAM_LEGACY, 0), STREAM_CAPTURE_IMPLICIT);
    REFUSED(end(loader.stream), STREAM_CAPTURE_INVALIDATED);
    close_streams();
}

TEST(a_conditional_node_restricts_its_graph_and_its_body) {
    open_streams();
    cu_graph graph, other;
    cu_graph_exec exec, second;
    cu_node node;
    cu_conditional_params params = {SW_CU_GRAPH_NODE_TYPE_CONDITIONAL, .body_count = 1, .context = loader.context};
    CU(loader.more.cuGraphCreate(&graph, 0));
    CU(loader.more.cuGraphCreate(&other, 0));
    CU(cu->cuGraphConditionalHandleCreate(&params.handle, graph, loader.context, 0, SW_CU_GRAPH_COND_ASSIGN_DEFAULT));
    if (loader.controls != NULL) {
        REFUSED(cu->cuGraphInstantiateWithFlags(&exec, graph, 0), INVALID_VALUE);
    }
    CU(cu->cuGraphAddNode(&node, graph, NULL, 0, (void *)&params));
    CU(cu->cuGraphInstantiateWithFlags(&exec, graph, 0));
    REFUSED(cu->cuGraphInstantiateWithFlags(&second, graph, 0), NOT_SUPPORTED);
    REFUSED(loader.cu.cuGraphAddChildGraphNode(&node, other, NULL, 0, graph), NOT_SUPPORTED);
    CU(cu->cuGraphDestroy(other));
    REFUSED(loader.more.cuGraphClone(&other, graph), NOT_SUPPORTED);
    CU(cu->cuGraphExecDestroy(exec));
    for (int with_event = 0; with_event < 2; with_event++) {
        CU(cu->cuStreamBeginCapture(origin, RELAXED));
        CU(with_event ? cu->cuEventRecordWithFlags(event, origin, SW_CU_EVENT_RECORD_EXTERNAL) : 0);
        CU(cu->cuStreamEndCapture(origin, &other));
        /* A real driver may object only when it instantiates. */
        cu_result result = cu->cuGraphAddChildGraphNode(&node, params.bodies[0], NULL, 0, other);
        result = result != SW_CUDA_SUCCESS ? result : cu->cuGraphInstantiateWithFlags(&exec, graph, 0);
        if (with_event) {
            REFUSED(result, NOT_SUPPORTED);
        } else {
            CU(result);
            CU(cu->cuGraphExecDestroy(exec));
        }
        CU(cu->cuGraphDestroy(other));
    }
    CU(cu->cuGraphDestroy(graph));
    close_streams();
}

TEST(a_call_is_found_by_name_and_version) {
    loader_open_driver();
    void *address = &address;
    unsigned found;
    CU(cu->find("cuNoSuchCall", &address, SW_CUDA_12_0, 0, &found));
    CHECK(address == NULL);
    CU(cu->find("cuFuncLoad", &address, SW_CUDA_12_0, 0, &found));
    CHECK(address == NULL);
    CU(cu->find("cuFuncLoad", &address, SW_CUDA_12_4, 0, &found));
    CHECK(address != NULL);
    REFUSED(cu->find("cuFuncLoad", &address, cu->version + 1000, 0, &found), INVALID_VALUE);
    loader_close();
}
