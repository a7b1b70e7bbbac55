#include "tests/conformance/rig.h"

#include <string.h>
#include <time.h>

enum { CLOSE_ATTEMPTS = 5000 };

const char rig_relay[] = "graph relay; x:input 256; h 256; y:output 256;"
                         "def hop a b; t 256; up kernel copy in a out t; down kernel copy in t out b;"
                         "top; first call hop in x out h; last kernel copy in h out y";

static sw_status copy(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context;
    int32_t offset = call->arg_count > 2 ? *(const int32_t *)call->args[2].address : 0;
    return sw_stream_copy(call->stream, call->args[1].address, (const char *)call->args[0].address + offset,
                          call->args[1].bytes, error);
}

static void add_copy(sw_device *device, const char *name, uint32_t param_count) {
    static const sw_param params[] = {{SW_PARAM_POINTER, 8}, {SW_PARAM_POINTER, 8}, {SW_PARAM_INTEGER, 4}};
    sw_kernel kernel = {sizeof kernel, .name = name, .params = params, .param_count = param_count, .callback = copy};
    CHECK_OK(sw_device_add_kernel(device, &kernel, &test_error));
}

test_rig *rig_open_device(void) {
    static test_rig rig;
    rig = (test_rig){.witness.struct_size = sizeof rig.witness};
    test_allocator_init(&rig.host);
    sw_status status = test_chosen_device()->create(&rig.host.allocator, &rig.device, &rig.witness, &test_error);
    if (status == SW_UNAVAILABLE && strstr(test_chosen_device()->name, "gpu") != NULL) {
        test_skip_without_gpu();
    }
    CHECK_OK(status);
    add_copy(rig.device, "copy", 2);
    add_copy(rig.device, "pick", 3);
    CHECK_OK(sw_stream_create(rig.device, SW_STREAM_CALLER, &rig.caller, &test_error));
    rig.plan = test_plan(rig_relay);
    rig.layout = test_layout(&rig.plan, 1);
    rig.tensors[0] = (sw_tensor){"x", rig_block(&rig, RIG_BYTES, RIG_BYTES), RIG_BYTES};
    rig.tensors[1] = (sw_tensor){"y", rig_block(&rig, RIG_BYTES, RIG_BYTES), RIG_BYTES};
    rig.args = (sw_launch_args){sizeof rig.args, 2, rig.tensors};
    rig_fill(&rig, rig.tensors[0].address, 1);
    rig_fill(&rig, rig.tensors[1].address, 0);
    return &rig;
}

test_rig *rig_open(void) {
    test_rig *rig = rig_open_device();
    CHECK_OK(sw_slot_prepare(rig->device, &rig->layout, NULL, &rig->slot, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    return rig;
}

void rig_close_slot(test_rig *rig) {
    CHECK_OK(sw_stream_synchronize(rig->caller, &test_error));
    sw_status status = sw_slot_close(rig->slot, &test_error);
    for (int attempt = 0; status == SW_BUSY && attempt < CLOSE_ATTEMPTS; attempt++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        status = sw_slot_close(rig->slot, &test_error);
    }
    CHECK_OK(status);
    rig->slot = NULL;
}

void rig_close(test_rig *rig) {
    rig_close_slot(rig);
    sw_stream_destroy(rig->caller);
    while (rig->block_count > 0) {
        CHECK_OK(sw_device_free(rig->device, rig->blocks[--rig->block_count], &test_error));
    }
    sw_device_counters left = sw_device_get_counters(rig->device);
    CHECK(left.live_allocations == 0 || rig->may_keep_blocks);
    CHECK_EQ(left.live_streams, 0);
    CHECK_EQ(left.live_events, 0);
    sw_device_release(rig->device);
    sw_plan_release(rig->plan);
    CHECK_EQ(rig->host.live, 0);
}

void *rig_block(test_rig *rig, uint64_t bytes, uint64_t alignment) {
    CHECK(rig->block_count < RIG_MOST_BLOCKS);
    CHECK_OK(sw_device_allocate(rig->device, bytes, alignment, 0, &rig->blocks[rig->block_count], &test_error));
    return rig->blocks[rig->block_count++];
}

void rig_fill(test_rig *rig, void *address, int value) {
    uint8_t bytes[RIG_BYTES];
    memset(bytes, value, sizeof bytes);
    CHECK_OK(sw_stream_synchronize(rig->caller, &test_error));
    CHECK_OK(sw_device_copy(rig->device, SW_COPY_TO_DEVICE, address, bytes, sizeof bytes, &test_error));
}

int rig_value(test_rig *rig, const void *address) {
    uint8_t bytes[RIG_BYTES];
    CHECK_OK(sw_stream_synchronize(rig->caller, &test_error));
    CHECK_OK(sw_device_copy(rig->device, SW_COPY_TO_HOST, bytes, address, sizeof bytes, &test_error));
    return memcmp(bytes, bytes + 1, sizeof bytes - 1) == 0 ? bytes[0] : -1;
}

sw_status rig_launch(test_rig *rig) {
    return sw_slot_launch(rig->slot, rig->callable, &rig->args, rig->caller, &test_error);
}

sw_capture rig_capture(test_rig *rig, sw_callable callable, const sw_launch_args *args) {
    sw_capture capture = {0};
    CHECK_OK(sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_slot_launch(rig->slot, callable, args, rig->caller, &test_error));
    CHECK_OK(sw_capture_end(rig->caller, &capture, &test_error));
    return capture;
}

bool rig_relays(test_rig *rig, const sw_capture *capture) {
    static int value;
    value = value % 200 + 2;
    rig_fill(rig, rig->tensors[0].address, value);
    rig_fill(rig, rig->tensors[1].address, 0);
    CHECK_OK(capture != NULL ? sw_capture_replay(*capture, rig->caller, &test_error) : rig_launch(rig));
    return rig_value(rig, rig->tensors[1].address) == value;
}

sw_slot_status rig_status(test_rig *rig) {
    sw_slot_status status = {0};
    CHECK_OK(sw_stream_synchronize(rig->caller, &test_error));
    CHECK_OK(sw_slot_get_status(rig->slot, &status, &test_error));
    return status;
}

bool rig_skips_refused(const test_rig *rig) {
    return sw_device_get_info(rig->device)->capabilities & SW_DEVICE_SKIPS_REFUSED;
}
