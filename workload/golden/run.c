/* Runs a check's steps in both modes. */
#include <string.h>

#include "base/checked.h"
#include "slotwise/sim.h"
#include "workload/golden/golden.h"

enum { NEAR_BYTES = 65536 };

typedef struct trial {
    sw_golden *golden;
    sw_session *session;
    const char *mode;
    uint64_t loaded_bytes; /* that the session holds on the device */
} trial;

bool sw_golden_explain_crash(const sw_golden *golden, const void *address, sw_error *out_error) {
    const sw_session_info *running = golden->running;
    for (uint32_t i = 0; running != NULL && i < running->deployment->allocation_count; i++) {
        const sw_allocation *block = &running->deployment->allocations[i];
        intptr_t offset = (intptr_t)address - (intptr_t)running->addresses[i];
        if (offset > -NEAR_BYTES && offset < (intptr_t)block->bytes + NEAR_BYTES) {
            sw_error_set(out_error, SW_DEVICE_ERROR,
                         "a kernel touched offset %" PRIdPTR " of buffer \"%s\", which has %" PRIu64 " bytes", offset,
                         block->buffer->name, block->bytes);
            return true;
        }
    }
    sw_error_set(out_error, SW_DEVICE_ERROR, "a kernel touched address %p, which lies in none of the graph's buffers",
                 address);
    return running != NULL;
}

static sw_status check_guards(const sw_session_info *session, sw_error *error) {
    void *allocation = NULL;
    sw_status status = sw_sim_check_guards(session->device, &allocation, error);
    for (uint32_t i = 0; status != SW_OK && i < session->deployment->allocation_count; i++) {
        if (session->addresses[i] == allocation) {
            sw_error_prefix(error, "buffer \"%s\"", session->deployment->allocations[i].buffer->name);
            return status;
        }
    }
    if (status != SW_OK) {
        sw_error_prefix(error, "the slot");
    }
    return status;
}

/* Each is given the external, and zeroed room for its bytes if it is an output or is compared. */
typedef sw_status buffer_visitor(const trial *run, uint32_t graph, const sw_buffer *buffer, sw_golden_buffer *data,
                                 void *room, sw_error *error);

static sw_status visit_buffers(const trial *run, const sw_golden_step *step, buffer_visitor *visit, sw_error *error) {
    const sw_graph *graph = sw_plan_graph(run->golden->running->deployment->plans[step->graph].plan);
    const sw_graph_info *info = sw_graph_get_info(graph);
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        sw_golden_buffer *data = &step->buffers[i];
        bool needs_room = buffer->kind == SW_BUFFER_OUTPUT || data->expected != NULL || data->recorded != NULL;
        void *room = sw_pool_array(&run->golden->pool, needs_room ? buffer->bytes : 0, 1);
        sw_status status = room != NULL ? visit(run, step->graph, buffer, data, room, error) : sw_fail_memory(error);
        sw_pool_free(&run->golden->pool, room);
        SW_TRY(status);
    }
    return SW_OK;
}

static sw_status load_buffer(const trial *run, uint32_t graph, const sw_buffer *buffer, sw_golden_buffer *data,
                             void *zeros, sw_error *error) {
    const void *initial = buffer->kind == SW_BUFFER_OUTPUT ? zeros : data->initial;
    return initial != NULL ? sw_session_write(run->session, graph, buffer->name, initial, buffer->bytes, error) : SW_OK;
}

static sw_status compare_buffer(const trial *run, uint32_t graph, const sw_buffer *buffer, sw_golden_buffer *data,
                                void *actual, sw_error *error) {
    if (data->expected == NULL && data->recorded == NULL) {
        return SW_OK;
    }
    SW_TRY(sw_session_read(run->session, graph, buffer->name, actual, buffer->bytes, error));
    if (data->expected == NULL) {
        data->expected = memcpy(data->recorded, actual, buffer->bytes);
    }
    sw_buffer named = *buffer;
    named.name = data->output != NULL ? data->output : buffer->name;
    return sw_golden_compare(run->golden, &named, actual, data->expected, run->mode, error);
}

