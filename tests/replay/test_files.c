#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "slotwise/formats.h"
#include "tests/replay/script.h"
#include "tests/support/allocator.h"

static const char *save_two_steps(const char *name, uint64_t *out_slot_bytes) {
    rig *self = rig_start(0);
    const char *path = test_scratch_path(name);
    CHECK_REFUSED(sw_replay_save(self->replay, path, &test_error), SW_INVALID_STATE, "nothing is recorded");
    for (uint64_t i = 0; i < 2; i++) {
        script steps = random_script(&(sw_random){i}, 30, 4);
        CHECK_OK(
            play(self, &steps, &(sw_step_options){sizeof recorded, SW_STEP_RECORD, i ? "second step" : "", &i, 1}));
    }
    CHECK_OK(sw_replay_save(self->replay, path, &test_error));
    *out_slot_bytes = sw_replay_get_stats(self->replay).slot_bytes;
    rig_finish(self);
    return path;
}

TEST(a_loaded_recording_allocates_at_once_serves_its_steps_and_saves_the_same_text) {
    uint64_t slot_bytes;
    const char *path = save_two_steps("saved", &slot_bytes);
    sw_file before;
    CHECK_OK(sw_file_open(path, NULL, &before, &test_error));
    rig *self = rig_start(SW_REPLAY_STRICT);
    CHECK_OK(sw_replay_load(self->replay, path, &test_error));
    CHECK_EQ(sw_replay_get_stats(self->replay).slot_bytes, slot_bytes);
    CHECK(self->device.bytes > slot_bytes * 9 / 10);
    for (uint64_t i = 0; i < 2; i++) {
        script steps = random_script(&(sw_random){i}, 30, 4);
        CHECK_OK(play(self, &steps, &(sw_step_options){sizeof recorded, 0, NULL, &i, 1}));
        rig_free_all(self);
    }
    CHECK_EQ(sw_replay_get_stats(self->replay).hits, 60);
    CHECK(self->device.peak_bytes <= slot_bytes);
    CHECK_OK(sw_replay_save(self->replay, path, &test_error));
    sw_file after;
    CHECK_OK(sw_file_open(path, NULL, &after, &test_error));
    CHECK(before.bytes == after.bytes && memcmp(before.data, after.data, after.bytes) == 0);
    sw_file_close(&before);
    sw_file_close(&after);
    rig_finish(self);
}

TEST(a_stale_recording_is_refused_for_what_differs) {
    uint64_t slot_bytes;
    const char *path = save_two_steps("stale", &slot_bytes);
    const struct {
        sw_replay_origin origin;
        uint64_t alignment;
        const char *cause;
    } cases[] = {{{"fake 1.1", "a model", NULL, 2}, 0, "runtime \"fake 1.0\", not \"fake 1.1\""},
                 {{"fake 1.0", "another", NULL, 2}, 0, "model \"a model\", not \"another\""},
                 {{"fake 1.0", "a model", NULL, 4}, 0, "thread count 2, not 4"},
                 {{"fake 1.0", "a model", "fast", 2}, 0, "settings \"\", not \"fast\""},
                 {{"fake 1.0", "a model", NULL, 2}, 128, "alignment 64, not 128"},
                 {{"fake 1.0", "a model", "", 2}, 64, NULL}};
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        sw_replay *replay;
        const sw_replay_options options = {sizeof options, .alignment = cases[i].alignment, .origin = cases[i].origin};
        CHECK_OK(sw_replay_create(&options, &replay, &test_error));
        if (cases[i].cause != NULL) {
            CHECK_REFUSED(sw_replay_load(replay, path, &test_error), SW_INCOMPATIBLE, cases[i].cause);
            CHECK_CONTAINS(test_error.message, path);
        } else {
            CHECK_OK(sw_replay_load(replay, path, &test_error));
        }
        CHECK_EQ(sw_replay_get_stats(replay).slot_bytes, cases[i].cause != NULL ? 0 : slot_bytes);
        sw_replay_destroy(replay);
    }
}

