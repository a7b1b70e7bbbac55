/* The scheduler region: what a launch counts and queues. Each launch resets it. */
#ifndef SW_ABI_SCHEDULER_H
#define SW_ABI_SCHEDULER_H

#include "slotwise/api.h"

/* Offsets from the region's start of two arrays of uint32_t, each with one entry for every node: a task
 * or a join. */
typedef struct sw_scheduler_layout {
    uint64_t waiting; /* by node: the predecessors that have not finished */
    uint64_t ready;   /* nodes; each enters once, so this cannot overflow */
    uint64_t bytes;
} sw_scheduler_layout;

static inline sw_scheduler_layout sw_scheduler_lay_out(uint32_t node_count) {
    uint64_t array_bytes = (uint64_t)node_count * sizeof(uint32_t);
    sw_scheduler_layout layout = {0, 0, 0};
    layout.ready = layout.waiting + array_bytes;
    layout.bytes = layout.ready + array_bytes;
    return layout;
}

static inline uint64_t sw_scheduler_bytes(uint32_t node_count) {
    return sw_scheduler_lay_out(node_count).bytes;
}

#endif
