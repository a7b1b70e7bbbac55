/* A device written against backend.h alone. It does everything at once, on the calling thread, and cannot capture. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "slotwise/backend.h"
#include "slotwise/slot.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { MOST_ARGS = 4, MOST_TASKS = 4 };

typedef struct plain_device {
    int destroyed;
    const sw_executable *launched;
    const char *ran[MOST_TASKS];
} plain_device;

static void destroy(void *self) {
    ((plain_device *)self)->destroyed++;
}

static sw_status allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out, sw_error *error) {
    (void)self, (void)flags;
    return posix_memalign(out, alignment, bytes + 1) == 0 ? SW_OK : sw_fail_memory(error);
}

static sw_status free_block(void *self, void *address, sw_error *error) {
    (void)self, (void)error;
    free(address);
    return SW_OK;
}

static sw_status queue_copy(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error) {
    (void)self, (void)stream, (void)error;
    memcpy(to, from, bytes);
    return SW_OK;
}

static sw_status copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                      sw_error *error) {
    (void)direction;
    return queue_copy(self, NULL, to, from, bytes, error);
}

static sw_status make_handle(void *self, void **out_handle, sw_error *error) {
    return allocate(self, 0, sizeof(void *), 0, out_handle, error);
}

static void destroy_handle(void *self, void *handle) {
    (void)free_block(self, handle, NULL);
}

static sw_status synchronize(void *self, void *stream, sw_error *error) {
    (void)self, (void)stream, (void)error;
    return SW_OK;
}

static sw_status record_or_wait(void *self, void *first, void *second, sw_error *error) {
    (void)second;
    return synchronize(self, first, error);
}

static sw_status query(void *self, void *event, bool *out_complete, sw_error *error) {
    *out_complete = true;
    return synchronize(self, event, error);
}

static sw_status capture_begin(void *self, void *stream, sw_capture_mode mode, sw_error *error) {
    (void)self, (void)stream, (void)mode;
    return sw_fail(error, SW_UNSUPPORTED, "this device cannot capture");
}

static sw_status capture_end(void *self, void *stream, void **out_capture, sw_error *error) {
    (void)out_capture;
    return capture_begin(self, stream, SW_CAPTURE_GLOBAL, error);
}

static sw_status capture_id(void *self, void *stream, uint64_t *out_id, sw_error *error) {
    *out_id = 0;
    return synchronize(self, stream, error);
}

static sw_capture_mode exchange_capture_mode(void *self, sw_capture_mode mode) {
    (void)self;
    return mode;
}

static sw_status admit(void *self, const sw_launch *launch, sw_error *error) {
    const sw_executable *executable = launch->executable;
    ((plain_device *)self)->launched = executable;
    SW_TRY(queue_copy(self, NULL, executable->slot->image, executable->regions.image, executable->image_bytes, error));
    return queue_copy(self, NULL, executable->slot->definitions, executable->regions.definitions,
                      executable->definition_bytes, error);
}

/* From the slot's own copy of the regions. */
static sw_status execute(void *self, const sw_launch *launch, sw_error *error) {
    const sw_executable *executable = launch->executable;
    sw_regions regions =
        sw_regions_relocate(&executable->regions, executable->slot->image, executable->slot->definitions);
    CHECK(regions.image == executable->slot->image && regions.definitions == executable->slot->definitions);
    for (uint32_t position = 0; position < regions.task_count; position++) {
        sw_region_task task;
        sw_kernel_arg args[MOST_ARGS];
        sw_regions_task(&regions, position, &task);
        sw_executable_args(executable, &regions, &task, launch->packet, args);
        ((plain_device *)self)->ran[position] = sw_executable_task_name(executable, task.id);
        const sw_kernel *kernel = executable->kernels[task.kernel];
        const sw_kernel_call call = {kernel->name, task.id, task.arg_count, args, task.geometry, launch->compute};
        SW_TRY(kernel->callback(kernel->context, &call, error));
    }
    return SW_OK;
}

