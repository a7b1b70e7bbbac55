/* Which steps a recording keeps, and which of them serves a given one. */
#include <string.h>

#include "base/checked.h"
#include "replay/recording.h"
#include "slotwise/limits.h"

/* 0 if the shape is nowhere above the step's; otherwise it grows with the ratios by which it is. */
static double excess_over(const sw_recorded_step *step, const uint64_t *shape) {
    double excess = 0;
    for (uint32_t i = 0; i < step->rank; i++) {
        if (shape[i] > step->shape[i]) {
            excess += (double)(shape[i] - step->shape[i]) / ((double)step->shape[i] + 1);
        }
    }
    return excess;
}

/* Whether `large` makes the same requests as `small`, none of them smaller, and would be chosen for its shape. */
static bool covers(const sw_recorded_step *large, const sw_recorded_step *small) {
    bool alike = large->block_count == small->block_count && large->end == small->end && large->rank == small->rank &&
                 strcmp(large->name, small->name) == 0 && excess_over(large, small->shape) == 0;
    for (uint32_t i = 0; alike && i < large->block_count; i++) {
        const sw_item *a = &large->blocks[i];
        const sw_item *b = &small->blocks[i];
        alike = a->lower == b->lower && a->upper == b->upper && a->bytes >= b->bytes;
    }
    return alike;
}

static sw_status add_step(sw_replay_recording *recording, const sw_recorded_step *step, sw_item **blocks,
                          sw_error *error) {
    sw_pool *pool = &recording->pool;
    sw_recorded_step copy = *step;
    copy.name = sw_pool_text(pool, step->name, strlen(step->name));
    copy.shape = sw_pool_copy(pool, step->shape, step->rank * sizeof *step->shape);
    copy.blocks = blocks[recording->steps.count] =
        sw_pool_copy(pool, step->blocks, step->block_count * sizeof *step->blocks);
    bool copied = copy.name != NULL && copy.shape != NULL && copy.blocks != NULL;
    return copied && SW_PUSH(pool, &recording->steps, copy) ? SW_OK : sw_fail_memory(error);
}

static sw_status check_limits(const sw_replay_recording *recording, sw_error *error) {
    uint64_t block_count = 0;
    for (size_t i = 0; i < recording->steps.count; i++) {
        block_count += recording->steps.items[i].block_count;
    }
    if (recording->steps.count > SW_MAX_RECORDED_STEPS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "a recording holds at most %u steps (SW_MAX_RECORDED_STEPS)",
                       SW_MAX_RECORDED_STEPS);
    }
    if (block_count > SW_MAX_RECORDED_BLOCKS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "a recording holds at most %u blocks (SW_MAX_RECORDED_BLOCKS)",
                       SW_MAX_RECORDED_BLOCKS);
    }
    return SW_OK;
}

static sw_status fill(sw_replay_recording *recording, const sw_replay_recording *earlier, const sw_recorded_step *step,
                      const sw_replay_origin *origin, sw_error *error) {
    SW_TRY(sw_copy_origin(&recording->pool, origin, &recording->info.origin, error));
    uint32_t earlier_count = earlier != NULL ? earlier->info.step_count : 0;
    sw_item **blocks = sw_pool_array(&recording->pool, earlier_count + 1, sizeof(sw_item *));
    if (blocks == NULL) {
        return sw_fail_memory(error);
    }
    bool is_covered = false;
    for (uint32_t i = 0; i < earlier_count; i++) {
        const sw_recorded_step *other = &earlier->info.steps[i];
        is_covered |= covers(other, step);
        if (is_covered || !covers(step, other)) {
            SW_TRY(add_step(recording, other, blocks, error));
        }
    }
    SW_TRY(is_covered ? SW_OK : add_step(recording, step, blocks, error));
    SW_TRY(check_limits(recording, error));
    SW_TRY(sw_replay_recording_plan(recording, blocks, error));
    return sw_replay_recording_finish(recording, error);
}

sw_status sw_replay_recording_extend(const sw_replay_recording *earlier, const sw_recorded_step *step,
                                     const sw_replay_origin *origin, uint64_t alignment, const sw_allocator *allocator,
                                     sw_replay_recording **out_recording, sw_error *error) {
    sw_replay_recording *recording = sw_replay_recording_create(allocator);
    if (recording == NULL) {
        return sw_fail_memory(error);
    }
    recording->info.alignment = alignment;
    sw_status status = fill(recording, earlier, step, origin, error);
    if (status != SW_OK) {
        sw_replay_recording_release(recording);
        return status;
    }
    *out_recording = recording;
    return SW_OK;
}

enum { CRITERIA = 6 };

/* The criteria in order of weight; less is better. */
static void judge(const sw_recorded_step *step, const char *name, const uint64_t *shape, uint32_t rank,
                  double *out_scores) {
    bool is_comparable = step->rank == rank;
    double excess = is_comparable ? excess_over(step, shape) : 0;
    double room = 0;
    for (uint32_t i = 0; is_comparable && i < rank; i++) {
        room += (double)step->shape[i] / ((double)shape[i] + 1);
    }
    const double scores[CRITERIA] = {!is_comparable, excess > 0, strcmp(step->name, name) != 0,
                                     excess,         room,       -(double)step->peak_bytes};
    memcpy(out_scores, scores, sizeof scores);
}

uint32_t sw_replay_recording_choose(const sw_replay_recording *recording, const char *name, const uint64_t *shape,
                                    uint32_t rank) {
    uint32_t chosen = 0;
    double best[CRITERIA] = {0};
    for (uint32_t i = 0; i < recording->info.step_count; i++) {
        double scores[CRITERIA];
        judge(&recording->info.steps[i], name, shape, rank, scores);
        size_t first = 0;
        while (first + 1 < CRITERIA && scores[first] == best[first]) {
            first++;
        }
        if (i == 0 || scores[first] < best[first]) {
            chosen = i;
            memcpy(best, scores, sizeof best);
        }
    }
    return chosen;
}
