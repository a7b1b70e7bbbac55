/* Balanced mode gives each task a level. Edges added from lower to higher levels cannot lengthen the longest chain. */
#include "base/checked.h"
#include "sizing/planner/planner.h"

enum { SCANNED_USERS = 16, LONGEST_DETOUR = 8 };

void sw_latest_levels(const sw_dag *dag, uint32_t *out_levels) {
    for (uint32_t task = dag->count; task-- > 0;) {
        out_levels[task] = dag->depth - 1;
        SW_EACH (later, sw_row(&dag->successors, task)) {
            out_levels[task] = SW_MIN(out_levels[task], out_levels[later] - sw_dag_height(dag, task));
        }
    }
}

static uint32_t first_free_level(const sw_dag *dag, const uint32_t *levels, uint32_t task) {
    uint32_t level = 0;
    SW_EACH (earlier, sw_row(&dag->predecessors, task)) {
        level = SW_MAX(level, levels[earlier] + sw_dag_height(dag, earlier));
    }
    return level;
}

/* Whether moving the task down to `level` ends at least as many bytes early as it starts early. */
static bool gains_by_moving(const sw_planning *problem, const uint32_t *levels, uint32_t task, uint32_t level) {
    uint64_t ended = 0;
    uint64_t started = 0;
    SW_EACH (value, sw_row(&problem->used, task)) {
        sw_list users = sw_row(&problem->users, value);
        bool ends = users.count <= SCANNED_USERS;
        for (uint32_t at = 0; ends && at < users.count; at++) {
            ends = users.items[at] == task || levels[users.items[at]] <= level;
        }
        ended += ends ? problem->values[value].bytes : 0;
        started += sw_list_holds(sw_row(&problem->firsts, value), task) ? problem->values[value].bytes : 0;
    }
    return ended >= started;
}

typedef enum level_rule { LATEST, LATEST_BUT_FREE_EARLY, AS_DECLARED, EARLIEST, RULE_COUNT } level_rule;

static void apply_rule(const sw_planning *problem, level_rule rule, uint32_t *levels) {
    sw_latest_levels(&problem->dag, levels);
    for (uint32_t task = 0; rule != LATEST && task < problem->dag.count; task++) {
        uint32_t earliest = first_free_level(&problem->dag, levels, task);
        if (rule == AS_DECLARED && task > 0) {
            levels[task] =
                SW_MIN(levels[task], SW_MAX(earliest, levels[task - 1] + sw_dag_height(&problem->dag, task - 1)));
        } else if (rule != LATEST_BUT_FREE_EARLY || gains_by_moving(problem, levels, task, earliest)) {
            levels[task] = earliest;
        }
    }
}

void sw_choose_levels(const sw_planning *problem, sw_liveness *trial, uint32_t *out_levels) {
    level_rule best = LATEST;
    uint64_t lowest_peak = UINT64_MAX;
    for (level_rule rule = LATEST; rule < RULE_COUNT; rule++) {
        apply_rule(problem, rule, out_levels);
        sw_lifetimes_measure(problem, out_levels, trial);
        best = trial->peak < lowest_peak ? rule : best;
        lowest_peak = SW_MIN(lowest_peak, trial->peak);
    }
    apply_rule(problem, best, out_levels);
}

typedef struct level_search {
    const sw_planning *problem;
    const uint32_t *latest;
    uint32_t *levels;
    sw_random random;
} level_search;

/* Puts the tasks below `level`, or else above it, and pushes others out of their way. False if the depth forbids it. */
static bool move_past(level_search *state, sw_list tasks, uint32_t level, bool down) {
    const sw_dag *dag = &state->problem->dag;
    uint32_t *levels = state->levels;
    SW_EACH (task, tasks) {
        if (down ? dag->levels[task] >= level : state->latest[task] <= level) {
            return false;
        }
    }
    SW_EACH (task, tasks) {
        levels[task] = down ? SW_MIN(levels[task], level - 1) : SW_MAX(levels[task], level + 1);
    }
    for (uint32_t task = dag->count; down && task-- > 0;) {
        SW_EACH (earlier, sw_row(&dag->predecessors, task)) {
            levels[earlier] = SW_MIN(levels[earlier], levels[task] - sw_dag_height(dag, earlier));
        }
    }
    for (uint32_t task = 0; !down && task < dag->count; task++) {
        uint32_t earliest = first_free_level(dag, levels, task);
        levels[task] = SW_MAX(levels[task], earliest);
    }
    return true;
}

/* Ends a storage before the peak, or starts it after. */
static bool move_off_peak(level_search *state, const sw_liveness *now) {
    const sw_planning *problem = state->problem;
    uint32_t level;
    const sw_storage *chosen = sw_pick_at_peak(now, &state->random, &level);
    bool down = sw_random_below(&state->random, 2) == 0;
    return move_past(state, down ? sw_row(&problem->lasts, chosen->last) : sw_row(&problem->firsts, chosen->first),
                     level, down);
}

bool sw_improve_levels(sw_draft *draft, sw_effort effort) {
    const sw_planning *problem = draft->problem;
    sw_liveness *trial = &draft->lifetimes;
    uint32_t *levels = draft->times;
    const sw_dag *dag = &problem->dag;
    sw_search_budget budget = sw_budget_for_search(problem, effort);
    level_search state = {problem};
    uint32_t *latest;
    if (!SW_NEW(&draft->pool, latest, dag->count) || !SW_NEW(&draft->pool, state.levels, dag->count)) {
        return false;
    }
    sw_latest_levels(dag, latest);
    state.latest = latest;
    size_t bytes = dag->count * sizeof *levels;
    sw_lifetimes_measure(problem, memcpy(state.levels, levels, bytes), trial);
    sw_peak best = {trial->peak, trial->peak_count};
    /* One move often only shifts the peak, so a few worse ones may follow each other before the best is restored. */
    for (uint32_t idle = 0, strayed = 0; budget.moves > 0 && idle < budget.patience && best.bytes > 0; budget.moves--) {
        idle++;
        if (move_off_peak(&state, trial)) {
            sw_lifetimes_measure(problem, state.levels, trial);
            int verdict = sw_judge_peak(trial, &best);
            idle = verdict < 0 ? 0 : idle;
            if (verdict <= 0) {
                memcpy(levels, state.levels, bytes);
            }
            strayed = verdict > 0 ? strayed + 1 : 0;
        } else {
            strayed += strayed > 0;
        }
        if (strayed == LONGEST_DETOUR) {
            sw_lifetimes_measure(problem, memcpy(state.levels, levels, bytes), trial);
            strayed = 0;
        }
    }
    return true;
}
