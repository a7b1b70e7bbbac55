/* The advice's life, and the order of its suggestions. */
#include "workload/advice/advice.h"

typedef struct owned_advice {
    sw_advice advice; /* first, so that the public pointer leads back here */
    sw_pool pool;
    sw_deployment *deployment;
} owned_advice;

static bool comes_before(const sw_suggestion *one, const sw_suggestion *other) {
    if (one->outcome != other->outcome) {
        return one->outcome < other->outcome;
    }
    bool is_option = one->setting_count > 0;
    return is_option != (other->setting_count > 0) ? is_option : one->saved_bytes > other->saved_bytes;
}

static void sort_suggestions(sw_suggestion *suggestions, size_t count) {
    for (size_t i = 1; i < count; i++) {
        sw_suggestion moving = suggestions[i];
        size_t at = i;
        for (; at > 0 && comes_before(&moving, &suggestions[at - 1]); at--) {
            suggestions[at] = suggestions[at - 1];
        }
        suggestions[at] = moving;
    }
}

static sw_status fill(owned_advice *owned, sw_workload *workload, const sw_speller *speller, sw_error *error) {
    SW_TRY(sw_workload_deploy(workload, &owned->deployment, error));
    sw_adviser adviser = {workload, speller, sw_deployment_get_info(owned->deployment), &owned->pool, error};
    workload->muted = true;
    sw_status status = sw_suggest_options(&adviser);
    status = status == SW_OK ? sw_suggest_state(&adviser, workload) : status;
    workload->muted = false;
    SW_TRY(status);
    SW_TRY(sw_suggest_fewer_graphs(&adviser));
    sort_suggestions(adviser.suggestions.items, adviser.suggestions.count);
    owned->advice = (sw_advice){adviser.deployment, adviser.suggestions.items, (uint32_t)adviser.suggestions.count};
    return SW_OK;
}

sw_status sw_advise(sw_workload *workload, const sw_speller *speller, sw_advice **out_advice, sw_error *error) {
    sw_pool pool = sw_pool_make(&workload->pool.allocator);
    owned_advice *owned;
    if (!SW_NEW(&pool, owned, 1)) {
        return sw_fail_memory(error);
    }
    owned->pool = pool;
    sw_status status = fill(owned, workload, speller, error);
    if (status != SW_OK) {
        sw_advice_destroy(&owned->advice);
        return status;
    }
    *out_advice = &owned->advice;
    return SW_OK;
}

sw_status sw_workload_advise(sw_workload *workload, sw_advice **out_advice, sw_error *error) {
    if (workload == NULL || out_advice == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a workload and a place for its advice are needed");
    }
    return sw_advise(workload, &workload->bindings.speller, out_advice, error);
}

void sw_advice_destroy(sw_advice *advice) {
    owned_advice *owned = (owned_advice *)advice;
    if (owned != NULL) {
        sw_deployment_release(owned->deployment);
        sw_pool_release(&owned->pool);
    }
}
