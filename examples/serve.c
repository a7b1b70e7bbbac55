/* A loader that serves a toy language model's prefill and decode graphs from one slot.
 *
 * Both graphs name the state buffer "kv_cache", which is bound once. The decode step is captured once and replayed 16
 * times. Capture freezes a launch's arguments, so the position lives in an input buffer.
 *
 * It runs on the simulator, or on OpenCL if SERVE_OPENCL_KERNELS is defined as the path of serve.cl. Only open_device
 * differs. */
#include <math.h>
#include <string.h>

#include <slotwise/builder.h>
#include <slotwise/opencl.h>
#include <slotwise/sim.h>
#include <slotwise/slot.h>

#include "examples/must.h"

enum { VOCABULARY = 64, WIDTH = 16, PROMPT = 8, STEPS = 16, CONTEXT = PROMPT + STEPS };
enum { PREFILL, DECODE, GRAPHS };

typedef float row[WIDTH];

/* The device, and its kernels. */

#ifdef SERVE_OPENCL_KERNELS

static sw_device *open_device(void) {
    sw_device *device;
    struct _cl_program *program;
    char sizes[64];
    (void)snprintf(sizes, sizeof sizes, "-D VOCABULARY=%d -D WIDTH=%d -D CONTEXT=%d", VOCABULARY, WIDTH, CONTEXT);
    must(sw_opencl_create(NULL, &device, &error));
    must(sw_opencl_build_file(device, SERVE_OPENCL_KERNELS, sizes, &program, &error));
    must(sw_opencl_add_program(device, program, NULL, &error));
    return device;
}

#else

static void embed(const int32_t *tokens, const int32_t *position, const row *table, row *rows, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        for (int j = 0; j < WIDTH; j++) {
            rows[i][j] = table[tokens[i]][j] + sinf((float)((*position + i) * (j + 1)));
        }
    }
}

static int append(const row *rows, const int32_t *position, row *cache, int32_t count) {
    if (*position + count > CONTEXT) {
        return 1;
    }
    memcpy(cache + *position, rows, (size_t)count * sizeof(row));
    return 0;
}

static float dot(const row a, const row b) {
    float sum = 0;
    for (int j = 0; j < WIDTH; j++) {
        sum += a[j] * b[j];
    }
    return sum;
}

static void attend(const row *cache, const int32_t *position, float *mixed, int32_t count) {
    int32_t last = *position + count - 1;
    memset(mixed, 0, sizeof(row));
    for (int32_t i = 0; i <= last; i++) {
        float weight = tanhf(dot(cache[last], cache[i]));
        for (int j = 0; j < WIDTH; j++) {
            mixed[j] += weight * cache[i][(j + 1) % WIDTH];
        }
    }
}

static void choose(const float *mixed, const row *table, int32_t *next) {
    *next = 0;
    for (int32_t token = 1; token < VOCABULARY; token++) {
        *next = dot(mixed, table[token]) > dot(mixed, table[*next]) ? token : *next;
    }
}

static sw_device *open_device(void) {
    sw_device *device;
    must(sw_sim_create(NULL, &device, &error));
    must(sw_sim_add_kernel(device, "embed", (sw_sim_function *)embed, "void(ptr, ptr, ptr, ptr, i32)", &error));
    must(sw_sim_add_kernel(device, "append", (sw_sim_function *)append, "int(ptr, ptr, ptr, i32)", &error));
    must(sw_sim_add_kernel(device, "attend", (sw_sim_function *)attend, "void(ptr, ptr, ptr, i32)", &error));
    must(sw_sim_add_kernel(device, "choose", (sw_sim_function *)choose, "void(ptr, ptr, ptr)", &error));
    return device;
}

#endif

/* The graphs. A loader would usually read them with sw_plan_load. */

static uint32_t add_buffer(sw_builder *builder, sw_buffer_kind kind, const char *name, uint64_t bytes) {
    uint32_t index;
    must(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &(sw_buffer){sizeof(sw_buffer), kind, name, bytes}, &index,
                               &error));
    return index;
}

