/* Runs a plan in both modes. */
#include <string.h>

#include "slotwise/sim.h"
#include "workload/golden/golden.h"

enum { BUFFER_ALIGNMENT = 256, NEAR_BYTES = 65536 };

typedef struct trial {
    sw_golden *golden;
    sw_plan *plan;
    const sw_graph_info *info;
    sw_golden_buffer *buffers;
    sw_tensor *tensors; /* each in an allocation of its own, between guards */
    sw_launch_args args;
    sw_stream caller;
    sw_slot *slot;
    sw_capture capture;
} trial;

bool sw_golden_explain_crash(const sw_golden *golden, const void *address, sw_error *out_error) {
    const trial *running = golden->running;
    for (uint32_t i = 0; running != NULL && i < running->info->external_count; i++) {
        const sw_tensor *tensor = &running->tensors[i];
        intptr_t offset = (intptr_t)address - (intptr_t)tensor->address;
        if (offset > -NEAR_BYTES && offset < (intptr_t)tensor->bytes + NEAR_BYTES) {
            sw_error_set(out_error, SW_DEVICE_ERROR,
                         "a kernel touched offset %" PRIdPTR " of buffer \"%s\", which has %" PRIu64 " bytes", offset,
                         tensor->name, tensor->bytes);
            return true;
        }
    }
    sw_error_set(out_error, SW_DEVICE_ERROR, "a kernel touched address %p, which lies in none of the graph's buffers",
                 address);
    return running != NULL;
}

static const sw_buffer *external(const trial *run, uint32_t index) {
    return sw_graph_buffer(sw_plan_graph(run->plan), run->info->externals[index]);
}

static sw_status allocate_buffers(trial *run, sw_error *error) {
    for (uint32_t i = 0; i < run->info->external_count; i++) {
        sw_tensor *tensor = &run->tensors[i];
        *tensor = (sw_tensor){.name = external(run, i)->name, .bytes = external(run, i)->bytes};
        SW_TRY(sw_device_allocate(run->golden->device, tensor->bytes, BUFFER_ALIGNMENT, 0, &tensor->address, error));
    }
    return SW_OK;
}

static bool is_on_host(const trial *run) {
    return sw_device_get_info(run->golden->device)->capabilities & SW_DEVICE_HOST_MEMORY;
}

static sw_status load_buffers(const trial *run, sw_error *error) {
    for (uint32_t i = 0; i < run->info->external_count; i++) {
        const sw_tensor *tensor = &run->tensors[i];
        const void *initial = run->buffers[i].initial;
        void *zeros = NULL;
        if (initial == NULL && is_on_host(run)) {
            memset(tensor->address, 0, tensor->bytes);
            continue;
        }
        if (initial == NULL && (initial = zeros = sw_pool_array(&run->golden->pool, tensor->bytes, 1)) == NULL) {
            return sw_fail_memory(error);
        }
        SW_TRY(sw_device_copy(run->golden->device, SW_COPY_TO_DEVICE, tensor->address, initial, tensor->bytes, error));
        sw_pool_free(&run->golden->pool, zeros);
    }
    return SW_OK;
}

static sw_status check_guards(const trial *run, sw_error *error) {
    void *allocation = NULL;
    sw_status status = sw_sim_check_guards(run->golden->device, &allocation, error);
    for (uint32_t i = 0; status != SW_OK && i < run->info->external_count; i++) {
        if (run->tensors[i].address == allocation) {
            sw_error_prefix(error, "buffer \"%s\"", run->tensors[i].name);
            return status;
        }
    }
    if (status != SW_OK) {
        sw_error_prefix(error, "the slot");
    }
    return status;
}

static sw_status compare_buffer(const trial *run, uint32_t index, const char *where, sw_error *error) {
    sw_golden_buffer *buffer = &run->buffers[index];
    const sw_tensor *tensor = &run->tensors[index];
    const void *actual = tensor->address;
    void *copy = NULL;
    if (!is_on_host(run)) {
        if ((actual = copy = sw_pool_array(&run->golden->pool, tensor->bytes, 1)) == NULL) {
            return sw_fail_memory(error);
        }
        SW_TRY(sw_device_copy(run->golden->device, SW_COPY_TO_HOST, copy, tensor->address, tensor->bytes, error));
    }
    if (buffer->expected == NULL) {
        buffer->expected = memcpy(buffer->recorded, actual, tensor->bytes);
    }
    SW_TRY(sw_golden_compare(run->golden, external(run, index), actual, buffer->expected, where, error));
    sw_pool_free(&run->golden->pool, copy);
    return SW_OK;
}

