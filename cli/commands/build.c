#include <string.h>

#include "cli/output/file.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    if (strcmp(output, "-") == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a .swg file is binary, so -o needs a file's name");
    }
    sw_workload *workload;
    SW_TRY(cli_open_single(call, (cli_flags){.bindings = SW_BINDINGS_READ_CONSTANTS}, &workload, error));
    /* A stored graph is stored again, so writing over it loses nothing. */
    if (sw_source_plan(sw_workload_source(workload, 0)) == NULL) {
        SW_TRY(cli_protect_input(call->operands.items[0], output, error));
    }
    cli_plans plans;
    SW_TRY(cli_deploy(call, workload, &plans, error));
    const cli_plan *plan = &plans.items[0];
    SW_TRY(sw_plan_save(plan->plan, output, error));
    cli_message("wrote %s: %s, with a heap of %s", output, plan->label, cli_bytes(plan->sizes.heap_bytes).text);
    return SW_OK;
}

static const cli_option options[] = {
    {"output", CLI_PATH, "OUT.swg", "the file to write", .letter = 'o', .required = true}, {0}};

const cli_command cli_build_command = {
    .name = "build",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "store a graph and its verified plan in a .swg file",
    .description = "A loader reads the file with sw_plan_load, and needs neither the model nor the planner's time.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options},
    .examples = {{"build model.onnx --dim batch=8 -o model.swg", "one binding of a model"},
                 {"build model.swg --effort max -o smaller.swg", "plan a stored graph again"}},
    .run = run,
};
