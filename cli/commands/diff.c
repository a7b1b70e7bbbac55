#include "slotwise/diff.h"

#include <string.h>

#include "cli/output/terminal.h"
#include "cli/output/total.h"
#include "cli/output/undersized.h"
#include "cli/syntax/request.h"
#include "cli/syntax/values.h"

enum { CHANGES_SHOWN = 10 };

/* "+1.00 MiB" */
static cli_figure signed_change(uint64_t old_bytes, uint64_t new_bytes) {
    cli_figure figure = {"-"};
    if (new_bytes != old_bytes) {
        bool grew = new_bytes > old_bytes;
        (void)snprintf(figure.text, sizeof figure.text, "%c%.16s", grew ? '+' : '-',
                       cli_rounded(grew ? new_bytes - old_bytes : old_bytes - new_bytes).text);
    }
    return figure;
}

static void write_side(sw_json_writer *json, const char *key, const sw_deployment_info *side) {
    sw_write_object(json, key);
    cli_write_total(json, "total", &side->total);
    sw_write_array(json, "graphs");
    for (uint32_t i = 0; i < side->plan_count; i++) {
        sw_write_object(json, NULL);
        sw_write_text(json, "label", side->plans[i].label);
        cli_write_undersized(json, sw_plan_graph(side->plans[i].plan));
        sw_write_end(json);
    }
    sw_write_end(json);
    sw_write_end(json);
}

static void write_pair(sw_json_writer *json, uint64_t old_bytes, uint64_t new_bytes) {
    sw_write_u64(json, "old_bytes", old_bytes);
    sw_write_u64(json, "new_bytes", new_bytes);
}

