/* Writes a call's blob, and is the kernel that reads it. */
#include "onnx/run/blob.h"

#include "onnx/evaluate/dispatch.h"
#include "onnx/evaluate/support.h"
#include "slotwise/kernel.h"
#include "slotwise/onnx_run.h"

/* With no `data` it only measures. */
typedef struct writer {
    uint8_t *data;
    size_t bytes;
} writer;

static void write_bytes(writer *out, const void *data, size_t bytes) {
    if (out->data != NULL && bytes > 0) {
        memcpy(out->data + out->bytes, data, bytes);
    }
    out->bytes += bytes;
}

static void write_number(writer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        write_bytes(out, &(uint8_t){(uint8_t)(number | 0x80)}, 1);
    }
    write_bytes(out, &(uint8_t){(uint8_t)number}, 1);
}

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
    write_bytes(out, attribute->name, strlen(attribute->name) + 1);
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

/* The first fault sticks, and everything read after it is 0. */
typedef struct reader {
    const uint8_t *at;
    size_t left;
    bool faulty;
    int64_t *words;
    uint64_t words_left;
    const sw_kernel_arg *arg; /* the next tensor's */
    const sw_kernel_arg *args_end;
} reader;

static bool holds(reader *in, bool condition) {
    in->faulty |= !condition;
    return !in->faulty;
}

static const void *read_bytes(reader *in, uint64_t bytes) {
    if (!holds(in, bytes <= in->left)) {
        return NULL;
    }
    in->left -= bytes;
    in->at += bytes;
    return in->at - bytes;
}

static uint64_t read_number(reader *in, uint64_t most) {
    uint64_t number = 0;
    const uint8_t *byte;
    for (int shift = 0; holds(in, shift < 64) && (byte = read_bytes(in, 1)) != NULL; shift += 7) {
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80) {
            break;
        }
    }
    return holds(in, number <= most) ? number : 0;
}

static int64_t *take_words(reader *in, uint64_t count) {
    count = holds(in, count <= in->words_left) ? count : 0;
    in->words_left -= count;
    in->words += count;
    return in->words - count;
}

static void read_tensor(reader *in, onnx_tensor *out) {
    *out = (onnx_tensor){(onnx_type)read_number(in, ONNX_TYPE_COUNT - 1)};
    out->rank = (uint32_t)read_number(in, SW_MAX_RANK);
    int64_t *dims = take_words(in, out->rank);
    for (uint32_t axis = 0; axis < out->rank && !in->faulty; axis++) {
        dims[axis] = (int64_t)read_number(in, INT64_MAX);
    }
    out->dims = dims;
    if (out->type != ONNX_UNDEFINED && holds(in, in->arg < in->args_end) && holds(in, sw_onnx_measure(out))) {
        const sw_kernel_arg *arg = in->arg++;
        size_t alignment = SW_MIN(SW_MAX(element_bytes(out), 1), sizeof(int64_t));
        holds(in, sw_arg_is_buffer(arg->kind) && arg->bytes == out->bytes &&
                      (out->bytes == 0 || (uintptr_t)arg->address % alignment == 0));
        out->data = out->bytes > 0 ? arg->address : dims;
    }
}

static void read_attribute(reader *in, onnx_attribute *out) {
    *out = (onnx_attribute){read_bytes(in, strnlen((const char *)in->at, in->left) + 1)};
    out->kind = (onnx_attribute_kind)read_number(in, ONNX_ATTRIBUTE_GRAPH);
    out->count = (uint32_t)read_number(in, UINT32_MAX);
    bool integers = out->kind == ONNX_ATTRIBUTE_INTS;
    out->bytes = integers ? out->count * sizeof(int64_t) : read_number(in, in->left);
    const void *content = read_bytes(in, integers ? 0 : out->bytes);
    int64_t *words = take_words(in, words_of(out));
    for (uint32_t i = 0; integers && i < out->count && !in->faulty; i++) {
        words[i] = (int64_t)(read_number(in, UINT64_MAX) - 1);
    }
    if (!integers && words_of(out) > 0 && !in->faulty) {
        memcpy(words, content, out->bytes);
    }
    out->data = out->kind == ONNX_ATTRIBUTE_TEXTS ? content : words;
}

