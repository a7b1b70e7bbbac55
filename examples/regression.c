/* A capture and replay regression test with one's own kernels: regression mlp.json
 *
 * The graph runs inside its planned heap, in program mode and as a replayed capture, under several schedules. Each
 * result must equal, bit for bit, that of calling the kernels directly with no memory shared. */
#include <math.h>
#include <string.h>

#include <slotwise/formats.h>
#include <slotwise/sim.h>
#include <slotwise/slot.h>

#include "examples/kernels.h"
#include "examples/must.h"

enum { COUNT = 64, SEEDS = 4, REPLAYS = 8 };
enum { X, W, Y, BUFFERS };

static void layer(const float *in, const float *w, float *out) {
    float linear[COUNT];
    float active[COUNT];
    float skip[COUNT];
    project(in, w, linear, COUNT);
    clamp(linear, active, (bounds){0, 6}, COUNT);
    clamp(in, skip, (bounds){-1, 1}, COUNT);
    blend(active, skip, out, 0.75, COUNT);
}

/* The host can use the simulator's memory directly. */
static void fill(const sw_tensor *buffer, int salt) {
    float *values = buffer->address;
    for (uint64_t i = 0; i < buffer->bytes / sizeof *values; i++) {
        values[i] = sinf((float)(i * i) + (float)salt);
    }
}

static bool is_right(const sw_tensor *buffers) {
    float hidden[COUNT];
    float expected[COUNT];
    layer(buffers[X].address, buffers[W].address, hidden);
    layer(hidden, buffers[W].address, expected);
    return memcmp(buffers[Y].address, (const void *)expected, sizeof expected) == 0;
}

static int count_wrong_replays(sw_device *device, sw_plan *plan, const sw_launch_args *args) {
    sw_sizes sizes;
    sw_layout layout;
    sw_slot *slot;
    sw_callable callable;
    sw_stream stream;
    sw_capture capture;
    must(sw_plan_sizes(plan, &sizes));
    must(sw_layout_aggregate(&sizes, 1, &layout, &error));
    must(sw_slot_prepare(device, &layout, NULL, &slot, &error));
    must(sw_slot_register(slot, plan, &callable, &error));
    must(sw_stream_create(device, SW_STREAM_CALLER, &stream, &error));

    must(sw_capture_begin(stream, SW_CAPTURE_GLOBAL, &error));
    must(sw_slot_launch(slot, callable, args, stream, &error));
    must(sw_capture_end(stream, &capture, &error));

    int wrong = 0;
    for (int replay = 1; replay <= REPLAYS; replay++) {
        fill(&args->tensors[X], replay);
        must(sw_capture_replay(capture, stream, &error));
        must(sw_stream_synchronize(stream, &error));
        must(sw_slot_check(slot, &error));
        must(sw_sim_check_guards(device, NULL, &error));
        wrong += !is_right(args->tensors);
    }
    sw_capture_destroy(capture);
    sw_stream_destroy(stream);
    must(sw_slot_close(slot, &error));
    return wrong;
}

static int count_wrong_runs(sw_plan *plan, uint64_t seed) {
    sw_device *device;
    must(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), .seed = seed}, &device, &error));
    must(sw_sim_add_kernel(device, "project", (sw_sim_function *)project, "void(ptr, ptr, ptr, i32)", &error));
    must(sw_sim_add_kernel(device, "clamp", (sw_sim_function *)clamp, clamp_signature, &error));
    must(sw_sim_add_kernel(device, "blend", (sw_sim_function *)blend, "void(ptr, ptr, ptr, f64, i64)", &error));

    sw_tensor buffers[BUFFERS] = {
        {"x", NULL, sizeof(float[COUNT])}, {"w", NULL, sizeof(float[COUNT][COUNT])}, {"y", NULL, sizeof(float[COUNT])}};
    for (int i = 0; i < BUFFERS; i++) {
        must(sw_device_allocate(device, buffers[i].bytes, sizeof(float), 0, &buffers[i].address, &error));
        fill(&buffers[i], -i);
    }
    sw_launch_args args = {sizeof args, BUFFERS, buffers};
    must(sw_program_run(device, plan, &args, &error));
    int wrong = !is_right(buffers);
    wrong += count_wrong_replays(device, plan, &args);

    for (int i = 0; i < BUFFERS; i++) {
        must(sw_device_free(device, buffers[i].address, &error));
    }
    sw_device_release(device);
    return wrong;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fprintf(stderr, "usage: %s mlp.json\n", argv[0]);
        return EXIT_FAILURE;
    }
    sw_source *source;
    sw_graph *graph;
    sw_plan *plan;
    must(sw_source_open(argv[1], NULL, &source, &error));
    must(sw_source_graph(source, NULL, &graph, &error));
    must(sw_plan_create(graph, NULL, &plan, &error));
    sw_graph_release(graph);
    sw_source_close(source);

    int wrong = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        wrong += count_wrong_runs(plan, seed);
    }
    sw_plan_release(plan);
    printf("%d of %d runs differ from the reference\n", wrong, SEEDS * (REPLAYS + 1));
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
