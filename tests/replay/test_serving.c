#include <string.h>

#include "tests/replay/script.h"

static sw_replay_stats stats_of(rig *self) {
    return sw_replay_get_stats(self->replay);
}

static uint64_t off_plan(rig *self) {
    return stats_of(self).moved + stats_of(self).misses;
}

static void record(rig *self, const script *steps) {
    CHECK_OK(play(self, steps, &recorded));
    rig_free_all(self);
}

static script scaled(script steps, uint64_t times, uint64_t over) {
    for (uint32_t i = 0; i < steps.count; i++) {
        steps.requests[i].bytes = steps.requests[i].bytes * times / over + 1;
    }
    return steps;
}

static const script chain = {4, {{100 * KIB, 2}, {200 * KIB, 2}, {100 * KIB, 2}, {64 * KIB, 0}}};

TEST(the_first_step_records_at_its_live_peak_and_later_ones_take_only_the_slot) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        script steps = random_script(&(sw_random){seed}, 200, (uint32_t)seed % 5);
        rig *self = rig_start(SW_REPLAY_STRICT);
        CHECK_EQ(stats_of(self).slot_bytes, 0);
        CHECK_OK(play(self, &steps, NULL));
        sw_replay_stats planned = stats_of(self);
        CHECK_EQ(self->device.peak_bytes, planned.peak_bytes);
        CHECK(planned.peak_bytes <= planned.slot_bytes && planned.slot_bytes <= planned.peak_bytes * 13 / 10);
        for (int i = 0; i < 3; i++) {
            rig_free_all(self);
            CHECK_OK(play(self, &steps, NULL));
        }
        CHECK_EQ(stats_of(self).hits, 3 * steps.count);
        CHECK(self->device.peak_bytes <= planned.slot_bytes);
        rig_finish(self);
    }
}

TEST(temporaries_use_a_large_outputs_bytes_before_it_is_made) {
    const script logits = {4, {{400 * KIB, 2}, {400 * KIB, 1}, {64 * KIB, 2}, {1000 * KIB, 0}}};
    rig *self = rig_start(0);
    record(self, &logits);
    CHECK_EQ(stats_of(self).slot_bytes, 1064 * KIB + 64);
    rig_finish(self);
}

TEST(smaller_requests_get_their_planned_offsets) {
    sw_random random = {1};
    script steps = random_script(&random, 300, 3);
    rig *self = rig_start(0);
    record(self, &steps);
    for (uint64_t over = 2; over < 30; over++) {
        script smaller = scaled(steps, 1, over);
        CHECK_OK(play(self, &smaller, NULL));
    }
    CHECK_EQ(off_plan(self), 0);
    rig_finish(self);
}

TEST(a_larger_step_misses_and_a_strict_slot_refuses_it_and_still_works) {
    script larger = scaled(chain, 2, 1);
    rig *self = rig_start(0);
    record(self, &chain);
    CHECK_OK(play(self, &larger, NULL));
    CHECK(stats_of(self).misses > 0);
    rig_finish(self);

    self = rig_start(SW_REPLAY_STRICT);
    record(self, &chain);
    CHECK_REFUSED(play(self, &larger, NULL), SW_DOES_NOT_FIT, "request 2, for 409601 bytes, does not fit the strict");
    CHECK_EQ(stats_of(self).misses, 1);
    CHECK_OK(play(self, &chain, NULL));
    CHECK(self->device.peak_bytes <= stats_of(self).slot_bytes);
    rig_finish(self);
}

TEST(missed_blocks_are_used_again_within_a_step_and_go_back_at_its_end) {
    script larger = {100};
    for (uint32_t i = 0; i < larger.count; i++) {
        larger.requests[i] = (struct request){(i < 60 ? 1000 : 1000 + i) * KIB, 2};
    }
    rig *self = rig_start(0);
    record(self, &chain);
    CHECK_OK(sw_replay_reserve(self->replay, &test_error));
    size_t calls = self->device.calls;
    uint64_t slot_bytes = self->device.bytes;
    CHECK_OK(play(self, &larger, NULL));
    CHECK_EQ(stats_of(self).misses, 100);
    CHECK_EQ(self->device.calls - calls, 2 + 40);
    CHECK(self->device.peak_bytes <= slot_bytes + 3 * 1100 * KIB && self->device.bytes == slot_bytes);
    rig_finish(self);
}

