#include "slotwise/fit.h"

#include <string.h>

#include "base/text.h"
#include "cli/output/terminal.h"
#include "cli/output/total.h"
#include "cli/output/undersized.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"

typedef struct outcome {
    const char *dim;
    uint64_t budget;
    sw_fit fit;
    const sw_deployment_info *deployment; /* NULL if nothing fits */
    sw_undeclared_state cache;
} outcome;

static void write_next(sw_json_writer *json, const sw_fit *fit) {
    if (fit->limited_by == SW_FIT_LIMIT_MAX) {
        sw_write_null(json, "next");
        return;
    }
    sw_write_object(json, "next");
    sw_write_u64(json, "value", fit->next_value);
    if (fit->limited_by == SW_FIT_LIMIT_BUDGET) {
        sw_write_u64(json, "bytes", fit->next_bytes);
    } else {
        sw_write_text(json, "error", fit->next_refusal.message);
    }
    sw_write_end(json);
}

static void write_json(const outcome *result) {
    static const char *const limits[] = {
        [SW_FIT_LIMIT_BUDGET] = "budget", [SW_FIT_LIMIT_MODEL] = "model", [SW_FIT_LIMIT_MAX] = "max"};
    const sw_fit *fit = &result->fit;
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_text(&json, "dim", result->dim);
    if (fit->found) {
        sw_write_u64(&json, "value", fit->value);
        sw_write_u64(&json, "bytes", fit->total.bytes);
        sw_write_u64(&json, "slot_bytes", fit->total.slot_bytes);
        cli_write_total(&json, "total", &fit->total);
        cli_write_uncounted(&json, result->deployment);
        cli_write_undeclared_state(&json, &result->cache);
    } else {
        sw_write_null(&json, "value");
        sw_write_null(&json, "bytes");
        sw_write_null(&json, "slot_bytes");
        sw_write_null(&json, "total");
    }
    sw_write_u64(&json, "budget", result->budget);
    sw_write_text(&json, "limited_by", limits[fit->limited_by]);
    write_next(&json, fit);
    sw_write_u64(&json, "checked_to", fit->checked_to);
    sw_write_u64(&json, "trials", fit->trial_count);
    sw_write_end(&json);
}

static sw_status print_answer(cli_call *call, const outcome *result, sw_error *error) {
    const sw_fit *fit = &result->fit;
    const cli_table parts = cli_table_of_total(&call->pool, &fit->total);
    SW_TRY(cli_table_check(&parts, error));
    cli_line("%s=%" PRIu64 " fits in %s.", result->dim, fit->value, cli_bytes(result->budget).text);
    if (fit->limited_by == SW_FIT_LIMIT_BUDGET) {
        cli_line("Limited by the budget: %s=%" PRIu64 " needs %s more than there is.", result->dim, fit->next_value,
                 cli_bytes(fit->next_bytes - result->budget).text);
    } else if (fit->limited_by == SW_FIT_LIMIT_MODEL) {
        cli_line("Limited by the model: %s", fit->next_refusal.message);
    } else {
        cli_line("Limited by --max.");
    }
    if (fit->limited_by != SW_FIT_LIMIT_MAX) {
        cli_line("Of %" PRIu64 " values tried none larger fits, and they include every one up to %" PRIu64 ".",
                 fit->trial_count, fit->checked_to);
    }
    cli_blank_line();
    SW_TRY(cli_table_print(&parts, error));
    cli_blank_line();
    for (uint32_t i = 0; i < result->deployment->plan_count; i++) {
        const sw_deployed_plan *deployed = &result->deployment->plans[i];
        cli_print_undersized(deployed->label, sw_plan_graph(deployed->plan));
    }
    cli_print_uncounted(result->deployment);
    cli_print_undeclared_state(&result->cache);
    return SW_OK;
}

/* NULL when memory runs out. */
static const char *trimmed_copy(sw_pool *pool, const char *text, size_t length) {
    sw_text trimmed = sw_text_trim((sw_text){text, length});
    return sw_pool_text(pool, trimmed.data, trimmed.bytes);
}

static sw_status read_varied(cli_call *call, sw_fit_request *request, sw_error *error) {
    SW_VECTOR(const char *) names = {0};
    for (const char *rest = cli_text(call, "vary", ""); rest != NULL;) {
        size_t length = strcspn(rest, ",");
        const char *name = trimmed_copy(&call->pool, rest, length);
        if (name == NULL || !SW_PUSH(&call->pool, &names, name)) {
            return sw_fail_memory(error);
        }
        rest = rest[length] != '\0' ? rest + length + 1 : NULL;
    }
    request->vary = names.items;
    request->vary_count = (uint32_t)names.count;
    return SW_OK;
}

