/* Stream capture, and the calls that it forbids. */
#include "tests/devices/cuda/double/double.h"

static list open_captures;
static list all_captures; /* events remember theirs */
static _Thread_local unsigned thread_mode = SW_CU_STREAM_CAPTURE_MODE_GLOBAL;

cu_result violate(capture *broken, cu_result error) {
    if (broken != NULL) {
        broken->invalid = true;
    }
    return error;
}

cu_result check_unsafe(void) {
    cu_result result = SW_CUDA_SUCCESS;
    for (size_t i = 0; thread_mode != SW_CU_STREAM_CAPTURE_MODE_RELAXED && i < open_captures.count; i++) {
        capture *each = open_captures.items[i];
        bool both_global = each->mode == SW_CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == each->mode;
        bool own = pthread_equal(each->thread, pthread_self()) && each->mode != SW_CU_STREAM_CAPTURE_MODE_RELAXED;
        if (both_global || own) {
            result = violate(each, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
    }
    return result;
}

cu_result forbid_captures(bool blocking_only, cu_result error) {
    cu_result result = SW_CUDA_SUCCESS;
    for (size_t i = 0; i < open_captures.count; i++) {
        capture *each = open_captures.items[i];
        for (size_t at = 0; at < each->streams.count; at++) {
            cu_stream stream = each->streams.items[at];
            if (stream->handle.context == current_context() && (stream->blocking || !blocking_only)) {
                result = violate(each, error);
            }
        }
    }
    return result;
}

cu_result cuThreadExchangeStreamCaptureMode(unsigned *mode) {
    CALL(0);
    REQUIRE(*mode <= SW_CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    unsigned former = thread_mode;
    thread_mode = *mode;
    *mode = former;
    return SW_CUDA_SUCCESS;
}

void join_capture(cu_stream stream, capture *joined, const list *tips) {
    if (stream->capture == NULL) {
        stream->capture = joined;
        list_add(&joined->streams, stream);
    }
    size_t before = stream->tips.count;
    for (size_t i = 0; i < tips->count; i++) {
        if (!list_has(&(list){stream->tips.items, before}, tips->items[i])) {
            list_add(&stream->tips, tips->items[i]);
        }
    }
}

static bool is_default(cu_stream stream) {
    return stream == NULL || stream == SW_CU_STREAM_LEGACY;
}

/* `graph` may be NULL. */
static cu_result begin(cu_stream stream, cu_graph graph, unsigned mode) {
    REQUIRE(!is_default(stream), STREAM_CAPTURE_UNSUPPORTED);
    TRY(check_handle(stream, STREAM));
    REQUIRE(mode <= SW_CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    REQUIRE(stream->capture == NULL && (graph == NULL || !graph->is_capturing), ILLEGAL_STATE);
    capture *begun = zeroed(sizeof *begun);
    *begun = (capture){.id = all_captures.count,
                       .graph = graph != NULL ? graph : make_graph(),
                       .owns_graph = graph == NULL,
                       .mode = mode,
                       .thread = pthread_self()};
    begun->graph->is_capturing = true;
    begun->graph->references++;
    list_add(&open_captures, begun);
    list_add(&all_captures, begun);
    join_capture(stream, begun, &(list){0});
    return SW_CUDA_SUCCESS;
}

cu_result cuStreamBeginCapture(cu_stream stream, unsigned mode) {
    CALL(ORDINARY);
    return begin(stream, NULL, mode);
}

cu_result cuStreamBeginCaptureToGraph(cu_stream stream, cu_graph graph, const cu_node *dependencies,
                                      const cu_edge_data *edges, size_t count, unsigned mode) {
    CALL(ORDINARY);
    REQUIRE(edges == NULL, NOT_SUPPORTED);
    TRY(check_dependencies(graph, dependencies, count));
    TRY(begin(stream, graph, mode));
    join_capture(stream, stream->capture, &(list){(void **)dependencies, count});
    return SW_CUDA_SUCCESS;
}

static void mark(const list *nodes, bool *marks) {
    for (size_t i = 0; i < nodes->count; i++) {
        marks[((cu_node)nodes->items[i])->index] = true;
    }
}

/* Whether the origin follows all that each stream would follow. */
static bool is_joined(const capture *ending) {
    const list *nodes = &ending->graph->nodes;
    bool *followed = zeroed(nodes->count);
    mark(&((cu_stream)ending->streams.items[0])->tips, followed);
    for (size_t i = nodes->count; i-- > 0;) {
        if (followed[i]) {
            mark(&((cu_node)nodes->items[i])->dependencies, followed);
        }
    }
    bool joined = true;
    for (size_t i = 1; i < ending->streams.count; i++) {
        const list *tips = &((cu_stream)ending->streams.items[i])->tips;
        for (size_t at = 0; at < tips->count; at++) {
            joined &= followed[((cu_node)tips->items[at])->index];
        }
    }
    free(followed);
    return joined;
}

static void close_capture(capture *ending, bool failed) {
    for (size_t i = 0; i < ending->streams.count; i++) {
        cu_stream member = ending->streams.items[i];
        member->capture = NULL;
        list_clear(&member->tips);
    }
    list_clear(&ending->streams);
    list_remove(&open_captures, ending);
    cu_graph graph = ending->graph;
    touch_bodies(graph);
    ending->graph = NULL;
    graph->is_capturing = false;
    graph->is_broken |= failed;
    if (failed && ending->owns_graph) {
        kill_handle(graph);
        release_graph(graph);
    }
    release_graph(graph);
}

cu_result cuStreamEndCapture(cu_stream stream, cu_graph *out) {
    CALL(IN_CONTEXT);
    *out = NULL;
    REQUIRE(!is_default(stream), ILLEGAL_STATE);
    TRY(check_handle(stream, STREAM));
    capture *ending = stream->capture;
    REQUIRE(ending != NULL, ILLEGAL_STATE);
    if (ending->streams.items[0] != stream) {
        return violate(ending, SW_CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    }
    if (ending->mode != SW_CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(ending->thread, pthread_self())) {
        return violate(ending, SW_CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    }
    cu_result result = ending->invalid     ? SW_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                       : is_joined(ending) ? SW_CUDA_SUCCESS
                                           : SW_CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    *out = result == SW_CUDA_SUCCESS ? ending->graph : NULL;
    close_capture(ending, result != SW_CUDA_SUCCESS);
    return result;
}

static bool blocking_stream_captures(void) {
    for (size_t i = 0; i < open_captures.count; i++) {
        const list *streams = &((capture *)open_captures.items[i])->streams;
        for (size_t at = 0; at < streams->count; at++) {
            if (((cu_stream)streams->items[at])->blocking) {
                return true;
            }
        }
    }
    return false;
}

/* Unless the capture is active, it writes garbage to all but the status. */
cu_result cuStreamGetCaptureInfo(cu_stream stream, unsigned *out_status, uint64_t *out_id, cu_graph *out_graph,
                                 const cu_node **out_tips, size_t *out_count) {
    CALL(ORDINARY);
    REQUIRE(!is_default(stream) || !blocking_stream_captures(), STREAM_CAPTURE_IMPLICIT);
    TRY(is_default(stream) ? SW_CUDA_SUCCESS : check_handle(stream, STREAM));
    const capture *in = is_default(stream) ? NULL : stream->capture;
    bool active = in != NULL && !in->invalid;
    *out_status = active       ? SW_CU_STREAM_CAPTURE_STATUS_ACTIVE
                  : in != NULL ? SW_CU_STREAM_CAPTURE_STATUS_INVALIDATED
                               : SW_CU_STREAM_CAPTURE_STATUS_NONE;
    if (out_id != NULL) {
        *out_id = active ? in->id : 0xbad;
    }
    if (out_graph != NULL) {
        *out_graph = active ? in->graph : NULL;
    }
    if (out_tips != NULL) {
        *out_tips = active ? (const cu_node *)stream->tips.items : NULL;
    }
    if (out_count != NULL) {
        *out_count = active ? stream->tips.count : 0xbad;
    }
    return SW_CUDA_SUCCESS;
}

cu_result cuStreamUpdateCaptureDependencies(cu_stream stream, cu_node *dependencies, size_t count, unsigned flags) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    REQUIRE(stream->capture != NULL, ILLEGAL_STATE);
    REQUIRE(flags <= SW_CU_STREAM_SET_CAPTURE_DEPENDENCIES, INVALID_VALUE);
    TRY(check_dependencies(stream->capture->graph, dependencies, count));
    if (flags == SW_CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
        list_clear(&stream->tips);
    }
    join_capture(stream, stream->capture, &(list){(void **)dependencies, count});
    return SW_CUDA_SUCCESS;
}
