/* Measures the values that the search asks for, and then confirms its answer at full effort. */
#include "slotwise/fit.h"

#include "base/checked.h"
#include "base/options.h"
#include "workload/fit/family.h"
#include "workload/fit/search.h"

/* The search counts in steps: its value N is the caller's N * step. */
typedef struct meter {
    sw_pool pool;
    sw_fit_request request;
    sw_speller speller;
    sw_workload_maker *make; /* or else the two below */
    sw_workload *workload;
    sw_family family;
} meter;

typedef enum purpose {
    FOR_SEARCH, /* a smaller heap is sought only where it could change the verdict */
    FOR_FIGURE,
    FOR_ANSWER /* the only one whose warnings matter */
} purpose;

static fit_verdict verdict_of_failure(sw_status status) {
    switch (status) {
    case SW_INVALID_ARGUMENT:
        return FIT_INVALID;
    case SW_CAPACITY_EXCEEDED:
    case SW_LIMIT_EXCEEDED:
    case SW_DOES_NOT_FIT: /* within the limit on the heap */
    case SW_UNSUPPORTED:  /* such as a Loop that has grown too long to unroll */
        return FIT_BEYOND;
    default: /* it says nothing of the value, as when this process runs out of memory */
        return FIT_NONE;
    }
}

static fit_verdict verdict_of(const sw_deployment *deployment, uint64_t budget) {
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    uint64_t lower_bound = 0;
    for (uint32_t i = 0; i < info->plan_count; i++) {
        lower_bound = SW_MAX(lower_bound, sw_plan_get_info(info->plans[i].plan)->heap_lower_bound);
    }
    uint64_t slack = info->layout.heap_bytes - SW_MIN(lower_bound, info->layout.heap_bytes);
    return info->total.bytes <= budget ? FIT_WITHIN : info->total.bytes - slack <= budget ? FIT_NEAR_MISS : FIT_OVER;
}

static sw_status deploy(sw_workload *workload, const sw_member *members, purpose why, uint64_t budget,
                        sw_deployment **out_deployment, sw_error *error) {
    sw_workload trial = *workload;
    trial.bindings.flags |= SW_BINDINGS_MUST_RUN;
    /* In tight mode and the declared order, effort cannot change the bound, and only shrinks the heap. */
    bool bound_is_fixed = trial.planning.mode == SW_MODE_TIGHT && !trial.shares_heap &&
                          (trial.planning.flags & (SW_PLAN_REORDER | SW_PLAN_LIMIT_HEAP)) == 0;
    trial.planning.effort = why == FOR_SEARCH && bound_is_fixed ? SW_EFFORT_FAST : trial.planning.effort;
    workload->muted = why != FOR_ANSWER;
    sw_status status = sw_deploy_members(&trial, members, trial.members.count, out_deployment, error);
    if (status == SW_OK && trial.planning.effort != workload->planning.effort &&
        verdict_of(*out_deployment, budget) == FIT_NEAR_MISS) {
        sw_deployment_release(*out_deployment);
        trial.planning.effort = workload->planning.effort;
        status = sw_deploy_members(&trial, members, trial.members.count, out_deployment, error);
    }
    workload->muted = false;
    return status;
}

static sw_status measure(meter *state, uint64_t steps, purpose why, sw_deployment **out_deployment, sw_error *error) {
    const sw_fit_request *request = &state->request;
    uint64_t value = steps * request->step;
    if (state->make == NULL) {
        SW_TRY(sw_family_bind(&state->family, value, error));
        return deploy(state->workload, state->family.members, why, request->budget_bytes, out_deployment, error);
    }
    sw_workload *made = NULL;
    SW_TRY(state->make(request->context, value, &made, error));
    if (made == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the function gave no workload for %" PRIu64, value);
    }
    state->speller = made->bindings.speller;
    sw_status status = deploy(made, made->members.items, why, request->budget_bytes, out_deployment, error);
    sw_workload_close(made);
    return status;
}

