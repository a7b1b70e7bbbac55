/* A slot serves its own callables and its own process, and tells each thread of its own refused runs. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/registry.h"
#include "tests/conformance/rig.h"

TEST(the_callable_or_packet_of_another_slot_or_device_is_refused) {
    test_rig *rig = rig_open();
    for (int same_device = 0; same_device < 2; same_device++) {
        sw_device *device = rig->device;
        sw_slot *slot;
        sw_callable foreign;
        char packet[SW_MAX_PACKET_BYTES];
        size_t bytes;
        if (!same_device) {
            CHECK_OK(test_chosen_device()->create(NULL, &device, &rig->witness, &test_error));
            CHECK_OK(sw_device_add_kernel(device, sw_device_find_kernel(rig->device, "copy"), &test_error));
        }
        CHECK_OK(sw_slot_prepare(device, &rig->layout, NULL, &slot, &test_error));
        CHECK_OK(sw_slot_register(slot, rig->plan, &foreign, &test_error));
        CHECK_EQ(foreign.id, rig->callable.id);
        CHECK_OK(sw_slot_pack(slot, foreign, &rig->args, packet, &bytes, &test_error));
        CHECK_REFUSED(sw_slot_launch(rig->slot, foreign, &rig->args, rig->caller, &test_error), SW_STALE,
                      "another slot's");
        CHECK_REFUSED(sw_slot_unregister(rig->slot, foreign, &test_error), SW_STALE, "another slot's");
        CHECK_REFUSED(sw_slot_submit(rig->slot, rig->callable, packet, bytes, rig->caller, &test_error), SW_STALE,
                      "slot generation");
        CHECK(rig_relays(rig, NULL));
        CHECK_OK(sw_slot_close(slot, &test_error));
        sw_device_release(same_device ? NULL : device);
    }
    rig_close(rig);
}

static atomic_bool stopping;

/* Keeps taking the slot's and the device's locks, so that forks find them held. */
static void *keep_busy(void *argument) {
    test_rig *rig = argument;
    while (!stopping && sw_slot_launch(rig->slot, rig->callable, &rig->args, rig->caller, NULL) == SW_OK &&
           sw_stream_synchronize(rig->caller, NULL) == SW_OK && sw_device_find_kernel(rig->device, "copy") != NULL) {
    }
    return NULL;
}

/* Answers 0, or which call was not refused. */
static int use_in_child(test_rig *rig, sw_event event, sw_capture capture) {
    sw_device *device = rig->device;
    sw_slot *slot = rig->slot;
    sw_stream stream = rig->caller;
    void *block = rig->tensors[0].address;
    char bytes[SW_MAX_PACKET_BYTES] = {0};
    const sw_status results[] = {
        sw_slot_launch(slot, rig->callable, &rig->args, stream, NULL),
        sw_slot_pack(slot, rig->callable, &rig->args, bytes, &(size_t){0}, NULL),
        sw_slot_submit(slot, rig->callable, bytes, sizeof bytes, stream, NULL),
        sw_slot_bind(slot, "w", block, 1, NULL),
        sw_slot_register(slot, rig->plan, &(sw_callable){0}, NULL),
        sw_slot_unregister(slot, rig->callable, NULL),
        sw_slot_get_status(slot, &(sw_slot_status){0}, NULL),
        sw_slot_check(slot, NULL),
        sw_slot_check_thread(slot, NULL),
        sw_slot_check_stream(slot, stream, NULL),
        sw_slot_close(slot, NULL),
        sw_slot_prepare(device, &rig->layout, NULL, &(sw_slot *){NULL}, NULL),
        sw_program_run(device, rig->plan, &rig->args, NULL),
        sw_device_allocate(device, 1, 1, 0, &(void *){NULL}, NULL),
        sw_device_free(device, block, NULL),
        sw_device_copy(device, SW_COPY_TO_HOST, bytes, block, 1, NULL),
        sw_device_add_kernel(device, &(sw_kernel){sizeof(sw_kernel), .name = "new", .context = bytes}, NULL),
        sw_stream_create(device, SW_STREAM_CALLER, &(sw_stream){0}, NULL),
        sw_stream_synchronize(stream, NULL),
        sw_stream_copy(stream, block, block, 1, NULL),
        sw_stream_wait(stream, event, NULL),
        sw_event_create(device, &(sw_event){0}, NULL),
        sw_event_record(event, stream, NULL),
        sw_event_query(event, &(bool){false}, NULL),
        sw_capture_begin(stream, SW_CAPTURE_GLOBAL, NULL),
        sw_capture_end(stream, &(sw_capture){0}, NULL),
        sw_capture_replay(capture, stream, NULL)};
    for (size_t i = 0; i < SW_COUNT_OF(results); i++) {
        if (results[i] != SW_INVALID_STATE) {
            return (int)i + 1;
        }
    }
    sw_capture_destroy(capture);
    sw_event_destroy(event);
    sw_stream_destroy(stream);
    bool inert = sw_slot_abandon(slot, NULL) == SW_OK && sw_device_find_kernel(device, "copy") == NULL &&
                 sw_device_kernel(device, 0) == NULL;
    sw_device_release(device);
    sw_device_release(device);
    return inert ? 0 : 100;
}

