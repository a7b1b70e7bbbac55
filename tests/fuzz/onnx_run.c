/* The input is a model whose last bytes, usually its doc_string, choose the values that it runs on. Every task runs
 * with each argument in a block of its own, and then again in place over other garbage, which must change nothing. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/pool.h"
#include "onnx/tensor.h"
#include "slotwise/kernel.h"
#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "tests/fuzz/harness.h"

enum {
    MEMORY_BUDGET = 2 << 20,
    MOST_TENSOR_BYTES = 16 << 10,
    MOST_SCRATCH_BYTES = 1 << 20,
    MOST_TASKS = 64,
    MOST_EINSUM_TERMS = 1 << 20
};

typedef struct trial {
    sw_pool pool;
    const sw_graph *graph;
    void **values; /* by buffer */
    const uint8_t *choices;
    size_t choice_count;
    size_t drawn;
    SW_VECTOR(void *) blocks; /* the current task's arguments; a pool's would have a header before them */
} trial;

static const sw_kernel *find_kernel(const char *name) {
    static sw_device *device;
    FUZZ_REQUIRE(device != NULL || (sw_sim_create(NULL, &device, &test_error) == SW_OK &&
                                    sw_onnx_add_kernels(device, &test_error) == SW_OK));
    const sw_kernel *kernel = sw_device_find_kernel(device, name);
    FUZZ_REQUIRE(kernel != NULL);
    return kernel;
}

static uint8_t draw(trial *run) {
    return run->choices[run->drawn++ % run->choice_count];
}

static onnx_tensor view_of(const sw_buffer *buffer, void *data) {
    onnx_tensor tensor = {ONNX_UINT8, .count = (int64_t)buffer->bytes, .data = data};
    for (onnx_type type = ONNX_FLOAT; buffer->dtype != NULL && type < ONNX_TYPE_COUNT; type++) {
        if (onnx_type_in(type, ONNX_NUMBERS) && strcmp(buffer->dtype, sw_onnx_type_name(type)) == 0) {
            tensor.type = type;
            tensor.count /= sw_onnx_type_bits(type) / 8;
        }
    }
    return tensor;
}

/* Half of all choices are 0 or 1, so that a list of indices is often valid. */
static void set_element(const onnx_tensor *tensor, int64_t index, uint8_t choice) {
    static const int64_t integers[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, 1LL << 32, 1LL << 62, -128, 127};
    static const double reals[] = {NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 0x1p63, -0x1p31, 0x1p-149};
    bool real = onnx_type_in(tensor->type, ONNX_REALS);
    int64_t small = choice < 128 ? choice % 2 : choice % 16 - 7;
    if (choice < 224) {
        real ? sw_onnx_set_real(tensor, index, (double)small / (choice % 3 + 1))
             : sw_onnx_set_int(tensor, index, small);
    } else {
        real ? sw_onnx_set_real(tensor, index, reals[choice % 8])
             : sw_onnx_set_int(tensor, index, integers[choice % 8]);
    }
    /* A caller's bool may be any byte. */
    if (tensor->type == ONNX_BOOL && choice >= 224) {
        ((uint8_t *)tensor->data)[index] = choice;
    }
}

static void *copy_of(const void *data, size_t bytes) {
    void *block = malloc(bytes);
    FUZZ_REQUIRE(block != NULL);
    return memcpy(block, data, bytes);
}

/* Elements that are known before the run are sometimes replaced too: a launch may pass any bytes as a weight. */
static void fill_buffer(trial *run, sw_onnx_prepared *prepared, uint32_t index) {
    const sw_buffer *buffer = sw_graph_buffer(run->graph, index);
    const void *known = NULL;
    if (fuzz_accepted(sw_onnx_prepared_value(prepared, index, &known, &test_error)) && known != NULL) {
        memcpy(run->values[index], known, buffer->bytes);
    }
    onnx_tensor tensor = view_of(buffer, run->values[index]);
    bool kept = buffer->kind == SW_BUFFER_OUTPUT || (known != NULL && draw(run) < 192);
    for (int64_t i = 0; !kept && i < tensor.count; i++) {
        if (known == NULL || draw(run) % 2 == 0) {
            set_element(&tensor, i, draw(run));
        }
    }
}

