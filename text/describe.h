/* What the command and the report say of a heap and its buffers. */
#ifndef SW_TEXT_DESCRIBE_H
#define SW_TEXT_DESCRIBE_H

#include "slotwise/limits.h"
#include "slotwise/plan.h"

/* "at its lower bound", or "1.25 % over its lower bound". */
typedef struct sw_gap_text {
    char text[96];
} sw_gap_text;
sw_gap_text sw_describe_gap(uint64_t heap_bytes, uint64_t lower_bound);
/* The same, but says so where the bound holds only for the plan's own order. */
sw_gap_text sw_describe_plan_gap(uint64_t heap_bytes, const sw_plan_info *plan);

/* "float[1,3,224,224]", or "" for a buffer that has no type. */
typedef struct sw_type_text {
    char text[64 + SW_MAX_RANK * 22];
} sw_type_text;
sw_type_text sw_describe_type(const char *dtype, const uint64_t *shape, uint32_t rank);

#endif
