/* Moving elements of any type that fills whole bytes. */
#include "onnx/evaluate/support/rows.h"

sw_status sw_evaluate_copy(const onnx_call *call, sw_error *error) {
    (void)error;
    if (call->outputs->data != call->inputs->data && call->outputs->bytes > 0) {
        memmove(call->outputs->data, call->inputs->data, call->outputs->bytes);
    }
    return SW_OK;
}

sw_status sw_evaluate_dropout(const onnx_call *call, sw_error *error) {
    const onnx_tensor *ratio = onnx_optional_input(call, 1);
    const onnx_tensor *training = onnx_optional_input(call, 2);
    const onnx_tensor *mask = optional_output(call, 1);
    if (training != NULL && training->count > 0 && sw_onnx_get_int(training, 0) != 0 &&
        (ratio == NULL || ratio->count == 0 || sw_onnx_get_real(ratio, 0) != 0)) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed in training mode, where its result is random");
    }
    for (int64_t k = 0; mask != NULL && k < mask->count; k++) {
        sw_onnx_set_int(mask, k, 1);
    }
    return sw_evaluate_copy(call, error);
}

/* Copies between a tensor and the part of `whole` that starts at `offset` along the axis. */
static void copy_part(const onnx_tensor *whole, const onnx_tensor *part, uint32_t axis, int64_t offset, bool joining) {
    int64_t inner = stride_of(whole, axis);
    int64_t run = volume(part, axis, part->rank);
    for (int64_t row = 0; row * run < part->count; row++) {
        char *in_whole = element_at(whole, (row * whole->dims[axis] + offset) * inner);
        char *in_part = element_at(part, row * run);
        if (in_whole != in_part) {
            memcpy(joining ? in_whole : in_part, joining ? in_part : in_whole, (size_t)run * element_bytes(part));
        }
    }
}

sw_status sw_evaluate_concat(const onnx_call *call, sw_error *error) {
    (void)error;
    uint32_t axis = axis_attribute(call, 1);
    for (int64_t i = 0, offset = 0; i < call->input_count; offset += call->inputs[i++].dims[axis]) {
        copy_part(call->outputs, &call->inputs[i], axis, offset, true);
    }
    return SW_OK;
}

sw_status sw_evaluate_split(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    uint32_t axis = axis_attribute(call, 0);
    onnx_tensor lengths = list_operand(call, 1, "split");
    int64_t even = (data->dims[axis] + call->output_count - 1) / call->output_count;
    for (int64_t i = 0, offset = 0; i < call->output_count; i++) {
        const onnx_tensor *part = optional_output(call, (uint32_t)i);
        int64_t left = data->dims[axis] - offset;
        int64_t length = lengths.count > 0 ? sw_onnx_get_int(&lengths, i) : SW_MIN(even, left);
        if (length < 0 || length > left || (part != NULL && part->dims[axis] != length)) {
            return fail_not_as_sized("lengths", error);
        }
        if (part != NULL) {
            copy_part(data, part, axis, offset, false);
        }
        offset += length;
    }
    return SW_OK;
}

sw_status sw_evaluate_expand(const onnx_call *call, sw_error *error) {
    (void)error;
    onnx_rows rows;
    sw_rows_broadcast(&rows, call->outputs, call->inputs, NULL, NULL);
    sw_rows_gather(&rows, call->inputs, 0, call->outputs);
    return SW_OK;
}

sw_status sw_evaluate_tile(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *data = call->inputs;
    onnx_rows rows;
    sw_rows_start(&rows);
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        sw_rows_add(&rows, call->outputs->dims[axis] / SW_MAX(data->dims[axis], 1), 0, 0, 0);
        sw_rows_add(&rows, data->dims[axis], stride_of(data, axis), 0, 0);
    }
    sw_rows_gather(&rows, data, 0, call->outputs);
    return SW_OK;
}

/* An `order` of NULL reverses the axes. */
static void permute(const onnx_tensor *data, const int64_t *order, const onnx_tensor *out) {
    onnx_rows rows;
    sw_rows_start(&rows);
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        uint32_t from = order != NULL ? from_front(order[axis], data->rank) : data->rank - 1 - axis;
        sw_rows_add(&rows, data->dims[from], stride_of(data, from), 0, 0);
    }
    sw_rows_gather(&rows, data, 0, out);
}

sw_status sw_evaluate_transpose(const onnx_call *call, sw_error *error) {
    (void)error;
    uint32_t count;
    const int64_t *order = sw_onnx_ints(call->attributes, "perm", &count);
    permute(call->inputs, count > 0 ? order : NULL, call->outputs);
    return SW_OK;
}

