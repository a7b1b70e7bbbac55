#include "tests/support/allocator.h"

#include <stdlib.h>

#include "tests/support/check.h"

static bool must_fail(test_allocator *counter) {
    size_t call = ++counter->calls;
    return counter->fail_at != 0 && (counter->keep_failing ? call >= counter->fail_at : call == counter->fail_at);
}

static void *counted_allocate(void *context, size_t bytes) {
    test_allocator *counter = context;
    void *block = must_fail(counter) ? NULL : malloc(bytes);
    counter->live += block != NULL;
    return block;
}

static void *counted_reallocate(void *context, void *block, size_t bytes) {
    return must_fail(context) ? NULL : realloc(block, bytes);
}

static void counted_release(void *context, void *block) {
    ((test_allocator *)context)->live--;
    free(block);
}

void test_allocator_init(test_allocator *counter) {
    *counter = (test_allocator){.allocator = {counted_allocate, counted_reallocate, counted_release, counter}};
}

void test_every_allocation_failure(sw_status (*attempt)(const sw_allocator *allocator, void *context), void *context) {
    for (size_t run = 0;; run++) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.fail_at = run / 2 + 1;
        counter.keep_failing = run % 2 == 1;
        sw_status status = attempt(&counter.allocator, context);
        CHECK_EQ(counter.live, 0);
        if (counter.calls < counter.fail_at) {
            CHECK_OK(status);
            CHECK(run > 0);
            return;
        }
        CHECK_EQ(status, SW_OUT_OF_MEMORY);
    }
}
