/* Our declarations of OpenCL against the real header. */
#include "tests/devices/opencl/loader_api.h"
#include "tests/support/check.h"

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <CL/cl_ext.h>

/* Nothing is called, so nothing needs linking. */
#define HAS_TYPE(name, result, parameters) __builtin_types_compatible_p(__typeof__(name), result parameters)

TEST(every_call_has_the_headers_type) {
#define CHECK_CALL(result, name, parameters) CHECK(HAS_TYPE(name, result, parameters) && #name[0] != '\0');
    LOADER_CALLS(CHECK_CALL)
    CHECK(!HAS_TYPE(clFlush, ocl_result, (ocl_event)));
    CHECK(!HAS_TYPE(clSVMAlloc, void *, (ocl_context, uint32_t, size_t, uint32_t)));
}

TEST(every_constant_has_the_headers_value) {
#define CHECK_CONSTANT(name, value) test_equal(__FILE__, __LINE__, #name, (uint64_t)SW_##name, (uint64_t)(name));
    SW_CL_ERRORS(CHECK_CONSTANT)
    SW_CL_CONSTANTS(CHECK_CONSTANT)
    LOADER_CONSTANTS(CHECK_CONSTANT)
    CHECK_EQ(SW_CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_ALL);
}
#else
TEST(the_header_is_there) {
    test_skip("CL/cl.h is not installed");
}
#endif
