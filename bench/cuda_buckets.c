/* Memory and replay time of 8 batch buckets in one slot, beside one graph per bucket that allocates each temp with
 * cuMemAllocAsync (the driver's form of cudaMallocAsync). Both are captured and replayed by the same driver calls, run
 * the same kernels in one chain, and must give the same outputs.
 *     cuda_buckets [--ptx tests/devices/cuda/kernels.ptx] [--width N] [--replays N] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/checked.h"
#include "base/random.h"
#include "slotwise/builder.h"
#include "slotwise/cuda.h"
#include "slotwise/slot.h"
#include "tests/devices/cuda/loader_api.h"

enum { BUCKETS = 8, TASKS = 36, BLOCK = 256, MOST_GRID = 1024, TRIALS = 5, MOST_WIDTH = 1 << 20 };

static sw_error error;
static sw_cuda_driver cu;
static loader_calls more;
static cu_stream stream;
static const char *ptx = SOURCE_DIR "/tests/devices/cuda/kernels.ptx";
static uint32_t width = 4096, replays = 400;
static sw_device *owner; /* of the input, the output and the peer's kernel */
static sw_tensor tensors[2] = {{"x"}, {"y"}};

static void must(sw_status status) {
    if (status != SW_OK) {
        (void)fprintf(stderr, "cuda_buckets: %s\n", error.message);
        exit(2);
    }
}

#define CU(table, call, ...) must(sw_cuda_status(&cu, (table).call(__VA_ARGS__), #call, &error))

/* Twelve layers, each of which widens fourfold, works and narrows. Value 0 is x, and task N writes value N + 1. */
static uint32_t words_of(int bucket, uint32_t value) {
    return (width << bucket) * (value % 3 == 0 ? 1 : 4);
}

static sw_geometry geometry_of(uint32_t words) {
    return (sw_geometry){{SW_MIN((words + BLOCK - 1) / BLOCK, MOST_GRID), 1, 1}, {BLOCK, 1, 1}};
}

static sw_arg integer(uint32_t value) {
    return (sw_arg){.kind = SW_ARG_I32, .value.i32 = (int32_t)value};
}

static sw_plan *make_plan(int bucket) {
    sw_builder *builder;
    sw_graph *graph;
    sw_plan *plan;
    char name[16];
    must(sw_builder_create(NULL, &builder, &error));
    for (uint32_t i = 0; i <= TASKS; i++) {
        (void)snprintf(name, sizeof name, "v%u", i);
        sw_buffer buffer = {sizeof buffer, SW_BUFFER_TEMP, name, (uint64_t)words_of(bucket, i) * 4};
        if (i == 0 || i == TASKS) {
            buffer.kind = i == 0 ? SW_BUFFER_INPUT : SW_BUFFER_OUTPUT;
            buffer.name = tensors[i > 0].name;
        }
        must(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &error));
    }
    for (uint32_t i = 0; i < TASKS; i++) {
        (void)snprintf(name, sizeof name, "t%u", i);
        sw_geometry geometry = geometry_of(words_of(bucket, i + 1));
        sw_arg args[] = {sw_arg_whole(SW_ARG_IN, i), sw_arg_whole(SW_ARG_OUT, i + 1), integer(words_of(bucket, i)),
                         integer(words_of(bucket, i + 1)), integer(i)};
        sw_task task = {sizeof task, SW_COUNT_OF(args), name, "stretch", NULL, args, &geometry};
        must(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &error));
    }
    must(sw_builder_finish(builder, &graph, &error));
    must(sw_plan_create(graph, NULL, &plan, &error));
    sw_graph_release(graph);
    sw_builder_destroy(builder);
    return plan;
}

static cu_graph_exec end_capture(void) {
    cu_graph graph;
    cu_graph_exec exec;
    CU(cu, cuStreamEndCapture, stream, &graph);
    CU(cu, cuGraphInstantiateWithFlags, &exec, graph, 0);
    CU(cu, cuGraphDestroy, graph);
    return exec;
}