static sw_status compare_buffers(const trial *run, const char *where, sw_error *error) {
    bool has_guards = strcmp(sw_device_get_info(run->golden->device)->runtime, "sim") == 0;
    SW_TRY(has_guards ? check_guards(run, error) : SW_OK);
    for (uint32_t i = 0; i < run->info->external_count; i++) {
        if (run->buffers[i].expected != NULL || run->buffers[i].recorded != NULL) {
            SW_TRY(compare_buffer(run, i, where, error));
        }
    }
    return SW_OK;
}

static sw_status run_kernel_mode(trial *run, sw_error *error) {
    sw_sizes sizes;
    sw_layout layout;
    sw_callable callable;
    SW_TRY(sw_plan_sizes(run->plan, &sizes));
    SW_TRY(sw_layout_aggregate(&sizes, 1, &layout, error));
    SW_TRY(sw_stream_create(run->golden->device, SW_STREAM_CALLER, &run->caller, error));
    SW_TRY(sw_slot_prepare(run->golden->device, &layout, NULL, &run->slot, error));
    for (const sw_tensor *tensor = run->tensors; tensor < run->tensors + run->info->external_count; tensor++) {
        SW_TRY(sw_slot_bind(run->slot, tensor->name, tensor->address, tensor->bytes, error));
    }
    SW_TRY(sw_slot_register(run->slot, run->plan, &callable, error));
    sw_launch_args scalars_only = run->args;
    scalars_only.tensor_count = 0;
    SW_TRY(sw_capture_begin(run->caller, SW_CAPTURE_GLOBAL, error));
    SW_TRY(sw_slot_launch(run->slot, callable, &scalars_only, run->caller, error));
    SW_TRY(sw_capture_end(run->caller, &run->capture, error));
    SW_TRY(load_buffers(run, error));
    SW_TRY(sw_capture_replay(run->capture, run->caller, error));
    SW_TRY(sw_stream_synchronize(run->caller, error));
    SW_TRY(sw_slot_check(run->slot, error));
    return compare_buffers(run, "kernel mode", error);
}

static sw_status run_both_modes(trial *run, sw_error *error) {
    SW_TRY(allocate_buffers(run, error));
    if (sw_capabilities_validate(&run->info->properties.capabilities, SW_RUN_KERNEL, error) != SW_OK) {
        sw_warn(&run->golden->request.warnings, "only program mode is checked: %s", error->message);
    } else {
        sw_status status = run_kernel_mode(run, error);
        sw_stream_destroy(run->caller);
        sw_capture_destroy(run->capture);
        sw_status closed = sw_slot_close(run->slot, status == SW_OK ? error : NULL);
        SW_TRY(status != SW_OK ? status : closed);
    }
    SW_TRY(load_buffers(run, error));
    SW_TRY(sw_program_run(run->golden->device, run->plan, &run->args, error));
    return compare_buffers(run, "program mode", error);
}

sw_status sw_golden_run_plan(sw_golden *golden, sw_plan *plan, sw_golden_buffer *buffers,
                             const sw_scalar_value *scalars, sw_error *error) {
    trial run = {.golden = golden, .plan = plan, .info = sw_graph_get_info(sw_plan_graph(plan)), .buffers = buffers};
    if (!SW_NEW(&golden->pool, run.tensors, run.info->external_count)) {
        return sw_fail_memory(error);
    }
    run.args =
        (sw_launch_args){sizeof run.args, run.info->external_count, run.tensors, scalars, run.info->scalar_count};

    golden->running = &run;
    sw_status status = run_both_modes(&run, error);
    golden->running = NULL;
    if (status == SW_DEVICE_ERROR) {
        golden->info.failure = sw_pool_text(&golden->pool, error->message, strlen(error->message));
        status = golden->info.failure != NULL ? SW_OK : sw_fail_memory(error);
    }
    for (uint32_t i = run.info->external_count; status == SW_OK && i-- > 0;) {
        status = sw_device_free(golden->device, run.tensors[i].address, error);
    }
    return status;
}
