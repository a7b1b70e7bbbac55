#include "slotwise/onnx_run.h"
#include "slotwise/session.h"
#include "slotwise/sim.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

#include <string.h>

#define GOLDEN SOURCE_DIR "/tests/onnx/golden/"

static const sw_dim DIMS[] = {{"ctx", 16}, {"seq", 1}};
static const sw_workload_input DECODER = {.path = GOLDEN "scatter/model.onnx"};

static sw_status open_decoder(const char *kernels, const sw_session_options *options, sw_session **out_session) {
    const sw_bindings bindings = {sizeof bindings, 2, DIMS, .kernels = kernels};
    const sw_workload_request request = {sizeof request, 1, &DECODER, .bindings = &bindings,
                                         .allocator = options->allocator};
    sw_workload *workload;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    if (status == SW_OK) {
        status = sw_session_open(workload, options, out_session, &test_error);
        sw_workload_close(workload);
    }
    return status;
}

static sw_status step(sw_session *session, float out_logits[64]) {
    const bool mask[16] = {true};
    const struct {
        const char *name;
        const void *data;
        size_t bytes;
    } inputs[] = {{"input_ids", &(int64_t){7}, 8}, {"write", &(int64_t){0}, 8}, {"mask", mask, sizeof mask}};
    sw_status status = SW_OK;
    for (size_t i = 0; status == SW_OK && i < 3; i++) {
        status = sw_session_write(session, 0, inputs[i].name, inputs[i].data, inputs[i].bytes, &test_error);
    }
    status = status == SW_OK ? sw_session_run(session, 0, NULL, &test_error) : status;
    return status == SW_OK ? sw_session_read(session, 0, "logits", out_logits, 64 * sizeof(float), &test_error)
                           : status;
}

static sw_device *simulator(void) {
    sw_device *device;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    return device;
}

TEST(a_session_allocates_its_total_and_nothing_later) {
    sw_session_options options = {sizeof options, .device = simulator()};
    sw_session *session;
    float logits[64];
    CHECK_OK(open_decoder(SW_KERNELS_BUILTIN, &options, &session));
    CHECK_REFUSED(sw_session_run(session, 0, NULL, &test_error), SW_INVALID_STATE,
                  "input \"input_ids\" has not been given");
    CHECK_REFUSED(sw_session_run(session, 1, NULL, &test_error), SW_INVALID_ARGUMENT, "no graph 1");
    CHECK_REFUSED(sw_session_read(session, 0, "logit", logits, 256, &test_error), SW_NOT_FOUND, "\"logits\"");
    CHECK_REFUSED(sw_session_read(session, 0, "logits", logits, 4, &test_error), SW_INVALID_ARGUMENT, "has 256 bytes");
    CHECK_OK(step(session, logits));
    CHECK_OK(sw_session_reset(session, &test_error));
    CHECK_EQ(sw_device_get_counters(options.device).allocated_bytes,
             sw_session_get_info(session)->deployment->total.bytes);
    CHECK_OK(sw_session_close(session, &test_error));
    CHECK_EQ(sw_device_get_counters(options.device).live_allocations, 0);
    sw_device_release(options.device);
}

typedef struct bump {
    char *base;
    uint64_t used;
    uint64_t asked;
} bump;

static void *lend(void *context, const sw_buffer *buffer, uint64_t bytes, uint64_t alignment) {
    (void)buffer;
    bump *pool = context;
    pool->used = (pool->used + alignment - 1) / alignment * alignment + bytes;
    pool->asked += bytes;
    return pool->base + pool->used - bytes;
}

TEST(a_loader_may_lend_all_of_the_memory) {
    sw_session_options options = {sizeof options, .device = simulator()};
    sw_session *session;
    float own[64];
    float lent[64];
    CHECK_OK(open_decoder(SW_KERNELS_BUILTIN, &options, &session));
    CHECK_OK(step(session, own));
    CHECK_OK(sw_session_close(session, &test_error));

    bump pool = {0};
    CHECK_OK(sw_device_allocate(options.device, 1 << 20, 4096, 0, (void **)&pool.base, &test_error));
    memset(pool.base, 0, 1 << 20);
    uint64_t allocations = sw_device_get_counters(options.device).allocations;
    options.lend = lend;
    options.context = &pool;
    CHECK_OK(open_decoder(SW_KERNELS_BUILTIN, &options, &session));
    CHECK_OK(step(session, lent));
    CHECK_EQ(pool.asked, sw_session_get_info(session)->deployment->total.bytes);
    CHECK_EQ(sw_device_get_counters(options.device).allocations, allocations);
    CHECK(own[0] != 0 && memcmp((void *)own, (void *)lent, sizeof own) == 0);
    CHECK_OK(sw_session_close(session, &test_error));

    pool = (bump){pool.base + 1};
    CHECK_REFUSED(open_decoder(SW_KERNELS_BUILTIN, &options, &session), SW_INVALID_ARGUMENT, "is not aligned");
    CHECK_OK(sw_device_free(options.device, pool.base - 1, &test_error));
    sw_device_release(options.device);
}

