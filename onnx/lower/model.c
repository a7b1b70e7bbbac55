/* Lowers a whole model, from its inputs to its outputs. */
#include "base/options.h"
#include "onnx/lower/state.h"

sw_status sw_lower_model(onnx_program *program, sw_error *error) {
    const sw_onnx_model *model = program->model;
    program->pool = sw_pool_make(&model->pool.allocator);
    program->bytes_left = SW_MAX_ONNX_FOLDED_BYTES;
    program->work_left = SW_MAX_ONNX_FOLDING_WORK;
    onnx_frame frame = {0};
    SW_TRY(sw_file_check(&model->file, error));
    SW_TRY(LOWER_NEW(program, frame.slots, model->main.slot_count, error));
    SW_TRY(LOWER_NEW(program, program->initializers, model->initializer_count, error));
    SW_TRY(LOWER_NEW(program, program->recent_shapes, ONNX_RECENT_SHAPES, error));
    SW_TRY(sw_lower_inputs(program, &frame, error));
    SW_TRY(sw_lower_graph(program, &frame, &model->main.body, error));
    return sw_lower_outputs(program, &frame, error);
}

static sw_status finish_steps(onnx_program *program, sw_error *error) {
    SW_TRY(program->bindings.flags & SW_BINDINGS_MUST_RUN ? sw_lower_check_positions(program, error) : SW_OK);
    SW_TRY(sw_lower_postpone_widening(program, error));
    SW_TRY(sw_lower_state(program, error));
    SW_TRY(program->purpose == FOR_RUNNING ? sw_lower_write_folded_outputs(program, error) : SW_OK);
    return sw_lower_identify_constants(program, error);
}

sw_status sw_onnx_lower(const sw_onnx_model *model, const sw_bindings *bindings, onnx_purpose purpose,
                        onnx_program *out_program, sw_error *error) {
    onnx_program *program = out_program;
    *program = (onnx_program){.model = model, .purpose = purpose};
    SW_TRY(SW_READ_STRUCT(sw_bindings, bindings, &program->bindings, error));
    sw_status status = sw_lower_model(program, error);
    if (status == SW_INVALID_ARGUMENT || status == SW_UNSUPPORTED) {
        status = sw_lower_fall_back_on_sample(program, status, error);
    }
    sw_lower_release_sample_run(program);
    status = status == SW_OK ? finish_steps(program, error) : status;
    /* Also after a failure, which a branch that was left out may explain. */
    sw_status published = sw_lower_publish_notes(program, status == SW_OK ? error : NULL);
    return status != SW_OK ? status : published;
}

void sw_onnx_release_program(onnx_program *program) {
    for (size_t i = 0; i < program->files.count; i++) {
        sw_file_close(program->files.items[i]);
    }
    sw_pool_release(&program->pool);
}
