#include "onnx/operators/table.h"

#include <string.h>

#include "base/error.h"

extern const onnx_family sw_onnx_views, sw_onnx_movement, sw_onnx_indexing, sw_onnx_elementwise, sw_onnx_generators,
    sw_onnx_reductions, sw_onnx_normalisations, sw_onnx_products, sw_onnx_windows, sw_onnx_images, sw_onnx_attention,
    sw_onnx_quantisation, sw_onnx_signals, sw_onnx_control, sw_onnx_learning, sw_onnx_microsoft_transformers,
    sw_onnx_microsoft_fusions, sw_onnx_early;

static const onnx_family *const families[] = {
    &sw_onnx_views,
    &sw_onnx_movement,
    &sw_onnx_indexing,
    &sw_onnx_elementwise,
    &sw_onnx_generators,
    &sw_onnx_reductions,
    &sw_onnx_normalisations,
    &sw_onnx_products,
    &sw_onnx_windows,
    &sw_onnx_images,
    &sw_onnx_attention,
    &sw_onnx_quantisation,
    &sw_onnx_signals,
    &sw_onnx_control,
    &sw_onnx_learning,
    &sw_onnx_microsoft_transformers,
    &sw_onnx_microsoft_fusions,
    &sw_onnx_early,
};

const onnx_operator *sw_onnx_operator_at(uint32_t index) {
    for (size_t family = 0; family < SW_COUNT_OF(families); family++) {
        if (index < families[family]->count) {
            return &families[family]->rows[index];
        }
        index -= families[family]->count;
    }
    return NULL;
}

const onnx_operator *sw_onnx_find_operator(const char *name) {
    const onnx_operator *op;
    for (uint32_t i = 0; (op = sw_onnx_operator_at(i)) != NULL && strcmp(op->name, name) != 0; i++) {
    }
    return op;
}
