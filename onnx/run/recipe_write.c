/* From a constant of a program to its recipe. */
#include <limits.h>
#include <stdlib.h>

#include "base/error.h"
#include "onnx/evaluate/dispatch.h"
#include "onnx/identity.h"
#include "onnx/run/blob.h"
#include "onnx/run/recipe.h"
#include "onnx/run/varint.h"

/* Above what exporters keep in the model beside external data, so that a plan then needs the data files alone. */
enum { MOST_INLINE_BYTES = 4096 };

typedef struct part {
    onnx_part_kind kind;
    const onnx_value *value;
    const char *text; /* a place's whole path, or why the part is missing */
    onnx_proof proof;
    uint64_t check;
    onnx_blob blob;
} part;

typedef struct recipe {
    onnx_program *program;
    sw_pool pool;
    sw_error *error;
    SW_VECTOR(part) parts;
    sw_table indices; /* by a value's serial */
} recipe;

/* A view has no part of its own. */
static onnx_value *original(onnx_value *value) {
    while (value->stored == NULL && value->producer->copy_of != SW_NONE && value == value->producer->outputs[0]) {
        value = value->producer->inputs[value->producer->copy_of];
    }
    return value;
}

static uint32_t index_of(const recipe *at, onnx_value *value) {
    return sw_table_find(&at->indices, &original(value)->serial, sizeof value->serial);
}

static bool lies_in_a_file(const onnx_value *value) {
    const onnx_stored *stored = value->stored;
    return stored != NULL && value->tensor.bytes > 0 &&
           (stored->location != NULL ||
            (stored->file != NULL && stored->file->partial && value->tensor.bytes > MOST_INLINE_BYTES));
}

/* Whether the fold is repeated at loading. Otherwise it has been, or is now, computed. */
static bool is_repeated(const onnx_value *value) {
    const onnx_step *step = value->producer;
    if (value->stored != NULL || step->op == NULL || step->op->evaluate == NULL || step->op->traits & SHAPE_ONLY) {
        return false;
    }
    return value->tensor.data == NULL || value->tensor.bytes > MOST_INLINE_BYTES;
}

static sw_status note_missing(recipe *at, const sw_error *cause, part *out) {
    if (cause->status == SW_OUT_OF_MEMORY) {
        return sw_fail_memory(at->error);
    }
    out->kind = PART_MISSING;
    out->text = sw_pool_format(&at->pool, "%s", cause->message);
    at->program->unreadable = out->value->name;
    return out->text != NULL ? SW_OK : sw_fail_memory(at->error);
}

static sw_status find_place(recipe *at, const onnx_stored *stored, part *out) {
    const sw_onnx_model *model = at->program->model;
    char path[PATH_MAX];
    sw_error cause;
    if (sw_onnx_find_stored(stored, model, path, &cause) != SW_OK) {
        return note_missing(at, &cause, out);
    }
    out->kind = stored->location != NULL || stored->raw.size > 0 ? PART_RAW : PART_LISTED;
    if (at->program->bindings.flags & SW_BINDINGS_READ_CONSTANTS) {
        SW_TRY(sw_onnx_hash_stored(stored, model, UINT64_MAX, &out->check, at->error));
    }
    if (out->check == 0) {
        out->proof = PROOF_BY_FILE;
        out->check =
            stored->location != NULL ? sw_onnx_identity_of_data_file(model, stored->location) : model->identity;
    }
    out->text = sw_pool_format(&at->pool, "%s", path);
    return out->text != NULL ? SW_OK : sw_fail_memory(at->error);
}

static sw_status describe_part(recipe *at, onnx_value *value, part *out) {
    *out = (part){PART_INLINE, value};
    if (lies_in_a_file(value)) {
        return find_place(at, value->stored, out);
    }
    if (is_repeated(value)) {
        out->kind = PART_FOLD;
        return sw_onnx_encode_step(&at->pool, value->producer, &out->blob) ? SW_OK : sw_fail_memory(at->error);
    }
    sw_error cause;
    return sw_onnx_compute(at->program, value, &cause) == SW_OK ? SW_OK : note_missing(at, &cause, out);
}

