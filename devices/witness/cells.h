/* Cuts the memory that a plan uses into cells (pattern.h). Space 0 is the heap, and space N + 1 is external N. */
#ifndef SW_WITNESS_CELLS_H
#define SW_WITNESS_CELLS_H

#include "base/error.h"
#include "base/sort.h"
#include "slotwise/plan.h"

enum { SW_HEAP_SPACE = 0 };

typedef struct sw_cells {
    const sw_graph *graph;
    const sw_graph_info *info;
    const sw_placement *placements;
    uint32_t *spaces;     /* by buffer; SW_NONE for one of the caller's that no launch needs */
    uint32_t *first_cuts; /* by space, and one more */
    SW_VECTOR(uint64_t) cuts;

    /* What keeps the cost linear where many tasks each take many cells of the caller's buffers. */
    uint32_t most_checked; /* cells of one read, half from each end */
    /* Usually empty. Otherwise nothing of those buffers is checked, and a cell is written only by its last writer. Each
     * is a run of cells, as first << 32 | end, under that writer's number among the arguments that write such buffers.
     */
    SW_VECTOR(sw_keyed) last_writes;
} sw_cells;

/* The cells that lie wholly within a range of a buffer. */
typedef struct sw_cell_run {
    uint32_t space;
    uint32_t first;
    uint32_t end;
    uint64_t position; /* of the range in its space */
} sw_cell_run;

/* What it makes lies in `pool`. */
SW_MUST_USE sw_status sw_cells_make(sw_pool *pool, const sw_plan *plan, sw_cells *out_cells, sw_error *error);

sw_cell_run sw_cells_within(const sw_cells *cells, uint32_t buffer, uint64_t offset, uint64_t bytes);

/* The argument, of those that `out` may view or overwrite, that has its address; or NULL. */
const sw_arg *sw_cells_source_in_place(const sw_cells *cells, const sw_task *task, const sw_arg *out);

/* Whether `out` runs into one of the sources that it may overlap, from as far below as it must. */
bool sw_cells_may_overlap(const sw_cells *cells, const sw_arg *out, const sw_arg *source);

/* Whether the task stores through the argument, which a view at its source's address does not. */
bool sw_cells_writes(const sw_cells *cells, const sw_task *task, const sw_arg *arg);

#endif
