#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/devices.h"
#include "cli/syntax/values.h"
#include "slotwise/witness.h"
#include "text/json_writer.h"

enum { DEFAULT_SEED = 1 };

typedef struct outcome {
    sw_witness_result *results;
    sw_witness_report report;
    const char *failure; /* NULL if every check held */
} outcome;

static cli_figure checksum_text(const sw_witness_result *result) {
    cli_figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%016" PRIx64, result->checksum);
    return figure;
}

static void print_json(const cli_plans *plans, const outcome *ran) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_bool(&json, "ok", ran->failure == NULL);
    if (ran->failure != NULL) {
        sw_write_text(&json, "error", ran->failure);
    }
    sw_write_u64(&json, "device_allocations", ran->report.device_allocations);
    sw_write_u64(&json, "allocated_bytes", ran->report.allocated_bytes);
    sw_write_u64(&json, "launch_allocations", ran->report.launch_allocations);
    sw_write_array(&json, "graphs");
    for (size_t i = 0; i < plans->count; i++) {
        const sw_witness_result *result = &ran->results[i];
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", sw_graph_get_info(plans->items[i].graph)->properties.name);
        sw_write_text(&json, "checksum", result->launches > 0 ? checksum_text(result).text : NULL);
        sw_write_u64(&json, "launches", result->launches);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    sw_write_end(&json);
}

static sw_status print_table(cli_call *call, const cli_plans *plans, const outcome *ran, sw_error *error) {
    cli_table table = {.pool = &call->pool, .columns = "lrrl"};
    cli_table_row(&table, "graph\ttasks\tlaunches\tchecksum");
    for (size_t i = 0; i < plans->count; i++) {
        cli_table_cell(&table, "%s", plans->items[i].label);
        cli_table_number(&table, sw_graph_get_info(plans->items[i].graph)->task_count);
        cli_table_number(&table, ran->results[i].launches);
        cli_table_cell(&table, "%s", checksum_text(&ran->results[i]).text);
    }
    SW_TRY(cli_table_print(&table, error));
    cli_blank_line();
    cli_line("ok: one slot of %s in %" PRIu64 " device allocations, and %" PRIu64 " at launch",
             cli_bytes(ran->report.allocated_bytes).text, ran->report.device_allocations,
             ran->report.launch_allocations);
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    uint64_t replays = cli_number(call, "replays", 0);
    if (replays > UINT32_MAX) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--replays is %" PRIu64 ", above %u", replays, UINT32_MAX);
    }
    sw_witness_options witness = {.struct_size = sizeof witness, .replays = (uint32_t)replays};
    sw_device *device = NULL;
    SW_TRY(cli_open_device(call, cli_text(call, "device", "sim"), cli_number(call, "seed", DEFAULT_SEED), &device,
                           &witness.launcher, error));

    cli_plans plans;
    sw_status status = cli_load_plans(
        call, (cli_flags){.planning = cli_given(call, "unverified") ? SW_PLAN_UNVERIFIED : 0U}, &plans, error);
    if (status == SW_UNSAFE_PLAN && cli_given(call, "json")) {
        print_json(&(cli_plans){0}, &(outcome){.failure = error->message});
    }
    SW_TRY(status);
    outcome ran = {0};
    if (!SW_NEW(&call->pool, ran.results, plans.count)) {
        return sw_fail_memory(error);
    }
    status = sw_witness_run(device, plans.plans, plans.count, &witness, ran.results, &ran.report, error);
    ran.failure = status != SW_OK ? error->message : NULL;
    if (cli_given(call, "json") && (status == SW_OK || status == SW_UNSAFE_PLAN)) {
        print_json(&plans, &ran);
        return status;
    }
    return status == SW_OK ? print_table(call, &plans, &ran, error) : status;
}

static const cli_option options[] = {
    {"seed", CLI_COUNT, "S", "shuffles the simulator's ready tasks; 0 does not (default 1)"},
    {"replays", CLI_COUNT, "N", "capture each graph and replay them in turn N times (default: one plain launch)"},
    {"device", CLI_CHOICE, "sim|cuda|opencl", "where to run (default sim); opencl:WHICH chooses among `devices`",
     .takes_detail = true},
    {"unverified", CLI_FLAG, NULL, "run even a plan that the verifier refuses, to show what goes wrong"},
    {0}};

const cli_command cli_run_command = {
    .name = "run",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "run graphs through one slot, with witness kernels",
    .description = "Allocates exactly the slot that `size` reports and runs every graph in it. Each task checks that "
                   "its inputs still hold their producers' pattern, then writes its own. A graph's checksum is the "
                   "same for every safe plan, seed and device. Exits with 1 if a task finds its bytes overwritten.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"run examples/model.onnx --dim batch=1,8 --replays 100", "two batch sizes take turns in one slot"},
                 {"run pinned.json --unverified", "see which task an unsafe plan harms"}},
    .run = run};
