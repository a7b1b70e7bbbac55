/* An allocator that counts, and fails on request. */
#ifndef SW_TESTS_SUPPORT_ALLOCATOR_H
#define SW_TESTS_SUPPORT_ALLOCATOR_H

#include <stdatomic.h>

#include "slotwise/allocator.h"
#include "slotwise/status.h"

typedef struct test_allocator {
    sw_allocator allocator;
    atomic_size_t calls; /* allocations and reallocations */
    atomic_size_t live;  /* blocks not yet released */
    size_t fail_at;      /* the call to fail, from 1; 0 for none */
    bool keep_failing;
} test_allocator;

void test_allocator_init(test_allocator *counter);

/* Runs `attempt` with the Nth allocation failing, once and from then on, for N from 1 until a run meets no fault. Each
 * faulty run must answer SW_OUT_OF_MEMORY and leave nothing allocated; the last must succeed. */
void test_every_allocation_failure(sw_status (*attempt)(const sw_allocator *allocator, void *context), void *context);

#endif
