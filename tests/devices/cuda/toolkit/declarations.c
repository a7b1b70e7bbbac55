/* Compiles only if every declaration of ours agrees with the toolkit's. test_toolkit.py compiles it. */
#include "tests/devices/cuda/loader_api.h"

#if __has_include(<cudaTypedefs.h>) || defined(REQUIRE_TOOLKIT)
#include <cudaTypedefs.h>

#define SAME_TYPE(ours, theirs) _Static_assert(__builtin_types_compatible_p(ours, theirs), #theirs " differs");

#define CHECK_CONSTANT(name, value) _Static_assert((long)(name) == (value), #name " differs");
SW_CU_CONSTANTS(CHECK_CONSTANT)
LOADER_CONSTANTS(CHECK_CONSTANT)

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CHECK_CALL(name, version, parameters) SAME_TYPE(cu_result(*) parameters, PFN_##name##_v##version)
SW_CU_CALLS(CHECK_CALL)
LOADER_CALLS(CHECK_CALL)
SAME_TYPE(cu_get_proc_address *, PFN_cuGetProcAddress_v12000)
SAME_TYPE(cu_get_proc_address, __typeof__(cuGetProcAddress_v2))

#define SAME_FIELD(ours, theirs)                                                                                       \
    SW_STATIC_ASSERT(offsetof(cu_conditional_params, ours) == offsetof(CUgraphNodeParams, theirs));                    \
    SAME_TYPE(__typeof__(((cu_conditional_params *)0)->ours), __typeof__(((CUgraphNodeParams *)0)->theirs))
SAME_FIELD(node_type, type)
SAME_FIELD(reserved0, reserved0)
SAME_FIELD(handle, conditional.handle)
SAME_FIELD(type, conditional.type)
SAME_FIELD(body_count, conditional.size)
SAME_FIELD(bodies, conditional.phGraph_out)
SAME_FIELD(context, conditional.ctx)
SW_STATIC_ASSERT(sizeof(cu_conditional_params) == sizeof(CUgraphNodeParams));
SW_STATIC_ASSERT(_Alignof(cu_conditional_params) == _Alignof(CUgraphNodeParams));

/* Pointers cannot be compared at compile time, so this makes integers of both. */
#define cu_stream long
#define CUstream long
SW_STATIC_ASSERT(SW_CU_STREAM_LEGACY == CU_STREAM_LEGACY);
#endif
