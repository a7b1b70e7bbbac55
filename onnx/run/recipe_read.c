/* From a recipe to its constant's bytes. A part is freed after its last reader, and the last is made in place. */
#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "onnx/evaluate/dispatch.h"
#include "onnx/run/blob.h"
#include "onnx/run/varint.h"
#include "onnx/run/weight_file.h"

typedef struct operand {
    onnx_role role;
    uint64_t number;
} operand;

typedef struct part {
    onnx_part_kind kind;
    uint64_t bytes;
    const void *content; /* the inline bytes, the blob, or why it is missing */
    uint64_t blob_bytes;
    onnx_place place;
    const char *op;
    operand *operands;
    uint32_t operand_count;
    uint32_t last_reader;
    void *data; /* once it is made */
} part;

typedef struct recipe {
    sw_pool pool;
    sw_weight_files files;
    part *parts;
    uint32_t count;
} recipe;

static void read_place(reader *in, part *out) {
    onnx_place *place = &out->place;
    place->listed = out->kind == PART_LISTED;
    place->tensor = read_text(in);
    place->location = read_text(in);
    place->path = read_text(in);
    place->offset = read_number(in, INT64_MAX);
    place->length = read_number(in, INT64_MAX);
    place->proof = (onnx_proof)read_number(in, PROOF_BY_FILE);
    place->check = read_number(in, UINT64_MAX);
    holds(in, place->listed || place->length == out->bytes);
}

static bool read_fold(recipe *at, reader *in, uint32_t index) {
    part *out = &at->parts[index];
    out->op = read_text(in);
    out->operand_count = (uint32_t)read_number(in, SW_MIN(in->left, INT32_MAX));
    if ((out->operands = sw_pool_piece(&at->pool, out->operand_count, sizeof *out->operands)) == NULL) {
        return false;
    }
    uint32_t results = 0;
    for (operand *one = out->operands; one < out->operands + out->operand_count; one++) {
        one->role = (onnx_role)read_number(in, ROLE_COUNT - 1);
        one->number = read_number(in, INT64_MAX);
        if (one->role == ROLE_PART && holds(in, one->number < index)) {
            at->parts[one->number].last_reader = index;
        }
        results += one->role == ROLE_RESULT && holds(in, one->number == out->bytes);
    }
    holds(in, results == 1);
    out->blob_bytes = read_number(in, in->left);
    out->content = read_bytes(in, out->blob_bytes);
    return true;
}

static sw_status read_parts(recipe *at, const sw_buffer *constant, sw_error *error) {
    reader in = {constant->recipe, constant->recipe_bytes};
    at->count = (uint32_t)read_number(&in, SW_MIN(in.left / 2, SW_MAX_ONNX_TENSORS));
    if (!SW_NEW(&at->pool, at->parts, at->count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < at->count && !in.faulty; i++) {
        part *one = &at->parts[i];
        one->kind = (onnx_part_kind)read_number(&in, PART_KINDS - 1);
        one->bytes = read_number(&in, INT64_MAX);
        if (one->kind == PART_INLINE || one->kind == PART_MISSING) {
            one->content = one->kind == PART_INLINE ? read_bytes(&in, one->bytes) : read_text(&in);
        } else if (one->kind != PART_FOLD) {
            read_place(&in, one);
        } else if (!read_fold(at, &in, i)) {
            return sw_fail_memory(error);
        }
    }
    return holds(&in, in.left == 0 && at->count > 0 && at->parts[at->count - 1].bytes == constant->bytes)
               ? SW_OK
               : sw_fail(error, SW_CORRUPT, "its recipe is malformed, or from a newer release");
}

static sw_status run_fold(const recipe *at, const part *fold, sw_pool *scratch, sw_error *error) {
    const onnx_operator *op = sw_onnx_find_operator(fold->op);
    if (op == NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "it is folded by %.64s, which this release does not know", fold->op);
    }
    sw_kernel_arg *args;
    if (!SW_NEW(scratch, args, (size_t)fold->operand_count + 1)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < fold->operand_count; i++) {
        operand one = fold->operands[i];
        const part *held = one.role == ROLE_PART ? &at->parts[one.number] : one.role == ROLE_RESULT ? fold : NULL;
        args[i] = (sw_kernel_arg){one.role == ROLE_SCRATCH ? SW_ARG_SCRATCH : SW_ARG_INOUT,
                                  .bytes = held != NULL ? held->bytes : one.number,
                                  .address = held != NULL ? held->data : sw_pool_array(scratch, one.number, 1)};
        if (held == NULL && args[i].address == NULL) {
            return sw_fail_memory(error);
        }
    }
    args[fold->operand_count] =
        (sw_kernel_arg){SW_ARG_BLOB, .bytes = fold->blob_bytes, .address = (void *)fold->content};
    SW_TRY(sw_onnx_accept_task(op, args, fold->operand_count + 1, scratch, error));
    return sw_onnx_run_task(op, args, fold->operand_count + 1, error);
}

static sw_status make_fold(recipe *at, uint32_t index, sw_error *error) {
    const part *fold = &at->parts[index];
    sw_pool scratch = sw_pool_make(&at->pool.allocator);
    sw_status status = run_fold(at, fold, &scratch, error);
    sw_pool_release(&scratch);
    for (const operand *one = fold->operands; one < fold->operands + fold->operand_count; one++) {
        if (one->role == ROLE_PART && at->parts[one->number].last_reader == index) {
            sw_pool_free(&at->pool, at->parts[one->number].data);
            at->parts[one->number].data = NULL;
        }
    }
    if (status != SW_OK) {
        sw_error_prefix(error, "folding %.64s", fold->op);
    }
    return status;
}

static sw_status make_part(recipe *at, uint32_t index, sw_error *error) {
    const part *one = &at->parts[index];
    switch (one->kind) {
    case PART_INLINE:
        memcpy(one->data, one->content, one->bytes);
        return SW_OK;
    case PART_FOLD:
        return make_fold(at, index, error);
    case PART_MISSING:
        return sw_fail(error, SW_IO_ERROR, "it could not be read when the graph was made: %s",
                       (const char *)one->content);
    default:
        return sw_onnx_read_place(&one->place, &at->files, one->bytes, one->data, error);
    }
}

static sw_status make_parts(recipe *at, const sw_buffer *constant, void *out_data, sw_error *error) {
    SW_TRY(read_parts(at, constant, error));
    for (uint32_t i = 0; i < at->count; i++) {
        part *one = &at->parts[i];
        one->data = i + 1 == at->count ? out_data : sw_pool_array(&at->pool, one->bytes, 1);
        SW_TRY(one->data != NULL ? make_part(at, i, error) : sw_fail_memory(error));
    }
    return SW_OK;
}

sw_status sw_onnx_read_constant(const sw_buffer *constant, const sw_weight_files *files, void *out_data,
                                sw_error *error) {
    if (constant == NULL || constant->recipe == NULL || out_data == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_onnx_read_constant needs a buffer with a recipe, and room");
    }
    recipe at = {0};
    SW_TRY(SW_READ_STRUCT(sw_weight_files, files, &at.files, error));
    at.pool = sw_pool_make(at.files.allocator);
    sw_status status = make_parts(&at, constant, out_data, error);
    sw_pool_release(&at.pool);
    if (status != SW_OK) {
        sw_error_prefix(error, "constant \"%s\"", constant->name);
    }
    return status;
}