/* Answers the workspace. */
static void *read_call(reader *in, void *stack, onnx_call *out) {
    uint64_t scratch_bytes = read_number(in, UINT64_MAX);
    out->opset = (int64_t)read_number(in, UINT64_MAX);
    out->input_count = (uint32_t)read_number(in, in->left);
    out->output_count = (uint32_t)read_number(in, in->left);
    out->attributes.count = (uint32_t)read_number(in, in->left);
    in->words_left = read_number(in, in->left);
    char *scratch = NULL;
    if (scratch_bytes > 0 && holds(in, in->arg < in->args_end)) {
        in->args_end--;
        holds(in, in->args_end->kind == SW_ARG_SCRATCH && in->args_end->bytes == scratch_bytes);
        scratch = in->args_end->address;
    }
    uint64_t spilled = spilled_bytes(out, in->words_left);
    if (!holds(in, spilled <= scratch_bytes && out->output_count > 0)) {
        return NULL;
    }
    onnx_tensor *tensors = spilled > 0 ? (void *)(scratch + -(uintptr_t)scratch % sizeof(int64_t)) : stack;
    onnx_attribute *attributes = (void *)(tensors + tensor_count(out));
    in->words = (void *)(attributes + out->attributes.count);
    for (uint32_t i = 0; i < tensor_count(out); i++) {
        read_tensor(in, &tensors[i]);
    }
    for (uint32_t i = 0; i < out->attributes.count; i++) {
        read_attribute(in, &attributes[i]);
    }
    holds(in, in->left == 0 && in->arg == in->args_end);
    out->inputs = tensors;
    out->outputs = tensors + out->input_count;
    out->attributes.items = attributes;
    return spilled > 0 ? scratch + spilled : scratch;
}

static void copy_argument(reader *in, const sw_kernel_arg *from) {
    const sw_kernel_arg *to = in->args_end - 1;
    if (holds(in, from->kind == SW_ARG_IN && to->kind == SW_ARG_OUT && from->bytes == to->bytes) &&
        from->address != to->address && to->bytes > 0) {
        memmove(to->address, from->address, to->bytes);
    }
}

static sw_status run_task(void *context, const sw_kernel_call *task, sw_error *error) {
    reader in = {.arg = task->args};
    if (holds(&in, task->arg_count > 1 && task->args[task->arg_count - 1].kind == SW_ARG_BLOB)) {
        in.args_end = &task->args[task->arg_count - 1];
        in.at = in.args_end->address;
        in.left = in.args_end->bytes;
    }
    uint64_t copied = read_number(&in, task->arg_count - 1);
    if (copied > 0 && holds(&in, in.left == 0)) {
        copy_argument(&in, &task->args[copied - 1]);
    } else if (!in.faulty) {
        _Alignas(max_align_t) char stack[ONNX_STACK_CALL_BYTES];
        onnx_call call = {0};
        void *workspace = read_call(&in, stack, &call);
        SW_TRY(in.faulty ? SW_OK : sw_onnx_evaluate(context, &call, workspace, error));
    }
    return in.faulty ? sw_fail(error, SW_INVALID_ARGUMENT,
                               "its arguments are not as sw_onnx_prepare makes them, or a tensor is not aligned")
                     : SW_OK;
}

sw_status sw_onnx_add_kernels(sw_device *device, sw_error *error) {
    if (device == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the ONNX kernels need a device");
    }
    if (!(sw_device_get_info(device)->capabilities & SW_DEVICE_HOST_MEMORY)) {
        return sw_fail(error, SW_UNSUPPORTED, "the ONNX kernels run only on a device whose memory is the host's");
    }
    const onnx_operator *op;
    for (uint32_t i = 0; (op = sw_onnx_operator_at(i)) != NULL; i++) {
        sw_kernel kernel = {sizeof kernel, SW_KERNEL_ANY_ARGUMENTS, op->name, .callback = run_task,
                            .context = (void *)op};
        SW_TRY(sw_onnx_run_types(op) != 0 ? sw_device_add_kernel(device, &kernel, error) : SW_OK);
    }
    return SW_OK;
}