static sw_status judge(void *context, fit_trial *trial, sw_error *error) {
    meter *state = context;
    if (state->request.trying != NULL) {
        state->request.trying(state->request.context, trial->value * state->request.step);
    }
    sw_deployment *deployment = NULL;
    sw_status status = measure(state, trial->value, FOR_SEARCH, &deployment, error);
    if (status != SW_OK) {
        trial->verdict = verdict_of_failure(status);
        return trial->verdict != FIT_NONE ? SW_OK : status;
    }
    trial->verdict = verdict_of(deployment, state->request.budget_bytes);
    trial->bytes = sw_deployment_get_info(deployment)->total.bytes;
    sw_deployment_release(deployment);
    return SW_OK;
}

static sw_status measure_bytes(meter *state, uint64_t steps, uint64_t *out_bytes, sw_error *error) {
    sw_deployment *deployment = NULL;
    SW_TRY(measure(state, steps, FOR_FIGURE, &deployment, error));
    *out_bytes = sw_deployment_get_info(deployment)->total.bytes;
    sw_deployment_release(deployment);
    return SW_OK;
}

#define SETTING(state, field) (sw_spell(&(state)->speller, field, NULL, NULL).text)

static bool has_max(const sw_fit_request *request) {
    return request->max != 0 || (request->flags & SW_FIT_HAS_MAX) != 0;
}

static sw_status search(meter *state, fit_answer *out_answer, sw_error *error) {
    const sw_fit_request *request = &state->request;
    uint64_t least = (request->flags & SW_FIT_HAS_MIN) != 0 ? request->min : SW_MAX(request->min, 1);
    uint64_t most = has_max(request) ? SW_MIN(request->max, INT64_MAX) : INT64_MAX;
    const fit_problem problem = {.first = least / request->step + (least % request->step != 0),
                                 .last = most / request->step,
                                 .budget = request->budget_bytes,
                                 .measure = judge,
                                 .context = state};
    if (problem.first > problem.last) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s, %s and %s leave no value to try", SETTING(state, "min"),
                       SETTING(state, "max"), SETTING(state, "step"));
    }
    SW_TRY(sw_fit_search(&problem, &state->pool, out_answer, error));
    if (out_answer->smallest.verdict != FIT_NONE) {
        return SW_OK;
    }
    uint64_t unused;
    sw_status status = measure_bytes(state, problem.first, &unused, error);
    if (status == SW_OK) {
        return sw_fail(error, SW_INVALID_STATE, "the model refused %" PRIu64 ", and then took it",
                       problem.first * request->step);
    }
    if (out_answer->trial_count > 1) {
        sw_error_prefix(error, "the model takes none of the %zu values tried (%s and %s choose others)",
                        out_answer->trial_count, SETTING(state, "min"), SETTING(state, "step"));
    }
    return status;
}

static sw_status explain_limit(meter *state, fit_trial next, sw_fit *fit, sw_error *error) {
    fit->limited_by = SW_FIT_LIMIT_MAX;
    if (next.verdict == FIT_NONE) {
        return SW_OK;
    }
    fit->next_value = next.value * state->request.step;
    sw_status status = measure_bytes(state, next.value, &fit->next_bytes, &fit->next_refusal);
    fit->limited_by = status == SW_OK ? SW_FIT_LIMIT_BUDGET : SW_FIT_LIMIT_MODEL;
    if (status != SW_OK && verdict_of_failure(status) == FIT_NONE) {
        return sw_fail(error, status, "%s", fit->next_refusal.message);
    }
    return SW_OK;
}

