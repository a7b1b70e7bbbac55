/* Element types, plain tensors and attributes: all that an operator's `evaluate` sees. */
#ifndef SW_ONNX_TENSOR_H
#define SW_ONNX_TENSOR_H

#include "slotwise/limits.h"
#include "slotwise/status.h"

/* The numbers are those of TensorProto.DataType. */
typedef enum onnx_type {
    ONNX_UNDEFINED,
    ONNX_FLOAT,
    ONNX_UINT8,
    ONNX_INT8,
    ONNX_UINT16,
    ONNX_INT16,
    ONNX_INT32,
    ONNX_INT64,
    ONNX_STRING,
    ONNX_BOOL,
    ONNX_FLOAT16,
    ONNX_DOUBLE,
    ONNX_UINT32,
    ONNX_UINT64,
    ONNX_COMPLEX64,
    ONNX_COMPLEX128,
    ONNX_BFLOAT16,
    ONNX_FLOAT8E4M3FN,
    ONNX_FLOAT8E4M3FNUZ,
    ONNX_FLOAT8E5M2,
    ONNX_FLOAT8E5M2FNUZ,
    ONNX_UINT4,
    ONNX_INT4,
    ONNX_FLOAT4E2M1,
    ONNX_FLOAT8E8M0,
    ONNX_UINT2,
    ONNX_INT2,
    ONNX_FLOAT6E2M3,
    ONNX_FLOAT6E3M2,
    ONNX_TYPE_COUNT
} onnx_type;

/* Sets of types. */
#define ONNX_BIT(type) (1U << (type))
#define ONNX_SIGNED (ONNX_BIT(ONNX_INT8) | ONNX_BIT(ONNX_INT16) | ONNX_BIT(ONNX_INT32) | ONNX_BIT(ONNX_INT64))
#define ONNX_UNSIGNED (ONNX_BIT(ONNX_UINT8) | ONNX_BIT(ONNX_UINT16) | ONNX_BIT(ONNX_UINT32) | ONNX_BIT(ONNX_UINT64))
#define ONNX_INTEGERS (ONNX_SIGNED | ONNX_UNSIGNED | ONNX_BIT(ONNX_BOOL))
#define ONNX_WHOLE_NUMBERS                                                                                             \
    (ONNX_INTEGERS | ONNX_BIT(ONNX_UINT4) | ONNX_BIT(ONNX_INT4) | ONNX_BIT(ONNX_UINT2) | ONNX_BIT(ONNX_INT2))
#define ONNX_REALS (ONNX_BIT(ONNX_FLOAT) | ONNX_BIT(ONNX_DOUBLE) | ONNX_BIT(ONNX_FLOAT16) | ONNX_BIT(ONNX_BFLOAT16))
#define ONNX_NUMBERS (ONNX_INTEGERS | ONNX_REALS)

static inline bool onnx_type_in(onnx_type type, uint32_t set) {
    return (ONNX_BIT(type) & set) != 0;
}

/* A number from a file; ONNX_UNDEFINED if it names no type. */
static inline onnx_type onnx_type_of(int64_t number) {
    return number > 0 && number < ONNX_TYPE_COUNT ? (onnx_type)number : ONNX_UNDEFINED;
}

const char *sw_onnx_type_name(onnx_type type);
/* 0 for strings and ONNX_UNDEFINED, which have no size. */
uint32_t sw_onnx_type_bits(onnx_type type);

/* Dense and row-major. Types narrower than a byte are packed. */
typedef struct onnx_tensor {
    onnx_type type; /* ONNX_UNDEFINED for an optional input or output that is left out */
    uint32_t rank;
    const int64_t *dims;
    int64_t count; /* of elements */
    uint64_t bytes;
    void *data;
} onnx_tensor;

/* Sets `count` and `bytes` from the rest. False if a dimension is negative or a product overflows. */
SW_MUST_USE bool sw_onnx_measure(onnx_tensor *tensor);

