/* Splits a packed problem into parts that can be improved one by one. Blocks that are live throughout go to the bottom,
 * where they hinder nothing. The rest falls apart at each moment that no block outlives. */
#ifndef SW_SIZING_PACK_PROBLEM_PARTS_H
#define SW_SIZING_PACK_PROBLEM_PARTS_H

#include "sizing/pack/problem/job.h"

typedef struct sw_part {
    uint32_t first_member;
    uint32_t member_count;
    uint64_t height; /* with the base */
    uint32_t recipes_tried;
} sw_part;

typedef struct sw_parts {
    uint64_t base;     /* the height of the blocks at the bottom */
    sw_keyed *members; /* values are blocks, part by part */
    SW_VECTOR(sw_part) list;
} sw_parts;

/* Both answer false when memory runs out. */

/* May rearrange the job's packing, at the same height or lower. */
SW_MUST_USE bool sw_parts_split(sw_job *whole, sw_parts *out_parts);

/* Makes a job of one part, in `pool`, with heights counted from the base. Its steps and generator are the whole's. */
SW_MUST_USE bool sw_part_open(sw_pool *pool, const sw_job *whole, const sw_parts *parts, const sw_part *part,
                              sw_job *out_job);

/* Takes back what the part's job has found and spent. */
void sw_part_close(sw_job *whole, const sw_parts *parts, sw_part *part, const sw_job *job);

#endif
