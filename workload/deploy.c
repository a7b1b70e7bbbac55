/* From a workload's members to their graphs, plans and deployment. */
#include <string.h>

#include "workload/workload.h"

const sw_member *sw_member_at(const sw_workload *workload, uint32_t index, sw_error *error) {
    if (index >= sw_workload_graph_count(workload)) {
        sw_error_set(error, SW_INVALID_ARGUMENT, "the workload is NULL, or has no graph %" PRIu32, index);
        return NULL;
    }
    return &workload->members.items[index];
}

uint32_t sw_workload_graph_count(const sw_workload *workload) {
    return workload != NULL ? (uint32_t)workload->members.count : 0;
}

const sw_source *sw_workload_source(const sw_workload *workload, uint32_t index) {
    const sw_member *member = sw_member_at(workload, index, NULL);
    return member != NULL ? member->input->source : NULL;
}

sw_plan *sw_stored_plan(const sw_member *member) {
    return member->input->source != NULL ? sw_source_plan(member->input->source) : member->input->plan;
}

bool sw_member_has_rows(const sw_member *member) {
    return member->input->source != NULL && sw_source_lifetimes(member->input->source) != NULL;
}

sw_status sw_blame_member(const sw_member *member, sw_status status, sw_error *error) {
    const char *file = member->input->file;
    if (status == SW_OK || error == NULL || (file == NULL && member->dim_count == 0)) {
        return status;
    }
    size_t length = file != NULL ? strlen(file) : 0;
    if (file != NULL && strncmp(error->message, file, length) == 0 && strncmp(error->message + length, ": ", 2) == 0) {
        sw_error_set(error, status, "%s", error->message + length + 2);
    }
    sw_spelling dims = {""};
    for (uint32_t i = 0; i < member->dim_count; i++) {
        sw_spelling_add(&dims, member->dims[i].name, member->dims[i].value);
    }
    sw_error_prefix(error, "%s%s%s", file != NULL ? file : "the model", member->dim_count > 0 ? " with" : "",
                    dims.text);
    return status;
}

static sw_bindings bindings_of(const sw_workload *workload, const sw_member *member) {
    sw_bindings bindings = workload->bindings;
    bindings.dims = member->dims;
    bindings.dim_count = member->dim_count;
    return bindings;
}

sw_graph *sw_given_graph(const sw_open_input *input) {
    return input->plan != NULL ? sw_plan_graph(input->plan) : input->graph;
}

sw_status sw_workload_make_graph(sw_workload *workload, uint32_t index, sw_graph **out_graph, sw_error *error) {
    const sw_member *member = sw_member_at(workload, index, error);
    if (member == NULL) {
        return SW_INVALID_ARGUMENT;
    }
    if (member->input->source == NULL) {
        sw_graph_retain(*out_graph = sw_given_graph(member->input));
        return SW_OK;
    }
    sw_bindings bindings = bindings_of(workload, member);
    return sw_blame_member(member, sw_source_graph(member->input->source, &bindings, out_graph, error), error);
}

static bool limits_heap(const sw_plan_options *options) {
    return (options->flags & SW_PLAN_LIMIT_HEAP) != 0;
}

void sw_keep_options(const sw_plan_info *stored, uint32_t keep, sw_plan_options *options) {
    options->mode = keep & SW_KEEP_MODE ? stored->mode : options->mode;
    options->alias = keep & SW_KEEP_ALIAS ? stored->alias : options->alias;
    options->effort = keep & SW_KEEP_EFFORT ? stored->effort : options->effort;
    options->alignment = keep & SW_KEEP_ALIGNMENT ? stored->alignment : options->alignment;
    if ((keep & SW_KEEP_MODE) != 0 && !limits_heap(options)) {
        options->flags |= stored->flags & SW_PLAN_LIMIT_HEAP;
        options->heap_limit = stored->heap_limit;
    }
    if (keep & SW_KEEP_REORDER) {
        options->flags = (options->flags & ~(uint32_t)SW_PLAN_REORDER) | (stored->flags & SW_PLAN_REORDER);
    }
}

