/* Links the reads of many runs. Their edges come in rounds, each of which leaves out those that the graph so far is
 * known to imply. What remains quadratic is what no edge can be spared from: unordered writers before unordered
 * readers. */
#include "graph/cell_tree.h"
#include "graph/dag.h"
#include "graph/edges.h"

enum { SAMPLES = 8, MOST_LASTS = 8 };
/* A node remembers one reader for every CELLS_PER_READER cells, so asking them costs less than visiting the cells. */
enum { CELLS_PER_READER = 32, MOST_READERS = 32 };

/* The writers that a read links to. The samples are needed where ranges are scattered: there the nearest writers alone
 * form only short chains, which imply little. */
typedef enum round_kind { NEAREST_WRITER, SAMPLED_WRITERS, ALL_WRITERS } round_kind;

/* An entry in a node's list of tasks that already wait for all of its writers. */
typedef struct reader {
    uint32_t turn;
    uint32_t next; /* one more than its index, or 0 */
} reader;

/* It numbers the tasks in turns, from 1 in its own direction. */
typedef struct tree_sweep {
    sw_sweep sweep;
    sw_derivation *state;
    round_kind round;
    const sw_dag *known; /* the graph of the earlier rounds */
    sw_pool pool;
    sw_cell_node *nodes;
    uint32_t (*lasts)[MOST_LASTS]; /* of each node: `last_count` of its writers, which the others precede */
    SW_VECTOR(reader) readers;
} tree_sweep;

/* One read that looks for its writers. */
typedef struct query {
    sw_span cells;
    uint32_t turn;
    uint32_t grain;   /* of a node no larger than this, only the nearest writer gets an edge */
    uint32_t nearest; /* of the writers */
    uint32_t linked;  /* the writer that got an edge last */
} query;

static uint32_t turn_of(const tree_sweep *pass, uint32_t task) {
    return pass->sweep.forward ? task + 1 : pass->state->graph->info.task_count - task;
}

static sw_edge edge_between(const tree_sweep *pass, uint32_t earlier_turn, uint32_t later_turn) {
    uint32_t count = pass->state->graph->info.task_count;
    return pass->sweep.forward ? (sw_edge){earlier_turn - 1, later_turn - 1}
                               : (sw_edge){count - later_turn, count - earlier_turn};
}

static inline bool known_ordered(const tree_sweep *pass, uint32_t earlier_turn, uint32_t later_turn) {
    sw_edge edge = edge_between(pass, earlier_turn, later_turn);
    return sw_dag_proves_order(pass->known, edge.from, edge.to);
}

static inline sw_status link_to_writer(const tree_sweep *pass, query *asking, uint32_t writer) {
    if (writer == 0 || writer == asking->linked ||
        (pass->round != NEAREST_WRITER &&
         (known_ordered(pass, writer, asking->nearest) || known_ordered(pass, writer, asking->turn)))) {
        return SW_OK;
    }
    asking->linked = writer;
    sw_edge edge = edge_between(pass, writer, asking->turn);
    return sw_add_edge(pass->state, edge.from, edge.to);
}

static bool follows_a_reader(const tree_sweep *pass, sw_cell_tree tree, uint32_t turn) {
    uint32_t left = SW_MIN(sw_span_length(tree.cells) / CELLS_PER_READER, MOST_READERS);
    for (uint32_t at = tree.node->readers; at != 0 && left > 0; at = pass->readers.items[at - 1].next, left--) {
        sw_edge edge = edge_between(pass, pass->readers.items[at - 1].turn, turn);
        if (sw_dag_proves_order_past_branch(pass->known, edge.from, edge.to)) {
            return true;
        }
    }
    return false;
}

/* Empty if they are too many, or not yet known. A node that nothing has written lists the writer 0. */
static sw_list lasts_of(const tree_sweep *pass, const sw_cell_node *node) {
    return node->mixed ? (sw_list){pass->lasts[node - pass->nodes], node->last_count} : (sw_list){&node->latest, 1};
}

/* Merges the halves' lists, which run from the latest writer down. Answers the count, or 0 if there are too many. */
static uint8_t merge_lasts(const tree_sweep *pass, sw_list lower, sw_list upper, uint32_t *out_lasts) {
    if (lower.count == 0 || upper.count == 0) {
        return 0;
    }
    uint8_t count = 0;
    while (lower.count > 0 || upper.count > 0) {
        sw_list *later = upper.count == 0 || (lower.count > 0 && lower.items[0] > upper.items[0]) ? &lower : &upper;
        uint32_t writer = *later->items++;
        later->count--;
        bool implied = writer == 0;
        for (uint8_t at = 0; at < count && !implied; at++) {
            implied = known_ordered(pass, writer, out_lasts[at]);
        }
        if (!implied && count == MOST_LASTS) {
            return 0;
        }
        if (!implied) {
            out_lasts[count++] = writer;
        }
    }
    return count;
}

static sw_status link_to_writers(tree_sweep *pass, query *asking, sw_cell_tree tree);

/* For a mixed node that the read covers. Notes what spares later readers a visit to its cells: the few writers that
 * follow all others, and this reader. */
