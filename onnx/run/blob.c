/* Writes a call's blob, and reads it back. */
#include "onnx/run/blob.h"

#include "onnx/evaluate/support/support.h"
#include "onnx/run/varint.h"

/* Room, in int64_t, for the content of an attribute once it is decoded. Text stays in the blob. */
static uint64_t words_of(const onnx_attribute *attribute) {
    return attribute->kind == ONNX_ATTRIBUTE_TEXTS ? 0 : (attribute->bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
}

static uint64_t count_words(const onnx_call *call) {
    uint64_t words = 0;
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        words += tensor_of(call, i)->rank;
    }
    for (uint32_t i = 0; i < call->attributes.count; i++) {
        words += words_of(&call->attributes.items[i]);
    }
    return words;
}

/* What the decoded call takes of the scratch, with room to align it. */
static uint64_t spilled_bytes(const onnx_call *call, uint64_t words) {
    uint64_t bytes = tensor_count(call) * sizeof(onnx_tensor) + call->attributes.count * sizeof(onnx_attribute) +
                     words * sizeof(int64_t);
    return bytes > ONNX_STACK_CALL_BYTES ? bytes + sizeof(int64_t) : 0;
}

static void write_attribute(writer *out, const onnx_attribute *attribute) {
    write_text(out, attribute->name);
    write_number(out, attribute->kind);
    write_number(out, attribute->count);
    if (attribute->kind != ONNX_ATTRIBUTE_INTS) {
        write_number(out, attribute->bytes);
        write_bytes(out, attribute->data, attribute->bytes);
    }
    /* Adding 1 makes the usual -1 short. */
    for (uint32_t i = 0; attribute->kind == ONNX_ATTRIBUTE_INTS && i < attribute->count; i++) {
        write_number(out, ((const uint64_t *)attribute->data)[i] + 1);
    }
}

static void write_call(writer *out, const onnx_call *call, uint32_t copied_argument, uint64_t scratch_bytes) {
    write_number(out, (uint32_t)(copied_argument + 1));
    if (call == NULL) {
        return;
    }
    uint64_t header[] = {scratch_bytes,      (uint64_t)call->opset,  call->input_count,
                         call->output_count, call->attributes.count, count_words(call)};
    for (size_t i = 0; i < SW_COUNT_OF(header); i++) {
        write_number(out, header[i]);
    }
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        const onnx_tensor *tensor = tensor_of(call, i);
        write_number(out, tensor->type);
        write_number(out, tensor->rank);
        for (uint32_t axis = 0; axis < tensor->rank; axis++) {
            write_number(out, (uint64_t)tensor->dims[axis]);
        }
    }
    for (uint32_t i = 0; i < call->attributes.count; i++) {
        write_attribute(out, &call->attributes.items[i]);
    }
}

bool sw_onnx_encode_call(sw_pool *pool, const onnx_call *call, uint32_t copied_argument, uint64_t workspace_bytes,
                         onnx_blob *out_blob) {
    uint64_t scratch_bytes = call != NULL ? spilled_bytes(call, count_words(call)) + workspace_bytes : 0;
    writer measured = {0};
    write_call(&measured, call, copied_argument, scratch_bytes);
    writer out = {sw_pool_piece(pool, measured.bytes, 1)};
    write_call(&out, call, copied_argument, scratch_bytes);
    *out_blob = (onnx_blob){out.data, out.bytes, scratch_bytes};
    return out.data != NULL;
}

typedef struct decoder {
    reader in;
    int64_t *words;
    uint64_t words_left;
    const sw_kernel_arg *arg; /* the next tensor's */
    const sw_kernel_arg *args_end;
} decoder;

static int64_t *take_words(decoder *at, uint64_t count) {
    count = holds(&at->in, count <= at->words_left) ? count : 0;
    at->words_left -= count;
    at->words += count;
    return at->words - count;
}

static void read_tensor(decoder *at, onnx_tensor *out) {
    reader *in = &at->in;
    *out = (onnx_tensor){(onnx_type)read_number(in, ONNX_TYPE_COUNT - 1)};
    out->rank = (uint32_t)read_number(in, SW_MAX_RANK);
    int64_t *dims = take_words(at, out->rank);
    for (uint32_t axis = 0; axis < out->rank && !in->faulty; axis++) {
        dims[axis] = (int64_t)read_number(in, INT64_MAX);
    }
    out->dims = dims;
    if (out->type != ONNX_UNDEFINED && holds(in, at->arg < at->args_end) && holds(in, sw_onnx_measure(out))) {
        const sw_kernel_arg *arg = at->arg++;
        size_t alignment = SW_MIN(SW_MAX(element_bytes(out), 1), sizeof(int64_t));
        holds(in, sw_arg_is_buffer(arg->kind) && arg->bytes == out->bytes &&
                      (out->bytes == 0 || (uintptr_t)arg->address % alignment == 0));
        out->data = out->bytes > 0 ? arg->address : dims;
    }
}