static sw_status load_blocks(sw_replay *replay, const char *part_bytes, const char *second_offset) {
    const char *path = test_scratch_path("by hand");
    FILE *stream = fopen(path, "w");
    CHECK(stream != NULL);
    (void)fprintf(stream,
                  "slotwise recording 1\nruntime\nmodel\nsettings\nthreads 0\nalignment 64\nloose 0\npart %s 0\n"
                  "step\nshape\nblock 0 2 64 0\nblock 1 3 64 %s\nend\n",
                  part_bytes, second_offset);
    CHECK(fclose(stream) == 0);
    return sw_replay_load(replay, path, &test_error);
}

TEST(a_failed_load_leaves_the_recorded_steps) {
    sw_replay *replay;
    CHECK_OK(sw_replay_create(NULL, &replay, &test_error));
    CHECK_OK(load_blocks(replay, "128", "64"));
    CHECK_REFUSED(load_blocks(replay, "256", "0"), SW_UNSAFE_PLAN, "step 1");
    CHECK_REFUSED(load_blocks(replay, "4611686018427387904", "64"), SW_OUT_OF_MEMORY, "4611686018427387904 bytes");
    CHECK_REFUSED(sw_replay_load(replay, SOURCE_DIR "/examples/model.onnx", &test_error), SW_CORRUPT,
                  "not a recording");
    CHECK_REFUSED(sw_replay_load(replay, test_scratch_path("absent"), &test_error), SW_IO_ERROR, "absent");
    CHECK_EQ(sw_replay_get_stats(replay).slot_bytes, 128);
    sw_replay_destroy(replay);
}

static sw_status run_step(sw_replay *replay, uint32_t flags, uint64_t scale, void **out_output) {
    sw_replay_step *step;
    SW_TRY(sw_replay_begin(replay, &(sw_step_options){sizeof recorded, flags, "step", &scale, 1}, &step, NULL));
    void *first = sw_replay_allocate(replay, step, scale * 60 * KIB);
    void *second = sw_replay_allocate(replay, step, scale * KIB);
    (void)sw_replay_free(replay, first);
    *out_output = sw_replay_allocate(replay, step, scale * 40 * KIB);
    (void)sw_replay_free(replay, second);
    return sw_replay_end(step, NULL);
}

static sw_status live_a_life(sw_replay *replay, const sw_allocator *allocator, const char *path, void **outputs) {
    SW_TRY(run_step(replay, 0, 1, &outputs[0]));
    SW_TRY(run_step(replay, 0, 1, &outputs[1]));
    SW_TRY(run_step(replay, 0, 2, &outputs[2]));
    SW_TRY(run_step(replay, SW_STEP_RECORD, 2, &outputs[3]));
    SW_TRY(sw_replay_save(replay, path, NULL));
    SW_TRY(sw_replay_load(replay, path, NULL));
    sw_source *source;
    SW_TRY(
        sw_source_open(path, &(sw_source_options){sizeof(sw_source_options), .allocator = allocator}, &source, NULL));
    sw_source_close(source);
    return SW_OK;
}

static sw_status attempt(const sw_allocator *allocator, void *path) {
    sw_replay *replay;
    SW_TRY(sw_replay_create(&(sw_replay_options){sizeof(sw_replay_options), .allocator = allocator}, &replay, NULL));
    void *outputs[4] = {0};
    sw_status status = live_a_life(replay, allocator, path, outputs);
    for (size_t i = 0; i < SW_COUNT_OF(outputs); i++) {
        (void)sw_replay_free(replay, outputs[i]);
    }
    CHECK(status == SW_OK || sw_replay_get_stats(replay).held_bytes <= 2 * sw_replay_get_stats(replay).slot_bytes);
    sw_replay_destroy(replay);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(attempt, (void *)test_scratch_path("failing"));
}

TEST(a_served_step_allocates_no_table_once_it_has_run) {
    test_allocator counter;
    test_allocator_init(&counter);
    sw_replay *replay;
    CHECK_OK(sw_replay_create(&(sw_replay_options){sizeof(sw_replay_options), .allocator = &counter.allocator}, &replay,
                              &test_error));
    size_t calls = 0;
    for (int i = 0; i < 6; i++) {
        void *output = NULL;
        calls = i == 2 ? counter.calls : calls;
        CHECK_OK(run_step(replay, 0, 1, &output));
        CHECK(sw_replay_free(replay, output));
    }
    CHECK_EQ(counter.calls, calls);
    sw_replay_destroy(replay);
}
