#include "cli/output/undersized.h"

#include "cli/output/terminal.h"

void cli_write_undersized(sw_json_writer *json, const sw_graph *graph) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    if (info->undersized_count == 0) {
        return;
    }
    sw_write_array(json, "undersized");
    for (uint32_t i = 0; i < info->undersized_count; i++) {
        sw_write_text(json, NULL, info->undersized[i]);
    }
    sw_write_end(json);
}

void cli_print_undersized(const char *label, const sw_graph *graph) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    for (uint32_t i = 0; i < info->undersized_count; i++) {
        cli_line("The sizes of %s are too low: %s.", label, info->undersized[i]);
    }
}
