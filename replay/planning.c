/* Divides the slot into parts, and gives every block of every step its offset. */
#include "base/checked.h"
#include "base/sort.h"
#include "replay/host_blocks.h"
#include "replay/recording.h"
#include "slotwise/limits.h"

/* Temporaries go into the outputs' parts only if that saves a 50th of the slot. Otherwise a part is better left to its
 * output: one that is kept then takes no other pages with it. */
enum { WORTHWHILE_SHARE = 50 };

/* Steps share a division if that adds at most a 20th to the slot. Changing the division costs fresh pages. */
enum { TOLERATED_SHARE = 20 };

typedef struct planner {
    sw_replay_recording *recording;
    sw_pool scratch;
    sw_error *error;
    sw_item *const *blocks;
    /* For one division. */
    sw_division *division;
    uint64_t main_offset;
    /* For one step. */
    sw_keyed *outputs;
    sw_item *items;
    uint64_t *offsets;
    uint64_t *shared_offsets;
} planner;

static sw_status overflow(sw_error *error) {
    return sw_fail(error, SW_CAPACITY_EXCEEDED, "the recorded sizes overflow 64 bits");
}

/* Lists the step's outputs, largest first. The first `out_large` of them get parts. */
static sw_status list_outputs(planner *self, const sw_recorded_step *step, uint32_t *out_count, uint32_t *out_large) {
    uint32_t count = 0;
    uint32_t large = 0;
    for (uint32_t i = 0; i < step->block_count; i++) {
        if (sw_is_output(step, i)) {
            self->outputs[count++] = (sw_keyed){~step->blocks[i].bytes, i};
            large += step->blocks[i].bytes >= SW_MAPPED_BLOCK_BYTES;
        }
    }
    *out_count = count;
    *out_large = SW_MIN(large, SW_MAX_SLOT_PARTS - 1);
    return sw_sort(&self->scratch, self->outputs, count) ? SW_OK : sw_fail_memory(self->error);
}

/* Part i is as large as the ith largest output of any step. */
static sw_status size_parts(planner *self, const sw_recorded_step *step) {
    sw_division *division = self->division;
    uint32_t count;
    uint32_t large;
    SW_TRY(list_outputs(self, step, &count, &large));
    uint64_t loose = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t bytes = ~self->outputs[i].key;
        if (i >= large) {
            SW_TRY(sw_checked_add(loose, bytes, &loose) ? SW_OK : overflow(self->error));
        } else if (i < division->parts.count) {
            division->parts.items[i].bytes = SW_MAX(division->parts.items[i].bytes, bytes);
        } else if (!SW_PUSH(&self->recording->pool, &division->parts, (sw_extent){0, bytes})) {
            return sw_fail_memory(self->error);
        }
    }
    division->loose_bytes = SW_MAX(division->loose_bytes, loose);
    return SW_OK;
}

/* One unit of alignment lies between parts. The packer is told that it is always live, so that no block spans two. */
static sw_status place_parts(planner *self) {
    sw_division *division = self->division;
    uint64_t end = division->loose_bytes;
    for (size_t i = 0; i < division->parts.count; i++) {
        sw_extent *part = &division->parts.items[i];
        part->offset = end;
        if (!sw_checked_add(end, part->bytes, &end) || !sw_checked_add(end, self->recording->info.alignment, &end)) {
            return overflow(self->error);
        }
    }
    self->main_offset = end;
    return SW_OK;
}

static sw_item pinned(sw_item item, uint64_t offset) {
    item.offset = offset;
    item.flags = SW_ITEM_PINNED;
    return item;
}

static sw_status pack(planner *self, size_t count, uint64_t *out_offsets, uint64_t *out_bytes) {
    const sw_pack_options options = {.struct_size = sizeof options,
                                     .effort = SW_EFFORT_FAST,
                                     .alignment = self->recording->info.alignment,
                                     .allocator = &self->scratch.allocator};
    sw_pack_result result;
    SW_TRY(sw_pack(self->items, count, &options, out_offsets, &result, self->error));
    *out_bytes = result.heap_bytes;
    return SW_OK;
}

/* Pins the outputs, and adds what keeps temporaries within parts. Answers the new count of items through `count`. */
static sw_status pin_outputs(planner *self, const sw_recorded_step *step, sw_item *blocks, size_t *count) {
    const sw_division *division = self->division;
    const sw_extent *parts = division->parts.items;
    uint32_t output_count;
    uint32_t large;
    SW_TRY(list_outputs(self, step, &output_count, &large));
    uint64_t loose = 0;
    for (uint32_t i = 0; i < output_count; i++) {
        sw_item *block = &blocks[self->outputs[i].value];
        *block = pinned(*block, i < large ? parts[i].offset : loose);
        if (i < large) {
            self->items[(*count)++] = *block;
        } else {
            loose += block->bytes;
        }
    }
    self->items[(*count)++] = pinned((sw_item){0, step->end, division->loose_bytes}, 0);
    for (size_t i = 0; i < division->parts.count; i++) {
        self->items[(*count)++] =
            pinned((sw_item){0, step->end, self->recording->info.alignment}, parts[i].offset + parts[i].bytes);
    }
    return SW_OK;
}

