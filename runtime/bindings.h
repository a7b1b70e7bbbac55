/* A slot's bound names, what each registered graph does with them, and the rules for sharing their bytes. */
#ifndef SW_RUNTIME_BINDINGS_H
#define SW_RUNTIME_BINDINGS_H

#include "base/table.h"
#include "runtime/ranges.h"
#include "slotwise/graph.h"

/* One of the caller's buffers in one registered plan. */
typedef struct sw_use {
    const sw_buffer *buffer;
    const char *graph_name;
    uint64_t generation; /* of the callable */
    bool written;        /* it is an output, or a task writes it */
    uint32_t binding;    /* SW_NONE if each launch gives its address */
    struct sw_use *next; /* of that binding */
} sw_use;

typedef struct sw_binding {
    const char *name;
    void *address;
    uint64_t bytes;
    bool holds_state; /* it was bound as a state buffer */
    sw_use *uses;
} sw_binding;

/* All zeros is an empty table. */
typedef struct sw_binding_table {
    SW_VECTOR(sw_binding) all;
    sw_table names;
    sw_table constants;       /* by sw_constant_key */
    sw_table named_constants; /* by sw_named_constant_key */
    sw_ranges ranges; /* by the same index: the most bytes that a graph declares, or those bound if none uses it */
    uint64_t version; /* changes whenever an answer of sw_binding_table_check might */
} sw_binding_table;

/* Accepts the same block again, and refuses another with SW_INVALID_STATE. */
SW_MUST_USE sw_status sw_binding_table_add(sw_pool *pool, sw_binding_table *table, const sw_buffer *buffer,
                                           void *address, uint64_t bytes, sw_error *error);

/* For a buffer that has a key. One that is already bound under this name keeps its block. */
SW_MUST_USE sw_status sw_binding_table_add_constant(sw_pool *pool, sw_binding_table *table, const sw_buffer *constant,
                                                    void *address, uint64_t bytes, sw_error *error);

/* The binding that serves the buffer, or SW_NONE. */
uint32_t sw_binding_table_find(const sw_binding_table *table, const sw_buffer *buffer);

/* Enters the bound ones among a plan's uses, which must stay in place until they are detached. Fails with
 * SW_INVALID_ARGUMENT, and enters none, if one conflicts with another of them or with an earlier plan's. */
SW_MUST_USE sw_status sw_binding_table_attach(sw_binding_table *table, sw_use *uses, uint32_t count, sw_error *error);
void sw_binding_table_detach(sw_binding_table *table, const sw_use *uses, uint32_t count);

/* Checks a use at `address` against every binding. `out_clear` gets a range around it, anywhere in which it would pass
 * too. The buffer is not empty. */
SW_MUST_USE sw_status sw_binding_table_check(const sw_binding_table *table, const sw_use *use, uint64_t address,
                                             sw_range *out_clear, sw_error *error);

/* Describes two overlapping uses, of which one is written. Answers SW_INVALID_ARGUMENT. */
SW_MUST_USE sw_status sw_refuse_overlap(const sw_use *use, const sw_use *other, sw_error *error);

#endif
