/* What `evaluate` functions share. They are never called when all their outputs are empty. Any one tensor may be,
 * and its other axes may then be as long as 2^62, so a loop must not count through those. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_SUPPORT_H
#define SW_ONNX_EVALUATE_SUPPORT_SUPPORT_H

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "onnx/evaluate/evaluate.h"

/* Before a loop whose rounds are independent. Its output may still be one of its inputs. */
#define VECTORISED _Pragma("omp simd")

/* Before a static function: it is also compiled for wider vectors, and the loader picks what the processor has. Each
 * version does the same operations in the same order, so all give the same bits. The choice is made before
 * ThreadSanitizer has started, which then crashes. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define WIDEST_VECTORS
#endif

/* The inputs, and then the outputs. */
static inline uint32_t tensor_count(const onnx_call *call) {
    return call->input_count + call->output_count;
}

static inline const onnx_tensor *tensor_of(const onnx_call *call, uint32_t index) {
    return index < call->input_count ? &call->inputs[index] : &call->outputs[index - call->input_count];
}

/* NULL if it is left out. */
static inline const onnx_tensor *optional_output(const onnx_call *call, uint32_t index) {
    return index < call->output_count && call->outputs[index].type != ONNX_UNDEFINED ? &call->outputs[index] : NULL;
}

/* NULL if `tensor` is, as for an input or output that is left out. */
static inline float *floats_of(const onnx_tensor *tensor) {
    return tensor != NULL ? tensor->data : NULL;
}

/* Types. A tensor that is left out passes. */

static inline sw_status require_type(const onnx_tensor *tensor, uint32_t types, sw_error *error) {
    if (tensor != NULL && !onnx_type_in(tensor->type, types | ONNX_BIT(ONNX_UNDEFINED))) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on %s", sw_onnx_type_name(tensor->type));
    }
    return SW_OK;
}

static inline sw_status require_types(const onnx_call *call, uint32_t types, sw_error *error) {
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        SW_TRY(require_type(tensor_of(call, i), types, error));
    }
    return SW_OK;
}

/* All tensors are float, but for the inputs whose bits are set, which are numbers of any type. */
static inline sw_status require_floats(const onnx_call *call, uint32_t other_inputs, sw_error *error) {
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        bool other = i < SW_MIN(call->input_count, 32) && other_inputs >> i & 1;
        SW_TRY(require_type(tensor_of(call, i), other ? ONNX_NUMBERS : ONNX_FLOATS, error));
    }
    return SW_OK;
}

static inline bool is_real(const onnx_tensor *tensor) {
    return onnx_type_in(tensor->type, ONNX_REALS);
}

/* As Cast does, between tensors of equal count whose types are in ONNX_NUMBERS. */
void sw_onnx_convert(const onnx_tensor *from, const onnx_tensor *to);

/* `count` elements, from `first` on, of a tensor of float, float16 or bfloat16. */
void sw_onnx_load_floats(const onnx_tensor *from, int64_t first, int64_t count, float *out);
void sw_onnx_store_floats(const onnx_tensor *to, int64_t first, int64_t count, const float *values);
/* Where they lie if they are floats, and else in `room`. */
const float *sw_onnx_as_floats(const onnx_tensor *from, int64_t first, int64_t count, float *room);

/* Shapes that `infer` has no need to check. */

static inline sw_status require_that(bool holds, const char *needed, sw_error *error) {
    return holds ? SW_OK : sw_fail(error, SW_UNSUPPORTED, "it needs %s", needed);
}

/* Whether a tensor is left out, or has these dimensions. */
static inline bool fits(const onnx_tensor *tensor, uint32_t rank, const int64_t *dims) {
    return tensor == NULL || (tensor->rank == rank && memcmp(tensor->dims, dims, rank * sizeof *dims) == 0);
}
#define FITS(tensor, ...) fits(tensor, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

/* The workspace. An operator that REHEARSES takes all its pieces, and then returns if it is `rehearsing`. */

/* Room for `rows` by `columns` items, aligned to 16 and not cleared. NULL in a rehearsal. */
void *sw_onnx_take(const onnx_call *call, int64_t rows, int64_t columns, size_t item_bytes);

static inline bool rehearsing(const onnx_call *call) {
    return call->workspace->rehearsal;
}