/* The first operand that the fold reads and that has no part yet, or NULL. */
static onnx_value *next_operand(const recipe *at, const onnx_value *value) {
    const onnx_step *step = value->producer;
    for (uint32_t i = 0; is_repeated(value) && i < step->input_count; i++) {
        if (sw_onnx_step_reads(step, i) && index_of(at, step->inputs[i]) == SW_NONE) {
            return original(step->inputs[i]);
        }
    }
    return NULL;
}

static sw_status list_parts(recipe *at, onnx_value *constant) {
    onnx_values waiting = {0};
    for (onnx_value *value = original(constant); value != NULL;) {
        onnx_value *operand = next_operand(at, value);
        if (operand != NULL) {
            SW_TRY(SW_PUSH(&at->pool, &waiting, value) ? SW_OK : sw_fail_memory(at->error));
            value = operand;
            continue;
        }
        part made;
        SW_TRY(describe_part(at, value, &made));
        if (sw_table_add(&at->pool, &at->indices, &value->serial, sizeof value->serial, (uint32_t)at->parts.count) ==
                SW_NONE ||
            !SW_PUSH(&at->pool, &at->parts, made)) {
            return sw_fail_memory(at->error);
        }
        value = waiting.count > 0 ? waiting.items[--waiting.count] : NULL;
    }
    return SW_OK;
}

static void write_place(writer *out, const sw_onnx_model *model, const part *place) {
    const onnx_stored *stored = place->value->stored;
    const char *slash = strrchr(model->path, '/');
    write_text(out, stored->name);
    write_text(out, stored->location != NULL ? stored->location : slash != NULL ? slash + 1 : model->path);
    write_text(out, place->text);
    onnx_bytes held = place->kind == PART_RAW ? stored->raw : stored->message;
    write_number(out, stored->location != NULL ? stored->offset : (uint64_t)(held.data - stored->file->data));
    write_number(out, stored->location != NULL ? stored->tensor.bytes : held.size);
    write_number(out, place->proof);
    write_number(out, place->check);
}

static void write_fold(writer *out, const recipe *at, const part *fold) {
    const onnx_step *step = fold->value->producer;
    uint32_t count = fold->blob.scratch_bytes > 0;
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        count += onnx_operand(step, i) != NULL;
    }
    write_text(out, step->op->name);
    write_number(out, count);
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        onnx_value *operand = onnx_operand(step, i);
        if (operand != NULL) {
            bool is_read = i < step->input_count && sw_onnx_step_reads(step, i);
            write_number(out, is_read ? ROLE_PART : operand == fold->value ? ROLE_RESULT : ROLE_UNREAD);
            write_number(out, is_read ? index_of(at, operand) : operand->tensor.bytes);
        }
    }
    if (fold->blob.scratch_bytes > 0) {
        write_number(out, ROLE_SCRATCH);
        write_number(out, fold->blob.scratch_bytes);
    }
    write_number(out, fold->blob.bytes);
    write_bytes(out, fold->blob.data, fold->blob.bytes);
}

static void write_parts(writer *out, const recipe *at) {
    write_number(out, at->parts.count);
    for (const part *one = at->parts.items; one < at->parts.items + at->parts.count; one++) {
        write_number(out, one->kind);
        write_number(out, one->value->tensor.bytes);
        if (one->kind == PART_INLINE) {
            write_bytes(out, one->value->tensor.data, one->value->tensor.bytes);
        } else if (one->kind == PART_FOLD) {
            write_fold(out, at, one);
        } else if (one->kind == PART_MISSING) {
            write_text(out, one->text);
        } else {
            write_place(out, at->program->model, one);
        }
    }
}

sw_status sw_onnx_write_recipe(onnx_program *program, sw_pool *pool, onnx_value *constant, void **out_recipe,
                               uint64_t *out_bytes, sw_error *error) {
    recipe at = {program, sw_pool_make(&pool->allocator), error};
    sw_status status = list_parts(&at, constant);
    if (status == SW_OK) {
        writer measured = {0};
        write_parts(&measured, &at);
        writer out = {sw_pool_array(pool, measured.bytes, 1)};
        write_parts(&out, &at);
        *out_recipe = out.data;
        *out_bytes = out.bytes;
        status = out.data != NULL ? SW_OK : sw_fail_memory(error);
    }
    sw_pool_release(&at.pool);
    return status;
}
