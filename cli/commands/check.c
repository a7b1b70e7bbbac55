#include <sys/stat.h>

#include "cli/golden/golden.h"

static sw_status check_form(const cli_call *call, bool folder, sw_error *error) {
    const cli_option *binding = cli_group_given(call, &cli_model_options);
    if (folder && (cli_given(call, "kernels") || cli_given(call, "data") || cli_given(call, "record"))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--kernels, --data and --record go with a FILE, not a folder");
    }
    if (folder && binding != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "check DIR takes no --%s: each data set gives the shapes",
                       binding->name);
    }
    if (!folder && (!cli_given(call, "kernels") || !cli_given(call, "data"))) {
        return sw_fail(
            error, SW_INVALID_ARGUMENT,
            "%s is not a folder with a model.onnx, and check FILE needs both --kernels LIB.so and --data DIR",
            call->operands.items[0]);
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    struct stat found;
    bool folder = stat(call->operands.items[0], &found) == 0 && S_ISDIR(found.st_mode);
    cli_golden golden;
    SW_TRY(check_form(call, folder, error));
    SW_TRY(cli_golden_open(call, &golden, error));
    sw_status status = folder ? cli_golden_check_model(&golden, error) : cli_golden_check_library(&golden, error);
    if (status == SW_UNSAFE_PLAN && cli_given(call, "json")) {
        golden.failure = error->message;
        cli_golden_print_json(&golden);
    }
    return status == SW_OK ? cli_golden_report(&golden, error) : status;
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
    .operands = "DIR|FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "run real kernels on the simulator and compare with recorded outputs",
    .description = "Runs the graph inside its planned heap, as a captured launch in kernel mode and again in program "
                   "mode, and exits with 1 if an output differs. DIR holds model.onnx and test_data_set_N folders of "
                   "input_N.pb and output_N.pb files, and runs with the built-in kernels. FILE is any graph, and runs "
                   "with yours. A buffer with no dtype must match exactly, unless a "
                   "tolerance is given: it is then read as 32-bit floats.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"check tests/onnx/golden/resnet", "run an ONNX model against its recorded outputs"},
                 {"check graph.json --kernels kernels.so --data golden --record", "record the outputs"},
                 {"check graph.json --kernels kernels.so --data golden", "compare with them"}},
    .run = run};
