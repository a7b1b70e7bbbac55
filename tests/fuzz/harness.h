/* What the fuzz targets share. Calls that they make report to `test_error`. */
#ifndef SW_TESTS_FUZZ_HARNESS_H
#define SW_TESTS_FUZZ_HARNESS_H

#include "slotwise/onnx.h"
#include "tests/fuzz/targets.h"
#include "tests/support/check.h"

/* A small input may rightly ask for much memory; refusing it keeps runs quick, and exercises the failure paths. There
 * is one budget, which each call starts again. */
const sw_allocator *fuzz_budget(size_t bytes);

/* Whether the status is SW_OK. A refusal must carry its status and a message. */
bool fuzz_accepted(sw_status status);

/* Gives the model's symbolic dimensions values below 5. They live until the next call. */
sw_bindings fuzz_bindings(const sw_onnx_model *model, size_t choice);

#endif
