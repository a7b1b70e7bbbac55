/* How far below an input each kernel's output must start, so that its writes stay behind its reads. Whatever is not
 * listed here, or looks unusual, promises nothing. */
#include <string.h>

#include "base/checked.h"
#include "formats/tflite/kernels.h"
#include "slotwise/tflite.h"

enum { BATCH, HEIGHT, WIDTH, CHANNELS, IMAGE_RANK };

#define NO_OVERLAP UINT64_MAX

const char *const sw_tflite_kernels_names[SW_TFLITE_KERNELS_COUNT] = {SW_KERNELS_TFLM_ANY, SW_KERNELS_TFLM_REFERENCE,
                                                                      SW_KERNELS_TFLM_CMSIS_NN};

sw_tflite_kernels sw_tflite_kernels_named(const char *name) {
    for (sw_tflite_kernels kernels = 0; name != NULL && kernels < SW_TFLITE_KERNELS_COUNT; kernels++) {
        if (strcmp(name, sw_tflite_kernels_names[kernels]) == 0) {
            return kernels;
        }
    }
    return SW_TFLITE_ANY_KERNELS;
}

bool sw_tflite_knows_kernels(const char *name) {
    return name != NULL && strcmp(name, sw_tflite_kernels_names[sw_tflite_kernels_named(name)]) == 0;
}

typedef struct call {
    sw_flatbuffer file;
    const sw_tflite_operator *op;
    const sw_tflite_tensor *input;
    const sw_tflite_tensor *filter; /* the second input; may be NULL */
    const sw_tflite_tensor *output;
    bool cmsis;
} call;

static bool is_one_image(const sw_tflite_tensor *tensor) {
    return tensor->rank == IMAGE_RANK && tensor->shape[BATCH] == 1;
}

static bool keeps_a_tested_type(const call *at) {
    return at->input->type == at->output->type && (at->input->type == TFL_INT8 || at->input->type == TFL_FLOAT32);
}

static bool keeps_shape(const call *at) {
    return at->input->rank == at->output->rank &&
           memcmp(at->input->shape, at->output->shape, at->input->rank * sizeof *at->input->shape) == 0;
}

/* Along the height or the width: the most bytes by which an output position lies beyond the start of its window.
 * NO_OVERLAP if the output's length is not the one that the options give. */
static uint64_t lead_along(const call *at, int axis, uint64_t filter, uint64_t input_step, uint64_t output_step) {
    uint64_t stride = at->op->window.strides[axis - HEIGHT];
    uint64_t padding = at->op->window.padding;
    uint64_t inputs = at->input->shape[axis];
    uint64_t outputs = at->output->shape[axis];
    uint64_t whole_window = padding == TFL_PADDING_VALID ? filter : 1;
    if (stride == 0 || stride > INT32_MAX || filter == 0 || filter > INT32_MAX || padding > TFL_PADDING_VALID ||
        inputs < whole_window || outputs != (inputs - whole_window) / stride + 1) {
        return NO_OVERLAP;
    }
    uint64_t pad = (SW_MAX((outputs - 1) * stride + filter, inputs) - inputs) / 2;
    /* The lead grows while windows start in the padding, and is linear from then on. */
    const uint64_t corners[] = {pad / stride, pad / stride + 1, outputs - 1};
    uint64_t lead = 0;
    for (size_t i = 0; i < SW_COUNT_OF(corners); i++) {
        uint64_t position = SW_MIN(corners[i], outputs - 1);
        uint64_t read = (SW_MAX(position * stride, pad) - pad) * input_step;
        lead = SW_MAX(lead, SW_MAX(position * output_step, read) - read);
    }
    return lead;
}

/* The most bytes by which an output pixel's start lies beyond its window's, or NO_OVERLAP. Rows and columns add up. */
static uint64_t pixel_lead(const call *at, uint64_t filter_height, uint64_t filter_width) {
    uint64_t input_row = at->input->bytes / at->input->shape[HEIGHT];
    uint64_t output_row = at->output->bytes / at->output->shape[HEIGHT];
    uint64_t rows = lead_along(at, HEIGHT, filter_height, input_row, output_row);
    uint64_t columns =
        lead_along(at, WIDTH, filter_width, input_row / at->input->shape[WIDTH], output_row / at->output->shape[WIDTH]);
    return rows != NO_OVERLAP && columns != NO_OVERLAP ? rows + columns : NO_OVERLAP;
}

/* `channel_lead` is the most elements by which an output channel lies beyond the first input channel that it reads. */
static uint64_t window_distance(const call *at, uint64_t filter_height, uint64_t filter_width, uint64_t channel_lead) {
    uint64_t lead = pixel_lead(at, filter_height, filter_width);
    uint64_t elements = at->cmsis ? CMSIS_PIXELS * at->output->shape[CHANNELS] : channel_lead;
    return lead != NO_OVERLAP ? lead + elements * sw_tflite_element_type(at->output->type).bytes : NO_OVERLAP;
}

static bool is_plain_window(const call *at) {
    return at->op->window.plain && keeps_a_tested_type(at) && is_one_image(at->input) && is_one_image(at->output);
}

static bool is_plain_convolution(const call *at) {
    return is_plain_window(at) && at->filter != NULL && at->filter->rank == IMAGE_RANK &&
           at->filter->type == at->input->type;
}

