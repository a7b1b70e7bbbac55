/* Compiles only if replay/onnxruntime/api.h agrees with ONNX Runtime's own header. */
#if defined(REQUIRE_RUNTIME) || __has_include(<onnxruntime_c_api.h>)
#include <onnxruntime_c_api.h>
#include <onnxruntime_session_options_config_keys.h>
#include <string.h>

#include "replay/onnxruntime/api.h"

#define SAME_TYPE(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))

#define CHECK_CONSTANT(name, value) _Static_assert((name) == (value), #name);
SW_ORT_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FUNCTION(name, place, result, parameters)                                                                \
    _Static_assert(offsetof(OrtApi, name) == (place) * sizeof(void *), #name);                                         \
    _Static_assert(SAME_TYPE(((OrtApi *)0)->name, ((sw_ort_functions *)0)->name), #name);
SW_ORT_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_MEMBER(theirs, ours, name)                                                                               \
    _Static_assert(offsetof(theirs, name) == offsetof(ours, name), #name);                                             \
    _Static_assert(SAME_TYPE(((theirs *)0)->name, ((ours *)0)->name), #name)
CHECK_MEMBER(OrtApiBase, sw_ort_api_base, GetApi);
CHECK_MEMBER(OrtApiBase, sw_ort_api_base, GetVersionString);
CHECK_MEMBER(OrtAllocator, sw_ort_allocator, version);
CHECK_MEMBER(OrtAllocator, sw_ort_allocator, Alloc);
CHECK_MEMBER(OrtAllocator, sw_ort_allocator, Free);
CHECK_MEMBER(OrtAllocator, sw_ort_allocator, Info);
CHECK_MEMBER(OrtAllocator, sw_ort_allocator, Reserve);
_Static_assert(sizeof(OrtAllocator) <= sizeof(sw_ort_allocator), "later_members");
_Static_assert(SW_ORT_API_VERSION <= ORT_API_VERSION, "SW_ORT_API_VERSION");

int main(void) {
    return strcmp(kOrtSessionOptionsConfigUseEnvAllocators, SW_ORT_USE_ENV_ALLOCATORS) != 0;
}
#else
extern int onnxruntime_headers_are_missing;
#endif