static void write_json(const sw_diff *diff, double tolerance) {
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_bool(&json, "grew", diff->grew);
    write_pair(&json, diff->before->total.bytes, diff->after->total.bytes);
    sw_write_real(&json, "tolerance", tolerance);
    sw_write_array(&json, "parts");
    const char *name;
    uint64_t bytes[2];
    for (uint32_t part = 0; (name = sw_total_part(&diff->before->total, part, &bytes[0])) != NULL; part++) {
        (void)sw_total_part(&diff->after->total, part, &bytes[1]);
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", name);
        write_pair(&json, bytes[0], bytes[1]);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    sw_write_array(&json, "buffers");
    for (const sw_change *change = diff->changes; change < diff->changes + diff->change_count; change++) {
        sw_write_object(&json, NULL);
        sw_write_text(&json, "name", change->name);
        sw_write_text(&json, "kind", sw_buffer_kind_name(change->kind));
        write_pair(&json, change->old_bytes, change->new_bytes);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    write_side(&json, "old", diff->before);
    write_side(&json, "new", diff->after);
    sw_write_end(&json);
}

static void add_pair(cli_table *table, uint64_t old_bytes, uint64_t new_bytes) {
    cli_table_number(table, old_bytes);
    cli_table_number(table, new_bytes);
    cli_table_cell(table, "%s", signed_change(old_bytes, new_bytes).text);
}

static cli_table table_of_parts(sw_pool *pool, const sw_diff *diff) {
    cli_table table = {.pool = pool, .columns = "lrrr"};
    cli_table_row(&table, "Bytes\told\tnew\tchange");
    cli_table_cell(&table, "  total");
    add_pair(&table, diff->before->total.bytes, diff->after->total.bytes);
    uint64_t bytes[2];
    for (uint32_t part = 0; sw_total_part(&diff->before->total, part, &bytes[0]) != NULL; part++) {
        (void)sw_total_part(&diff->after->total, part, &bytes[1]);
        if (bytes[0] > 0 || bytes[1] > 0) {
            cli_table_cell(&table, "    %s", cli_part_title(part));
            add_pair(&table, bytes[0], bytes[1]);
        }
    }
    return table;
}

/* The greatest rises and the greatest falls, of the temps or of the other buffers. Empty if none changed. */
static cli_table table_of_buffers(sw_pool *pool, const sw_diff *diff, bool temps) {
    size_t count = 0;
    for (size_t i = 0; i < diff->change_count; i++) {
        count += (diff->changes[i].kind == SW_BUFFER_TEMP) == temps;
    }
    cli_table table = {.pool = pool, .columns = "llrrr"};
    if (count > 0) {
        cli_table_row(&table,
                      temps ? "Temps, which share the heap\t\told\tnew\tchange" : "Buffers\tkind\told\tnew\tchange");
    }
    size_t place = 0;
    size_t left_out = 0;
    for (const sw_change *change = diff->changes; change < diff->changes + diff->change_count; change++) {
        if ((change->kind == SW_BUFFER_TEMP) != temps) {
            continue;
        }
        size_t rank = change->new_bytes > change->old_bytes ? place : count - 1 - place;
        place++;
        if (rank >= CHANGES_SHOWN) {
            left_out++;
            continue;
        }
        cli_table_cell(&table, "  %s", change->name);
        cli_table_cell(&table, "%s", temps ? "" : sw_buffer_kind_name(change->kind));
        add_pair(&table, change->old_bytes, change->new_bytes);
    }
    if (left_out > 0) {
        cli_table_cell(&table, "  and %s more; --json lists them", cli_grouped(left_out).text);
        cli_table_row(&table, "\t\t\t");
    }
    return table;
}

static void print_verdict(const sw_diff *diff, double tolerance) {
    uint64_t before = diff->before->total.bytes;
    uint64_t after = diff->after->total.bytes;
    if (after == before) {
        cli_line("The total is unchanged, at %s.", cli_bytes(after).text);
        return;
    }
    uint64_t change = after > before ? after - before : before - after;
    char allowance[64] = "";
    if (after > before && tolerance > 0) {
        (void)snprintf(allowance, sizeof allowance, ", %s the tolerance of %g %%", diff->grew ? "over" : "within",
                       tolerance);
    }
    double percent = 100 * (double)change / (double)before;
    cli_line("The total %s by %s, or %s%.2f %%%s.", after > before ? "grew" : "fell", cli_bytes(change).text,
             percent < 0.005 ? "under " : "", percent < 0.005 ? 0.01 : percent, allowance);
}

static void print_side(const char *title, const sw_deployment_info *side) {
    for (uint32_t i = 0; i < side->plan_count; i++) {
        cli_line("%s: %s (%s)", title, side->plans[i].label, side->plans[i].file);
        cli_print_undersized(side->plans[i].label, sw_plan_graph(side->plans[i].plan));
    }
}

static sw_status print_diff(cli_call *call, const sw_diff *diff, double tolerance, sw_error *error) {
    const cli_table tables[] = {table_of_parts(&call->pool, diff), table_of_buffers(&call->pool, diff, false),
                                table_of_buffers(&call->pool, diff, true)};
    for (size_t i = 0; i < SW_COUNT_OF(tables); i++) {
        SW_TRY(cli_table_check(&tables[i], error));
    }
    print_verdict(diff, tolerance);
    print_side("old", diff->before);
    print_side("new", diff->after);
    for (size_t i = 0; i < SW_COUNT_OF(tables); i++) {
        if (tables[i].cells.count > 0) {
            cli_blank_line();
            SW_TRY(cli_table_print(&tables[i], error));
        }
    }
    return SW_OK;
}

static sw_status read_tolerance(cli_call *call, double *out_percent, sw_error *error) {
    const char *typed = cli_text(call, "tolerance", "0");
    size_t length = strlen(typed);
    const char *number = sw_pool_text(&call->pool, typed, length - (length > 0 && typed[length - 1] == '%'));
    sw_status status = number != NULL ? cli_read_real(number, out_percent, error) : sw_fail_memory(error);
    if (status != SW_OK) {
        sw_error_prefix(error, "--tolerance");
    }
    return status;
}

static void destroy_diff(void *diff) {
    sw_diff_destroy(diff);
}

static sw_status run(cli_call *call, sw_error *error) {
    double tolerance;
    sw_workload_request request;
    sw_diff *diff;
    SW_TRY(read_tolerance(call, &tolerance, error));
    SW_TRY(cli_read_request(call, (cli_flags){0}, &request, error));
    SW_TRY(sw_diff_create(&request, 1, tolerance, &diff, error));
    cli_progress_end();
    SW_TRY(cli_defer(call, destroy_diff, diff, error));
    call->answer_is_no = diff->grew;
    if (!cli_given(call, "json")) {
        return print_diff(call, diff, tolerance, error);
    }
    write_json(diff, tolerance);
    return SW_OK;
}

static const cli_option options[] = {
    {"tolerance", CLI_TEXT, "PERCENT", "growth of the total that still passes, such as 2.5 (default 0)"}, {0}};

const cli_command cli_diff_command = {
    .name = "diff",
    .operands = "OLD NEW",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "show what grew between two versions, and exit with 1 if the total did",
    .description =
        "The two files may be of any formats, so the baseline can be a small .swg file. A binding applies to "
        "whichever of them has its name.",
    .options = options,
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"diff baseline.swg model.onnx --dim batch=8 --tolerance 2", "a gate for CI"},
                 {"diff float.onnx quantised.onnx --dim batch=1", "what quantising saved"}},
    .run = run,
};