/* `*out_deployment` may be set even after a failure. */
static sw_status confirm(meter *state, const fit_answer *answer, sw_fit *fit, sw_deployment **out_deployment,
                         sw_error *error) {
    const sw_fit_request *request = &state->request;
    fit->value = answer->best.value * request->step;
    if (!has_max(request) && fit->value > UINT32_MAX && answer->best.value > answer->smallest.value &&
        answer->best.bytes == answer->smallest.bytes) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "\"%s\" does not change the memory, which stays at %" PRIu64
                       " bytes, so no value is the largest; give %s",
                       request->vary_count > 0 ? request->vary[0] : "value", answer->best.bytes, SETTING(state, "max"));
    }
    sw_deployment *deployment = NULL;
    SW_TRY(measure(state, answer->best.value, FOR_ANSWER, &deployment, error));
    *out_deployment = deployment;
    fit->total = sw_deployment_get_info(deployment)->total;
    if (fit->total.bytes > request->budget_bytes) {
        return sw_fail(error, SW_INVALID_STATE, "%" PRIu64 " fitted in the search, but not when it was planned again",
                       fit->value);
    }
    return SW_OK;
}

static sw_status solve(meter *state, sw_fit *out_fit, sw_deployment **out_deployment, sw_error *error) {
    fit_answer answer;
    SW_TRY(search(state, &answer, error));
    sw_fit fit = {.found = answer.best.verdict != FIT_NONE,
                  .checked_to = answer.checked_to * state->request.step,
                  .trial_count = answer.trial_count};
    SW_TRY(explain_limit(state, fit.found ? answer.next : answer.smallest, &fit, error));
    sw_deployment *deployment = NULL;
    sw_status status = fit.found ? confirm(state, &answer, &fit, &deployment, error) : SW_OK;
    if (status == SW_OK) {
        *out_fit = fit;
    }
    if (status == SW_OK && out_deployment != NULL) {
        *out_deployment = deployment;
    } else {
        sw_deployment_release(deployment);
    }
    return status;
}

static sw_status read_request(meter *state, const sw_fit_request *given, sw_error *error) {
    sw_fit_request *request = &state->request;
    SW_TRY(SW_READ_STRUCT(sw_fit_request, given, request, error));
    request->step = SW_MAX(request->step, 1);
    if ((request->flags & ~(uint32_t)(SW_FIT_HAS_MIN | SW_FIT_HAS_MAX)) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_fit_request.flags has unknown bits");
    }
    if (state->make != NULL) {
        return request->vary_count == 0 && request->tie_count == 0
                   ? SW_OK
                   : sw_fail(error, SW_INVALID_ARGUMENT,
                             "a function makes its own graphs, so no name is varied or tied");
    }
    if (request->vary_count == 0 || request->vary == NULL || (request->tie_count > 0 && request->ties == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s names no dimension, or a count has no array",
                       SETTING(state, "vary"));
    }
    return sw_family_make(&state->pool, state->workload, request, &state->family, error);
}

static sw_status run(meter *state, const sw_fit_request *request, sw_fit *out_fit, sw_deployment **out_deployment,
                     sw_error *error) {
    /* The values that the model refuses write here, and a call that succeeds leaves the caller's error alone. */
    sw_error own = {0};
    sw_status status = read_request(state, request, &own);
    if (status == SW_OK) {
        status = solve(state, out_fit, out_deployment, &own);
    }
    sw_pool_release(&state->pool);
    return status == SW_OK ? SW_OK : sw_fail(error, status, "%s", own.message);
}

sw_status sw_workload_fit(sw_workload *workload, const sw_fit_request *request, sw_fit *out_fit,
                          sw_deployment **out_deployment, sw_error *error) {
    if (workload == NULL || out_fit == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a workload and a place for the answer are needed");
    }
    meter state = {
        .pool = sw_pool_make(&workload->pool.allocator), .speller = workload->bindings.speller, .workload = workload};
    return run(&state, request, out_fit, out_deployment, error);
}

sw_status sw_function_fit(sw_workload_maker *make, const sw_fit_request *request, const sw_allocator *allocator,
                          sw_fit *out_fit, sw_deployment **out_deployment, sw_error *error) {
    if (make == NULL || out_fit == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a function and a place for the answer are needed");
    }
    meter state = {.pool = sw_pool_make(allocator), .make = make};
    return run(&state, request, out_fit, out_deployment, error);
}
