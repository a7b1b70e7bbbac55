/* The total with other planning options. The graphs are not built again, and the work is bounded by counts. */
#include "base/checked.h"
#include "workload/advice/advice.h"

/* An item is a task or a buffer. A search is the planning of a heap that stays over its lower bound, which spends the
 * packer's whole effort: up to a few seconds by default, and ten times that at the most. */
enum {
    MOST_ITEMS = 1500000, /* in all trials: a few seconds */
    MANY_ITEMS = 50000,   /* more are planned again only for a saving that matters, and never with more effort */
    FEW_BUFFERS = 32,     /* their search is short at any effort */
    SHARE_THAT_MATTERS = 100
};
static const uint64_t SPARE_SEARCHES[] = {[SW_EFFORT_FAST] = 64, [SW_EFFORT_DEFAULT] = 4, [SW_EFFORT_MAX] = 1};

static const sw_trial TOO_LONG = {SW_OUTCOME_NOT_TRIED, "planning again would take too long"};

static uint64_t heap_of(const sw_plan *plan) {
    sw_sizes sizes;
    return sw_plan_sizes(plan, &sizes) == SW_OK ? sizes.heap_bytes : 0;
}

static uint64_t count_items(const sw_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(plan));
    return (uint64_t)graph->task_count + graph->buffer_count;
}

static bool took_a_search(const sw_plan *plan) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    return heap_of(plan) > info->heap_lower_bound && (info->flags & SW_PLAN_LIMIT_HEAP) == 0 &&
           sw_graph_get_info(sw_plan_graph(plan))->buffer_count > FEW_BUFFERS;
}

sw_replanner sw_replanner_make(const sw_adviser *adviser) {
    const sw_deployment_info *deployment = adviser->deployment;
    sw_replanner replanner = {.adviser = adviser, .items_left = MOST_ITEMS};
    for (size_t effort = 0; effort < SW_COUNT_OF(SPARE_SEARCHES); effort++) {
        replanner.searches_left[effort] = SPARE_SEARCHES[effort];
    }
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        const sw_plan *plan = deployment->plans[i].plan;
        /* What the request itself took may be spent once more. */
        replanner.searches_left[sw_plan_get_info(plan)->effort] += took_a_search(plan);
        if (heap_of(plan) > replanner.heap_bytes) {
            replanner.heap_bytes = heap_of(plan);
            replanner.largest = i;
        }
    }
    return replanner;
}

static sw_plan_options options_for(const sw_adviser *adviser, const sw_plan *plan, const sw_option_change *change) {
    sw_plan_options options = change->options;
    options.struct_size = sizeof options;
    options.flags |= adviser->workload->planning.flags & SW_PLAN_UNVERIFIED;
    options.allocator = adviser->workload->planning.allocator;
    options.progress = adviser->workload->planning.progress;
    sw_keep_options(sw_plan_get_info(plan), SW_KEEP_PLAN & ~change->fields, &options);
    /* That limit came from the other plans' heaps, which the change may shrink. */
    if (adviser->workload->shares_heap) {
        options.flags &= ~(uint32_t)SW_PLAN_LIMIT_HEAP;
        options.heap_limit = 0;
    }
    return options;
}

/* Whether the change is worth its work, as far as that is known before any planning. */
static bool may_start(const sw_replanner *replanner, const sw_option_change *change, sw_trial *out_verdict) {
    const sw_deployment_info *deployment = replanner->adviser->deployment;
    uint64_t items = 0;
    uint64_t searches[SW_EFFORT_MAX + 1] = {0};
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        const sw_plan *plan = deployment->plans[i].plan;
        items += count_items(plan);
        searches[options_for(replanner->adviser, plan, change).effort] += took_a_search(plan);
    }
    bool is_slow = items > MANY_ITEMS || searches[SW_EFFORT_MAX] > 0;
    if (is_slow && change->most_saved < deployment->total.bytes / SHARE_THAT_MATTERS) {
        *out_verdict = (sw_trial){SW_OUTCOME_NOT_TRIED, "it is slow here, and would save under 1 % of the total"};
        return false;
    }
    bool affordable = items <= ((change->fields & SW_KEEP_EFFORT) != 0 ? SW_MIN(MANY_ITEMS, replanner->items_left)
                                                                       : replanner->items_left);
    for (size_t effort = 0; effort < SW_COUNT_OF(searches); effort++) {
        affordable &= searches[effort] <= replanner->searches_left[effort];
    }
    *out_verdict = TOO_LONG;
    return affordable;
}

