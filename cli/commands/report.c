#include "cli/output.h"
#include "cli/report/page.h"

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    for (size_t i = 0; i < call->operands.count; i++) {
        SW_TRY(cli_protect_input(call->operands.items[i], output, error));
    }
    cli_plans plans;
    report_page page;
    SW_TRY(cli_load_plans(call, (cli_flags){0}, &plans, error));
    SW_TRY(report_prepare(call, &plans, &page, error));
    return cli_write_file(output, report_write, &page, error);
}

static const cli_option options[] = {
    {"output", CLI_PATH, "OUT.html", "the page to write, or - for standard output", .letter = 'o', .required = true},
    {0}};

const cli_command cli_report_command = {
    .name = "report",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "draw each graph's heap, its peak and the slot on one offline HTML page",
    .description = "The page shows the heap as offset against time, with its lower bound, the tensors alive at the "
                   "peak, and the slot's regions graph by graph. It has search, hover and zoom, and loads nothing.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options},
    .examples = {{"report model.onnx --dim batch=1,8 -o report.html", "see why the peak is what it is"}},
    .run = run,
};
