#include "formats/tflite/model.h"

#include "base/checked.h"
#include "slotwise/limits.h"

/* The inputs of an Ethos-U operator that stand for the whole arena. */
enum { ETHOS_U_SCRATCH = 2, ETHOS_U_FAST_SCRATCH = 3 };

typedef struct parser {
    sw_pool *pool;
    sw_tflite_model *model;
    sw_flatbuffer *file;
    sw_flat_vector codes;
    /* Tables may share vectors, so a small file can claim any number of these. */
    uint64_t operator_count;
    uint64_t operand_count;
    sw_error *error;
} parser;

static sw_status count_within(const parser *state, uint64_t count, uint32_t limit, const char *what) {
    return count <= limit
               ? SW_OK
               : sw_fail(state->error, SW_LIMIT_EXCEEDED, "it passes the limit of %" PRIu32 " %s", limit, what);
}

static sw_status check_index(const parser *state, uint64_t index, uint32_t count, const char *what) {
    return index < count
               ? SW_OK
               : sw_fail(state->error, SW_CORRUPT, "it names %s %" PRId32 ", of %" PRIu32, what, (int32_t)index, count);
}

static sw_status read_shape(const parser *state, sw_flat_table table, sw_tflite_tensor *tensor) {
    sw_flat_vector dims = sw_flat_items(state->file, table, TFL_TENSOR_SHAPE, 4);
    SW_TRY(count_within(state, dims.count, SW_MAX_RANK, "axes"));
    uint64_t *shape = sw_pool_piece(state->pool, dims.count, sizeof *shape);
    if (shape == NULL) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t axis = 0; axis < dims.count; axis++) {
        int32_t length = sw_flat_int(state->file, dims, axis);
        if (length < 0) {
            return sw_fail(state->error, SW_UNSUPPORTED,
                           "its axis %" PRIu32 " has the length %" PRId32 "; convert the model with fixed shapes", axis,
                           length);
        }
        shape[axis] = (uint64_t)length;
    }
    tensor->shape = shape;
    tensor->rank = dims.count;
    return SW_OK;
}

static sw_status size_by_shape(const parser *state, sw_tflite_tensor *tensor) {
    sw_tflite_type type = sw_tflite_element_type(tensor->type);
    if (type.bytes == 0) {
        return sw_fail(state->error, SW_UNSUPPORTED, "its type, %" PRIu32 " (%s), has no size in TFLite Micro",
                       tensor->type, type.name != NULL ? type.name : "unknown");
    }
    tensor->bytes = type.bytes;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        tensor->bytes = SW_MIN(tensor->bytes * tensor->shape[axis], SW_MAX_TFLITE_BYTES + 1ULL);
    }
    return count_within(state, tensor->bytes, SW_MAX_TFLITE_BYTES, "bytes");
}

static sw_status read_tensor(const parser *state, sw_flat_table table) {
    sw_flatbuffer *file = state->file;
    sw_tflite_tensor tensor = {.name = sw_flat_items(file, table, TFL_TENSOR_NAME, 1),
                               .type = (uint32_t)sw_flat_number(file, table, TFL_TENSOR_TYPE, 1, TFL_FLOAT32)};
    uint64_t buffer_index = sw_flat_number(file, table, TFL_TENSOR_BUFFER, 4, 0);
    SW_TRY(check_index(state, buffer_index, state->model->buffers.count, "buffer"));
    sw_flat_table buffer = sw_flat_item(file, state->model->buffers, (uint32_t)buffer_index);
    if (sw_flat_number(file, buffer, TFL_BUFFER_OFFSET, 8, 0) > 1 ||
        sw_flat_number(file, table, TFL_TENSOR_EXTERNAL_BUFFER, 4, 0) != 0) {
        return sw_fail(state->error, SW_UNSUPPORTED,
                       "its data lies outside the FlatBuffer, where TFLite Micro does not look; convert the model "
                       "without buffer offsets");
    }
    SW_TRY(read_shape(state, table, &tensor));
    sw_flat_vector data = sw_flat_items(file, buffer, TFL_BUFFER_DATA, 1);
    tensor.role = sw_flat_number(file, table, TFL_TENSOR_IS_VARIABLE, 1, 0) != 0 ? SW_TFLITE_VARIABLE
                  : data.count > 0                                               ? SW_TFLITE_CONSTANT
                                                                                 : SW_TFLITE_ACTIVATION;
    tensor.data_at = data.at;
    tensor.bytes = data.count;
    SW_TRY(tensor.role != SW_TFLITE_CONSTANT ? size_by_shape(state, &tensor) : SW_OK);
    return SW_PUSH(state->pool, &state->model->tensors, tensor) ? SW_OK : sw_fail_memory(state->error);
}

