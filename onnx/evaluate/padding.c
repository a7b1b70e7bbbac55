/* Adding or cutting elements at the ends of axes. */
#include "onnx/evaluate/support/support.h"

enum { CONSTANT, REFLECT, EDGE, WRAP };

/* Negative pads cut first. What is left is `kept` elements from `first` on, which land at `before`. */
typedef struct padded_axis {
    int64_t first;
    int64_t kept;
    int64_t before;
} padded_axis;

static padded_axis pad_axis(int64_t length, int64_t padded_length, int64_t pad_before) {
    pad_before = SW_MIN(SW_MAX(pad_before, -length), padded_length);
    padded_axis axis = {SW_MAX(-pad_before, 0), 0, SW_MAX(pad_before, 0)};
    axis.kept = SW_MIN(length - axis.first, padded_length - axis.before);
    return axis;
}

/* Where in the input's axis an element of the output comes from; -1 for the constant. */
static int64_t source_of(const padded_axis *axis, uint32_t mode, int64_t index) {
    index -= axis->before;
    if (index >= 0 && index < axis->kept) {
        return axis->first + index;
    }
    if (mode == CONSTANT) {
        return -1;
    }
    if (mode == EDGE || axis->kept == 1) {
        return axis->first + (index < 0 ? 0 : axis->kept - 1);
    }
    int64_t period = mode == WRAP ? axis->kept : 2 * (axis->kept - 1);
    index = (index % period + period) % period;
    return axis->first + (index < axis->kept ? index : period - index);
}

static void pad_row(const onnx_call *call, const padded_axis *axis, uint32_t mode, const void *constant, int64_t from,
                    int64_t to) {
    const onnx_tensor *out = call->outputs;
    size_t size = element_bytes(out);
    for (int64_t k = 0; k < out->dims[out->rank - 1];) {
        int64_t source = source_of(axis, mode, k);
        int64_t run = k == axis->before && axis->kept > 0 ? axis->kept : 1;
        if (source < 0) {
            sw_onnx_fill(out, to + k, 1, constant);
        } else {
            memmove(element_at(out, to + k), element_at(call->inputs, from + source), (size_t)run * size);
        }
        k += run;
    }
}

static sw_status pad(const onnx_call *call, const int64_t *before, uint32_t mode, const void *constant,
                     sw_error *error) {
    const onnx_tensor *data = call->inputs;
    const onnx_tensor *out = call->outputs;
    if (data->rank == 0) {
        return sw_evaluate_copy(call, error);
    }
    padded_axis axes[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        axes[axis] = pad_axis(data->dims[axis], out->dims[axis], before[axis]);
        if (axes[axis].kept == 0 && mode != CONSTANT) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "axis %u has no element to pad with", axis);
        }
    }
    uint32_t last = data->rank - 1;
    int64_t width = out->dims[last];
    for (int64_t row = 0, to = 0; row * width < out->count; row++, to += width) {
        int64_t from = 0;
        for (int64_t axis = last, rest = row; from >= 0 && axis-- > 0; rest /= out->dims[axis]) {
            int64_t source = source_of(&axes[axis], mode, rest % out->dims[axis]);
            from = source >= 0 ? from + source * stride_of(data, (uint32_t)axis) : -1;
        }
        if (from < 0) {
            sw_onnx_fill(out, to, width, constant);
        } else {
            pad_row(call, &axes[last], mode, constant, from, to);
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_pad(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    const onnx_tensor *axes = onnx_optional_input(call, 3);
    onnx_tensor pads = list_operand(call, 1, call->opset < 2 ? "paddings" : "pads");
    int64_t before[SW_MAX_RANK] = {0};
    for (int64_t i = 0; i < pads.count / 2; i++) {
        int64_t axis = i;
        SW_TRY(axes != NULL ? read_index(axes, i, data->rank, &axis, error) : SW_OK);
        before[axis] = sw_onnx_get_int(&pads, i);
        uint64_t added = (uint64_t)before[axis] + (uint64_t)sw_onnx_get_int(&pads, pads.count / 2 + i);
        if (added != (uint64_t)(call->outputs->dims[axis] - data->dims[axis])) {
            return fail_not_as_sized("pads", error);
        }
    }
    uint32_t mode;
    SW_TRY(READ_CHOICE(call, "mode", &mode, error, "constant", "reflect", "edge", "wrap"));
    const onnx_tensor *given = onnx_optional_input(call, 2);
    if (given != NULL && given->count > 0) {
        return pad(call, before, mode, given->data, error);
    }
    if (!onnx_type_in(data->type, ONNX_NUMBERS)) {
        return pad(call, before, mode, NULL, error);
    }
    union {
        uint16_t half;
        uint32_t word;
        float single;
        int64_t whole;
        double real;
    } constant;
    sw_onnx_set_real(&(onnx_tensor){data->type, .data = &constant}, 0, sw_onnx_float(call->attributes, "value", 0));
    return pad(call, before, mode, &constant, error);
}

sw_status sw_evaluate_center_crop_pad(const onnx_call *call, sw_error *error) {
    int64_t before[SW_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis < call->inputs->rank; axis++) {
        before[axis] = (call->outputs->dims[axis] - call->inputs->dims[axis]) / 2;
    }
    return pad(call, before, CONSTANT, NULL, error);
}