static size_t free_bytes(void) {
    size_t bytes;
    size_t total;
    CU(more, cuMemGetInfo, &bytes, &total);
    return bytes;
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Per replay, while `count` graphs take turns: the median of the trials. */
static double time_replays(const cu_graph_exec *execs, uint32_t count) {
    double times[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = microseconds();
        for (uint32_t i = 0; i < replays; i++) {
            CU(cu, cuGraphLaunch, execs[i % count], stream);
        }
        CU(cu, cuStreamSynchronize, stream);
        times[trial] = (microseconds() - start) / replays;
    }
    qsort(times, TRIALS, sizeof times[0], compare);
    return times[TRIALS / 2];
}

/* Also warms each graph up. y is overwritten first, so that an earlier result cannot pass. */
static void check_outputs(const char *name, const cu_graph_exec *execs) {
    static uint64_t expected;
    uint64_t sum = 1;
    uint32_t *words = malloc(tensors[0].bytes);
    must(words != NULL ? SW_OK : sw_fail_memory(&error));
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        size_t count = words_of(bucket, 0);
        for (size_t i = 0; i < count; i++) {
            words[i] = (uint32_t)sw_mix64(i);
        }
        must(sw_device_copy(owner, SW_COPY_TO_DEVICE, tensors[0].address, words, count * 4, &error));
        must(sw_device_copy(owner, SW_COPY_TO_DEVICE, tensors[1].address, words, count * 4, &error));
        CU(cu, cuGraphLaunch, execs[bucket], stream);
        CU(cu, cuStreamSynchronize, stream);
        must(sw_device_copy(owner, SW_COPY_TO_HOST, words, tensors[1].address, count * 4, &error));
        for (size_t i = 0; i < count; i++) {
            sum = sw_mix64(sum ^ words[i]);
        }
    }
    free(words);
    expected = expected != 0 ? expected : sum;
    must(sum == expected ? SW_OK : sw_fail(&error, SW_DEVICE_ERROR, "%s gives other outputs", name));
}

/* `slot_bytes` is 0 for the peer, whose memory the driver counts. */
static void report(const char *name, const cu_graph_exec *execs, uint64_t slot_bytes, size_t free_before) {
    check_outputs(name, execs);
    double smallest = time_replays(&execs[0], 1);
    double largest = time_replays(&execs[BUCKETS - 1], 1);
    double in_turn = time_replays(execs, BUCKETS);
    uint64_t bytes = slot_bytes;
    if (bytes == 0) {
        int gpu;
        CU(cu, cuCtxGetDevice, &gpu);
        CU(more, cuDeviceGetGraphMemAttribute, gpu, SW_CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, &bytes);
    }
    printf("| %s | %" PRIu64 " | %lld | %.1f | %.1f | %.1f |\n", name, bytes,
           (long long)free_before - (long long)free_bytes(), smallest, largest, in_turn);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        CU(cu, cuGraphExecDestroy, execs[bucket]);
    }
}

/* The driver lets go of destroyed graphs in its own time. */
static void close_slot(sw_slot *slot) {
    sw_status status = sw_slot_close(slot, &error);
    for (int attempt = 0; status == SW_BUSY && attempt < 10000; attempt++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        status = sw_slot_close(slot, &error);
    }
    must(status);
}

static void measure_slot(const char *name, uint32_t flags, sw_plan *const *plans) {
    sw_device *device;
    cu_module module;
    sw_sizes sizes[BUCKETS];
    sw_layout layout;
    sw_slot *slot;
    cu_graph_exec execs[BUCKETS];
    must(sw_cuda_create(&(sw_cuda_options){sizeof(sw_cuda_options), flags}, &device, &error));
    must(sw_cuda_load_file(device, ptx, &module, &error));
    must(sw_cuda_add_module(device, module, sw_plan_graph(plans[0]), &error));
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        must(sw_plan_sizes(plans[bucket], &sizes[bucket]));
    }
    must(sw_layout_aggregate(sizes, BUCKETS, &layout, &error));
    size_t free_before = free_bytes();
    must(sw_slot_prepare(device, &layout, NULL, &slot, &error));
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        sw_callable callable;
        sw_launch_args args = {sizeof args, 2, tensors};
        must(sw_slot_register(slot, plans[bucket], &callable, &error));
        CU(cu, cuStreamBeginCapture, stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
        must(sw_slot_launch(slot, callable, &args, sw_cuda_stream(device, stream), &error));
        execs[bucket] = end_capture();
    }
    report(name, execs, layout.total_bytes, free_before);
    must(sw_slot_check(slot, &error));
    close_slot(slot);
    sw_device_release(device);
}

