/* A recording's text: lines of a key and its values, in a fixed order. */
#include "base/checked.h"
#include "base/text.h"
#include "replay/recording.h"
#include "slotwise/limits.h"

/* Steps are laid end to end in time, so their ends must add up within 63 bits. */
#define LATEST_TIME (1ULL << 48)

typedef struct reader {
    sw_replay_recording *recording;
    sw_error *error;
    sw_text rest;
    size_t line;
    sw_text key; /* empty at the end of the text */
    sw_text values;
    uint64_t block_count;
    const sw_division *division; /* the latest */
} reader;

static sw_text take_word(sw_text *text) {
    sw_text word = {text->data, 0};
    while (word.bytes < text->bytes && text->data[word.bytes] != ' ' && text->data[word.bytes] != '\t') {
        word.bytes++;
    }
    *text = sw_text_trim(sw_text_after(*text, word.bytes));
    return word;
}

/* Passes blank lines. */
static void next_line(reader *self) {
    self->values = (sw_text){self->rest.data, 0};
    while (self->values.bytes == 0 && self->rest.bytes > 0) {
        const char *text = self->rest.data;
        size_t bytes = 0;
        while (bytes < self->rest.bytes && text[bytes] != '\n' && text[bytes] != '\r') {
            bytes++;
        }
        self->values = sw_text_trim((sw_text){text, bytes});
        self->rest = sw_text_after(self->rest, bytes);
        size_t line_end = sw_text_starts_with(self->rest, "\r\n") ? 2 : SW_MIN(self->rest.bytes, 1);
        self->rest = sw_text_after(self->rest, line_end);
        self->line++;
    }
    self->key = take_word(&self->values);
}

static sw_status expect(const reader *self, const char *key) {
    if (self->key.bytes == 0) {
        return sw_fail(self->error, SW_CORRUPT, "the recording is cut short: \"%s\" should follow", key);
    }
    return sw_text_is(self->key, key)
               ? SW_OK
               : sw_fail(self->error, SW_CORRUPT, "expected \"%s\", not \"%.*s\"", key, SW_SHOWN(self->key));
}

static sw_status take_number(reader *self, const char *what, uint64_t largest, uint64_t *out_number) {
    sw_text word = take_word(&self->values);
    uint64_t number = 0;
    bool valid = word.bytes > 0;
    for (size_t i = 0; valid && i < word.bytes; i++) {
        valid = word.data[i] >= '0' && word.data[i] <= '9' && sw_checked_mul(number, 10, &number) &&
                sw_checked_add(number, (uint64_t)(word.data[i] - '0'), &number);
    }
    if (!valid || number > largest) {
        return sw_fail(self->error, SW_CORRUPT, "the %s must be a whole number up to %" PRIu64 ", not \"%.*s\"", what,
                       largest, SW_SHOWN(word));
    }
    *out_number = number;
    return SW_OK;
}

static sw_status take_aligned(reader *self, const char *what, uint64_t *out_bytes) {
    uint64_t alignment = self->recording->info.alignment;
    SW_TRY(take_number(self, what, INT64_MAX, out_bytes));
    return *out_bytes % alignment == 0
               ? SW_OK
               : sw_fail(self->error, SW_CORRUPT, "the %s, %" PRIu64 ", is not a multiple of the alignment %" PRIu64,
                         what, *out_bytes, alignment);
}

static sw_status end_line(reader *self) {
    if (self->values.bytes > 0) {
        return sw_fail(self->error, SW_CORRUPT, "\"%.*s\" is left over", SW_SHOWN(self->values));
    }
    next_line(self);
    return SW_OK;
}

static sw_status read_text(reader *self, const char *key, const char **out_text) {
    SW_TRY(expect(self, key));
    sw_status status = sw_check_recorded_text(self->values.data, self->values.bytes, "text", self->error);
    if (status == SW_INVALID_ARGUMENT) {
        return sw_fail(self->error, SW_CORRUPT, "\"%s\" is followed by what is not printable UTF-8", key);
    }
    SW_TRY(status);
    *out_text = sw_pool_text(&self->recording->pool, self->values.data, self->values.bytes);
    next_line(self);
    return *out_text != NULL ? SW_OK : sw_fail_memory(self->error);
}

