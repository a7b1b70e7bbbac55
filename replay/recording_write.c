#include "replay/recording.h"

static void write_text(FILE *stream, const char *key, const char *text) {
    (void)fprintf(stream, "%s%s%s\n", key, text[0] != '\0' ? " " : "", text);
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
    (void)fprintf(stream, "threads %" PRIu32 "\nalignment %" PRIu64 "\nloose %" PRIu64 "\n", info->origin.threads,
                  info->alignment, self->loose_bytes);
    for (size_t i = 0; i < self->parts.count; i++) {
        (void)fprintf(stream, "part %" PRIu64 " %" PRIu64 "\n", self->parts.items[i].bytes,
                      self->parts.items[i].offset);
    }
    for (uint32_t i = 0; i < info->step_count; i++) {
        write_step(stream, &info->steps[i]);
    }
    (void)fputs("end\n", stream);
    return SW_OK;
}
