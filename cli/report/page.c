#include "cli/report/page.h"

#include <assert.h>
#include <string.h>

#include "base/describe.h"
#include "base/json_writer.h"
#include "cli/undersized.h"
#include "slotwise/version.h"

static const char DATA_MARK[] = "@DATA@";

typedef struct report_graph {
    const cli_plan *plan;
    sw_heap_table rows;
    uint32_t *row_of; /* by buffer, for those that have a row */
} report_graph;

static sw_status prepare_graph(cli_call *call, const cli_plan *plan, report_graph *graph, sw_error *error) {
    graph->plan = plan;
    sw_heap_table *rows;
    SW_TRY(cli_keep_table(call, sw_heap_table_of_plan(plan->plan, NULL, &rows, error), &rows, error));
    graph->rows = *rows;
    if (!SW_NEW(&call->pool, graph->row_of, sw_graph_get_info(plan->graph)->buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t row = 0; row < graph->rows.count; row++) {
        graph->row_of[graph->rows.buffers[row]] = row;
    }
    return SW_OK;
}

sw_status report_prepare(cli_call *call, const cli_plans *plans, report_page *out_page, sw_error *error) {
    report_page page = {.layout = plans->deployment->layout, .graph_count = plans->count};
    if (!SW_NEW(&call->pool, page.graphs, plans->count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < plans->count; i++) {
        SW_TRY(prepare_graph(call, &plans->items[i], &page.graphs[i], error));
    }
    *out_page = page;
    return SW_OK;
}

/* A script's numbers are exact only to 53 bits, so larger ones travel as text. */
static void write_bytes(sw_json_writer *json, const char *key, uint64_t bytes) {
    char text[24];
    if (bytes >> 53 == 0) {
        sw_write_u64(json, key, bytes);
    } else {
        (void)snprintf(text, sizeof text, "%" PRIu64, bytes);
        sw_write_text(json, key, text);
    }
}

/* [name, lower, upper, offset, bytes, type] */
static void write_row(sw_json_writer *json, const cli_plan *plan, const sw_heap_table *rows, size_t row) {
    const sw_buffer *buffer = sw_graph_buffer(plan->graph, rows->buffers[row]);
    sw_write_array(json, NULL);
    sw_write_text(json, NULL, rows->ids[row]);
    sw_write_i64(json, NULL, rows->items[row].lower);
    sw_write_i64(json, NULL, rows->items[row].upper);
    write_bytes(json, NULL, rows->offsets[row]);
    write_bytes(json, NULL, rows->items[row].bytes);
    sw_write_text(json, NULL, sw_describe_type(buffer->dtype, buffer->shape, buffer->rank).text);
    sw_write_end(json);
}

/* [name, row] for each buffer that views or overwrites a row's bytes. */
static void write_sharers(sw_json_writer *json, const cli_plan *plan, const uint32_t *row_of) {
    uint32_t count = sw_graph_get_info(plan->graph)->buffer_count;
    const sw_placement *placements = sw_plan_get_info(plan->plan)->placements;
    sw_write_array(json, "sharers");
    for (uint32_t i = 0; i < count; i++) {
        if (placements[i].storage != i && sw_graph_buffer(plan->graph, placements[i].storage)->kind == SW_BUFFER_TEMP) {
            sw_write_array(json, NULL);
            sw_write_text(json, NULL, sw_graph_buffer(plan->graph, i)->name);
            sw_write_u64(json, NULL, row_of[placements[i].storage]);
            sw_write_end(json);
        }
    }
    sw_write_end(json);
}

static void write_sizes(sw_json_writer *json, const cli_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    const struct {
        const char *key;
        uint64_t bytes;
    } sizes[] = {{"heap", plan->sizes.heap_bytes},
                 {"image", plan->sizes.image_bytes},
                 {"definition", plan->sizes.definition_bytes},
                 {"scheduler", plan->sizes.scheduler_bytes},
                 {"bound", info->heap_lower_bound},
                 {"noReuse", info->heap_no_reuse},
                 {"weights", graph->weight_bytes},
                 {"folded", graph->folded_bytes},
                 {"state", graph->state_bytes},
                 {"inputs", graph->input_bytes},
                 {"outputs", graph->output_bytes},
                 {"sealed", info->sealed_bytes}};
    sw_write_object(json, "sizes");
    for (size_t i = 0; i < SW_COUNT_OF(sizes); i++) {
        write_bytes(json, sizes[i].key, sizes[i].bytes);
    }
    sw_write_end(json);
}

static void write_graph(sw_json_writer *json, const report_graph *shown) {
    static const char *const modes[] = {
        [SW_MODE_TIGHT] = "tight", [SW_MODE_BALANCED] = "balanced", [SW_MODE_PARALLEL] = "parallel"};
    const cli_plan *plan = shown->plan;
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    sw_write_object(json, NULL);
    sw_write_text(json, "label", plan->label);
    sw_write_text(json, "mode", modes[info->mode]);
    sw_write_text(json, "gap", sw_describe_gap(plan->sizes.heap_bytes, info->heap_lower_bound).text);
    sw_write_u64(json, "depth", graph->depth);
    sw_write_u64(json, "plannedDepth", info->planned_depth);
    write_sizes(json, plan);
    cli_write_undersized(json, plan->graph);
    sw_write_array(json, "tasks");
    for (uint32_t i = 0; i < graph->task_count; i++) {
        sw_write_text(json, NULL, sw_graph_task(plan->graph, info->order[i])->name);
    }
    sw_write_end(json);
    sw_write_array(json, "rows");
    for (size_t row = 0; row < shown->rows.count; row++) {
        write_row(json, plan, &shown->rows, row);
    }
    sw_write_end(json);
    write_sharers(json, plan, shown->row_of);
    sw_write_end(json);
}

static void write_slot(sw_json_writer *json, const sw_layout *layout) {
    sw_write_object(json, "slot");
    write_bytes(json, "total", layout->total_bytes);
    write_bytes(json, "arena", layout->arena_bytes);
    write_bytes(json, "alignment", layout->alignment);
    sw_write_object(json, "sizes");
    write_bytes(json, "heap", layout->heap_bytes);
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        write_bytes(json, sw_region_name(kind), layout->regions[kind].bytes);
    }
    sw_write_end(json);
    sw_write_object(json, "offsets");
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        write_bytes(json, sw_region_name(kind), layout->regions[kind].offset);
    }
    sw_write_end(json);
    sw_write_end(json);
}

static bool put(void *stream, const char *text, size_t bytes) {
    (void)fwrite(text, 1, bytes, stream);
    return true;
}

sw_status report_write(void *page, FILE *stream, sw_error *error) {
    (void)error;
    const report_page *shown = page;
    const char *text = (const char *)report_template;
    const char *mark = strstr(text, DATA_MARK);
    assert(mark != NULL);
    (void)fwrite(text, 1, (size_t)(mark - text), stream);
    sw_json_writer json = {.output.sink = &(sw_text_sink){put, stream}, .in_page = true};
    sw_write_object(&json, NULL);
    sw_write_text(&json, "version", sw_version());
    write_slot(&json, &shown->layout);
    sw_write_array(&json, "graphs");
    for (size_t i = 0; i < shown->graph_count; i++) {
        write_graph(&json, &shown->graphs[i]);
    }
    sw_write_end(&json);
    sw_write_end(&json);
    (void)fputs(mark + strlen(DATA_MARK), stream);
    return SW_OK;
}