static sw_status read_operands(parser *state, const sw_tflite_subgraph *subgraph, sw_flat_table table, uint32_t field,
                               sw_tflite_operands *out_list) {
    sw_flat_vector indices = sw_flat_items(state->file, table, field, 4);
    state->operand_count += indices.count;
    SW_TRY(count_within(state, state->operand_count, SW_MAX_TFLITE_OPERANDS, "operands"));
    uint32_t *items = sw_pool_piece(state->pool, indices.count, sizeof *items);
    if (items == NULL) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t i = 0; i < indices.count; i++) {
        uint32_t index = (uint32_t)sw_flat_int(state->file, indices, i);
        SW_TRY(index != SW_NONE ? check_index(state, index, subgraph->tensor_count, "tensor") : SW_OK);
        items[i] = index != SW_NONE ? subgraph->first_tensor + index : SW_NONE;
    }
    *out_list = (sw_tflite_operands){items, indices.count};
    return SW_OK;
}

static uint32_t option(const parser *state, sw_flat_table options, uint32_t field, uint32_t if_absent) {
    return (uint32_t)sw_flat_number(state->file, options, field, 4, if_absent);
}

static sw_tflite_window read_window(const parser *state, uint32_t code, uint64_t type, sw_flat_table options) {
    bool convolves = code == TFL_CONV_2D && type == TFL_CONV_OPTIONS;
    bool depthwise = code == TFL_DEPTHWISE_CONV_2D && type == TFL_DEPTHWISE_OPTIONS;
    bool pools = (code == TFL_AVERAGE_POOL_2D || code == TFL_MAX_POOL_2D) && type == TFL_POOL_OPTIONS;
    if (!convolves && !depthwise && !pools) {
        return (sw_tflite_window){0};
    }
    sw_tflite_window window = {
        (uint32_t)sw_flat_number(state->file, options, TFL_WINDOW_PADDING, 1, TFL_PADDING_SAME),
        {option(state, options, TFL_WINDOW_STRIDE_H, 0), option(state, options, TFL_WINDOW_STRIDE_W, 0)},
        .multiplier = depthwise ? option(state, options, TFL_DEPTHWISE_MULTIPLIER, 0) : 0};
    if (pools) {
        window.filter[0] = option(state, options, TFL_POOL_FILTER_H, 0);
        window.filter[1] = option(state, options, TFL_POOL_FILTER_W, 0);
    }
    window.plain =
        pools || (option(state, options, convolves ? TFL_CONV_DILATION_H : TFL_DEPTHWISE_DILATION_H, 1) == 1 &&
                  option(state, options, convolves ? TFL_CONV_DILATION_W : TFL_DEPTHWISE_DILATION_W, 1) == 1);
    return window;
}

static sw_status read_callees(const parser *state, uint64_t type, sw_flat_table options, sw_tflite_operator *op) {
    uint32_t count = op->code == TFL_IF || op->code == TFL_WHILE ? 2 : op->code == TFL_CALL_ONCE;
    uint32_t wanted = op->code == TFL_IF      ? TFL_IF_OPTIONS
                      : op->code == TFL_WHILE ? TFL_WHILE_OPTIONS
                                              : TFL_CALL_ONCE_OPTIONS;
    if (count > 0 && type != wanted) {
        return sw_fail(state->error, SW_CORRUPT, "it lacks the options that name its subgraphs");
    }
    for (uint32_t i = 0; i < count; i++) {
        op->callees[i] = option(state, options, i, 0);
        SW_TRY(check_index(state, op->callees[i], state->model->subgraph_count, "subgraph"));
    }
    return SW_OK;
}

