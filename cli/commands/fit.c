#include "base/checked.h"
#include "cli/fit/measure.h"
#include "cli/json.h"
#include "cli/terminal.h"
#include "cli/values.h"

/* The search's answer, measured again at full effort. */
typedef struct outcome {
    const char *dim;
    fit_answer answer;
    fit_memory best;
    fit_trial next; /* the first value that fails, whether or not any fits */
    sw_error cause; /* if the model refuses that value */
} outcome;

static bool has_bytes(const outcome *result) {
    return result->next.verdict != FIT_NONE && result->cause.status == SW_OK;
}

static void write_json(const fit_meter *meter, const outcome *result) {
    cli_json json = {0};
    cli_json_object(&json, NULL);
    cli_json_text(&json, "dim", result->dim);
    if (result->answer.best.verdict != FIT_NONE) {
        cli_json_u64(&json, "value", result->answer.best.value * meter->step);
        cli_json_u64(&json, "bytes", result->best.bytes);
        cli_json_u64(&json, "slot_bytes", result->best.slot_bytes);
    } else {
        cli_json_null(&json, "value");
        cli_json_null(&json, "bytes");
        cli_json_null(&json, "slot_bytes");
    }
    cli_json_u64(&json, "budget", meter->budget);
    cli_json_text(&json, "limited_by", has_bytes(result) ? "budget" : result->cause.status != SW_OK ? "model" : "max");
    if (result->next.verdict == FIT_NONE) {
        cli_json_null(&json, "next");
    } else {
        cli_json_object(&json, "next");
        cli_json_u64(&json, "value", result->next.value * meter->step);
        if (has_bytes(result)) {
            cli_json_u64(&json, "bytes", result->next.bytes);
        } else {
            cli_json_text(&json, "error", result->cause.message);
        }
        cli_json_end(&json);
    }
    cli_json_u64(&json, "checked_to", result->answer.checked_to * meter->step);
    cli_json_u64(&json, "trials", result->answer.trial_count);
    cli_json_end(&json);
}

static void print_answer(const fit_meter *meter, const outcome *result) {
    const fit_answer *answer = &result->answer;
    uint64_t next = result->next.value * meter->step;
    cli_line("%s=%" PRIu64 " fits in %s.", result->dim, answer->best.value * meter->step,
             cli_bytes(meter->budget).text);
    cli_line("It needs %s: %s for the slot, and %s of weights, inputs, outputs and constants.",
             cli_bytes(result->best.bytes).text, cli_rounded(result->best.slot_bytes).text,
             cli_rounded(result->best.bytes - result->best.slot_bytes).text);
    if (has_bytes(result)) {
        cli_line("Limited by the budget: %s=%" PRIu64 " needs %s more than there is.", result->dim, next,
                 cli_bytes(result->next.bytes - meter->budget).text);
    } else if (result->cause.status != SW_OK) {
        cli_line("Limited by the model: %s", result->cause.message);
    } else {
        cli_line("Limited by --max.");
    }
    if (result->next.verdict != FIT_NONE) {
        cli_line("Of %zu values tried none larger fits, and they include every one up to %" PRIu64 ".",
                 answer->trial_count, answer->checked_to * meter->step);
    }
    cli_line("Not counted: driver memory, and the scratch of kernels.");
}

static sw_status search(fit_meter *meter, fit_answer *out_answer, sw_error *error) {
    uint64_t least = cli_number(meter->call, "min", 1);
    uint64_t most = cli_number(meter->call, "max", INT64_MAX);
    const fit_problem problem = {.first = least / meter->step + (least % meter->step != 0),
                                 .last = SW_MIN(most, INT64_MAX) / meter->step,
                                 .budget = meter->budget,
                                 .measure = fit_judge,
                                 .context = meter};
    if (problem.first > problem.last) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--min, --max and --step leave no value to try");
    }
    SW_TRY(fit_search(&problem, &meter->call->pool, out_answer, error));
    if (out_answer->smallest.verdict == FIT_NONE) {
        fit_memory unused;
        sw_status status = fit_measure(meter, problem.first, &unused, error);
        if (out_answer->trial_count > 1) {
            sw_error_prefix(error, "the model takes none of the %zu values tried (--min and --step choose others)",
                            out_answer->trial_count);
        }
        return status;
    }
    return SW_OK;
}

