/* ONNX Runtime's wheel keeps its C interface to itself, and shows it only to a library of custom operators. This is
 * such a library's entry point. It adds no operator, and keeps the interface for slotwise.onnxruntime to read. */
#include "slotwise/api.h"

SW_API const void *sw_python_ort_api_base;

SW_API void *RegisterCustomOps(void *session_options, const void *api_base);

void *RegisterCustomOps(void *session_options, const void *api_base) {
    (void)session_options;
    sw_python_ort_api_base = api_base;
    return NULL;
}
