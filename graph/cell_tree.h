/* A tree over one buffer's cells, which knows the latest writer of any range. */
#ifndef SW_GRAPH_CELL_TREE_H
#define SW_GRAPH_CELL_TREE_H

#include "graph/cells.h"

/* Writers are numbered from 1 in the order in which they are recorded. All zeros is a range that nothing has written.
 */
typedef struct sw_cell_node {
    uint32_t latest;
    bool mixed;   /* its cells differ; otherwise the nodes below it mean nothing */
    bool written; /* every cell is */
    /* What the tree's user has learnt about these writers. A write to any of the cells clears it. */
    bool visited;
    uint8_t last_count;
    uint32_t readers;
} sw_cell_node;

typedef struct sw_cell_tree {
    sw_cell_node *node;
    sw_span cells;
} sw_cell_tree;

/* `nodes` has two for each cell of the graph. */
static inline sw_cell_tree sw_buffer_tree(const sw_cell_row *cells, sw_cell_node *nodes, uint32_t buffer) {
    const uint32_t *first = &cells->firsts[buffer];
    return (sw_cell_tree){nodes + 2 * (size_t)first[0], {first[0], first[1]}};
}

static inline sw_cell_tree sw_lower_half(sw_cell_tree tree) {
    return (sw_cell_tree){tree.node + 1, {tree.cells.first, tree.cells.first + sw_span_length(tree.cells) / 2}};
}

static inline sw_cell_tree sw_upper_half(sw_cell_tree tree) {
    uint32_t half = sw_span_length(tree.cells) / 2;
    return (sw_cell_tree){tree.node + 2 * (size_t)half, {tree.cells.first + half, tree.cells.end}};
}

static inline bool sw_tree_meets(sw_cell_tree tree, sw_span cells) {
    return cells.first < tree.cells.end && tree.cells.first < cells.end;
}

static inline bool sw_tree_within(sw_cell_tree tree, sw_span cells) {
    return cells.first <= tree.cells.first && tree.cells.end <= cells.end;
}

typedef struct sw_cell_summary {
    uint32_t latest;
    bool written;
} sw_cell_summary;

/* In both, `cells` must meet the tree. No writer may be below one recorded before it. */
void sw_record_write(sw_cell_tree tree, sw_span cells, uint32_t writer);
sw_cell_summary sw_summarise_cells(sw_cell_tree tree, sw_span cells);

#endif
