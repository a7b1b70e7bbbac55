#include "cli/json.h"
#include "cli/rows.h"
#include "cli/terminal.h"
#include "cli/values.h"

/* What was checked. */
typedef struct verdict {
    uint64_t heap_bytes;
    size_t temps;
    size_t given; /* offsets that came from the file */
} verdict;

static sw_status check_csv(cli_call *call, const cli_input *input, verdict *checked, sw_error *error) {
    cli_rows rows;
    SW_TRY(cli_rows_of_csv(call, input, &rows, error));
    *checked = (verdict){rows.heap_bytes, rows.count};
    for (size_t i = 0; i < rows.count; i++) {
        checked->given += (rows.items[i].flags & SW_ITEM_PINNED) != 0;
    }
    return SW_OK;
}

/* No plan is made or loaded without passing the verifier. */
static sw_status check_graph(cli_call *call, const cli_input *input, verdict *checked, sw_error *error) {
    cli_plan plan;
    SW_TRY(cli_keep_plan(call, input, 0, &plan, error));
    bool is_stored = plan.plan == sw_source_plan(input->source);
    *checked = (verdict){plan.sizes.heap_bytes};
    for (uint32_t i = 0; i < sw_graph_get_info(plan.graph)->buffer_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(plan.graph, i);
        if (buffer->kind == SW_BUFFER_TEMP) {
            checked->temps++;
            checked->given += is_stored || (buffer->flags & SW_BUFFER_PINNED) != 0;
        }
    }
    return SW_OK;
}

static sw_status check(cli_call *call, sw_error *error) {
    cli_inputs inputs;
    SW_TRY(cli_open_inputs(call, call->operands.items, 1, &inputs, error));
    verdict *checked;
    if (!SW_NEW(&call->pool, checked, inputs.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < inputs.count; i++) {
        const cli_input *input = &inputs.items[i];
        SW_TRY((sw_source_lifetimes(input->source) != NULL ? check_csv : check_graph)(call, input, &checked[i], error));
    }
    for (size_t i = 0; i < inputs.count && !cli_given(call, "json"); i++) {
        cli_line("safe: a heap of %s; offsets: %s from the file, %s planned now", cli_bytes(checked[i].heap_bytes).text,
                 cli_grouped(checked[i].given).text, cli_grouped(checked[i].temps - checked[i].given).text);
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    sw_status status = check(call, error);
    if (status != SW_OK && status != SW_UNSAFE_PLAN) {
        return status;
    }
    if (cli_given(call, "json")) {
        cli_json json = {0};
        cli_json_object(&json, NULL);
        cli_json_bool(&json, "safe", status == SW_OK);
        cli_json_end(&json);
    } else if (status != SW_OK) {
        cli_line("unsafe");
    }
    return status;
}

const cli_command cli_verify_command = {
    .name = "verify",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "check that no two buffers that may be live together share bytes",
    .description =
        "Checks a .swg file's stored plan, a CSV's offset column or a graph's pinned offsets; buffers without "
        "an offset are planned first. If the plan is unsafe, names the two buffers and exits with 1.",
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"verify offsets.csv", "check another planner's work"},
                 {"verify pinned.json --align 1", "check pins against every order that the graph's edges allow"}},
    .run = run,
};