static void note_ethos_u(const parser *state, sw_tflite_operator *op) {
    op->is_ethos_u = op->code == TFL_CUSTOM && sw_flat_text_is(state->file, op->custom_name, "ethos-u") &&
                     op->inputs.count > ETHOS_U_FAST_SCRATCH && state->model->has_plan;
    if (op->is_ethos_u) {
        op->inputs.items[ETHOS_U_SCRATCH] = op->inputs.items[ETHOS_U_FAST_SCRATCH] = SW_NONE;
    }
}

static sw_status read_operator(parser *state, const sw_tflite_subgraph *subgraph, sw_flat_table table,
                               sw_tflite_operator *op) {
    sw_flatbuffer *file = state->file;
    uint64_t code_index = sw_flat_number(file, table, TFL_OPERATOR_CODE, 4, 0);
    SW_TRY(check_index(state, code_index, state->codes.count, "operator code"));
    sw_flat_table code = sw_flat_item(file, state->codes, (uint32_t)code_index);
    uint64_t old_builtin = sw_flat_number(file, code, TFL_CODE_OLD_BUILTIN, 1, 0);
    uint64_t builtin = sw_flat_number(file, code, TFL_CODE_BUILTIN, 4, 0);
    *op = (sw_tflite_operator){(uint32_t)SW_MAX(old_builtin, builtin), table.at,
                               sw_flat_items(file, code, TFL_CODE_CUSTOM, 1), .callees = {SW_NONE, SW_NONE}};
    SW_TRY(read_operands(state, subgraph, table, TFL_OPERATOR_INPUTS, &op->inputs));
    SW_TRY(read_operands(state, subgraph, table, TFL_OPERATOR_OUTPUTS, &op->outputs));
    for (uint32_t i = 0; i < op->outputs.count; i++) {
        uint32_t output = op->outputs.items[i];
        if (output != SW_NONE && state->model->tensors.items[output].role == SW_TFLITE_CONSTANT) {
            return sw_fail(state->error, SW_CORRUPT, "it writes tensor %" PRIu32 ", which is a constant",
                           output - subgraph->first_tensor);
        }
    }
    note_ethos_u(state, op);
    state->model->has_file_offsets |= sw_flat_number(file, table, TFL_OPERATOR_LARGE_OPTIONS_OFFSET, 8, 0) > 1;
    uint64_t type = sw_flat_number(file, table, TFL_OPERATOR_OPTIONS_TYPE, 1, 0);
    sw_flat_table options = sw_flat_child(file, table, TFL_OPERATOR_OPTIONS);
    op->window = read_window(state, op->code, type, options);
    return read_callees(state, type, options, op);
}

static sw_status blame(const parser *state, sw_status status, const char *what, uint32_t index) {
    if (status != SW_OK) {
        sw_error_prefix(state->error, "%s %" PRIu32, what, index);
    }
    return status;
}