static sw_status link_and_learn(tree_sweep *pass, query *asking, sw_cell_tree tree) {
    sw_cell_node *node = tree.node;
    if (follows_a_reader(pass, tree, asking->turn)) {
        return SW_OK;
    }
    if (!node->visited && sw_index_set_next(&pass->sweep.breaks, tree.cells.first + 1) >= tree.cells.end) {
        pass->lasts[node - pass->nodes][node->last_count++] = node->latest;
        node->visited = true;
    }
    if (node->last_count > 0) {
        SW_EACH (writer, lasts_of(pass, node)) {
            SW_TRY(link_to_writer(pass, asking, writer));
        }
    } else {
        SW_TRY(link_to_writers(pass, asking, sw_lower_half(tree)));
        SW_TRY(link_to_writers(pass, asking, sw_upper_half(tree)));
        if (!node->visited) {
            node->last_count = merge_lasts(pass, lasts_of(pass, sw_lower_half(tree).node),
                                           lasts_of(pass, sw_upper_half(tree).node), pass->lasts[node - pass->nodes]);
            node->visited = true;
        }
    }
    if (node->last_count != 1 && sw_span_length(tree.cells) >= CELLS_PER_READER) {
        if (!SW_PUSH(&pass->pool, &pass->readers, (reader){asking->turn, node->readers})) {
            return sw_fail_memory(pass->state->error);
        }
        node->readers = (uint32_t)pass->readers.count;
    }
    return SW_OK;
}

static sw_status link_to_writers(tree_sweep *pass, query *asking, sw_cell_tree tree) {
    if (!sw_tree_meets(tree, asking->cells)) {
        return SW_OK;
    }
    if (!tree.node->mixed || sw_span_length(tree.cells) <= asking->grain) {
        return link_to_writer(pass, asking, sw_summarise_cells(tree, asking->cells).latest);
    }
    if (pass->round != NEAREST_WRITER && sw_tree_within(tree, asking->cells)) {
        return link_and_learn(pass, asking, tree);
    }
    SW_TRY(link_to_writers(pass, asking, sw_lower_half(tree)));
    return link_to_writers(pass, asking, sw_upper_half(tree));
}

static sw_status link_read(tree_sweep *pass, const sw_access *read, sw_cell_tree tree) {
    sw_cell_summary summary = sw_summarise_cells(tree, read->cells);
    const uint32_t grains[] = {
        [NEAREST_WRITER] = UINT32_MAX, [SAMPLED_WRITERS] = sw_span_length(read->cells) / SAMPLES, [ALL_WRITERS] = 0};
    query asking = {read->cells, turn_of(pass, read->task), grains[pass->round], summary.latest};
    return link_to_writers(pass, &asking, tree);
}

static sw_status check_and_link(tree_sweep *pass, const sw_access *access, sw_cell_tree tree) {
    if (pass->round == NEAREST_WRITER && pass->sweep.forward && !sw_summarise_cells(tree, access->cells).written) {
        SW_TRY(sw_check_unwritten(pass->state, access));
    }
    return access->deferred[pass->sweep.forward] ? link_read(pass, access, tree) : SW_OK;
}

static sw_status run_sweep(tree_sweep *pass) {
    const sw_cell_row *cells = pass->sweep.cells;
    size_t cell_count = cells->firsts[pass->state->graph->info.buffer_count];
    if (!SW_NEW(&pass->pool, pass->nodes, 2 * cell_count) || !SW_NEW(&pass->pool, pass->lasts, 2 * cell_count) ||
        !sw_index_set_init(&pass->pool, &pass->sweep.breaks, (uint32_t)cell_count)) {
        return sw_fail_memory(pass->state->error);
    }
    bool record;
    for (const sw_access *access; (access = sw_sweep_next(&pass->sweep, &record)) != NULL;) {
        sw_cell_tree tree = sw_buffer_tree(cells, pass->nodes, access->arg->index);
        if (record && access->arg->kind != SW_ARG_IN) {
            sw_sweep_update_breaks(&pass->sweep, access);
            sw_record_write(tree, access->cells, turn_of(pass, access->task));
        } else if (!record) {
            SW_TRY(check_and_link(pass, access, tree));
        }
    }
    return SW_OK;
}

/* The edges so far, and one of those that each `after` will bring. */
static bool label_edges(sw_derivation *state, sw_pool *pool, sw_dag *out_dag) {
    const sw_ordering *ordering = state->ordering;
    uint32_t count = state->graph->info.task_count;
    if (!SW_RESERVE(state->pool, &state->waits, state->waits.count + ordering->waits.count)) {
        return false;
    }
    sw_edges known = state->waits;
    for (size_t w = 0; w < ordering->waits.count; w++) {
        sw_edge spans = ordering->waits.items[w];
        known.items[known.count++] =
            (sw_edge){ordering->spans.items[spans.to].first, ordering->spans.items[spans.from].end - 1};
    }
    sw_lists predecessors;
    return sw_lists_from_edges(pool, &known, count, count, &predecessors) &&
           sw_dag_make(pool, &predecessors, NULL, out_dag);
}

static sw_status run_round(sw_derivation *state, const sw_cell_row *cells, round_kind which) {
    sw_pool labels = sw_pool_make(&state->pool->allocator);
    sw_dag known;
    sw_status status =
        which == NEAREST_WRITER || label_edges(state, &labels, &known) ? SW_OK : sw_fail_memory(state->error);
    for (int forward = 1; forward >= 0 && status == SW_OK; forward--) {
        tree_sweep pass = {{cells, forward}, state, which, &known, sw_pool_make(&state->pool->allocator)};
        status = run_sweep(&pass);
        sw_pool_release(&pass.pool);
    }
    sw_pool_release(&labels);
    return status;
}

sw_status sw_link_wide_reads(sw_derivation *state, const sw_cell_row *cells) {
    for (round_kind which = NEAREST_WRITER; which <= ALL_WRITERS; which++) {
        SW_TRY(run_round(state, cells, which));
    }
    return SW_OK;
}
