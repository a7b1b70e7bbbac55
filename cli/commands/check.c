#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/crash.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/devices.h"
#include "cli/syntax/speller.h"
#include "slotwise/opencl.h"
#include "text/json_writer.h"

enum { DEFAULT_SEED = 1 };

typedef struct check {
    cli_call *call;
    sw_golden *golden;
} check;

static void write_json(const sw_golden_info *found, const char *failure) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_bool(&json, "ok", found->passed);
    if (failure != NULL) {
        sw_write_text(&json, "error", failure);
    }
    sw_write_u64(&json, "device_bytes", found->device_bytes);
    sw_write_array(&json, "outputs");
    for (size_t i = 0; i < found->output_count; i++) {
        const sw_golden_output *output = &found->outputs[i];
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", output->name);
        sw_write_real(&json, "max_abs_error", output->max_abs_error);
        char checksum[sizeof "0123456789abcdef"];
        (void)snprintf(checksum, sizeof checksum, "%016" PRIx64, output->checksum);
        sw_write_text(&json, "checksum", checksum);
        sw_write_bool(&json, "ok", output->mismatch == NULL);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    sw_write_end(&json);
}

static sw_status print_table(cli_call *call, const sw_golden_info *found, sw_error *error) {
    cli_table table = {.pool = &call->pool, .columns = "lrl"};
    cli_table_row(&table, "output\tmax abs error\tresult");
    for (size_t i = 0; i < found->output_count; i++) {
        cli_table_cell(&table, "%s", found->outputs[i].name);
        cli_table_cell(&table, "%.3g", found->outputs[i].max_abs_error);
        cli_table_cell(&table, "%s", found->outputs[i].mismatch == NULL ? "ok" : "differs");
    }
    SW_TRY(cli_table_print(&table, error));
    cli_blank_line();
    cli_line("%s", found->passed ? "ok" : "failed");
    return SW_OK;
}

static sw_status report(cli_call *call, const sw_golden_info *found, sw_error *error) {
    call->answer_is_no = !found->passed;
    if (found->recorded_file_count > 0) {
        cli_message("recorded %zu files in %s", found->recorded_file_count, cli_text(call, "data", NULL));
    }
    if (found->failure != NULL) {
        cli_message("%s", found->failure);
    }
    for (size_t i = 0; i < found->output_count; i++) {
        if (found->outputs[i].mismatch != NULL) {
            cli_message("output \"%s\": %s", found->outputs[i].name, found->outputs[i].mismatch);
        }
    }
    if (!cli_given(call, "json")) {
        return print_table(call, found, error);
    }
    write_json(found, found->failure);
    return SW_OK;
}

static void report_crash(const char *cause, void *context) {
    const check *state = context;
    cli_message("%s", cause);
    if (cli_given(state->call, "json")) {
        write_json(sw_golden_get_info(state->golden), cause);
    }
}

static sw_status check_form(const cli_call *call, bool folder, sw_error *error) {
    static const char *const bindings[] = {"dim", "bucket", "shape", "inputs", "bound"};
    if (folder && (cli_kernel_library(call) != NULL || cli_given(call, "data") || cli_given(call, "record"))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--kernels, --data and --record go with a FILE, not a folder");
    }
    for (size_t i = 0; folder && i < SW_COUNT_OF(bindings); i++) {
        if (cli_given(call, bindings[i])) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "check DIR takes no --%s: each data set gives the shapes",
                           bindings[i]);
        }
    }
    if (!folder && (!cli_given(call, "kernels") || !cli_given(call, "data"))) {
        return sw_fail(
            error, SW_INVALID_ARGUMENT,
            "%s is not a folder with a model.onnx, and check FILE needs both --kernels LIB.so and --data DIR",
            call->operands.items[0]);
    }
    return SW_OK;
}

static void destroy_golden(void *golden) {
    sw_golden_destroy(golden);
}

