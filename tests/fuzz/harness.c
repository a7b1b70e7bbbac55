#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"

enum { MOST_DIMS = 16 };

static size_t memory_left;

void fuzz_fail(const char *condition) {
    (void)fprintf(stderr, "broken promise: %s (latest error: %s)\n", condition, test_error.message);
    abort();
}

static void *budget_reallocate(void *context, void *block, size_t bytes) {
    (void)context;
    if (bytes > memory_left) {
        return NULL;
    }
    memory_left -= bytes;
    return realloc(block, bytes);
}

static void *budget_allocate(void *context, size_t bytes) {
    return budget_reallocate(context, NULL, bytes);
}

static void budget_release(void *context, void *block) {
    (void)context;
    free(block);
}

const sw_allocator *fuzz_budget(size_t bytes) {
    static const sw_allocator allocator = {budget_allocate, budget_reallocate, budget_release, NULL};
    memory_left = bytes;
    return &allocator;
}

bool fuzz_accepted(sw_status status) {
    FUZZ_REQUIRE(status == SW_OK || (test_error.status == status && test_error.message[0] != '\0'));
    return status == SW_OK;
}

sw_bindings fuzz_bindings(const sw_onnx_model *model, size_t choice) {
    static sw_dim dims[MOST_DIMS];
    sw_bindings bindings = {.struct_size = sizeof bindings, .dims = dims};
    const char *const *names = sw_onnx_dim_names(model, &bindings.dim_count);
    bindings.dim_count = SW_MIN(bindings.dim_count, MOST_DIMS);
    for (uint32_t i = 0; i < bindings.dim_count; i++) {
        dims[i] = (sw_dim){names[i], (choice + i) % 5};
    }
    return bindings;
}
