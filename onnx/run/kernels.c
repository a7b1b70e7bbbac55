/* The operators as a device's kernels. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/evaluate/support/support.h"
#include "onnx/run/blob.h"
#include "slotwise/onnx_run.h"

#define WAY_OUT "make the graph again from its model, for the kernels \"" SW_KERNELS_BUILTIN "\""

sw_status sw_onnx_run_task(const onnx_operator *op, const sw_kernel_arg *args, uint32_t count, sw_error *error) {
    onnx_decoded task;
    if (!sw_onnx_decode_call(args, count, NULL, &task)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "its arguments are not as sw_onnx_prepare makes them, or a tensor is not aligned");
    }
    if (task.copied == NULL) {
        return sw_onnx_evaluate(op, &task.call, task.workspace, error);
    }
    const sw_kernel_arg *to = &args[count - 2];
    if (task.copied->address != to->address && to->bytes > 0) {
        memmove(to->address, task.copied->address, to->bytes);
    }
    return SW_OK;
}

/* The rehearsal also loads OpenBLAS, so that a stored plan does not leave that to its first launch. */
sw_status sw_onnx_accept_task(const onnx_operator *op, const sw_kernel_arg *args, uint32_t count, sw_pool *scratch,
                              sw_error *error) {
    onnx_decoded task;
    if (!sw_onnx_decode_call(args, count, scratch, &task)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "it lacks the shapes and the workspace that the built-in kernel for %s needs; " WAY_OUT,
                       op->name);
    }
    if (task.copied != NULL) {
        return SW_OK;
    }
    uint64_t needed;
    SW_TRY(sw_onnx_rehearse(op, &task.call, &needed, error));
    return needed <= task.workspace_bytes
               ? SW_OK
               : sw_fail(error, SW_INVALID_ARGUMENT,
                         "it has %" PRIu64 " bytes of workspace, and this release's kernel for %s needs %" PRIu64
                         "; " WAY_OUT,
                         task.workspace_bytes, op->name, needed);
}

static sw_status run(void *context, const sw_kernel_call *task, sw_error *error) {
    return sw_onnx_run_task(context, task->args, task->arg_count, error);
}

static sw_status accept(void *context, const sw_task *task, sw_error *error) {
    sw_pool scratch = sw_pool_make(NULL);
    sw_kernel_arg few[16];
    sw_kernel_arg *args = few;
    if (task->arg_count > SW_COUNT_OF(few) && !SW_NEW(&scratch, args, task->arg_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        args[i] = (sw_kernel_arg){arg->kind, .bytes = arg->bytes,
                                  .address = arg->kind == SW_ARG_BLOB ? (void *)arg->value.blob : NULL};
    }
    sw_status status = sw_onnx_accept_task(context, args, task->arg_count, &scratch, error);
    sw_pool_release(&scratch);
    return status;
}

static const onnx_operator *runnable_operator(const char *name) {
    const onnx_operator *op = sw_onnx_find_operator(name);
    return op != NULL && sw_onnx_run_types(op) != 0 ? op : NULL;
}

bool sw_onnx_kernels_run(const sw_graph *graph) {
    bool runs = true;
    for (uint32_t t = 0; runs && t < sw_graph_get_info(graph)->task_count; t++) {
        const sw_task *task = sw_graph_task(graph, t);
        const onnx_operator *op = runnable_operator(task->kernel);
        sw_status status = op != NULL ? accept((void *)op, task, NULL) : SW_UNSUPPORTED;
        runs = status != SW_UNSUPPORTED && status != SW_INVALID_ARGUMENT; /* other failures are the machine's */
    }
    return runs;
}

static sw_status require_host_memory(const sw_device *device, sw_error *error) {
    if (device == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the ONNX kernels need a device");
    }
    return sw_device_get_info(device)->capabilities & SW_DEVICE_HOST_MEMORY
               ? SW_OK
               : sw_fail(error, SW_UNSUPPORTED, "the ONNX kernels run only on a device whose memory is the host's");
}

static sw_status add_kernel(sw_device *device, const onnx_operator *op, sw_error *error) {
    SW_TRY(require_host_memory(device, error));
    sw_kernel kernel = {sizeof kernel,   SW_KERNEL_ANY_ARGUMENTS, op->name,
                        .callback = run, .context = (void *)op,   .accept = accept};
    return sw_device_add_kernel(device, &kernel, error);
}

sw_status sw_onnx_add_kernels(sw_device *device, sw_error *error) {
    const onnx_operator *op;
    for (uint32_t i = 0; (op = sw_onnx_operator_at(i)) != NULL; i++) {
        SW_TRY(sw_onnx_run_types(op) != 0 ? add_kernel(device, op, error) : SW_OK);
    }
    return SW_OK;
}

sw_status sw_onnx_add_missing_kernels(sw_device *device, const sw_graph *graph, sw_error *error) {
    if (device == NULL || graph == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the ONNX kernels need a device and a graph");
    }
    const sw_graph_info *info = sw_graph_get_info(graph);
    for (uint32_t i = 0; i < info->kernel_count; i++) {
        const onnx_operator *op = runnable_operator(info->kernels[i]);
        SW_TRY(op != NULL && sw_device_find_kernel(device, op->name) == NULL ? add_kernel(device, op, error) : SW_OK);
    }
    return SW_OK;
}
