/* What declaring the model's cache as state would give. */
#include <string.h>

#include "workload/advice/advice.h"

static sw_status deploy_with(const sw_workload *workload, const sw_undeclared_state *cache, sw_pool *pool,
                             uint64_t *out_bytes, sw_error *error) {
    sw_workload changed = *workload;
    uint32_t declared = workload->bindings.state_count;
    sw_state_pair *pairs;
    if (!SW_NEW(pool, pairs, (size_t)declared + cache->pair_count)) {
        return sw_fail_memory(error);
    }
    memcpy(mempcpy(pairs, workload->bindings.state, declared * sizeof *pairs), cache->pairs,
           cache->pair_count * sizeof *pairs);
    changed.bindings.state = pairs;
    changed.bindings.state_count += cache->pair_count;
    sw_deployment *deployment;
    SW_TRY(sw_workload_deploy(&changed, &deployment, error));
    *out_bytes = sw_deployment_get_info(deployment)->total.bytes;
    sw_deployment_release(deployment);
    return SW_OK;
}

static bool describe(const sw_adviser *adviser, const sw_undeclared_state *cache, sw_suggestion *suggestion) {
    sw_setting *settings = sw_pool_piece(adviser->pool, cache->pair_count, sizeof *settings);
    const char *text = settings != NULL ? "" : NULL;
    for (uint32_t i = 0; text != NULL && i < cache->pair_count; i++) {
        const sw_state_pair *pair = &cache->pairs[i];
        settings[i] = (sw_setting){"state", sw_pool_format(adviser->pool, "%s=%s", pair->input, pair->output)};
        text = settings[i].value == NULL
                   ? NULL
                   : sw_pool_format(adviser->pool, "%s%s%s", text, i > 0 ? " " : "",
                                    sw_spell(adviser->speller, "state", pair->input, pair->output).text);
    }
    suggestion->settings = settings;
    suggestion->setting_count = cache->pair_count;
    suggestion->text = text;
    return text != NULL;
}

sw_status sw_suggest_state(sw_adviser *adviser, sw_workload *workload) {
    enum { MOST_PAIRS = 64 }; /* more would be no option to type */
    sw_undeclared_state cache;
    SW_TRY(sw_workload_find_state(workload, adviser->deployment, &cache, adviser->error));
    if (cache.pair_count == 0 || cache.pair_count > MOST_PAIRS) {
        return SW_OK;
    }
    uint64_t before = adviser->deployment->total.bytes;
    uint64_t after = before;
    sw_status status = deploy_with(workload, &cache, adviser->pool, &after, NULL);
    sw_suggestion suggestion = {SW_OUTCOME_NO_GAIN, .note = "the heap would grow by as much"};
    if (status != SW_OK) {
        suggestion =
            (sw_suggestion){SW_OUTCOME_NOT_TRIED, .note = "the cache must have its full length in every graph"};
    } else if (after < before) {
        suggestion =
            (sw_suggestion){.note = "The cache keeps one length, and the model's mask must hide unused entries.",
                            .total_bytes = after,
                            .saved_bytes = before - after};
    }
    return status != SW_OUT_OF_MEMORY && describe(adviser, &cache, &suggestion) &&
                   SW_PUSH(adviser->pool, &adviser->suggestions, suggestion)
               ? SW_OK
               : sw_fail_memory(adviser->error);
}
