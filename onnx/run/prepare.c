/* A program that is kept after its graph is made, to give the values of its weights and constants. */
#include "base/error.h"
#include "base/options.h"
#include "onnx/program.h"
#include "slotwise/onnx_run.h"

struct sw_onnx_prepared {
    onnx_program program; /* whose pool holds all but the graph */
    sw_graph *graph;
    onnx_value **values; /* by buffer; NULL for one that tasks write */
    uint32_t *outputs;
};

static void keep_values(sw_onnx_prepared *prepared, onnx_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        onnx_value *value = values[i];
        if (value != NULL && value->buffer != SW_NONE && (value->constant || value->stored != NULL)) {
            prepared->values[value->buffer] = value;
        }
    }
}

static sw_status prepare(sw_onnx_prepared *prepared, sw_error *error) {
    onnx_program *program = &prepared->program;
    SW_TRY(sw_onnx_emit_to_run(program, &prepared->graph, error));
    if (!SW_NEW(&program->pool, prepared->values, sw_graph_get_info(prepared->graph)->buffer_count) ||
        !SW_NEW(&program->pool, prepared->outputs, program->outputs.count)) {
        return sw_fail_memory(error);
    }
    keep_values(prepared, program->inputs.items, program->inputs.count);
    keep_values(prepared, program->weights.items, program->weights.count);
    for (size_t s = 0; s < program->steps.count; s++) {
        keep_values(prepared, program->steps.items[s]->outputs, program->steps.items[s]->output_count);
    }
    for (size_t i = 0; i < program->outputs.count; i++) {
        prepared->outputs[i] = program->outputs.items[i]->buffer;
    }
    return SW_OK;
}

static void release(sw_onnx_prepared held) {
    sw_graph_release(held.graph);
    sw_onnx_release_program(&held.program);
}

sw_status sw_onnx_prepare(const sw_onnx_model *model, const sw_bindings *bindings, sw_onnx_prepared **out_prepared,
                          sw_error *error) {
    if (model == NULL || out_prepared == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_onnx_prepare needs a model, and a place for its result");
    }
    sw_bindings reading;
    SW_TRY(SW_READ_STRUCT(sw_bindings, bindings, &reading, error));
    reading.struct_size = sizeof reading;
    reading.flags |= SW_BINDINGS_READ_CONSTANTS;
    sw_onnx_prepared made = {0};
    sw_onnx_prepared *kept = NULL;
    sw_status status = sw_onnx_lower(model, &reading, FOR_RUNNING, &made.program, error);
    if (status == SW_OK) {
        status = SW_NEW(&made.program.pool, kept, 1) ? prepare(&made, error) : sw_fail_memory(error);
    }
    if (status != SW_OK) {
        release(made);
        return sw_onnx_name_file(model->path, status, error);
    }
    *kept = made;
    *out_prepared = kept;
    return SW_OK;
}

void sw_onnx_prepared_destroy(sw_onnx_prepared *prepared) {
    if (prepared != NULL) {
        release(*prepared);
    }
}

sw_graph *sw_onnx_prepared_graph(const sw_onnx_prepared *prepared) {
    return prepared->graph;
}

const uint32_t *sw_onnx_prepared_outputs(const sw_onnx_prepared *prepared, uint32_t *out_count) {
    *out_count = (uint32_t)prepared->program.outputs.count;
    return prepared->outputs;
}

sw_status sw_onnx_prepared_value(sw_onnx_prepared *prepared, uint32_t buffer, const void **out_data, sw_error *error) {
    if (buffer >= sw_graph_get_info(prepared->graph)->buffer_count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the graph has no buffer %u", buffer);
    }
    onnx_value *value = prepared->values[buffer];
    if (value != NULL && value->tensor.data == NULL) {
        const sw_onnx_model *model = prepared->program.model;
        SW_TRY(sw_file_check(&model->file, error));
        SW_TRY(sw_onnx_name_file(model->path, sw_onnx_compute(&prepared->program, value, error), error));
    }
    *out_data = value != NULL ? value->tensor.data : NULL;
    return SW_OK;
}