static sw_status read_version(reader *self) {
    SW_TRY(expect(self, "slotwise"));
    self->key = take_word(&self->values);
    SW_TRY(expect(self, "recording"));
    uint64_t version;
    SW_TRY(take_number(self, "version", UINT32_MAX, &version));
    if (version != SW_RECORDING_VERSION) {
        return sw_fail(self->error, SW_INCOMPATIBLE,
                       "the recording is of version %" PRIu64 ", and this release reads version %d", version,
                       SW_RECORDING_VERSION);
    }
    return end_line(self);
}

static sw_status read_head(reader *self) {
    sw_replay_recording_info *info = &self->recording->info;
    SW_TRY(read_version(self));
    SW_TRY(read_text(self, "runtime", &info->origin.runtime));
    SW_TRY(read_text(self, "model", &info->origin.model));
    SW_TRY(read_text(self, "settings", &info->origin.settings));
    uint64_t threads;
    SW_TRY(expect(self, "threads"));
    SW_TRY(take_number(self, "thread count", UINT32_MAX, &threads));
    info->origin.threads = (uint32_t)threads;
    SW_TRY(end_line(self));
    SW_TRY(expect(self, "alignment"));
    SW_TRY(take_number(self, "alignment", SW_MAX_ALIGNMENT, &info->alignment));
    if (!sw_is_power_of_two(info->alignment)) {
        return sw_fail(self->error, SW_CORRUPT, "the alignment, %" PRIu64 ", is not a power of two", info->alignment);
    }
    return end_line(self);
}

static sw_status read_division(reader *self) {
    sw_pool *pool = &self->recording->pool;
    sw_division *division;
    if (!SW_NEW(pool, division, 1)) {
        return sw_fail_memory(self->error);
    }
    self->division = division;
    SW_TRY(expect(self, "loose"));
    SW_TRY(take_aligned(self, "size", &division->loose_bytes));
    SW_TRY(end_line(self));
    SW_TRY(expect(self, "part"));
    for (uint64_t end = division->loose_bytes; sw_text_is(self->key, "part");) {
        sw_extent part;
        SW_TRY(take_aligned(self, "size", &part.bytes));
        SW_TRY(take_aligned(self, "offset", &part.offset));
        if (part.offset < end) {
            return sw_fail(self->error, SW_CORRUPT, "the part starts before the last one ends, at %" PRIu64, end);
        }
        if (division->parts.count == SW_MAX_SLOT_PARTS) {
            return sw_fail(self->error, SW_LIMIT_EXCEEDED, "more than %u parts (SW_MAX_SLOT_PARTS)", SW_MAX_SLOT_PARTS);
        }
        if (!SW_PUSH(pool, &division->parts, part)) {
            return sw_fail_memory(self->error);
        }
        end = part.offset + part.bytes;
        SW_TRY(end_line(self));
    }
    return SW_OK;
}

static sw_status read_shape(reader *self, sw_recorded_step *step) {
    SW_TRY(expect(self, "shape"));
    SW_VECTOR(uint64_t) shape = {0};
    while (self->values.bytes > 0) {
        uint64_t number;
        SW_TRY(take_number(self, "dimension", UINT64_MAX, &number));
        if (shape.count == SW_MAX_RECORDED_RANK) {
            return sw_fail(self->error, SW_LIMIT_EXCEEDED, "more than %u numbers in a shape (SW_MAX_RECORDED_RANK)",
                           SW_MAX_RECORDED_RANK);
        }
        if (!SW_PUSH(&self->recording->pool, &shape, number)) {
            return sw_fail_memory(self->error);
        }
    }
    step->shape = shape.items;
    step->rank = (uint32_t)shape.count;
    return end_line(self);
}

