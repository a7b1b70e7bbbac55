/* A FlatBuffer's references are relative and lead forwards. So the old file stays as it is, behind a prefix with a new
 * root table, whose fields lead into the old bytes, but for longer lists of buffers and of metadata. */
#include "formats/tflite/write.h"

#include <string.h>

#include "base/checked.h"
#include "slotwise/limits.h"

enum { NEW_ENTRIES = 2 }; /* the plan and its rule */

/* The prefix is laid out twice: first with no data, to learn its length. */
typedef struct writer {
    const sw_tflite_model *model;
    const sw_tflite_change *change;
    sw_flatbuffer old;
    uint8_t *data;
    size_t at;
    size_t prefix_bytes;
} writer;

static void set(const writer *out, size_t at, uint64_t number, uint32_t bytes) {
    for (uint32_t i = 0; out->data != NULL && i < bytes; i++) {
        out->data[at + i] = (uint8_t)(number >> 8 * i);
    }
}

static void put(writer *out, uint64_t number, uint32_t bytes) {
    set(out, out->at, number, bytes);
    out->at += bytes;
}

static void put_text(writer *out, const char *text) {
    for (; *text != '\0'; text++) {
        put(out, (uint8_t)*text, 1);
    }
}

/* So that what comes `ahead` bytes later is aligned. */
static void pad(writer *out, size_t alignment, size_t ahead) {
    out->at += (alignment - (out->at + ahead) % alignment) % alignment;
}

static void refer(const writer *out, size_t from, size_t to) {
    set(out, from, to - from, 4);
}

/* Starts a table of fields of 4 bytes, of which `present` has a bit for each. Answers the position of field 0. */
static size_t put_table(writer *out, size_t reference, uint32_t field_count, uint32_t present) {
    pad(out, 4, 0);
    size_t vtable = out->at;
    put(out, 4 + 2 * field_count, 2);
    put(out, 4 + 4 * field_count, 2);
    for (uint32_t field = 0; field < field_count; field++) {
        put(out, (present >> field & 1) != 0 ? 4 + 4 * field : 0, 2);
    }
    pad(out, 4, 0);
    refer(out, reference, out->at);
    put(out, out->at - vtable, 4);
    out->at += 4 * (size_t)field_count;
    return out->at - 4 * (size_t)field_count;
}

static void start_vector(writer *out, size_t reference, size_t count, size_t alignment) {
    pad(out, alignment, 4);
    refer(out, reference, out->at);
    put(out, count, 4);
}

/* Lists the old tables, less any entries of a plan, and leaves room for the new ones. Answers where that is. */
static size_t put_list(writer *out, size_t reference, sw_flat_vector old, bool is_metadata) {
    start_vector(out, reference, 0, 4);
    size_t first = out->at;
    for (uint32_t i = 0; i < old.count; i++) {
        sw_flat_table table = sw_flat_item(&out->old, old, i);
        if (!is_metadata || !sw_tflite_is_plan_entry(&out->old, table)) {
            refer(out, out->at, out->prefix_bytes + table.at);
            out->at += 4;
        }
    }
    size_t room = out->at;
    out->at += out->change->offsets != NULL ? 4 * NEW_ENTRIES : 0;
    set(out, first - 4, (out->at - first) / 4, 4);
    return room;
}

static void put_metadata(writer *out, size_t reference, const char *name, uint32_t buffer) {
    size_t fields = put_table(out, reference, 2, 1U << TFL_METADATA_NAME | 1U << TFL_METADATA_BUFFER);
    set(out, fields + 4 * (size_t)TFL_METADATA_BUFFER, buffer, 4);
    start_vector(out, fields, strlen(name), 4);
    put_text(out, name);
    put(out, 0, 1);
}

static void start_buffer(writer *out, size_t reference, size_t bytes) {
    start_vector(out, put_table(out, reference, 1, 1U << TFL_BUFFER_DATA), bytes, TFL_ALIGNMENT);
}