/* CMSIS-NN reads the whole input of a 1x1 convolution again for each pair of output channels, and has a kernel of its
 * own for an input of one row. */
static bool cmsis_convolves_in_order(const call *at) {
    return at->filter->shape[HEIGHT] * at->filter->shape[WIDTH] > 1 && at->input->shape[HEIGHT] > 1;
}

static uint64_t convolution_distance(const call *at) {
    if (!is_plain_convolution(at) || at->filter->shape[CHANNELS] != at->input->shape[CHANNELS] ||
        (at->cmsis && !cmsis_convolves_in_order(at))) {
        return NO_OVERLAP;
    }
    return window_distance(at, at->filter->shape[HEIGHT], at->filter->shape[WIDTH], at->output->shape[CHANNELS] - 1);
}

static uint64_t depthwise_distance(const call *at) {
    if (!is_plain_convolution(at)) {
        return NO_OVERLAP;
    }
    uint64_t inputs = at->input->shape[CHANNELS];
    uint64_t outputs = at->output->shape[CHANNELS];
    /* CMSIS-NN may run one input channel as a plain convolution. */
    if (outputs != inputs * at->op->window.multiplier ||
        (at->cmsis && (outputs > CMSIS_CHANNEL_BLOCK || (inputs == 1 && !cmsis_convolves_in_order(at))))) {
        return NO_OVERLAP;
    }
    return window_distance(at, at->filter->shape[HEIGHT], at->filter->shape[WIDTH], outputs - inputs);
}

static uint64_t pooling_distance(const call *at) {
    return is_plain_window(at) && at->input->shape[CHANNELS] == at->output->shape[CHANNELS]
               ? window_distance(at, at->op->window.filter[0], at->op->window.filter[1], 0)
               : NO_OVERLAP;
}

static bool only_adds_padding(const call *at) {
    const sw_tflite_tensor *paddings = at->filter;
    sw_flatbuffer file = at->file;
    bool adds = paddings != NULL && paddings->role == SW_TFLITE_CONSTANT && paddings->type == TFL_INT32;
    for (uint32_t i = 0; adds && i < 2 * IMAGE_RANK; i++) {
        adds = sw_flat_int(&file, (sw_flat_vector){paddings->data_at}, i) >= 0;
    }
    return adds;
}

/* CMSIS-NN copies a row at a time with memcpy, which must not overlap itself. */
static uint64_t pad_distance(const call *at) {
    if (!keeps_a_tested_type(at) || !is_one_image(at->input) || !is_one_image(at->output) ||
        at->output->bytes < at->input->bytes || !only_adds_padding(at)) {
        return NO_OVERLAP;
    }
    return at->output->bytes - at->input->bytes + (at->cmsis ? at->input->bytes / at->input->shape[HEIGHT] : 0);
}

static bool is_byte(uint32_t type) {
    return type == TFL_INT8 || type == TFL_UINT8;
}

static uint64_t distance_from(const call *at, uint32_t position) {
    uint32_t code = at->op->code;
    if (position > 0 && code != TFL_ADD && code != TFL_MUL) {
        return NO_OVERLAP;
    }
    switch (code) {
    case TFL_CONV_2D:
        return convolution_distance(at);
    case TFL_DEPTHWISE_CONV_2D:
        return depthwise_distance(at);
    case TFL_AVERAGE_POOL_2D:
    case TFL_MAX_POOL_2D:
        return pooling_distance(at);
    case TFL_PAD:
        return pad_distance(at);
    case TFL_ADD:
    case TFL_MUL:
    case TFL_PRELU:
    case TFL_LOGISTIC:
        return keeps_a_tested_type(at) && keeps_shape(at) ? 0 : NO_OVERLAP;
    /* One side is bytes, so no compiler takes the two for different objects. */
    case TFL_QUANTIZE:
        return is_byte(at->output->type) && keeps_shape(at) ? 0 : NO_OVERLAP;
    case TFL_DEQUANTIZE:
        return is_byte(at->input->type) && at->output->type == TFL_FLOAT32 && keeps_shape(at)
                   ? at->output->bytes - at->input->bytes
                   : NO_OVERLAP;
    default:
        return NO_OVERLAP;
    }
}

sw_tflite_promise sw_tflite_promise_of(const sw_tflite_model *model, const sw_tflite_operator *op,
                                       sw_tflite_kernels kernels) {
    sw_tflite_promise promise = {0};
    call at = {model->file,
               op,
               NULL,
               sw_tflite_operand(model, op->inputs, 1),
               sw_tflite_operand(model, op->outputs, 0),
               kernels == SW_TFLITE_CMSIS_NN};
    if (kernels == SW_TFLITE_ANY_KERNELS || op->outputs.count != 1 || !sw_tflite_is_planned(at.output)) {
        return promise;
    }
    for (uint32_t position = 0; position < 2; position++) {
        at.input = sw_tflite_operand(model, op->inputs, position);
        if (!sw_tflite_is_planned(at.input)) {
            continue;
        }
        if (op->code == TFL_RESHAPE && position == 0 && at.input->bytes == at.output->bytes) {
            return (sw_tflite_promise){SW_SHARING_VIEW, 1};
        }
        uint64_t distance = distance_from(&at, position);
        if (distance < at.output->bytes) {
            promise = (sw_tflite_promise){SW_SHARING_OVERLAP, promise.inputs | 1U << position, (uint32_t)distance};
        }
    }
    return promise;
}
