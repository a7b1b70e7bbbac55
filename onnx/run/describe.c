/* Operators and element types, as the public header shows them. */
#include "onnx/evaluate/dispatch.h"
#include "slotwise/onnx_run.h"

bool sw_onnx_operator_info(uint32_t index, sw_onnx_operator *out_operator) {
    const onnx_operator *op = sw_onnx_operator_at(index);
    if (op != NULL) {
        *out_operator = (sw_onnx_operator){op->name,
                                           sw_onnx_run_types(op),
                                           op->overwrites,
                                           (op->traits & VIEW) != 0,
                                           (op->run_traits & GIVEN) != 0,
                                           op->expand != NULL || (op->run_traits & ONLY_FOLDS) != 0};
    }
    return op != NULL;
}

const char *sw_onnx_dtype_name(uint32_t data_type) {
    return onnx_type_of(data_type) != ONNX_UNDEFINED ? sw_onnx_type_name((onnx_type)data_type) : NULL;
}
