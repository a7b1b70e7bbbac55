/* Program mode: a slot that lives for one call. */
#include "base/options.h"
#include "runtime/slot.h"

/* Every buffer is bound, since the payload has room for few. */
static sw_status bind_all(sw_slot *slot, const sw_graph *graph, const sw_launch_args *args, sw_error *error) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    if (args->tensor_count > 0 && args->tensors == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_launch_args has a count without its array");
    }
    for (uint32_t i = 0; i < args->tensor_count; i++) {
        const sw_tensor *tensor = &args->tensors[i];
        uint32_t index = i < info->external_count ? info->externals[i] : SW_NONE;
        const sw_buffer *buffer =
            sw_graph_buffer(graph, tensor->name != NULL ? sw_graph_find_buffer(graph, tensor->name) : index);
        if (buffer == NULL || buffer->kind == SW_BUFFER_TEMP) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "tensors[%u], \"%s\", is no buffer of the caller's in graph \"%s\"", i,
                           tensor->name != NULL ? tensor->name : "", info->properties.name);
        }
        SW_TRY(sw_slot_bind(slot, buffer->name, tensor->address, tensor->bytes, error));
    }
    return SW_OK;
}

static sw_status run(sw_slot *slot, sw_plan *plan, sw_launch_args args, sw_stream caller, sw_error *error) {
    sw_callable callable;
    SW_TRY(bind_all(slot, sw_plan_graph(plan), &args, error));
    SW_TRY(sw_slot_register(slot, plan, &callable, error));
    args.tensor_count = 0;
    SW_TRY(sw_slot_launch(slot, callable, &args, caller, error));
    SW_TRY(sw_stream_synchronize(caller, error));
    return sw_slot_check(slot, error);
}

/* Nobody else can retry this close. */
static sw_status close_for_good(sw_slot *slot, sw_error *error) {
    sw_status status = sw_slot_close(slot, NULL) == SW_OK ? SW_OK : sw_slot_close(slot, error);
    SW_TRY(status != SW_OK ? sw_slot_abandon(slot, error) : SW_OK);
    return status;
}

sw_status sw_program_run(sw_device *device, sw_plan *plan, const sw_launch_args *args, sw_error *error) {
    sw_launch_args read;
    sw_sizes sizes;
    sw_layout layout;
    SW_TRY(SW_READ_STRUCT(sw_launch_args, args, &read, error));
    if (sw_plan_sizes(plan, &sizes) != SW_OK) {
        return sw_fail(error, SW_INVALID_STATE, "the plan is NULL");
    }
    SW_TRY(sw_layout_aggregate(&sizes, 1, &layout, error));
    sw_stream caller;
    sw_slot *slot = NULL;
    SW_TRY(sw_stream_create(device, SW_STREAM_CALLER, &caller, error));
    sw_status status = sw_slot_create(device, &layout, NULL, NULL, SW_RUN_PROGRAM, &slot, error);
    if (status == SW_OK) {
        status = run(slot, plan, read, caller, error);
    }
    sw_status closed = close_for_good(slot, status == SW_OK ? error : NULL);
    sw_stream_destroy(caller);
    return status == SW_OK ? closed : status;
}
