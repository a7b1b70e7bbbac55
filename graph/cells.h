/* The buffers lie end to end in one row of cells, cut wherever a range starts or ends. Most buffers are one cell. */
#ifndef SW_GRAPH_CELLS_H
#define SW_GRAPH_CELLS_H

#include "base/index_set.h"
#include "graph/graph.h"

/* An argument that touches bytes. The sweeps of hazards.c fill in the last two fields, backward and forward. */
typedef struct sw_access {
    const sw_arg *arg;
    uint32_t task;
    sw_span cells;
    bool continues_run[2]; /* a write that follows the writer of the cell before it */
    bool deferred[2];      /* a read whose edges are left to wide_reads.c */
} sw_access;

typedef struct sw_cell_row {
    SW_VECTOR(sw_access) accesses; /* in task order */
    uint32_t *firsts;              /* each buffer's first cell, and then the count of all */
} sw_cell_row;

/* False when memory runs out. */
SW_MUST_USE bool sw_cut_into_cells(sw_pool *pool, const sw_graph *graph, sw_cell_row *out_cells);

/* One pass over the accesses. Between two breaks lies a run, in which each cell's writer happens before the next
 * cell's, so one edge serves them all. Without that, a cache that is filled slice by slice and read at every step would
 * have quadratically many. */
typedef struct sw_sweep {
    const sw_cell_row *cells;
    bool forward;
    sw_index_set breaks;
    size_t linked;
    size_t recorded;
} sw_sweep;

/* Gives each access twice, and then NULL: to be linked, and later to be recorded, as a task's writes count only from
 * the next task on. */
sw_access *sw_sweep_next(sw_sweep *sweep, bool *out_record);

void sw_sweep_update_breaks(sw_sweep *sweep, const sw_access *write);

#endif
