#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/undersized.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"
#include "text/describe.h"
#include "text/json_writer.h"

/* It is a temp, no view of one of the caller's buffers, and not left without a place because no task uses it. */
static bool is_in_heap(const cli_plan *plan, uint32_t buffer) {
    const sw_placement *placement = &sw_plan_get_info(plan->plan)->placements[buffer];
    const sw_buffer *storage = sw_graph_buffer(plan->graph, placement->storage);
    return storage->kind == SW_BUFFER_TEMP &&
           (placement->upper > 0 || storage->bytes == 0 || (storage->flags & SW_BUFFER_PINNED) != 0);
}

static const char *shared_name(const cli_plan *plan, const sw_placement *placement) {
    return placement->shares != SW_NONE ? sw_graph_buffer(plan->graph, placement->shares)->name : NULL;
}

static void write_tensor(sw_json_writer *json, const cli_plan *plan, uint32_t index) {
    const sw_buffer *buffer = sw_graph_buffer(plan->graph, index);
    const sw_placement *placement = &sw_plan_get_info(plan->plan)->placements[index];
    sw_write_object(json, NULL);
    sw_write_text(json, "name", buffer->name);
    sw_write_text(json, "kind", sw_buffer_kind_name(buffer->kind));
    sw_write_u64(json, "bytes", buffer->bytes);
    if (is_in_heap(plan, index)) {
        sw_write_u64(json, "offset", placement->offset);
    } else {
        sw_write_null(json, "offset");
    }
    sw_write_text(json, "shares", shared_name(plan, placement));
    sw_write_text(json, "dtype", buffer->dtype);
    if (buffer->dtype != NULL) {
        sw_write_array(json, "shape");
        for (uint32_t i = 0; i < buffer->rank; i++) {
            sw_write_u64(json, NULL, buffer->shape[i]);
        }
        sw_write_end(json);
    } else {
        sw_write_null(json, "shape");
    }
    if ((buffer->flags & SW_BUFFER_UPPER_BOUND) != 0) {
        sw_write_bool(json, "upper_bound", true);
    }
    sw_write_end(json);
}

static void write_edge_end(sw_json_writer *json, const sw_graph *graph, uint32_t end) {
    const sw_task *task = sw_graph_task(graph, end);
    if (task != NULL) {
        sw_write_text(json, NULL, task->name);
    } else {
        sw_write_u64(json, NULL, end - sw_graph_get_info(graph)->task_count);
    }
}

static void write_json(const cli_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    sw_write_array(&json, "tensors");
    for (uint32_t i = 0; i < graph->buffer_count; i++) {
        write_tensor(&json, plan, i);
    }
    sw_write_end(&json);
    sw_write_array(&json, "order");
    for (uint32_t i = 0; i < graph->task_count; i++) {
        sw_write_text(&json, NULL, sw_graph_task(plan->graph, info->order[i])->name);
    }
    sw_write_end(&json);
    sw_write_array(&json, "added_edges");
    for (uint32_t i = 0; i < info->added_edge_count; i++) {
        sw_write_array(&json, NULL);
        write_edge_end(&json, plan->graph, info->added_edges[i].from);
        write_edge_end(&json, plan->graph, info->added_edges[i].to);
        sw_write_end(&json);
    }
    sw_write_end(&json);
    cli_write_undersized(&json, plan->graph);
    sw_write_end(&json);
}

static void add_row(cli_table *table, const cli_plan *plan, uint32_t index) {
    const sw_buffer *buffer = sw_graph_buffer(plan->graph, index);
    const sw_placement *placement = &sw_plan_get_info(plan->plan)->placements[index];
    const char *shares = shared_name(plan, placement);
    cli_table_cell(table, "%s", buffer->name);
    cli_table_cell(table, "%s", sw_buffer_kind_name(buffer->kind));
    cli_table_cell(table, "%s%s", (buffer->flags & SW_BUFFER_UPPER_BOUND) != 0 ? "<= " : "",
                   cli_grouped(buffer->bytes).text);
    cli_table_cell(table, "%s", is_in_heap(plan, index) ? cli_grouped(placement->offset).text : "-");
    if (placement->lower < placement->upper) {
        cli_table_cell(table, "%u..%u", placement->lower, placement->upper - 1);
    } else {
        cli_table_cell(table, "-");
    }
    cli_table_cell(table, "%s",
                   buffer->dtype != NULL ? sw_describe_type(buffer->dtype, buffer->shape, buffer->rank).text : "-");
    cli_table_cell(table, "%s", shares != NULL ? shares : "-");
}

static sw_status run(cli_call *call, sw_error *error) {
    cli_plan plan;
    SW_TRY(cli_load_plan(call, &plan, error));
    if (cli_given(call, "json")) {
        write_json(&plan);
        return SW_OK;
    }
    cli_table table = {.pool = &call->pool, .columns = "llrrrll"};
    cli_table_row(&table, "name\tkind\tbytes\toffset\ttasks\ttype\tshares");
    for (uint32_t i = 0; i < sw_graph_get_info(plan.graph)->buffer_count; i++) {
        add_row(&table, &plan, i);
    }
    SW_TRY(cli_table_print(&table, error));
    const sw_plan_info *info = sw_plan_get_info(plan.plan);
    cli_blank_line();
    cli_line("The heap takes %s, %s.", cli_bytes(plan.sizes.heap_bytes).text,
             sw_describe_plan_gap(plan.sizes.heap_bytes, info).text);
    cli_print_undersized(plan.label, plan.graph);
    cli_line("Tasks count from 0 in the plan's order; --json lists it, and the edges added for reuse (%s).",
             cli_grouped(info->added_edge_count).text);
    return SW_OK;
}

const cli_command cli_tensors_command = {
    .name = "tensors",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "list every buffer, and where it lies in the heap",
    .description = "A buffer has an offset if its bytes are the heap's. \"shares\" names the buffer that it views or "
                   "overwrites, and <= marks a size that depends on data and is the most it can be.",
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"tensors model.onnx --dim batch=1", "every tensor's shape, bytes and offset"},
                 {"tensors graph.json --json", "with the task order and the added edges"}},
    .run = run,
};
