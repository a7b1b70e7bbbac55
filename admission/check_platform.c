/* The axes that a graph states: threads, architecture and runtime. */
#include <strings.h>

#include "admission/arch.h"
#include "admission/judge.h"
#include "base/geometry.h"
#include "slotwise/contract.h"

static const sw_graph_properties *properties_of(const sw_judge *judge, size_t plan) {
    return &sw_graph_get_info(sw_plan_graph(judge->request->plans[plan]))->properties;
}

void sw_check_threads(sw_judge *judge) {
    const sw_task *widest = NULL;
    uint64_t most = 0;
    for (sw_task_cursor at = {0}; sw_judge_next_task(judge, &at);) {
        if (at.task->geometry == NULL && judge->survey != NULL) {
            sw_judge_note(judge, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, sw_number(judge->device->block_threads),
                          "a task has no launch geometry");
        }
        uint64_t threads = at.task->geometry != NULL ? sw_extent_product(at.task->geometry->block) : 0;
        if (threads > most) {
            most = threads;
            widest = at.task;
        }
    }
    if (widest != NULL) {
        sw_judge_compare(judge, most, judge->device->block_threads,
                         sw_judge_text(judge, "in a block of task \"%s\"", widest->name), "max_threads_per_block",
                         false);
    }
    uint64_t declared = 0;
    for (size_t i = 0; i < judge->request->plan_count; i++) {
        declared = SW_MAX(declared, properties_of(judge, i)->threads);
    }
    sw_judge_compare(judge, declared, judge->device->host_threads, "on the host", "threads", true);
}

/* Notes a list of which the device needs any one. `offered` is the profile's `key`. */
static void note_choice(sw_judge *judge, size_t plan, sw_arch_fit fit, const char *const *choices, size_t count,
                        const char *offered, const char *key) {
    sw_amount required = sw_words(sw_judge_join(judge, choices, count));
    if (fit != SW_FIT_MAYBE) {
        sw_judge_note(judge, fit == SW_FIT_YES ? SW_VERDICT_MET : SW_VERDICT_UNMET, required, sw_words(offered),
                      sw_judge_text(judge, "graph \"%s\"", properties_of(judge, plan)->name));
    } else {
        sw_judge_unproven(
            judge, required, sw_words(offered),
            offered[0] == '\0'
                ? sw_judge_ask_profile(judge, key)
                : "these are not known to agree; spell the profile's \"arch\" as the graph does, with its features");
    }
}

static void note_nothing_required(sw_judge *judge, const char *offered) {
    if (judge->request->plan_count > 0) {
        sw_judge_note(judge, SW_VERDICT_MET, sw_words("any"), sw_words(offered), "");
    }
}

void sw_check_arch(sw_judge *judge) {
    const char *offered = judge->device->arch;
    for (size_t i = 0; i < judge->request->plan_count; i++) {
        const sw_graph_properties *graph = properties_of(judge, i);
        sw_arch_fit best = SW_FIT_NO;
        for (uint32_t j = 0; j < graph->arch_count; j++) {
            sw_arch_fit fit = sw_arch_names(graph->archs[j], offered);
            best = SW_MAX(best, fit);
        }
        if (graph->arch_count > 0) {
            note_choice(judge, i, best, graph->archs, graph->arch_count, offered, "arch");
        } else if (graph->target_arch[0] != '\0') {
            note_choice(judge, i, sw_arch_targets(graph->target_arch, offered), &graph->target_arch, 1, offered,
                        "arch");
        }
    }
    note_nothing_required(judge, offered);
}

static bool offers_runtime(const char *list, const char *runtime) {
    for (list += strspn(list, ", "); *list != '\0'; list += strspn(list, ", ")) {
        size_t length = strcspn(list, ", ");
        if (length == strlen(runtime) && strncasecmp(list, runtime, length) == 0) {
            return true;
        }
        list += length;
    }
    return false;
}

static void check_capabilities(sw_judge *judge, const sw_graph_properties *graph) {
    sw_run_mode mode = (judge->request->flags & SW_ADMISSION_PROGRAM_MODE) != 0 ? SW_RUN_PROGRAM : SW_RUN_KERNEL;
    sw_error cause;
    if (sw_capabilities_validate(&graph->capabilities, mode, &cause) != SW_OK) {
        sw_judge_note(judge, SW_VERDICT_UNMET, sw_words("program mode"), sw_words("kernel mode"),
                      sw_judge_text(judge, "graph \"%s\": %s", graph->name, cause.message));
    }
}

void sw_check_runtime(sw_judge *judge) {
    const char *offered = judge->device->runtimes;
    for (size_t i = 0; i < judge->request->plan_count; i++) {
        const sw_graph_properties *graph = properties_of(judge, i);
        sw_arch_fit best = offered[0] == '\0' ? SW_FIT_MAYBE : SW_FIT_NO;
        for (uint32_t j = 0; j < graph->runtime_count; j++) {
            best = offers_runtime(offered, graph->runtimes[j]) ? SW_FIT_YES : best;
        }
        if (graph->runtime_count > 0) {
            note_choice(judge, i, best, graph->runtimes, graph->runtime_count, offered, "runtime");
        }
        check_capabilities(judge, graph);
    }
    if (judge->survey != NULL) {
        sw_check_driver(judge);
    }
    note_nothing_required(judge, offered);
}