/* Leaves `*out_plan` NULL if the searches have run out. */
static sw_status plan_again(sw_replanner *replanner, uint32_t index, const sw_option_change *change, sw_plan **out_plan,
                            sw_error *error) {
    const sw_plan *before = replanner->adviser->deployment->plans[index].plan;
    const sw_member *member = &replanner->adviser->workload->members.items[index];
    sw_plan_options options = options_for(replanner->adviser, before, change);
    replanner->items_left -= count_items(before);
    SW_TRY(sw_member_has_rows(member) ? sw_source_make_plan(member->input->source, NULL, &options, out_plan, error)
                                      : sw_plan_create(sw_plan_graph(before), &options, out_plan, error));
    uint64_t *searches_left = &replanner->searches_left[options.effort];
    if (took_a_search(*out_plan) && *searches_left == 0) {
        sw_plan_release(*out_plan);
        *out_plan = NULL;
    } else {
        *searches_left -= took_a_search(*out_plan);
    }
    return SW_OK;
}

static sw_status judge(sw_replanner *replanner, const sw_option_change *change, sw_plan **plans, sw_trial *verdict,
                       sw_error *error) {
    const sw_deployment_info *deployment = replanner->adviser->deployment;
    /* The largest heap goes first, since the slot's cannot shrink unless it does. */
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        uint32_t index = (replanner->largest + i) % deployment->plan_count;
        SW_TRY(plan_again(replanner, index, change, &plans[index], error));
        if (plans[index] == NULL) {
            *verdict = TOO_LONG;
            return SW_OK;
        }
        if (heap_of(plans[index]) >= replanner->heap_bytes) {
            *verdict = (sw_trial){SW_OUTCOME_NO_GAIN, "the heap is no smaller with it"};
            return SW_OK;
        }
    }
    const sw_workload *workload = replanner->adviser->workload;
    if (workload->shares_heap) {
        SW_TRY(sw_share_heap(workload, workload->members.items, plans, deployment->plan_count, error));
    }
    uint64_t bytes;
    SW_TRY(sw_total_of_plans(workload, plans, deployment->plan_count, &bytes, error));
    *verdict = bytes < deployment->total.bytes
                   ? (sw_trial){SW_OUTCOME_SMALLER, NULL, bytes}
                   : (sw_trial){SW_OUTCOME_NO_GAIN, "the arena grows by as much as the heap shrinks"};
    return SW_OK;
}

sw_status sw_replan(sw_replanner *replanner, const sw_option_change *change, sw_trial *out_verdict) {
    const sw_adviser *adviser = replanner->adviser;
    if (!may_start(replanner, change, out_verdict)) {
        return SW_OK;
    }
    sw_plan **plans;
    if (!SW_NEW(adviser->pool, plans, adviser->deployment->plan_count)) {
        return sw_fail_memory(adviser->error);
    }
    sw_error refusal;
    sw_status status = judge(replanner, change, plans, out_verdict, &refusal);
    for (uint32_t i = 0; i < adviser->deployment->plan_count; i++) {
        sw_plan_release(plans[i]);
    }
    sw_pool_free(adviser->pool, plans);
    if (status == SW_OK) {
        return SW_OK;
    }
    *out_verdict = (sw_trial){SW_OUTCOME_NOT_TRIED, sw_pool_format(adviser->pool, "%s", refusal.message)};
    return status != SW_OUT_OF_MEMORY && out_verdict->reason != NULL ? SW_OK : sw_fail_memory(adviser->error);
}
