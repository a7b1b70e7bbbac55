#include "cli/golden/golden.h"

static sw_status run(cli_call *call, sw_error *error) {
    if (!cli_given(call, "kernels") || !cli_given(call, "data")) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "check FILE needs both --kernels LIB.so and --data DIR");
    }
    cli_golden golden;
    SW_TRY(cli_golden_open(call, &golden, error));
    SW_TRY(cli_golden_check_library(&golden, error));
    return cli_golden_report(&golden, error);
}

static const cli_option options[] = {
    {"kernels", CLI_PATH, "LIB.so", "a shared library that exports each kernel as a C function"},
    {"data", CLI_PATH, "DIR", "a folder with the raw bytes of each input, weight, state and output, as NAME.bin"},
    {"record", CLI_FLAG, NULL, "write the outputs to that folder, and make up the inputs that it lacks"},
    {"rtol", CLI_REAL, "R", "relative tolerance for floats (default 1e-3)"},
    {"atol", CLI_REAL, "A", "absolute tolerance for floats (default 1e-4)"},
    {"seed", CLI_COUNT, "S", "shuffles the ready tasks; 0 does not (default 1)"},
    {0}};

const cli_command cli_check_command = {
    .name = "check",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "run real kernels on the simulator and compare with recorded outputs",
    .description = "Runs the graph inside its planned heap, as a captured launch in kernel mode and again in program "
                   "mode, and exits with 1 if an output differs. A buffer with no dtype must match exactly, unless a "
                   "tolerance is given: it is then read as 32-bit floats.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"check graph.json --kernels kernels.so --data golden --record", "record the outputs"},
                 {"check graph.json --kernels kernels.so --data golden", "compare with them"}},
    .run = run};
