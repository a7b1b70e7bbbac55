/* The buffers lie end to end in one row of cells, cut wherever a range starts or ends. Most buffers are one cell. */
#ifndef SW_GRAPH_CELLS_H
#define SW_GRAPH_CELLS_H

#include "graph/graph.h"

/* An argument that touches bytes. */
typedef struct sw_access {
    const sw_arg *arg;
    uint32_t task;
    sw_interval cells;
} sw_access;

typedef struct sw_cell_row {
    SW_VECTOR(sw_access) accesses; /* in task order */
    uint32_t *firsts;              /* each buffer's first cell, and then the count of all */
} sw_cell_row;

/* False when memory runs out. */
SW_MUST_USE bool sw_cut_into_cells(sw_pool *pool, const sw_graph *graph, sw_cell_row *out_cells);

#endif
