/* Modules and kernel launches. Of PTX it reads the versions and each entry's parameters, bounds and shared
 * variables; the entry's host build runs. */
#include <stdio.h>

#include "base/checked.h"
#include "tests/devices/cuda/double/double.h"

enum { NAME_BYTES = 64, PLAIN_SHARED_BYTES = 48 << 10, MOST_THREADS = 1024 };

struct CUmod_st {
    handle handle;
    list functions;
};

struct CUfunc_st {
    cu_module module;
    char name[NAME_BYTES];
    host_build *body;
    kernel_args layout;
    bool loaded;
    int static_shared;
    int shared_allowance;
    int registers; /* its .maxnreg stands in for what a compiler would choose */
    int bound[3], block[3], cluster[3];
    bool needs_cluster;
    int non_portable;
};

_Thread_local uint32_t kernel_lane, kernel_lanes;

static long number_after(const char *text, const char *key, const char **out_end) {
    const char *at = strstr(text, key);
    return at != NULL ? strtol(at + strlen(key), (char **)out_end, 10) : -1;
}

/* One parameter is ".param .u32 name" or ".param .align 8 .b8 name[40]". */
static void read_param(const char *at, kernel_args *layout) {
    bool is_array = strncmp(at, ".param .align", 13) == 0;
    size_t bytes = (size_t)(is_array ? number_after(at, "[", NULL) : strtol(at + strlen(".param .u"), NULL, 10) / 8);
    size_t alignment = is_array ? (size_t)number_after(at, ".align", NULL) : bytes;
    if (layout->count == MOST_PARAMS || alignment == 0) {
        fatal("cannot read a kernel's parameter %zu", layout->count);
    }
    layout->offsets[layout->count] = (layout->bytes + alignment - 1) / alignment * alignment;
    layout->sizes[layout->count] = bytes;
    layout->bytes = layout->offsets[layout->count++] + bytes;
}

/* Up to three numbers after a directive that stands between an entry's parameters and its body. */
static bool read_directive(const char *at, const char *directive, int *numbers, int count) {
    const char *found = memmem(at, strcspn(at, "{"), directive, strlen(directive));
    char *next = found != NULL ? (char *)found + strlen(directive) : NULL;
    for (int i = 0; found != NULL && i < count; i++) {
        numbers[i] = i == 0 || *next == ',' ? (int)strtol(next + (i > 0), &next, 10) : 1;
    }
    return found != NULL;
}

static int most_threads(cu_function function) {
    const int *extent = function->block[0] != 0 ? function->block : function->bound;
    int most = extent[0] != 0 ? SW_MIN(extent[0] * extent[1] * extent[2], MOST_THREADS) : MOST_THREADS;
    int warps_in_a_quarter = 16384 / ((function->registers + 7) / 8 * 256);
    return SW_MIN(most, warps_in_a_quarter * 4 * 32);
}

static bool suits_bounds(cu_function function, const unsigned grid[3], const unsigned block[3]) {
    const int *cluster = function->cluster;
    bool suits = (uint64_t)block[0] * block[1] * block[2] <= (uint64_t)most_threads(function) &&
                 cluster[0] * cluster[1] * cluster[2] <= (function->non_portable ? 16 : 8) &&
                 (cluster[0] != 0 || !function->needs_cluster);
    for (int axis = 0; axis < 3; axis++) {
        suits &= function->block[axis] == 0 || block[axis] == (unsigned)function->block[axis];
        suits &= cluster[axis] == 0 || grid[axis] % (unsigned)cluster[axis] == 0;
    }
    return suits;
}

static const char *end_of_body(const char *at) {
    at += strcspn(at, "{");
    for (int depth = 0; *at != '\0'; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0) {
            break;
        }
    }
    return at;
}

static bool mentions(const char *from, const char *to, const char *name, size_t length) {
    for (const char *at = from; (at = memmem(at, (size_t)(to - at), name, length)) != NULL; at++) {
        if (strchr(" \t,[", at[-1]) != NULL && strchr(" \t,[]+;", at[length]) != NULL) {
            return true;
        }
    }
    return false;
}

/* Adds up the shared variables that the entry declares, and the module's that it names. One is
 * ".shared .align 8 .b8 name[40];" or ".shared .u32 name;". The dynamic one has "[]". */