static void put_plan(writer *out, size_t buffers, size_t metadata) {
    size_t count = out->model->tensors.count;
    size_t bytes = 4 * (TFL_PLAN_HEADER_WORDS + count);
    put_metadata(out, metadata, TFL_PLAN_NAME, out->model->buffers.count);
    put_metadata(out, metadata + 4, SW_TFLITE_RULE_NAME, out->model->buffers.count + 1);
    start_buffer(out, buffers, bytes);
    const uint8_t *plan = out->data != NULL ? out->data + out->at : NULL;
    put(out, 0, 4);
    put(out, 0, 4);
    put(out, count, 4);
    for (size_t t = 0; t < count; t++) {
        put(out, (uint32_t)out->change->offsets[t], 4);
    }
    sw_tflite_rule rule = sw_tflite_rule_for(out->change->kernels, plan, plan != NULL ? bytes : 0);
    start_buffer(out, buffers + 4, strlen(rule.text));
    put_text(out, rule.text);
}

static void put_prefix(writer *out) {
    const sw_tflite_model *model = out->model;
    out->at = 4;
    put_text(out, TFL_IDENTIFIER);
    uint32_t present = 1U << TFL_MODEL_BUFFERS | 1U << TFL_MODEL_METADATA;
    for (uint32_t field = 0; field < TFL_MODEL_FIELDS; field++) {
        present |= (uint32_t)(sw_flat_field(&out->old, model->root, field) != 0) << field;
    }
    size_t fields = put_table(out, 0, TFL_MODEL_FIELDS, present);
    set(out, fields, TFL_SCHEMA_VERSION, 4);
    for (uint32_t field = TFL_MODEL_VERSION + 1; field < TFL_MODEL_FIELDS; field++) {
        uint32_t old = sw_flat_field(&out->old, model->root, field);
        if (old != 0) {
            refer(out, fields + 4 * (size_t)field, out->prefix_bytes + sw_flat_follow(&out->old, old));
        }
    }
    size_t buffers = put_list(out, fields + 4 * (size_t)TFL_MODEL_BUFFERS, model->buffers, false);
    size_t metadata = put_list(out, fields + 4 * (size_t)TFL_MODEL_METADATA, model->metadata, true);
    if (out->change->offsets != NULL) {
        put_plan(out, buffers, metadata);
    }
    pad(out, TFL_ALIGNMENT, 0);
}

static void reorder(const writer *out) {
    const sw_tflite_subgraph *subgraph = &out->model->subgraphs[0];
    for (uint32_t i = 0; out->change->order != NULL && i < subgraph->operator_tables.count; i++) {
        refer(out, out->prefix_bytes + subgraph->operator_tables.at + 4 * (size_t)i,
              out->prefix_bytes + subgraph->operators[out->change->order[i]].table_at);
    }
}

static sw_status check_movable(writer *out, sw_error *error) {
    if (out->model->has_file_offsets) {
        return sw_fail(
            error, SW_UNSUPPORTED,
            "the model stores data by its position in the file, which a plan would shift; convert it without "
            "buffer offsets");
    }
    for (uint32_t field = TFL_MODEL_FIELDS; field < out->model->root.field_count; field++) {
        if (sw_flat_field(&out->old, out->model->root, field) != 0) {
            return sw_fail(error, SW_UNSUPPORTED,
                           "the model has field %" PRIu32
                           ", of a newer schema than this release knows, and it would be lost",
                           field);
        }
    }
    return SW_OK;
}

sw_status sw_tflite_write(sw_pool *pool, const sw_tflite_model *model, const sw_tflite_change *change,
                          const uint8_t **out_data, size_t *out_bytes, sw_error *error) {
    writer out = {model, change, model->file};
    SW_TRY(check_movable(&out, error));
    put_prefix(&out);
    if (out.old.broken) {
        return sw_fail(error, SW_CORRUPT, "damaged TFLite model: byte %" PRIu32 " leads outside the file",
                       out.old.broken_at);
    }
    out.prefix_bytes = out.at;
    if (!sw_range_fits(out.prefix_bytes, model->file.bytes, SW_MAX_TFLITE_BYTES)) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "with a plan, the model passes the limit of %u bytes",
                       SW_MAX_TFLITE_BYTES);
    }
    if (!SW_NEW(pool, out.data, out.prefix_bytes + model->file.bytes)) {
        return sw_fail_memory(error);
    }
    put_prefix(&out);
    memcpy(out.data + out.prefix_bytes, model->file.data, model->file.bytes);
    reorder(&out);
    *out_data = out.data;
    *out_bytes = out.prefix_bytes + model->file.bytes;
    return SW_OK;
}