static bool is_written(const sw_arg *arg) {
    return arg->kind == SW_ARG_OUT || arg->kind == SW_ARG_INOUT;
}

/* The scratch starts at an odd address, so that the room for aligning it lies before its pieces and not after them. */
static sw_kernel_arg *make_args(trial *run, const sw_task *task, uint8_t garbage) {
    sw_kernel_arg *args;
    FUZZ_REQUIRE(SW_NEW(&run->pool, args, task->arg_count));
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        size_t skipped = arg->kind == SW_ARG_SCRATCH;
        char *block = malloc(skipped + arg->bytes);
        FUZZ_REQUIRE(block != NULL && SW_PUSH(&run->pool, &run->blocks, block));
        args[i] = (sw_kernel_arg){arg->kind, 0, arg->bytes, memset(block + skipped, garbage, arg->bytes)};
        if (arg->kind != SW_ARG_OUT && arg->kind != SW_ARG_SCRATCH) {
            memcpy(block, arg->kind == SW_ARG_BLOB ? arg->value.blob : run->values[arg->index], arg->bytes);
        }
    }
    return args;
}

static bool call(const sw_task *task, const sw_kernel_arg *args) {
    const sw_kernel *kernel = find_kernel(task->kernel);
    sw_kernel_call made = {task->kernel, 0, task->arg_count, args};
    return fuzz_accepted(kernel->callback(kernel->context, &made, &test_error));
}

/* Puts the output that may share on one of its sources, and afterwards its result where it would have been. */
static bool call_in_place(trial *run, const sw_task *task, sw_kernel_arg *args) {
    uint32_t source = draw(run) % SW_MIN(task->arg_count, 64);
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        for (uint32_t tries = 0; arg->sharing != SW_SHARING_NONE && tries < 64; tries++, source = (source + 1) % 64) {
            if (arg->value.sources >> source & 1) {
                void *own = args[i].address;
                args[i].address = args[source].address;
                bool ran = call(task, args);
                args[i].address = memcpy(own, args[source].address, arg->bytes);
                return ran;
            }
        }
    }
    return call(task, args);
}

/* Which of two NaNs an operation passes on may differ between a vectorised loop and a scalar one. */
static bool same_result(const sw_buffer *buffer, const sw_kernel_arg *first, const sw_kernel_arg *second) {
    onnx_tensor a = view_of(buffer, first->address);
    onnx_tensor b = view_of(buffer, second->address);
    bool same = memcmp(a.data, b.data, first->bytes) == 0;
    if (same || !onnx_type_in(a.type, ONNX_REALS)) {
        return same;
    }
    for (int64_t i = 0; i < a.count; i++) {
        double x = sw_onnx_get_real(&a, i);
        double y = sw_onnx_get_real(&b, i);
        if (x != y && !(isnan(x) && isnan(y))) {
            return false;
        }
    }
    return true;
}

static bool run_task(trial *run, const sw_task *task) {
    sw_kernel_arg *apart = make_args(run, task, 0x55);
    sw_kernel_arg *shared = make_args(run, task, 0xff);
    bool ran = call(task, apart);
    FUZZ_REQUIRE(call_in_place(run, task, shared) == ran);
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        FUZZ_REQUIRE(arg->kind != SW_ARG_IN || memcmp(apart[i].address, run->values[arg->index], arg->bytes) == 0);
        if (ran && is_written(arg)) {
            FUZZ_REQUIRE(same_result(sw_graph_buffer(run->graph, arg->index), &apart[i], &shared[i]));
            memcpy(run->values[arg->index], apart[i].address, arg->bytes);
        }
    }
    while (run->blocks.count > 0) {
        free(run->blocks.items[--run->blocks.count]);
    }
    return ran;
}

