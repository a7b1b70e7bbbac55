/* What a kernel is given, in the terms that graphs and devices share. */
#ifndef SLOTWISE_ARGUMENT_H
#define SLOTWISE_ARGUMENT_H

#include "slotwise/geometry.h"

SW_BEGIN_DECLS

typedef enum sw_arg_kind {
    SW_ARG_IN = 0,
    SW_ARG_OUT = 1,
    SW_ARG_INOUT = 2,
    SW_ARG_SCRATCH = 3, /* `bytes` of workspace: a temp that lives for this task alone */
    SW_ARG_I32 = 4,
    SW_ARG_I64 = 5,
    SW_ARG_U64 = 6,
    SW_ARG_F32 = 7,
    SW_ARG_F64 = 8,
    SW_ARG_BLOB = 9,      /* `bytes` bytes passed by value */
    SW_ARG_SCALAR = 10,   /* the graph's scalar `index`, given at each launch */
    SW_ARG_PARAMETER = 11 /* in a Definition: the value that each call passes for parameter `index` */
} sw_arg_kind;

static inline bool sw_arg_is_buffer(sw_arg_kind kind) {
    return kind <= SW_ARG_SCRATCH;
}

/* The size of a literal, SW_ARG_I32 to SW_ARG_F64; 0 for any other kind. */
static inline uint32_t sw_arg_literal_bytes(sw_arg_kind kind) {
    if (kind == SW_ARG_I32 || kind == SW_ARG_F32) {
        return 4;
    }
    return kind == SW_ARG_I64 || kind == SW_ARG_U64 || kind == SW_ARG_F64 ? 8 : 0;
}

SW_END_DECLS

#endif
