#include <stdlib.h>
#include <string.h>

#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/syntax/command.h"
#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "text/json_writer.h"

enum { TYPE_BITS = 64, INPUT_BITS = 32 };

typedef struct row {
    sw_onnx_operator op;
    bool has_kernel;
} row;

typedef SW_VECTOR(row) rows;

static bool is_runnable(const row *of) {
    return of->has_kernel || of->op.needs_no_kernel;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const row *)a)->op.name, ((const row *)b)->op.name);
}

/* What has a kernel is asked of a device that they were added to. */
static sw_status list_operators(cli_call *call, rows *out_rows, sw_error *error) {
    sw_device *device;
    SW_TRY(sw_sim_create(NULL, &device, error));
    sw_status status = sw_onnx_add_kernels(device, error);
    sw_onnx_operator op;
    for (uint32_t i = 0; status == SW_OK && sw_onnx_operator_info(i, &op); i++) {
        bool kept = SW_PUSH(&call->pool, out_rows, (row){op, sw_device_find_kernel(device, op.name) != NULL});
        status = kept ? SW_OK : sw_fail_memory(error);
    }
    sw_device_release(device);
    if (out_rows->count > 0) {
        qsort(out_rows->items, out_rows->count, sizeof(row), by_name);
    }
    return status;
}

static void print_json(const rows *all) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    for (int runnable = 0; runnable < 2; runnable++) {
        sw_write_array(&json, runnable ? "runnable" : "sized");
        for (size_t i = 0; i < all->count; i++) {
            if (!runnable || is_runnable(&all->items[i])) {
                sw_write_text(&json, NULL, all->items[i].op.name);
            }
        }
        sw_write_end(&json);
    }
    sw_write_array(&json, "operators");
    for (size_t i = 0; i < all->count; i++) {
        const sw_onnx_operator *op = &all->items[i].op;
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", op->name);
        sw_write_array(&json, "types");
        for (uint32_t type = 0; type < TYPE_BITS; type++) {
            if (op->run_types >> type & 1) {
                sw_write_text(&json, NULL, sw_onnx_dtype_name(type));
            }
        }
        sw_write_end(&json);
        sw_write_bool(&json, "view", op->view);
        sw_write_u64(&json, "overwrites", op->overwrites);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    sw_write_end(&json);
}

/* Bit N is TensorProto.DataType N. Each group is tried in turn, and what is left is named type by type. */
static const struct {
    const char *name;
    uint64_t types;
} groups[] = {
    {"any", 0x1ffffefe}, {"any unpacked", 0x11ffefe}, {"reals", 0x10c02}, {"floats", 0x10402}, {"integers", 0x30fc}};

static const char *describe_types(sw_pool *pool, uint64_t types) {
    const char *text = "";
    for (uint32_t i = 0; text != NULL && i < SW_COUNT_OF(groups) + TYPE_BITS; i++) {
        uint32_t type = i - (uint32_t)SW_COUNT_OF(groups);
        uint64_t members = i < SW_COUNT_OF(groups) ? groups[i].types : (uint64_t)1 << type;
        if ((types & members) == members) {
            types &= ~members;
            text = sw_pool_format(pool, "%s%s%s", text, *text ? ", " : "",
                                  i < SW_COUNT_OF(groups) ? groups[i].name : sw_onnx_dtype_name(type));
        }
    }
    return text;
}

static const char *describe_sharing(sw_pool *pool, const sw_onnx_operator *op) {
    if (op->view || op->overwrites == 0 || op->overwrites == UINT32_MAX) {
        return op->view ? "view" : op->overwrites == 0 ? "no" : "any input";
    }
    const char *text = "input";
    for (uint32_t input = 0; text != NULL && input < INPUT_BITS; input++) {
        if (op->overwrites >> input & 1) {
            text = sw_pool_format(pool, "%s%s %u", text, strlen(text) > strlen("input") ? " or" : "", input);
        }
    }
    return text;
}

static sw_status print_table(cli_call *call, const rows *all, sw_error *error) {
    cli_table table = {.pool = &call->pool, .columns = "lll"};
    size_t runnable = 0;
    cli_table_row(&table, "operator\tin place\truns on");
    for (size_t i = 0; i < all->count; i++) {
        const row *at = &all->items[i];
        const char *sharing = describe_sharing(&call->pool, &at->op);
        const char *types = describe_types(&call->pool, at->op.run_types);
        if (sharing == NULL || types == NULL) {
            return sw_fail_memory(error);
        }
        cli_table_cell(&table, "%s", at->op.name);
        cli_table_cell(&table, "%s", sharing);
        const char *otherwise = at->op.needs_no_kernel  ? "any"
                                : at->op.runs_if_folded ? "only if folded"
                                                        : "sized only";
        cli_table_cell(&table, "%s", at->has_kernel ? types : otherwise);
        runnable += is_runnable(at);
    }
    SW_TRY(cli_table_print(&table, error));
    cli_blank_line();
    cli_line("%zu operators are sized, and %zu of them run", all->count, runnable);
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    rows all = {0};
    SW_TRY(list_operators(call, &all, error));
    if (!cli_given(call, "json")) {
        return print_table(call, &all, error);
    }
    print_json(&all);
    return SW_OK;
}

const cli_command cli_ops_command = {
    .name = "ops",
    .summary = "list the ONNX operators that can be sized, and those that can run",
    .description =
        "Shows for each operator whether its result may take an input's place, and for which element types "
        "of its first input it has a kernel. \"floats\" are float, float16 and bfloat16; \"reals\" add double.",
    .groups = {&cli_json_options},
    .examples = {{"ops", "print the table"}, {"ops --json", "list the names, as \"sized\" and \"runnable\""}},
    .run = run};
