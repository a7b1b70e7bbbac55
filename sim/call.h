/* Calls a C function whose parameter types are known only at run time. */
#ifndef SW_SIM_CALL_H
#define SW_SIM_CALL_H

#include <ffi.h>

#include "sim/sim.h"

/* The most values that a call has beyond one for each argument. */
enum { SW_SIM_EXTRA_VALUES = 7 };

typedef struct sw_sim_caller {
    sw_sim_function *function;
    ffi_cif interface;
    bool *in_halves; /* for each argument: it is a struct that goes as two values */
} sw_sim_caller;

/* `reports` says that the function returns an int. The caller refers to `pool` and to the types. */
SW_MUST_USE sw_status sw_sim_caller_prepare(sw_pool *pool, sw_sim_function *function, bool reports,
                                            ffi_type *const *types, size_t count, sw_sim_caller *out_caller,
                                            sw_error *error);

/* Answers the function's result, or 0 if it has none. `values` is room for a pointer to each value. */
int sw_sim_caller_call(sw_sim_caller *caller, const sw_kernel_call *call, void **values);

#endif
