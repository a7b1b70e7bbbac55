/* The answer of `check`, as a table or as JSON. */
#include "cli/golden/golden.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/terminal.h"

bool cli_golden_passed(const cli_golden *golden) {
    bool passed = golden->failure == NULL;
    for (size_t i = 0; i < golden->outputs.count; i++) {
        passed = passed && golden->outputs.items[i].mismatch == NULL;
    }
    return passed;
}

void cli_golden_print_json(const cli_golden *golden) {
    cli_json json = {0};
    cli_json_object(&json, NULL);
    cli_json_bool(&json, "ok", cli_golden_passed(golden));
    if (golden->failure != NULL) {
        cli_json_text(&json, "error", golden->failure);
    }
    cli_json_array(&json, "outputs");
    for (size_t i = 0; i < golden->outputs.count; i++) {
        const cli_golden_output *output = &golden->outputs.items[i];
        cli_json_object(&json, NULL);
        cli_json_text(&json, "name", output->name);
        cli_json_real(&json, "max_abs_error", output->max_abs_error);
        char checksum[sizeof "0123456789abcdef"];
        (void)snprintf(checksum, sizeof checksum, "%016" PRIx64, output->checksum);
        cli_json_text(&json, "checksum", checksum);
        cli_json_bool(&json, "ok", output->mismatch == NULL);
        cli_json_end(&json);
    }
    cli_json_end(&json);
    cli_json_end(&json);
}

static sw_status print_table(const cli_golden *golden, sw_error *error) {
    cli_table table = {.pool = &golden->call->pool, .columns = "lrl"};
    cli_table_row(&table, "output\tmax abs error\tresult");
    for (size_t i = 0; i < golden->outputs.count; i++) {
        const cli_golden_output *output = &golden->outputs.items[i];
        cli_table_cell(&table, "%s", output->name);
        cli_table_cell(&table, "%.3g", output->max_abs_error);
        cli_table_cell(&table, "%s", output->mismatch == NULL ? "ok" : "differs");
    }
    SW_TRY(cli_table_print(&table, error));
    cli_blank_line();
    cli_line("%s", cli_golden_passed(golden) ? "ok" : "failed");
    return SW_OK;
}

sw_status cli_golden_report(cli_golden *golden, sw_error *error) {
    golden->call->answer_is_no = !cli_golden_passed(golden);
    if (golden->failure != NULL) {
        cli_message("%s", golden->failure);
    }
    for (size_t i = 0; i < golden->outputs.count; i++) {
        if (golden->outputs.items[i].mismatch != NULL) {
            cli_message("output \"%s\": %s", golden->outputs.items[i].name, golden->outputs.items[i].mismatch);
        }
    }
    if (!cli_given(golden->call, "json")) {
        return print_table(golden, error);
    }
    cli_golden_print_json(golden);
    return SW_OK;
}