static int read_static_shared(const char *ptx, const char *entry) {
    const char *end = end_of_body(entry);
    const char *first_entry = strstr(ptx, ".entry ");
    long total = 0;
    for (const char *at = ptx; (at = strstr(at, ".shared .")) != NULL && at < end; at++) {
        char *type = (char *)at + strlen(".shared ");
        long alignment = strncmp(type, ".align", 6) == 0 ? strtol(type + 6, &type, 10) : 0;
        char *name;
        long bytes = strtol(type + strcspn(type, "0123456789"), &name, 10) / 8;
        alignment = SW_MAX(SW_MAX(alignment, bytes), 1);
        name += strspn(name, " \t");
        size_t length = strcspn(name, "[;");
        bytes *= name[length] == '[' ? strtol(name + length + 1, NULL, 10) : 1;
        if (bytes > 0 && (at > entry || (at < first_entry && mentions(entry, end, name, length)))) {
            total = (total + alignment - 1) / alignment * alignment + bytes;
        }
    }
    return (int)total;
}

static cu_function read_entry(cu_module module, const char *ptx, const char *at) {
    cu_function function = zeroed(sizeof *function);
    *function = (struct CUfunc_st){.module = module, .static_shared = read_static_shared(ptx, at), .registers = 32};
    function->shared_allowance = PLAIN_SHARED_BYTES - function->static_shared;
    (void)snprintf(function->name, sizeof function->name, "%.*s", (int)strcspn(at, "("), at);
    function->body = find_host_build(function->name);
    const char *end = at + strcspn(at, ")");
    read_directive(end, ".maxnreg", &function->registers, 1);
    read_directive(end, ".maxntid", function->bound, 3);
    read_directive(end, ".reqntid", function->block, 3);
    read_directive(end, ".reqnctapercluster", function->cluster, 3);
    function->needs_cluster = read_directive(end, ".explicitcluster", NULL, 0);
    while ((at = strstr(at + 1, ".param ")) != NULL && at < end) {
        read_param(at, &function->layout);
    }
    return function;
}

static cu_result check_ptx(const char *ptx, const char **out_log) {
    int driver = cuda_double_controls.version;
    const char *minor = ".";
    long major = number_after(ptx, ".version ", &minor);
    const char *suffix = "";
    long target = number_after(ptx, "\n.target sm_", &suffix);
    int arch = cuda_double_controls.arch;
    *out_log = "line 1: this is not PTX";
    REQUIRE(major >= 0 && *minor == '.' && target >= 0, INVALID_PTX);
    *out_log = "its .version is too new";
    /* CUDA 12.x reads ISA 8.x. */
    REQUIRE((major + 4) * 1000 + strtol(minor + 1, NULL, 10) * 10 <= driver, UNSUPPORTED_PTX_VERSION);
    /* The compiler refuses these, so the error is the same as for bad text. */
    *out_log = "its .target is too new";
    REQUIRE(target <= arch, INVALID_PTX);
    *out_log = "its .target is for another GPU only";
    REQUIRE(*suffix == 'a' ? target == arch : *suffix != 'f' || target / 10 == arch / 10, INVALID_PTX);
    *out_log = "an entry has too much static shared memory";
    for (const char *at = ptx; (at = strstr(at + 1, ".entry ")) != NULL;) {
        REQUIRE(read_static_shared(ptx, at) <= PLAIN_SHARED_BYTES, INVALID_PTX);
    }
    *out_log = "cudaGraphSetConditional is unresolved";
    REQUIRE(driver >= SW_CUDA_12_4 || strstr(ptx, "cudaGraphSetConditional") == NULL, INVALID_PTX);
    return SW_CUDA_SUCCESS;
}