/* The simulator ignores the geometry. */
static void add_task(sw_builder *builder, const char *kernel, sw_geometry geometry, uint32_t arg_count,
                     const sw_arg *args) {
    sw_task task = {sizeof task, arg_count, .name = kernel, .kernel = kernel, .args = args, .geometry = &geometry};
    must(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &error));
}

static sw_plan *plan_step(const char *name, uint32_t token_count) {
    sw_builder *builder;
    must(sw_builder_create(NULL, &builder, &error));
    must(sw_builder_set_properties(builder, &(sw_graph_properties){sizeof(sw_graph_properties), .name = name}, &error));
    sw_arg tokens =
        sw_arg_whole(SW_ARG_IN, add_buffer(builder, SW_BUFFER_INPUT, "tokens", token_count * sizeof(int32_t)));
    sw_arg position = sw_arg_whole(SW_ARG_IN, add_buffer(builder, SW_BUFFER_INPUT, "position", sizeof(int32_t)));
    sw_arg table = sw_arg_whole(SW_ARG_IN, add_buffer(builder, SW_BUFFER_WEIGHT, "table", VOCABULARY * sizeof(row)));
    sw_arg count = {.kind = SW_ARG_I32, .value.i32 = (int32_t)token_count};
    uint32_t cache = add_buffer(builder, SW_BUFFER_STATE, "kv_cache", CONTEXT * sizeof(row));
    uint32_t rows = add_buffer(builder, SW_BUFFER_TEMP, "rows", token_count * sizeof(row));
    uint32_t mixed = add_buffer(builder, SW_BUFFER_TEMP, "mixed", sizeof(row));
    uint32_t next = add_buffer(builder, SW_BUFFER_OUTPUT, "next", sizeof(int32_t));
    sw_geometry each_token = {{token_count, 1, 1}, {WIDTH, 1, 1}};
    sw_geometry one_row = {{1, 1, 1}, {WIDTH, 1, 1}, .shared_bytes = CONTEXT * sizeof(float)};
    add_task(builder, "embed", each_token, 5,
             (sw_arg[]){tokens, position, table, sw_arg_whole(SW_ARG_OUT, rows), count});
    add_task(builder, "append", each_token, 4,
             (sw_arg[]){sw_arg_whole(SW_ARG_IN, rows), position, sw_arg_whole(SW_ARG_INOUT, cache), count});
    add_task(builder, "attend", one_row, 4,
             (sw_arg[]){sw_arg_whole(SW_ARG_IN, cache), position, sw_arg_whole(SW_ARG_OUT, mixed), count});
    add_task(builder, "choose", one_row, 3,
             (sw_arg[]){sw_arg_whole(SW_ARG_IN, mixed), table, sw_arg_whole(SW_ARG_OUT, next)});

    sw_graph *graph;
    sw_plan *plan;
    must(sw_builder_finish(builder, &graph, &error));
    must(sw_plan_create(graph, NULL, &plan, &error));
    sw_graph_release(graph);
    sw_builder_destroy(builder);
    return plan;
}

/* The loader. */

enum { TOKENS, POSITION, NEXT, TABLE, CACHE, BUFFERS, IN_PAYLOAD = TABLE };

typedef struct server {
    sw_device *device;
    sw_stream stream;
    sw_slot *slot;
    sw_callable callables[GRAPHS];
    sw_tensor buffers[BUFFERS];
} server;

static void upload(const server *model, int buffer, const void *data, size_t bytes) {
    must(sw_device_copy(model->device, SW_COPY_TO_DEVICE, model->buffers[buffer].address, data, bytes, &error));
}