static sw_status plan_member(const sw_workload *workload, const sw_member *member, sw_plan **out_plan,
                             sw_error *error) {
    sw_plan_options options = workload->planning;
    sw_plan *stored = sw_stored_plan(member);
    if (stored != NULL && workload->keep == SW_KEEP_PLAN && !limits_heap(&options)) {
        sw_plan_retain(*out_plan = stored);
        return SW_OK;
    }
    if (stored != NULL) {
        sw_keep_options(sw_plan_get_info(stored), workload->keep, &options);
    }
    const sw_open_input *input = member->input;
    sw_bindings bindings = bindings_of(workload, member);
    sw_status status = input->source != NULL ? sw_source_make_plan(input->source, &bindings, &options, out_plan, error)
                                             : sw_plan_create(sw_given_graph(input), &options, out_plan, error);
    return sw_blame_member(member, status, error);
}

/* The plans start as NULL, and the caller releases them even after a failure. */
static sw_status plan_members(const sw_workload *workload, const sw_member *members, size_t count, sw_plan **plans,
                              sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        SW_TRY(plan_member(workload, &members[i], &plans[i], error));
    }
    return workload->shares_heap ? sw_share_heap(workload, members, plans, count, error) : SW_OK;
}

void sw_release_plans(sw_pool *pool, sw_plan **plans, size_t count) {
    for (size_t i = 0; plans != NULL && i < count; i++) {
        sw_plan_release(plans[i]);
    }
    sw_pool_free(pool, plans);
}

static sw_status make_shared_plans(sw_workload *workload, sw_error *error) {
    size_t count = workload->members.count;
    sw_plan **plans;
    if (!SW_NEW(&workload->pool, plans, count)) {
        return sw_fail_memory(error);
    }
    sw_status status = plan_members(workload, workload->members.items, count, plans, error);
    if (status == SW_OK) {
        workload->shared_plans = plans;
    } else {
        sw_release_plans(&workload->pool, plans, count);
    }
    return status;
}

sw_status sw_workload_make_plan(sw_workload *workload, uint32_t index, sw_plan **out_plan, sw_error *error) {
    const sw_member *member = sw_member_at(workload, index, error);
    if (member == NULL || !workload->shares_heap) {
        return member != NULL ? plan_member(workload, member, out_plan, error) : SW_INVALID_ARGUMENT;
    }
    SW_TRY(workload->shared_plans == NULL ? make_shared_plans(workload, error) : SW_OK);
    sw_plan_retain(*out_plan = workload->shared_plans[index]);
    return SW_OK;
}

static sw_status deploy_plans(const sw_workload *workload, sw_plan *const *plans, const char *const *files,
                              const char *const *notes, size_t count, sw_deployment **out_deployment, sw_error *error) {
    const sw_deployment_options options = {.struct_size = sizeof options,
                                           .reserve_bytes = workload->reserve_bytes,
                                           .files = files,
                                           .allocator = &workload->pool.allocator,
                                           .notes = notes};
    return sw_deployment_create(plans, count, &options, out_deployment, error);
}

sw_status sw_total_of_plans(const sw_workload *workload, sw_plan *const *plans, size_t count, uint64_t *out_bytes,
                            sw_error *error) {
    sw_deployment *deployment;
    SW_TRY(deploy_plans(workload, plans, NULL, NULL, count, &deployment, error));
    *out_bytes = sw_deployment_get_info(deployment)->total.bytes;
    sw_deployment_release(deployment);
    return SW_OK;
}

sw_status sw_deploy_members(const sw_workload *workload, const sw_member *members, size_t count,
                            sw_deployment **out_deployment, sw_error *error) {
    sw_pool scratch = sw_pool_make(&workload->pool.allocator);
    sw_plan **plans = NULL;
    const char **files = NULL;
    const char **notes = NULL;
    sw_status status =
        SW_NEW(&scratch, plans, count) && SW_NEW(&scratch, files, count) && SW_NEW(&scratch, notes, count)
            ? SW_OK
            : sw_fail_memory(error);
    for (size_t i = 0; status == SW_OK && i < count; i++) {
        files[i] = members[i].input->file;
        notes[i] = members[i].input->source != NULL ? sw_source_note(members[i].input->source) : NULL;
    }
    status = status == SW_OK ? plan_members(workload, members, count, plans, error) : status;
    if (status == SW_OK) {
        status = deploy_plans(workload, plans, files, notes, count, out_deployment, error);
    }
    sw_release_plans(&scratch, plans, count);
    sw_pool_release(&scratch);
    return status;
}

sw_status sw_workload_deploy(sw_workload *workload, sw_deployment **out_deployment, sw_error *error) {
    const sw_member *first = sw_member_at(workload, 0, error);
    return first != NULL ? sw_deploy_members(workload, first, workload->members.count, out_deployment, error)
                         : SW_INVALID_ARGUMENT;
}
