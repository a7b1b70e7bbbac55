/* What `evaluate` functions share. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_H
#define SW_ONNX_EVALUATE_SUPPORT_H

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "onnx/evaluate/evaluate.h"

#define ONNX_PACKED                                                                                                    \
    (ONNX_BIT(ONNX_UINT4) | ONNX_BIT(ONNX_INT4) | ONNX_BIT(ONNX_FLOAT4E2M1) | ONNX_BIT(ONNX_UINT2) |                   \
     ONNX_BIT(ONNX_INT2) | ONNX_BIT(ONNX_FLOAT6E2M3) | ONNX_BIT(ONNX_FLOAT6E3M2))

/* Refuses an input or output whose type is not in the set. */
static inline sw_status require_types(const onnx_call *call, uint32_t types, sw_error *error) {
    for (uint32_t i = 0; i < call->input_count + call->output_count; i++) {
        onnx_type type = i < call->input_count ? call->inputs[i].type : call->outputs[i - call->input_count].type;
        if (!onnx_type_in(type, types | ONNX_BIT(ONNX_UNDEFINED))) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on %s", sw_onnx_type_name(type));
        }
    }
    return SW_OK;
}

static inline size_t element_bytes(const onnx_tensor *tensor) {
    return sw_onnx_type_bits(tensor->type) / 8;
}

static inline char *element_at(const onnx_tensor *tensor, int64_t index) {
    return (char *)tensor->data + (size_t)index * element_bytes(tensor);
}

/* The product of the axes [first, end). */
static inline int64_t volume(const onnx_tensor *tensor, uint32_t first, uint32_t end) {
    int64_t product = 1;
    for (uint32_t axis = first; axis < SW_MIN(end, tensor->rank); axis++) {
        product *= tensor->dims[axis];
    }
    return product;
}

static inline uint32_t from_front(int64_t axis, uint32_t rank) {
    return (uint32_t)(axis < 0 ? axis + rank : axis);
}

/* The element of `part` that broadcasting or tiling puts at an element of `whole`. */
static inline int64_t spread_index(const onnx_tensor *part, const onnx_tensor *whole, int64_t index) {
    if (part->count == whole->count) {
        return index;
    }
    int64_t found = 0;
    int64_t stride = 1;
    for (uint32_t back = 1; back <= part->rank && stride < part->count; back++) {
        found += index % part->dims[part->rank - back] * stride;
        index /= whole->dims[whole->rank - back];
        stride *= part->dims[part->rank - back];
    }
    return found;
}

/* A list of integers that is an input in newer opsets and an attribute in older ones. Empty if it is neither. */
static inline onnx_tensor list_operand(const onnx_call *call, uint32_t index, const char *attribute) {
    if (onnx_optional_input(call, index) != NULL) {
        return call->inputs[index];
    }
    uint32_t count;
    const int64_t *items = sw_onnx_ints(call->attributes, attribute, &count);
    return (onnx_tensor){.type = ONNX_INT64, .count = count, .data = (void *)items};
}

#endif
