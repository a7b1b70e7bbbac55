#include "base/sort.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/total.h"
#include "cli/output/undersized.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"
#include "text/describe.h"
#include "text/json_writer.h"

enum { PEAK_ROWS = 5 };

typedef struct section {
    const char *title; /* may be NULL */
    cli_table table;
} section;

static bool has_upper_bounds(const cli_plan *plan) {
    bool found = false;
    for (uint32_t i = 0; i < sw_graph_get_info(plan->graph)->buffer_count && !found; i++) {
        found = (sw_graph_buffer(plan->graph, i)->flags & SW_BUFFER_UPPER_BOUND) != 0;
    }
    return found;
}

static void write_graph(sw_json_writer *json, const cli_plan *plan, const char *note) {
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    sw_write_object(json, NULL);
    sw_write_text(json, "name", graph->properties.name);
    sw_write_object(json, "dims");
    for (uint32_t i = 0; i < graph->properties.dim_count; i++) {
        sw_write_u64(json, graph->properties.dims[i].name, graph->properties.dims[i].value);
    }
    sw_write_end(json);
    sw_write_u64(json, "tasks", graph->task_count);
    sw_write_u64(json, "buffers", graph->buffer_count);
    sw_write_u64(json, "depth", graph->depth);
    sw_write_u64(json, "planned_depth", info->planned_depth);
    sw_write_u64(json, "heap_bytes", plan->sizes.heap_bytes);
    sw_write_u64(json, "image_bytes", plan->sizes.image_bytes);
    sw_write_u64(json, "definition_bytes", plan->sizes.definition_bytes);
    sw_write_u64(json, "scheduler_bytes", plan->sizes.scheduler_bytes);
    sw_write_u64(json, "heap_lower_bound", info->heap_lower_bound);
    if ((info->flags & SW_PLAN_LIMIT_HEAP) != 0) {
        sw_write_u64(json, "heap_limit", info->heap_limit);
    }
    sw_write_u64(json, "heap_no_reuse", info->heap_no_reuse);
    sw_write_u64(json, "weight_bytes", graph->weight_bytes);
    sw_write_u64(json, "folded_bytes", graph->folded_bytes);
    sw_write_u64(json, "state_bytes", graph->state_bytes);
    sw_write_u64(json, "input_bytes", graph->input_bytes);
    sw_write_u64(json, "output_bytes", graph->output_bytes);
    sw_write_u64(json, "sealed_bytes", info->sealed_bytes);
    if (has_upper_bounds(plan)) {
        sw_write_bool(json, "upper_bound", true);
    }
    cli_write_undersized(json, plan->graph);
    if (note != NULL) {
        sw_write_text(json, "note", note);
    }
    sw_write_end(json);
}

static void write_json(const cli_call *call, const cli_plans *plans, const sw_undeclared_state *cache) {
    const sw_layout *layout = &plans->deployment->layout;
    sw_json_writer json = cli_json_writer();
    sw_write_object(&json, NULL);
    cli_write_total(&json, "total", &plans->deployment->total);
    if (cli_given(call, "budget")) {
        sw_write_u64(&json, "budget", cli_number(call, "budget", 0));
        sw_write_bool(&json, "over_budget", plans->deployment->total.bytes > cli_number(call, "budget", 0));
    }
    cli_write_uncounted(&json, plans->deployment);
    cli_write_undeclared_state(&json, cache);
    sw_write_array(&json, "graphs");
    for (size_t i = 0; i < plans->count; i++) {
        write_graph(&json, &plans->items[i], plans->deployment->plans[i].note);
    }
    sw_write_end(&json);
    sw_write_object(&json, "slot");
    sw_write_u64(&json, "heap_bytes", layout->heap_bytes);
    sw_write_u64(&json, "arena_bytes", layout->arena_bytes);
    sw_write_u64(&json, "total_bytes", layout->total_bytes);
    sw_write_u64(&json, "alignment", layout->alignment);
    sw_write_array(&json, "regions");
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        if (layout->regions[kind].bytes > 0) {
            sw_write_object(&json, NULL);
            sw_write_text(&json, "name", sw_region_name(kind));
            sw_write_u64(&json, "offset", layout->regions[kind].offset);
            sw_write_u64(&json, "bytes", layout->regions[kind].bytes);
            sw_write_end(&json);
        }
    }
    sw_write_end(&json);
    sw_write_end(&json);
    sw_write_end(&json);
}

static void add_sizes(cli_table *table, const cli_plan *plan) {
    cli_table_cell(table, "%s%s", cli_grouped(plan->sizes.heap_bytes).text, has_upper_bounds(plan) ? "*" : "");
    cli_table_number(table, plan->sizes.image_bytes);
    cli_table_number(table, plan->sizes.definition_bytes);
    cli_table_number(table, plan->sizes.scheduler_bytes);
}