/* An output's `upper` is left 0. */
static sw_status read_block(reader *self, int64_t earliest, sw_item *out_block) {
    if (++self->block_count > SW_MAX_RECORDED_BLOCKS) {
        return sw_fail(self->error, SW_LIMIT_EXCEEDED, "more than %u blocks (SW_MAX_RECORDED_BLOCKS)",
                       SW_MAX_RECORDED_BLOCKS);
    }
    bool is_output = sw_text_is(self->key, "output");
    uint64_t lower;
    uint64_t upper = 0;
    SW_TRY(take_number(self, "time of the request", LATEST_TIME, &lower));
    SW_TRY(is_output ? SW_OK : take_number(self, "time of the free", LATEST_TIME, &upper));
    sw_item block = {(int64_t)lower, (int64_t)upper, .flags = SW_ITEM_PINNED};
    SW_TRY(take_aligned(self, "size", &block.bytes));
    SW_TRY(take_aligned(self, "offset", &block.offset));
    if (block.lower < earliest || (!is_output && upper <= lower)) {
        return sw_fail(self->error, SW_CORRUPT, "a block is requested after the one above it, and freed later still");
    }
    bool is_loose = is_output && sw_range_fits(block.offset, block.bytes, self->division->loose_bytes);
    if (block.bytes == 0 || (!is_loose && sw_division_find_part(self->division, &block) == SW_NONE)) {
        return sw_fail(self->error, SW_CORRUPT, "%" PRIu64 " bytes at offset %" PRIu64 " are not a piece of one part",
                       block.bytes, block.offset);
    }
    *out_block = block;
    return end_line(self);
}

static sw_status read_step(reader *self) {
    sw_replay_recording *recording = self->recording;
    if (recording->steps.count == SW_MAX_RECORDED_STEPS) {
        return sw_fail(self->error, SW_LIMIT_EXCEEDED, "more than %u steps (SW_MAX_RECORDED_STEPS)",
                       SW_MAX_RECORDED_STEPS);
    }
    sw_recorded_step step = {0};
    SW_TRY(read_text(self, "step", &step.name));
    SW_TRY(read_shape(self, &step));
    SW_VECTOR(sw_item) blocks = {0};
    for (int64_t earliest = 0; sw_text_is(self->key, "block") || sw_text_is(self->key, "output");) {
        sw_item block;
        SW_TRY(read_block(self, earliest, &block));
        if (!SW_PUSH(&recording->pool, &blocks, block)) {
            return sw_fail_memory(self->error);
        }
        earliest = block.lower + 1;
        step.end = SW_MAX(step.end, SW_MAX(block.lower, block.upper) + 1);
    }
    for (size_t i = 0; i < blocks.count; i++) {
        blocks.items[i].upper = blocks.items[i].upper != 0 ? blocks.items[i].upper : step.end;
    }
    step.blocks = blocks.items;
    step.block_count = (uint32_t)blocks.count;
    bool added = SW_PUSH(&recording->pool, &recording->steps, step) &&
                 SW_PUSH(&recording->pool, &recording->divisions, self->division);
    return added ? SW_OK : sw_fail_memory(self->error);
}

static sw_status read_lines(reader *self) {
    next_line(self);
    SW_TRY(read_head(self));
    do {
        SW_TRY(self->division == NULL || sw_text_is(self->key, "loose") ? read_division(self) : SW_OK);
        SW_TRY(read_step(self));
    } while (sw_text_is(self->key, "step") || sw_text_is(self->key, "loose"));
    SW_TRY(expect(self, "end"));
    SW_TRY(end_line(self));
    return self->key.bytes == 0 ? SW_OK : sw_fail(self->error, SW_CORRUPT, "text follows the recording's end");
}

bool sw_replay_recording_recognise(const void *data, size_t bytes) {
    return bytes > 0 &&
           sw_text_starts_with(sw_text_trim(sw_text_without_marks((sw_text){data, bytes})), SW_RECORDING_MAGIC " ");
}

sw_status sw_replay_recording_read(const void *data, size_t bytes, const sw_allocator *allocator,
                                   sw_replay_recording **out_recording, sw_error *error) {
    if ((data == NULL && bytes > 0) || out_recording == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "data and a place for the recording are needed");
    }
    if (!sw_replay_recording_recognise(data, bytes)) {
        return sw_fail(error, SW_CORRUPT, "not a recording, which starts with \"" SW_RECORDING_MAGIC "\"");
    }
    reader self = {sw_replay_recording_create(allocator), error, sw_text_without_marks((sw_text){data, bytes})};
    if (self.recording == NULL) {
        return sw_fail_memory(error);
    }
    sw_status status = read_lines(&self);
    if (status == SW_OK) {
        status = sw_replay_recording_finish(self.recording, error);
    } else if (status != SW_OUT_OF_MEMORY) {
        sw_error_prefix(error, "line %zu", self.line);
    }
    if (status != SW_OK) {
        sw_replay_recording_release(self.recording);
        return status;
    }
    *out_recording = self.recording;
    return SW_OK;
}
