/* The runtime fits kernel scratch around a plan afterwards, so a plan that shrinks the tensors can still enlarge the
 * arena. These estimates serve only to tell that case, and enter no figure. */
#include "base/checked.h"
#include "formats/tflite/kernels.h"

enum { LSTM_CELL_STATE = 19, ACCUMULATOR_BYTES = 4, INDEX_BYTES = 4, POINTER_BYTES = 8 };

/* Saturates, as a constant's shape is not bounded by its bytes. */
static uint64_t count_axes(const sw_tflite_tensor *tensor, uint32_t first, uint32_t end) {
    uint64_t count = tensor != NULL;
    for (uint32_t axis = first; tensor != NULL && axis < SW_MIN(end, tensor->rank); axis++) {
        count = SW_MIN(count * tensor->shape[axis], INT32_MAX);
    }
    return count;
}

/* The larger of what its kernels for the DSP extension and for Helium take. */
static uint64_t cmsis_scratch(uint32_t code, const sw_tflite_tensor *filter, const sw_tflite_tensor *output) {
    uint64_t taps = count_axes(filter, 1, 3);
    uint64_t channels = count_axes(output, 3, 4);
    switch (code) {
    case TFL_CONV_2D:
        return taps > 1 ? CMSIS_PIXELS * count_axes(filter, 1, 4) : 0;
    case TFL_DEPTHWISE_CONV_2D:
        return SW_MIN(taps * SW_MAX(CMSIS_PIXELS * CMSIS_CHANNEL_BLOCK, 2 * channels), INT32_MAX);
    case TFL_AVERAGE_POOL_2D:
        return ACCUMULATOR_BYTES * channels;
    default:
        return 0;
    }
}

sw_tflite_scratch sw_tflite_scratch_of(const sw_tflite_model *model, const sw_tflite_operator *op,
                                       sw_tflite_kernels kernels) {
    const sw_tflite_tensor *weights = sw_tflite_operand(model, op->inputs, 1);
    const sw_tflite_tensor *output = sw_tflite_operand(model, op->outputs, 0);
    const sw_tflite_tensor *input = sw_tflite_operand(model, op->inputs, 0);
    uint64_t axes = input != NULL ? INDEX_BYTES * input->rank : 0;
    bool quantised = output != NULL && output->type != TFL_FLOAT32;
    uint64_t accumulators = quantised ? ACCUMULATOR_BYTES * count_axes(output, 0, UINT32_MAX) : 0;
    switch (op->code) {
    case TFL_SVDF:
        return (sw_tflite_scratch){
            {ACCUMULATOR_BYTES * SW_MIN(count_axes(output, 0, 1) * count_axes(weights, 0, 1), INT32_MAX),
             accumulators}};
    case TFL_UNIDIRECTIONAL_SEQUENCE_LSTM: {
        const sw_tflite_tensor *cell = sw_tflite_operand(model, op->inputs, LSTM_CELL_STATE);
        uint64_t gate = cell != NULL ? cell->bytes : 0;
        return (sw_tflite_scratch){{gate, gate, gate, gate}};
    }
    case TFL_TRANSPOSE_CONV:
        return (sw_tflite_scratch){{quantised && output->type == TFL_INT16 ? 2 * accumulators : accumulators}};
    case TFL_MEAN:
    case TFL_SUM:
        return (sw_tflite_scratch){{accumulators, axes, INDEX_BYTES * count_axes(weights, 0, UINT32_MAX)}};
    case TFL_REDUCE_ALL:
    case TFL_REDUCE_MAX:
    case TFL_REDUCE_MIN:
        return (sw_tflite_scratch){{axes, INDEX_BYTES * count_axes(weights, 0, UINT32_MAX)}};
    case TFL_MIRROR_PAD:
        return (sw_tflite_scratch){{axes, axes}};
    case TFL_ADD_N:
        return (sw_tflite_scratch){{POINTER_BYTES * (uint64_t)op->inputs.count}};
    default: {
        bool unpacks =
            weights != NULL && weights->type == TFL_INT4 &&
            (op->code == TFL_CONV_2D || op->code == TFL_DEPTHWISE_CONV_2D || op->code == TFL_FULLY_CONNECTED);
        bool cmsis = quantised && kernels == SW_TFLITE_CMSIS_NN;
        return (sw_tflite_scratch){
            {unpacks ? count_axes(weights, 0, UINT32_MAX) : 0, cmsis ? cmsis_scratch(op->code, weights, output) : 0}};
    }
    }
}