TEST(a_forked_child_is_refused_whatever_locks_were_held) {
    enum { FORKS = 20, HANG_SECONDS = 60 };
    test_rig *rig = rig_open();
    sw_event event;
    pthread_t thread;
    int statuses = 0;
    CHECK_OK(sw_event_create(rig->device, &event, &test_error));
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    CHECK_EQ(pthread_create(&thread, NULL, keep_busy, rig), 0);
    for (int i = 0; i < FORKS && statuses == 0; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(HANG_SECONDS);
            _exit(use_in_child(rig, event, capture));
        }
        statuses = child > 0 && waitpid(child, &statuses, 0) == child ? statuses : -1;
    }
    stopping = true;
    pthread_join(thread, NULL);
    CHECK_EQ(statuses, 0);
    CHECK(rig_relays(rig, NULL) && rig_relays(rig, &capture));
    sw_capture_destroy(capture);
    sw_event_destroy(event);
    rig_close(rig);
}

/* Leaves a replay refused, which every device does once the callable's entry is damaged. */
static test_rig *refuse_a_replay(void) {
    test_rig *rig = rig_open_device();
    const sw_layout *layout = &rig->layout;
    char *arena = rig_block(rig, layout->arena_bytes, layout->alignment);
    sw_slot_blocks blocks = {sizeof blocks,      0,     rig_block(rig, layout->heap_bytes, layout->alignment),
                             layout->heap_bytes, arena, layout->arena_bytes};
    CHECK_OK(sw_slot_prepare_in(rig->device, layout, NULL, &blocks, &rig->slot, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    char *seal = arena + layout->regions[SW_REGION_REGISTRY].offset + offsetof(sw_registry, entries[0].fields.seal);
    CHECK_OK(sw_device_copy(rig->device, SW_COPY_TO_DEVICE, seal, &(uint64_t){0}, sizeof(uint64_t), &test_error));
    CHECK_EQ(rig_relays(rig, &capture), !rig_skips_refused(rig));
    sw_capture_destroy(capture);
    return rig;
}

typedef struct visit {
    test_rig *rig;
    bool launches;
    sw_status status;
} visit;

static void *run_visit(void *argument) {
    visit *self = argument;
    test_rig *rig = self->rig;
    if (self->launches) {
        self->status = sw_slot_launch(rig->slot, rig->callable, &rig->args, rig->caller, NULL);
        self->status = self->status == SW_OK ? sw_stream_synchronize(rig->caller, NULL) : self->status;
    }
    self->status = self->status == SW_OK ? sw_slot_check(rig->slot, NULL) : self->status;
    return NULL;
}

static sw_status check_on_a_new_thread(test_rig *rig, bool after_launching) {
    visit other = {rig, after_launching};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_visit, &other) == 0 && pthread_join(thread, NULL) == 0);
    return other.status;
}

TEST(no_other_thread_takes_a_refusal_away_or_is_troubled_by_it_later) {
    test_rig *rig = refuse_a_replay();
    CHECK_EQ(check_on_a_new_thread(rig, false), SW_CORRUPT);
    CHECK_REFUSED(sw_slot_check(rig->slot, &test_error), SW_CORRUPT, "refused 1 launch");
    CHECK_OK(sw_slot_check(rig->slot, &test_error));
    CHECK_REFUSED(sw_slot_check_stream(rig->slot, rig->caller, &test_error), SW_CORRUPT, "refused 1 launch");
    CHECK_OK(sw_slot_check_stream(rig->slot, rig->caller, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    CHECK_OK(check_on_a_new_thread(rig, true));
    rig_close(rig);
}

TEST(closing_reports_a_refusal_that_nobody_saw_and_then_succeeds) {
    test_rig *rig = refuse_a_replay();
    CHECK_REFUSED(sw_slot_close(rig->slot, &test_error), SW_DEVICE_ERROR, "0 failed and 1 refused");
    CHECK_EQ(sw_device_get_counters(rig->device).live_streams, 1);
    CHECK_REFUSED(rig_launch(rig), SW_INVALID_STATE, "close it again");
    rig_close(rig);
}
