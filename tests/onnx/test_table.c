/* What the operator table tells a caller. */
#include <string.h>

#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "tests/support/check.h"

enum { FLOAT = 1, INT64 = 7 };

static sw_onnx_operator operator_named(const char *name) {
    sw_onnx_operator op = {0};
    for (uint32_t i = 0; op.name == NULL || strcmp(op.name, name) != 0; i++) {
        CHECK(sw_onnx_operator_info(i, &op));
    }
    return op;
}

TEST(an_operator_says_what_it_may_share_and_where_it_runs) {
    sw_onnx_operator relu = operator_named("Relu");
    CHECK(!relu.view && relu.overwrites == 1 && (relu.run_types >> FLOAT & 1) == 1);
    CHECK(operator_named("Reshape").view);
    CHECK_EQ(operator_named("MatMul").overwrites, 0);
}

TEST(exactly_the_operators_with_run_types_have_a_kernel) {
    sw_device *device;
    sw_onnx_operator op;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    CHECK_OK(sw_onnx_add_kernels(device, &test_error));
    for (uint32_t i = 0; sw_onnx_operator_info(i, &op); i++) {
        CHECK_EQ(sw_device_find_kernel(device, op.name) != NULL, op.run_types != 0);
    }
    sw_device_release(device);
}

TEST(types_have_the_standards_names) {
    CHECK_TEXT(sw_onnx_dtype_name(FLOAT), "float");
    CHECK_TEXT(sw_onnx_dtype_name(INT64), "int64");
    CHECK(sw_onnx_dtype_name(0) == NULL && sw_onnx_dtype_name(UINT32_MAX) == NULL);
}
