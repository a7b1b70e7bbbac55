/* What the largest value of each dimension costs: the total of the other graphs' plans. */
#include <string.h>

#include "base/checked.h"
#include "base/table.h"
#include "workload/advice/advice.h"

enum { MOST_TRIALS = 8 };

typedef struct trials {
    sw_adviser *adviser;
    sw_pool scratch;
    sw_table dims_seen;
    sw_table sets_seen; /* of graphs to keep, as dimensions often change together */
    sw_plan **kept;
} trials;

static const sw_graph_properties *properties_of(const sw_deployment_info *deployment, uint32_t plan) {
    return &sw_graph_get_info(sw_plan_graph(deployment->plans[plan].plan))->properties;
}

static const sw_dim *find_dim(const sw_graph_properties *graph, const char *name) {
    for (uint32_t i = 0; i < graph->dim_count; i++) {
        if (strcmp(graph->dims[i].name, name) == 0) {
            return &graph->dims[i];
        }
    }
    return NULL;
}

static sw_dim largest_value(const sw_deployment_info *deployment, const char *name) {
    sw_dim largest = {name};
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        const sw_dim *dim = find_dim(properties_of(deployment, i), name);
        largest.value = dim != NULL ? SW_MAX(largest.value, dim->value) : largest.value;
    }
    return largest;
}

/* Fills `kept` with the plans that lack the value. `*out_count` is 0 if some model would be left without a graph. */
static bool keep_others(trials *state, sw_dim without, size_t *out_count) {
    const sw_deployment_info *deployment = state->adviser->deployment;
    sw_table models = {0};
    sw_table served = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        const sw_graph_properties *graph = properties_of(deployment, i);
        const sw_dim *dim = find_dim(graph, without.name);
        bool stays = dim == NULL || dim->value != without.value;
        if (sw_table_add_name(&state->scratch, &models, graph->name, 0) == SW_NONE ||
            (stays && sw_table_add_name(&state->scratch, &served, graph->name, 0) == SW_NONE)) {
            return false;
        }
        state->kept[count] = deployment->plans[i].plan;
        count += stays;
    }
    *out_count = served.count == models.count ? count : 0;
    return true;
}

static sw_status suggest(sw_adviser *adviser, sw_dim without, size_t left_out, uint64_t total_bytes) {
    const sw_suggestion suggestion = {
        .outcome = SW_OUTCOME_SMALLER,
        .without = without,
        .text = sw_pool_format(adviser->pool, "without %s=%" PRIu64, without.name, without.value),
        .note = sw_pool_format(adviser->pool, "Leaves out %zu of the %" PRIu32 " graphs.", left_out,
                               adviser->deployment->plan_count),
        .total_bytes = total_bytes,
        .saved_bytes = adviser->deployment->total.bytes - total_bytes};
    bool added =
        suggestion.text != NULL && suggestion.note != NULL && SW_PUSH(adviser->pool, &adviser->suggestions, suggestion);
    return added ? SW_OK : sw_fail_memory(adviser->error);
}

static sw_status try_without_largest(trials *state, const char *name) {
    sw_adviser *adviser = state->adviser;
    sw_dim without = largest_value(adviser->deployment, name);
    size_t count;
    if (!keep_others(state, without, &count)) {
        return sw_fail_memory(adviser->error);
    }
    size_t set_bytes = count * sizeof(sw_plan *);
    if (count == 0 || sw_table_find(&state->sets_seen, state->kept, set_bytes) != SW_NONE) {
        return SW_OK;
    }
    const void *set = sw_pool_copy(&state->scratch, state->kept, set_bytes);
    if (set == NULL || sw_table_add(&state->scratch, &state->sets_seen, set, set_bytes, 0) == SW_NONE) {
        return sw_fail_memory(adviser->error);
    }
    uint64_t bytes;
    SW_TRY(sw_total_of_plans(adviser->workload, state->kept, count, &bytes, adviser->error));
    return bytes < adviser->deployment->total.bytes
               ? suggest(adviser, without, adviser->deployment->plan_count - count, bytes)
               : SW_OK;
}

/* A dimension is tried when it is first seen with a second value. */
static sw_status try_dims(trials *state) {
    const sw_deployment_info *deployment = state->adviser->deployment;
    SW_VECTOR(const sw_dim *) firsts = {0}; /* NULL once it has been tried */
    uint32_t trial_count = 0;
    for (uint32_t plan = 0; plan < deployment->plan_count; plan++) {
        const sw_graph_properties *graph = properties_of(deployment, plan);
        for (uint32_t i = 0; i < graph->dim_count && trial_count < MOST_TRIALS; i++) {
            const sw_dim *dim = &graph->dims[i];
            uint32_t index = sw_table_add_name(&state->scratch, &state->dims_seen, dim->name, (uint32_t)firsts.count);
            if (index == SW_NONE || (index >= firsts.count && !SW_PUSH(&state->scratch, &firsts, dim))) {
                return sw_fail_memory(state->adviser->error);
            }
            if (firsts.items[index] != NULL && firsts.items[index]->value != dim->value) {
                firsts.items[index] = NULL;
                trial_count++;
                SW_TRY(try_without_largest(state, dim->name));
            }
        }
    }
    return SW_OK;
}

sw_status sw_suggest_fewer_graphs(sw_adviser *adviser) {
    trials state = {adviser, sw_pool_make(&adviser->pool->allocator)};
    sw_status status = SW_NEW(&state.scratch, state.kept, adviser->deployment->plan_count)
                           ? try_dims(&state)
                           : sw_fail_memory(adviser->error);
    sw_pool_release(&state.scratch);
    return status;
}
