#include "cli/output/file.h"
#include "cli/plans.h"

static sw_status write_graph(const void *graph, const sw_text_sink *sink, sw_error *error) {
    return sw_graph_write_json(graph, sink, error);
}

static sw_status run(cli_call *call, sw_error *error) {
    const char *output = cli_text(call, "output", NULL);
    sw_workload *workload;
    sw_graph *graph;
    SW_TRY(cli_open_single(call, (cli_flags){.bindings = SW_BINDINGS_READ_CONSTANTS}, &workload, error));
    SW_TRY(cli_protect_input(call->operands.items[0], output, error));
    SW_TRY(sw_workload_make_graph(workload, 0, &graph, error));
    sw_status status = cli_write_text(output, write_graph, graph, error);
    sw_graph_release(graph);
    return status;
}

static const cli_option options[] = {
    {"output", CLI_PATH, "OUT", "write the graph to this file, not to standard output", .letter = 'o'},
    {"json", CLI_FLAG, NULL, "changes nothing: the output is always JSON"},
    {0}};

const cli_command cli_dump_command = {
    .name = "dump",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "print any input as a JSON graph",
    .description = "The graph is printed as declared, with its Definitions and without a plan, and reads back exactly. "
                   "The planning options change nothing, so a script can give every command the same ones.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options},
    .examples = {{"dump model.swg", "see what a stored graph holds"},
                 {"dump model.onnx --dim batch=1 -o graph.json", "a model as a graph to edit"}},
    .run = run,
};
