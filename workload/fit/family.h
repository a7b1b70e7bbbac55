/* A workload's graphs as a function of one value: what varied and tied dimensions add to its bindings. */
#ifndef SW_WORKLOAD_FIT_FAMILY_H
#define SW_WORKLOAD_FIT_FAMILY_H

#include "slotwise/fit.h"
#include "workload/workload.h"

typedef struct sw_family {
    sw_member *members; /* as many as the workload has, as sw_family_bind last left them */
    struct sw_member_rules *rules;
    size_t count;
} sw_family;

/* Refuses a name that no input has, or that every graph already fixes, and a dimension that is left free. */
SW_MUST_USE sw_status sw_family_make(sw_pool *pool, const sw_workload *workload, const sw_fit_request *request,
                                     sw_family *out_family, sw_error *error);

/* Fails as sw_formula_evaluate does. */
SW_MUST_USE sw_status sw_family_bind(const sw_family *family, uint64_t value, sw_error *error);

#endif
