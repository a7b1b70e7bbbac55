#include "slotwise/report.h"
#include "cli/output/file.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"

static sw_status write_page(const void *report, const sw_text_sink *sink, sw_error *error) {
    return sw_report_write(report, sink, error);
}

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    for (size_t i = 0; i < call->operands.count; i++) {
        SW_TRY(cli_protect_input(call->operands.items[i], output, error));
    }
    sw_workload *workload;
    sw_report *report = NULL;
    SW_TRY(cli_open_workload(call, (cli_flags){0}, &workload, error));
    sw_status status = sw_workload_report(workload, cli_number(call, "budget", SW_NO_BUDGET), &report, error);
    cli_progress_end();
    if (status == SW_OK) {
        status = cli_write_text(output, write_page, report, error);
    }
    sw_report_destroy(report);
    return status;
}

static const cli_option options[] = {
    {"budget", CLI_SIZE, "SIZE", "show how far the total is under or over this"},
    {"output", CLI_PATH, "OUT.html", "the page to write, or - for standard output", .letter = 'o', .required = true},
    {0}};

const cli_command cli_report_command = {
    .name = "report",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "explain the total, and what would shrink it, on one offline HTML page",
    .description = "The page opens with the total's parts, grouped by module, and the options that lower it, each "
                   "with the total that it gives. Below are each graph's heap as offset against time, the tensors "
                   "alive at its peak, and the slot's regions. It has search, hover and zoom, and loads nothing.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_total_options},
    .examples = {{"report model.onnx --dim batch=1,8 -o report.html", "see where the memory goes"}},
    .run = run,
};