/* Raises `*end` to the end of the step's blocks. */
static sw_status place_step(planner *self, const sw_recorded_step *step, sw_item *blocks, uint64_t *end) {
    size_t count = 0;
    for (uint32_t i = 0; i < step->block_count; i++) {
        if (!sw_is_output(step, i)) {
            self->items[count++] = (sw_item){blocks[i].lower, blocks[i].upper, blocks[i].bytes};
        }
    }
    uint64_t apart_end;
    SW_TRY(pack(self, count, self->offsets, &apart_end));
    SW_TRY(sw_checked_add(self->main_offset, apart_end, &apart_end) ? SW_OK : overflow(self->error));
    SW_TRY(pin_outputs(self, step, blocks, &count));
    uint64_t shared_end = apart_end;
    if (self->division->parts.count > 0 && apart_end > *end) {
        SW_TRY(pack(self, count, self->shared_offsets, &shared_end));
    }
    bool shares = shared_end < apart_end - apart_end / WORTHWHILE_SHARE;
    for (uint32_t i = 0, next = 0; i < step->block_count; i++) {
        if (!sw_is_output(step, i)) {
            blocks[i] =
                pinned(blocks[i], shares ? self->shared_offsets[next] : self->main_offset + self->offsets[next]);
            next++;
        }
    }
    *end = SW_MAX(*end, shares ? shared_end : apart_end);
    return SW_OK;
}

/* One division for the steps from `first` to before `end`. */
static sw_status divide(planner *self, size_t first, size_t end) {
    sw_replay_recording *recording = self->recording;
    if (!SW_NEW(&recording->pool, self->division, 1)) {
        return sw_fail_memory(self->error);
    }
    for (size_t i = first; i < end; i++) {
        recording->divisions.items[i] = self->division;
        SW_TRY(size_parts(self, &recording->steps.items[i]));
    }
    SW_TRY(place_parts(self));
    uint64_t slot_end = self->main_offset;
    for (size_t i = first; i < end; i++) {
        SW_TRY(place_step(self, &recording->steps.items[i], self->blocks[i], &slot_end));
    }
    sw_extent main_part = {self->main_offset, slot_end - self->main_offset};
    return SW_PUSH(&recording->pool, &self->division->parts, main_part) ? SW_OK : sw_fail_memory(self->error);
}

static sw_status divide_for_each(planner *self, uint64_t *out_slot_bytes) {
    *out_slot_bytes = 0;
    for (size_t i = 0; i < self->recording->steps.count; i++) {
        SW_TRY(divide(self, i, i + 1));
        *out_slot_bytes = SW_MAX(*out_slot_bytes, sw_division_bytes(self->division));
    }
    return SW_OK;
}

static sw_status plan(planner *self) {
    sw_replay_recording *recording = self->recording;
    size_t step_count = recording->steps.count;
    size_t most = 0;
    for (size_t i = 0; i < step_count; i++) {
        most = SW_MAX(most, recording->steps.items[i].block_count);
    }
    most += SW_MAX_SLOT_PARTS;
    if (!SW_NEW(&self->scratch, self->outputs, most) || !SW_NEW(&self->scratch, self->items, most) ||
        !SW_NEW(&self->scratch, self->offsets, most) || !SW_NEW(&self->scratch, self->shared_offsets, most) ||
        !SW_RESERVE(&recording->pool, &recording->divisions, step_count)) {
        return sw_fail_memory(self->error);
    }
    recording->divisions.count = step_count;
    uint64_t least;
    SW_TRY(divide_for_each(self, &least));
    if (step_count == 1) {
        return SW_OK;
    }
    SW_TRY(divide(self, 0, step_count));
    uint64_t together = sw_division_bytes(self->division);
    return together - SW_MIN(together, least) <= least / TOLERATED_SHARE ? SW_OK : divide_for_each(self, &least);
}

sw_status sw_replay_recording_plan(sw_replay_recording *recording, sw_item *const *blocks, sw_error *error) {
    planner self = {recording, sw_pool_make(&recording->pool.allocator), error, blocks};
    sw_status status = plan(&self);
    sw_pool_release(&self.scratch);
    return status;
}