static void read_attribute(decoder *at, onnx_attribute *out) {
    reader *in = &at->in;
    *out = (onnx_attribute){read_text(in)};
    out->kind = (onnx_attribute_kind)read_number(in, ONNX_ATTRIBUTE_GRAPH);
    out->count = (uint32_t)read_number(in, UINT32_MAX);
    bool integers = out->kind == ONNX_ATTRIBUTE_INTS;
    out->bytes = integers ? out->count * sizeof(int64_t) : read_number(in, in->left);
    const void *content = read_bytes(in, integers ? 0 : out->bytes);
    int64_t *words = take_words(at, words_of(out));
    for (uint32_t i = 0; integers && i < out->count && !in->faulty; i++) {
        words[i] = (int64_t)(read_number(in, UINT64_MAX) - 1);
    }
    if (!integers && words_of(out) > 0 && !in->faulty) {
        memcpy(words, content, out->bytes);
    }
    out->data = out->kind == ONNX_ATTRIBUTE_TEXTS ? content : words;
}

static void read_call(decoder *at, sw_pool *spill_pool, onnx_decoded *out) {
    reader *in = &at->in;
    onnx_call *call = &out->call;
    *call = (onnx_call){0};
    uint64_t scratch_bytes = read_number(in, UINT64_MAX);
    call->opset = (int64_t)read_number(in, UINT64_MAX);
    call->input_count = (uint32_t)read_number(in, in->left);
    call->output_count = (uint32_t)read_number(in, in->left);
    call->attributes.count = (uint32_t)read_number(in, in->left);
    at->words_left = read_number(in, in->left);
    char *scratch = NULL;
    if (scratch_bytes > 0 && holds(in, at->arg < at->args_end)) {
        at->args_end--;
        holds(in, at->args_end->kind == SW_ARG_SCRATCH && at->args_end->bytes == scratch_bytes);
        scratch = at->args_end->address;
    }
    uint64_t spilled = spilled_bytes(call, at->words_left);
    if (!holds(in, spilled <= scratch_bytes && call->output_count > 0)) {
        return;
    }
    scratch = spilled > 0 && spill_pool != NULL ? sw_pool_array(spill_pool, spilled, 1) : scratch;
    if (!holds(in, spilled == 0 || scratch != NULL)) {
        return;
    }
    onnx_tensor *tensors = spilled > 0 ? (void *)(scratch + -(uintptr_t)scratch % sizeof(int64_t)) : out->room;
    onnx_attribute *attributes = (void *)(tensors + tensor_count(call));
    at->words = (void *)(attributes + call->attributes.count);
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        read_tensor(at, &tensors[i]);
    }
    for (uint32_t i = 0; i < call->attributes.count; i++) {
        read_attribute(at, &attributes[i]);
    }
    holds(in, at->arg == at->args_end);
    call->inputs = tensors;
    call->outputs = tensors + call->input_count;
    call->attributes.items = attributes;
    out->workspace = spilled > 0 ? scratch + spilled : scratch;
    out->workspace_bytes = scratch_bytes - spilled;
}

bool sw_onnx_decode_call(const sw_kernel_arg *args, uint32_t count, sw_pool *spill_pool, onnx_decoded *out_decoded) {
    if (count < 2 || args[count - 1].kind != SW_ARG_BLOB) {
        return false;
    }
    decoder at = {{args[count - 1].address, args[count - 1].bytes}, .arg = args, .args_end = &args[count - 1]};
    uint64_t copied = read_number(&at.in, count - 1);
    out_decoded->copied = copied > 0 ? &args[copied - 1] : NULL;
    if (copied > 0) {
        const sw_kernel_arg *to = &args[count - 2];
        holds(&at.in,
              args[copied - 1].kind == SW_ARG_IN && to->kind == SW_ARG_OUT && args[copied - 1].bytes == to->bytes);
    } else {
        read_call(&at, spill_pool, out_decoded);
    }
    return holds(&at.in, at.in.left == 0);
}
