#include "cli/plans.h"

#include "cli/output/terminal.h"

static void close_workload(void *workload) {
    sw_workload_close(workload);
}

sw_status cli_open_workload(cli_call *call, cli_flags flags, sw_workload **out_workload, sw_error *error) {
    sw_workload_request request;
    SW_TRY(cli_read_request(call, flags, &request, error));
    SW_TRY(sw_workload_open(&request, out_workload, error));
    return cli_defer(call, close_workload, *out_workload, error);
}

sw_status cli_open_single(cli_call *call, cli_flags flags, sw_workload **out_workload, sw_error *error) {
    SW_TRY(cli_open_workload(call, flags, out_workload, error));
    uint32_t count = sw_workload_graph_count(*out_workload);
    if (count != 1) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "%s takes one graph, and these options make %" PRIu32 "; give each dimension one value",
                       call->command->name, count);
    }
    return SW_OK;
}

static void release_deployment(void *deployment) {
    sw_deployment_release(deployment);
}

sw_status cli_keep_deployment(cli_call *call, sw_status status, sw_deployment **deployment, sw_error *error) {
    cli_progress_end();
    return status == SW_OK ? cli_defer(call, release_deployment, *deployment, error) : status;
}

static void destroy_table(void *table) {
    sw_heap_table_destroy(table);
}

sw_status cli_keep_table(cli_call *call, sw_status status, sw_heap_table **table, sw_error *error) {
    cli_progress_end();
    return status == SW_OK ? cli_defer(call, destroy_table, *table, error) : status;
}

sw_status cli_deploy(cli_call *call, sw_workload *workload, cli_plans *out_plans, sw_error *error) {
    sw_deployment *deployment;
    SW_TRY(cli_keep_deployment(call, sw_workload_deploy(workload, &deployment, error), &deployment, error));
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    cli_plans plans = {.deployment = info, .count = info->plan_count};
    if (!SW_NEW(&call->pool, plans.items, plans.count) || !SW_NEW(&call->pool, plans.plans, plans.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < plans.count; i++) {
        plans.plans[i] = info->plans[i].plan;
        plans.items[i] = (cli_plan){plans.plans[i], sw_plan_graph(plans.plans[i]), info->plans[i].label};
        SW_TRY(sw_plan_sizes(plans.plans[i], &plans.items[i].sizes));
    }
    *out_plans = plans;
    return SW_OK;
}

sw_status cli_load_plans(cli_call *call, cli_flags flags, cli_plans *out_plans, sw_error *error) {
    sw_workload *workload;
    SW_TRY(cli_open_workload(call, flags, &workload, error));
    return cli_deploy(call, workload, out_plans, error);
}

static void release_plan(void *plan) {
    sw_plan_release(plan);
}

sw_status cli_load_plan(cli_call *call, cli_plan *out_plan, sw_error *error) {
    sw_workload *workload;
    sw_plan *plan;
    SW_TRY(cli_open_single(call, (cli_flags){0}, &workload, error));
    SW_TRY(sw_workload_make_plan(workload, 0, &plan, error));
    cli_progress_end();
    SW_TRY(cli_defer(call, release_plan, plan, error));
    *out_plan = (cli_plan){plan, sw_plan_graph(plan), sw_graph_get_info(sw_plan_graph(plan))->properties.name};
    return sw_plan_sizes(plan, &out_plan->sizes);
}
