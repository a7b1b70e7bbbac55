#include <string.h>

#include "base/file.h"
#include "cli/output.h"
#include "cli/report/page.h"

typedef struct report {
    cli_call *call;
    cli_plans plans;
    sw_layout layout;
} report;

static sw_status write_page(void *context, FILE *stream, sw_error *error) {
    const report *subject = context;
    return report_write(subject->call, &subject->plans, &subject->layout, stream, error);
}

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    report subject = {.call = call};
    for (size_t i = 0; i < call->operands.count; i++) {
        SW_TRY(cli_protect_input(&(cli_input){.path = call->operands.items[i]}, output, error));
    }
    SW_TRY(cli_load_plans(call, 0, &subject.plans, error));
    SW_TRY(cli_slot_layout(call, &subject.plans, &subject.layout, error));
    return strcmp(output, "-") == 0 ? write_page(&subject, stdout, error)
                                    : sw_file_replace(output, write_page, &subject, error);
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
