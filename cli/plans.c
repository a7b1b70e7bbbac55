#include "cli/plans.h"

#include <string.h>

#include "base/checked.h"
#include "cli/rows.h"
#include "cli/terminal.h"
#include "slotwise/limits.h"

enum { DIMS_TEXT_BYTES = 400 };

typedef struct dims_text {
    char text[DIMS_TEXT_BYTES];
} dims_text;

/* " batch=1 seq=128" */
static dims_text spell_dims(const sw_dim *dims, uint32_t count) {
    dims_text spelled = {""};
    for (uint32_t i = 0; i < count; i++) {
        size_t length = strlen(spelled.text);
        (void)snprintf(spelled.text + length, sizeof spelled.text - length, " %s=%" PRIu64, dims[i].name,
                       dims[i].value);
    }
    return spelled;
}

/* Starts the message with the file, once, and its binding. */
static sw_status blame(const cli_input *input, sw_status status, sw_error *error) {
    if (status == SW_OK) {
        return SW_OK;
    }
    size_t length = strlen(input->path);
    if (strncmp(error->message, input->path, length) == 0 && strncmp(error->message + length, ": ", 2) == 0) {
        sw_error_set(error, status, "%s", error->message + length + 2);
    }
    sw_error_prefix(error, "%s%s%s", input->path, input->bindings.dim_count > 0 ? " with" : "",
                    spell_dims(input->bindings.dims, input->bindings.dim_count).text);
    return status;
}

/* Changes the options that were typed. Each table is in the order of its option's words. */
static sw_status apply_options(const cli_call *call, sw_plan_options *options, sw_error *error) {
    static const sw_mode modes[] = {SW_MODE_TIGHT, SW_MODE_BALANCED, SW_MODE_PARALLEL};
    static const sw_alias aliases[] = {SW_ALIAS_NONE, SW_ALIAS_VIEWS, SW_ALIAS_INPLACE};
    static const sw_effort efforts[] = {SW_EFFORT_FAST, SW_EFFORT_DEFAULT, SW_EFFORT_MAX};
    options->mode = cli_given(call, "mode") ? modes[cli_number(call, "mode", 0)] : options->mode;
    options->alias = cli_given(call, "alias") ? aliases[cli_number(call, "alias", 0)] : options->alias;
    options->effort = cli_given(call, "effort") ? efforts[cli_number(call, "effort", 0)] : options->effort;
    options->flags |= cli_given(call, "reorder") ? SW_PLAN_REORDER : 0;
    options->alignment = cli_number(call, "align", options->alignment);
    if (cli_given(call, "align") &&
        (!sw_is_power_of_two(options->alignment) || options->alignment > SW_MAX_ALIGNMENT)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--align: %" PRIu64 " is not a power of two from 1 to %u",
                       options->alignment, SW_MAX_ALIGNMENT);
    }
    options->struct_size = sizeof *options;
    options->progress = cli_progress();
    return SW_OK;
}

sw_status cli_plan_options(const cli_call *call, sw_plan_options *out_options, sw_error *error) {
    *out_options = (sw_plan_options){0};
    return apply_options(call, out_options, error);
}

sw_status cli_make_graph(const cli_input *input, sw_graph **out_graph, sw_error *error) {
    return blame(input, sw_source_graph(input->source, &input->bindings, out_graph, error), error);
}

