/* The library's one entry point, what every call shares, and GPUs and their contexts. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "tests/devices/cuda/double/double.h"

enum { GPUS = 2, DEEPEST_STACK = 16 };

struct CUctx_st {
    int references;
    cu_stream default_stream;
};

double_controls cuda_double_controls = {
    .version = 13000, .arch = 90, .ruin = SW_CUDA_ERROR_LAUNCH_FAILED, .fault = SW_CUDA_ERROR_UNKNOWN};
_Thread_local bool in_destructor;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialised;
static struct CUctx_st primaries[GPUS];
static list handles;
static _Thread_local cu_context stack[DEEPEST_STACK];
static _Thread_local int depth;

void fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("CUDA double: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *zeroed(size_t bytes) {
    void *block = calloc(1, bytes + 1);
    if (block == NULL) {
        fatal("out of host memory");
    }
    return block;
}

void list_add(list *to, void *item) {
    if (to->count == to->capacity) {
        to->capacity = to->capacity * 2 + 2;
        void **items = realloc(to->items, to->capacity * sizeof *items);
        if (items == NULL) {
            fatal("out of host memory");
        }
        to->items = items;
    }
    to->items[to->count++] = item;
}

static size_t list_find(const list *in, const void *item) {
    size_t at = 0;
    while (at < in->count && in->items[at] != item) {
        at++;
    }
    return at;
}

bool list_has(const list *in, const void *item) {
    return list_find(in, item) < in->count;
}

void list_remove(list *from, const void *item) {
    size_t at = list_find(from, item);
    if (at < from->count) {
        from->items[at] = from->items[--from->count];
    }
}

void list_clear(list *emptied) {
    free(emptied->items);
    *emptied = (list){0};
}

cu_context current_context(void) {
    return depth > 0 ? stack[depth - 1] : NULL;
}

cu_stream *default_stream(void) {
    return &current_context()->default_stream;
}

cu_result begin_call(int kind) {
    if (in_destructor) {
        fatal("a user object's destructor called the driver");
    }
    pthread_mutex_lock(&lock);
    REQUIRE(initialised, NOT_INITIALIZED);
    REQUIRE(!(kind & IN_CONTEXT) || (depth > 0 && stack[depth - 1]->references > 0), INVALID_CONTEXT);
    bool counts = (kind & MAY_FAIL) && cuda_double_controls.calls_until_fault > 0;
    bool strikes = counts && cuda_double_controls.calls_until_fault == 1;
    cuda_double_controls.faults += strikes;
    if (strikes && cuda_double_controls.keep_failing) {
        wait_for_all();
        return cuda_double_controls.ruin;
    }
    return counts && --cuda_double_controls.calls_until_fault == 0 ? cuda_double_controls.fault : SW_CUDA_SUCCESS;
}

void end_call(const cu_result *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void yield_lock(void) {
    pthread_mutex_unlock(&lock);
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    pthread_mutex_lock(&lock);
}

void *make_handle(handle_kind kind, size_t bytes) {
    handle *made = zeroed(bytes);
    *made = (handle){kind, current_context()};
    list_add(&handles, made);
    cuda_double_controls.live_objects++;
    return made;
}

void kill_handle(void *made) {
    ((handle *)made)->kind = DEAD;
    cuda_double_controls.live_objects--;
}

cu_result check_handle(const void *given, handle_kind kind) {
    const handle *checked = given;
    REQUIRE(checked != NULL, INVALID_HANDLE);
    if (checked->kind != kind) {
        fatal("a handle of kind %d was used %s", kind, checked->kind == DEAD ? "after its end" : "as another kind");
    }
    REQUIRE(checked->context == current_context(), INVALID_HANDLE);
    return SW_CUDA_SUCCESS;
}

cu_result cuGetErrorName(cu_result result, const char **out) {
#define ROW(name, value) {#name, value},
    static const struct {
        const char *name;
        cu_result value;
    } constants[] = {SW_CU_CONSTANTS(ROW) LOADER_CONSTANTS(ROW)};
#undef ROW
    *out = NULL;
    for (size_t i = 0; i < SW_COUNT_OF(constants); i++) {
        if (constants[i].value == result && strncmp(constants[i].name, "CUDA_", 5) == 0) {
            *out = constants[i].name;
        }
    }
    return *out != NULL ? SW_CUDA_SUCCESS : SW_CUDA_ERROR_INVALID_VALUE;
}

cu_result cuGetErrorString(cu_result result, const char **out) {
    *out = result == SW_CUDA_ERROR_NO_DEVICE ? "the double hides its GPUs" : "refused by the double";
    return SW_CUDA_SUCCESS;
}

cu_result cuInit(unsigned flags) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(flags == 0, INVALID_VALUE);
    REQUIRE(visible == NULL || strcmp(visible, "-1") != 0, NO_DEVICE);
    pthread_mutex_lock(&lock);
    initialised = true;
    pthread_mutex_unlock(&lock);
    return SW_CUDA_SUCCESS;
}

cu_result cuDriverGetVersion(int *out) {
    *out = cuda_double_controls.version;
    return SW_CUDA_SUCCESS;
}

/* A GPU's handle is not its ordinal. */
enum { FIRST_GPU = 40 };
#define GPU_CALL(kind, gpu)                                                                                            \
    CALL(kind);                                                                                                        \
    REQUIRE((gpu) >= FIRST_GPU && (gpu) < FIRST_GPU + GPUS, INVALID_DEVICE)