TEST(a_plan_for_sizing_is_refused_at_registration) {
    sw_session *session;
    CHECK_REFUSED(open_decoder(NULL, &(sw_session_options){sizeof(sw_session_options)}, &session), SW_INVALID_ARGUMENT,
                  "make the graph again from its model, for the kernels \"builtin\"");
}

TEST(a_capture_of_the_callers_keeps_the_session_open) {
    sw_session *session;
    sw_stream stream;
    sw_capture capture;
    CHECK_OK(open_decoder(SW_KERNELS_BUILTIN, &(sw_session_options){sizeof(sw_session_options)}, &session));
    const sw_session_info *info = sw_session_get_info(session);
    CHECK_OK(sw_stream_create(info->device, SW_STREAM_CALLER, &stream, &test_error));
    CHECK_OK(sw_capture_begin(stream, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_slot_launch(info->slot, info->callables[0], NULL, stream, &test_error));
    CHECK_OK(sw_capture_end(stream, &capture, &test_error));
    CHECK_EQ(sw_session_close(session, &test_error), SW_BUSY);
    CHECK_REFUSED(sw_session_reset(session, &test_error), SW_INVALID_STATE, "closing");
    sw_capture_destroy(capture);
    sw_stream_destroy(stream);
    CHECK_OK(sw_session_close(session, &test_error));
}

static sw_status open_and_step(const sw_session_options *options) {
    sw_session *session;
    float logits[64];
    sw_status status = open_decoder(SW_KERNELS_BUILTIN, options, &session);
    if (status == SW_OK) {
        status = step(session, logits);
        sw_status closed = sw_session_close(session, NULL);
        status = status != SW_OK ? status : closed;
    }
    return status;
}

static sw_status with_allocator(const sw_allocator *allocator, void *context) {
    (void)context;
    return open_and_step(&(sw_session_options){sizeof(sw_session_options), .allocator = allocator});
}

/* A declared pair that is sliced, and constants that are folded at loading. */
static sw_status load_growing_cache(const sw_allocator *allocator, void *device) {
    const sw_dim dims[] = {{"batch", 1}, {"seq", 1}, {"past", 3}, {"total", 4}};
    const sw_bindings bindings = {sizeof bindings,
                                  4,
                                  dims,
                                  .state_count = 1,
                                  .state = &(sw_state_pair){"past_key_values.*", "present.*"},
                                  .kernels = SW_KERNELS_BUILTIN};
    const sw_workload_request request = {sizeof request, 1, &(sw_workload_input){GOLDEN "stock/model.onnx"},
                                         .bindings = &bindings, .allocator = allocator};
    sw_workload *workload = NULL;
    sw_session *session = NULL;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    if (status == SW_OK) {
        const sw_session_options options = {sizeof options, SW_SESSION_PROGRAM_MODE, device, .allocator = allocator};
        status = sw_session_open(workload, &options, &session, &test_error);
    }
    CHECK_OK(sw_session_close(session, &test_error));
    sw_workload_close(workload);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(with_allocator, NULL);
    sw_device *device = simulator();
    test_every_allocation_failure(load_growing_cache, device);
    CHECK_EQ(sw_device_get_counters(device).live_allocations, 0);
    sw_device_release(device);
}

TEST(every_device_call_may_fail) {
    uint64_t failures = 0;
    for (bool met_fault = true; met_fault; failures++) {
        sw_session_options options = {sizeof options, .device = simulator()};
        sw_device_inject_fault(options.device, failures + 1, false);
        sw_status status = open_and_step(&options);
        sw_device_counters counters = sw_device_get_counters(options.device);
        met_fault = counters.injected_faults > 0;
        CHECK_EQ(status, met_fault ? SW_DEVICE_ERROR : SW_OK);
        /* A block that the device itself refused to free goes with the device. */
        CHECK(counters.live_allocations <= 1 && counters.live_streams == 0 && counters.live_events == 0);
        sw_device_release(options.device);
    }
    CHECK(failures > 30);
}
