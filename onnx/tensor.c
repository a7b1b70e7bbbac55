#include "onnx/tensor.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"

static const struct {
    const char *name;
    uint32_t bits;
} types[ONNX_TYPE_COUNT] = {
    {"undefined", 0},      {"float", 32},    {"uint8", 8},        {"int8", 8},           {"uint16", 16},
    {"int16", 16},         {"int32", 32},    {"int64", 64},       {"string", 0},         {"bool", 8},
    {"float16", 16},       {"double", 64},   {"uint32", 32},      {"uint64", 64},        {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16}, {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
    {"float8e5m2fnuz", 8}, {"uint4", 4},     {"int4", 4},         {"float4e2m1", 4},     {"float8e8m0", 8},
    {"uint2", 2},          {"int2", 2},      {"float6e2m3", 6},   {"float6e3m2", 6},
};

const char *sw_onnx_type_name(onnx_type type) {
    return types[type].name;
}

uint32_t sw_onnx_type_bits(onnx_type type) {
    return types[type].bits;
}

bool sw_onnx_measure(onnx_tensor *tensor) {
    /* The other axes of an empty tensor must not overflow either, as strides are made from them. */
    int64_t product = 1;
    bool empty = false;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t length = tensor->dims[axis];
        empty |= length == 0;
        if (length < 0 || __builtin_mul_overflow(product, SW_MAX(length, 1), &product)) {
            return false;
        }
    }
    tensor->count = empty ? 0 : product;
    uint64_t count = (uint64_t)tensor->count;
    uint64_t bits = types[tensor->type].bits;
    return sw_checked_mul(count / 8, bits, &tensor->bytes) &&
           sw_checked_add(tensor->bytes, (count % 8 * bits + 7) / 8, &tensor->bytes);
}

/* float16 and bfloat16 differ only in how they divide 15 bits between exponent and fraction. */
static int fraction_bits(onnx_type type) {
    return type == ONNX_FLOAT16 ? 10 : 7;
}

enum { DOUBLE_FRACTION = 52, DOUBLE_BIAS = 1023 };

typedef union double_bits {
    double value;
    uint64_t bits;
} double_bits;

static double widen(uint16_t code, int fraction) {
    int top = (1 << (15 - fraction)) - 1;
    int exponent = code >> fraction & top;
    int digits = code & ((1 << fraction) - 1);
    double magnitude = digits != 0 ? NAN : INFINITY;
    if (exponent != top) {
        int last_place = SW_MAX(exponent, 1) - top / 2 - fraction;
        double_bits unit = {.bits = (uint64_t)(last_place + DOUBLE_BIAS) << DOUBLE_FRACTION};
        magnitude = unit.value * (digits + (exponent != 0 ? 1 << fraction : 0));
    }
    return copysign(magnitude, -(code >> 15));
}

/* Rounds to the nearest, and ties to even. A carry out of the digits raises the exponent, up to infinity's. */
static uint16_t narrow(double value, int fraction) {
    int top = (1 << (15 - fraction)) - 1;
    int code = top << fraction | (isnan(value) ? 1 << (fraction - 1) : 0);
    if (isfinite(value)) {
        uint64_t bits = (double_bits){fabs(value)}.bits;
        int exponent = (int)(bits >> DOUBLE_FRACTION) - DOUBLE_BIAS + top / 2;
        int dropped = SW_MIN(DOUBLE_FRACTION - fraction + SW_MAX(1 - exponent, 0), 63);
        uint64_t digits = (bits & ((1ULL << DOUBLE_FRACTION) - 1)) | 1ULL << DOUBLE_FRACTION;
        digits = (digits + (1ULL << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
        code = SW_MIN((SW_MAX(exponent - 1, 0) << fraction) + (int)digits, code);
    }
    return (uint16_t)(code | (signbit(value) ? 1 << 15 : 0));
}

static int64_t truncated(double value) {
    if (!(fabs(value) < 0x1p63)) {
        return value > 0 ? INT64_MAX : INT64_MIN;
    }
    return (int64_t)value;
}

static int64_t load_integer(const onnx_tensor *tensor, int64_t index) {
    switch (tensor->type) {
    case ONNX_INT8:
        return ((const int8_t *)tensor->data)[index];
    case ONNX_INT16:
        return ((const int16_t *)tensor->data)[index];
    case ONNX_INT32:
        return ((const int32_t *)tensor->data)[index];
    case ONNX_BOOL:
        return ((const uint8_t *)tensor->data)[index] != 0;
    case ONNX_UINT8:
        return ((const uint8_t *)tensor->data)[index];
    case ONNX_UINT16:
        return ((const uint16_t *)tensor->data)[index];
    case ONNX_UINT32:
        return ((const uint32_t *)tensor->data)[index];
    default:
        return ((const int64_t *)tensor->data)[index];
    }
}

static void store_integer(const onnx_tensor *tensor, int64_t index, int64_t value) {
    switch (types[tensor->type].bits) {
    case 8:
        ((uint8_t *)tensor->data)[index] = tensor->type == ONNX_BOOL ? value != 0 : (uint8_t)value;
        break;
    case 16:
        ((uint16_t *)tensor->data)[index] = (uint16_t)value;
        break;
    case 32:
        ((uint32_t *)tensor->data)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)tensor->data)[index] = value;
    }
}

