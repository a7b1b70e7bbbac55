#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/syntax/command.h"
#include "cli/syntax/values.h"
#include "slotwise/chooser.h"
#include "text/json_writer.h"

static void write_device(void *context, const sw_listed_device *listed) {
    sw_json_writer *json = context;
    sw_write_object(json, NULL);
    sw_write_text(json, "device", listed->device);
    sw_write_text(json, "name", listed->name);
    sw_write_text(json, "type", listed->type);
    sw_write_text(json, "platform", listed->platform);
    sw_write_text(json, "driver", listed->driver);
    sw_write_u64(json, "memory_bytes", listed->memory_bytes);
    sw_write_u64(json, "largest_allocation", listed->largest_allocation);
    sw_write_bool(json, "usable", listed->obstacle == NULL);
    sw_write_text(json, "obstacle", listed->obstacle);
    sw_write_end(json);
}

static void print_json(void) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_array(&json, "devices");
    sw_chooser_list(write_device, &json);
    sw_write_end(&json);
    sw_write_end(&json);
}

typedef struct tables {
    cli_table usable;
    cli_table unusable;
} tables;

static const char *or_empty(const char *text) {
    return text != NULL ? text : "";
}

static void add_device(void *context, const sw_listed_device *listed) {
    tables *to = context;
    if (listed->obstacle != NULL) {
        cli_table_cell(&to->unusable, listed->name != NULL ? "%s (%s) cannot be used: %s" : "%s%s cannot be used: %s",
                       listed->device, or_empty(listed->name), listed->obstacle);
        return;
    }
    cli_table_cell(&to->usable, "%s", listed->device);
    cli_table_cell(&to->usable, "%s", listed->type);
    cli_table_cell(&to->usable, "%s", cli_bytes(listed->memory_bytes).text);
    cli_table_cell(&to->usable, "%s", cli_bytes(listed->largest_allocation).text);
    cli_table_cell(&to->usable, listed->platform != NULL ? "%s (%s %s)" : "%s%s%s", or_empty(listed->name),
                   or_empty(listed->platform), or_empty(listed->driver));
}

static sw_status run(cli_call *call, sw_error *error) {
    if (cli_given(call, "json")) {
        print_json();
        return SW_OK;
    }
    tables all = {{.pool = &call->pool, .columns = "llrrl"}, {.pool = &call->pool, .columns = "l"}};
    cli_table_row(&all.usable, "device\ttype\tmemory\tlargest allocation\tname");
    sw_chooser_list(add_device, &all);
    SW_TRY(cli_table_check(&all.unusable, error));
    SW_TRY(cli_table_print(&all.usable, error));
    if (all.unusable.cells.count == 0) {
        return SW_OK;
    }
    cli_blank_line();
    return cli_table_print(&all.unusable, error);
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
