#include "cli/output.h"
#include "cli/rows.h"
#include "cli/terminal.h"
#include "cli/values.h"

static sw_status write_rows(const void *subject, const sw_text_sink *sink, sw_error *error) {
    const cli_rows *rows = subject;
    return sw_lifetimes_write_csv(rows->items, rows->ids, rows->offsets, rows->count, sink, error);
}

static sw_status plan_graph(cli_call *call, const cli_input *input, cli_rows *out_rows, sw_error *error) {
    cli_plan plan;
    SW_TRY(cli_protect_input(input->path, cli_text(call, "output", NULL), error));
    SW_TRY(cli_keep_plan(call, input, 0, &plan, error));
    SW_TRY(cli_rows_of_plan(call, &plan, out_rows, error));
    uint64_t capacity = cli_number(call, "capacity", UINT64_MAX);
    if (out_rows->heap_bytes > capacity) {
        return sw_fail(error, SW_DOES_NOT_FIT,
                       "%s: no plan was found within the capacity of %" PRIu64 " bytes: the best takes %" PRIu64
                       ", and the lower bound is %" PRIu64,
                       input->path, capacity, out_rows->heap_bytes, out_rows->lower_bound);
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    cli_input input;
    cli_rows rows;
    SW_TRY(cli_open_input(call, &input, error));
    SW_TRY(sw_source_lifetimes(input.source) != NULL ? cli_rows_of_csv(call, &input, &rows, error)
                                                     : plan_graph(call, &input, &rows, error));
    SW_TRY(cli_write_text(cli_text(call, "output", NULL), write_rows, &rows, error));
    cli_message("verified: a heap of %s, %s", cli_bytes(rows.heap_bytes).text,
                cli_describe_gap(rows.heap_bytes, rows.lower_bound).text);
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
