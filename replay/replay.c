/* A replay's life, its recording and its idle slots. */
#include "replay/replay.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/options.h"
#include "base/text.h"
#include "replay/host_blocks.h"
#include "slotwise/limits.h"

enum { DEFAULT_ALIGNMENT = 64 };

static sw_status check_options(const sw_replay_options *options, sw_error *error) {
    if ((options->flags & ~(uint32_t)SW_REPLAY_STRICT) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_replay_options.flags has an unknown flag");
    }
    if (options->alignment != 0 && (!sw_is_power_of_two(options->alignment) || options->alignment > SW_MAX_ALIGNMENT)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two up to %u",
                       options->alignment, SW_MAX_ALIGNMENT);
    }
    if (options->blocks != NULL && (options->blocks->allocate == NULL || options->blocks->release == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a block source needs both allocate and release");
    }
    return SW_OK;
}

sw_status sw_replay_create(const sw_replay_options *options, sw_replay **out_replay, sw_error *error) {
    if (out_replay == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a place for the replay is needed");
    }
    sw_replay_options known;
    SW_TRY(SW_READ_STRUCT(sw_replay_options, options, &known, error));
    SW_TRY(check_options(&known, error));
    sw_pool pool = sw_pool_make(known.allocator);
    sw_replay *replay;
    sw_status status =
        SW_NEW(&pool, replay, 1) ? sw_copy_origin(&pool, &known.origin, &replay->origin, error) : sw_fail_memory(error);
    if (status == SW_OK && !sw_lock_init(&replay->lock)) {
        status = sw_fail_memory(error);
    }
    if (status != SW_OK) {
        sw_pool_release(&pool);
        return status;
    }
    bool is_strict = (known.flags & SW_REPLAY_STRICT) != 0;
    replay->supply = (sw_supply){.pool = pool,
                                 .source = known.blocks != NULL ? *known.blocks : sw_host_blocks,
                                 .alignment = known.alignment != 0 ? known.alignment : DEFAULT_ALIGNMENT,
                                 .is_strict = is_strict};
    replay->max_slots = known.max_slots != 0 ? known.max_slots : is_strict;
    *out_replay = replay;
    return SW_OK;
}

void sw_replay_leave(sw_replay *replay) {
    bool is_last = replay->is_destroyed && replay->live.count == 0 && replay->open_steps == NULL;
    sw_lock_leave(&replay->lock);
    if (is_last) {
        sw_lock_destroy(&replay->lock);
        sw_pool_release(&replay->supply.pool);
    }
}

static void drop_idle_slot(sw_replay *replay) {
    sw_replay_slot *slot = replay->idle_slots;
    replay->idle_slots = slot->next;
    sw_replay_slot_destroy(&replay->supply, slot);
}

sw_replay_slot *sw_replay_take_slot(sw_replay *replay, sw_replay_recording *recording, const sw_division *division) {
    for (sw_replay_slot **link = &replay->idle_slots; *link != NULL; link = &(*link)->next) {
        sw_replay_slot *slot = *link;
        if (slot->division == division) {
            *link = slot->next;
            return slot;
        }
    }
    if (replay->idle_slots != NULL) {
        drop_idle_slot(replay);
    }
    return sw_replay_slot_create(&replay->supply, recording, division);
}

void sw_replay_drop_idle_slots(sw_replay *replay) {
    while (replay->idle_slots != NULL) {
        drop_idle_slot(replay);
    }
}

void sw_replay_set_recording(sw_replay *replay, sw_replay_recording *recording) {
    sw_replay_drop_idle_slots(replay);
    sw_replay_recording_release(replay->recording);
    replay->recording = recording;
}

void sw_replay_clear(sw_replay *replay) {
    sw_lock_enter(&replay->lock);
    sw_replay_set_recording(replay, NULL);
    sw_lock_leave(&replay->lock);
}