static cu_graph_exec capture_peer(cu_function stretch, int bucket) {
    cu_address in = (uintptr_t)tensors[0].address;
    CU(cu, cuStreamBeginCapture, stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (uint32_t i = 0; i < TASKS; i++) {
        uint32_t counts[] = {words_of(bucket, i), words_of(bucket, i + 1)};
        cu_address out = (uintptr_t)tensors[1].address;
        if (i + 1 < TASKS) {
            CU(more, cuMemAllocAsync, &out, (size_t)counts[1] * 4, stream);
        }
        void *values[] = {&in, &out, &counts[0], &counts[1], &i};
        CU(cu, cuLaunchKernel, stretch, geometry_of(counts[1]).grid[0], 1, 1, BLOCK, 1, 1, 0, stream, values, NULL);
        if (i > 0) {
            CU(more, cuMemFreeAsync, in, stream);
        }
        in = out;
    }
    return end_capture();
}

static void measure_peer(void) {
    cu_module module;
    cu_function stretch;
    cu_graph_exec execs[BUCKETS];
    must(sw_cuda_load_file(owner, ptx, &module, &error));
    CU(cu, cuModuleGetFunction, &stretch, module, "stretch");
    CU(cu, cuFuncLoad, stretch);
    size_t free_before = free_bytes();
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        execs[bucket] = capture_peer(stretch, bucket);
    }
    report("one cuMemAllocAsync graph per bucket", execs, 0, free_before);
}

static void read_options(int argc, char **argv) {
    for (int i = 1; i < argc; i += 2) {
        char *end = NULL;
        unsigned long number = i + 1 < argc ? strtoul(argv[i + 1], &end, 10) : 0;
        bool is_count = number > 0 && number <= MOST_WIDTH && *end == '\0';
        if (strcmp(argv[i], "--ptx") == 0 && i + 1 < argc) {
            ptx = argv[i + 1];
        } else if (strcmp(argv[i], "--width") == 0 && is_count) {
            width = (uint32_t)number;
        } else if (strcmp(argv[i], "--replays") == 0 && is_count) {
            replays = (uint32_t)number;
        } else {
            must(sw_fail(&error, SW_INVALID_ARGUMENT, "usage: [--ptx FILE] [--width N] [--replays N], N from 1 to %d",
                         MOST_WIDTH));
        }
    }
}

int main(int argc, char **argv) {
    read_options(argc, argv);
    must(sw_cuda_driver_open(NULL, &cu, &error));
    must(cu.version >= SW_CUDA_12_4 ? SW_OK : sw_fail(&error, SW_UNSUPPORTED, "it needs a driver for CUDA 12.4"));
    must(loader_find_calls(&cu, &more, &error));
    must(sw_cuda_create(NULL, &owner, &error));
    CU(cu, cuCtxPushCurrent, sw_cuda_context(owner));
    CU(cu, cuStreamCreate, &stream, SW_CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 2; i++) {
        tensors[i].bytes = (uint64_t)words_of(BUCKETS - 1, 0) * 4;
        must(sw_device_allocate(owner, tensors[i].bytes, 256, 0, &tensors[i].address, &error));
    }
    sw_plan *plans[BUCKETS];
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        plans[bucket] = make_plan(bucket);
    }
    const sw_device_info *info = sw_device_get_info(owner);
    printf("%s (%s), driver for CUDA %d.%d; batches 1 to %d of width %u, %d kernels, %u replays\n\n", info->name,
           info->arch, cu.version / 1000, cu.version % 1000 / 10, 1 << (BUCKETS - 1), width, TASKS, replays);
    printf("| | bytes reserved | drop in free bytes | us, smallest | us, largest | us, in turn |\n");
    printf("|---|---|---|---|---|---|\n");
    measure_peer();
    measure_slot("one slot", 0, plans);
    measure_slot("one slot, SW_CUDA_CALLER_ORDERS", SW_CUDA_CALLER_ORDERS, plans);
    measure_slot("one slot, SW_CUDA_CONDITIONAL", SW_CUDA_CONDITIONAL, plans);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        sw_plan_release(plans[bucket]);
    }
    CU(cu, cuStreamDestroy, stream);
    sw_device_release(owner);
    return 0;
}
