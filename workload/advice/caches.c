/* Guesses which inputs and outputs are one cache. A wrong guess costs a line of advice, never a size. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/name_pattern.h"
#include "base/table.h"
#include "slotwise/limits.h"
#include "workload/advice/advice.h"

typedef struct finder {
    sw_pool *pool; /* the workload's */
    sw_pool scratch;
    const sw_deployment_info *deployment;
    SW_VECTOR(sw_state_pair) pairs;
    sw_table paired; /* the names of both sides */
} finder;

static bool is_one_of(const char *word, size_t length, const char *const *words) {
    while (*words != NULL && (strlen(*words) != length || strncasecmp(word, *words, length) != 0)) {
        words++;
    }
    return *words != NULL;
}

/* The name less the words that tell old from new: "past_key_values.0.key" and "present.0.key" both give "0.key.".
 * NULL when memory runs out. */
static const char *stem_of(sw_pool *pool, const char *name, bool *out_names_a_cache) {
    static const char *const tenses[] = {"past", "present", "old",   "new",    "prev",    "next",  "updated",
                                         "in",   "out",     "input", "output", "initial", "final", NULL};
    static const char *const caches[] = {"past", "cache", "caches", "state", "states", "kv", NULL};
    char *stem = sw_pool_piece(pool, strlen(name) + 2, 1);
    *out_names_a_cache = false;
    for (char *end = stem; stem != NULL && *name != '\0';) {
        size_t length = 0;
        while (isalnum((unsigned char)name[length])) {
            length++;
        }
        bool is_prefix = strncmp(name, "key_values", strlen("key_values")) == 0;
        *out_names_a_cache |= is_one_of(name, length, caches);
        if (length > 0 && !is_prefix && !is_one_of(name, length, tenses)) {
            end = mempcpy(end, name, length);
            *end++ = '.';
        }
        name += is_prefix ? strlen("key_values") : SW_MAX(length, 1);
    }
    return stem;
}

/* The same type and shape, or one longer axis. */
static bool may_follow(const sw_buffer *input, const sw_buffer *output) {
    if (input->kind != SW_BUFFER_INPUT || input->dtype == NULL || output->dtype == NULL ||
        strcmp(input->dtype, output->dtype) != 0 || input->rank != output->rank ||
        output->flags & SW_BUFFER_UPPER_BOUND) {
        return false;
    }
    uint32_t misfits = 0;
    for (uint32_t axis = 0; axis < input->rank; axis++) {
        misfits += output->shape[axis] < input->shape[axis] ? 2 : output->shape[axis] > input->shape[axis];
    }
    return misfits <= 1;
}

static bool is_paired(const finder *found, const sw_buffer *buffer) {
    return sw_table_find_name(&found->paired, buffer->name) != SW_NONE;
}

static bool offer(finder *found, const sw_buffer *input, const sw_buffer *output) {
    if (output->kind != SW_BUFFER_OUTPUT || !may_follow(input, output) || is_paired(found, input) ||
        is_paired(found, output)) {
        return true;
    }
    sw_state_pair pair = {sw_pool_format(found->pool, "%s", input->name),
                          sw_pool_format(found->pool, "%s", output->name)};
    return pair.input != NULL && pair.output != NULL && SW_PUSH(found->pool, &found->pairs, pair) &&
           sw_table_add_name(&found->scratch, &found->paired, pair.input, 0) != SW_NONE &&
           sw_table_add_name(&found->scratch, &found->paired, pair.output, 0) != SW_NONE;
}

static bool pair_by_names(finder *found, const sw_graph *graph) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    sw_table inputs = {0}; /* by stem */
    for (sw_buffer_kind kind = SW_BUFFER_INPUT; kind <= SW_BUFFER_OUTPUT; kind++) {
        for (const uint32_t *index = info->externals; index < info->externals + info->external_count; index++) {
            const sw_buffer *buffer = sw_graph_buffer(graph, *index);
            bool names_a_cache = false;
            const char *stem = buffer->kind == kind ? stem_of(&found->scratch, buffer->name, &names_a_cache) : "";
            if (stem == NULL || (kind == SW_BUFFER_INPUT && names_a_cache &&
                                 sw_table_add_name(&found->scratch, &inputs, stem, *index) == SW_NONE)) {
                return false;
            }
            uint32_t input = buffer->kind == SW_BUFFER_OUTPUT && kind == SW_BUFFER_OUTPUT
                                 ? sw_table_find_name(&inputs, stem)
                                 : SW_NONE;
            if (input != SW_NONE && !offer(found, sw_graph_buffer(graph, input), buffer)) {
                return false;
            }
        }
    }
    return true;
}

