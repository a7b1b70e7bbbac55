#include "sizing/planner/problem.h"

#include "base/checked.h"

/* Only a task's first arguments can be sources, so only as many outputs are considered. */
enum { SHARING_ARGS = 64, SCANNED_NEIGHBOURS = 32 };

static bool is_pinned(const sw_buffer *buffer) {
    return (buffer->flags & SW_BUFFER_PINNED) != 0;
}

static bool covers_buffer(const sw_graph *graph, const sw_arg *arg) {
    return arg->bytes > 0 && arg->bytes == graph->buffers[arg->index].bytes;
}

typedef struct buffer_writers {
    uint32_t sole; /* the task of the buffer's only write, or SW_NONE */
    uint32_t end;  /* one more than its last writer */
} buffer_writers;

static buffer_writers *find_writers(const sw_planning *problem) {
    const sw_graph *graph = problem->graph;
    buffer_writers *writers;
    if (!SW_NEW(problem->pool, writers, graph->info.buffer_count)) {
        return NULL;
    }
    for (uint32_t t = 0; t < graph->info.task_count; t++) {
        const sw_task *task = &graph->tasks[t];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_touches(arg) && arg->kind != SW_ARG_IN) {
                writers[arg->index] = (buffer_writers){writers[arg->index].end == 0 ? t : SW_NONE, t + 1};
            }
        }
    }
    return writers;
}

/* Whether a true view gets its root's address. Pins decide that themselves, whatever the options say. */
static bool lies_on(sw_alias alias, const sw_buffer *view, const sw_buffer *root) {
    if (is_pinned(view) || is_pinned(root)) {
        return is_pinned(view) && is_pinned(root) && view->offset == root->offset;
    }
    return alias != SW_ALIAS_NONE && view->kind == SW_BUFFER_TEMP &&
           (root->kind == SW_BUFFER_TEMP || view->alignment == 0);
}

/* Fills `viewed`, and gives each buffer's root: itself, or the first in its chain of views. */
static bool find_views(sw_planning *problem, sw_alias alias, uint32_t *roots) {
    const sw_graph *graph = problem->graph;
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        problem->viewed[b] = SW_NONE;
        roots[b] = b;
    }
    /* An explicit graph need not order the writes to a source before its copy. */
    if (graph->info.properties.explicit_edges) {
        return true;
    }
    const buffer_writers *writers = find_writers(problem);
    for (uint32_t t = 0; writers != NULL && t < graph->info.task_count; t++) {
        const sw_task *task = &graph->tasks[t];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (arg->sharing != SW_SHARING_VIEW) {
                continue;
            }
            const sw_arg *source = &task->args[__builtin_ctzll(arg->value.sources)];
            const sw_buffer *view = &graph->buffers[arg->index];
            const sw_buffer *root = &graph->buffers[roots[source->index]];
            bool copies_all = covers_buffer(graph, arg) && covers_buffer(graph, source) && arg->bytes == source->bytes;
            bool stays_equal = writers[arg->index].sole == t && writers[source->index].end <= t;
            if (copies_all && stays_equal && lies_on(alias, view, root)) {
                problem->has_views |= !is_pinned(view);
                problem->viewed[arg->index] = source->index;
                roots[arg->index] = roots[source->index];
            }
        }
    }
    return writers != NULL;
}

/* Numbers the values in order of first use. The plan has checked that rounding their sizes cannot overflow. */
static bool find_values(sw_planning *problem, const uint32_t *roots) {
    const sw_graph *graph = problem->graph;
    uint64_t mask = problem->options->alignment - 1;
    sw_entries uses = {0};
    memset(problem->value_of, 0xff, graph->info.buffer_count * sizeof *problem->value_of);
    for (uint32_t t = 0; t < graph->info.task_count; t++) {
        const sw_task *task = &graph->tasks[t];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (!sw_arg_touches(arg) || graph->buffers[roots[arg->index]].kind != SW_BUFFER_TEMP) {
                continue;
            }
            uint32_t root = roots[arg->index];
            if (problem->value_of[root] == SW_NONE) {
                problem->value_of[root] = problem->value_count;
                problem->values[problem->value_count++] =
                    (sw_value){root, is_pinned(&graph->buffers[root]), (graph->buffers[root].bytes + mask) & ~mask};
                problem->pinned_bytes +=
                    is_pinned(&graph->buffers[root]) ? problem->values[problem->value_of[root]].bytes : 0;
            }
            uint32_t value = problem->value_of[arg->index] = problem->value_of[root];
            problem->values[value].alignment =
                SW_MAX(problem->values[value].alignment, graph->buffers[arg->index].alignment);
            if (!SW_PUSH(problem->pool, &uses, (sw_entry){value, graph->nodes.of_task[t]})) {
                return false;
            }
        }
    }
    bool listed =
        sw_lists_from_entries(problem->pool, &uses, problem->value_count, problem->dag.count, &problem->users);
    sw_pool_free(problem->pool, uses.items);
    return listed && sw_lists_invert(problem->pool, &problem->users, problem->dag.count, &problem->used);
}

/* A task with very many neighbours is checked against one user only; keeping too many ends is safe. */
static bool has_neighbour_among(sw_list neighbours, const uint32_t *marks, uint32_t mark, uint32_t likeliest) {
    if (neighbours.count > SCANNED_NEIGHBOURS) {
        return sw_list_holds(neighbours, likeliest);
    }
    SW_EACH (task, neighbours) {
        if (marks[task] == mark) {
            return true;
        }
    }
    return false;
}

