#include "graph/sweep.h"

enum { MANY_CELLS = 32, NARROW_CELLS = 2, SAMPLES = 8, LONGEST_SEARCH = 4096 };
/* A node remembers one reader for every CELLS_PER_READER cells, so asking them costs less than visiting the cells. */
enum { CELLS_PER_READER = 32, MOST_READERS = 32 };

/* One access that looks for its writers. */
typedef struct query {
    sw_span cells;
    uint32_t turn;
    uint32_t grain;   /* of a node no larger than this, only the nearest writer gets an edge */
    uint32_t nearest; /* of the writers */
    uint32_t linked;  /* the writer that got an edge last */
} query;

/* A write is never wide, as it replaces the writers that it visits. */
bool sw_is_wide(const sw_cells *cells, const sw_access *access) {
    const uint32_t *first = &cells->firsts[access->arg->index];
    return access->arg->kind == SW_ARG_IN && sw_span_length(access->cells) > NARROW_CELLS &&
           first[1] - first[0] >= MANY_CELLS;
}

bool sw_sweep_start(sw_sweep *pass) {
    const sw_graph_info *info = &pass->state->graph->info;
    size_t node_count = 2 * (size_t)pass->cells->firsts[info->buffer_count];
    return SW_NEW(&pass->pool, pass->nodes, node_count) &&
           (pass->round == SW_NEAREST_WRITER ||
            (SW_NEW(&pass->pool, pass->lasts, node_count) && SW_NEW(&pass->pool, pass->writers, info->task_count + 1) &&
             SW_NEW(&pass->pool, pass->stack, LONGEST_SEARCH + 1)));
}

static uint32_t turn_of(const sw_sweep *pass, uint32_t task) {
    return pass->forward ? task + 1 : pass->state->graph->info.task_count - task;
}

static sw_edge edge_between(const sw_sweep *pass, uint32_t earlier_turn, uint32_t later_turn) {
    uint32_t count = pass->state->graph->info.task_count;
    return pass->forward ? (sw_edge){earlier_turn - 1, later_turn - 1}
                         : (sw_edge){count - later_turn, count - earlier_turn};
}

static inline bool known_ordered(const sw_sweep *pass, uint32_t earlier_turn, uint32_t later_turn) {
    sw_edge edge = edge_between(pass, earlier_turn, later_turn);
    return sw_dag_proves_order(pass->known, edge.from, edge.to);
}

static inline bool writers_ordered(const sw_sweep *pass, uint32_t earlier_turn, uint32_t later_turn) {
    uint32_t run = pass->writers[later_turn].run;
    return (run != 0 && run == pass->writers[earlier_turn].run) || known_ordered(pass, earlier_turn, later_turn);
}

/* Looks for a path that the labels miss, and gives up after `steps` edges. */
static bool finds_path(sw_sweep *pass, sw_edge tasks, uint32_t steps) {
    uint32_t height = 1;
    pass->stack[0] = tasks.to;
    pass->search++;
    while (height > 0) {
        sw_list earlier = sw_row(&pass->known->predecessors, pass->stack[--height]);
        for (uint32_t at = earlier.count; at-- > 0 && earlier.items[at] >= tasks.from && steps > 0; steps--) {
            uint32_t task = earlier.items[at];
            if (sw_dag_proves_order(pass->known, tasks.from, task)) {
                return true;
            }
            sw_writer *visited = &pass->writers[turn_of(pass, task)];
            if (visited->search != pass->search) {
                visited->search = pass->search;
                pass->stack[height++] = task;
            }
        }
    }
    return false;
}

/* Joins the write to the run of its neighbour, if that is the run's end and happens before it. */
static void extend_run(sw_sweep *pass, sw_cell_tree tree, sw_span cells, uint32_t turn) {
    uint32_t beside = pass->forward ? cells.first - 1 : cells.end;
    uint32_t neighbour = beside < tree.cells.end ? sw_summarise_cells(tree, (sw_span){beside, beside + 1}).latest : 0;
    sw_writer *end = &pass->writers[neighbour];
    if (neighbour != 0 && neighbour != turn && !end->continued && pass->writers[turn].run == 0 &&
        (known_ordered(pass, neighbour, turn) ||
         finds_path(pass, edge_between(pass, neighbour, turn), SW_MIN(tree.cells.end, LONGEST_SEARCH)))) {
        end->continued = true;
        end->run = end->run != 0 ? end->run : neighbour;
        pass->writers[turn].run = end->run;
    }
}