double sw_onnx_get_real(const onnx_tensor *tensor, int64_t index) {
    switch (tensor->type) {
    case ONNX_FLOAT:
        return ((const float *)tensor->data)[index];
    case ONNX_DOUBLE:
        return ((const double *)tensor->data)[index];
    case ONNX_FLOAT16:
    case ONNX_BFLOAT16:
        return widen(((const uint16_t *)tensor->data)[index], fraction_bits(tensor->type));
    case ONNX_UINT64:
        return (double)((const uint64_t *)tensor->data)[index];
    default:
        return (double)load_integer(tensor, index);
    }
}

void sw_onnx_set_real(const onnx_tensor *tensor, int64_t index, double value) {
    switch (tensor->type) {
    case ONNX_FLOAT:
        ((float *)tensor->data)[index] = (float)value;
        break;
    case ONNX_DOUBLE:
        ((double *)tensor->data)[index] = value;
        break;
    case ONNX_FLOAT16:
    case ONNX_BFLOAT16:
        ((uint16_t *)tensor->data)[index] = narrow(value, fraction_bits(tensor->type));
        break;
    default:
        store_integer(tensor, index, tensor->type == ONNX_BOOL ? value != 0 : truncated(value));
    }
}

int64_t sw_onnx_get_int(const onnx_tensor *tensor, int64_t index) {
    bool real = onnx_type_in(tensor->type, ONNX_REALS);
    return real ? truncated(sw_onnx_get_real(tensor, index)) : load_integer(tensor, index);
}

void sw_onnx_set_int(const onnx_tensor *tensor, int64_t index, int64_t value) {
    if (onnx_type_in(tensor->type, ONNX_REALS)) {
        sw_onnx_set_real(tensor, index, (double)value);
    } else {
        store_integer(tensor, index, value);
    }
}

const onnx_attribute *sw_onnx_attribute(onnx_attributes attributes, const char *name) {
    for (uint32_t i = 0; i < attributes.count; i++) {
        if (strcmp(attributes.items[i].name, name) == 0) {
            return &attributes.items[i];
        }
    }
    return NULL;
}

static const void *first_item(onnx_attributes attributes, const char *name, onnx_attribute_kind kind,
                              const void *fallback) {
    const onnx_attribute *found = sw_onnx_attribute(attributes, name);
    return found != NULL && found->kind == kind && found->count > 0 ? found->data : fallback;
}

int64_t sw_onnx_int(onnx_attributes attributes, const char *name, int64_t fallback) {
    return *(const int64_t *)first_item(attributes, name, ONNX_ATTRIBUTE_INTS, &fallback);
}

float sw_onnx_float(onnx_attributes attributes, const char *name, float fallback) {
    return *(const float *)first_item(attributes, name, ONNX_ATTRIBUTE_FLOATS, &fallback);
}

const char *sw_onnx_text(onnx_attributes attributes, const char *name, const char *fallback) {
    return first_item(attributes, name, ONNX_ATTRIBUTE_TEXTS, fallback);
}

const int64_t *sw_onnx_ints(onnx_attributes attributes, const char *name, uint32_t *out_count) {
    const onnx_attribute *found = sw_onnx_attribute(attributes, name);
    bool usable = found != NULL && found->kind == ONNX_ATTRIBUTE_INTS;
    *out_count = usable ? found->count : 0;
    return usable ? found->data : NULL;
}

static int64_t clamp_position(int64_t position, int64_t length, int64_t least, int64_t most) {
    position += position < 0 ? length : 0;
    return SW_MIN(SW_MAX(position, least), most);
}

onnx_span sw_onnx_slice_span(int64_t length, int64_t start, int64_t end, int64_t step) {
    if (length == 0) {
        return (onnx_span){0, 0};
    }
    /* ONNX Runtime reads the largest end as "all the way" backwards too, where the standard would give nothing. */
    if (step < 0 && (end == INT32_MAX || end == INT64_MAX)) {
        end = INT64_MIN;
    }
    int64_t last = step > 0 ? length : length - 1;
    start = clamp_position(start, length, 0, last);
    end = clamp_position(end, length, step > 0 ? 0 : -1, last);
    if (step > 0) {
        return (onnx_span){start, end > start ? (end - start - 1) / step + 1 : 0};
    }
    return (onnx_span){start, end < start ? (end - start + 1) / step + 1 : 0};
}

void sw_onnx_shape_axes(onnx_attributes attributes, uint32_t rank, uint32_t *out_start, uint32_t *out_end) {
    onnx_span span =
        sw_onnx_slice_span(rank, sw_onnx_int(attributes, "start", 0), sw_onnx_int(attributes, "end", rank), 1);
    *out_start = (uint32_t)span.start;
    *out_end = (uint32_t)(span.start + span.count);
}