static void load(server *model) {
    sw_plan *plans[GRAPHS] = {plan_step("prefill", PROMPT), plan_step("decode", 1)};
    sw_sizes sizes[GRAPHS];
    sw_layout layout;
    for (int i = 0; i < GRAPHS; i++) {
        must(sw_plan_sizes(plans[i], &sizes[i]));
    }
    must(sw_layout_aggregate(sizes, GRAPHS, &layout, &error));
    printf("one slot of %llu bytes serves both graphs\n", (unsigned long long)layout.total_bytes);

    *model = (server){.device = open_device(),
                      .buffers = {{"tokens", NULL, PROMPT * sizeof(int32_t)},
                                  {"position", NULL, sizeof(int32_t)},
                                  {"next", NULL, sizeof(int32_t)},
                                  {"table", NULL, VOCABULARY * sizeof(row)},
                                  {"kv_cache", NULL, CONTEXT * sizeof(row)}}};
    must(sw_stream_create(model->device, SW_STREAM_CALLER, &model->stream, &error));
    must(sw_slot_prepare(model->device, &layout, NULL, &model->slot, &error));
    for (int i = 0; i < BUFFERS; i++) {
        sw_tensor *buffer = &model->buffers[i];
        must(sw_device_allocate(model->device, buffer->bytes, 256, 0, &buffer->address, &error));
        if (i >= IN_PAYLOAD) {
            must(sw_slot_bind(model->slot, buffer->name, buffer->address, buffer->bytes, &error));
        }
    }
    for (int i = 0; i < GRAPHS; i++) {
        must(sw_slot_register(model->slot, plans[i], &model->callables[i], &error));
        sw_plan_release(plans[i]);
    }
    float table[VOCABULARY * WIDTH];
    for (int i = 0; i < VOCABULARY * WIDTH; i++) {
        table[i] = cosf((float)(i * i));
    }
    upload(model, TABLE, table, sizeof table);
}

static void launch(const server *model, int graph) {
    sw_launch_args args = {sizeof args, IN_PAYLOAD, model->buffers};
    must(sw_slot_launch(model->slot, model->callables[graph], &args, model->stream, &error));
}

static int32_t next_token(const server *model) {
    int32_t token;
    must(sw_stream_synchronize(model->stream, &error));
    must(sw_slot_check(model->slot, &error));
    must(sw_device_copy(model->device, SW_COPY_TO_HOST, &token, model->buffers[NEXT].address, sizeof token, &error));
    return token;
}

/* Replays `decode`, or without it launches each step. */
static void generate(const server *model, const sw_capture *decode, int32_t out_tokens[STEPS]) {
    static const int32_t prompt[PROMPT] = {3, 14, 15, 9, 26, 5, 35, 8};
    static const row empty[CONTEXT];
    upload(model, CACHE, empty, sizeof empty);
    upload(model, TOKENS, prompt, sizeof prompt);
    upload(model, POSITION, &(int32_t){0}, sizeof(int32_t));
    launch(model, PREFILL);
    int32_t token = next_token(model);
    printf("%-9s", decode != NULL ? "replayed" : "launched");
    for (int32_t position = PROMPT; position < CONTEXT; position++) {
        upload(model, TOKENS, &token, sizeof token);
        upload(model, POSITION, &position, sizeof position);
        if (decode != NULL) {
            must(sw_capture_replay(*decode, model->stream, &error));
        } else {
            launch(model, DECODE);
        }
        token = out_tokens[position - PROMPT] = next_token(model);
        printf(" %d", token);
    }
    printf("\n");
}

int main(void) {
    server model;
    load(&model);

    sw_capture decode;
    must(sw_capture_begin(model.stream, SW_CAPTURE_GLOBAL, &error));
    launch(&model, DECODE);
    must(sw_capture_end(model.stream, &decode, &error));

    int32_t replayed[STEPS];
    int32_t launched[STEPS];
    generate(&model, &decode, replayed);
    generate(&model, NULL, launched);

    sw_capture_destroy(decode);
    must(sw_slot_close(model.slot, &error));
    for (int i = 0; i < BUFFERS; i++) {
        must(sw_device_free(model.device, model.buffers[i].address, &error));
    }
    sw_stream_destroy(model.stream);
    sw_device_release(model.device);

    bool advanced = memcmp(replayed, replayed + 1, sizeof replayed - sizeof *replayed) != 0;
    return advanced && memcmp(replayed, launched, sizeof replayed) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