static sw_status confirm(fit_meter *meter, outcome *result, sw_error *error) {
    const fit_answer *answer = &result->answer;
    result->next = answer->best.verdict != FIT_NONE ? answer->next : answer->smallest;
    fit_memory memory;
    if (result->next.verdict != FIT_NONE && fit_measure(meter, result->next.value, &memory, &result->cause) == SW_OK) {
        result->next.bytes = memory.bytes;
    } else if (result->cause.status != SW_OK && fit_verdict_of_failure(result->cause.status) == FIT_NONE) {
        *error = result->cause;
        return error->status;
    }
    if (answer->best.verdict == FIT_NONE) {
        return SW_OK;
    }
    if (!cli_given(meter->call, "max") && answer->best.value * meter->step > UINT32_MAX &&
        answer->best.value > answer->smallest.value && answer->best.bytes == answer->smallest.bytes) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "\"%s\" does not change the memory, which stays at %s, so no value is the largest; give --max",
                       result->dim, cli_bytes(answer->best.bytes).text);
    }
    cli_mute_warnings(false);
    SW_TRY(fit_measure(meter, answer->best.value, &result->best, error));
    if (result->best.bytes > meter->budget) {
        return sw_fail(error, SW_INVALID_STATE, "%s=%" PRIu64 " fits with --effort fast, but not with this effort",
                       result->dim, answer->best.value * meter->step);
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    fit_meter meter;
    outcome result = {.dim = cli_text(call, "vary", NULL)};
    SW_TRY(fit_meter_open(call, &meter, error));
    /* Only the answer's warnings matter. */
    cli_mute_warnings(true);
    SW_TRY(search(&meter, &result.answer, error));
    SW_TRY(confirm(&meter, &result, error));
    cli_progress_end();
    if (cli_given(call, "json")) {
        write_json(&meter, &result);
    } else if (result.answer.best.verdict != FIT_NONE) {
        print_answer(&meter, &result);
    }
    if (result.answer.best.verdict == FIT_NONE) {
        return sw_fail(error, SW_DOES_NOT_FIT, "nothing fits in %s: even %s=%" PRIu64 " needs %s",
                       cli_bytes(meter.budget).text, result.dim, result.next.value * meter.step,
                       cli_bytes(result.next.bytes).text);
    }
    return SW_OK;
}

static const cli_option options[] = {
    {"budget", CLI_SIZE, "SIZE", "device memory for the slot, the caller's buffers and the folded constants",
     .required = true},
    {"vary", CLI_TEXT, "DIM[,DIM...]", "the dimension to raise; several take the same value", .required = true},
    {"tie", CLI_TEXT, "DIM=FORMULA", "a dimension that follows others, by + - * / on names and whole numbers",
     .repeats = true},
    {"min", CLI_COUNT, "N", "the smallest value to try (1)"},
    {"max", CLI_COUNT, "N", "the largest value to try"},
    {"step", CLI_COUNT, "N", "try only multiples of N"},
    {0}};

const cli_command cli_fit_command = {
    .name = "fit",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "find the largest value of a dimension that fits a memory budget",
    .description = "The answer is planned and verified, and so are the values just above it, since sizes need not grow "
                   "steadily and a model may refuse some values. Several bindings share one slot, and one that fixes "
                   "the varied dimension keeps its own value. Exits with 1 if nothing fits.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"fit model.onnx --budget 16GiB --vary batch", "the largest batch"},
                 {"fit llama.onnx --budget 8GiB --vary past --dim batch=1,seq=1 --tie total=past+seq",
                  "the longest context of a decode step"},
                 {"fit unet.onnx --budget 2GiB --vary height,width --step 32 --dim batch=1", "the largest square"}},
    .run = run,
};
