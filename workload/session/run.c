/* Using an open session: its buffers by name, and its runs. */
#include <string.h>

#include "base/suggest.h"
#include "workload/session/session.h"

/* One of a graph's externals. */
typedef struct external {
    const sw_buffer *buffer;
    sw_session_block *block;
    void *address;
} external;

static sw_status require_graph(const sw_session *session, uint32_t graph, sw_error *error) {
    if (session == NULL || graph >= session->info.deployment->plan_count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the session is NULL, or has no graph %" PRIu32, graph);
    }
    return session->closing ? sw_fail(error, SW_INVALID_STATE, "the session is closing") : SW_OK;
}

static const sw_graph_info *info_of(const sw_session *session, uint32_t graph) {
    return sw_graph_get_info(sw_plan_graph(session->info.deployment->plans[graph].plan));
}

static external external_at(const sw_session *session, uint32_t graph, uint32_t index) {
    const sw_deployed_plan *deployed = &session->info.deployment->plans[graph];
    uint32_t allocation = deployed->allocations[index];
    return (external){sw_graph_buffer(sw_plan_graph(deployed->plan), info_of(session, graph)->externals[index]),
                      &session->blocks[allocation], session->addresses[allocation]};
}

static sw_status find(const sw_session *session, uint32_t graph, const char *name, external *out_found,
                      sw_error *error) {
    SW_TRY(require_graph(session, graph, error));
    if (name == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a buffer's name is NULL");
    }
    const sw_deployed_plan *deployed = &session->info.deployment->plans[graph];
    const sw_graph_info *info = info_of(session, graph);
    uint32_t buffer = sw_graph_find_buffer(sw_plan_graph(deployed->plan), name);
    for (uint32_t i = 0; i < info->external_count; i++) {
        if (info->externals[i] == buffer) {
            *out_found = external_at(session, graph, i);
            return SW_OK;
        }
    }
    sw_near_name suggestion = {.typed = name};
    for (uint32_t i = 0; i < info->external_count; i++) {
        sw_near_name_offer(&suggestion, external_at(session, graph, i).buffer->name);
    }
    return sw_fail(error, SW_NOT_FOUND, "graph %s takes no buffer \"%s\"%s", deployed->label, name,
                   sw_near_name_text(&suggestion));
}

static sw_status find_whole(const sw_session *session, uint32_t graph, const char *name, uint64_t bytes,
                            external *out_found, sw_error *error) {
    SW_TRY(find(session, graph, name, out_found, error));
    return bytes == out_found->buffer->bytes
               ? SW_OK
               : sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" has %" PRIu64 " bytes in graph %s, not %" PRIu64, name,
                         out_found->buffer->bytes, session->info.deployment->plans[graph].label, bytes);
}

/* With another length of the first axis, as for another batch, each entry still lies where it did. */
static bool same_layout(const sw_buffer *one, const sw_buffer *other) {
    if (one->dtype == NULL || other->dtype == NULL || one->rank == 0 || other->rank == 0) {
        return true;
    }
    return strcmp(one->dtype, other->dtype) == 0 && one->rank == other->rank &&
           memcmp(one->shape + 1, other->shape + 1, (one->rank - 1) * sizeof *one->shape) == 0;
}

static sw_status require_content(const sw_session *session, uint32_t graph, external one, sw_error *error) {
    if (!one.block->filled) {
        return sw_fail(error, SW_INVALID_STATE, "%s \"%s\" has not been given", sw_buffer_kind_name(one.buffer->kind),
                       one.buffer->name);
    }
    if (one.block->holds != NULL && !same_layout(one.block->holds, one.buffer)) {
        return sw_fail(error, SW_INVALID_STATE,
                       "state \"%s\" holds what a graph left in which it has another shape than in %s; reset the state "
                       "first, or give it one shape in every graph",
                       one.buffer->name, session->info.deployment->plans[graph].label);
    }
    return SW_OK;
}

static void note_written(external one) {
    one.block->filled = true;
    one.block->holds = one.buffer->kind == SW_BUFFER_STATE ? one.buffer : one.block->holds;
}

sw_status sw_session_write(sw_session *session, uint32_t graph, const char *name, const void *data, uint64_t bytes,
                           sw_error *error) {
    external found;
    SW_TRY(find_whole(session, graph, name, bytes, &found, error));
    SW_TRY(sw_device_copy(session->info.device, SW_COPY_TO_DEVICE, found.address, data, bytes, error));
    note_written(found);
    return SW_OK;
}

sw_status sw_session_read(sw_session *session, uint32_t graph, const char *name, void *out_data, uint64_t bytes,
                          sw_error *error) {
    external found;
    SW_TRY(find_whole(session, graph, name, bytes, &found, error));
    SW_TRY(require_content(session, graph, found, error));
    return sw_device_copy(session->info.device, SW_COPY_TO_HOST, out_data, found.address, bytes, error);
}

sw_status sw_session_address(sw_session *session, uint32_t graph, const char *name, void **out_address,
                             sw_error *error) {
    external found;
    SW_TRY(find(session, graph, name, &found, error));
    found.block->filled = true;
    *out_address = found.address;
    return SW_OK;
}

sw_status sw_session_reset(sw_session *session, sw_error *error) {
    SW_TRY(require_graph(session, 0, error));
    const sw_deployment_info *needs = session->info.deployment;
    for (uint32_t i = 0; i < needs->allocation_count; i++) {
        SW_TRY(needs->allocations[i].kind == SW_BUFFER_STATE ? sw_session_clear(session, i, error) : SW_OK);
    }
    return SW_OK;
}

static sw_status run_as_program(sw_session *session, uint32_t graph, sw_launch_args args, sw_error *error) {
    args.tensors = session->tensors;
    args.tensor_count = info_of(session, graph)->external_count;
    for (uint32_t i = 0; i < args.tensor_count; i++) {
        external one = external_at(session, graph, i);
        session->tensors[i] = (sw_tensor){one.buffer->name, one.address, one.buffer->bytes};
    }
    return sw_program_run(session->info.device, session->info.deployment->plans[graph].plan, &args, error);
}

sw_status sw_session_run(sw_session *session, uint32_t graph, const sw_scalar_value *scalars, sw_error *error) {
    SW_TRY(require_graph(session, graph, error));
    const sw_graph_info *info = info_of(session, graph);
    if (info->scalar_count > 0 && scalars == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "scalar \"%s\" has not been given", info->scalars[0].name);
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        SW_TRY(require_content(session, graph, external_at(session, graph, i), error));
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        note_written(external_at(session, graph, i));
    }
    const sw_launch_args args = {sizeof args, .scalars = scalars, .scalar_count = info->scalar_count};
    sw_slot *slot = session->info.slot;
    if (slot == NULL) {
        return run_as_program(session, graph, args, error);
    }
    session->may_be_running = true;
    SW_TRY(info->scalar_count > 0 ? sw_slot_launch(slot, session->info.callables[graph], &args, session->stream, error)
                                  : sw_capture_replay(session->captures[graph], session->stream, error));
    SW_TRY(sw_stream_synchronize(session->stream, error));
    session->may_be_running = false;
    return sw_slot_check_stream(slot, session->stream, error);
}