void sw_replay_destroy(sw_replay *replay) {
    if (replay != NULL) {
        sw_lock_enter(&replay->lock);
        sw_replay_set_recording(replay, NULL);
        replay->is_destroyed = true;
        sw_replay_leave(replay);
    }
}

uint32_t sw_replay_busy_slots(const sw_replay *replay, uint32_t *out_own) {
    uint32_t count = 0;
    *out_own = 0;
    for (const sw_replay_step *step = replay->open_steps; step != NULL; step = step->next) {
        if (step->forks == replay->lock.forks) {
            count++;
            *out_own += pthread_equal(step->thread, pthread_self()) != 0;
        }
    }
    return count;
}

sw_replay_stats sw_replay_get_stats(sw_replay *replay) {
    sw_lock_enter(&replay->lock);
    sw_replay_stats stats = {.held_bytes = replay->supply.held_bytes,
                             .hits = replay->hits,
                             .moved = replay->moved,
                             .misses = replay->misses};
    if (replay->recording != NULL) {
        stats.slot_bytes = replay->recording->info.slot_bytes;
        stats.peak_bytes = replay->recording->info.peak_bytes;
        stats.step_count = replay->recording->info.step_count;
    }
    for (const sw_replay_slot *slot = replay->idle_slots; slot != NULL; slot = slot->next) {
        stats.slot_count++;
    }
    for (const sw_replay_step *step = replay->open_steps; step != NULL; step = step->next) {
        stats.slot_count += step->slot != NULL;
    }
    sw_lock_leave(&replay->lock);
    return stats;
}

static bool fill_slot(sw_replay *replay, sw_replay_slot *slot) {
    uint64_t serial = ++replay->latest_serial;
    for (uint32_t i = 0; i < slot->division->parts.count; i++) {
        if (slot->division->parts.items[i].bytes == 0) {
            continue;
        }
        sw_slot_part *part = sw_replay_slot_part(&replay->supply, slot, i, serial);
        if (part == NULL) {
            return false;
        }
        if (replay->supply.source.allocate == sw_host_blocks.allocate) {
            memset(part->start, 0, part->bytes);
        }
    }
    return true;
}

/* Makes `recording` the replay's, with a whole idle slot, or leaves the replay's as it is. */
static sw_status reserve_for(sw_replay *replay, sw_replay_recording *recording, sw_error *error) {
    const sw_division *const *largest = recording->divisions.items;
    while (sw_division_bytes(*largest) < recording->info.slot_bytes) {
        largest++;
    }
    sw_replay_slot *slot = sw_replay_take_slot(replay, recording, *largest);
    if (slot == NULL || !fill_slot(replay, slot)) {
        if (slot != NULL) {
            sw_replay_slot_destroy(&replay->supply, slot);
        }
        return sw_fail(error, SW_OUT_OF_MEMORY, "out of memory for a slot of %" PRIu64 " bytes",
                       recording->info.slot_bytes);
    }
    if (recording != replay->recording) {
        sw_replay_set_recording(replay, sw_replay_recording_retain(recording));
    }
    slot->next = replay->idle_slots;
    replay->idle_slots = slot;
    return SW_OK;
}

static sw_status nothing_recorded(sw_error *error) {
    return sw_fail(error, SW_INVALID_STATE, "nothing is recorded yet");
}

sw_status sw_replay_reserve(sw_replay *replay, sw_error *error) {
    if (replay == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the replay is NULL");
    }
    sw_lock_enter(&replay->lock);
    sw_status status = replay->recording != NULL ? SW_OK : nothing_recorded(error);
    uint32_t own;
    if (status == SW_OK && (replay->max_slots == 0 || sw_replay_busy_slots(replay, &own) < replay->max_slots)) {
        status = reserve_for(replay, replay->recording, error);
    }
    sw_lock_leave(&replay->lock);
    return status;
}