static uint64_t bytes_ever_allocated(const sw_golden *golden) {
    return sw_device_get_counters(golden->device).allocated_bytes;
}

static sw_status run_step(const trial *run, const sw_golden_step *step, sw_error *error) {
    sw_golden *golden = run->golden;
    golden->data_set = step->name;
    SW_TRY(visit_buffers(run, step, load_buffer, error));
    uint64_t before = bytes_ever_allocated(golden);
    sw_status status = sw_session_run(run->session, step->graph, step->scalars, error);
    golden->info.device_bytes =
        SW_MAX(golden->info.device_bytes, run->loaded_bytes + bytes_ever_allocated(golden) - before);
    bool has_guards = strcmp(sw_device_get_info(golden->device)->runtime, "sim") == 0;
    status = status == SW_OK && has_guards ? check_guards(golden->running, error) : status;
    if (status != SW_OK && step->name != NULL) {
        sw_error_prefix(error, "%s", step->name);
    }
    return status == SW_OK ? visit_buffers(run, step, compare_buffer, error) : status;
}

static sw_status run_mode(sw_golden *golden, sw_workload *workload, uint32_t flags, const sw_golden_step *steps,
                          size_t count, sw_error *error) {
    const sw_session_options options = {
        .struct_size = sizeof options, .flags = flags, .device = golden->device, .allocator = &golden->pool.allocator};
    trial run = {golden, .mode = flags & SW_SESSION_PROGRAM_MODE ? "program mode" : "kernel mode"};
    uint64_t before = bytes_ever_allocated(golden);
    SW_TRY(sw_session_open(workload, &options, &run.session, error));
    run.loaded_bytes = bytes_ever_allocated(golden) - before;
    golden->running = sw_session_get_info(run.session);
    sw_status status = SW_OK;
    for (size_t i = 0; status == SW_OK && i < count; i++) {
        status = run_step(&run, &steps[i], error);
    }
    golden->running = NULL;
    sw_status closed = sw_session_close(run.session, status == SW_OK ? error : NULL);
    return status != SW_OK ? status : closed;
}

static sw_status run_both_modes(sw_golden *golden, sw_workload *workload, const sw_graph *first,
                                const sw_golden_step *steps, size_t count, sw_error *error) {
    if (sw_capabilities_validate(&sw_graph_get_info(first)->properties.capabilities, SW_RUN_KERNEL, error) != SW_OK) {
        sw_warn(&golden->request.warnings, "only program mode is checked: %s", error->message);
    } else {
        SW_TRY(run_mode(golden, workload, 0, steps, count, error));
    }
    return run_mode(golden, workload, SW_SESSION_PROGRAM_MODE, steps, count, error);
}

sw_status sw_golden_run_steps(sw_golden *golden, const sw_workload_input *inputs, size_t input_count,
                              const sw_golden_step *steps, size_t step_count, sw_error *error) {
    bool planned = inputs->plan != NULL;
    bool shares_heap = !planned && golden->request.flags & SW_GOLDEN_SHARE_HEAP;
    const sw_workload_request request = {sizeof request,
                                         (uint32_t)input_count,
                                         inputs,
                                         .planning = planned ? NULL : &golden->planning,
                                         .flags = shares_heap ? SW_WORKLOAD_SHARE_HEAP : 0U,
                                         .allocator = &golden->pool.allocator};
    sw_workload *workload;
    SW_TRY(sw_workload_open(&request, &workload, error));
    sw_status status = run_both_modes(golden, workload, planned ? sw_plan_graph(inputs->plan) : inputs->graph, steps,
                                      step_count, error);
    sw_workload_close(workload);
    if (status == SW_DEVICE_ERROR) {
        golden->info.failure = sw_pool_text(&golden->pool, error->message, strlen(error->message));
        status = golden->info.failure != NULL ? SW_OK : sw_fail_memory(error);
    }
    return status;
}
