#include "cli/fit/measure.h"

#include "base/checked.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "slotwise/admission.h"

sw_status fit_meter_open(cli_call *call, fit_meter *out_meter, sw_error *error) {
    fit_meter meter = {.call = call, .budget = cli_number(call, "budget", 0), .step = cli_number(call, "step", 1)};
    if (meter.step == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--step must be 1 or more");
    }
    SW_TRY(cli_plan_options(call, &meter.options, error));
    SW_TRY(fit_family_open(call, &meter.family, error));
    size_t count = meter.family.inputs.count;
    meter.plans = sw_pool_array(&call->pool, count, sizeof(sw_plan *));
    if (meter.plans == NULL || !SW_NEW(&call->pool, meter.sizes, count)) {
        return sw_fail_memory(error);
    }
    *out_meter = meter;
    return SW_OK;
}

static sw_status plan_and_sum(fit_meter *meter, const sw_plan_options *options, fit_memory *out_memory,
                              sw_error *error) {
    const cli_inputs *inputs = &meter->family.inputs;
    uint64_t lower_bound = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        sw_graph *graph;
        SW_TRY(cli_make_graph(&inputs->items[i], &graph, error));
        sw_status status = sw_plan_create(graph, options, &meter->plans[i], error);
        sw_graph_release(graph);
        SW_TRY(status);
        (void)sw_plan_sizes(meter->plans[i], &meter->sizes[i]);
        lower_bound = SW_MAX(lower_bound, sw_plan_get_info(meter->plans[i])->heap_lower_bound);
    }
    sw_layout layout;
    SW_TRY(sw_layout_aggregate(meter->sizes, inputs->count, &layout, error));
    const sw_profile device = sw_profile_unknown();
    const sw_admission_request request = {
        .struct_size = sizeof request, .device = &device, .plans = meter->plans, .plan_count = inputs->count};
    sw_admission *admission;
    SW_TRY(sw_admit(&request, &admission, error));
    *out_memory = (fit_memory){.bytes = sw_admission_finding(admission, SW_AXIS_MEMORY)->required.number,
                               .slot_bytes = layout.total_bytes,
                               .slack = layout.heap_bytes - SW_MIN(lower_bound, layout.heap_bytes)};
    sw_admission_release(admission);
    return SW_OK;
}

static sw_status measure_with(fit_meter *meter, uint64_t steps, sw_effort effort, fit_memory *out_memory,
                              sw_error *error) {
    sw_plan_options options = meter->options;
    options.effort = effort;
    SW_TRY(fit_family_bind(&meter->family, steps * meter->step, error));
    sw_status status = plan_and_sum(meter, &options, out_memory, error);
    for (size_t i = 0; i < meter->family.inputs.count; i++) {
        sw_plan_release(meter->plans[i]);
        meter->plans[i] = NULL;
    }
    return status;
}

sw_status fit_measure(fit_meter *meter, uint64_t steps, fit_memory *out_memory, sw_error *error) {
    return measure_with(meter, steps, meter->options.effort, out_memory, error);
}

fit_verdict fit_verdict_of_failure(sw_status status) {
    switch (status) {
    case SW_INVALID_ARGUMENT:
        return FIT_INVALID;
    case SW_CAPACITY_EXCEEDED:
    case SW_LIMIT_EXCEEDED:
    case SW_UNSUPPORTED: /* such as a Loop that has grown too long to unroll */
        return FIT_BEYOND;
    default:
        return FIT_NONE;
    }
}

static fit_verdict verdict_of(const fit_meter *meter, sw_status status, const fit_memory *memory) {
    if (status != SW_OK) {
        return fit_verdict_of_failure(status);
    }
    if (memory->bytes <= meter->budget) {
        return FIT_WITHIN;
    }
    return memory->bytes - memory->slack <= meter->budget ? FIT_NEAR_MISS : FIT_OVER;
}

sw_status fit_judge(void *context, fit_trial *trial, sw_error *error) {
    fit_meter *meter = context;
    cli_progress_note("trying %s", cli_grouped(trial->value * meter->step).text);
    /* In tight mode and the declared order, effort cannot change the bound, and only shrinks the heap. */
    bool bound_is_fixed = meter->options.mode == SW_MODE_TIGHT && (meter->options.flags & SW_PLAN_REORDER) == 0;
    sw_effort effort = bound_is_fixed ? SW_EFFORT_FAST : meter->options.effort;
    fit_memory memory = {0};
    sw_status status = measure_with(meter, trial->value, effort, &memory, error);
    if (verdict_of(meter, status, &memory) == FIT_NEAR_MISS && effort != meter->options.effort) {
        status = fit_measure(meter, trial->value, &memory, error);
    }
    trial->verdict = verdict_of(meter, status, &memory);
    trial->bytes = memory.bytes;
    return trial->verdict != FIT_NONE ? SW_OK : status;
}