sw_status sw_replay_save(sw_replay *replay, const char *path, sw_error *error) {
    if (replay == NULL || path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a replay and a path are needed");
    }
    sw_lock_enter(&replay->lock);
    sw_replay_recording *recording = sw_replay_recording_retain(replay->recording);
    sw_lock_leave(&replay->lock);
    sw_status status = recording != NULL ? sw_file_replace(path, sw_replay_recording_write, recording, error)
                                         : nothing_recorded(error);
    sw_replay_recording_release(recording);
    return status;
}

static sw_status compare_text(const char *what, const char *recorded, const char *present, sw_error *error) {
    return strcmp(recorded, present) == 0
               ? SW_OK
               : sw_fail(error, SW_INCOMPATIBLE,
                         "the recording is stale: it was made with the %s \"%.400s\", not \"%.400s\"; record again",
                         what, recorded, present);
}

static sw_status compare_number(const char *what, uint64_t recorded, uint64_t present, sw_error *error) {
    return recorded == present
               ? SW_OK
               : sw_fail(error, SW_INCOMPATIBLE,
                         "the recording is stale: it was made with the %s %" PRIu64 ", not %" PRIu64 "; record again",
                         what, recorded, present);
}

static sw_status verify_step(const sw_recorded_step *step, const sw_allocator *allocator, sw_error *error) {
    sw_pool scratch = sw_pool_make(allocator);
    uint64_t *offsets;
    if (!SW_NEW(&scratch, offsets, step->block_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < step->block_count; i++) {
        offsets[i] = step->blocks[i].offset;
    }
    sw_status status = sw_pack_verify(step->blocks, step->block_count, offsets, allocator, NULL, error);
    sw_pool_release(&scratch);
    return status;
}

static sw_status check_recording(const sw_replay *replay, const sw_allocator *allocator,
                                 const sw_replay_recording_info *info, sw_error *error) {
    SW_TRY(compare_text("runtime", info->origin.runtime, replay->origin.runtime, error));
    SW_TRY(compare_text("model", info->origin.model, replay->origin.model, error));
    SW_TRY(compare_number("thread count", info->origin.threads, replay->origin.threads, error));
    SW_TRY(compare_text("settings", info->origin.settings, replay->origin.settings, error));
    SW_TRY(compare_number("alignment", info->alignment, replay->supply.alignment, error));
    for (uint32_t i = 0; i < info->step_count; i++) {
        sw_status status = verify_step(&info->steps[i], allocator, error);
        if (status != SW_OK) {
            sw_error_prefix(error, "step %" PRIu32, i + 1);
            return status;
        }
    }
    return SW_OK;
}

static sw_status adopt_text(sw_replay *replay, sw_pool *scratch, sw_text text, sw_error *error) {
    SW_TRY(sw_is_text(text) ? sw_decode_text(scratch, &text, error) : SW_OK);
    sw_replay_recording *recording;
    SW_TRY(sw_replay_recording_read(text.data, text.bytes, &scratch->allocator, &recording, error));
    sw_status status = check_recording(replay, &scratch->allocator, &recording->info, error);
    if (status == SW_OK) {
        sw_lock_enter(&replay->lock);
        status = reserve_for(replay, recording, error);
        sw_lock_leave(&replay->lock);
    }
    sw_replay_recording_release(recording);
    return status;
}

sw_status sw_replay_load(sw_replay *replay, const char *path, sw_error *error) {
    if (replay == NULL || path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a replay and a path are needed");
    }
    sw_pool scratch = sw_pool_make(&replay->supply.pool.allocator);
    sw_file file;
    SW_TRY(sw_file_open_head(path, &scratch.allocator, &file, error));
    sw_text text = {(const char *)file.data, file.bytes};
    /* A model that is given by mistake is refused by its head. */
    sw_status status = sw_may_hold_text(text) ? sw_file_read_rest(&file, error) : SW_OK;
    if (status == SW_OK && (status = adopt_text(replay, &scratch, text, error)) != SW_OK) {
        sw_error_prefix(error, "%s", path);
    }
    sw_file_close(&file);
    sw_pool_release(&scratch);
    return status;
}
