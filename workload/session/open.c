/* A session's life. */
#include "base/checked.h"
#include "base/options.h"
#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "workload/session/session.h"

static sw_status open_device(sw_session *session, const sw_session_options *options, sw_error *error) {
    if (options->device != NULL) {
        sw_device_retain(session->info.device = options->device);
    } else {
        const sw_sim_options simulator = {.struct_size = sizeof simulator, .allocator = options->allocator};
        SW_TRY(sw_sim_create(&simulator, &session->info.device, error));
    }
    sw_device *device = session->info.device;
    bool runs_on_host = (sw_device_get_info(device)->capabilities & SW_DEVICE_HOST_MEMORY) != 0;
    for (uint32_t i = 0; i < session->info.deployment->plan_count; i++) {
        const sw_graph *graph = sw_plan_graph(session->info.deployment->plans[i].plan);
        if (options->library != NULL) {
            SW_TRY(sw_sim_add_library(device, options->library, graph, &options->warnings, error));
        }
        SW_TRY(runs_on_host ? sw_onnx_add_missing_kernels(device, graph, error) : SW_OK);
    }
    return SW_OK;
}

static sw_status prepare_slot(sw_session *session, const sw_session_options *options, sw_error *error) {
    const sw_layout *layout = &session->info.deployment->layout;
    sw_slot_blocks blocks = {sizeof blocks, .heap_bytes = layout->heap_bytes, .arena_bytes = layout->arena_bytes};
    if (layout->heap_bytes > 0) {
        SW_TRY(
            sw_session_take(session, options, NULL, layout->heap_bytes, layout->alignment, &blocks.heap, NULL, error));
    }
    SW_TRY(sw_session_take(session, options, NULL, layout->arena_bytes, layout->alignment, &blocks.arena, NULL, error));
    SW_TRY(sw_slot_prepare_in(session->info.device, layout, NULL, &blocks, &session->info.slot, error));
    for (uint32_t i = 0; i < session->info.deployment->allocation_count; i++) {
        const sw_allocation *allocation = &session->info.deployment->allocations[i];
        SW_TRY(sw_slot_bind_buffer(session->info.slot, allocation->buffer, session->addresses[i], allocation->bytes,
                                   error));
    }
    return sw_stream_create(session->info.device, SW_STREAM_CALLER, &session->stream, error);
}

static sw_status capture_launch(sw_session *session, sw_callable callable, sw_capture *out_capture, sw_error *error) {
    SW_TRY(sw_capture_begin(session->stream, SW_CAPTURE_THREAD_LOCAL, error));
    sw_status launched = sw_slot_launch(session->info.slot, callable, NULL, session->stream, error);
    sw_status ended = sw_capture_end(session->stream, out_capture, launched == SW_OK ? error : NULL);
    return launched != SW_OK ? launched : ended;
}

static sw_status register_graphs(sw_session *session, sw_error *error) {
    const sw_deployment_info *needs = session->info.deployment;
    sw_callable *callables;
    if (!SW_NEW(&session->pool, callables, needs->plan_count) ||
        !SW_NEW(&session->pool, session->captures, needs->plan_count)) {
        return sw_fail_memory(error);
    }
    session->info.callables = callables;
    for (uint32_t i = 0; i < needs->plan_count; i++) {
        sw_plan *plan = needs->plans[i].plan;
        sw_status status = sw_slot_register(session->info.slot, plan, &callables[i], error);
        if (status == SW_OK && sw_graph_get_info(sw_plan_graph(plan))->scalar_count == 0) {
            status = capture_launch(session, callables[i], &session->captures[i], error);
        }
        if (status != SW_OK && needs->plans[i].file != NULL) {
            sw_error_prefix(error, "%s", needs->plans[i].file);
        }
        SW_TRY(status);
    }
    return SW_OK;
}

static sw_status make_room_for_tensors(sw_session *session, sw_error *error) {
    uint32_t most = 0;
    for (uint32_t i = 0; i < session->info.deployment->plan_count; i++) {
        most = SW_MAX(most, sw_graph_get_info(sw_plan_graph(session->info.deployment->plans[i].plan))->external_count);
    }
    return SW_NEW(&session->pool, session->tensors, most) ? SW_OK : sw_fail_memory(error);
}

static sw_status load(sw_session *session, sw_workload *workload, const sw_session_options *options, sw_error *error) {
    SW_TRY(sw_workload_deploy(workload, &session->deployment, error));
    session->info.deployment = sw_deployment_get_info(session->deployment);
    SW_TRY(open_device(session, options, error));
    SW_TRY(sw_session_fill(session, options, error));
    if (options->flags & SW_SESSION_PROGRAM_MODE) {
        return make_room_for_tensors(session, error);
    }
    SW_TRY(prepare_slot(session, options, error));
    return register_graphs(session, error);
}

sw_status sw_session_open(sw_workload *workload, const sw_session_options *options, sw_session **out_session,
                          sw_error *error) {
    sw_session_options known;
    SW_TRY(SW_READ_STRUCT(sw_session_options, options, &known, error));
    if (out_session == NULL || (known.flags & ~(uint32_t)SW_SESSION_PROGRAM_MODE) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a session needs known flags, and a place for the result");
    }
    sw_pool pool = sw_pool_make(known.allocator);
    sw_session *session;
    if (!SW_NEW(&pool, session, 1)) {
        return sw_fail_memory(error);
    }
    session->pool = pool;
    sw_status status = load(session, workload, &known, error);
    if (status != SW_OK) {
        (void)!sw_session_close(session, NULL);
        return status;
    }
    *out_session = session;
    return SW_OK;
}

/* Answers the first failure, and sets `*out_idle` unless work may still be using the memory. */
static sw_status close_slot(sw_session *session, bool *out_idle, sw_error *error) {
    sw_slot *slot = session->info.slot;
    /* A replay that a failed wait left running would keep the slot busy. */
    if (session->may_be_running) {
        (void)!sw_stream_synchronize(session->stream, NULL);
    }
    for (uint32_t i = 0; session->captures != NULL && i < session->info.deployment->plan_count; i++) {
        sw_capture_destroy(session->captures[i]);
    }
    session->captures = NULL;
    sw_stream_destroy(session->stream);
    session->stream = (sw_stream){0};
    session->may_be_running = false;
    sw_status status = sw_slot_close(slot, error);
    *out_idle = status == SW_OK || (status != SW_BUSY && sw_slot_close(slot, NULL) == SW_OK);
    return *out_idle || status == SW_BUSY || sw_slot_abandon(slot, NULL) == SW_OK ? status : SW_BUSY;
}

sw_status sw_session_close(sw_session *session, sw_error *error) {
    if (session == NULL) {
        return SW_OK;
    }
    session->closing = true;
    bool idle;
    sw_status status = close_slot(session, &idle, error);
    if (status == SW_BUSY) {
        return status;
    }
    /* What is not freed here goes with the device. */
    for (size_t i = session->owned.count; idle && i-- > 0;) {
        sw_status freed = sw_device_free(session->info.device, session->owned.items[i], status == SW_OK ? error : NULL);
        status = status != SW_OK ? status : freed;
    }
    sw_device_release(session->info.device);
    sw_deployment_release(session->deployment);
    sw_pool_release(&session->pool);
    return status;
}

const sw_session_info *sw_session_get_info(const sw_session *session) {
    return &session->info;
}
