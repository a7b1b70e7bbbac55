/* Memory and time of 8 batch buckets in one slot on OpenCL, beside a cl_mem for each tensor with plain enqueueing. Both
 * run the same kernels, each task with a kernel object whose arguments are already set, and must give the same outputs.
 *     opencl_buckets [--device WHICH] [--width N] [--steps N] [--trials N] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "slotwise/builder.h"
#include "slotwise/slot.h"
#include "tests/devices/opencl/loader_api.h"

enum { BUCKETS = 8, LAYERS = 12, LAYER_TASKS = 6, TASKS = LAYERS * LAYER_TASKS, GROUP = 64, MOST_TRIALS = 1001 };
enum { MOST_WIDTH = 1 << 16, ALL_BUCKETS = BUCKETS };

static const char source[] =
    "__kernel void mix2(__global const uint *a, __global const uint *b, __global uint *y, uint mask, uint salt) {\n"
    "    uint i = get_global_id(0), word = a[i & mask] * 2654435761u + b[(i ^ 1) & mask] + i + salt;\n"
    "    y[i] = word ^ word >> 15;\n"
    "}\n";

/* A layer has the shape of a decoder's: three projections of its input side by side, two tasks that combine them, the
 * second four times as wide, and one that narrows again. Value 0 is x, and task N writes value N + 1. */
static const struct {
    uint32_t a; /* these two count values from the layer's input */
    uint32_t b;
    uint32_t widening;
} layer[LAYER_TASKS] = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}, {1, 2, 1}, {3, 4, 4}, {5, 5, 1}};

static sw_error error;
static opencl_calls cl;
static uint32_t width = 256, steps = 16, trials = 101;
static const char *choice;

static void must(sw_status status) {
    if (status != SW_OK) {
        (void)fprintf(stderr, "opencl_buckets: %s\n", error.message);
        exit(2);
    }
}

static void must_call(ocl_result result, const char *call) {
    must(result == SW_CL_SUCCESS ? SW_OK : sw_fail(&error, SW_DEVICE_ERROR, "%s failed with %d", call, result));
}

#define CL(call, ...) must_call(cl.call(__VA_ARGS__), #call)

static uint32_t words_of(int bucket, uint32_t value) {
    return (width << bucket) * (value == 0 ? 1 : layer[(value - 1) % LAYER_TASKS].widening);
}

typedef struct task_shape {
    uint32_t values[3]; /* a, b and y */
    uint32_t numbers[2];
    uint32_t words;
} task_shape;

static task_shape shape_of(int bucket, uint32_t task) {
    uint32_t input = task - task % LAYER_TASKS;
    uint32_t a = input + layer[task % LAYER_TASKS].a;
    return (task_shape){{a, input + layer[task % LAYER_TASKS].b, task + 1},
                        {words_of(bucket, a) - 1, task},
                        words_of(bucket, task + 1)};
}

/* One way to run the buckets. Its x and y are the largest bucket's. */
typedef struct runner {
    const char *name;
    void (*submit)(const struct runner *self, int bucket);
    sw_stream stream;
    ocl_queue queue;
    uint64_t bytes; /* that it allocates beside x and y */

    ocl_buffer x; /* these three are the peer's */
    ocl_buffer y;
    ocl_kernel kernels[BUCKETS][TASKS];

    sw_slot *slot; /* NULL for the peer */
    sw_tensor tensors[2];
    sw_callable callables[BUCKETS];
    sw_capture captures[BUCKETS];
} runner;

static ocl_buffer make_buffer(const sw_device *device, size_t bytes) {
    ocl_result result;
    ocl_buffer buffer = cl.clCreateBuffer(sw_opencl_context(device), SW_CL_MEM_READ_WRITE, bytes, NULL, &result);
    must_call(result, "clCreateBuffer");
    return buffer;
}

static sw_device *open_device(runner *self, uint32_t queues, ocl_program *out_program) {
    sw_device *device;
    must(sw_opencl_create(&(sw_opencl_options){sizeof(sw_opencl_options), queues, .choice = choice}, &device, &error));
    must(sw_opencl_build(device, source, NULL, out_program, &error));
    must(sw_stream_create(device, SW_STREAM_CALLER, &self->stream, &error));
    self->queue = self->stream.handle;
    cl = opencl_load_calls();
    return device;
}

static void enqueue(const runner *self, int bucket) {
    for (uint32_t task = 0; task < TASKS; task++) {
        CL(clEnqueueNDRangeKernel, self->queue, self->kernels[bucket][task], 1, NULL,
           &(size_t){words_of(bucket, task + 1)}, &(size_t){GROUP}, 0, NULL, NULL);
    }
}

