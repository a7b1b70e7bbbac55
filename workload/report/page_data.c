/* The figures that the page's scripts draw. */
#include <stdio.h>

#include "slotwise/version.h"
#include "text/describe.h"
#include "workload/report/page.h"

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

static void write_type(sw_json_writer *json, const sw_buffer *buffer) {
    sw_write_text(json, NULL, sw_describe_type(buffer->dtype, buffer->shape, buffer->rank).text);
}

/* [name, lower, upper, offset, bytes, type], and then the module if there is one. */
static void write_row(sw_json_writer *json, const sw_graph *graph, const sw_heap_table *rows, size_t row) {
    const sw_buffer *buffer = sw_graph_buffer(graph, rows->buffers[row]);
    sw_write_array(json, NULL);
    sw_write_text(json, NULL, rows->ids[row]);
    sw_write_i64(json, NULL, rows->items[row].lower);
    sw_write_i64(json, NULL, rows->items[row].upper);
    write_bytes(json, NULL, rows->offsets[row]);
    write_bytes(json, NULL, rows->items[row].bytes);
    write_type(json, buffer);
    if (buffer->module != NULL) {
        sw_write_text(json, NULL, buffer->module);
    }
    sw_write_end(json);
}

/* [row, bytes] for each row that its last task's output runs into. */
static void write_overlaps(sw_json_writer *json, const sw_heap_table *rows) {
    sw_write_array(json, "overlaps");
    for (size_t row = 0; rows->overlapped_bytes != NULL && row < rows->count; row++) {
        if (rows->overlapped_bytes[row] > 0) {
            sw_write_array(json, NULL);
            sw_write_u64(json, NULL, row);
            write_bytes(json, NULL, rows->overlapped_bytes[row]);
            sw_write_end(json);
        }
    }
    sw_write_end(json);
}

/* [name, row] for each buffer that views or overwrites a row's bytes. */
static void write_sharers(sw_json_writer *json, const sw_plan *plan, const uint32_t *row_of) {
    const sw_graph *graph = sw_plan_graph(plan);
    const sw_placement *placements = sw_plan_get_info(plan)->placements;
    sw_write_array(json, "sharers");
    for (uint32_t i = 0; i < sw_graph_get_info(graph)->buffer_count; i++) {
        if (placements[i].storage != i && sw_graph_buffer(graph, placements[i].storage)->kind == SW_BUFFER_TEMP) {
            sw_write_array(json, NULL);
            sw_write_text(json, NULL, sw_graph_buffer(graph, i)->name);
            sw_write_u64(json, NULL, row_of[placements[i].storage]);
            sw_write_end(json);
        }
    }
    sw_write_end(json);
}