/* The work of an Einsum is rightly the product of its operands' sizes. */
static bool is_quick(const sw_task *task) {
    double terms = 1;
    for (uint32_t i = 0; strcmp(task->kernel, "Einsum") == 0 && i < task->arg_count; i++) {
        terms *= task->args[i].kind == SW_ARG_IN ? SW_MAX((double)task->args[i].bytes / sizeof(float), 1) : 1;
    }
    return terms <= MOST_EINSUM_TERMS;
}

static bool is_small(const sw_graph *graph) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    bool small = info->task_count <= MOST_TASKS;
    for (uint32_t t = 0; small && t < info->task_count; t++) {
        small = is_quick(sw_graph_task(graph, t));
    }
    for (uint32_t b = 0; small && b < info->buffer_count; b++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, b);
        small = buffer->bytes <= (buffer->flags & SW_BUFFER_SCRATCH ? MOST_SCRATCH_BYTES : MOST_TENSOR_BYTES);
    }
    return small;
}

static bool run_model(sw_onnx_prepared *prepared, const uint8_t *choices, size_t choice_count) {
    trial run = {sw_pool_make(NULL), sw_onnx_prepared_graph(prepared), NULL, choices, choice_count};
    const sw_graph_info *info = sw_graph_get_info(run.graph);
    FUZZ_REQUIRE(SW_NEW(&run.pool, run.values, info->buffer_count));
    for (uint32_t b = 0; b < info->buffer_count; b++) {
        const sw_buffer *buffer = sw_graph_buffer(run.graph, b);
        run.values[b] = sw_pool_array(&run.pool, buffer->flags & SW_BUFFER_SCRATCH ? 0 : buffer->bytes, 1);
        FUZZ_REQUIRE(run.values[b] != NULL);
        if (buffer->kind != SW_BUFFER_TEMP) {
            fill_buffer(&run, prepared, b);
        }
    }
    bool ran = true;
    for (uint32_t t = 0; t < info->task_count; t++) {
        ran &= run_task(&run, sw_graph_task(run.graph, t));
    }
    sw_pool_release(&run.pool);
    return ran;
}

static bool read_tensor_file(const uint8_t *data, size_t bytes) {
    sw_onnx_tensor *tensor = NULL;
    bool read =
        fuzz_accepted(sw_onnx_tensor_load_memory(data, bytes, fuzz_budget(MEMORY_BUDGET), &tensor, &test_error));
    if (read) {
        /* For AddressSanitizer, which checks that all of it can be read. */
        free(copy_of(tensor->data, tensor->bytes));
        FUZZ_REQUIRE(tensor->dtype != NULL && tensor->rank <= SW_MAX_RANK && strlen(tensor->name) <= bytes);
    }
    sw_onnx_tensor_destroy(tensor);
    return read;
}

bool fuzz_onnx_run(const uint8_t *data, size_t bytes) {
    bool is_tensor = read_tensor_file(data, bytes);
    sw_onnx_options options = {sizeof options, .allocator = fuzz_budget(MEMORY_BUDGET)};
    sw_onnx_model *model;
    if (!fuzz_accepted(sw_onnx_open_memory(data, bytes, NULL, &options, &model, &test_error))) {
        return is_tensor;
    }
    size_t choice_count = SW_MIN(bytes, FUZZ_CHOICE_BYTES);
    sw_bindings bindings = fuzz_bindings(model, data[bytes - 1]);
    sw_onnx_prepared *prepared = NULL;
    bool ran = fuzz_accepted(sw_onnx_prepare(model, &bindings, &prepared, &test_error)) &&
               is_small(sw_onnx_prepared_graph(prepared)) &&
               run_model(prepared, data + bytes - choice_count, choice_count);
    sw_onnx_prepared_destroy(prepared);
    sw_onnx_close(model);
    return ran;
}