/* A Concat that appends to an input, and a recurrent layer's last values. */
static bool pair_by_task(finder *found, const sw_graph *graph, const sw_task *task) {
    static const char *const recurrent[] = {"RNN", "GRU", "LSTM", NULL};
    enum { LEAST_CACHE_RANK = 3 };
    bool appends = strcmp(task->kernel, "Concat") == 0;
    if (!appends && !is_one_of(task->kernel, strlen(task->kernel), recurrent)) {
        return true;
    }
    bool offered = true;
    for (const sw_arg *in = task->args + !appends; in < task->args + (appends ? 1 : task->arg_count); in++) {
        const sw_buffer *input = in->kind == SW_ARG_IN ? sw_graph_buffer(graph, in->index) : NULL;
        for (const sw_arg *out = in;
             input != NULL && input->rank >= LEAST_CACHE_RANK && out < task->args + task->arg_count; out++) {
            offered &= out->kind != SW_ARG_OUT || offer(found, input, sw_graph_buffer(graph, out->index));
        }
    }
    return offered;
}

static bool pair_graph(finder *found, const sw_graph *graph) {
    bool done = pair_by_names(found, graph);
    for (uint32_t t = 0; done && t < sw_graph_get_info(graph)->task_count; t++) {
        done = pair_by_task(found, graph, sw_graph_task(graph, t));
    }
    return done;
}

/* "PREFIX*", from what the inputs, or the outputs, all start with. NULL when memory runs out. */
static const char *common_pattern(const finder *found, bool outputs) {
    const sw_state_pair *pairs = found->pairs.items;
    const char *first = outputs ? pairs->output : pairs->input;
    size_t length = strlen(first);
    for (size_t i = 1; i < found->pairs.count; i++) {
        while (strncmp(first, outputs ? pairs[i].output : pairs[i].input, length) != 0) {
            length--;
        }
    }
    while (length > 0 && isalnum((unsigned char)first[length - 1])) {
        length--;
    }
    return sw_pool_format(found->pool, "%.*s*", (int)length, first);
}

static bool shorten(finder *found) {
    sw_state_pair pattern = {common_pattern(found, false), common_pattern(found, true)};
    if (pattern.input == NULL || pattern.output == NULL) {
        return false;
    }
    bool covers = sw_name_pattern_check(pattern.input, pattern.output, NULL) == SW_OK;
    for (size_t i = 0; covers && i < found->pairs.count; i++) {
        char output[SW_MAX_NAME_BYTES + 1];
        covers =
            sw_name_pattern_apply(pattern.input, pattern.output, found->pairs.items[i].input, output, sizeof output) &&
            strcmp(output, found->pairs.items[i].output) == 0;
    }
    if (covers) {
        found->pairs.items[0] = pattern;
        found->pairs.count = 1;
    }
    return true;
}

static bool find_pairs(finder *found, const sw_workload *workload, sw_undeclared_state *out_found) {
    const sw_deployment_info *deployment = found->deployment;
    for (uint32_t i = 0; i < deployment->plan_count && i < workload->members.count; i++) {
        const sw_source *source = workload->members.items[i].input->source;
        uint32_t outputs = 0;
        if (source != NULL && sw_source_names(source, SW_NAME_OUTPUT, &outputs) != NULL &&
            !pair_graph(found, sw_plan_graph(deployment->plans[i].plan))) {
            return false;
        }
    }
    *out_found = (sw_undeclared_state){.buffer_count = (uint32_t)found->pairs.count};
    for (const sw_allocation *one = deployment->allocations;
         one < deployment->allocations + deployment->allocation_count; one++) {
        out_found->output_bytes += one->kind == SW_BUFFER_OUTPUT && is_paired(found, one->buffer) ? one->bytes : 0;
    }
    bool done = found->pairs.count < 2 || shorten(found);
    out_found->pairs = found->pairs.items;
    out_found->pair_count = (uint32_t)found->pairs.count;
    return done;
}

sw_status sw_workload_find_state(sw_workload *workload, const sw_deployment_info *deployment,
                                 sw_undeclared_state *out_found, sw_error *error) {
    if (workload == NULL || deployment == NULL || out_found == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a workload, its deployment and a place for the result are needed");
    }
    finder found = {&workload->pool, sw_pool_make(&workload->pool.allocator), deployment};
    sw_undeclared_state result = {0};
    bool done = workload->bindings.flags & SW_BINDINGS_NO_DEFAULT_STATE || find_pairs(&found, workload, &result);
    sw_pool_release(&found.scratch);
    if (done) {
        *out_found = result;
    }
    return done ? SW_OK : sw_fail_memory(error);
}