typedef void script_change(script *steps, uint32_t at);

/* Of 300 requests, about 200 would be off plan if the cursor did not find its way back. */
static void check_recovery(script_change *change, uint64_t most_on_average) {
    enum { TRIALS = 60 };
    uint64_t total = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        sw_random random = {seed};
        script steps = random_script(&random, 300, 1);
        rig *self = rig_start(0);
        record(self, &steps);
        steps = seed % 2 == 0 ? steps : scaled(steps, 3, 4);
        change(&steps, sw_random_below(&random, 100));
        CHECK_OK(play(self, &steps, NULL));
        CHECK(off_plan(self) <= 10 * most_on_average);
        total += off_plan(self);
        rig_finish(self);
    }
    CHECK(total <= most_on_average * TRIALS);
}

static void insert_one(script *steps, uint32_t at) {
    script_insert(steps, at, at % 2 == 0 ? 16 : 48 * KIB);
}

static void leave_out_one(script *steps, uint32_t at) {
    steps->requests[at].bytes = 0;
}

static void leave_out_many(script *steps, uint32_t at) {
    for (uint32_t i = 0; i < 60; i++) {
        leave_out_one(steps, at + i);
    }
}

static void insert_many(script *steps, uint32_t at) {
    for (uint32_t i = 0; i < 20; i++) {
        script_insert(steps, at, 700);
    }
}

TEST(a_step_gets_back_in_step_after_an_inserted_request) {
    check_recovery(insert_one, 3);
}

TEST(a_step_gets_back_in_step_after_a_missing_request) {
    check_recovery(leave_out_one, 3);
}

TEST(a_step_gets_back_in_step_after_many_missing_requests) {
    check_recovery(leave_out_many, 10);
}

TEST(a_step_gets_back_in_step_after_many_inserted_requests) {
    check_recovery(insert_many, 30);
}

TEST(a_loop_that_holds_its_last_output_allocates_nothing) {
    for (uint32_t flags = 0; flags <= SW_REPLAY_STRICT; flags++) {
        rig *self = rig_start(flags);
        record(self, &chain);
        size_t calls = 0;
        for (int i = 0; i < 10; i++) {
            calls = i == 2 ? self->device.calls : calls;
            CHECK_OK(play(self, &chain, NULL));
            if (self->live_count == 2) {
                rig_free(self, self->live[0].address);
            }
        }
        CHECK_EQ(self->device.calls, calls);
        CHECK_EQ(off_plan(self), 0);
        CHECK(self->device.peak_bytes <= stats_of(self).slot_bytes + 64 * KIB);
        rig_free_all(self);
        CHECK_OK(play(self, &chain, NULL));
        CHECK_EQ(self->device.bytes <= stats_of(self).slot_bytes, flags == SW_REPLAY_STRICT);
        rig_finish(self);
    }
}

TEST(kept_outputs_cost_their_own_bytes_and_no_miss) {
    enum { KEPT = 50 };
    script smaller = scaled(chain, 1, 16);
    rig *self = rig_start(0);
    record(self, &chain);
    for (int i = 0; i < KEPT; i++) {
        CHECK_OK(play(self, &smaller, NULL));
    }
    CHECK_EQ(off_plan(self), 0);
    uint64_t resident = self->device.bytes - self->device.discarded_bytes;
    CHECK(resident <= stats_of(self).slot_bytes + 64 * KIB + KEPT * (4 * KIB + 64));
    rig_finish(self);
}

TEST(a_temporary_that_is_kept_stays_valid_and_costs_no_miss) {
    script keeping = chain;
    keeping.requests[2].life = 0;
    rig *self = rig_start(SW_REPLAY_STRICT);
    record(self, &chain);
    CHECK_OK(play(self, &keeping, NULL));
    CHECK_OK(play(self, &chain, NULL));
    CHECK_EQ(off_plan(self), 0);
    rig_finish(self);
}

