/* A step's life, and the requests and frees within it. */
#include <string.h>

#include "base/checked.h"
#include "base/options.h"
#include "replay/replay.h"
#include "slotwise/limits.h"

static sw_status read_options(const sw_step_options *given, sw_step_options *out_options, sw_error *error) {
    static const uint64_t no_shape;
    SW_TRY(SW_READ_STRUCT(sw_step_options, given, out_options, error));
    if ((out_options->flags & ~(uint32_t)SW_STEP_RECORD) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_step_options.flags has an unknown flag");
    }
    if (out_options->rank > SW_MAX_RECORDED_RANK) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "a step's shape has at most %u numbers (SW_MAX_RECORDED_RANK)",
                       SW_MAX_RECORDED_RANK);
    }
    if (out_options->shape == NULL && out_options->rank > 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the step has a rank, but its shape is NULL");
    }
    out_options->shape = out_options->shape != NULL ? out_options->shape : &no_shape;
    out_options->name = out_options->name != NULL ? out_options->name : "";
    return sw_check_recorded_text(out_options->name, strlen(out_options->name), "step's name", error);
}

/* A step that records takes its turn too, so that it does not add to the memory of those that are served. */
static sw_status await_turn(sw_replay *replay, sw_error *error) {
    uint32_t own;
    while (replay->max_slots > 0 && sw_replay_busy_slots(replay, &own) >= replay->max_slots) {
        if (own >= replay->max_slots) {
            return sw_fail(error, SW_BUSY, "this thread has a step open in every slot (max_slots is %" PRIu32 ")",
                           replay->max_slots);
        }
        sw_lock_wait(&replay->lock);
    }
    return SW_OK;
}

static bool start_recording(sw_replay_step *step, const sw_step_options *options) {
    sw_replay_drop_idle_slots(step->replay); /* or the peak would be the slot and this step together */
    step->log.name = sw_pool_text(&step->log_pool, options->name, strlen(options->name));
    step->log.shape = sw_pool_copy(&step->log_pool, options->shape, options->rank * sizeof *options->shape);
    step->log.rank = options->rank;
    return step->log.name != NULL && step->log.shape != NULL && SW_RESERVE(&step->log_pool, &step->logged, 1);
}

static bool start_serving(sw_replay_step *step, const sw_step_options *options) {
    sw_replay *replay = step->replay;
    sw_replay_recording *recording = replay->recording;
    uint32_t chosen = sw_replay_recording_choose(recording, options->name, options->shape, options->rank);
    step->slot = sw_replay_take_slot(replay, recording, recording->divisions.items[chosen]);
    if (step->slot == NULL) {
        return false;
    }
    if (replay->supply.is_strict) {
        sw_replay_slot_drop_spares(&replay->supply, step->slot);
    }
    sw_cursor_start(&step->cursor, recording, chosen);
    step->loose_room = step->slot->division->loose_bytes;
    return true;
}

static void close_step(sw_replay_step *step) {
    sw_replay *replay = step->replay;
    if (step->slot != NULL && step->slot->recording == replay->recording) {
        step->slot->next = replay->idle_slots;
        replay->idle_slots = step->slot;
    } else if (step->slot != NULL) {
        sw_replay_slot_destroy(&replay->supply, step->slot);
    }
    sw_spill_release_kept(&replay->supply, &step->spill);
    sw_pool_release(&step->log_pool);
    sw_replay_step **link = &replay->open_steps;
    while (*link != step) {
        link = &(*link)->next;
    }
    *link = step->next;
    step->next = replay->spare_steps;
    replay->spare_steps = step;
    sw_lock_wake(&replay->lock);
}