static void open_peer(runner *self) {
    ocl_program program;
    sw_device *device = open_device(self, 1, &program);
    ocl_buffer values[TASKS + 1];
    self->x = values[0] = make_buffer(device, (size_t)words_of(BUCKETS - 1, 0) * 4);
    self->y = values[TASKS] = make_buffer(device, (size_t)words_of(BUCKETS - 1, 0) * 4);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        for (uint32_t task = 0; task < TASKS; task++) {
            task_shape shape = shape_of(bucket, task);
            if (task + 1 < TASKS) {
                values[task + 1] = make_buffer(device, (size_t)shape.words * 4);
                self->bytes += (uint64_t)shape.words * 4;
            }
            ocl_result result;
            ocl_kernel kernel = self->kernels[bucket][task] = cl.clCreateKernel(program, "mix2", &result);
            must_call(result, "clCreateKernel");
            for (uint32_t i = 0; i < 3; i++) {
                CL(clSetKernelArg, kernel, i, sizeof(ocl_buffer), &values[shape.values[i]]);
            }
            for (uint32_t i = 0; i < 2; i++) {
                CL(clSetKernelArg, kernel, 3 + i, sizeof(uint32_t), &shape.numbers[i]);
            }
        }
    }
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
        }
        must(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &error));
    }
    for (uint32_t i = 0; i < TASKS; i++) {
        (void)snprintf(name, sizeof name, "t%u", i);
        task_shape shape = shape_of(bucket, i);
        sw_geometry geometry = {{shape.words / GROUP, 1, 1}, {GROUP, 1, 1}};
        sw_arg args[] = {sw_arg_whole(SW_ARG_IN, shape.values[0]),
                         sw_arg_whole(SW_ARG_IN, shape.values[1]),
                         sw_arg_whole(SW_ARG_OUT, shape.values[2]),
                         {.kind = SW_ARG_I32, .value.i32 = (int32_t)shape.numbers[0]},
                         {.kind = SW_ARG_I32, .value.i32 = (int32_t)shape.numbers[1]}};
        sw_task task = {sizeof task, SW_COUNT_OF(args), name, "mix2", NULL, args, &geometry};
        must(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &error));
    }
    must(sw_builder_finish(builder, &graph, &error));
    must(sw_plan_create(graph, NULL, &plan, &error));
    sw_graph_release(graph);
    sw_builder_destroy(builder);
    return plan;
}

static void launch(const runner *self, int bucket) {
    sw_launch_args args = {sizeof args, SW_COUNT_OF(self->tensors), self->tensors};
    must(sw_slot_launch(self->slot, self->callables[bucket], &args, self->stream, &error));
}

static void replay(const runner *self, int bucket) {
    must(sw_capture_replay(self->captures[bucket], self->stream, &error));
}

static void open_slot(runner *self, uint32_t queues) {
    ocl_program program;
    sw_device *device = open_device(self, queues, &program);
    must(sw_opencl_add_program(device, program, NULL, &error));
    for (size_t i = 0; i < SW_COUNT_OF(self->tensors); i++) {
        sw_tensor *tensor = &self->tensors[i];
        tensor->bytes = (uint64_t)words_of(BUCKETS - 1, 0) * 4;
        must(sw_device_allocate(device, tensor->bytes, 128, 0, &tensor->address, &error));
    }
    sw_plan *plans[BUCKETS];
    sw_sizes sizes[BUCKETS];
    sw_layout layout;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        must(sw_plan_sizes(plans[bucket] = make_plan(bucket), &sizes[bucket]));
    }
    must(sw_layout_aggregate(sizes, BUCKETS, &layout, &error));
    uint64_t before = sw_device_get_counters(device).allocated_bytes;
    must(sw_slot_prepare(device, &layout, NULL, &self->slot, &error));
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        must(sw_slot_register(self->slot, plans[bucket], &self->callables[bucket], &error));
        sw_plan_release(plans[bucket]);
        must(sw_capture_begin(self->stream, SW_CAPTURE_GLOBAL, &error));
        launch(self, bucket);
        must(sw_capture_end(self->stream, &self->captures[bucket], &error));
    }
    self->bytes = sw_device_get_counters(device).allocated_bytes - before;
}

/* Sets x, and y too, so that an earlier result cannot pass. Then runs the bucket, and reads y into `words`. */
static void run_once(const runner *self, int bucket, uint32_t *words, size_t bytes) {
    for (int i = 0; i < 2; i++) {
        if (self->slot != NULL) {
            must(
                sw_device_copy(self->stream.device, SW_COPY_TO_DEVICE, self->tensors[i].address, words, bytes, &error));
        } else {
            CL(clEnqueueWriteBuffer, self->queue, i == 0 ? self->x : self->y, true, 0, bytes, words, 0, NULL, NULL);
        }
    }
    self->submit(self, bucket);
    CL(clFinish, self->queue);
    if (self->slot != NULL) {
        must(sw_device_copy(self->stream.device, SW_COPY_TO_HOST, words, self->tensors[1].address, bytes, &error));
    } else {
        CL(clEnqueueReadBuffer, self->queue, self->y, true, 0, bytes, words, 0, NULL, NULL);
    }
}