static sw_step_options shaped(uint32_t flags, const uint64_t *shape) {
    return (sw_step_options){sizeof(sw_step_options), flags, .shape = shape, .rank = 2};
}

TEST(recorded_steps_share_one_slot_and_the_shape_chooses) {
    script prefill = random_script(&(sw_random){5}, 200, 0);
    script decode = random_script(&(sw_random){6}, 150, 0);
    rig *self = rig_start(SW_REPLAY_STRICT);
    sw_step_options options = shaped(SW_STEP_RECORD, (uint64_t[]){512, 0});
    CHECK_OK(play(self, &prefill, &options));
    CHECK_OK(play(self, &prefill, NULL));
    options = shaped(SW_STEP_RECORD, (uint64_t[]){1, 1024});
    CHECK_OK(play(self, &decode, &options));
    options = shaped(0, (uint64_t[]){100, 0});
    CHECK_OK(play(self, &prefill, &options));
    options = shaped(0, (uint64_t[]){1, 100});
    CHECK_OK(play(self, &decode, &options));
    options = shaped(0, (uint64_t[]){1, 1100});
    CHECK_OK(play(self, &decode, &options));
    sw_replay_stats stats = stats_of(self);
    CHECK(stats.step_count == 2 && stats.slot_count == 1 && off_plan(self) == 0);
    CHECK(self->device.peak_bytes <= stats.slot_bytes && stats.slot_bytes <= stats.peak_bytes * 11 / 10);
    rig_finish(self);
}

TEST(steps_with_unlike_outputs_divide_the_slot_anew_and_like_ones_do_not) {
    const script one_large = {3, {{50 * KIB, 2}, {50 * KIB, 2}, {900 * KIB, 0}}};
    const script many_small = {4, {{300 * KIB, 0}, {300 * KIB, 0}, {300 * KIB, 0}, {50 * KIB, 1}}};
    const script alike = {2, {{20 * KIB, 2}, {880 * KIB, 0}}};
    for (int is_alike = 0; is_alike < 2; is_alike++) {
        const script *steps[] = {&one_large, is_alike ? &alike : &many_small};
        rig *self = rig_start(SW_REPLAY_STRICT);
        size_t calls = 0;
        for (uint64_t run = 0; run < 8; run++) {
            calls = run == 4 ? self->device.calls : calls;
            sw_step_options options = shaped(run < 2 ? SW_STEP_RECORD : 0, (uint64_t[]){run % 2, 1 - run % 2});
            CHECK_OK(play(self, steps[run % 2], &options));
            rig_free_all(self);
        }
        CHECK_EQ(self->device.calls == calls, is_alike);
        CHECK(self->device.peak_bytes <= stats_of(self).slot_bytes && stats_of(self).slot_bytes <= 1001 * KIB);
        CHECK_EQ(off_plan(self), 0);
        rig_finish(self);
    }
}

TEST(a_step_that_another_covers_is_not_kept) {
    script larger = scaled(chain, 2, 1);
    rig *self = rig_start(0);
    record(self, &chain);
    record(self, &larger);
    uint64_t slot_bytes = stats_of(self).slot_bytes;
    record(self, &chain);
    CHECK(stats_of(self).step_count == 1 && stats_of(self).slot_bytes == slot_bytes && slot_bytes >= 600 * KIB);
    rig_finish(self);
}

static void mutate(script *steps, sw_random *random) {
    for (uint32_t changes = sw_random_below(random, 12); changes > 0; changes--) {
        uint32_t at = sw_random_below(random, steps->count);
        switch (sw_random_below(random, 4)) {
        case 0:
            script_insert(steps, at, 1 + sw_random_below(random, 300 * KIB));
            break;
        case 1:
            steps->requests[at].bytes = sw_random_below(random, 2) * sw_random_below(random, 500 * KIB);
            break;
        default:
            steps->requests[at].life = sw_random_below(random, 40);
        }
    }
}

