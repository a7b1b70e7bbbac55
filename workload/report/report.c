/* A report's life. All that can fail is done first, so that a page once begun is finished. */
#include <assert.h>
#include <string.h>

#include "base/checked.h"
#include "base/file.h"
#include "workload/advice/advice.h"
#include "workload/report/page.h"

static const char DATA_MARK[] = "@DATA@";

static void spell_flag(void *context, const char *field, const char *name, const char *value, char *out_text,
                       size_t room) {
    (void)context;
    (void)name;
    (void)snprintf(out_text, room, "--%s%s%s", strcmp(field, "alignment") == 0 ? "align" : field,
                   value != NULL ? " " : "", value != NULL ? value : "");
}

static sw_status list_rows(sw_pool *pool, sw_plan *plan, sw_report_heap *heap, sw_error *error) {
    SW_TRY(sw_heap_table_of_plan(plan, &pool->allocator, &heap->rows, error));
    if (!SW_NEW(pool, heap->row_of, sw_graph_get_info(sw_plan_graph(plan))->buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t row = 0; row < heap->rows->count; row++) {
        heap->row_of[heap->rows->buffers[row]] = row;
    }
    return SW_OK;
}

static const char *name_of(const sw_deployed_plan *deployed) {
    return sw_graph_get_info(sw_plan_graph(deployed->plan))->properties.name;
}

static void note_uses(const sw_deployment_info *deployment, const sw_deployed_plan *deployed, sw_report_use *uses) {
    const sw_graph *graph = sw_plan_graph(deployed->plan);
    const sw_graph_info *info = sw_graph_get_info(graph);
    const sw_plan_info *plan = sw_plan_get_info(deployed->plan);
    for (uint32_t i = 0; i < info->external_count; i++) {
        uint32_t allocation = deployed->allocations[i];
        sw_report_use *use = &uses[allocation];
        const sw_placement *placement = &plan->placements[info->externals[i]];
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        if (use->largest == NULL || buffer->bytes > use->largest->bytes) {
            use->largest = buffer;
        }
        if (use->task == NULL && placement->upper > 0) {
            use->task = sw_graph_task(graph, plan->order[placement->lower]);
        }
        use->shared |=
            strcmp(name_of(deployed), name_of(&deployment->plans[deployment->allocations[allocation].plan])) != 0;
    }
}

/* An item is a task or a buffer. Curves are found until their graphs have this many, which takes a few seconds. One
 * that took a search counts as at least SEARCH_ITEMS, for its packing. */
enum { CURVE_ITEMS = 200000, SEARCH_ITEMS = 25000 };

static sw_status find_curve(sw_pool *pool, sw_report_heap *heap, uint64_t *items_left, sw_error *error) {
    const sw_plan_info *plan = sw_plan_get_info(heap->rows->plan);
    const sw_graph *graph = sw_plan_graph(heap->rows->plan);
    uint64_t items = (uint64_t)sw_graph_get_info(graph)->task_count + sw_graph_get_info(graph)->buffer_count;
    if (!heap->has_tasks || items > *items_left) {
        return SW_OK;
    }
    if (!SW_NEW(pool, heap->curve, 1)) {
        return sw_fail_memory(error);
    }
    const sw_plan_options options = {sizeof options, .alias = plan->alias, .alignment = plan->alignment,
                                     .allocator = &pool->allocator};
    SW_TRY(sw_graph_heap_curve(graph, &options, heap->curve, error));
    *items_left -= SW_MIN(heap->curve->count > 2 ? SW_MAX(items, SEARCH_ITEMS) : items, *items_left);
    return SW_OK;
}

/* The graph that the page shows first goes first. */
static sw_status find_curves(sw_report *report, uint32_t count, sw_error *error) {
    uint32_t largest = 0;
    for (uint32_t i = 0; i < count; i++) {
        largest = report->heaps[i].rows->heap_bytes > report->heaps[largest].rows->heap_bytes ? i : largest;
    }
    uint64_t items_left = CURVE_ITEMS;
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(find_curve(&report->pool, &report->heaps[(largest + i) % count], &items_left, error));
    }
    return SW_OK;
}

static sw_status fill(sw_report *report, sw_workload *workload, sw_error *error) {
    SW_TRY(sw_advise(workload, &(sw_speller){spell_flag}, &report->advice, error));
    const sw_deployment_info *deployment = report->advice->deployment;
    if (!SW_NEW(&report->pool, report->heaps, deployment->plan_count) ||
        !SW_NEW(&report->pool, report->uses, deployment->allocation_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        SW_TRY(list_rows(&report->pool, deployment->plans[i].plan, &report->heaps[i], error));
        report->heaps[i].has_tasks = !sw_member_has_rows(&workload->members.items[i]);
        note_uses(deployment, &deployment->plans[i], report->uses);
    }
    return find_curves(report, deployment->plan_count, error);
}

sw_status sw_workload_report(sw_workload *workload, uint64_t budget_bytes, sw_report **out_report, sw_error *error) {
    if (workload == NULL || out_report == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a workload and a place for its report are needed");
    }
    sw_pool pool = sw_pool_make(&workload->pool.allocator);
    sw_report *report;
    if (!SW_NEW(&pool, report, 1)) {
        return sw_fail_memory(error);
    }
    report->pool = pool;
    report->budget_bytes = budget_bytes;
    sw_status status = fill(report, workload, error);
    if (status != SW_OK) {
        sw_report_destroy(report);
        return status;
    }
    *out_report = report;
    return SW_OK;
}

void sw_report_destroy(sw_report *report) {
    if (report == NULL) {
        return;
    }
    for (uint32_t i = 0; report->heaps != NULL && i < report->advice->deployment->plan_count; i++) {
        sw_heap_table_destroy(report->heaps[i].rows);
    }
    sw_advice_destroy(report->advice);
    sw_pool_release(&report->pool);
}

sw_status sw_report_write(const sw_report *report, const sw_text_sink *sink, sw_error *error) {
    if (report == NULL || sink == NULL || sink->write == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a report and a sink are needed");
    }
    const char *text = (const char *)sw_report_template;
    const char *mark = strstr(text, DATA_MARK);
    assert(mark != NULL);
    sw_json_writer json = {.output.sink = sink, .in_page = true};
    sw_output_bytes(&json.output, text, (size_t)(mark - text));
    sw_write_page_data(&json, report);
    sw_output_text(&json.output, mark + strlen(DATA_MARK));
    return sw_output_finish(&json.output, error);
}

static sw_status write_file(void *report, FILE *stream, sw_error *error) {
    return sw_report_write(report, &(sw_text_sink){sw_write_to_stream, stream}, error);
}

sw_status sw_report_save(const sw_report *report, const char *path, sw_error *error) {
    if (report == NULL || path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a report and a path are needed");
    }
    const sw_deployment_info *deployment = report->advice->deployment;
    for (uint32_t i = 0; i < deployment->plan_count; i++) {
        if (deployment->plans[i].file != NULL) {
            SW_TRY(sw_file_protect(deployment->plans[i].file, path, error));
        }
    }
    return sw_file_replace(path, write_file, (void *)report, error);
}
