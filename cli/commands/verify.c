#include "cli/output/terminal.h"
#include "cli/plans.h"
#include "cli/syntax/values.h"
#include "text/json_writer.h"

static const char *verb_of(sw_arg_kind kind) {
    return kind == SW_ARG_IN ? "read" : kind == SW_ARG_INOUT ? "update" : "write";
}

static void print_race(const sw_graph *graph, const sw_data_race *race) {
    cli_line(
        "data race: the graph's own edges leave the %s of \"%s\" by task \"%s\" unordered with its %s by task \"%s\"",
        verb_of(race->second_kind), sw_graph_buffer(graph, race->buffer)->name,
        sw_graph_task(graph, race->second_task)->name, verb_of(race->first_kind),
        sw_graph_task(graph, race->first_task)->name);
}

static void write_race(sw_json_writer *json, const sw_graph *graph, const sw_data_race *race) {
    sw_write_object(json, "data_race");
    sw_write_text(json, "buffer", sw_graph_buffer(graph, race->buffer)->name);
    sw_write_text(json, "first_task", sw_graph_task(graph, race->first_task)->name);
    sw_write_text(json, "first_kind", sw_arg_kind_name(race->first_kind));
    sw_write_text(json, "second_task", sw_graph_task(graph, race->second_task)->name);
    sw_write_text(json, "second_kind", sw_arg_kind_name(race->second_kind));
    sw_write_end(json);
}

/* The first data race in any of the graphs. */
typedef struct finding {
    const sw_graph *graph; /* NULL if there is none */
    sw_data_race race;
} finding;

static sw_status find_race(sw_heap_table *const *tables, uint32_t count, finding *found, sw_error *error) {
    for (uint32_t i = 0; i < count && found->graph == NULL; i++) {
        if (tables[i]->graph == NULL) {
            continue;
        }
        sw_status status = sw_graph_find_data_race(tables[i]->graph, &found->race, error);
        if (status == SW_LIMIT_EXCEEDED) {
            cli_message("warning: %s", error->message);
            continue;
        }
        SW_TRY(status);
        found->graph = found->race.buffer != SW_NONE ? tables[i]->graph : NULL;
    }
    return SW_OK;
}

/* No table is made without passing the verifier. */
static sw_status check(cli_call *call, finding *found, sw_error *error) {
    sw_workload *workload;
    SW_TRY(cli_open_workload(call, (cli_flags){0}, &workload, error));
    uint32_t count = sw_workload_graph_count(workload);
    sw_heap_table **tables;
    if (!SW_NEW(&call->pool, tables, count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(cli_keep_table(call, sw_workload_make_table(workload, i, UINT64_MAX, &tables[i], error), &tables[i],
                              error));
    }
    SW_TRY(find_race(tables, count, found, error));
    for (uint32_t i = 0; i < count && !cli_given(call, "json"); i++) {
        const sw_heap_table *table = tables[i];
        cli_line("safe: a heap of %s; offsets: %s from the file, %s planned now", cli_bytes(table->heap_bytes).text,
                 cli_grouped(table->stated_count).text, cli_grouped(table->temp_count - table->stated_count).text);
        const char *note = sw_source_note(sw_workload_source(workload, i));
        if (note != NULL) {
            cli_line("%s", note);
        }
    }
    return SW_OK;
}

static sw_status run(cli_call *call, sw_error *error) {
    finding found = {0};
    sw_status status = check(call, &found, error);
    if (status != SW_OK && status != SW_UNSAFE_PLAN) {
        return status;
    }
    if (cli_given(call, "json")) {
        sw_json_writer json = cli_json_writer();
        sw_write_object(&json, NULL);
        sw_write_bool(&json, "safe", status == SW_OK);
        if (found.graph != NULL) {
            write_race(&json, found.graph, &found.race);
        }
        sw_write_end(&json);
    } else if (status != SW_OK) {
        cli_line("unsafe");
    } else if (found.graph != NULL) {
        print_race(found.graph, &found.race);
    }
    return status;
}

const cli_command cli_verify_command = {
    .name = "verify",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "check that no two buffers that may be live together share bytes",
    .description =
        "Checks a .swg file's stored plan, a TFLite model's embedded one, a CSV's offset column or a graph's pinned "
        "offsets; buffers without "
        "an offset are planned first. If the plan is unsafe, names the two buffers and exits with 1. Also names a data "
        "race that a graph's explicit edges leave.",
    .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
    .examples = {{"verify offsets.csv", "check another planner's work"},
                 {"verify pinned.json --align 1", "check pins against every order that the graph's edges allow"}},
    .run = run,
};
