/* A workload's life: its inputs are opened, and closed. */
#include <string.h>

#include "base/options.h"
#include "workload/workload.h"

/* Each graph of a model tends to repeat the same. One that cannot be remembered is repeated, which loses nothing. */
static void pass_on_warning(void *context, const char *message) {
    sw_workload *workload = context;
    if (workload->muted || sw_table_find_name(&workload->warned, message) != SW_NONE) {
        return;
    }
    const char *kept = sw_pool_text(&workload->pool, message, strlen(message));
    if (kept != NULL) {
        (void)sw_table_add_name(&workload->pool, &workload->warned, kept, 0);
    }
    sw_warn(&workload->warnings, "%s", message);
}

static sw_status open_input(sw_workload *workload, const sw_workload_input *given, sw_open_input *input,
                            sw_error *error) {
    int contents = (given->data != NULL) + (given->graph != NULL) + (given->plan != NULL);
    if (contents > 1 || (contents == 0 && given->path == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "input %zu must be exactly one of a file, a graph and a plan",
                       workload->inputs.count - 1);
    }
    if (given->path != NULL &&
        (input->file = sw_pool_text(&workload->pool, given->path, strlen(given->path))) == NULL) {
        return sw_fail_memory(error);
    }
    if (given->graph != NULL) {
        sw_graph_retain(input->graph = given->graph);
        return SW_OK;
    }
    if (given->plan != NULL) {
        sw_plan_retain(input->plan = given->plan);
        return SW_OK;
    }
    const sw_source_options options = {
        .struct_size = sizeof options, .allocator = &workload->pool.allocator, .warnings = {pass_on_warning, workload}};
    return given->data != NULL
               ? sw_source_open_memory(given->data, given->bytes, given->path, &options, &input->source, error)
               : sw_source_open(given->path, &options, &input->source, error);
}

/* A stored plan knows its constants by their bytes, so a model can be shown to share them only by reading its own. */
static bool holds_stored_file(const sw_workload *workload) {
    bool found = false;
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        found |= source != NULL && sw_source_plan(source) != NULL;
    }
    return found;
}

static sw_status match_constants(sw_workload *workload, sw_error *error) {
    SW_VECTOR(sw_source *) sources = {0};
    for (size_t i = 0; i < workload->inputs.count; i++) {
        sw_source *source = workload->inputs.items[i].source;
        if (source != NULL && !SW_PUSH(&workload->pool, &sources, source)) {
            return sw_fail_memory(error);
        }
    }
    return sw_sources_match_constants(sources.items, sources.count, error);
}

static sw_status fill(sw_workload *workload, const sw_workload_request *request, bool apart, sw_error *error) {
    sw_bindings common;
    SW_TRY(SW_READ_STRUCT(sw_bindings, request->bindings, &common, error));
    SW_TRY(SW_READ_STRUCT(sw_plan_options, request->planning, &workload->planning, error));
    workload->planning.struct_size = sizeof workload->planning;
    workload->planning.allocator = &workload->pool.allocator;
    /* Members point into this list, so it must not move. */
    if (!SW_RESERVE(&workload->pool, &workload->inputs, request->input_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < request->input_count; i++) {
        sw_open_input *input = &workload->inputs.items[workload->inputs.count++];
        *input = (sw_open_input){0};
        SW_TRY(open_input(workload, &request->inputs[i], input, error));
    }
    common.flags |= !apart && holds_stored_file(workload) ? SW_BINDINGS_READ_CONSTANTS : 0U;
    SW_TRY(sw_expand_bindings(workload, request, &common, error));
    return apart ? SW_OK : match_constants(workload, error);
}

sw_status sw_workload_create(const sw_workload_request *request, bool apart, sw_workload **out_workload,
                             sw_error *error) {
    sw_workload_request known;
    SW_TRY(SW_READ_STRUCT(sw_workload_request, request, &known, error));
    if (known.input_count == 0 || known.inputs == NULL || out_workload == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a workload needs at least one input, and a place for the result");
    }
    if ((known.keep & ~(uint32_t)SW_KEEP_PLAN) != 0 || (known.flags & ~(uint32_t)SW_WORKLOAD_SHARE_HEAP) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_workload_request.keep or .flags has unknown bits");
    }
    sw_pool pool = sw_pool_make(known.allocator);
    sw_workload *workload;
    if (!SW_NEW(&pool, workload, 1)) {
        return sw_fail_memory(error);
    }
    *workload = (sw_workload){.pool = pool,
                              .keep = known.planning != NULL ? known.keep : SW_KEEP_PLAN,
                              .shares_heap = (known.flags & SW_WORKLOAD_SHARE_HEAP) != 0,
                              .reserve_bytes = known.reserve_bytes,
                              .warnings = known.warnings};
    sw_status status = fill(workload, &known, apart, error);
    if (status != SW_OK) {
        sw_workload_close(workload);
        return status;
    }
    *out_workload = workload;
    return SW_OK;
}

sw_status sw_workload_open(const sw_workload_request *request, sw_workload **out_workload, sw_error *error) {
    return sw_workload_create(request, false, out_workload, error);
}

void sw_workload_close(sw_workload *workload) {
    if (workload == NULL) {
        return;
    }
    sw_release_plans(&workload->pool, workload->shared_plans, workload->members.count);
    while (workload->inputs.count > 0) {
        const sw_open_input *input = &workload->inputs.items[--workload->inputs.count];
        sw_source_close(input->source);
        sw_graph_release(input->graph);
        sw_plan_release(input->plan);
    }
    sw_pool_release(&workload->pool);
}
