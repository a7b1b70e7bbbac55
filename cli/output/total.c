#include "cli/output/total.h"

#include "base/checked.h"
#include "base/error.h"
#include "cli/output/terminal.h"
#include "cli/syntax/speller.h"
#include "cli/syntax/values.h"

enum { WORKSPACES_SHOWN = 5, PAIRS_SHOWN = 4 };

const char *cli_part_title(uint32_t index) {
    static const char *const titles[] = {"slot",   "weights", "folded constants", "state",
                                         "inputs", "outputs", "reserve"};
    return titles[index];
}

cli_table cli_table_of_total(sw_pool *pool, const sw_total *total) {
    cli_table table = {.pool = pool, .columns = "lrrr"};
    cli_table_cell(&table, "Total");
    cli_table_number(&table, total->bytes);
    cli_table_cell(&table, "%s", cli_rounded(total->bytes).text);
    cli_table_cell(&table, "%s", "");
    uint64_t bytes;
    for (uint32_t part = 0; sw_total_part(total, part, &bytes) != NULL; part++) {
        if (bytes == 0) {
            continue;
        }
        double percent = 100 * (double)bytes / (double)total->bytes;
        cli_table_cell(&table, "  %s", cli_part_title(part));
        cli_table_number(&table, bytes);
        cli_table_cell(&table, "%s", cli_rounded(bytes).text);
        cli_table_cell(&table, "%s%.1f %%", percent < 0.05 ? "< " : "", SW_MAX(percent, 0.1));
    }
    return table;
}

void cli_write_total(sw_json_writer *json, const char *key, const sw_total *total) {
    sw_write_object(json, key);
    sw_write_u64(json, "bytes", total->bytes);
    const char *name;
    uint64_t bytes;
    for (uint32_t part = 0; (name = sw_total_part(total, part, &bytes)) != NULL; part++) {
        char part_key[32];
        (void)snprintf(part_key, sizeof part_key, "%s_bytes", name);
        sw_write_u64(json, part_key, bytes);
    }
    sw_write_end(json);
}

void cli_print_uncounted(const sw_deployment_info *deployment) {
    cli_line("Not counted: driver memory, and workspace that kernels do not declare%s.",
             deployment->total.reserve_bytes == 0 ? "; --reserve adds room for them" : ", beyond the reserve");
    for (uint32_t i = 0; i < SW_MIN(deployment->workspace_count, WORKSPACES_SHOWN); i++) {
        const sw_undeclared_workspace *workspace = &deployment->workspaces[i];
        cli_line("  %s may take %s of workspace, at task %s of %s", workspace->kernel,
                 cli_rounded(workspace->bytes).text, workspace->task, deployment->plans[workspace->plan].label);
    }
    if (deployment->workspace_count > WORKSPACES_SHOWN) {
        cli_line("  and %" PRIu32 " more kernels may take less; --json lists them",
                 deployment->workspace_count - WORKSPACES_SHOWN);
    }
    for (const sw_deployed_plan *plan = deployment->plans; plan < deployment->plans + deployment->plan_count; plan++) {
        if (plan->note != NULL) {
            cli_line("%s: %s", plan->label, plan->note);
        }
    }
}

void cli_write_uncounted(sw_json_writer *json, const sw_deployment_info *deployment) {
    sw_write_array(json, "undeclared_workspace");
    for (uint32_t i = 0; i < deployment->workspace_count; i++) {
        const sw_undeclared_workspace *workspace = &deployment->workspaces[i];
        sw_write_object(json, NULL);
        sw_write_text(json, "kernel", workspace->kernel);
        sw_write_text(json, "task", workspace->task);
        sw_write_u64(json, "graph", workspace->plan);
        sw_write_u64(json, "bytes", workspace->bytes);
        sw_write_end(json);
    }
    sw_write_end(json);
}

void cli_print_undeclared_state(const sw_undeclared_state *cache) {
    if (cache->output_bytes == 0) {
        return;
    }
    cli_line("The model seems to hold a cache, which counts as inputs and again as outputs. As state, of one shape in");
    cli_line("every graph, it would save up to %s:", cli_rounded(cache->output_bytes).text);
    sw_speller speller = cli_speller();
    for (uint32_t i = 0; i < SW_MIN(cache->pair_count, PAIRS_SHOWN); i++) {
        cli_line("  %s", sw_spell(&speller, "state", cache->pairs[i].input, cache->pairs[i].output).text);
    }
    if (cache->pair_count > PAIRS_SHOWN) {
        cli_line("  and %" PRIu32 " more pairs; --json lists them", cache->pair_count - PAIRS_SHOWN);
    }
}

void cli_write_undeclared_state(sw_json_writer *json, const sw_undeclared_state *cache) {
    sw_write_object(json, "undeclared_state");
    sw_write_u64(json, "output_bytes", cache->output_bytes);
    sw_write_array(json, "pairs");
    for (uint32_t i = 0; i < cache->pair_count; i++) {
        sw_write_object(json, NULL);
        sw_write_text(json, "input", cache->pairs[i].input);
        sw_write_text(json, "output", cache->pairs[i].output);
        sw_write_end(json);
    }
    sw_write_end(json);
    sw_write_end(json);
}
