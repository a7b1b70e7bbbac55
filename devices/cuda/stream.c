/* Streams and events, whose handles are the driver's own. */
#include "devices/cuda/device.h"

/* The whole of an operation that is one call of the driver. */
#define RETURN_CALL(call, ...)                                                                                         \
    const sw_cuda *cuda = self;                                                                                        \
    SW_CUDA_RETURN_WITHIN(cuda, error, SW_CUDA_CALL(cuda, error, call, __VA_ARGS__))

sw_stream sw_cuda_stream(sw_device *device, struct CUstream_st *stream) {
    return (sw_stream){device, stream != NULL ? stream : SW_CU_STREAM_LEGACY, SW_STREAM_CALLER, 0};
}

sw_status sw_cuda_stream_create(void *self, void **out_stream, sw_error *error) {
    /* A blocking stream would be ordered with the default stream, and forbid its use during a capture. */
    RETURN_CALL(cuStreamCreate, (cu_stream *)out_stream, SW_CU_STREAM_NON_BLOCKING);
}

void sw_cuda_stream_destroy(void *self, void *stream) {
    sw_cuda *cuda = self;
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    sw_cuda_abandon_capture(cuda, stream);
    SW_CUDA_DROP(cuda, cuStreamDestroy, stream);
    sw_cuda_leave(&scope);
}

sw_status sw_cuda_stream_synchronize(void *self, void *stream, sw_error *error) {
    RETURN_CALL(cuStreamSynchronize, stream);
}

sw_status sw_cuda_stream_wait(void *self, void *stream, void *event, sw_error *error) {
    RETURN_CALL(cuStreamWaitEvent, stream, event, 0);
}

sw_status sw_cuda_event_create(void *self, void **out_event, sw_error *error) {
    RETURN_CALL(cuEventCreate, (cu_event *)out_event, SW_CU_EVENT_DISABLE_TIMING);
}

void sw_cuda_event_destroy(void *self, void *event) {
    const sw_cuda *cuda = self;
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    SW_CUDA_DROP(cuda, cuEventDestroy, event);
    sw_cuda_leave(&scope);
}

sw_status sw_cuda_event_record(void *self, void *event, void *stream, sw_error *error) {
    RETURN_CALL(cuEventRecordWithFlags, event, stream, 0);
}

static sw_status query(const sw_cuda *cuda, cu_event event, bool *out_complete, sw_error *error) {
    cu_result result = cuda->driver.cuEventQuery(event);
    if (result != SW_CUDA_ERROR_NOT_READY) {
        SW_TRY(sw_cuda_status(&cuda->driver, result, "cuEventQuery", error));
    }
    *out_complete = result == SW_CUDA_SUCCESS;
    return SW_OK;
}

sw_status sw_cuda_event_query(void *self, void *event, bool *out_complete, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, query(self, event, out_complete, error));
}