/* Behind a join, too, only the likeliest user is looked for. */
static bool meets_behind_join(const sw_dag *dag, bool last, uint32_t task, uint32_t likeliest) {
    const sw_lists *neighbours = last ? &dag->successors : &dag->predecessors;
    sw_list near = sw_row(neighbours, task);
    for (uint32_t at = 0; dag->join_count > 0 && at < SW_MIN(near.count, SCANNED_NEIGHBOURS); at++) {
        uint32_t join = near.items[at];
        if (sw_dag_height(dag, join) == 0 &&
            (sw_list_holds(sw_row(neighbours, join), likeliest) ||
             sw_dag_proves_order(dag, last ? join : likeliest, last ? likeliest : join))) {
            return true;
        }
    }
    return false;
}

static bool find_ends(sw_planning *problem, bool last, sw_lists *out_ends) {
    const sw_lists *neighbours = last ? &problem->dag.successors : &problem->dag.predecessors;
    uint32_t *marks;
    out_ends->row_count = problem->value_count;
    if (!SW_NEW(problem->pool, marks, problem->dag.count) ||
        !SW_NEW(problem->pool, out_ends->starts, problem->value_count + 1) ||
        !SW_NEW(problem->pool, out_ends->items, sw_lists_total(&problem->users))) {
        return false;
    }
    for (uint32_t value = 0, count = 0; value < problem->value_count; value++) {
        sw_list users = sw_row(&problem->users, value);
        SW_EACH (task, users) {
            marks[task] = value + 1;
        }
        SW_EACH (task, users) {
            uint32_t likeliest = users.items[last ? users.count - 1 : 0];
            if (!has_neighbour_among(sw_row(neighbours, task), marks, value + 1, likeliest) &&
                !meets_behind_join(&problem->dag, last, task, likeliest)) {
                out_ends->items[count++] = task;
            }
        }
        out_ends->starts[value + 1] = count;
    }
    sw_pool_free(problem->pool, marks);
    return true;
}

/* The kernel's promise covers this output and the arguments that it names, and no other way into the same bytes: a call
 * may pass one buffer for two parameters. */
bool sw_may_overwrite(const sw_planning *problem, const sw_task *task, const sw_arg *output, const sw_arg *input) {
    const sw_graph *graph = problem->graph;
    const sw_buffer *written = &graph->buffers[output->index];
    const sw_buffer *read = &graph->buffers[input->index];
    if (problem->value_of[output->index] == SW_NONE || problem->value_of[input->index] == SW_NONE ||
        !covers_buffer(graph, output) || !covers_buffer(graph, input) || is_pinned(written) != is_pinned(read) ||
        written->offset != read->offset) {
        return false;
    }
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        uint32_t value = sw_arg_touches(arg) && arg != output ? problem->value_of[arg->index] : SW_NONE;
        bool promised = i < SHARING_ARGS && (output->value.sources >> i & 1) != 0;
        if (value == problem->value_of[output->index] ||
            (value == problem->value_of[input->index] &&
             (!promised || arg->index != input->index || !covers_buffer(graph, arg)))) {
            return false;
        }
    }
    return true;
}

static bool find_overwrites(sw_planning *problem) {
    for (uint32_t t = 0; problem->options->alias == SW_ALIAS_INPLACE && t < problem->graph->info.task_count; t++) {
        const sw_task *task = &problem->graph->tasks[t];
        for (const sw_arg *output = task->args; output < task->args + SW_MIN(task->arg_count, SHARING_ARGS); output++) {
            bool overlaps = output->sharing == SW_SHARING_OVERLAP;
            bool in_place = output->sharing == SW_SHARING_OVERWRITE || (overlaps && output->distance == 0);
            uint64_t sources = in_place ? output->value.sources : 0;
            problem->promises_overlap |= overlaps;
            for (; sources != 0; sources &= sources - 1) {
                const sw_arg *input = &task->args[__builtin_ctzll(sources)];
                sw_overwrite permission = {problem->graph->nodes.of_task[t], problem->value_of[output->index],
                                           problem->value_of[input->index], input->index};
                if (sw_may_overwrite(problem, task, output, input) &&
                    !SW_PUSH(problem->pool, &problem->overwrites, permission)) {
                    return false;
                }
            }
        }
    }
    return true;
}

static bool analyse_values(sw_planning *problem, sw_alias alias) {
    uint32_t buffer_count = problem->graph->info.buffer_count;
    uint32_t *roots;
    return SW_NEW(problem->pool, roots, buffer_count) && SW_NEW(problem->pool, problem->viewed, buffer_count) &&
           SW_NEW(problem->pool, problem->value_of, buffer_count) &&
           SW_NEW(problem->pool, problem->values, buffer_count) && find_views(problem, alias, roots) &&
           find_values(problem, roots) && find_ends(problem, false, &problem->firsts) &&
           find_ends(problem, true, &problem->lasts);
}

bool sw_analyse_graph(sw_planning *problem) {
    const sw_nodes *nodes = &problem->graph->nodes;
    return sw_dag_make(problem->pool, &nodes->predecessors, nodes->tasks, &problem->dag) &&
           analyse_values(problem, problem->options->alias) && find_overwrites(problem);
}

bool sw_weaken_aliasing(sw_planning *problem, sw_planning **out_weaker) {
    if (problem->weaker == NULL && (problem->overwrites.count > 0 || problem->has_views)) {
        sw_planning weaker = *problem;
        weaker.overwrites.count = 0;
        if (problem->overwrites.count == 0) {
            weaker = (sw_planning){problem->graph, problem->options,    problem->pool,
                                   problem->error, problem->pinned_end, problem->dag};
            if (!analyse_values(&weaker, SW_ALIAS_NONE)) {
                return false;
            }
        }
        if ((problem->weaker = sw_pool_copy(problem->pool, &weaker, sizeof weaker)) == NULL) {
            return false;
        }
    }
    *out_weaker = problem->weaker;
    return true;
}