static void write_sizes(sw_json_writer *json, const sw_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(plan));
    const sw_plan_info *info = sw_plan_get_info(plan);
    sw_sizes regions = {0};
    (void)sw_plan_sizes(plan, &regions);
    const struct {
        const char *key;
        uint64_t bytes;
    } sizes[] = {{"heap", regions.heap_bytes},
                 {"image", regions.image_bytes},
                 {"definition", regions.definition_bytes},
                 {"scheduler", regions.scheduler_bytes},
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

/* What tells the graph from the others, and why its sizes may be too low. */
static void write_identity(sw_json_writer *json, const char *label, const sw_graph_info *graph) {
    sw_write_text(json, "label", label);
    sw_write_text(json, "name", graph->properties.name);
    sw_write_array(json, "dims");
    for (uint32_t i = 0; i < graph->properties.dim_count; i++) {
        sw_write_array(json, NULL);
        sw_write_text(json, NULL, graph->properties.dims[i].name);
        write_bytes(json, NULL, graph->properties.dims[i].value);
        sw_write_end(json);
    }
    sw_write_end(json);
    sw_write_array(json, "undersized");
    for (uint32_t i = 0; i < graph->undersized_count; i++) {
        sw_write_text(json, NULL, graph->undersized[i]);
    }
    sw_write_end(json);
}

/* Names and kernels, in the plan's order. */
static void write_tasks(sw_json_writer *json, const sw_plan *plan) {
    const sw_graph *graph = sw_plan_graph(plan);
    for (int kernels = 0; kernels <= 1; kernels++) {
        sw_write_array(json, kernels ? "kernels" : "tasks");
        for (uint32_t i = 0; i < sw_graph_get_info(graph)->task_count; i++) {
            const sw_task *task = sw_graph_task(graph, sw_plan_get_info(plan)->order[i]);
            sw_write_text(json, NULL, kernels ? task->kernel : task->name);
        }
        sw_write_end(json);
    }
}

/* [heap, depth] for each point, or null. */
static void write_curve(sw_json_writer *json, const sw_heap_curve *curve) {
    if (curve == NULL) {
        sw_write_null(json, "curve");
        return;
    }
    sw_write_array(json, "curve");
    for (uint32_t i = 0; i < curve->count; i++) {
        sw_write_array(json, NULL);
        write_bytes(json, NULL, curve->points[i].heap_bytes);
        sw_write_u64(json, NULL, curve->points[i].depth);
        sw_write_end(json);
    }
    sw_write_end(json);
}

static void write_graph(sw_json_writer *json, const sw_deployed_plan *deployed, const sw_report_heap *heap) {
    static const char *const modes[] = {
        [SW_MODE_TIGHT] = "tight", [SW_MODE_BALANCED] = "balanced", [SW_MODE_PARALLEL] = "parallel"};
    const sw_graph *graph = sw_plan_graph(deployed->plan);
    const sw_plan_info *info = sw_plan_get_info(deployed->plan);
    sw_write_object(json, NULL);
    write_identity(json, deployed->label, sw_graph_get_info(graph));
    sw_write_text(json, "note", deployed->note);
    sw_write_text(json, "mode", modes[info->mode]);
    sw_write_text(json, "gap", sw_describe_plan_gap(heap->rows->heap_bytes, info).text);
    sw_write_u64(json, "depth", sw_graph_get_info(graph)->depth);
    sw_write_u64(json, "plannedDepth", info->planned_depth);
    write_sizes(json, deployed->plan);
    sw_write_bool(json, "hasTasks", heap->has_tasks);
    write_curve(json, heap->curve);
    write_tasks(json, deployed->plan);
    sw_write_array(json, "rows");
    for (size_t row = 0; row < heap->rows->count; row++) {
        write_row(json, graph, heap->rows, row);
    }
    sw_write_end(json);
    write_overlaps(json, heap->rows);
    write_sharers(json, deployed->plan, heap->row_of);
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

static void write_total(sw_json_writer *json, const sw_total *total) {
    sw_write_object(json, "total");
    write_bytes(json, "bytes", total->bytes);
    const char *name;
    uint64_t bytes;
    for (uint32_t part = 0; (name = sw_total_part(total, part, &bytes)) != NULL; part++) {
        write_bytes(json, name, bytes);
    }
    sw_write_end(json);
}

/* [name, part, bytes, type, module, first task, its kernel, graph]. The graph is null if several models share it. */
static void write_allocation(sw_json_writer *json, const sw_allocation *allocation, const sw_report_use *use) {
    sw_write_array(json, NULL);
    sw_write_text(json, NULL, allocation->buffer->name);
    sw_write_text(json, NULL, sw_buffer_kind_name(allocation->kind));
    write_bytes(json, NULL, allocation->bytes);
    write_type(json, use->largest);
    sw_write_text(json, NULL, allocation->buffer->module);
    sw_write_text(json, NULL, use->task != NULL ? use->task->name : NULL);
    sw_write_text(json, NULL, use->task != NULL ? use->task->kernel : NULL);
    if (use->shared) {
        sw_write_null(json, NULL);
    } else {
        sw_write_u64(json, NULL, allocation->plan);
    }
    sw_write_end(json);
}

static void write_workspace(sw_json_writer *json, const sw_undeclared_workspace *workspace) {
    sw_write_object(json, NULL);
    sw_write_text(json, "kernel", workspace->kernel);
    sw_write_text(json, "task", workspace->task);
    sw_write_u64(json, "graph", workspace->plan);
    write_bytes(json, "bytes", workspace->bytes);
    sw_write_end(json);
}

static void write_suggestion(sw_json_writer *json, const sw_suggestion *suggestion) {
    static const char *const outcomes[] = {
        [SW_OUTCOME_SMALLER] = "smaller", [SW_OUTCOME_NO_GAIN] = "no gain", [SW_OUTCOME_NOT_TRIED] = "not tried"};
    sw_write_object(json, NULL);
    sw_write_text(json, "outcome", outcomes[suggestion->outcome]);
    sw_write_bool(json, "isOption", suggestion->setting_count > 0);
    sw_write_text(json, "text", suggestion->text);
    sw_write_text(json, "note", suggestion->note);
    write_bytes(json, "total", suggestion->total_bytes);
    write_bytes(json, "saved", suggestion->saved_bytes);
    sw_write_end(json);
}

void sw_write_page_data(sw_json_writer *json, const sw_report *report) {
    const sw_deployment_info *deployment = report->advice->deployment;
    sw_write_object(json, NULL);
    sw_write_text(json, "version", sw_version());
    write_total(json, &deployment->total);
    if (report->budget_bytes == SW_NO_BUDGET) {
        sw_write_null(json, "budget");
    } else {
        write_bytes(json, "budget", report->budget_bytes);
    }
    write_slot(json, &deployment->layout);
    sw_write_array(json, "advice");
    for (uint32_t i = 0; i < report->advice->count; i++) {
        write_suggestion(json, &report->advice->suggestions[i]);
    }
    sw_write_end(json);
    sw_write_array(json, "workspaces");
    for (uint32_t i = 0; i < deployment->workspace_count; i++) {
        write_workspace(json, &deployment->workspaces[i]);
    }
    sw_write_end(json);
    sw_write_array(json, "allocations");
    for (uint32_t i = 0; i < deployment->allocation_count; i++) {
        write_allocation(json, &deployment->allocations[i], &report->uses[i]);
    }
    sw_write_end(json);
    sw_write_array(json, "graphs");
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        write_graph(json, &deployment->plans[i], &report->heaps[i]);
    }
    sw_write_end(json);
    sw_write_end(json);
}
