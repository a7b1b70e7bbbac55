/* The caller's buffers of several plans, one for each name and constant, in one sparse block. */
#ifndef SW_WITNESS_BUFFERS_H
#define SW_WITNESS_BUFFERS_H

#include "base/error.h"
#include "base/table.h"
#include "slotwise/slot.h"

typedef struct sw_named_buffer {
    const sw_buffer *buffer; /* in the first plan that has it */
    uint64_t bytes;          /* the most that any plan declares */
    uint64_t offset;
    bool in_payload;
} sw_named_buffer;

typedef struct sw_buffer_block {
    SW_VECTOR(sw_named_buffer) buffers;
    sw_table by_key;
    void *address;
} sw_buffer_block;

/* Allocates the block, which the caller frees even after a failure, and binds all but the first inputs and outputs. */
SW_MUST_USE sw_status sw_buffer_block_bind(sw_pool *pool, sw_device *device, sw_slot *slot, sw_plan *const *plans,
                                           size_t plan_count, sw_buffer_block *block, sw_error *error);

/* One graph's launch arguments, and the offset of each of its externals. They lie in `pool`. */
SW_MUST_USE sw_status sw_buffer_block_args(sw_pool *pool, const sw_buffer_block *block, const sw_graph *graph,
                                           sw_launch_args *out_args, uint64_t **out_offsets, sw_error *error);

#endif
