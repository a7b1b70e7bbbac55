/* Finds a plan's kernels, and checks each task's arguments against its kernel's parameters. */
#include <stdio.h>

#include "base/suggest.h"
#include "runtime/slot.h"

static sw_status list_missing(const sw_record *record, sw_error *error) {
    sw_device *device = record->executable.slot->device;
    char list[SW_ERROR_MESSAGE_BYTES] = "";
    size_t length = 0;
    uint32_t missing = 0;
    sw_near_name suggestion = {0};
    for (uint32_t i = 0; i < record->info->kernel_count; i++) {
        if (record->executable.kernels[i] == NULL) {
            suggestion.typed = record->info->kernels[i];
            if (missing++ == 0 || length < sizeof list) {
                length += (size_t)snprintf(list + length, sizeof list - length, "%s\"%s\"", missing > 1 ? ", " : "",
                                           suggestion.typed);
            }
        }
    }
    const sw_kernel *kernel;
    for (uint32_t i = 0; missing == 1 && (kernel = sw_device_kernel(device, i)) != NULL; i++) {
        sw_near_name_offer(&suggestion, kernel->name);
    }
    return sw_fail(error, SW_NOT_FOUND, "the device has no kernel %s%s", list, sw_near_name_text(&suggestion));
}

static sw_param as_param(const sw_executable *executable, const sw_region_arg *arg) {
    sw_arg_kind kind = arg->kind == SW_ARG_SCALAR ? executable->scalar_types[arg->index] : arg->kind;
    if (sw_arg_is_buffer(kind)) {
        return (sw_param){SW_PARAM_POINTER, sizeof(void *)};
    }
    if (kind == SW_ARG_BLOB) {
        return (sw_param){SW_PARAM_STRUCT, (uint32_t)arg->bytes};
    }
    return (sw_param){kind == SW_ARG_F32 || kind == SW_ARG_F64 ? SW_PARAM_FLOAT : SW_PARAM_INTEGER,
                      sw_arg_literal_bytes(kind)};
}

static sw_status check_task(const sw_executable *executable, const sw_region_task *task, const sw_task *declared,
                            sw_error *error) {
    static const char *const kinds[] = {"a pointer", "an integer", "a float", "a struct", "a value"};
    const sw_kernel *kernel = executable->kernels[task->kernel];
    const char *name = executable->kernel_names[task->kernel];
    sw_error cause;
    cause.message[0] = '\0';
    sw_status accepted = kernel->accept != NULL ? kernel->accept(kernel->context, declared, &cause) : SW_OK;
    if (accepted != SW_OK) {
        return sw_fail(error, accepted, "%s", cause.message);
    }
    if (kernel->flags & SW_KERNEL_ANY_ARGUMENTS) {
        return SW_OK;
    }
    if (task->arg_count != kernel->param_count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it passes %u arguments, but kernel \"%s\" takes %u",
                       task->arg_count, name, kernel->param_count);
    }
    for (uint32_t i = 0; i < task->arg_count; i++) {
        sw_region_arg arg;
        sw_regions_arg(&executable->regions, task, i, &arg);
        sw_param given = as_param(executable, &arg);
        sw_param wanted = kernel->params[i];
        bool any_size = wanted.kind == SW_PARAM_OPAQUE && wanted.bytes == 0;
        if ((given.bytes != wanted.bytes && !any_size) ||
            (given.kind != wanted.kind && wanted.kind != SW_PARAM_OPAQUE)) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "argument %u is %s of %u bytes, but kernel \"%s\" takes %s of %u bytes", i,
                           kinds[given.kind], given.bytes, name, kinds[wanted.kind], wanted.bytes);
        }
    }
    return SW_OK;
}

sw_status sw_record_find_kernels(sw_record *record, sw_error *error) {
    sw_executable *executable = &record->executable;
    const sw_kernel **kernels;
    if (!SW_NEW(&record->pool, kernels, record->info->kernel_count)) {
        return sw_fail_memory(error);
    }
    executable->kernels = kernels;
    executable->kernel_names = record->info->kernels;
    bool complete = true;
    for (uint32_t i = 0; i < record->info->kernel_count; i++) {
        kernels[i] = record->every_task.callback != NULL
                         ? &record->every_task
                         : sw_device_find_kernel(executable->slot->device, record->info->kernels[i]);
        complete &= kernels[i] != NULL;
    }
    if (!complete) {
        return list_missing(record, error);
    }
    for (uint32_t position = 0; position < executable->regions.task_count; position++) {
        sw_region_task task;
        sw_regions_task(&executable->regions, position, &task);
        executable->most_args = task.arg_count > executable->most_args ? task.arg_count : executable->most_args;
        const sw_task *declared = sw_graph_task(sw_plan_graph(record->plan), task.id);
        sw_status status = check_task(executable, &task, declared, error);
        if (status != SW_OK) {
            sw_error_prefix(error, "task \"%s\"", declared->name);
            return status;
        }
    }
    return SW_OK;
}