static const sw_device_ops OPS = {.struct_size = sizeof OPS,
                                  .destroy = destroy,
                                  .allocate = allocate,
                                  .free = free_block,
                                  .copy = copy,
                                  .stream_create = make_handle,
                                  .stream_destroy = destroy_handle,
                                  .stream_synchronize = synchronize,
                                  .stream_copy = queue_copy,
                                  .stream_wait = record_or_wait,
                                  .event_create = make_handle,
                                  .event_destroy = destroy_handle,
                                  .event_record = record_or_wait,
                                  .event_query = query,
                                  .capture_begin = capture_begin,
                                  .capture_end = capture_end,
                                  .capture_replay = record_or_wait,
                                  .capture_destroy = destroy_handle,
                                  .capture_id = capture_id,
                                  .exchange_capture_mode = exchange_capture_mode,
                                  .admit = admit,
                                  .execute = execute};
static const sw_device_info INFO = {.struct_size = sizeof INFO, .runtime = "plain"};

TEST(a_device_knows_its_table_and_ends_with_its_last_reference) {
    plain_device self = {0};
    sw_device *device;
    sw_device_ops other = OPS;
    other.execute = NULL;
    CHECK_REFUSED(sw_device_create(&other, &self, &INFO, NULL, &device, &test_error), SW_INVALID_ARGUMENT, "lacks");
    CHECK_OK(sw_device_create(&OPS, &self, &INFO, NULL, &device, &test_error));
    CHECK(sw_device_self(device, &OPS) == &self && sw_device_self(device, &other) == NULL);
    CHECK_TEXT(sw_device_get_info(device)->runtime, "plain");
    CHECK_TEXT(sw_device_get_info(device)->arch, "");
    sw_device_retain(device);
    sw_device_release(device);
    CHECK_EQ(self.destroyed, 0);
    sw_device_release(device);
    CHECK_EQ(self.destroyed, 1);
}

static sw_status creates(const sw_allocator *allocator, void *context) {
    (void)context;
    plain_device self = {0};
    sw_device *device = NULL;
    sw_status status = sw_device_create(&OPS, &self, &INFO, allocator, &device, &test_error);
    sw_device_release(device);
    CHECK_EQ(self.destroyed, status == SW_OK);
    return status;
}

TEST(self_stays_the_callers_if_creating_fails) {
    test_every_allocation_failure(creates, NULL);
}

/* add(in, out, i32) */
static sw_status add(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)error;
    *(int32_t *)call->args[1].address = *(int32_t *)call->args[0].address + *(int32_t *)call->args[2].address;
    return SW_OK;
}

TEST(a_slot_runs_on_it_and_cannot_close_while_an_executable_is_held) {
    plain_device self = {0};
    sw_device *device;
    sw_stream caller;
    sw_slot *slot;
    sw_callable callable;
    sw_plan *plan = test_plan("scalar n i32; w:weight 8; h 4; y:output 4; def step a b; add in a out b i32 20; top;"
                              "first call step in w[4+4] out h; last in h out y scalar n");
    sw_layout layout = test_layout(&plan, 1);
    int32_t weights[] = {0, 100};
    int32_t y = 0;
    CHECK_OK(sw_device_create(&OPS, &self, &INFO, NULL, &device, &test_error));
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &caller, &test_error));
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    CHECK_OK(sw_slot_bind(slot, "w", weights, sizeof weights, &test_error));
    CHECK_OK(sw_slot_register_callback(slot, plan, add, NULL, &callable, &test_error));
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){"y", &y, sizeof y}, &(sw_scalar_value){"n", {.i32 = 3}}, 1};
    CHECK_OK(sw_slot_launch(slot, callable, &args, caller, &test_error));
    CHECK_EQ(y, 123);
    CHECK_TEXT(self.ran[0], "first/add");
    CHECK_TEXT(self.ran[1], "last");

    sw_executable_hold(self.launched);
    CHECK_REFUSED(sw_slot_close(slot, &test_error), SW_BUSY, "capture");
    sw_executable_let_go(self.launched);
    CHECK_OK(sw_slot_close(slot, &test_error));
    sw_stream_destroy(caller);
    sw_device_release(device);
    sw_plan_release(plan);
    CHECK_EQ(self.destroyed, 1);
}