static sw_status read_ties(cli_call *call, sw_fit_request *request, sw_error *error) {
    SW_VECTOR(sw_tie) ties = {0};
    for (const cli_value *value = NULL; (value = cli_next_value(call, "tie", value)) != NULL;) {
        const char *equals = strrchr(value->text, '=');
        if (equals == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "--tie %s: expected NAME=FORMULA, such as total=past+seq",
                           value->text);
        }
        sw_tie tie = {trimmed_copy(&call->pool, value->text, (size_t)(equals - value->text)), equals + 1};
        if (tie.name == NULL || !SW_PUSH(&call->pool, &ties, tie)) {
            return sw_fail_memory(error);
        }
    }
    request->ties = ties.items;
    request->tie_count = (uint32_t)ties.count;
    return SW_OK;
}

static void show_trial(void *context, uint64_t value) {
    (void)context;
    cli_progress_note("trying %s", cli_grouped(value).text);
}

static sw_status search(cli_call *call, outcome *result, sw_error *error) {
    sw_fit_request request = {.struct_size = sizeof request,
                              .flags = SW_FIT_HAS_MIN | (cli_given(call, "max") ? SW_FIT_HAS_MAX : 0U),
                              .budget_bytes = result->budget,
                              .min = cli_number(call, "min", 1),
                              .max = cli_number(call, "max", 0),
                              .step = cli_number(call, "step", 1),
                              .trying = show_trial};
    if (request.step == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--step must be 1 or more");
    }
    SW_TRY(read_varied(call, &request, error));
    SW_TRY(read_ties(call, &request, error));
    sw_workload *workload;
    sw_deployment *best;
    SW_TRY(cli_open_workload(call, (cli_flags){0}, &workload, error));
    SW_TRY(cli_keep_deployment(call, sw_workload_fit(workload, &request, &result->fit, &best, error), &best, error));
    result->deployment = best != NULL ? sw_deployment_get_info(best) : NULL;
    return best != NULL ? sw_workload_find_state(workload, result->deployment, &result->cache, error) : SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    outcome result = {.dim = cli_text(call, "vary", NULL), .budget = cli_number(call, "budget", 0)};
    SW_TRY(search(call, &result, error));
    if (cli_given(call, "json")) {
        write_json(&result);
    } else if (result.deployment != NULL) {
        SW_TRY(print_answer(call, &result, error));
    }
    if (!result.fit.found) {
        return sw_fail(error, SW_DOES_NOT_FIT, "nothing fits in %s: even %s=%" PRIu64 " needs %s",
                       cli_bytes(result.budget).text, result.dim, result.fit.next_value,
                       cli_bytes(result.fit.next_bytes).text);
    }
    return SW_OK;
}

static const cli_option options[] = {
    {"budget", CLI_SIZE, "SIZE", "the most that the total may be", .required = true},
    {"vary", CLI_TEXT, "DIM[,DIM...]", "the dimension to raise; several take the same value", .required = true},
    {"tie", CLI_TEXT, "DIM=FORMULA", "a dimension that follows others, by + - * / on names and whole numbers",
     .repeats = true},
    {"min", CLI_COUNT, "N", "the smallest value to try (1)"},
    {"max", CLI_COUNT, "N", "the largest value to try"},
    {"step", CLI_COUNT, "N", "try only multiples of N"},
    {0}};

const cli_command cli_fit_command = {
    .name = "fit",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "find the largest value of a dimension that fits a memory budget",
    .description = "The answer is planned and verified, and so are the values just above it, since sizes need not grow "
                   "steadily and a model may refuse some values. Several bindings share one slot, and one that fixes "
                   "the varied dimension keeps its own value. Exits with 1 if nothing fits.",
    .options = options,
    .groups = {&cli_total_options, &cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"fit model.onnx --budget 16GiB --vary batch", "the largest batch"},
                 {"fit decoder.onnx --budget 8GiB --vary past,total --dim batch=1 --dim seq=512,1",
                  "the longest cache that prefill and decode update in place"},
                 {"fit unet.onnx --budget 2GiB --vary height,width --step 32 --dim batch=1", "the largest square"}},
    .run = run,
};
