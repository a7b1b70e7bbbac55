#include <string.h>
#include <unistd.h>

#include "cli/code.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/total.h"
#include "cli/plans.h"
#include "cli/syntax/devices.h"
#include "cli/syntax/values.h"
#include "slotwise/admission.h"
#include "text/json_writer.h"

enum { OBSTACLES_SHOWN = 20, WIDEST_MET_AMOUNT = 40 };

static void write_amount(sw_json_writer *json, const char *key, sw_amount amount) {
    if (amount.number != SW_UNKNOWN) {
        sw_write_u64(json, key, amount.number);
    } else {
        sw_write_text(json, key, amount.text);
    }
}

static void write_finding(sw_json_writer *json, const sw_finding *finding) {
    sw_write_object(json, NULL);
    sw_write_text(json, "axis", sw_axis_name(finding->axis));
    write_amount(json, "required", finding->required);
    write_amount(json, "offered", finding->offered);
    sw_write_text(json, "detail", finding->detail);
    sw_write_end(json);
}

static bool is_unproven(const sw_finding *finding) {
    return finding->verdict == SW_VERDICT_UNCHECKED && finding->refuses;
}

/* Unchecked axes are listed by name alone. */
static void write_findings(sw_json_writer *json, const char *key, const sw_admission *admission, sw_verdict verdict) {
    sw_write_array(json, key);
    for (sw_axis axis = 0; sw_axis_name(axis) != NULL; axis++) {
        const sw_finding *finding = sw_admission_finding(admission, axis);
        if (finding->verdict == verdict && verdict == SW_VERDICT_UNCHECKED) {
            sw_write_text(json, NULL, sw_axis_name(axis));
        } else if (finding->verdict == verdict) {
            write_finding(json, finding);
        }
    }
    sw_write_end(json);
}

static void write_unproven(sw_json_writer *json, const sw_admission *admission) {
    sw_write_array(json, "unproven");
    for (sw_axis axis = 0; sw_axis_name(axis) != NULL; axis++) {
        if (is_unproven(sw_admission_finding(admission, axis))) {
            write_finding(json, sw_admission_finding(admission, axis));
        }
    }
    sw_write_end(json);
}

static void write_kernels(sw_json_writer *json, const sw_admission *admission) {
    const sw_admission_info *info = sw_admission_get_info(admission);
    sw_write_u64(json, "runnable_kernels", info->runnable_count);
    sw_write_array(json, "cannot_run");
    for (uint32_t i = 0; i < info->obstacle_count; i++) {
        const sw_obstacle *obstacle = sw_admission_obstacle(admission, i);
        sw_write_object(json, NULL);
        sw_write_text(json, "kernel", obstacle->kernel);
        sw_write_text(json, "axis", sw_axis_name(obstacle->axis));
        sw_write_text(json, "cause", obstacle->cause);
        sw_write_end(json);
    }
    sw_write_end(json);
    sw_write_u64(json, "unlisted_containers", info->unlisted_count);
    cli_write_coverage(json, info->gap_count, info->reasons, info->reason_count);
}

/* `graphs` is NULL if there are none, here and below. */
static void write_json(const cli_call *call, const sw_profile *device, const sw_deployment_info *graphs,
                       const sw_admission *admission) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_bool(&json, "admitted", sw_admission_get_info(admission)->admitted);
    sw_write_text(&json, "device", device->name);
    sw_write_text(&json, "arch", device->arch[0] != '\0' ? device->arch : NULL);
    write_findings(&json, "unmet", admission, SW_VERDICT_UNMET);
    write_findings(&json, "unchecked", admission, SW_VERDICT_UNCHECKED);
    write_unproven(&json, admission);
    write_findings(&json, "met", admission, SW_VERDICT_MET);
    if (graphs != NULL) {
        cli_write_total(&json, "total", &graphs->total);
        cli_write_uncounted(&json, graphs);
    }
    if (cli_given(call, "code")) {
        write_kernels(&json, admission);
    }
    sw_write_end(&json);
}

static void amount_cell(cli_table *table, sw_amount amount, sw_verdict verdict) {
    if (amount.number != SW_UNKNOWN) {
        cli_table_number(table, amount.number);
    } else if (amount.text != NULL && verdict == SW_VERDICT_MET && strlen(amount.text) > WIDEST_MET_AMOUNT) {
        cli_table_cell(table, "%.*s...", WIDEST_MET_AMOUNT - 3, amount.text);
    } else {
        cli_table_cell(table, "%s", amount.text != NULL ? amount.text : "-");
    }
}

