/* One pass over the tasks. A read waits for the latest writers of its cells. A write waits for those too, and for the
 * readers since.
 *
 * Each node of a buffer's tree (cell_tree.h) keeps a stand-in for its writers and one for its readers, so no access
 * takes more than a logarithmic number of edges, amortised. In a buffer of many cells, edges known to be implied are
 * also left out. That takes a KV cache down to one edge for each access, with no join. */
#include "base/checked.h"
#include "graph/cell_tree.h"
#include "graph/edges.h"
#include "slotwise/limits.h"

enum { MANY_CELLS = 32, READERS_ASKED = 8, MOST_FORKS = 16 };

/* An entry in a node's list, which runs from the latest reader back. A write to any of the node's cells follows them
 * all, and the next reader follows that write, so it starts a new list. Entry 0 ends every list. */
typedef struct reader {
    uint32_t task;
    uint32_t previous;
} reader;

/* The last range read that starts at some cell. It spares the next reader of that range all edges but one. */
typedef struct range_memo {
    uint32_t end;
    uint32_t latest; /* of its writers then */
    uint32_t writers;
} range_memo;

typedef struct sweep {
    sw_derivation *state;
    sw_pool pool;
    sw_cell_row cells;
    sw_cell_node *nodes;
    range_memo *memos;
    uint32_t *last_writers; /* of each buffer, in the whole graph */
    uint32_t *verdicts;     /* of each task: twice the last that asked, plus 1 if it precedes that one */
    SW_VECTOR(reader) readers;
} sweep;

/* One access on its way down the tree. */
typedef struct descent {
    sw_cell_tree root;
    sw_interval cells;
    bool thins;       /* leaves out implied edges */
    uint32_t nearest; /* a read's latest writer */
    uint32_t forks;
    bool skipped; /* some writers, since this task follows them anyway */
} descent;

static descent descend(const sweep *pass, const sw_access *access) {
    sw_cell_tree root = sw_buffer_tree(&pass->cells, pass->nodes, access->arg->index);
    return (descent){root, access->cells, sw_interval_length(root.cells) >= MANY_CELLS};
}

static sw_status wait_for(const sweep *pass, const descent *access, uint32_t node) {
    sw_derivation *state = pass->state;
    if (!access->thins) {
        return sw_add_edge(state, node, state->task);
    }
    /* One task may have written many of the cells. */
    if (!sw_is_join(state, node)) {
        if (node == 0 || pass->verdicts[node] == 2 * state->task + 1) {
            return SW_OK;
        }
        pass->verdicts[node] = 2 * state->task + 1;
    }
    return sw_known_to_precede(state, node, state->task) ? SW_OK : sw_add_edge(state, node, state->task);
}

static sw_status check_written(const sweep *pass, const sw_access *access) {
    const sw_graph *graph = pass->state->graph;
    const sw_arg *arg = access->arg;
    if ((arg->kind != SW_ARG_IN && arg->kind != SW_ARG_INOUT) || graph->buffers[arg->index].kind != SW_BUFFER_TEMP ||
        graph->info.properties.explicit_edges ||
        sw_summarise_cells(descend(pass, access).root, access->cells).written) {
        return SW_OK;
    }
    return sw_fail(pass->state->error, SW_INVALID_ARGUMENT,
                   "task \"%s\" reads bytes [%" PRIu64 ", %" PRIu64
                   ") of temp \"%s\", but nothing wrote all of them before; write it first, or make it an input",
                   graph->tasks[access->task].name, arg->offset, arg->offset + arg->bytes,
                   graph->buffers[arg->index].name);
}

/* Reads. */

static sw_status push_writers(const sweep *pass, const descent *read, sw_cell_tree tree) {
    if (tree.node->writers == SW_NONE) {
        size_t base = pass->state->pending.count;
        SW_TRY(push_writers(pass, read, sw_lower_half(tree)));
        SW_TRY(push_writers(pass, read, sw_upper_half(tree)));
        SW_TRY(sw_make_stand_in(pass->state, base, read->thins, &tree.node->writers));
    }
    return sw_push_pending(pass->state, tree.node->writers);
}

/* A recent reader of the node that this task is known to follow, if it is later than `followed`; otherwise that. */
static uint32_t followed_reader(const sweep *pass, const descent *read, const sw_cell_node *node, uint32_t followed) {
    const sw_derivation *state = pass->state;
    const reader *entry = &pass->readers.items[node->readers];
    for (int asked = 0; asked < READERS_ASKED && entry->task > followed; asked++) {
        uint32_t *verdict = &pass->verdicts[entry->task];
        if (*verdict / 2 != state->task) {
            *verdict = 2 * state->task + (sw_known_to_precede(state, entry->task, state->task) ||
                                          sw_known_to_precede(state, entry->task, read->nearest));
        }
        if (*verdict % 2 == 1) {
            return entry->task;
        }
        entry = &pass->readers.items[entry->previous];
    }
    return followed;
}

