#include "base/json_writer.h"
#include "cli/plans.h"
#include "cli/terminal.h"
#include "cli/values.h"

/* No table is made without passing the verifier. */
static sw_status check(cli_call *call, sw_error *error) {
    sw_workload *workload;
    SW_TRY(cli_open_workload(call, (cli_flags){0}, &workload, error));
    uint32_t count = sw_workload_graph_count(workload);
    sw_heap_table **tables;
    if (!SW_NEW(&call->pool, tables, count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(cli_keep_table(call, sw_workload_make_table(workload, i, UINT64_MAX, &tables[i], error), &tables[i],
                              error));
    }
    for (uint32_t i = 0; i < count && !cli_given(call, "json"); i++) {
        const sw_heap_table *table = tables[i];
        cli_line("safe: a heap of %s; offsets: %s from the file, %s planned now", cli_bytes(table->heap_bytes).text,
                 cli_grouped(table->stated_count).text, cli_grouped(table->temp_count - table->stated_count).text);
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    sw_status status = check(call, error);
    if (status != SW_OK && status != SW_UNSAFE_PLAN) {
        return status;
    }
    if (cli_given(call, "json")) {
        sw_json_writer json = cli_json_writer();
        sw_write_object(&json, NULL);
        sw_write_bool(&json, "safe", status == SW_OK);
        sw_write_end(&json);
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
