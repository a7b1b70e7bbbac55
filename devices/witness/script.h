/* What the witness kernel does for one plan: the steps of each task, and those before and after a launch. */
#ifndef SW_WITNESS_SCRIPT_H
#define SW_WITNESS_SCRIPT_H

#include "devices/witness/cells.h"
#include "devices/witness/pattern.h"

typedef struct sw_script {
    sw_cells cells;
    SW_VECTOR(sw_witness_step) steps;
    SW_VECTOR(uint32_t) step_args; /* of each task's step, the argument that gives its address */
    /* By task, and three more: the steps after the tasks' set the starting state, and the next sum the outputs. Those
     * take the address of the block that holds the caller's buffers. */
    size_t *first_steps;
} sw_script;

/* `external_offsets` places each external in that block. What it makes lies in `pool`. */
SW_MUST_USE sw_status sw_script_make(sw_pool *pool, const sw_plan *plan, const uint64_t *external_offsets,
                                     sw_script *out_script, sw_error *error);

/* The plan with its tasks in single file: in its own order, or, if `worst`, with a task that uses heap bytes held back
 * until another that need not wait for it has written them. NULL if there is no such pair. */
SW_MUST_USE sw_status sw_script_serialise(const sw_plan *plan, bool worst, const sw_allocator *allocator,
                                          sw_plan **out_plan, sw_error *error);

#endif
