#include <stdio.h>

#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/syntax/devices.h"
#include "cli/syntax/values.h"
#include "slotwise/opencl.h"
#include "text/json_writer.h"

/* A device, or with no name, a runtime that has none. */
typedef struct row {
    char device[sizeof "opencl:4294967295"];
    sw_opencl_listing facts;
} row;

typedef SW_VECTOR(row) rows;

static sw_status add_row(cli_call *call, rows *all, const row *one, sw_error *error) {
    return SW_PUSH(&call->pool, all, *one) ? SW_OK : sw_fail_memory(error);
}

static sw_status add_missing(cli_call *call, rows *all, const char *runtime, sw_error *error) {
    row one = {.facts.obstacle = sw_pool_format(&call->pool, "%s", error->message)};
    (void)snprintf(one.device, sizeof one.device, "%s", runtime);
    return one.facts.obstacle != NULL ? add_row(call, all, &one, error) : sw_fail_memory(error);
}

static sw_status add_opened(cli_call *call, rows *all, const char *runtime, const char *type, sw_error *error) {
    sw_device *device;
    if (cli_open_device(call, runtime, 0, &device, NULL, error) != SW_OK) {
        return add_missing(call, all, runtime, error);
    }
    const sw_device_info *info = sw_device_get_info(device);
    row one = {
        .facts = {.type = type, .memory_bytes = info->memory_bytes, .largest_allocation = info->largest_allocation}};
    (void)snprintf(one.device, sizeof one.device, "%s", runtime);
    (void)snprintf(one.facts.name, sizeof one.facts.name, "%s", info->name);
    return add_row(call, all, &one, error);
}

static sw_status add_opencl(cli_call *call, rows *all, sw_error *error) {
    for (uint32_t index = 0;; index++) {
        row one;
        sw_status status = sw_opencl_list(NULL, index, &one.facts, error);
        if (status != SW_OK) {
            return status == SW_NOT_FOUND ? SW_OK : add_missing(call, all, "opencl", error);
        }
        (void)snprintf(one.device, sizeof one.device, "opencl:%u", index);
        SW_TRY(add_row(call, all, &one, error));
    }
}

static const char *text_or_null(const char *text) {
    return text[0] != '\0' ? text : NULL;
}

static void print_json(const rows *all) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_array(&json, "devices");
    for (const row *one = all->items; one < all->items + all->count; one++) {
        sw_write_object(&json, NULL);
        sw_write_text(&json, "device", one->device);
        sw_write_text(&json, "name", text_or_null(one->facts.name));
        sw_write_text(&json, "type", one->facts.type);
        sw_write_text(&json, "platform", text_or_null(one->facts.platform));
        sw_write_text(&json, "driver", text_or_null(one->facts.driver));
        sw_write_u64(&json, "memory_bytes", one->facts.memory_bytes);
        sw_write_u64(&json, "largest_allocation", one->facts.largest_allocation);
        sw_write_bool(&json, "usable", one->facts.obstacle == NULL);
        sw_write_text(&json, "obstacle", one->facts.obstacle);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    sw_write_end(&json);
}

static sw_status print_table(cli_call *call, const rows *all, sw_error *error) {
    cli_table table = {.pool = &call->pool, .columns = "llrrl"};
    cli_table_row(&table, "device\ttype\tmemory\tlargest allocation\tname");
    for (const row *one = all->items; one < all->items + all->count; one++) {
        const sw_opencl_listing *facts = &one->facts;
        if (facts->obstacle == NULL) {
            cli_table_cell(&table, "%s", one->device);
            cli_table_cell(&table, "%s", facts->type);
            cli_table_cell(&table, "%s", cli_bytes(facts->memory_bytes).text);
            cli_table_cell(&table, "%s", cli_bytes(facts->largest_allocation).text);
            cli_table_cell(&table, facts->platform[0] != '\0' ? "%s (%s %s)" : "%s%s%s", facts->name, facts->platform,
                           facts->driver);
        }
    }
    SW_TRY(cli_table_print(&table, error));
    bool first = true;
    for (const row *one = all->items; one < all->items + all->count; one++) {
        if (one->facts.obstacle != NULL) {
            if (first) {
                cli_blank_line();
            }
            first = false;
            cli_line(one->facts.name[0] != '\0' ? "%s (%s) cannot be used: %s" : "%s%s cannot be used: %s", one->device,
                     one->facts.name, one->facts.obstacle);
        }
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    rows all = {0};
    SW_TRY(add_opened(call, &all, "sim", "cpu", error));
    SW_TRY(add_opened(call, &all, "cuda", "gpu", error));
    SW_TRY(add_opencl(call, &all, error));
    if (!cli_given(call, "json")) {
        return print_table(call, &all, error);
    }
    print_json(&all);
    return SW_OK;
}

const cli_command cli_devices_command = {
    .name = "devices",
    .summary = "list the devices that graphs can run on here",
    .description =
        "The first column is a value for --device. Plain `opencl` is the first usable GPU, or else the first "
        "usable device; `opencl:WHICH` chooses by number, or by a part of the device's or its platform's name.",
    .groups = {&cli_json_options},
    .examples = {{"devices", "print the table, and why any device cannot be used"}},
    .run = run};