static cli_table table_of_findings(cli_call *call, const sw_admission *admission) {
    static const char *const verdicts[] = {
        [SW_VERDICT_UNCHECKED] = "unchecked", [SW_VERDICT_MET] = "met", [SW_VERDICT_UNMET] = "UNMET"};
    cli_table table = {.pool = &call->pool, .columns = "lllll"};
    cli_table_row(&table, "axis\tverdict\trequired\toffered");
    for (sw_axis axis = 0; sw_axis_name(axis) != NULL; axis++) {
        const sw_finding *finding = sw_admission_finding(admission, axis);
        cli_table_cell(&table, "%s", sw_axis_name(axis));
        cli_table_cell(&table, "%s", verdicts[finding->verdict]);
        amount_cell(&table, finding->required, finding->verdict);
        amount_cell(&table, finding->offered, finding->verdict);
        cli_table_cell(&table, "%s", is_unproven(finding) ? "refuses; see below" : finding->detail);
    }
    return table;
}

static void print_unproven(const sw_admission *admission) {
    bool is_first = true;
    for (sw_axis axis = 0; sw_axis_name(axis) != NULL; axis++) {
        const sw_finding *finding = sw_admission_finding(admission, axis);
        if (!is_unproven(finding)) {
            continue;
        }
        if (is_first) {
            cli_blank_line();
            cli_line("required, but not shown to be met:");
        }
        cli_line("  %s: %s", sw_axis_name(axis), finding->detail);
        is_first = false;
    }
}

static void print_kernels(const cli_call *call, const sw_admission *admission) {
    const sw_admission_info *info = sw_admission_get_info(admission);
    if (info->obstacle_count > 0 || info->unlisted_count > 0) {
        cli_blank_line();
        cli_line("kernels that cannot run:");
    }
    for (uint32_t i = 0; i < info->obstacle_count; i++) {
        if (i == OBSTACLES_SHOWN && !cli_given(call, "all")) {
            cli_line("  and %s more; --all lists them", cli_grouped(info->obstacle_count - i).text);
            break;
        }
        const sw_obstacle *obstacle = sw_admission_obstacle(admission, i);
        cli_line("  %s: %s", obstacle->kernel, obstacle->cause);
    }
    if (info->unlisted_count > 0) {
        cli_line("  and those of %s containers that were left packed; --all lists them",
                 cli_grouped(info->unlisted_count).text);
    }
    if (info->gap_count > 0) {
        cli_blank_line();
        cli_print_coverage(info->gap_count, info->reasons, info->reason_count);
    }
}

static sw_status print_admission(cli_call *call, const sw_profile *device, const sw_deployment_info *graphs,
                                 const sw_admission *admission, sw_error *error) {
    const sw_admission_info *info = sw_admission_get_info(admission);
    const cli_table findings = table_of_findings(call, admission);
    SW_TRY(cli_table_check(&findings, error));
    cli_line("%s on %s (%s)", info->admitted ? "admitted" : "refused", device->name,
             device->arch[0] != '\0' ? device->arch : "architecture unknown");
    cli_blank_line();
    SW_TRY(cli_table_print(&findings, error));
    print_unproven(admission);
    print_kernels(call, admission);
    if (graphs != NULL) {
        cli_blank_line();
        cli_print_uncounted(graphs);
    } else if (info->runnable_count + info->obstacle_count == 0 && !info->admitted && !cli_given(call, "search")) {
        cli_blank_line();
        cli_line("Some libraries keep their GPU code in data sections; --search looks there.");
    }
    return SW_OK;
}

static sw_status print_cards(cli_call *call, sw_error *error) {
    cli_table table = {.pool = &call->pool, .columns = "lllrr"};
    cli_table_row(&table, "name\truntime\tarch\tmemory bytes\tshared bytes");
    sw_profile card;
    for (uint32_t i = 0; sw_profile_builtin(i, &card); i++) {
        cli_table_cell(&table, "%s", card.name);
        cli_table_cell(&table, "%s", card.runtimes);
        cli_table_cell(&table, "%s", card.arch);
        cli_table_number(&table, card.memory_bytes);
        cli_table_number(&table, card.shared_bytes);
    }
    return cli_table_print(&table, error);
}

static void write_cards(void) {
    sw_json_writer json = cli_json_writer();
    sw_write_array(&json, NULL);
    sw_profile card;
    for (uint32_t i = 0; sw_profile_builtin(i, &card); i++) {
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", card.name);
        sw_write_text(&json, "runtime", card.runtimes);
        sw_write_text(&json, "arch", card.arch);
        sw_write_u64(&json, "memory_bytes", card.memory_bytes);
        sw_write_u64(&json, "max_shared_bytes_per_block", card.shared_bytes);
        sw_write_u64(&json, "max_threads_per_block", card.block_threads);
        sw_write_end(&json);
    }
    sw_write_end(&json);
}