static sw_status read_subgraph(parser *state, sw_flat_table table, sw_tflite_subgraph *subgraph) {
    sw_flatbuffer *file = state->file;
    sw_flat_vector tensors = sw_flat_items(file, table, TFL_SUBGRAPH_TENSORS, 4);
    sw_flat_vector operators = sw_flat_items(file, table, TFL_SUBGRAPH_OPERATORS, 4);
    *subgraph = (sw_tflite_subgraph){.operator_tables = operators,
                                     .first_tensor = (uint32_t)state->model->tensors.count,
                                     .tensor_count = tensors.count};
    state->operator_count += operators.count;
    SW_TRY(count_within(state, (uint64_t)subgraph->first_tensor + tensors.count, SW_MAX_TFLITE_TENSORS, "tensors"));
    SW_TRY(count_within(state, state->operator_count, SW_MAX_TFLITE_OPERATORS, "operators"));
    for (uint32_t i = 0; i < tensors.count; i++) {
        SW_TRY(blame(state, read_tensor(state, sw_flat_item(file, tensors, i)), "tensor", i));
    }
    SW_TRY(read_operands(state, subgraph, table, TFL_SUBGRAPH_INPUTS, &subgraph->inputs));
    SW_TRY(read_operands(state, subgraph, table, TFL_SUBGRAPH_OUTPUTS, &subgraph->outputs));
    if (!SW_NEW(state->pool, subgraph->operators, operators.count)) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t i = 0; i < operators.count; i++) {
        sw_flat_table op = sw_flat_item(file, operators, i);
        SW_TRY(blame(state, read_operator(state, subgraph, op, &subgraph->operators[i]), "operator", i));
    }
    return SW_OK;
}

static sw_status read_model(parser *state) {
    sw_tflite_model *model = state->model;
    sw_flatbuffer *file = state->file;
    model->root = sw_flat_root(file);
    uint64_t version = sw_flat_number(file, model->root, TFL_MODEL_VERSION, 4, 0);
    if (version != TFL_SCHEMA_VERSION) {
        return sw_fail(state->error, SW_UNSUPPORTED, "the model has schema version %" PRIu64 ", and only %d is known",
                       version, TFL_SCHEMA_VERSION);
    }
    state->codes = sw_flat_items(file, model->root, TFL_MODEL_CODES, 4);
    model->buffers = sw_flat_items(file, model->root, TFL_MODEL_BUFFERS, 4);
    model->metadata = sw_flat_items(file, model->root, TFL_MODEL_METADATA, 4);
    for (uint32_t i = 0; i < model->buffers.count; i++) {
        sw_flat_table buffer = sw_flat_item(file, model->buffers, i);
        (void)sw_flat_items(file, buffer, TFL_BUFFER_DATA, 1);
        model->has_file_offsets |= sw_flat_number(file, buffer, TFL_BUFFER_OFFSET, 8, 0) > 1;
    }
    SW_TRY(sw_tflite_find_plan(model, state->error));
    sw_flat_vector subgraphs = sw_flat_items(file, model->root, TFL_MODEL_SUBGRAPHS, 4);
    if (subgraphs.count == 0) {
        return sw_fail(state->error, SW_CORRUPT, "the model has no subgraph");
    }
    SW_TRY(count_within(state, subgraphs.count, SW_MAX_TFLITE_OPERATORS, "subgraphs"));
    model->subgraph_count = subgraphs.count;
    if (!SW_NEW(state->pool, model->subgraphs, subgraphs.count)) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t i = 0; i < subgraphs.count; i++) {
        SW_TRY(
            blame(state, read_subgraph(state, sw_flat_item(file, subgraphs, i), &model->subgraphs[i]), "subgraph", i));
    }
    return SW_OK;
}

sw_status sw_tflite_parse(sw_pool *pool, const void *data, size_t bytes, sw_tflite_model *out_model, sw_error *error) {
    sw_tflite_model model = {0};
    parser state = {pool, &model, &model.file, .error = error};
    SW_TRY(count_within(&state, bytes, SW_MAX_TFLITE_BYTES, "bytes"));
    model.file = (sw_flatbuffer){sw_pool_copy(pool, data, bytes), (uint32_t)bytes};
    if (model.file.data == NULL) {
        return sw_fail_memory(error);
    }
    sw_status status = read_model(&state);
    /* Any other complaint may be about what read as absent. */
    if (model.file.broken && status != SW_OUT_OF_MEMORY) {
        return sw_fail(error, SW_CORRUPT,
                       "truncated or damaged TFLite model: byte %" PRIu32 " leads outside the file's %zu bytes",
                       model.file.broken_at, bytes);
    }
    SW_TRY(status);
    SW_TRY(sw_tflite_schedule(pool, &model, error));
    *out_model = model;
    return SW_OK;
}