/* Drivers before 12.3 cannot load during a capture, whatever the thread's mode. */
static cu_result check_loading(void) {
    return forbid_captures(false, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

cu_result cuModuleLoadDataEx(cu_module *out, const void *image, unsigned count, unsigned *options, void **values) {
    CALL(ORDINARY);
    TRY(check_loading());
    const char *log;
    cu_result result = check_ptx(image, &log);
    if (result != SW_CUDA_SUCCESS) {
        if (count == 2 && options[0] == SW_CU_JIT_ERROR_LOG_BUFFER &&
            options[1] == SW_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
            (void)snprintf(values[0], (uintptr_t)values[1], "%s", log);
        }
        return result;
    }
    *out = make_handle(MODULE, sizeof **out);
    for (const char *at = image; (at = strstr(at, ".entry ")) != NULL;) {
        at += strlen(".entry ");
        list_add(&(*out)->functions, read_entry(*out, image, at));
    }
    return SW_CUDA_SUCCESS;
}

cu_result cuModuleUnload(cu_module module) {
    CALL(IN_CONTEXT);
    TRY(check_handle(module, MODULE));
    TRY(check_unsafe());
    kill_handle(module);
    return SW_CUDA_SUCCESS;
}

cu_result cuModuleGetFunction(cu_function *out, cu_module module, const char *name) {
    CALL(ORDINARY);
    TRY(check_handle(module, MODULE));
    for (size_t i = 0; i < module->functions.count; i++) {
        cu_function function = module->functions.items[i];
        if (strcmp(function->name, name) == 0) {
            *out = function;
            return SW_CUDA_SUCCESS;
        }
    }
    return SW_CUDA_ERROR_NOT_FOUND;
}

static cu_result load(cu_function function) {
    REQUIRE(function != NULL, INVALID_HANDLE);
    TRY(check_handle(function->module, MODULE));
    TRY(function->loaded ? SW_CUDA_SUCCESS : check_loading());
    function->loaded = true;
    return SW_CUDA_SUCCESS;
}

cu_result cuFuncLoad(cu_function function) {
    CALL(ORDINARY);
    return load(function);
}

cu_result cuFuncGetAttribute(int *out, unsigned attribute, cu_function function) {
    CALL(ORDINARY);
    TRY(load(function));
    const int values[] = {[SW_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = most_threads(function),
                          [SW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = function->static_shared,
                          [SW_CU_FUNC_ATTRIBUTE_NUM_REGS] = function->registers,
                          [SW_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = function->needs_cluster,
                          [SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = function->cluster[0],
                          [SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = function->cluster[1],
                          [SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = function->cluster[2],
                          [SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = function->non_portable,
                          [SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->shared_allowance};
    REQUIRE(attribute < SW_COUNT_OF(values), INVALID_VALUE);
    *out = values[attribute];
    return SW_CUDA_SUCCESS;
}

cu_result cuFuncSetAttribute(cu_function function, unsigned attribute, int value) {
    CALL(ORDINARY);
    TRY(load(function));
    TRY(check_unsafe());
    if (attribute == SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
        function->non_portable = value;
        return SW_CUDA_SUCCESS;
    }
    REQUIRE(attribute == SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                value <= MOST_SHARED_BYTES - function->static_shared,
            INVALID_VALUE);
    function->shared_allowance = value;
    return SW_CUDA_SUCCESS;
}

cu_result cuFuncGetParamInfo(cu_function function, size_t index, size_t *out_offset, size_t *out_bytes) {
    CALL(ORDINARY);
    TRY(load(function));
    REQUIRE(index < function->layout.count, INVALID_VALUE);
    *out_offset = function->layout.offsets[index];
    *out_bytes = function->layout.sizes[index];
    return SW_CUDA_SUCCESS;
}

cu_result cuLaunchKernel(cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                         unsigned block_y, unsigned block_z, unsigned shared_bytes, cu_stream stream, void **values,
                         void **extra) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    TRY(load(function));
    const kernel_args *layout = &function->layout;
    uint64_t threads = (uint64_t)block_x * block_y * block_z;
    bool fits = threads > 0 &&
                suits_bounds(function, (unsigned[]){grid_x, grid_y, grid_z}, (unsigned[]){block_x, block_y, block_z}) &&
                block_z <= 64 && grid_x > 0 && grid_x <= INT32_MAX && grid_y > 0 && grid_y <= 65535 && grid_z > 0 &&
                grid_z <= 65535 && shared_bytes <= (unsigned)function->shared_allowance &&
                layout->bytes <= (cuda_double_controls.version >= 12010 ? 32764 : 4096);
    if (!fits || extra != NULL || (values == NULL && layout->count > 0)) {
        return violate(stream->capture, SW_CUDA_ERROR_INVALID_VALUE);
    }
    operation op = {.type = SW_CU_GRAPH_NODE_TYPE_KERNEL,
                    .function = function,
                    .lanes = grid_x * block_x,
                    .repeats = (uint64_t)grid_y * grid_z * block_y * block_z,
                    .data = zeroed(layout->bytes)};
    for (size_t i = 0; i < layout->count; i++) {
        memcpy(op.data + layout->offsets[i], values[i], layout->sizes[i]);
    }
    return submit(stream, make_operation(op));
}

/* Threads run one after another, from a random one on. */
void run_kernel(const operation *op) {
    cu_function function = op->function;
    if (function->module->handle.kind != MODULE || function->body == NULL) {
        fatal("kernel %s %s", function->name, function->body == NULL ? "has no host build" : "has been unloaded");
    }
    kernel_args args = function->layout;
    args.values = op->data;
    uint64_t first = random_below(op->lanes);
    for (uint64_t thread = 0; thread < op->lanes * op->repeats; thread++) {
        kernel_lane = (uint32_t)((first + thread) % op->lanes);
        kernel_lanes = op->lanes;
        function->body(&args);
    }
}