static sw_status open_step(sw_replay *replay, const sw_step_options *options, sw_replay_step **out_step,
                           sw_error *error) {
    SW_TRY(await_turn(replay, error));
    sw_replay_step *step = replay->spare_steps;
    if (step != NULL) {
        replay->spare_steps = step->next;
    } else if (!SW_NEW(&replay->supply.pool, step, 1)) {
        return sw_fail_memory(error);
    }
    *step = (sw_replay_step){.replay = replay,
                             .next = replay->open_steps,
                             .serial = ++replay->latest_serial,
                             .thread = pthread_self(),
                             .forks = replay->lock.forks,
                             .log_pool = sw_pool_make(&replay->supply.pool.allocator)};
    replay->open_steps = step;
    bool records = (options->flags & SW_STEP_RECORD) != 0 || replay->recording == NULL;
    if (!(records ? start_recording(step, options) : start_serving(step, options))) {
        close_step(step);
        return sw_fail_memory(error);
    }
    *out_step = step;
    return SW_OK;
}

sw_status sw_replay_begin(sw_replay *replay, const sw_step_options *options, sw_replay_step **out_step,
                          sw_error *error) {
    if (replay == NULL || out_step == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a replay and a place for the step are needed");
    }
    sw_step_options known;
    SW_TRY(read_options(options, &known, error));
    sw_lock_enter(&replay->lock);
    sw_status status = open_step(replay, &known, out_step, error);
    sw_replay_leave(replay);
    return status;
}

static sw_status allocate_outside(sw_replay *replay, sw_live_block *block) {
    block->address = sw_supply_allocate(&replay->supply, block->bytes);
    return block->address != NULL ? SW_OK : SW_OUT_OF_MEMORY;
}

/* Past the limit, requests are still served, and the step's end reports it. */
static sw_status record_request(sw_replay_step *step, sw_live_block *block) {
    bool is_logged = step->logged.count <= SW_MAX_RECORDED_BLOCKS;
    if (is_logged && !SW_RESERVE(&step->log_pool, &step->logged, step->logged.count + 1)) {
        return SW_OUT_OF_MEMORY;
    }
    SW_TRY(allocate_outside(step->replay, block));
    block->request = is_logged ? (uint32_t)step->logged.count : SW_NONE;
    if (is_logged) {
        step->logged.items[step->logged.count++] = (sw_item){.lower = step->log.end++, .bytes = block->bytes};
    }
    return SW_OK;
}

static void count_stray(sw_replay *replay) {
    bool is_serving = false;
    for (sw_replay_step *step = replay->open_steps; step != NULL; step = step->next) {
        step->strays++;
        is_serving |= step->slot != NULL;
    }
    replay->misses += is_serving;
}

static sw_status serve(sw_replay *replay, sw_replay_step *step, uint64_t bytes, sw_live_block *block) {
    if (bytes > INT64_MAX || !sw_checked_align(SW_MAX(bytes, 1), replay->supply.alignment, &block->bytes) ||
        !sw_live_blocks_reserve(&replay->supply.pool, &replay->live)) {
        return SW_OUT_OF_MEMORY;
    }
    if (step == NULL) {
        count_stray(replay);
        return allocate_outside(replay, block);
    }
    block->step = step->serial;
    block->request = step->requests;
    if (step->slot == NULL) {
        return record_request(step, block);
    }
    sw_status status = sw_place_block(step, block);
    /* After a stray, a strict step fails anyway. It may be inside a parallel loop, which a refusal would leave running.
     */
    if (status != SW_DOES_NOT_FIT || (replay->supply.is_strict && step->strays == 0)) {
        return status;
    }
    block->address = sw_spill_allocate(&replay->supply, &step->spill, block->bytes);
    return block->address != NULL ? SW_OK : SW_OUT_OF_MEMORY;
}

void *sw_replay_allocate(sw_replay *replay, sw_replay_step *step, uint64_t bytes) {
    sw_live_block block = {0};
    sw_lock_enter(&replay->lock);
    sw_status status = serve(replay, step, bytes, &block);
    if (status == SW_OK) {
        sw_live_blocks_add(&replay->live, &block);
    }
    if (step != NULL) {
        step->requests++;
        if (status != SW_OK && step->status == SW_OK) {
            step->status = status;
            step->failed_request = step->requests;
            step->failed_bytes = bytes;
        }
    }
    sw_lock_leave(&replay->lock);
    return block.address;
}

