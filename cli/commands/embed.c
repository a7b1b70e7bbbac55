#include <string.h>

#include "cli/output/file.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"
#include "slotwise/tflite.h"
#include "text/json_writer.h"

static void destroy_embedding(void *embedding) {
    sw_embedding_destroy(embedding);
}

static void write_json(const sw_embedding *result, const char *kernels) {
    static const char *const outcomes[] = {"written", "no_gain", "other_plan", "plan_removed"};
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_text(&json, "outcome", outcomes[result->outcome]);
    sw_write_text(&json, "kernels", kernels);
    sw_write_bool(&json, "reordered", result->reordered);
    sw_write_u64(&json, "before_bytes", result->before_bytes);
    sw_write_u64(&json, "after_bytes", result->after_bytes);
    sw_write_end(&json);
}

static void print_outcome(const sw_embedding *result, const char *kernels, const char *output) {
    switch (result->outcome) {
    case SW_EMBED_WRITTEN:
        cli_line("Wrote %s, with a plan for %s%s%s.", output, kernels != NULL ? "the kernels " : "any kernels",
                 kernels != NULL ? kernels : "", result->reordered ? ", and its operators reordered" : "");
        if (kernels != NULL) {
            cli_line("Under %s the model can give wrong numbers, and no error.",
                     strcmp(kernels, SW_KERNELS_TFLM_REFERENCE) == 0
                         ? "any other kernels, such as CMSIS-NN,"
                         : "kernels other than those and the reference ones,");
        }
        return;
    case SW_EMBED_OTHER_PLAN:
        cli_line("The model has another tool's plan, which is left alone. Wrote it unchanged to %s.", output);
        return;
    case SW_EMBED_NO_GAIN:
    case SW_EMBED_PLAN_REMOVED:
        cli_line("Nothing is gained over the runtime's own planner. Wrote the model %s to %s.",
                 result->outcome == SW_EMBED_NO_GAIN ? "unchanged" : "without its earlier plan", output);
        if (kernels == NULL) {
            cli_line(
                "Most of the gain is in overlapping outputs with inputs, for which --kernels must name your kernels.");
        }
        return;
    }
}

static void print_result(const sw_embedding *result, const char *kernels, const char *output) {
    char saving[32] = "";
    if (result->after_bytes < result->before_bytes) {
        (void)snprintf(saving, sizeof saving, " (%.1f %% less)",
                       100 - 100 * (double)result->after_bytes / (double)result->before_bytes);
    }
    cli_line("Tensors: %s bytes before, %s after%s", cli_grouped(result->before_bytes).text,
             cli_grouped(result->after_bytes).text, saving);
    cli_line("The runtime's own data and its kernels' scratch come on top.");
    print_outcome(result, kernels, output);
}

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    if (strcmp(output, "-") == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a .tflite file is binary, so -o needs a file's name");
    }
    sw_workload *workload;
    sw_plan_options planning;
    SW_TRY(cli_open_single(call, (cli_flags){0}, &workload, error));
    SW_TRY(cli_plan_options(call, &planning, error));
    const char *kernels = cli_text(call, "kernels", SW_KERNELS_TFLM_ANY);
    const sw_embed_options options = {.struct_size = sizeof options,
                                      .flags = cli_given(call, "reorder") ? SW_EMBED_REORDER : 0U,
                                      .kernels = strcmp(kernels, SW_KERNELS_TFLM_ANY) != 0 ? kernels : NULL,
                                      .effort = planning.effort,
                                      .progress = planning.progress};
    sw_embedding *result;
    sw_status status = sw_tflite_embed(sw_workload_source(workload, 0), &options, &result, error);
    cli_progress_end();
    SW_TRY(status == SW_OK ? cli_defer(call, destroy_embedding, result, error) : status);
    SW_TRY(sw_embedding_save(result, output, error));
    if (cli_given(call, "json")) {
        write_json(result, options.kernels);
    } else {
        print_result(result, options.kernels, output);
    }
    return SW_OK;
}

static const cli_option options[] = {
    {"output", CLI_PATH, "OUT.tflite", "the file to write", .letter = 'o', .required = true},
    {"kernels", CLI_CHOICE, SW_KERNELS_TFLM_REFERENCE "|" SW_KERNELS_TFLM_CMSIS_NN "|" SW_KERNELS_TFLM_ANY,
     "the kernels that the firmware is built with; their outputs may then overlap their inputs"},
    {"reorder", CLI_FLAG, NULL, "also choose the operators' order"},
    {"effort", CLI_CHOICE, "fast|default|max", "how long to search when the first placements miss the bound"},
    {0}};

const cli_command cli_embed_command = {
    .name = "embed",
    .operands = "MODEL.tflite",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write a plan into a TFLite model, for a smaller arena in TFLite Micro",
    .description = "The unmodified runtime follows the plan. Without --kernels no two live tensors share a byte. With "
                   "it the model is right only under those kernels, and nothing in the runtime checks that. If nothing "
                   "is gained, or the model has another tool's plan, it is written unchanged.",
    .options = options,
    .groups = {&cli_json_options},
    .examples = {{"embed model.tflite --kernels tflm-cmsis-nn --reorder -o planned.tflite", "for a Cortex-M build"},
                 {"embed model.tflite -o planned.tflite", "a plan that suits any kernels"}},
    .run = run,
};
