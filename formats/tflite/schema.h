/* The numbers of TFLite's schema that Slotwise uses. */
#ifndef SW_FORMATS_TFLITE_SCHEMA_H
#define SW_FORMATS_TFLITE_SCHEMA_H

#include "slotwise/api.h"

#define TFL_IDENTIFIER "TFL3"
/* The metadata that TFLite Micro takes offsets from: a version, a subgraph, a count and that many offsets, as int32. */
#define TFL_PLAN_NAME "OfflineMemoryAllocation"

enum { TFL_SCHEMA_VERSION = 3, TFL_PLAN_HEADER_WORDS = 3, TFL_ALIGNMENT = 16 };

static inline uint64_t sw_tflite_rounded(uint64_t bytes) {
    return (bytes + TFL_ALIGNMENT - 1) / TFL_ALIGNMENT * TFL_ALIGNMENT;
}

/* Fields. */
enum {
    TFL_MODEL_VERSION = 0,
    TFL_MODEL_CODES = 1,
    TFL_MODEL_SUBGRAPHS = 2,
    TFL_MODEL_BUFFERS = 4,
    TFL_MODEL_METADATA = 6,
    TFL_MODEL_FIELDS = 10 /* all but the version are references */
};
enum { TFL_SUBGRAPH_TENSORS, TFL_SUBGRAPH_INPUTS, TFL_SUBGRAPH_OUTPUTS, TFL_SUBGRAPH_OPERATORS };
enum { TFL_TENSOR_SHAPE, TFL_TENSOR_TYPE, TFL_TENSOR_BUFFER, TFL_TENSOR_NAME };
enum { TFL_TENSOR_IS_VARIABLE = 5, TFL_TENSOR_EXTERNAL_BUFFER = 10 };
enum { TFL_OPERATOR_CODE, TFL_OPERATOR_INPUTS, TFL_OPERATOR_OUTPUTS, TFL_OPERATOR_OPTIONS_TYPE, TFL_OPERATOR_OPTIONS };
enum { TFL_OPERATOR_LARGE_OPTIONS_OFFSET = 9 };
enum { TFL_CODE_OLD_BUILTIN = 0, TFL_CODE_CUSTOM = 1, TFL_CODE_BUILTIN = 3 };
enum { TFL_BUFFER_DATA, TFL_BUFFER_OFFSET };
enum { TFL_METADATA_NAME, TFL_METADATA_BUFFER };
enum { TFL_WINDOW_PADDING, TFL_WINDOW_STRIDE_W, TFL_WINDOW_STRIDE_H };
enum { TFL_POOL_FILTER_W = 3, TFL_POOL_FILTER_H = 4, TFL_CONV_DILATION_W = 4, TFL_CONV_DILATION_H = 5 };
enum { TFL_DEPTHWISE_MULTIPLIER = 3, TFL_DEPTHWISE_DILATION_W = 5, TFL_DEPTHWISE_DILATION_H = 6 };

enum { TFL_PADDING_SAME, TFL_PADDING_VALID };

/* Types of options. */
enum {
    TFL_CONV_OPTIONS = 1,
    TFL_DEPTHWISE_OPTIONS = 2,
    TFL_POOL_OPTIONS = 5,
    TFL_IF_OPTIONS = 92,
    TFL_WHILE_OPTIONS = 93,
    TFL_CALL_ONCE_OPTIONS = 103
};

/* Element types. */
enum { TFL_FLOAT32 = 0, TFL_INT32 = 2, TFL_UINT8 = 3, TFL_INT16 = 7, TFL_INT8 = 9, TFL_RESOURCE = 13, TFL_INT4 = 17 };

/* Operators. */
enum {
    TFL_ADD = 0,
    TFL_AVERAGE_POOL_2D = 1,
    TFL_CONV_2D = 3,
    TFL_DEPTHWISE_CONV_2D = 4,
    TFL_DEPTH_TO_SPACE = 5,
    TFL_DEQUANTIZE = 6,
    TFL_EMBEDDING_LOOKUP = 7,
    TFL_FULLY_CONNECTED = 9,
    TFL_L2_POOL_2D = 12,
    TFL_LOGISTIC = 14,
    TFL_MAX_POOL_2D = 17,
    TFL_MUL = 18,
    TFL_RESHAPE = 22,
    TFL_SPACE_TO_DEPTH = 26,
    TFL_SVDF = 27,
    TFL_CUSTOM = 32,
    TFL_PAD = 34,
    TFL_GATHER = 36,
    TFL_MEAN = 40,
    TFL_UNIDIRECTIONAL_SEQUENCE_LSTM = 44,
    TFL_PRELU = 54,
    TFL_TRANSPOSE_CONV = 67,
    TFL_SUM = 74,
    TFL_REDUCE_MAX = 82,
    TFL_REDUCE_MIN = 89,
    TFL_MIRROR_PAD = 100,
    TFL_ADD_N = 106,
    TFL_GATHER_ND = 107,
    TFL_QUANTIZE = 114,
    TFL_IF = 118,
    TFL_WHILE = 119,
    TFL_BATCH_MATMUL = 126,
    TFL_CALL_ONCE = 129,
    TFL_HASHTABLE = 136,
    TFL_HASHTABLE_SIZE = 139,
    TFL_REDUCE_ALL = 140,
    TFL_VAR_HANDLE = 142,
    TFL_ASSIGN_VARIABLE = 144,
    TFL_RANDOM_STANDARD_NORMAL = 146,
    TFL_RANDOM_UNIFORM = 148,
    TFL_MULTINOMIAL = 149
};

/* NULL for an operator that is not known. */
const char *sw_tflite_operator_name(uint32_t code);
/* Nothing is known of what it does. */
bool sw_tflite_is_opaque(uint32_t code);
/* Whether its kernel works out its output's shape, in place of the one that the file gives. */
bool sw_tflite_sets_own_shape(uint32_t code);
/* Whether it uses state that its tensors do not show. */
bool sw_tflite_has_hidden_state(uint32_t code);

typedef struct sw_tflite_type {
    const char *name; /* NULL if it is not known */
    uint32_t bytes;   /* of an element in the arena; 0 if the runtime puts none there */
} sw_tflite_type;

sw_tflite_type sw_tflite_element_type(uint32_t type);

#endif