/* The task follows the tree's writers up to `followed` already, through an earlier reader. */
static sw_status find_writers(const sweep *pass, descent *read, sw_cell_tree tree, uint32_t followed) {
    const sw_cell_node *node = tree.node;
    if (!sw_tree_meets(tree, read->cells) || node->latest == 0) {
        return SW_OK;
    }
    followed = read->thins && node->latest > followed ? followed_reader(pass, read, node, followed) : followed;
    if (node->latest <= followed) {
        read->skipped = true;
        return SW_OK;
    }
    if (!node->split) {
        return sw_push_pending(pass->state, node->latest);
    }
    if (sw_tree_within(tree, read->cells)) {
        /* A few new writers among many followed ones are sought out, as a stand-in would take them all. */
        bool forks = SW_MIN(sw_lower_half(tree).node->latest, sw_upper_half(tree).node->latest) > followed;
        if (node->writers != SW_NONE || followed == 0 || (forks && read->forks++ >= MOST_FORKS)) {
            return push_writers(pass, read, tree);
        }
    }
    SW_TRY(find_writers(pass, read, sw_lower_half(tree), followed));
    return find_writers(pass, read, sw_upper_half(tree), followed);
}

static sw_status link_read(const sweep *pass, descent *read) {
    sw_derivation *state = pass->state;
    read->nearest = sw_summarise_cells(read->root, read->cells).latest;
    if (read->nearest == 0 || !read->root.node->split || sw_interval_length(read->cells) == 1) {
        return sw_add_edge(state, read->nearest, state->task);
    }
    range_memo *memo = &pass->memos[read->cells.first];
    if (memo->end == read->cells.end && memo->latest == read->nearest) {
        return wait_for(pass, read, memo->writers);
    }
    uint32_t writers;
    SW_TRY(find_writers(pass, read, read->root, 0));
    SW_TRY(sw_make_stand_in(state, 0, read->thins, &writers));
    if (!read->skipped) {
        *memo = (range_memo){read->cells.end, read->nearest, writers};
    }
    return wait_for(pass, read, writers);
}

static sw_status note_reader(sweep *pass, sw_cell_node *node) {
    sw_derivation *state = pass->state;
    reader *last = &pass->readers.items[node->readers];
    node->reader_stand_in = 0;
    if (last->task != 0 && last->task <= node->latest) {
        *last = (reader){state->task, 0};
    } else if (last->task == state->task || pass->verdicts[last->task] == 2 * state->task + 1) {
        last->task = state->task;
    } else if (pass->readers.count > 2 * (size_t)SW_MAX_EDGES) {
        return sw_refuse_edges(state);
    } else if (SW_PUSH(&pass->pool, &pass->readers, (reader){state->task, node->readers})) {
        node->readers = (uint32_t)pass->readers.count - 1;
    } else {
        return sw_fail_memory(state->error);
    }
    return SW_OK;
}

static sw_status record_read(sweep *pass, sw_interval cells, sw_cell_tree tree) {
    while (!sw_tree_within(tree, cells)) {
        sw_split_cells(tree);
        sw_cell_tree lower = sw_lower_half(tree);
        bool reaches_upper = cells.end > lower.cells.end;
        SW_TRY(reaches_upper && cells.first < lower.cells.end ? record_read(pass, cells, lower) : SW_OK);
        tree = reaches_upper ? sw_upper_half(tree) : lower;
    }
    return note_reader(pass, tree.node);
}

/* Writes. */

/* For a tree that the write covers. Its nodes are then forgotten, so this needs no stand-ins. */
static sw_status wait_for_all(const sweep *pass, const descent *write, sw_cell_tree tree) {
    for (const reader *entry = &pass->readers.items[tree.node->readers]; entry->task > tree.node->latest;
         entry = &pass->readers.items[entry->previous]) {
        SW_TRY(wait_for(pass, write, entry->task));
    }
    if (!tree.node->split) {
        return wait_for(pass, write, tree.node->latest);
    }
    SW_TRY(wait_for_all(pass, write, sw_upper_half(tree)));
    return wait_for_all(pass, write, sw_lower_half(tree));
}

static sw_status wait_for_readers(const sweep *pass, const descent *write, sw_cell_node *node) {
    if (node->reader_stand_in == 0) {
        for (uint32_t at = node->readers; at != 0; at = pass->readers.items[at].previous) {
            SW_TRY(sw_push_pending(pass->state, pass->readers.items[at].task));
        }
        SW_TRY(sw_make_stand_in(pass->state, 0, write->thins, &node->reader_stand_in));
    }
    return wait_for(pass, write, node->reader_stand_in);
}

