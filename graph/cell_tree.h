/* A tree over one buffer's cells, which knows the latest writer of any range. Any range is a logarithmic number of its
 * nodes. Tasks and joins are numbered as in edges.h. */
#ifndef SW_GRAPH_CELL_TREE_H
#define SW_GRAPH_CELL_TREE_H

#include "graph/cells.h"

/* All zeros is a range that nothing has touched. */
typedef struct sw_cell_node {
    uint32_t latest;          /* of its cells' writers */
    uint32_t writers;         /* their stand-in, or SW_NONE if none has been made since the last write */
    uint32_t readers;         /* a list of tasks that read all of it; the tree's user keeps these two */
    uint32_t reader_stand_in; /* or nobody */
    bool split;               /* otherwise it has one writer, and the nodes below it mean nothing */
    bool written;             /* every cell is */
} sw_cell_node;

typedef struct sw_cell_tree {
    sw_cell_node *node;
    sw_interval cells;
} sw_cell_tree;

/* `nodes` has two for each cell of the graph, less one for each buffer. */
static inline sw_cell_tree sw_buffer_tree(const sw_cell_row *cells, sw_cell_node *nodes, uint32_t buffer) {
    const uint32_t *first = &cells->firsts[buffer];
    return (sw_cell_tree){nodes + 2 * (size_t)first[0] - buffer, {first[0], first[1]}};
}

static inline sw_cell_tree sw_lower_half(sw_cell_tree tree) {
    return (sw_cell_tree){tree.node + 1, {tree.cells.first, tree.cells.first + sw_interval_length(tree.cells) / 2}};
}

static inline sw_cell_tree sw_upper_half(sw_cell_tree tree) {
    uint32_t half = sw_interval_length(tree.cells) / 2;
    return (sw_cell_tree){tree.node + 2 * (size_t)half, {tree.cells.first + half, tree.cells.end}};
}

static inline bool sw_tree_meets(sw_cell_tree tree, sw_interval cells) {
    return cells.first < tree.cells.end && tree.cells.first < cells.end;
}

static inline bool sw_tree_within(sw_cell_tree tree, sw_interval cells) {
    return cells.first <= tree.cells.first && tree.cells.end <= cells.end;
}

typedef struct sw_cell_summary {
    uint32_t latest;
    bool written;
} sw_cell_summary;

/* `cells` must meet the tree. */
sw_cell_summary sw_summarise_cells(sw_cell_tree tree, sw_interval cells);

/* Makes the two nodes below mean something. */
static inline void sw_split_cells(sw_cell_tree tree) {
    sw_cell_node *node = tree.node;
    if (!node->split) {
        *sw_lower_half(tree).node = *sw_upper_half(tree).node =
            (sw_cell_node){.latest = node->latest, .writers = node->latest, .written = node->written};
        node->split = true;
    }
}

#endif