/* The rig checks every block. */
TEST(random_steps_never_get_overlapping_blocks) {
    uint64_t counts[3] = {0};
    for (uint64_t seed = 0; seed < 150; seed++) {
        sw_random random = {seed};
        bool is_strict = seed % 2 == 0;
        script steps = random_script(&random, 1 + sw_random_below(&random, 80), sw_random_below(&random, 6));
        rig *self = rig_start(is_strict ? SW_REPLAY_STRICT : 0);
        record(self, &steps);
        for (int run = 0; run < 20; run++) {
            script changed = run % 7 == 6 ? random_script(&random, 50, 2) : steps;
            mutate(&changed, &random);
            bool is_alone = self->live_count == 0;
            bool records = sw_random_below(&random, 15) == 0;
            self->device.peak_bytes = 0;
            sw_status status = play(self, &changed, records ? &recorded : NULL);
            CHECK(status == SW_OK || (is_strict && status == SW_DOES_NOT_FIT));
            CHECK(!is_strict || !is_alone || records || self->device.peak_bytes <= stats_of(self).slot_bytes);
            while (self->live_count > 0 && sw_random_below(&random, 8) > 0) {
                rig_free(self, self->live[sw_random_below(&random, (uint32_t)self->live_count)].address);
            }
        }
        sw_replay_stats stats = stats_of(self);
        counts[0] += stats.hits;
        counts[1] += stats.moved;
        counts[2] += stats.misses;
        rig_finish(self);
    }
    CHECK(counts[0] > 10000 && counts[1] > 1000 && counts[2] > 1000);
}

TEST(a_request_without_a_step_is_a_miss_and_fails_a_strict_step) {
    for (uint32_t flags = 0; flags <= SW_REPLAY_STRICT; flags++) {
        rig *self = rig_start(flags);
        record(self, &chain);
        CHECK(rig_allocate(self, NULL, 100) != NULL);
        CHECK_EQ(stats_of(self).misses, 0);
        sw_replay_step *step;
        CHECK_OK(sw_replay_begin(self->replay, NULL, &step, &test_error));
        CHECK(rig_allocate(self, NULL, 100) != NULL);
        CHECK_EQ(stats_of(self).misses, 1);
        CHECK(rig_allocate(self, step, 9000 * KIB) != NULL);
        CHECK_EQ(sw_replay_end(step, &test_error), flags != 0 ? SW_UNSUPPORTED : SW_OK);
        rig_finish(self);
    }
}

TEST(a_cancelled_step_records_nothing) {
    rig *self = rig_start(0);
    sw_replay_step *step;
    CHECK_OK(sw_replay_begin(self->replay, NULL, &step, &test_error));
    CHECK(rig_allocate(self, step, 100) != NULL);
    CHECK_OK(sw_replay_cancel(step, &test_error));
    CHECK_EQ(stats_of(self).step_count, 0);
    CHECK_REFUSED(sw_replay_reserve(self->replay, &test_error), SW_INVALID_STATE, "nothing is recorded");
    record(self, &chain);
    CHECK_OK(sw_replay_reserve(self->replay, &test_error));
    size_t calls = self->device.calls;
    CHECK_OK(play(self, &chain, NULL));
    CHECK_EQ(self->device.calls, calls);
    rig_finish(self);
}

TEST(open_steps_outlive_a_new_recording_and_the_replay) {
    script larger = scaled(chain, 2, 1);
    rig *self = rig_start(0);
    record(self, &chain);
    sw_replay_step *step;
    CHECK_OK(sw_replay_begin(self->replay, NULL, &step, &test_error));
    CHECK(rig_allocate(self, step, 100 * KIB) != NULL);
    CHECK_OK(play(self, &chain, NULL));
    CHECK_EQ(stats_of(self).slot_count, 2);
    CHECK_OK(play(self, &larger, &recorded));
    CHECK(!sw_replay_free(self->replay, self->live[0].address + 64) && !sw_replay_free(self->replay, NULL));
    sw_replay_destroy(self->replay);
    CHECK(rig_allocate(self, step, 200 * KIB) != NULL);
    rig_free_all(self);
    CHECK_OK(sw_replay_end(step, &test_error));
    CHECK_EQ(self->device.count, 0);
}

