#include "replay/recording.h"

static void write_text(FILE *stream, const char *key, const char *text) {
    (void)fprintf(stream, "%s%s%s\n", key, text[0] != '\0' ? " " : "", text);
}

static void write_division(FILE *stream, const sw_division *division) {
    (void)fprintf(stream, "loose %" PRIu64 "\n", division->loose_bytes);
    for (size_t i = 0; i < division->parts.count; i++) {
        const sw_extent *part = &division->parts.items[i];
        (void)fprintf(stream, "part %" PRIu64 " %" PRIu64 "\n", part->bytes, part->offset);
    }
}

static void write_step(FILE *stream, const sw_recorded_step *step) {
    write_text(stream, "step", step->name);
    (void)fputs("shape", stream);
    for (uint32_t i = 0; i < step->rank; i++) {
        (void)fprintf(stream, " %" PRIu64, step->shape[i]);
    }
    (void)fputc('\n', stream);
    for (uint32_t i = 0; i < step->block_count; i++) {
        const sw_item *block = &step->blocks[i];
        if (sw_is_output(step, i)) {
            (void)fprintf(stream, "output %" PRId64, block->lower);
        } else {
            (void)fprintf(stream, "block %" PRId64 " %" PRId64, block->lower, block->upper);
        }
        (void)fprintf(stream, " %" PRIu64 " %" PRIu64 "\n", block->bytes, block->offset);
    }
}

sw_status sw_replay_recording_write(void *recording, FILE *stream, sw_error *error) {
    (void)error;
    const sw_replay_recording *self = recording;
    const sw_replay_recording_info *info = &self->info;
    (void)fprintf(stream, SW_RECORDING_MAGIC " %d\n", SW_RECORDING_VERSION);
    write_text(stream, "runtime", info->origin.runtime);
    write_text(stream, "model", info->origin.model);
    write_text(stream, "settings", info->origin.settings);
    (void)fprintf(stream, "threads %" PRIu32 "\nalignment %" PRIu64 "\n", info->origin.threads, info->alignment);
    for (uint32_t i = 0; i < info->step_count; i++) {
        if (i == 0 || self->divisions.items[i] != self->divisions.items[i - 1]) {
            write_division(stream, self->divisions.items[i]);
        }
        write_step(stream, &info->steps[i]);
    }
    (void)fputs("end\n", stream);
    return SW_OK;
}
