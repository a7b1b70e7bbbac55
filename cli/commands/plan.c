#include "cli/output/file.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"
#include "text/describe.h"

static sw_status write_rows(const void *subject, const sw_text_sink *sink, sw_error *error) {
    const sw_heap_table *rows = subject;
    return sw_lifetimes_write_csv(rows->items, rows->ids, rows->offsets, rows->count, sink, error);
}

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    sw_workload *workload;
    SW_TRY(cli_open_single(call, (cli_flags){0}, &workload, error));
    /* A CSV keeps its rows, so writing over it loses nothing. */
    if (sw_source_format(sw_workload_source(workload, 0)) != SW_FORMAT_LIFETIME_CSV) {
        SW_TRY(cli_protect_input(call->operands.items[0], output, error));
    }
    sw_heap_table *rows;
    uint64_t capacity = cli_number(call, "capacity", UINT64_MAX);
    SW_TRY(cli_keep_table(call, sw_workload_make_table(workload, 0, capacity, &rows, error), &rows, error));
    SW_TRY(cli_write_text(output, write_rows, rows, error));
    sw_gap_text gap = rows->plan != NULL ? sw_describe_plan_gap(rows->heap_bytes, sw_plan_get_info(rows->plan))
                                         : sw_describe_gap(rows->heap_bytes, rows->lower_bound);
    cli_message("verified: a heap of %s, %s", cli_bytes(rows->heap_bytes).text, gap.text);
    if (rows->overlapped_bytes != NULL) {
        cli_message(
            "warning: some outputs partly overlap their inputs, as their kernels allow; a CSV cannot say so, and "
            "will not verify (--alias views keeps them apart)");
    }
    return SW_OK;
}

static const cli_option options[] = {
    {"output", CLI_PATH, "OUT", "write the CSV to this file, not to standard output", .letter = 'o'},
    {"capacity", CLI_SIZE, "N", "exit with 1 if no heap within N is found; a CSV's search stops at the first that is"},
    {0}};

const cli_command cli_plan_command = {
    .name = "plan",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "print a verified heap plan as CSV: id,lower,upper,size,offset",
    .description = "A lifetime CSV keeps its rows, and any offsets that it has. A graph gives a row for each temp with "
                   "bytes of its own, timed by position in the plan's order.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options},
    .examples = {{"plan lifetimes.csv -o offsets.csv", "the smallest heap that the default effort finds"},
                 {"plan lifetimes.csv --capacity 1MiB --effort max", "any plan that fits"},
                 {"plan model.onnx --dim batch=1", "a model's heap, for another tool to read"}},
    .run = run,
};