static sw_status find_profile(cli_call *call, const char *name, sw_profile *out_profile, sw_error *error) {
    if (sw_chooser_knows(name)) {
        sw_device *device;
        SW_TRY(cli_open_device(call, name, 0, &device, NULL, error));
        *out_profile = sw_profile_of_device(device);
        return SW_OK;
    }
    sw_status status = sw_profile_find(name, out_profile, error);
    bool is_path = strpbrk(name, "/.") != NULL || access(name, F_OK) == 0;
    return status == SW_NOT_FOUND && is_path ? sw_profile_load(name, out_profile, error) : status;
}

static sw_status choose_device(cli_call *call, sw_profile *out_device, sw_error *error) {
    SW_TRY(find_profile(call, cli_text(call, "device", "host"), out_device, error));
    const char *driver = cli_text(call, "driver", NULL);
    return driver != NULL ? sw_profile_read_driver_version(driver, &out_device->driver_version, error) : SW_OK;
}

static sw_status add_plans(cli_call *call, sw_admission_request *request, const sw_deployment_info **out_graphs,
                           sw_error *error) {
    if (call->operands.count == 0) {
        const cli_option *option = cli_group_given(call, &cli_model_options);
        option = option != NULL ? option : cli_group_given(call, &cli_planning_options);
        option = option != NULL ? option : cli_group_given(call, &cli_total_options);
        return option == NULL ? SW_OK : sw_fail(error, SW_INVALID_ARGUMENT, "--%s needs a graph", option->name);
    }
    cli_plans loaded;
    SW_TRY(cli_load_plans(call, (cli_flags){.bindings = SW_BINDINGS_MUST_RUN}, &loaded, error));
    request->reserve_bytes = loaded.deployment->total.reserve_bytes;
    *out_graphs = loaded.deployment;
    request->plans = loaded.plans;
    request->plan_count = loaded.count;
    return SW_OK;
}

static void release_admission(void *admission) {
    sw_admission_release(admission);
}

static sw_status run(cli_call *call, sw_error *error) {
    bool json = cli_given(call, "json");
    if (cli_given(call, "list-devices") && json) {
        write_cards();
        return SW_OK;
    }
    if (cli_given(call, "list-devices")) {
        return print_cards(call, error);
    }
    sw_profile device;
    SW_TRY(choose_device(call, &device, error));
    sw_code_options code_options = cli_read_code_options(call);
    sw_admission_request request = {.struct_size = sizeof request,
                                    .flags = (cli_given(call, "all") ? SW_ADMISSION_LIST_ALL : 0U) |
                                             (cli_given(call, "program-mode") ? SW_ADMISSION_PROGRAM_MODE : 0U),
                                    .device = &device,
                                    .code_path = cli_text(call, "code", NULL),
                                    .code_options = &code_options};
    const sw_deployment_info *graphs = NULL;
    SW_TRY(add_plans(call, &request, &graphs, error));
    sw_admission *admission;
    SW_TRY(sw_admit(&request, &admission, error));
    SW_TRY(cli_defer(call, release_admission, admission, error));
    call->answer_is_no = !sw_admission_get_info(admission)->admitted;
    if (json) {
        write_json(call, &device, graphs, admission);
        return SW_OK;
    }
    return print_admission(call, &device, graphs, admission, error);
}

static const cli_option options[] = {
    {"device", CLI_TEXT, "NAME|FILE", "a built-in card, host (default), sim, cuda, opencl[:WHICH], or a JSON profile"},
    {"code", CLI_PATH, "BINARY", "also check the GPU code in this binary"},
    {"driver", CLI_TEXT, "VERSION", "the CUDA version of the device's driver, such as 12.4"},
    {"all", CLI_FLAG, NULL, "list every kernel that cannot run, even if that unpacks the whole binary"},
    {"program-mode", CLI_FLAG, NULL, "the graphs will run in program mode, so they may require host tensor data"},
    {"list-devices", CLI_FLAG, NULL, "show the built-in cards instead"},
    {0}};

const cli_command cli_admit_command = {
    .name = "admit",
    .operands = "[FILE...]",
    .max_operands = CLI_ANY_NUMBER,
    .summary = "tell whether graphs and their GPU code can run on a device",
    .description =
        "Every unmet axis is reported at once. An axis that cannot be checked is listed as unchecked, and refuses if a "
        "graph requires it or the code depends on it. With --code and no graph, one kernel that can run is enough.",
    .options = options,
    .groups = {&cli_code_options, &cli_total_options, &cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"admit model.onnx --dim batch=8 --device l4", "does it fit an L4?"},
                 {"admit --code libkernels.so --device t4", "does this library run on a T4?"},
                 {"admit graph.json --code libkernels.so --device h100 --driver 12.4", "check each task's kernel too"}},
    .run = run};
