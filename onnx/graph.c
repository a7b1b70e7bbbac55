/* A model as a graph: the one to size, or the one that the built-in kernels run. */
#include "base/error.h"
#include "base/options.h"
#include "onnx/program.h"

sw_status sw_onnx_graph(const sw_onnx_model *model, const sw_bindings *bindings, sw_graph **out_graph,
                        sw_error *error) {
    sw_bindings known;
    SW_TRY(SW_READ_STRUCT(sw_bindings, bindings, &known, error));
    bool runs = known.kernels != NULL && strcmp(known.kernels, SW_KERNELS_BUILTIN) == 0;
    onnx_program program;
    sw_status status = sw_onnx_lower(model, bindings, runs ? FOR_RUNNING : FOR_SIZING, &program, error);
    if (status == SW_OK) {
        status = (runs ? sw_onnx_emit_to_run : sw_onnx_emit)(&program, out_graph, error);
    }
    sw_onnx_release_program(&program);
    return sw_onnx_name_file(model->path, status, error);
}
