/* Parallel mode adds no edge, so there a task works in place only where the graph itself orders the other users. */
#include "sizing/planner/planner.h"

static bool is_ordered(const sw_planning *problem, const sw_lists *pairs, const bool *detours, uint32_t from,
                       uint32_t to) {
    if (from == to || sw_list_holds(sw_row(&problem->dag.predecessors, to), from)) {
        return true;
    }
    sw_list asked = sw_row(pairs, from);
    return detours[pairs->starts[from] + sw_list_find(asked, to)];
}

bool sw_keep_ordered_overwrites(sw_planning *problem) {
    sw_overwrite *overwrites = problem->overwrites.items;
    sw_edges questions = {0};
    size_t count = 0;
    for (size_t i = 0; i < problem->overwrites.count; i++) {
        sw_list readers = sw_row(&problem->users, overwrites[i].input);
        uint32_t task = overwrites[i].task;
        if (readers.items[readers.count - 1] != task ||
            sw_row(&problem->users, overwrites[i].output).items[0] != task) {
            continue;
        }
        SW_EACH (reader, sw_row(&problem->lasts, overwrites[i].input)) {
            if (!SW_PUSH(problem->pool, &questions, (sw_edge){reader, task})) {
                return false;
            }
        }
        SW_EACH (user, sw_row(&problem->firsts, overwrites[i].output)) {
            if (!SW_PUSH(problem->pool, &questions, (sw_edge){task, user})) {
                return false;
            }
        }
        overwrites[count++] = overwrites[i];
    }
    sw_lists pairs;
    bool *detours;
    if (!sw_lists_from_edges(problem->pool, &questions, problem->dag.count, problem->dag.count, &pairs) ||
        !sw_find_detours(problem->pool, &problem->dag, &pairs, &detours)) {
        return false;
    }
    problem->overwrites.count = 0;
    for (size_t i = 0; i < count; i++) {
        bool ordered = true;
        SW_EACH (reader, sw_row(&problem->lasts, overwrites[i].input)) {
            ordered &= is_ordered(problem, &pairs, detours, reader, overwrites[i].task);
        }
        SW_EACH (user, sw_row(&problem->firsts, overwrites[i].output)) {
            ordered &= is_ordered(problem, &pairs, detours, overwrites[i].task, user);
        }
        if (ordered) {
            overwrites[problem->overwrites.count++] = overwrites[i];
        }
    }
    return true;
}