static void add_quality(cli_table *table, const cli_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    const sw_plan_info *info = sw_plan_get_info(plan->plan);
    cli_table_number(table, graph->task_count);
    cli_table_number(table, graph->depth);
    cli_table_number(table, info->planned_depth);
    cli_table_cell(table, "%s", cli_rounded(info->heap_no_reuse).text);
    cli_table_cell(table, "%s", sw_describe_plan_gap(plan->sizes.heap_bytes, info).text);
}

/* What this graph alone would need. Unlike the graph's own `weight_bytes`, that leaves out weights that no task reads.
 */
static void add_outside(cli_table *table, const cli_plan *plan) {
    const sw_graph_info *graph = sw_graph_get_info(plan->graph);
    uint64_t weight_bytes = 0;
    for (uint32_t i = 0; i < graph->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(plan->graph, graph->externals[i]);
        weight_bytes += buffer->kind == SW_BUFFER_WEIGHT ? buffer->bytes : 0;
    }
    const uint64_t amounts[] = {weight_bytes,       graph->folded_bytes, graph->state_bytes,
                                graph->input_bytes, graph->output_bytes, sw_plan_get_info(plan->plan)->sealed_bytes};
    for (size_t i = 0; i < SW_COUNT_OF(amounts); i++) {
        cli_table_cell(table, "%s", cli_rounded(amounts[i]).text);
    }
}

static cli_table table_of_each(cli_call *call, const cli_plans *plans, const char *columns, const char *header,
                               void (*add)(cli_table *table, const cli_plan *plan)) {
    cli_table table = {.pool = &call->pool, .columns = columns};
    cli_table_row(&table, header);
    for (size_t i = 0; i < plans->count; i++) {
        cli_table_cell(&table, "  %s", plans->items[i].label);
        add(&table, &plans->items[i]);
    }
    return table;
}

static void add_part(cli_table *table, const char *indent, const char *name, uint64_t bytes, const char *offset) {
    cli_table_cell(table, "%s%s", indent, name);
    cli_table_number(table, bytes);
    cli_table_cell(table, "%s", cli_rounded(bytes).text);
    cli_table_cell(table, "%s", offset);
}

static cli_table table_of_slot(cli_call *call, const sw_layout *layout) {
    cli_table table = {.pool = &call->pool, .columns = "lrrr"};
    cli_table_cell(&table, "Slot, aligned to %" PRIu64, layout->alignment);
    cli_table_row(&table, "bytes\t\toffset");
    add_part(&table, "  ", "heap", layout->heap_bytes, "");
    add_part(&table, "  ", "arena", layout->arena_bytes, "");
    for (sw_region_kind kind = 0; kind < SW_REGION_COUNT; kind++) {
        const sw_region *region = &layout->regions[kind];
        if (region->bytes > 0) {
            add_part(&table, "    ", sw_region_name(kind), region->bytes, cli_grouped(region->offset).text);
        }
    }
    add_part(&table, "  ", "slot", layout->total_bytes, "");
    return table;
}

/* The first position at which most bytes are live. `changes` is zeroed, and has one more item than there are tasks. */
static uint32_t find_peak(const sw_heap_table *rows, uint64_t *changes, uint32_t task_count, uint64_t *out_bytes) {
    for (size_t i = 0; i < rows->count; i++) {
        changes[rows->items[i].lower] += rows->items[i].bytes;
        changes[rows->items[i].upper] -= rows->items[i].bytes;
        if (rows->overlapped_bytes != NULL && rows->overlapped_bytes[i] > 0) {
            changes[rows->items[i].upper - 1] -= rows->overlapped_bytes[i];
            changes[rows->items[i].upper] += rows->overlapped_bytes[i];
        }
    }
    uint32_t peak = 0;
    uint64_t live = 0;
    *out_bytes = 0;
    for (uint32_t position = 0; position < task_count; position++) {
        live += changes[position];
        if (live > *out_bytes) {
            *out_bytes = live;
            peak = position;
        }
    }
    return peak;
}

/* Leaves the section empty if nothing is ever live. */
static sw_status describe_peak(cli_call *call, const cli_plan *plan, section *out_peak, sw_error *error) {
    uint32_t task_count = sw_graph_get_info(plan->graph)->task_count;
    sw_heap_table *rows;
    uint64_t *changes;
    sw_keyed *live;
    SW_TRY(cli_keep_table(call, sw_heap_table_of_plan(plan->plan, NULL, &rows, error), &rows, error));
    if (!SW_NEW(&call->pool, changes, (size_t)task_count + 1) || !SW_NEW(&call->pool, live, rows->count)) {
        return sw_fail_memory(error);
    }
    uint64_t peak_bytes;
    uint32_t peak = find_peak(rows, changes, task_count, &peak_bytes);
    if (peak_bytes == 0) {
        return SW_OK;
    }
    uint64_t left = 0;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].lower <= peak && peak < rows->items[i].upper) {
            live[count++] = (sw_keyed){~rows->items[i].bytes, i};
            left += rows->items[i].bytes;
        }
    }
    const char *title =
        sw_pool_format(&call->pool, "Peak of %s: %s live at task %s%s", plan->label, cli_rounded(peak_bytes).text,
                       sw_graph_task(plan->graph, sw_plan_get_info(plan->plan)->order[peak])->name,
                       left > peak_bytes ? ", whose output overlaps its input" : "");
    if (title == NULL || !sw_sort(&call->pool, live, count)) {
        return sw_fail_memory(error);
    }
    cli_table table = {.pool = &call->pool, .columns = "rl", .indent = 2};
    for (size_t i = 0; i < count && i < PEAK_ROWS; i++) {
        cli_table_cell(&table, "%s", cli_rounded(rows->items[live[i].value].bytes).text);
        cli_table_cell(&table, "%s", rows->ids[live[i].value]);
        left -= rows->items[live[i].value].bytes;
    }
    if (count > PEAK_ROWS) {
        cli_table_cell(&table, "%s", cli_rounded(left).text);
        cli_table_cell(&table, "in %s more", cli_grouped(count - PEAK_ROWS).text);
    }
    *out_peak = (section){title, table};
    return SW_OK;
}

