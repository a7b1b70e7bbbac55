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

static bool drop_unordered(sw_planning *problem, sw_pool *scratch) {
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
            if (!SW_PUSH(scratch, &questions, (sw_edge){reader, task})) {
                return false;
            }
        }
        SW_EACH (user, sw_row(&problem->firsts, overwrites[i].output)) {
            if (!SW_PUSH(scratch, &questions, (sw_edge){task, user})) {
                return false;
            }
        }
        overwrites[count++] = overwrites[i];
    }
    sw_lists pairs;
    bool *detours;
    if (!sw_lists_from_edges(scratch, &questions, problem->dag.count, problem->dag.count, &pairs) ||
        !sw_find_detours(scratch, &problem->dag, &pairs, &detours)) {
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

sw_planning *sw_keep_ordered_overwrites(const sw_planning *problem) {
    sw_planning *ordered = sw_pool_copy(problem->pool, problem, sizeof *problem);
    if (ordered == NULL || problem->overwrites.count == 0) {
        return ordered;
    }
    sw_pool scratch = sw_pool_make(&problem->pool->allocator);
    ordered->overwrites.items =
        sw_pool_copy(problem->pool, problem->overwrites.items, problem->overwrites.count * sizeof(sw_overwrite));
    bool ok = ordered->overwrites.items != NULL && drop_unordered(ordered, &scratch);
    sw_pool_release(&scratch);
    return ok ? ordered : NULL;
}
