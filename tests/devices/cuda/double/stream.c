/* Streams and events. */
#include "tests/devices/cuda/double/double.h"

cu_result use_stream(cu_stream *stream) {
    if (*stream != NULL && *stream != SW_CU_STREAM_LEGACY) {
        TRY(check_handle(*stream, STREAM));
        REQUIRE((*stream)->capture == NULL || !(*stream)->capture->invalid, STREAM_CAPTURE_INVALIDATED);
        return SW_CUDA_SUCCESS;
    }
    cuda_double_controls.default_stream_uses++;
    if (*default_stream() == NULL) {
        *default_stream() = zeroed(sizeof **stream);
    }
    *stream = *default_stream();
    return forbid_captures(true, SW_CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

static void append(cu_stream stream, operation *op, job *also_after) {
    job *made = make_job(op);
    order_jobs(stream->latest, made);
    order_jobs(also_after, made);
    point_at_job(&stream->latest, made);
    start_job(made);
}

cu_result submit(cu_stream stream, operation *op) {
    if (stream->capture == NULL) {
        append(stream, op, NULL);
        release_operation(op);
        return SW_CUDA_SUCCESS;
    }
    cu_node node;
    cu_result result = add_node(&node, stream->capture->graph, (cu_node *)stream->tips.items, stream->tips.count, op);
    if (result != SW_CUDA_SUCCESS) {
        return violate(stream->capture, result);
    }
    list_clear(&stream->tips);
    list_add(&stream->tips, node);
    return SW_CUDA_SUCCESS;
}

cu_result cuStreamCreate(cu_stream *out, unsigned flags) {
    CALL(ORDINARY);
    REQUIRE(flags <= SW_CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *out = make_handle(STREAM, sizeof **out);
    (*out)->blocking = flags == 0;
    return SW_CUDA_SUCCESS;
}

cu_result cuStreamDestroy(cu_stream stream) {
    CALL(IN_CONTEXT);
    TRY(check_handle(stream, STREAM));
    (void)violate(stream->capture, SW_CUDA_SUCCESS);
    point_at_job(&stream->latest, NULL);
    kill_handle(stream);
    return SW_CUDA_SUCCESS;
}

cu_result cuStreamSynchronize(cu_stream stream) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    if (stream->capture != NULL) {
        return violate(stream->capture, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    TRY(check_unsafe());
    wait_for_job(stream->latest);
    return SW_CUDA_SUCCESS;
}

static cu_result add_event_node(cu_stream stream, cu_event event, unsigned type) {
    REQUIRE(stream->capture != NULL, ILLEGAL_STATE);
    return submit(stream, make_operation((operation){.type = type, .event = event}));
}

cu_result cuStreamWaitEvent(cu_stream stream, cu_event event, unsigned flags) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    TRY(check_handle(event, EVENT));
    REQUIRE(flags <= SW_CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    capture *source = event->capture;
    if (flags == SW_CU_EVENT_WAIT_EXTERNAL) {
        return add_event_node(stream, event, SW_CU_GRAPH_NODE_TYPE_WAIT_EVENT);
    }
    if (source == NULL && stream->capture == NULL) {
        append(stream, NULL, event->latest);
        return SW_CUDA_SUCCESS;
    }
    if (source == NULL) {
        return event->latest != NULL ? violate(stream->capture, SW_CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                                     : SW_CUDA_SUCCESS;
    }
    if (source->graph == NULL) {
        return violate(stream->capture, SW_CUDA_ERROR_CAPTURED_EVENT);
    }
    if (stream->capture != NULL && stream->capture != source) {
        return violate(source, violate(stream->capture, SW_CUDA_ERROR_STREAM_CAPTURE_MERGE));
    }
    if (stream == *default_stream()) {
        return violate(source, SW_CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    REQUIRE(!source->invalid, STREAM_CAPTURE_INVALIDATED);
    join_capture(stream, source, &event->tips);
    return SW_CUDA_SUCCESS;
}

cu_result cuEventCreate(cu_event *out, unsigned flags) {
    CALL(ORDINARY);
    REQUIRE(flags == 0 || flags == SW_CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
    *out = make_handle(EVENT, sizeof **out);
    return SW_CUDA_SUCCESS;
}

cu_result cuEventDestroy(cu_event event) {
    CALL(IN_CONTEXT);
    TRY(check_handle(event, EVENT));
    point_at_job(&event->latest, NULL);
    list_clear(&event->tips);
    kill_handle(event);
    return SW_CUDA_SUCCESS;
}

cu_result cuEventRecordWithFlags(cu_event event, cu_stream stream, unsigned flags) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    TRY(check_handle(event, EVENT));
    REQUIRE(flags <= SW_CU_EVENT_RECORD_EXTERNAL, INVALID_VALUE);
    if (flags == SW_CU_EVENT_RECORD_EXTERNAL) {
        return add_event_node(stream, event, SW_CU_GRAPH_NODE_TYPE_EVENT_RECORD);
    }
    event->capture = stream->capture;
    list_clear(&event->tips);
    for (size_t i = 0; i < stream->tips.count; i++) {
        list_add(&event->tips, stream->tips.items[i]);
    }
    if (stream->capture == NULL) {
        append(stream, NULL, NULL);
        point_at_job(&event->latest, stream->latest);
    }
    return SW_CUDA_SUCCESS;
}

cu_result cuEventQuery(cu_event event) {
    CALL(ORDINARY);
    TRY(check_handle(event, EVENT));
    if (event->capture != NULL) {
        return violate(event->capture, SW_CUDA_ERROR_CAPTURED_EVENT);
    }
    TRY(check_unsafe());
    return poll_job(event->latest) ? SW_CUDA_SUCCESS : SW_CUDA_ERROR_NOT_READY;
}