/* Also warms each bucket up. */
static void check_outputs(const runner *self) {
    static uint64_t expected;
    uint64_t sum = 1;
    uint32_t *words = malloc((size_t)words_of(BUCKETS - 1, 0) * 4);
    must(words != NULL ? SW_OK : sw_fail_memory(&error));
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        size_t count = words_of(bucket, 0);
        for (size_t i = 0; i < count; i++) {
            words[i] = (uint32_t)sw_mix64(i);
        }
        run_once(self, bucket, words, count * 4);
        for (size_t i = 0; i < count; i++) {
            sum = sw_mix64(sum ^ words[i]);
        }
    }
    free(words);
    expected = expected != 0 ? expected : sum;
    must(sum == expected ? SW_OK : sw_fail(&error, SW_DEVICE_ERROR, "%s gives other outputs", self->name));
}

enum { WALL, CPU, CLOCKS };

static double microseconds(int clock) {
    struct timespec now;
    clock_gettime(clock == WALL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* A step submits one bucket and waits for it. */
static void time_steps(const runner *self, int bucket, double out_times[CLOCKS]) {
    double starts[CLOCKS] = {microseconds(WALL), microseconds(CPU)};
    for (uint32_t step = 0; step < steps; step++) {
        self->submit(self, bucket == ALL_BUCKETS ? (int)(step % BUCKETS) : bucket);
        CL(clFinish, self->queue);
    }
    for (int clock = 0; clock < CLOCKS; clock++) {
        out_times[clock] = (microseconds(clock) - starts[clock]) / steps;
    }
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values) {
    qsort(values, trials, sizeof *values, compare);
    return values[trials / 2];
}

enum { PEER, REPLAY, REPLAY_IN_ORDER, LAUNCH, RUNNERS };

/* The runners take turns within each trial, and a ratio is the median of the trials' ratios. */
static void report(const runner *runners, const char *title, int bucket) {
    static double times[MOST_TRIALS][RUNNERS][CLOCKS];
    for (uint32_t trial = 0; trial < trials; trial++) {
        for (uint32_t turn = 0; turn < RUNNERS; turn++) {
            uint32_t i = (turn + trial) % RUNNERS;
            time_steps(&runners[i], bucket, times[trial][i]);
        }
    }
    printf("\n%-40s %12s %7s %12s %7s\n", title, "wall us", "ratio", "CPU us", "ratio");
    for (int i = 0; i < RUNNERS; i++) {
        printf("%-40s", runners[i].name);
        for (int clock = 0; clock < CLOCKS; clock++) {
            double own[MOST_TRIALS];
            double ratios[MOST_TRIALS];
            for (uint32_t trial = 0; trial < trials; trial++) {
                own[trial] = times[trial][i][clock];
                ratios[trial] = own[trial] / times[trial][PEER][clock];
            }
            printf(" %12.0f %7.2f", median(own), median(ratios));
        }
        printf("\n");
    }
}

static void read_options(int argc, char **argv) {
    bool valid = argc % 2 == 1;
    for (int i = 1; valid && i < argc; i += 2) {
        uint32_t *number = strcmp(argv[i], "--width") == 0    ? &width
                           : strcmp(argv[i], "--steps") == 0  ? &steps
                           : strcmp(argv[i], "--trials") == 0 ? &trials
                                                              : NULL;
        if (number != NULL) {
            *number = (uint32_t)SW_MIN(strtoul(argv[i + 1], NULL, 10), UINT32_MAX);
        } else {
            valid = strcmp(argv[i], "--device") == 0;
            choice = argv[i + 1];
        }
    }
    if (!valid || !sw_is_power_of_two(width) || width < GROUP || width > MOST_WIDTH || steps == 0 || trials == 0 ||
        trials > MOST_TRIALS) {
        must(sw_fail(&error, SW_INVALID_ARGUMENT,
                     "usage: [--device WHICH] [--width 64|128|...|%d] [--steps N] [--trials 1..%d]", MOST_WIDTH,
                     MOST_TRIALS));
    }
}

int main(int argc, char **argv) {
    static runner runners[RUNNERS] = {[PEER] = {"a buffer for each tensor, enqueued", enqueue},
                                      [REPLAY] = {"one slot, replayed", replay},
                                      [REPLAY_IN_ORDER] = {"one slot, replayed on one queue", replay},
                                      [LAUNCH] = {"one slot, launched", launch}};
    read_options(argc, argv);
    open_peer(&runners[PEER]);
    printf("%s: %d buckets of %d tasks, %u to %u words wide\n\n", sw_device_get_info(runners[PEER].stream.device)->name,
           BUCKETS, TASKS, width, words_of(BUCKETS - 1, 0));
    for (int i = 0; i < RUNNERS; i++) {
        if (i != PEER) {
            open_slot(&runners[i], i == REPLAY_IN_ORDER ? 1 : 0);
        }
        check_outputs(&runners[i]);
        printf("%-40s %12" PRIu64 " bytes\n", runners[i].name, runners[i].bytes);
    }
    report(runners, "the smallest bucket", 0);
    report(runners, "the largest bucket", BUCKETS - 1);
    report(runners, "all in turn", ALL_BUCKETS);
    return 0;
}
