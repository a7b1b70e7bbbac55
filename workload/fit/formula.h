/* A dimension as arithmetic on others: + - * / on whole numbers and names, with the usual precedence. */
#ifndef SW_WORKLOAD_FIT_FORMULA_H
#define SW_WORKLOAD_FIT_FORMULA_H

#include "base/pool.h"
#include "slotwise/graph.h"
#include "slotwise/status.h"

typedef SW_VECTOR(struct sw_factor) sw_formula;

/* The index of that name, or SW_NONE. */
uint32_t sw_find_dim(const sw_dim *dims, size_t count, const char *name);

/* The text may use the names of `dims`, which are then known by their positions. `*out_formula` starts empty. */
SW_MUST_USE sw_status sw_formula_read(sw_pool *pool, const char *text, const sw_dim *dims, size_t dim_count,
                                      sw_formula *out_formula, sw_error *error);

/* Sets the value of `result`. Fails with SW_INVALID_ARGUMENT if that is negative or divides by 0, and with
 * SW_CAPACITY_EXCEEDED on overflow. */
SW_MUST_USE sw_status sw_formula_evaluate(const sw_formula *formula, const sw_dim *dims, sw_dim *result,
                                          sw_error *error);

#endif