void sw_sweep_record(sw_sweep *pass, const sw_access *write) {
    sw_cell_tree tree = sw_buffer_tree(pass->cells, pass->nodes, write->arg->index);
    uint32_t turn = turn_of(pass, write->task);
    if (pass->round == SW_ALL_WRITERS && tree.cells.end >= MANY_CELLS) {
        extend_run(pass, tree, write->cells, turn);
    }
    sw_record_write(tree, write->cells, turn);
}

static inline sw_status link_to_writer(const sw_sweep *pass, query *asking, uint32_t writer) {
    if (writer == 0 || writer == asking->linked ||
        (pass->round != SW_NEAREST_WRITER &&
         (writers_ordered(pass, writer, asking->nearest) || known_ordered(pass, writer, asking->turn)))) {
        return SW_OK;
    }
    asking->linked = writer;
    sw_edge edge = edge_between(pass, writer, asking->turn);
    return sw_add_edge(pass->state, edge.from, edge.to);
}

static bool follows_a_reader(const sw_sweep *pass, sw_cell_tree tree, uint32_t turn) {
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
static sw_list lasts_of(const sw_sweep *pass, const sw_cell_node *node) {
    return node->mixed ? (sw_list){pass->lasts[node - pass->nodes], node->last_count} : (sw_list){&node->latest, 1};
}

/* Merges the halves' lists, which run from the latest writer down. Answers the count, or 0 if there are too many. */
static uint8_t merge_lasts(const sw_sweep *pass, sw_list lower, sw_list upper, uint32_t *out_lasts) {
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
            implied = writers_ordered(pass, writer, out_lasts[at]);
        }
        if (!implied && count == SW_MOST_LASTS) {
            return 0;
        }
        if (!implied) {
            out_lasts[count++] = writer;
        }
    }
    return count;
}

static sw_status link_to_writers(sw_sweep *pass, query *asking, sw_cell_tree tree);

/* For a mixed node that the read covers. Notes what spares later readers a visit to its cells: the few writers that
 * follow all others, and this reader. */
static sw_status link_and_learn(sw_sweep *pass, query *asking, sw_cell_tree tree) {
    sw_cell_node *node = tree.node;
    if (follows_a_reader(pass, tree, asking->turn)) {
        return SW_OK;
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
        if (!SW_PUSH(&pass->pool, &pass->readers, (sw_reader){asking->turn, node->readers})) {
            return sw_fail_memory(pass->state->error);
        }
        node->readers = (uint32_t)pass->readers.count;
    }
    return SW_OK;
}

static sw_status link_to_writers(sw_sweep *pass, query *asking, sw_cell_tree tree) {
    if (!sw_tree_meets(tree, asking->cells)) {
        return SW_OK;
    }
    if (!tree.node->mixed || sw_span_length(tree.cells) <= asking->grain) {
        return link_to_writer(pass, asking, sw_summarise_cells(tree, asking->cells).latest);
    }
    if (pass->round != SW_NEAREST_WRITER && sw_tree_within(tree, asking->cells)) {
        return link_and_learn(pass, asking, tree);
    }
    SW_TRY(link_to_writers(pass, asking, sw_lower_half(tree)));
    return link_to_writers(pass, asking, sw_upper_half(tree));
}

sw_status sw_sweep_link(sw_sweep *pass, const sw_access *access, bool *out_written) {
    sw_cell_tree tree = sw_buffer_tree(pass->cells, pass->nodes, access->arg->index);
    sw_cell_summary summary = sw_summarise_cells(tree, access->cells);
    const uint32_t grains[] = {[SW_NEAREST_WRITER] = sw_is_wide(pass->cells, access) ? UINT32_MAX : 0,
                               [SW_SAMPLED_WRITERS] = sw_span_length(access->cells) / SAMPLES,
                               [SW_ALL_WRITERS] = 0};
    query asking = {access->cells, turn_of(pass, access->task), grains[pass->round], summary.latest};
    *out_written = summary.written;
    return link_to_writers(pass, &asking, tree);
}