/* Links and records at once. Gives the latest writer that it replaces, which follows the readers before it. */
static sw_status apply_write(const sweep *pass, const descent *write, sw_cell_tree tree, uint32_t *out_replaced) {
    sw_cell_node *node = tree.node;
    uint32_t task = pass->state->task;
    if (sw_tree_within(tree, write->cells)) {
        SW_TRY(wait_for_all(pass, write, tree));
        *out_replaced = node->latest;
        *node = (sw_cell_node){.latest = task, .writers = task, .written = true};
        return SW_OK;
    }
    const sw_cell_tree halves[] = {sw_lower_half(tree), sw_upper_half(tree)};
    uint32_t replaced[] = {0, 0};
    sw_split_cells(tree);
    SW_TRY(write->cells.first < halves[0].cells.end ? apply_write(pass, write, halves[0], &replaced[0]) : SW_OK);
    SW_TRY(write->cells.end > halves[0].cells.end ? apply_write(pass, write, halves[1], &replaced[1]) : SW_OK);
    *out_replaced = SW_MAX(replaced[0], replaced[1]);
    node->latest = task;
    node->writers = SW_NONE;
    node->written = halves[0].node->written && halves[1].node->written;
    return pass->readers.items[node->readers].task > *out_replaced ? wait_for_readers(pass, write, node) : SW_OK;
}

/* A task's reads see none of its own writes, and its writes none of its reads. Buffers of few cells go first, so that
 * their edges can prove others implied. */
static sw_status add_task(sweep *pass, const sw_access *first, const sw_access *end) {
    for (const sw_access *access = first; access < end; access++) {
        SW_TRY(check_written(pass, access));
    }
    for (int round = 0, rounds = 2; round < rounds; round++) {
        for (const sw_access *access = first; access < end; access++) {
            descent next = descend(pass, access);
            bool writes = access->arg->kind != SW_ARG_IN;
            rounds = next.thins ? 4 : rounds;
            if (round == 2 * next.thins + writes) {
                SW_TRY(writes ? apply_write(pass, &next, next.root, &(uint32_t){0}) : link_read(pass, &next));
            }
        }
    }
    for (const sw_access *access = first; access < end; access++) {
        descent read = descend(pass, access);
        bool matters = pass->last_writers[access->arg->index] > pass->state->task ||
                       (read.thins && read.root.node->latest != 0 && sw_interval_length(read.cells) > 1);
        SW_TRY(access->arg->kind == SW_ARG_IN && matters ? record_read(pass, read.cells, read.root) : SW_OK);
    }
    return SW_OK;
}

static sw_status run_sweep(sweep *pass, const sw_lists *afters) {
    sw_derivation *state = pass->state;
    const sw_graph_info *info = &state->graph->info;
    if (!sw_cut_into_cells(&pass->pool, state->graph, &pass->cells)) {
        return sw_fail_memory(state->error);
    }
    size_t cell_count = pass->cells.firsts[info->buffer_count];
    if (!SW_NEW(&pass->pool, pass->nodes, 2 * cell_count - info->buffer_count) ||
        !SW_NEW(&pass->pool, pass->memos, cell_count > info->buffer_count ? cell_count : 0) ||
        !SW_NEW(&pass->pool, pass->last_writers, info->buffer_count) ||
        !SW_NEW(&pass->pool, pass->verdicts, (size_t)info->task_count + 1) ||
        !SW_PUSH(&pass->pool, &pass->readers, (reader){0})) {
        return sw_fail_memory(state->error);
    }
    const sw_access *accesses = pass->cells.accesses.items;
    size_t count = pass->cells.accesses.count;
    for (size_t at = 0; at < count; at++) {
        if (accesses[at].arg->kind != SW_ARG_IN) {
            pass->last_writers[accesses[at].arg->index] = accesses[at].task + 1;
        }
    }
    size_t end = 0;
    for (uint32_t task = 0; task < info->task_count; task++) {
        state->task = task + 1;
        SW_EACH (earlier, sw_row(afters, task)) {
            SW_TRY(sw_add_edge(state, earlier + 1, state->task));
        }
        size_t first = end;
        while (end < count && accesses[end].task == task) {
            end++;
        }
        SW_TRY(first < end ? add_task(pass, accesses + first, accesses + end) : SW_OK);
    }
    return SW_OK;
}

sw_status sw_add_hazards(sw_derivation *state, const sw_lists *afters) {
    sweep pass = {state, sw_pool_make(&state->pool->allocator)};
    sw_status status = run_sweep(&pass, afters);
    sw_pool_release(&pass.pool);
    return status;
}