cu_result cuDeviceGetCount(int *out) {
    CALL(MAY_FAIL);
    *out = GPUS;
    return SW_CUDA_SUCCESS;
}

cu_result cuDeviceGet(int *out, int ordinal) {
    GPU_CALL(MAY_FAIL, FIRST_GPU + ordinal);
    *out = FIRST_GPU + ordinal;
    return SW_CUDA_SUCCESS;
}

cu_result cuDeviceGetName(char *out, int room, int gpu) {
    GPU_CALL(MAY_FAIL, gpu);
    (void)snprintf(out, (size_t)room, "test double %d", gpu - FIRST_GPU);
    return SW_CUDA_SUCCESS;
}

cu_result cuDeviceGetAttribute(int *out, unsigned attribute, int gpu) {
    GPU_CALL(MAY_FAIL, gpu);
    const int values[] = {[SW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
                          [SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = cuda_double_controls.arch / 10,
                          [SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = cuda_double_controls.arch % 10,
                          [SW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = MOST_SHARED_BYTES};
    REQUIRE(attribute < SW_COUNT_OF(values), INVALID_VALUE);
    *out = values[attribute];
    return SW_CUDA_SUCCESS;
}

cu_result cuDeviceTotalMem(size_t *out, int gpu) {
    GPU_CALL(MAY_FAIL, gpu);
    *out = MEMORY_BYTES;
    return SW_CUDA_SUCCESS;
}

cu_result cuDevicePrimaryCtxRetain(cu_context *out, int gpu) {
    GPU_CALL(MAY_FAIL, gpu);
    *out = &primaries[gpu - FIRST_GPU];
    (*out)->references++;
    cuda_double_controls.live_objects++;
    return SW_CUDA_SUCCESS;
}

cu_result cuDevicePrimaryCtxRelease(int gpu) {
    GPU_CALL(0, gpu);
    if (primaries[gpu - FIRST_GPU].references-- == 0) {
        fatal("a primary context was released more often than retained");
    }
    cuda_double_controls.live_objects--;
    return SW_CUDA_SUCCESS;
}

cu_result cuCtxGetCurrent(cu_context *out) {
    CALL(0);
    *out = current_context();
    return SW_CUDA_SUCCESS;
}

cu_result cuCtxPushCurrent(cu_context context) {
    CALL(0);
    REQUIRE(context != NULL && depth < DEEPEST_STACK, INVALID_VALUE);
    stack[depth++] = context;
    return SW_CUDA_SUCCESS;
}

cu_result cuCtxPopCurrent(cu_context *out) {
    CALL(0);
    REQUIRE(depth > 0, INVALID_CONTEXT);
    *out = stack[--depth];
    return SW_CUDA_SUCCESS;
}

cu_result cuCtxGetDevice(int *out) {
    CALL(ORDINARY);
    *out = FIRST_GPU + (int)(current_context() - primaries);
    return SW_CUDA_SUCCESS;
}

cu_result cuCtxSynchronize(void) {
    CALL(ORDINARY);
    TRY(forbid_captures(false, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    wait_for_all();
    return SW_CUDA_SUCCESS;
}

/* From these versions on a name means another signature, which the double does not have. */
static bool has_moved(const char *name, int version) {
    static const struct {
        const char *name;
        int version;
    } moves[] = {{"cuStreamGetCaptureInfo", 12030},
                 {"cuStreamUpdateCaptureDependencies", 12030},
                 {"cuGraphAddNode", 12030},
                 {"cuCtxGetDevice", 13000},
                 {"cuCtxSynchronize", 13000}};
    for (size_t i = 0; i < SW_COUNT_OF(moves); i++) {
        if (strcmp(name, moves[i].name) == 0) {
            return version >= moves[i].version;
        }
    }
    return false;
}

SW_API cu_get_proc_address cuGetProcAddress_v2;

cu_result cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, unsigned *out_found) {
#define ROW(call, since, parameters) {#call, since, (void (*)(void))(call)},
    static const struct {
        const char *name;
        int since;
        void (*call)(void);
    } calls[] = {SW_CU_CALLS(ROW) LOADER_CALLS(ROW)};
#undef ROW
    REQUIRE(!cuda_double_controls.is_stub, STUB_LIBRARY);
    REQUIRE(version <= cuda_double_controls.version && flags <= SW_CU_GET_PROC_ADDRESS_LEGACY_STREAM, INVALID_VALUE);
    *out = NULL;
    for (size_t i = 0; i < SW_COUNT_OF(calls); i++) {
        if (strcmp(name, calls[i].name) == 0 && version >= calls[i].since && !has_moved(name, version)) {
            memcpy(out, &calls[i].call, sizeof *out);
        }
    }
    if (out_found != NULL) {
        *out_found = *out == NULL;
    }
    return SW_CUDA_SUCCESS;
}
