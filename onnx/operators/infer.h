/* What `infer` functions are written with.
 *
 * One builds a shape by pushing extents, and gives it to an output. The first failure sticks, and every helper then
 * answers something harmless, so a function checks only where it indexes with what it got. It must refuse whatever
 * would make the operator's `evaluate` read or write out of bounds. */
#ifndef SW_ONNX_OPERATORS_INFER_H
#define SW_ONNX_OPERATORS_INFER_H

#include "onnx/lower/lower.h"

typedef struct onnx_infer {
    onnx_program *program;
    onnx_step *step;
    const onnx_port *ports;
    int64_t opset;
    int64_t bound; /* the user's, or INT64_MAX */
    sw_status status;
    sw_error *error;
    const onnx_value *unknown; /* the latest input whose elements were wanted and are not all known */
    sw_pool scratch;           /* lasts until the function returns */
    uint32_t rank;
    onnx_extent dims[SW_MAX_RANK];
} onnx_infer;

void sw_infer_fail(onnx_infer *in, sw_status status, const char *format, ...) SW_PRINTF(3, 4);

/* True if nothing has failed and the condition holds. After a failure it is not evaluated, so it may rely on those
 * before. */
#define REQUIRE(in, condition, ...)                                                                                    \
    ((in)->status != SW_OK ? false                                                                                     \
     : (condition)         ? (in)->status == SW_OK                                                                     \
                           : (sw_infer_fail(in, SW_INVALID_ARGUMENT, __VA_ARGS__), false))

/* The same for a fault of the file or of the bindings, which does not show that a branch is never taken. */
#define REQUIRE_VALID(in, ...) ((in)->status == SW_OK && (REQUIRE(in, __VA_ARGS__) || ((in)->program->refuted = false)))

/* Inputs. One that is left out reads as a scalar of no type. */

extern const onnx_value sw_infer_absent;

static inline bool given(const onnx_infer *in, uint32_t index) {
    return index < in->step->input_count && in->step->inputs[index] != NULL;
}

static inline const onnx_value *input(const onnx_infer *in, uint32_t index) {
    return given(in, index) ? in->step->inputs[index] : &sw_infer_absent;
}

static inline onnx_type type_of(const onnx_infer *in, uint32_t index) {
    return input(in, index)->tensor.type;
}

static inline uint32_t rank_of(const onnx_value *value) {
    return value->tensor.rank;
}

/* A negative axis counts from the end. One that is not there has length 1, as in broadcasting. */
static inline onnx_extent dim(const onnx_value *value, int64_t axis) {
    axis += axis < 0 ? rank_of(value) : 0;
    return axis >= 0 && axis < rank_of(value) ? value->extents[axis] : exactly(1);
}

/* The product of the axes [first, end). */
onnx_extent sw_infer_volume(const onnx_value *value, uint32_t first, uint32_t end);

/* The input, which must have from `least` to `most` axes. */
const onnx_value *sw_infer_ranked(onnx_infer *in, uint32_t index, uint32_t least, uint32_t most);
/* These hold for an input that is left out. */
bool sw_infer_same_type(onnx_infer *in, uint32_t index, uint32_t like);
bool sw_infer_typed(onnx_infer *in, uint32_t index, uint32_t types);
bool sw_infer_single(onnx_infer *in, uint32_t index, uint32_t types); /* holds one element */
bool sw_infer_shaped(onnx_infer *in, uint32_t index, uint32_t rank, const onnx_extent *extents);
bool sw_infer_broadcasts_to(onnx_infer *in, uint32_t index, uint32_t rank, const onnx_extent *extents);
#define REQUIRE_SHAPE(in, index, ...)                                                                                  \
    sw_infer_shaped(in, index, SW_COUNT_OF(((onnx_extent[]){__VA_ARGS__})), (onnx_extent[]){__VA_ARGS__})

/* Attributes. One of the wrong kind is refused. */

#define NO_DEFAULT INT64_MIN
bool sw_infer_has(const onnx_infer *in, const char *name);
int64_t sw_infer_int(onnx_infer *in, const char *name, int64_t fallback);
/* Refused, and answered as 1, unless it is above 0. */
int64_t sw_infer_positive(onnx_infer *in, const char *name, int64_t fallback);
onnx_type sw_infer_type(onnx_infer *in, const char *name, onnx_type fallback);
/* The index of the attribute's text among `choices`, which end with NULL. The first is the default. */
uint32_t sw_infer_choice(onnx_infer *in, const char *name, const char *const *choices);
#define CHOICE(in, name, ...) sw_infer_choice(in, name, (const char *const[]){__VA_ARGS__, NULL})