/* Gives the device with its kernels, or NULL for the simulator, which the check opens itself. */
static sw_status open_device(cli_call *call, const sw_plan *plan, sw_device **out_device, sw_error *error) {
    const char *name = cli_text(call, "device", "sim");
    *out_device = NULL;
    if (strcmp(name, "sim") == 0) {
        return SW_OK;
    }
    if (plan == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "the built-in kernels run only on the simulator; --device opencl needs --kernels K.cl");
    }
    struct _cl_program *program;
    SW_TRY(cli_open_device(call, name, 0, out_device, NULL, error));
    SW_TRY(sw_opencl_build_file(*out_device, cli_text(call, "kernels", NULL), NULL, &program, error));
    return sw_opencl_add_program(*out_device, program, sw_plan_graph(plan), error);
}

static sw_status run_check(check *state, sw_error *error) {
    cli_call *call = state->call;
    struct stat found;
    bool folder = stat(call->operands.items[0], &found) == 0 && S_ISDIR(found.st_mode);
    SW_TRY(check_form(call, folder, error));
    cli_plan plan = {0};
    sw_workload_request given;
    SW_TRY(cli_read_request(call, (cli_flags){0}, &given, error));
    SW_TRY(folder ? SW_OK : cli_load_plan(call, &plan, error));
    /* OpenBLAS would start threads as it loads, which spin for a while and are never given work. */
    if (cli_kernel_library(call) == NULL && setenv("OPENBLAS_NUM_THREADS", "1", 1) != 0) {
        return sw_fail_memory(error);
    }
    sw_device *device;
    SW_TRY(open_device(call, plan.plan, &device, error));
    const sw_golden_request request = {
        .struct_size = sizeof request,
        .flags =
            (cli_given(call, "rtol") ? SW_GOLDEN_HAS_RTOL : 0U) | (cli_given(call, "atol") ? SW_GOLDEN_HAS_ATOL : 0U) |
            (cli_given(call, "record") ? SW_GOLDEN_RECORD : 0U) | (cli_shares_heap(call) ? SW_GOLDEN_SHARE_HEAP : 0U) |
            (given.bindings->flags & SW_BINDINGS_NO_DEFAULT_STATE ? SW_GOLDEN_NO_DEFAULT_STATE : 0U),
        .folder = cli_text(call, "data", call->operands.items[0]),
        .plan = plan.plan,
        .kernels = device == NULL ? cli_kernel_library(call) : NULL,
        .device = device,
        .planning = given.planning,
        .rtol = cli_real(call, "rtol", 0),
        .atol = cli_real(call, "atol", 0),
        .seed = cli_number(call, "seed", DEFAULT_SEED),
        .speller = cli_speller(),
        .warnings = cli_warnings(),
        .plan_path = given.inputs->path,
        .state = given.bindings->state,
        .state_count = given.bindings->state_count};
    SW_TRY(sw_golden_create(&request, &state->golden, error));
    SW_TRY(cli_defer(call, destroy_golden, state->golden, error));
    return cli_run_watched(state->golden, report_crash, state, error);
}

static sw_status run(cli_call *call, sw_error *error) {
    check state = {call};
    sw_status status = run_check(&state, error);
    cli_progress_end();
    if (status == SW_UNSAFE_PLAN && cli_given(call, "json")) {
        write_json(&(sw_golden_info){0}, error->message);
    }
    return status == SW_OK ? report(call, sw_golden_get_info(state.golden), error) : status;
}

static const cli_option options[] = {
    {"kernels", CLI_PATH, "FILE|builtin",
     "a shared library that exports each kernel as a C function, OpenCL C source, or the built-in kernels"},
    {"device", CLI_CHOICE, "sim|opencl", "where to run (default sim); opencl:WHICH chooses among `devices`",
     .takes_detail = true},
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
    .summary = "run real kernels and compare with recorded outputs",
    .description = "Runs the graph inside its planned heap, as a captured launch in kernel mode and again in program "
                   "mode, and exits with 1 if an output differs. DIR holds model.onnx and test_data_set_N folders of "
                   "input_N.pb and output_N.pb files, which run in order in one slot, with the built-in kernels. FILE "
                   "is any graph, and runs "
                   "with yours. A buffer with no dtype must match exactly, unless a "
                   "tolerance is given: it is then read as 32-bit floats.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"check tests/onnx/golden/resnet", "run an ONNX model against its recorded outputs"},
                 {"check graph.json --kernels kernels.so --data golden --record", "record the outputs"},
                 {"check graph.json --kernels kernels.so --data golden", "compare with them"}},
    .run = run};
