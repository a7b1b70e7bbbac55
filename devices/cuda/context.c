/* The calling thread's state in the driver: its current context and its capture mode. */
#include "devices/cuda/device.h"

SW_STATIC_ASSERT((int)SW_CAPTURE_GLOBAL == SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
SW_STATIC_ASSERT((int)SW_CAPTURE_THREAD_LOCAL == SW_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
SW_STATIC_ASSERT((int)SW_CAPTURE_RELAXED == SW_CU_STREAM_CAPTURE_MODE_RELAXED);

sw_status sw_cuda_from_device(const sw_device *device, sw_cuda **out_cuda, sw_error *error) {
    *out_cuda = sw_device_self(device, &sw_cuda_ops);
    return *out_cuda != NULL ? sw_device_require(device, error)
                             : sw_fail(error, SW_INVALID_ARGUMENT, "the device is not a CUDA device");
}

struct CUctx_st *sw_cuda_context(const sw_device *device) {
    const sw_cuda *cuda = sw_device_self(device, &sw_cuda_ops);
    return cuda != NULL ? cuda->context : NULL;
}

/* The driver refuses only a mode that does not exist. */
static sw_capture_mode exchange_mode(const sw_cuda *cuda, sw_capture_mode mode) {
    unsigned exchanged = mode;
    bool done = cuda->driver.cuThreadExchangeStreamCaptureMode(&exchanged) == SW_CUDA_SUCCESS;
    return done ? (sw_capture_mode)exchanged : SW_CAPTURE_GLOBAL;
}

sw_capture_mode sw_cuda_exchange_capture_mode(void *self, sw_capture_mode mode) {
    sw_cuda_scope scope;
    /* The mode is the thread's, but cuda.h does not say that setting it needs no context. */
    sw_status entered = sw_cuda_enter(self, &scope, NULL);
    sw_capture_mode former = exchange_mode(self, mode);
    if (entered == SW_OK) {
        sw_cuda_leave(&scope);
    }
    return former;
}

sw_status sw_cuda_enter(const sw_cuda *cuda, sw_cuda_scope *out_scope, sw_error *error) {
    *out_scope = (sw_cuda_scope){.cuda = cuda};
    cu_context current = NULL;
    SW_TRY(SW_CUDA_CALL(cuda, error, cuCtxGetCurrent, &current));
    if (current != cuda->context) {
        SW_TRY(SW_CUDA_CALL(cuda, error, cuCtxPushCurrent, cuda->context));
        out_scope->pushed = true;
    }
    return SW_OK;
}

sw_cuda_scope sw_cuda_enter_relaxed(const sw_cuda *cuda) {
    sw_cuda_scope scope;
    if (sw_cuda_enter(cuda, &scope, NULL) == SW_OK) {
        scope.relaxed = true;
        scope.former_mode = exchange_mode(cuda, SW_CAPTURE_RELAXED);
    }
    return scope;
}

void sw_cuda_leave(const sw_cuda_scope *scope) {
    if (scope->relaxed) {
        exchange_mode(scope->cuda, scope->former_mode);
    }
    if (scope->pushed) {
        /* This fails only if a callback has popped the context already. */
        cu_context popped;
        (void)scope->cuda->driver.cuCtxPopCurrent(&popped);
    }
}
