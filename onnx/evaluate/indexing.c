/* Picking and placing elements by index. Every index is checked before it is used. */
#include "onnx/evaluate/support/rows.h"

static void copy_elements(const onnx_tensor *to, int64_t to_index, const onnx_tensor *from, int64_t from_index,
                          int64_t count) {
    memcpy(element_at(to, to_index), element_at(from, from_index), (size_t)count * element_bytes(to));
}

sw_status sw_evaluate_gather(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = &call->inputs[0];
    const onnx_tensor *indices = &call->inputs[1];
    uint32_t axis = axis_attribute(call, 0);
    int64_t length = data->dims[axis];
    int64_t inner = stride_of(data, axis);
    for (int64_t slice = 0; slice * inner < call->outputs->count; slice++) {
        int64_t index;
        SW_TRY(read_index(indices, slice % indices->count, length, &index, error));
        copy_elements(call->outputs, slice * inner, data, (slice / indices->count * length + index) * inner, inner);
    }
    return SW_OK;
}

typedef struct transfer {
    const onnx_call *call;
    bool scatters;
    onnx_evaluate *reduce; /* NULL to overwrite */
} transfer;

/* Moves `count` elements between input 0's layout, at `place`, and the gathered or scattered ones, at `position`. */
static sw_status move(const transfer *how, int64_t place, int64_t position, int64_t count, sw_error *error) {
    const onnx_call *call = how->call;
    const onnx_tensor *out = call->outputs;
    if (!how->scatters) {
        copy_elements(out, position, call->inputs, place, count);
    } else if (how->reduce == NULL) {
        copy_elements(out, place, &call->inputs[2], position, count);
    } else {
        onnx_tensor pair[] = {{out->type, 1, &count, count, .data = element_at(out, place)},
                              {out->type, 1, &count, count, .data = element_at(&call->inputs[2], position)}};
        return how->reduce(&(onnx_call){pair, pair, 2, 1, .opset = call->opset}, error);
    }
    return SW_OK;
}

static sw_status move_elements(const transfer *how, sw_error *error) {
    const onnx_tensor *data = &how->call->inputs[0];
    const onnx_tensor *indices = &how->call->inputs[1];
    uint32_t along = axis_attribute(how->call, 0);
    int64_t stride = stride_of(data, along);
    onnx_rows rows;
    sw_rows_start(&rows);
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        sw_rows_add(&rows, indices->dims[axis], axis != along ? stride_of(data, axis) : 0, 0, 0);
    }
    while (sw_rows_next(&rows)) {
        for (int64_t k = 0; k < rows.row.length; k++) {
            int64_t index;
            SW_TRY(read_index(indices, rows.done + k, data->dims[along], &index, error));
            SW_TRY(move(how, row_at(&rows, 0, k) + index * stride, rows.done + k, 1, error));
        }
    }
    return SW_OK;
}

static sw_status move_slices(const transfer *how, sw_error *error) {
    const onnx_tensor *data = &how->call->inputs[0];
    const onnx_tensor *indices = &how->call->inputs[1];
    uint32_t batch_axes = how->scatters ? 0 : (uint32_t)sw_onnx_int(how->call->attributes, "batch_dims", 0);
    int64_t tuple = indices->dims[indices->rank - 1];
    int64_t inner = volume(data, batch_axes + (uint32_t)tuple, data->rank);
    int64_t slices = volume(indices, 0, indices->rank - 1);
    int64_t per_batch = volume(indices, batch_axes, indices->rank - 1);
    for (int64_t slice = 0; slice < slices; slice++) {
        int64_t place = slice / per_batch;
        for (int64_t i = 0; i < tuple; i++) {
            int64_t index;
            SW_TRY(read_index(indices, slice * tuple + i, data->dims[batch_axes + i], &index, error));
            place = place * data->dims[batch_axes + i] + index;
        }
        SW_TRY(move(how, place * inner, slice * inner, inner, error));
    }
    return SW_OK;
}

sw_status sw_evaluate_gather_elements(const onnx_call *call, sw_error *error) {
    return move_elements(&(transfer){call}, error);
}

sw_status sw_evaluate_gather_nd(const onnx_call *call, sw_error *error) {
    return move_slices(&(transfer){call}, error);
}

static sw_status scatter(const onnx_call *call, sw_status (*move_all)(const transfer *, sw_error *), sw_error *error) {
    static onnx_evaluate *const reductions[] = {NULL, sw_evaluate_add, sw_evaluate_mul, sw_evaluate_max,
                                                sw_evaluate_min};
    uint32_t reduction;
    SW_TRY(READ_CHOICE(call, "reduction", &reduction, error, "none", "add", "mul", "max", "min"));
    SW_TRY(reduction != 0 ? require_types(call, ONNX_NUMBERS, error) : SW_OK);
    if (rehearsing(call)) {
        return SW_OK;
    }
    SW_TRY(sw_evaluate_copy(call, error));
    return move_all(&(transfer){call, true, reductions[reduction]}, error);
}

sw_status sw_evaluate_scatter_elements(const onnx_call *call, sw_error *error) {
    return scatter(call, move_elements, error);
}

sw_status sw_evaluate_scatter_nd(const onnx_call *call, sw_error *error) {
    return scatter(call, move_slices, error);
}

sw_status sw_evaluate_tensor_scatter(const onnx_call *call, sw_error *error) {
    const onnx_tensor *update = &call->inputs[1];
    const onnx_tensor *starts = onnx_optional_input(call, 2);
    uint32_t axis = axis_attribute(call, -2);
    int64_t room = call->inputs->dims[axis];
    int64_t length = update->dims[axis];
    int64_t inner = stride_of(update, axis);
    bool circular = text_is(call, "mode", "circular");
    /* The output may be the cache itself, which a failure must leave as it was. */
    for (int64_t batch = 0; update->count > 0 && batch < update->dims[0]; batch++) {
        int64_t start = starts != NULL ? sw_onnx_get_int(starts, batch) : 0;
        if (start < 0 || (!circular && start > room - length)) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "%" PRId64 " entries from index %" PRId64 " on do not fit a cache of %" PRId64, length,
                           start, room);
        }
    }
    SW_TRY(sw_evaluate_copy(call, error));
    for (int64_t slice = 0; slice * inner < update->count; slice++) {
        int64_t start = starts != NULL ? sw_onnx_get_int(starts, slice * inner / stride_of(update, 0)) : 0;
        int64_t place = slice / length * room + (start % room + slice % length) % room;
        copy_elements(call->outputs, place * inner, update, slice * inner, inner);
    }
    return SW_OK;
}

/* The standard has an index out of range switch nothing on. */
sw_status sw_evaluate_one_hot(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *out = call->outputs;
    uint32_t axis = from_front(sw_onnx_int(call->attributes, "axis", -1), out->rank);
    onnx_lines lines = lines_along(out, axis, axis + 1);
    sw_onnx_fill(out, 0, out->count, call->inputs[2].data);
    for (int64_t line = 0; line < lines.count; line++) {
        int64_t index;
        if (read_index(call->inputs, line, lines.length, &index, NULL) == SW_OK) {
            copy_elements(out, line_start(lines, line) + index * lines.step, &call->inputs[2], 1, 1);
        }
    }
    return SW_OK;
}
