/* Gives an identity to each constant that a task reads. A small one is known by its bytes. A large one is not read or
 * computed for this: it is known by where it lies, or by how it is made from others. */
#include "onnx/identity.h"
#include "onnx/lower/lower.h"

enum { SMALL_BYTES = 1 << 10 };

/* Small enough to be known by its bytes, and to be had without opening a data file. */
static bool is_at_hand(const onnx_stored *stored) {
    return stored->location == NULL && stored->tensor.bytes <= SMALL_BYTES;
}

static sw_status identify_stored(const onnx_program *program, const onnx_stored *stored, uint64_t *out_identity,
                                 sw_error *error) {
    bool reads = (program->bindings.flags & SW_BINDINGS_READ_CONSTANTS) != 0;
    *out_identity = 0;
    if (reads || stored->matched || is_at_hand(stored)) {
        SW_TRY(sw_onnx_hash_stored(stored, program->model, UINT64_MAX, out_identity, error));
    }
    *out_identity = *out_identity != 0 ? *out_identity : sw_onnx_place_of(stored, program->model);
    return SW_OK;
}

static uint64_t hash_shape(uint64_t hash, const onnx_tensor *tensor) {
    return XXH3_64bits_withSeed(tensor->dims, tensor->rank * sizeof *tensor->dims, ONNX_HASH(hash, tensor->type));
}

static sw_status hash_attribute(const onnx_program *program, const onnx_attribute *attribute, uint64_t *hash,
                                sw_error *error) {
    uint64_t content = sw_onnx_identity_of_bytes(attribute->data, attribute->bytes);
    if (attribute->stored != NULL) {
        SW_TRY(identify_stored(program, attribute->stored, &content, error));
        content = hash_shape(content, &attribute->stored->tensor);
    }
    *hash = ONNX_HASH(onnx_hash_text(*hash, attribute->name), attribute->kind, content);
    return SW_OK;
}

static sw_status identify_by_making(const onnx_program *program, onnx_value *value, sw_error *error) {
    const onnx_step *step = value->producer;
    uint64_t hash = hash_shape((uint64_t)step->opset, &value->tensor);
    /* An unknown operator may use more than its operands and attributes show. */
    hash = step->op != NULL ? onnx_hash_text(hash, step->op->name)
                            : ONNX_HASH(hash, program->model->identity, value->serial);
    for (uint32_t i = 0; i < step->attributes.count; i++) {
        SW_TRY(hash_attribute(program, &step->attributes.items[i], &hash, error));
    }
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        const onnx_value *operand = onnx_operand(step, i);
        uint64_t content = i >= step->input_count        ? operand == value
                           : sw_onnx_step_reads(step, i) ? operand->identity
                                                         : 0;
        hash = operand != NULL ? hash_shape(ONNX_HASH(hash, i, content), &operand->tensor) : hash;
    }
    value->identity = onnx_identity(hash);
    return SW_OK;
}

/* A product is not, since it would load OpenBLAS. */
static bool is_cheap(const onnx_value *value) {
    const onnx_step *step = value->producer;
    bool cheap = value->obstacle == NULL && !(step->op->traits & CONTRACTS);
    for (uint32_t i = 0; cheap && i < step->input_count + step->output_count; i++) {
        const onnx_value *operand = onnx_operand(step, i);
        bool is_input = i < step->input_count;
        cheap = operand == NULL || (is_input && !sw_onnx_step_reads(step, i)) ||
                (operand->tensor.bytes <= SMALL_BYTES && (!is_input || operand->tensor.data != NULL ||
                                                          (operand->stored != NULL && is_at_hand(operand->stored))));
    }
    return cheap;
}

static bool is_known_by_value(const onnx_value *value) {
    return value->tensor.data != NULL && value->tensor.bytes <= SMALL_BYTES;
}

static sw_status identify(onnx_program *program, onnx_value *value, sw_error *error) {
    if (value->stored != NULL) {
        return identify_stored(program, value->stored, &value->identity, error);
    }
    const onnx_step *step = value->producer;
    if (value->tensor.data == NULL && is_cheap(value) && sw_onnx_compute(program, value, NULL) == SW_OUT_OF_MEMORY) {
        return sw_fail_memory(error);
    }
    if (is_known_by_value(value)) {
        value->identity = sw_onnx_identity_of_bytes(value->tensor.data, value->tensor.bytes);
    } else if (step->copy_of != SW_NONE && value == step->outputs[0]) {
        value->identity = step->inputs[step->copy_of]->identity;
    } else {
        return identify_by_making(program, value, error);
    }
    return SW_OK;
}

static bool lacks_identity(const onnx_program *program, const onnx_value *value) {
    (void)program;
    return value->identity == 0;
}

static bool needs_operands(const onnx_program *program, const onnx_value *value) {
    (void)program;
    return value->stored == NULL && !is_known_by_value(value);
}

sw_status sw_lower_identify_constants(onnx_program *program, sw_error *error) {
    static const onnx_walk walk = {lacks_identity, needs_operands, identify};
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; !step->folded && i < step->input_count; i++) {
            onnx_value *input = step->inputs[i];
            SW_TRY(input != NULL && input->constant ? sw_lower_walk(program, &walk, input, error) : SW_OK);
        }
    }
    return SW_OK;
}
