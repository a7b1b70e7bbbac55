/* The part of ONNX Runtime's C interface that the hook uses. tests/replay/runtime/declarations.c checks it against the
 * real header. */
#ifndef SW_REPLAY_ONNXRUNTIME_API_H
#define SW_REPLAY_ONNXRUNTIME_API_H

#include "slotwise/api.h"

struct OrtAllocator;
struct OrtApi;
struct OrtEnv;
struct OrtMemoryInfo;
struct OrtSessionOptions;
struct OrtStatus;

/* That of release 1.18. Later releases only append to the table and to an allocator. */
enum { SW_ORT_API_VERSION = 18 };

#define SW_ORT_CONSTANTS(X)                                                                                            \
    X(ORT_LOGGING_LEVEL_WARNING, 2)                                                                                    \
    X(ORT_SEQUENTIAL, 0)                                                                                               \
    X(OrtDeviceAllocator, 0)                                                                                           \
    X(OrtMemTypeCPUOutput, -1)

#define SW_ORT_CONSTANT(name, value) SW_##name = (value),
enum { SW_ORT_CONSTANTS(SW_ORT_CONSTANT) };

#define SW_ORT_USE_ENV_ALLOCATORS "session.use_env_allocators"

/* The name, the place in the table, the result and the parameters. An enumeration is unsigned unless it has a negative
 * member. */
#define SW_ORT_FUNCTIONS(X)                                                                                            \
    X(GetErrorMessage, 2, const char *, (const struct OrtStatus *))                                                    \
    X(CreateEnv, 3, struct OrtStatus *, (unsigned, const char *, struct OrtEnv **))                                    \
    X(SetSessionExecutionMode, 13, struct OrtStatus *, (struct OrtSessionOptions *, unsigned))                         \
    X(DisableMemPattern, 17, struct OrtStatus *, (struct OrtSessionOptions *))                                         \
    X(CreateCpuMemoryInfo, 69, struct OrtStatus *, (int, int, struct OrtMemoryInfo **))                                \
    X(GetAllocatorWithDefaultOptions, 78, struct OrtStatus *, (struct OrtAllocator **))                                \
    X(ReleaseEnv, 92, void, (struct OrtEnv *))                                                                         \
    X(ReleaseStatus, 93, void, (struct OrtStatus *))                                                                   \
    X(AddSessionConfigEntry, 130, struct OrtStatus *, (struct OrtSessionOptions *, const char *, const char *))        \
    X(RegisterAllocator, 176, struct OrtStatus *, (struct OrtEnv *, struct OrtAllocator *))                            \
    X(UnregisterAllocator, 177, struct OrtStatus *, (struct OrtEnv *, const struct OrtMemoryInfo *))

#define SW_ORT_MEMBER(name, place, result, parameters) result(*name) parameters; /* NOLINT: a declarator */
typedef struct sw_ort_functions {
    SW_ORT_FUNCTIONS(SW_ORT_MEMBER)
} sw_ort_functions;

typedef struct sw_ort_api_base {
    const struct OrtApi *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} sw_ort_api_base;

typedef struct sw_ort_allocator {
    uint32_t version;
    void *(*Alloc)(struct OrtAllocator *self, size_t bytes);
    void (*Free)(struct OrtAllocator *self, void *block);
    const struct OrtMemoryInfo *(*Info)(const struct OrtAllocator *self);
    void *(*Reserve)(struct OrtAllocator *self, size_t bytes);
    void *later_members[8]; /* optional, and NULL */
} sw_ort_allocator;

#endif