/* One element of a tensor whose type is in ONNX_NUMBERS, converted as Cast does. Reals saturate to integers. */
int64_t sw_onnx_get_int(const onnx_tensor *tensor, int64_t index);
double sw_onnx_get_real(const onnx_tensor *tensor, int64_t index);
void sw_onnx_set_int(const onnx_tensor *tensor, int64_t index, int64_t value);
void sw_onnx_set_real(const onnx_tensor *tensor, int64_t index, double value);

typedef enum onnx_attribute_kind {
    ONNX_ATTRIBUTE_OTHER,
    ONNX_ATTRIBUTE_INTS,   /* int64_t each; a single one is a list of one */
    ONNX_ATTRIBUTE_FLOATS, /* float each */
    ONNX_ATTRIBUTE_TEXTS,  /* one after the other, each with its terminator */
    ONNX_ATTRIBUTE_TENSOR, /* `data` holds the element if there is just one; else `bytes` is 0 */
    ONNX_ATTRIBUTE_GRAPH
} onnx_attribute_kind;

typedef struct onnx_attribute {
    const char *name;
    onnx_attribute_kind kind;
    uint32_t count;
    const void *data;
    size_t bytes;
    /* Not for `evaluate`. */
    const char *reference; /* in a function: the call's attribute that stands in for this one */
    const struct onnx_stored *stored;
    struct onnx_graph *graph;
} onnx_attribute;

typedef struct onnx_attributes {
    const onnx_attribute *items;
    uint32_t count;
} onnx_attributes;

/* NULL if there is none of that name. */
const onnx_attribute *sw_onnx_attribute(onnx_attributes attributes, const char *name);

/* An attribute that is missing, or of another kind, gives the fallback or an empty list. */
int64_t sw_onnx_int(onnx_attributes attributes, const char *name, int64_t fallback);
float sw_onnx_float(onnx_attributes attributes, const char *name, float fallback);
const char *sw_onnx_text(onnx_attributes attributes, const char *name, const char *fallback);
const int64_t *sw_onnx_ints(onnx_attributes attributes, const char *name, uint32_t *out_count);

/* Hands out a call's scratch memory. A rehearsal only counts it, so what is planned and what is used cannot drift. */
typedef struct onnx_workspace {
    char *base;
    uint64_t used; /* UINT64_MAX once it has overflowed */
    bool rehearsal;
} onnx_workspace;

/* One use of an operator, whose shapes and attributes its `infer` has accepted. */
typedef struct onnx_call {
    const onnx_tensor *inputs;
    const onnx_tensor *outputs;
    uint32_t input_count;
    uint32_t output_count;
    onnx_attributes attributes;
    int64_t opset;
    onnx_workspace *workspace; /* only for an operator whose row says REHEARSES */
} onnx_call;

/* Fills the outputs, and allocates nothing. An output may have the address of an input that its row lets it overwrite,
 * or that it is a copy of. Fails with SW_UNSUPPORTED on an element type that it does not know, and with
 * SW_INVALID_ARGUMENT on a bad value, such as an index out of range. */
typedef sw_status onnx_evaluate(const onnx_call *call, sw_error *error);

/* NULL if it is left out. */
static inline const onnx_tensor *onnx_optional_input(const onnx_call *call, uint32_t index) {
    return index < call->input_count && call->inputs[index].type != ONNX_UNDEFINED ? &call->inputs[index] : NULL;
}

/* The elements start, start + step, ... that Slice takes from an axis. */
typedef struct onnx_span {
    int64_t start;
    int64_t count;
} onnx_span;

/* `step` is not 0. */
onnx_span sw_onnx_slice_span(int64_t length, int64_t start, int64_t end, int64_t step);

/* The axes [*out_start, *out_end) that a Shape node reports. */
void sw_onnx_shape_axes(onnx_attributes attributes, uint32_t rank, uint32_t *out_start, uint32_t *out_end);

#endif