TEST(a_second_step_in_a_strict_slot_on_one_thread_is_busy) {
    rig *self = rig_start(SW_REPLAY_STRICT);
    sw_replay_step *first;
    sw_replay_step *second;
    CHECK_OK(sw_replay_begin(self->replay, NULL, &first, &test_error));
    CHECK_REFUSED(sw_replay_begin(self->replay, NULL, &second, &test_error), SW_BUSY, "max_slots is 1");
    CHECK_OK(sw_replay_end(first, &test_error));
    CHECK_OK(sw_replay_begin(self->replay, NULL, &second, &test_error));
    CHECK(rig_allocate(self, second, UINT64_MAX) == NULL);
    CHECK_REFUSED(sw_replay_end(second, &test_error), SW_OUT_OF_MEMORY, "at request 1");
    rig_finish(self);
}

TEST(each_call_of_the_block_source_may_fail) {
    script steps = random_script(&(sw_random){3}, 12, 4);
    script larger = scaled(steps, 3, 2);
    const script *runs[] = {&steps, &steps, &steps, &larger};
    size_t failures = 1;
    for (size_t fail_at = 1; failures > 0; fail_at++) {
        rig *self = rig_start(0);
        self->device.fail_at = fail_at;
        failures = 0;
        for (size_t i = 0; i < 4; i++) {
            sw_status status = play(self, runs[i], NULL);
            CHECK(status == SW_OK || status == SW_OUT_OF_MEMORY);
            failures += status != SW_OK;
        }
        CHECK_EQ(failures, self->device.calls >= fail_at);
        rig_finish(self);
    }
}

TEST(host_blocks_have_any_alignment) {
    for (uint64_t alignment = 1; alignment <= 1 << 20; alignment *= 32) {
        sw_replay *replay;
        CHECK_OK(sw_replay_create(&(sw_replay_options){sizeof(sw_replay_options), .alignment = alignment}, &replay,
                                  &test_error));
        for (int run = 0; run < 2; run++) {
            sw_replay_step *step;
            CHECK_OK(sw_replay_begin(replay, NULL, &step, &test_error));
            char *blocks[3];
            for (size_t i = 0; i < 3; i++) {
                blocks[i] = sw_replay_allocate(replay, step, i * 20001);
                CHECK(blocks[i] != NULL && (uintptr_t)blocks[i] % alignment == 0);
                memset(blocks[i], 1, i * 20001);
            }
            CHECK(sw_replay_free(replay, blocks[0]) && sw_replay_free(replay, blocks[1]));
            CHECK_OK(sw_replay_end(step, &test_error));
            CHECK(sw_replay_free(replay, blocks[2]));
        }
        CHECK_EQ(sw_replay_get_stats(replay).hits, 3);
        sw_replay_destroy(replay);
    }
}

TEST(bad_options_are_refused) {
    sw_replay *replay;
    const struct {
        sw_replay_options options;
        const char *cause;
    } cases[] = {{{sizeof(sw_replay_options), .alignment = 48}, "alignment 48"},
                 {{sizeof(sw_replay_options), .flags = 8}, "unknown flag"},
                 {{sizeof(sw_replay_options), .blocks = &(sw_block_source){0}}, "allocate and release"},
                 {{sizeof(sw_replay_options), .origin.model = "two\nlines"}, "the model must be one line"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        CHECK_REFUSED(sw_replay_create(&cases[i].options, &replay, &test_error), SW_INVALID_ARGUMENT, cases[i].cause);
    }
    CHECK_OK(sw_replay_create(NULL, &replay, &test_error));
    sw_replay_step *step;
    CHECK_REFUSED(
        sw_replay_begin(replay, &(sw_step_options){sizeof(sw_step_options), .name = " x"}, &step, &test_error),
        SW_INVALID_ARGUMENT, "step's name");
    CHECK_REFUSED(sw_replay_begin(replay, &(sw_step_options){sizeof(sw_step_options), .rank = 1}, &step, &test_error),
                  SW_INVALID_ARGUMENT, "shape is NULL");
    sw_replay_destroy(replay);
}