static sw_status print_sections(const section *sections, size_t count, sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        SW_TRY(cli_table_check(&sections[i].table, error));
    }
    for (size_t i = 0; i < count; i++) {
        if (sections[i].title != NULL) {
            cli_line("%s", sections[i].title);
        }
        if (sections[i].table.cells.count > 0) {
            SW_TRY(cli_table_print(&sections[i].table, error));
            cli_blank_line();
        }
    }
    return SW_OK;
}

static sw_status print_tables(cli_call *call, const cli_plans *plans, sw_error *error) {
    const cli_plan *largest = &plans->items[0];
    bool bounded = false;
    for (size_t i = 0; i < plans->count; i++) {
        largest = plans->items[i].sizes.heap_bytes > largest->sizes.heap_bytes ? &plans->items[i] : largest;
        bounded |= has_upper_bounds(&plans->items[i]);
    }
    section peak = {0};
    SW_TRY(describe_peak(call, largest, &peak, error));
    const section sections[] = {
        {NULL, cli_table_of_total(&call->pool, &plans->deployment->total)},
        {NULL, table_of_each(call, plans, "lrrrr", "Bytes\theap\timage\tdefinition\tscheduler", add_sizes)},
        {NULL, table_of_slot(call, &plans->deployment->layout)},
        {NULL,
         table_of_each(call, plans, "lrrrrl", "Plan\ttasks\tdepth\tplanned depth\twithout reuse\theap", add_quality)},
        peak,
        {NULL, table_of_each(call, plans, "lrrrrrr",
                             "Outside the slot\tweights\tfolded\tstate\tinputs\toutputs\tsealed (host)", add_outside)}};
    SW_TRY(print_sections(sections, SW_COUNT_OF(sections), error));
    for (size_t i = 0; i < plans->count; i++) {
        cli_print_undersized(plans->items[i].label, plans->items[i].graph);
    }
    if (bounded) {
        cli_line("* Some sizes depend on data, and count at their upper bound; \"slotwise tensors\" marks them.");
    }
    cli_print_uncounted(plans->deployment);
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    sw_workload *workload;
    cli_plans plans;
    sw_undeclared_state cache;
    SW_TRY(cli_open_workload(call, (cli_flags){0}, &workload, error));
    SW_TRY(cli_deploy(call, workload, &plans, error));
    SW_TRY(sw_workload_find_state(workload, plans.deployment, &cache, error));
    if (cli_given(call, "json")) {
        write_json(call, &plans, &cache);
    } else {
        SW_TRY(print_tables(call, &plans, error));
        cli_print_undeclared_state(&cache);
    }
    uint64_t total = plans.deployment->total.bytes;
    uint64_t budget = cli_number(call, "budget", UINT64_MAX);
    if (total > budget) {
        return sw_fail(error, SW_DOES_NOT_FIT, "the total of %s is over the budget of %s by %s", cli_bytes(total).text,
                       cli_bytes(budget).text, cli_bytes(total - budget).text);
    }
    return SW_OK;
}

static const cli_option options[] = {{"budget", CLI_SIZE, "SIZE", "exit with 1 if the total is over this"}, {0}};

const cli_command cli_size_command = {
    .name = "size",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .summary = "print the total device memory, part by part, and the slot that serves every graph",
    .description = "The total is the slot, and the weights, constants, state, inputs and outputs that launches need. A "
                   "slot runs one graph at a time, so each of its regions is as large as any one graph needs. A .swg "
                   "file keeps its stored plan unless a planning option is given.",
    .options = options,
    .groups = {&cli_total_options, &cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"size model.onnx --dim batch=1,4,8", "three graphs in one slot"},
                 {"size llama.onnx --bucket seq=512,past=0 --bucket seq=1,past=511", "prefill and decode"},
                 {"size model.onnx --dim batch=8 --reserve 500MiB --budget 16GiB", "does it fit, with headroom?"},
                 {"size deps.json.gz --mode balanced --json", "reuse that lengthens no chain of tasks, for a program"}},
    .run = run,
};
