/* A recording as a source: its steps end to end, as one table of lifetimes that are pinned where the slot has them. The
 * table's heap is then the slot. */
#include "formats/rows.h"
#include "slotwise/recording.h"

static bool recognise(const sw_content *content) {
    return sw_replay_recording_recognise(content->text.data, content->text.bytes);
}

static sw_status list_blocks(sw_source *source, const sw_replay_recording_info *info, sw_error *error) {
    size_t count = 0;
    for (uint32_t s = 0; s < info->step_count; s++) {
        count += info->steps[s].block_count;
    }
    sw_lifetimes *rows;
    sw_item *items;
    const char **ids;
    if (!SW_NEW(&source->pool, rows, 1) || !SW_NEW(&source->pool, items, count) || !SW_NEW(&source->pool, ids, count)) {
        return sw_fail_memory(error);
    }
    *rows = (sw_lifetimes){0, items, ids};
    int64_t start = 0;
    for (uint32_t s = 0; s < info->step_count; s++) {
        const sw_recorded_step *step = &info->steps[s];
        for (uint32_t b = 0; b < step->block_count; b++) {
            sw_item *item = &items[rows->count];
            *item = step->blocks[b];
            const char *kind = item->upper == step->end ? "output" : "block";
            item->lower += start;
            item->upper += start;
            ids[rows->count] = sw_pool_format(&source->pool, "step%" PRIu32 "/%s%" PRIu32, s + 1, kind, b + 1);
            if (ids[rows->count++] == NULL) {
                return sw_fail_memory(error);
            }
        }
        start += step->end;
    }
    source->lifetimes = rows;
    return SW_OK;
}

static sw_status open_recording(sw_source *source, const sw_content *content, sw_error *error) {
    sw_replay_recording *recording;
    SW_TRY(
        sw_replay_recording_read(content->text.data, content->text.bytes, &source->pool.allocator, &recording, error));
    sw_status status = list_blocks(source, sw_replay_recording_get_info(recording), error);
    sw_replay_recording_release(recording);
    return status;
}

const sw_reader sw_recording_reader = {.format = SW_FORMAT_RECORDING,
                                       .title = "a recording",
                                       .form = SW_FORM_TEXT,
                                       .recognise = recognise,
                                       .open = open_recording,
                                       .graph = sw_graph_of_rows,
                                       .plan = sw_plan_of_rows};