static void release_block(sw_replay *replay, const sw_live_block *block) {
    sw_replay_step *step = replay->open_steps;
    while (step != NULL && step->serial != block->step) {
        step = step->next;
    }
    bool is_served = step != NULL && step->slot != NULL;
    if (is_served) {
        sw_prelude_add_free(&step->prelude, step->requests - block->request);
        step->loose_room += block->is_loose ? block->bytes : 0;
    } else if (step != NULL && block->request != SW_NONE) {
        step->logged.items[block->request].upper = step->log.end++;
    }
    if (block->part != NULL) {
        sw_part_vacate(&replay->supply, block->part, (uint64_t)(block->address - block->part->start));
    } else if (is_served && !block->is_loose) {
        sw_spill_free(&replay->supply, &step->spill, block->address, block->bytes);
    } else {
        sw_supply_release(&replay->supply, block->address, block->bytes);
    }
}

bool sw_replay_free(sw_replay *replay, void *block) {
    sw_live_block found;
    sw_lock_enter(&replay->lock);
    bool is_live = sw_live_blocks_take(&replay->live, block, &found);
    if (is_live) {
        release_block(replay, &found);
    }
    sw_replay_leave(replay);
    return is_live;
}

static sw_status judge_requests(const sw_replay_step *step, sw_error *error) {
    if (step->status == SW_DOES_NOT_FIT) {
        return sw_fail(error, SW_DOES_NOT_FIT,
                       "request %" PRIu32 ", for %" PRIu64 " bytes, does not fit the strict slot of %" PRIu64
                       " bytes: record a run of this shape or a larger one",
                       step->failed_request, step->failed_bytes, step->slot->recording->info.slot_bytes);
    }
    if (step->status != SW_OK) {
        return sw_fail(error, step->status, "out of memory at request %" PRIu32 ", for %" PRIu64 " bytes",
                       step->failed_request, step->failed_bytes);
    }
    if (step->strays > 0 && step->replay->supply.is_strict) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "%" PRIu64 " requests came from other threads than the step's, and a strict slot cannot hold "
                       "those: run the framework on one thread",
                       step->strays);
    }
    return SW_OK;
}

static sw_status keep_log(sw_replay_step *step, sw_error *error) {
    sw_replay *replay = step->replay;
    for (size_t i = 0; i < step->logged.count; i++) {
        sw_item *item = &step->logged.items[i];
        item->upper = item->upper != 0 ? item->upper : step->log.end;
    }
    step->log.blocks = step->logged.items;
    step->log.block_count = (uint32_t)step->logged.count;
    sw_replay_recording *recording;
    SW_TRY(sw_replay_recording_extend(replay->recording, &step->log, &replay->origin, replay->supply.alignment,
                                      &replay->supply.pool.allocator, &recording, error));
    sw_replay_set_recording(replay, recording);
    return SW_OK;
}

static sw_status finish_step(sw_replay_step *step, bool is_whole, sw_error *error) {
    if (step == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the step is NULL");
    }
    sw_replay *replay = step->replay;
    sw_lock_enter(&replay->lock);
    sw_status status = judge_requests(step, error);
    if (status == SW_OK && is_whole && step->slot == NULL && !replay->is_destroyed) {
        status = keep_log(step, error);
    }
    close_step(step);
    sw_replay_leave(replay);
    return status;
}

sw_status sw_replay_end(sw_replay_step *step, sw_error *error) {
    return finish_step(step, true, error);
}

sw_status sw_replay_cancel(sw_replay_step *step, sw_error *error) {
    return finish_step(step, false, error);
}