/* The caller releases the plan. */
static sw_status make_plan(cli_call *call, const cli_input *input, uint32_t plan_flags, sw_plan **out_plan,
                           sw_error *error) {
    sw_plan_options options = {0};
    sw_plan *stored = sw_source_plan(input->source);
    if (stored != NULL && cli_group_given(call, &cli_planning_options) == NULL) {
        sw_plan_retain(stored);
        *out_plan = stored;
        return SW_OK;
    }
    if (stored != NULL) {
        const sw_plan_info *info = sw_plan_get_info(stored);
        options = (sw_plan_options){.mode = info->mode,
                                    .alias = info->alias,
                                    .effort = info->effort,
                                    .alignment = info->alignment,
                                    .flags = info->flags};
    }
    options.flags |= plan_flags;
    SW_TRY(apply_options(call, &options, error));
    if (sw_source_lifetimes(input->source) != NULL && (plan_flags & SW_PLAN_UNVERIFIED) == 0) {
        SW_TRY(
            blame(input, cli_verify_pins(call, sw_source_lifetimes(input->source), options.alignment, error), error));
    }
    sw_status status = sw_source_make_plan(input->source, &input->bindings, &options, out_plan, error);
    cli_progress_end();
    return blame(input, status, error);
}

static void release_plan(void *plan) {
    sw_plan_release(plan);
}

sw_status cli_keep_plan(cli_call *call, const cli_input *input, uint32_t plan_flags, cli_plan *out_plan,
                        sw_error *error) {
    cli_plan kept = {.input = *input};
    SW_TRY(make_plan(call, input, plan_flags, &kept.plan, error));
    SW_TRY(cli_defer(call, release_plan, kept.plan, error));
    (void)sw_plan_sizes(kept.plan, &kept.sizes);
    kept.graph = sw_plan_graph(kept.plan);
    const sw_graph_properties *properties = &sw_graph_get_info(kept.graph)->properties;
    kept.label = sw_pool_format(&call->pool, "%s%s", properties->name[0] != '\0' ? properties->name : input->path,
                                spell_dims(properties->dims, properties->dim_count).text);
    if (kept.label == NULL) {
        return sw_fail_memory(error);
    }
    *out_plan = kept;
    return SW_OK;
}

sw_status cli_load_plans(cli_call *call, uint32_t plan_flags, cli_plans *out_plans, sw_error *error) {
    cli_inputs inputs;
    SW_TRY(cli_open_inputs(call, call->operands.items, call->operands.count, &inputs, error));
    cli_plans plans = {.count = inputs.count};
    if (!SW_NEW(&call->pool, plans.items, plans.count) || !SW_NEW(&call->pool, plans.plans, plans.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < plans.count; i++) {
        SW_TRY(cli_keep_plan(call, &inputs.items[i], plan_flags, &plans.items[i], error));
        plans.plans[i] = plans.items[i].plan;
    }
    *out_plans = plans;
    return SW_OK;
}

sw_status cli_load_plan(cli_call *call, uint32_t plan_flags, cli_plan *out_plan, sw_error *error) {
    cli_input input;
    SW_TRY(cli_open_input(call, &input, error));
    return cli_keep_plan(call, &input, plan_flags, out_plan, error);
}

/* The library knows the graphs only by their index. */
static void name_misfit(const cli_plans *plans, const sw_sizes *sizes, sw_error *error) {
    sw_layout layout;
    size_t later = 0;
    while (sw_layout_aggregate(sizes, later + 1, &layout, NULL) != SW_INCOMPATIBLE) {
        later++;
    }
    size_t earlier = 0;
    while (earlier < later &&
           sw_layout_aggregate((sw_sizes[]){sizes[earlier], sizes[later]}, 2, &layout, NULL) == SW_OK) {
        earlier++;
    }
    const cli_plan *one = &plans->items[earlier];
    const cli_plan *other = &plans->items[later];
    sw_error_prefix(error, "\"%s\" (%s) cannot share a slot with \"%s\" (%s)", other->label, other->input.path,
                    one->label, one->input.path);
}

sw_status cli_slot_layout(cli_call *call, const cli_plans *plans, sw_layout *out_layout, sw_error *error) {
    sw_sizes *sizes;
    if (!SW_NEW(&call->pool, sizes, plans->count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < plans->count; i++) {
        sizes[i] = plans->items[i].sizes;
    }
    sw_status status = sw_layout_aggregate(sizes, plans->count, out_layout, error);
    if (status == SW_INCOMPATIBLE) {
        name_misfit(plans, sizes, error);
    }
    return status;
}