/* An axis below `rank`, counted from the front; 0 on failure. */
uint32_t sw_infer_axis(onnx_infer *in, int64_t axis, uint32_t rank);

/* The elements of an input, or of an attribute. */

typedef struct onnx_list {
    const onnx_extent *items;
    uint32_t count;
    bool given;
} onnx_list;

#define NO_INDEX SW_NONE
/* From the input if it is given, else from the attribute that older opsets have for it, which may be NULL. */
onnx_list sw_infer_list(onnx_infer *in, uint32_t index, const char *attribute);
/* The same for a list with at most one entry for each axis, where an interval will not do. */
onnx_list sw_infer_exact_list(onnx_infer *in, uint32_t index, const char *attribute);
/* Distinct axes below `rank`, in the order given. Answers how many; SW_NONE if there is no such list. */
uint32_t sw_infer_axes(onnx_infer *in, uint32_t index, const char *attribute, uint32_t rank,
                       uint32_t out_axes[SW_MAX_RANK]);
/* The same as a set of bits; false, and empty, if there is no such list. */
bool sw_infer_axis_set(onnx_infer *in, uint32_t index, const char *attribute, uint32_t rank, uint64_t *out_axes);
onnx_extent sw_infer_scalar(onnx_infer *in, uint32_t index);
/* The input with its data, of a type in ONNX_NUMBERS; NULL if it is not known. */
const onnx_tensor *sw_infer_data(onnx_infer *in, uint32_t index);

/* Extents that the operator needs to be equal, or to broadcast. */
onnx_extent sw_infer_equal(onnx_infer *in, onnx_extent a, onnx_extent b, const char *what);
onnx_extent sw_infer_broadcast_pair(onnx_infer *in, onnx_extent a, onnx_extent b);
/* `divisor` is above 0, and must leave no remainder. */
onnx_extent sw_infer_divide(onnx_infer *in, onnx_extent a, int64_t divisor, const char *what);

/* The shape being built. */

void sw_infer_push(onnx_infer *in, onnx_extent extent);
void sw_infer_push_axes(onnx_infer *in, const onnx_value *value, uint32_t first, uint32_t end);
/* The list must be given, and none of its entries below 0. */
void sw_infer_push_lengths(onnx_infer *in, onnx_list lengths);
void sw_infer_set(onnx_infer *in, uint32_t rank, const onnx_extent *extents);
#define SET_SHAPE(in, ...) sw_infer_set(in, SW_COUNT_OF(((onnx_extent[]){__VA_ARGS__})), (onnx_extent[]){__VA_ARGS__})
void sw_infer_broadcast(onnx_infer *in, uint32_t rank, const onnx_extent *extents);

static inline void shape_like(onnx_infer *in, const onnx_value *value) {
    sw_infer_set(in, rank_of(value), value->extents);
}

/* Gives the shape to an output, unless the node leaves that out. */
void sw_infer_output(onnx_infer *in, uint32_t index, onnx_type type);

static inline bool wanted(const onnx_infer *in, uint32_t index) {
    return index < in->step->output_count && in->ports[index].slot != SW_NONE;
}

static inline void output_like(onnx_infer *in, uint32_t index, const onnx_value *value, onnx_type type) {
    shape_like(in, value);
    sw_infer_output(in, index, type);
}

/* Says that output 0 repeats the input's bytes if it has turned out as large. */
void sw_infer_copy_if_equal(onnx_infer *in, uint32_t index);

/* `infer` functions that several families use. */

void sw_infer_same(onnx_infer *in); /* output 0 is like input 0 */
void sw_infer_conv(onnx_infer *in);
void sw_infer_gemm(onnx_infer *in);
void sw_infer_global_pool(onnx_infer *in);
void sw_infer_grid_sample(onnx_infer *in);
void sw_infer_pool(onnx_infer *in);
void sw_infer_qlinear_conv(onnx_infer *in);

/* Parts of them, for operators that have their inputs elsewhere. The first three only set the shape. */

void sw_infer_matrix_product(onnx_infer *in, const onnx_value *a, const onnx_value *b);
void sw_infer_gemm_shape(onnx_infer *in, uint32_t left, uint32_t right, uint32_t bias);
void sw_infer_convolution(onnx_infer *in, uint32_t data, uint32_t weights, uint32_t bias);
void sw_infer_recurrent_outputs(onnx_infer *in, int64_t hidden, uint32_t states);
/* Concatenates every `stride`th input from `start` on. */
void sw_infer_join(onnx_infer *in, uint32_t start, uint32_t stride);
/* Runs an `infer` that is written for channels first, on an input and output 0 that may have them last. */
void sw_infer_in_layout(onnx_infer *in, bool channels_last, void (*infer)(onnx_infer *in));

#endif