/* Attributes. */

static inline bool flag(const onnx_call *call, const char *name, bool fallback) {
    return sw_onnx_int(call->attributes, name, fallback) != 0;
}

static inline bool text_is(const onnx_call *call, const char *name, const char *text) {
    return strcmp(sw_onnx_text(call->attributes, name, ""), text) == 0;
}

/* The index of the attribute's text among `choices`, which end with NULL. The first is the default. */
static inline sw_status read_choice(const onnx_call *call, const char *name, const char *const *choices,
                                    uint32_t *out_index, sw_error *error) {
    const char *text = sw_onnx_text(call->attributes, name, "");
    for (*out_index = 0; text[0] != '\0' && strcmp(text, choices[*out_index]) != 0;) {
        if (choices[++*out_index] == NULL) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with %s \"%.64s\"", name, text);
        }
    }
    return SW_OK;
}
#define READ_CHOICE(call, name, out_index, error, ...)                                                                 \
    read_choice(call, name, (const char *const[]){__VA_ARGS__, NULL}, out_index, error)

/* Of LpPool and GlobalLpPool. It is a float in opset 1, and an integer since. */
static inline float pool_power(const onnx_call *call) {
    return sw_onnx_float(call->attributes, "p", (float)sw_onnx_int(call->attributes, "p", 2));
}

/* A list of integers that is an input in newer opsets and an attribute in older ones. Empty if it is neither.
 * `index` is SW_NONE for a list that is always an attribute. */
static inline onnx_tensor list_operand(const onnx_call *call, uint32_t index, const char *attribute) {
    if (onnx_optional_input(call, index) != NULL) {
        return call->inputs[index];
    }
    uint32_t count;
    const int64_t *items = sw_onnx_ints(call->attributes, attribute, &count);
    return (onnx_tensor){.type = ONNX_INT64, .count = count, .data = (void *)items};
}

/* Elements and axes. */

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

static inline int64_t stride_of(const onnx_tensor *tensor, uint32_t axis) {
    return volume(tensor, axis + 1, tensor->rank);
}

/* For an axis that `infer` has checked. */
static inline uint32_t from_front(int64_t axis, uint32_t rank) {
    return (uint32_t)(axis < 0 ? axis + rank : axis);
}

static inline uint32_t axis_attribute(const onnx_call *call, int64_t fallback) {
    return from_front(sw_onnx_int(call->attributes, "axis", fallback), call->inputs->rank);
}

/* Reads an index or an axis from data. A negative one counts from the end. */
static inline sw_status read_index(const onnx_tensor *indices, int64_t at, int64_t length, int64_t *out_index,
                                   sw_error *error) {
    int64_t index = sw_onnx_get_int(indices, at);
    if (index < -length || index >= length) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "index %" PRId64 " is out of range for a length of %" PRId64, index,
                       length);
    }
    *out_index = index < 0 ? index + length : index;
    return SW_OK;
}

/* For an input whose values gave the output its shape, and are now others. */
static inline sw_status fail_not_as_sized(const char *what, sw_error *error) {
    return sw_fail(error, SW_INVALID_ARGUMENT, "its %s are not those that it was sized for", what);
}

/* A tensor as `count` lines of `length` elements, which lie `step` apart. */
typedef struct onnx_lines {
    int64_t count;
    int64_t length;
    int64_t step;
} onnx_lines;

/* The lines that run along the axes [first, end). */
static inline onnx_lines lines_along(const onnx_tensor *tensor, uint32_t first, uint32_t end) {
    int64_t step = volume(tensor, end, tensor->rank);
    return (onnx_lines){volume(tensor, 0, first) * step, volume(tensor, first, end), step};
}

static inline int64_t line_start(onnx_lines lines, int64_t line) {
    return line / lines.step * lines.length * lines.step + line % lines.step;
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

/* Below 0, 0 or above 0, as one element of a tensor of numbers is to another. NaN is above every number. */
int sw_onnx_order(const onnx_tensor *tensor, int64_t first, int64_t second);

/* Sets `count` elements, from `first` on, to the one at `element`; to zeros if that is NULL. */
void sw_onnx_fill(const onnx_tensor *tensor, int64_t first, int64_t count, const void *element);

#endif
