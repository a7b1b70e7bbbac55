#include "replay/recording.h"

#include "base/checked.h"
#include "base/text.h"
#include "base/utf8.h"
#include "slotwise/limits.h"

sw_replay_recording *sw_replay_recording_create(const sw_allocator *allocator) {
    sw_pool pool = sw_pool_make(allocator);
    sw_replay_recording *recording;
    if (SW_NEW(&pool, recording, 1)) {
        recording->pool = pool;
        atomic_init(&recording->references, 1);
    }
    return recording;
}

sw_replay_recording *sw_replay_recording_retain(sw_replay_recording *recording) {
    if (recording != NULL) {
        atomic_fetch_add(&recording->references, 1);
    }
    return recording;
}

void sw_replay_recording_release(sw_replay_recording *recording) {
    if (recording != NULL && atomic_fetch_sub(&recording->references, 1) == 1) {
        sw_pool_release(&recording->pool);
    }
}

const sw_replay_recording_info *sw_replay_recording_get_info(const sw_replay_recording *recording) {
    return &recording->info;
}

uint64_t sw_division_bytes(const sw_division *division) {
    uint64_t bytes = division->loose_bytes;
    for (size_t i = 0; i < division->parts.count; i++) {
        const sw_extent *part = &division->parts.items[i];
        bytes = part->bytes > 0 ? part->offset + part->bytes : bytes;
    }
    return bytes;
}

uint32_t sw_division_find_part(const sw_division *division, const sw_item *block) {
    const sw_extent *parts = division->parts.items;
    size_t low = 0;
    for (size_t high = division->parts.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (parts[middle].offset <= block->offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool inside = low > 0 && sw_range_fits(block->offset - parts[low - 1].offset, block->bytes, parts[low - 1].bytes);
    return inside ? (uint32_t)low - 1 : SW_NONE;
}

/* The first block that is requested at `time` or later. */
static uint32_t first_request_from(const sw_recorded_step *step, int64_t time) {
    uint32_t low = 0;
    for (uint32_t high = step->block_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (step->blocks[middle].lower < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static sw_status note_blocks(sw_replay_recording *recording, size_t index, sw_error *error) {
    sw_recorded_step *step = &recording->steps.items[index];
    sw_block_notes *notes;
    uint64_t *freed_before;
    if (!SW_NEW(&recording->pool, notes, step->block_count + 1) ||
        !SW_NEW(&recording->pool, freed_before, step->block_count + 1)) {
        return sw_fail_memory(error);
    }
    uint64_t live = 0;
    step->peak_bytes = 0;
    for (uint32_t i = 0; i < step->block_count; i++) {
        const sw_item *block = &step->blocks[i];
        if (!sw_checked_add(live - freed_before[i], block->bytes, &live)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the live bytes of step %zu overflow 64 bits", index + 1);
        }
        step->peak_bytes = SW_MAX(step->peak_bytes, live);
        uint32_t next = first_request_from(step, block->upper);
        freed_before[next] += block->bytes;
        sw_prelude_add_free(&notes[next].prelude, next - i);
        notes[i].part = sw_division_find_part(recording->divisions.items[index], block);
    }
    sw_pool_free(&recording->pool, freed_before);
    recording->notes[index] = notes;
    return SW_OK;
}

sw_status sw_replay_recording_finish(sw_replay_recording *recording, sw_error *error) {
    sw_replay_recording_info *info = &recording->info;
    info->steps = recording->steps.items;
    info->step_count = (uint32_t)recording->steps.count;
    recording->notes = sw_pool_array(&recording->pool, info->step_count, sizeof(sw_block_notes *));
    if (recording->notes == NULL) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < info->step_count; i++) {
        SW_TRY(note_blocks(recording, i, error));
        info->slot_bytes = SW_MAX(info->slot_bytes, sw_division_bytes(recording->divisions.items[i]));
        info->peak_bytes = SW_MAX(info->peak_bytes, info->steps[i].peak_bytes);
    }
    return SW_OK;
}

sw_status sw_check_recorded_text(const char *text, size_t bytes, const char *what, sw_error *error) {
    if (bytes > SW_MAX_NAME_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the %s has %zu bytes, and the limit is %u (SW_MAX_NAME_BYTES)", what,
                       bytes, SW_MAX_NAME_BYTES);
    }
    bool is_plain = sw_text_trim((sw_text){text, bytes}).bytes == bytes;
    for (size_t at = 0; at < bytes && is_plain;) {
        sw_character character = sw_next_character(text + at, bytes - at);
        is_plain = character.valid && character.printable;
        at += character.bytes;
    }
    return is_plain ? SW_OK
                    : sw_fail(error, SW_INVALID_ARGUMENT,
                              "the %s must be one line of printable UTF-8, with no space at either end", what);
}

static sw_status copy_text(sw_pool *pool, const char **text, const char *what, sw_error *error) {
    const char *given = *text != NULL ? *text : "";
    SW_TRY(sw_check_recorded_text(given, strlen(given), what, error));
    *text = sw_pool_text(pool, given, strlen(given));
    return *text != NULL ? SW_OK : sw_fail_memory(error);
}

sw_status sw_copy_origin(sw_pool *pool, const sw_replay_origin *origin, sw_replay_origin *out_origin, sw_error *error) {
    *out_origin = *origin;
    SW_TRY(copy_text(pool, &out_origin->runtime, "runtime", error));
    SW_TRY(copy_text(pool, &out_origin->model, "model", error));
    return copy_text(pool, &out_origin->settings, "text of the settings", error);
}