/* Reads the input as six axes, and permutes those. */
static sw_status permute_blocks(const onnx_call *call, const int64_t dims[6], const int64_t order[6]) {
    permute(&(onnx_tensor){call->inputs->type, 6, dims, .data = call->inputs->data}, order, call->outputs);
    return SW_OK;
}

sw_status sw_evaluate_depth_to_space(const onnx_call *call, sw_error *error) {
    (void)error;
    const int64_t *in = call->inputs->dims;
    int64_t block = sw_onnx_int(call->attributes, "blocksize", 1);
    int64_t depth = call->outputs->dims[1];
    if (text_is(call, "mode", "CRD")) {
        return permute_blocks(call, (int64_t[]){in[0], depth, block, block, in[2], in[3]},
                              (int64_t[]){0, 1, 4, 2, 5, 3});
    }
    return permute_blocks(call, (int64_t[]){in[0], block, block, depth, in[2], in[3]}, (int64_t[]){0, 3, 4, 1, 5, 2});
}

sw_status sw_evaluate_space_to_depth(const onnx_call *call, sw_error *error) {
    (void)error;
    const int64_t *out = call->outputs->dims;
    int64_t block = sw_onnx_int(call->attributes, "blocksize", 1);
    return permute_blocks(call, (int64_t[]){out[0], call->inputs->dims[1], out[2], block, out[3], block},
                          text_is(call, "mode", "CRD") ? (int64_t[]){0, 1, 3, 5, 2, 4} : (int64_t[]){0, 3, 5, 1, 2, 4});
}

sw_status sw_evaluate_slice(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    onnx_tensor starts = list_operand(call, 1, "starts");
    onnx_tensor ends = list_operand(call, 2, "ends");
    onnx_tensor axes = list_operand(call, 3, "axes");
    const onnx_tensor *steps = onnx_optional_input(call, 4);
    onnx_span spans[SW_MAX_RANK];
    int64_t strides[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        spans[axis] = (onnx_span){0, data->dims[axis]};
        strides[axis] = 1;
    }
    for (int64_t i = 0; i < starts.count; i++) {
        int64_t axis = i;
        int64_t step = steps != NULL ? sw_onnx_get_int(steps, i) : 1;
        SW_TRY(axes.count > 0 ? read_index(&axes, i, data->rank, &axis, error) : SW_OK);
        if (step == 0 || axis >= data->rank) {
            return fail_not_as_sized("steps", error);
        }
        spans[axis] =
            sw_onnx_slice_span(data->dims[axis], sw_onnx_get_int(&starts, i), sw_onnx_get_int(&ends, i), step);
        strides[axis] = spans[axis].count > 1 ? step : 0;
    }
    int64_t first = 0;
    onnx_rows rows;
    sw_rows_start(&rows);
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        if (spans[axis].count != call->outputs->dims[axis]) {
            return fail_not_as_sized("starts and ends", error);
        }
        first += spans[axis].start * stride_of(data, axis);
        sw_rows_add(&rows, spans[axis].count, strides[axis] * stride_of(data, axis), 0, 0);
    }
    sw_rows_gather(&rows, data, first, call->outputs);
    return SW_OK;
}

sw_status sw_evaluate_reverse_sequence(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    uint32_t time_axis = flag(call, "time_axis", false);
    int64_t inner = stride_of(x, 1);
    for (int64_t slice = 0; slice * inner < x->count; slice++) {
        int64_t place[] = {slice / x->dims[1], slice % x->dims[1]};
        int64_t length = sw_onnx_get_int(&call->inputs[1], place[!time_axis]);
        if (length < 0 || length > x->dims[time_axis]) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "a sequence has the length %" PRId64 ", of at most %" PRId64,
                           length, x->dims[time_axis]);
        }
        place[time_axis] = place[time_axis] < length ? length - 1 - place[time_axis] : place[time_axis];
        memcpy(element_at(call->outputs, slice * inner), element_at(x, (place[0] * x->dims[1] + place[1]) * inner),
               (size_t)inner * element_bytes(x));
    }
    return SW_OK;
}

sw_status sw_evaluate_trilu(const onnx_call *call, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    const onnx_tensor *given = onnx_optional_input(call, 1);
    int64_t height = out->dims[out->rank - 2];
    int64_t width = out->dims[out->rank - 1];
    int64_t diagonal = given != NULL ? sw_onnx_get_int(given, 0) : 0;
    bool upper = flag(call, "upper", true);
    diagonal = SW_MIN(SW_MAX(diagonal, -height), width);
    SW_TRY(sw_evaluate_copy(call, error));
    for (int64_t row = 0; row * width < out->count; row++) {
        int64_t edge = SW_MIN(SW_MAX(row % height + diagonal + !upper, 0), width);
        sw_onnx_fill(out, row * width + (upper ? 0 : edge), upper ? edge : width - edge, NULL);
    }
    return SW_OK;
}
