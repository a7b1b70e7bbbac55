#include "formats/tflite/schema.h"

#include "base/error.h"

const char *sw_tflite_operator_name(uint32_t code) {
    /* clang-format off */
    static const char *const names[] = {
        "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
        "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
        "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU",
        "RELU_N1_TO_1", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH",
        "CONCAT_EMBEDDINGS", "SKIP_GRAM", "CALL", "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD",
        "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER", "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB",
        "DIV", "SQUEEZE", "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP",
        "TOPK_V2", "SPLIT", "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM",
        "ARG_MAX", "MINIMUM", "LESS", "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "SELECT", "SLICE",
        "SIN", "TRANSPOSE_CONV", "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL", "NOT_EQUAL", "LOG", "SUM", "SQRT",
        "RSQRT", "SHAPE", "POW", "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT",
        "LOGICAL_AND", "LOGICAL_NOT", "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL",
        "FLOOR_MOD", "RANGE", "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS",
        "SPLIT_V", "UNIQUE", "CEIL", "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU",
        "REVERSE_SEQUENCE", "MATRIX_DIAG", "QUANTIZE", "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE",
        "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM",
        "BATCH_MATMUL", "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM", "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D",
        "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE",
        "REDUCE_ALL", "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "BROADCAST_ARGS",
        "RANDOM_STANDARD_NORMAL", "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU", "DYNAMIC_UPDATE_SLICE",
        "RELU_0_TO_1", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_SUM", "ATAN2",
        "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT"};
    /* clang-format on */
    return code < SW_COUNT_OF(names) ? names[code] : NULL;
}

bool sw_tflite_is_opaque(uint32_t code) {
    return code == TFL_CUSTOM || sw_tflite_operator_name(code) == NULL;
}

bool sw_tflite_sets_own_shape(uint32_t code) {
    return code == TFL_BATCH_MATMUL || code == TFL_DEPTH_TO_SPACE || code == TFL_EMBEDDING_LOOKUP ||
           code == TFL_GATHER || code == TFL_GATHER_ND || code == TFL_L2_POOL_2D || code == TFL_SPACE_TO_DEPTH;
}

bool sw_tflite_has_hidden_state(uint32_t code) {
    return (code >= TFL_HASHTABLE && code <= TFL_HASHTABLE_SIZE) ||
           (code >= TFL_VAR_HANDLE && code <= TFL_ASSIGN_VARIABLE) || code == TFL_RANDOM_STANDARD_NORMAL ||
           code == TFL_RANDOM_UNIFORM || code == TFL_MULTINOMIAL;
}

sw_tflite_type sw_tflite_element_type(uint32_t type) {
    static const sw_tflite_type types[] = {{"float32", 4},   {"float16", 2},  {"int32", 4},   {"uint8", 1},
                                           {"int64", 8},     {"string", 0},   {"bool", 1},    {"int16", 2},
                                           {"complex64", 8}, {"int8", 1},     {"float64", 8}, {"complex128", 16},
                                           {"uint64", 8},    {"resource", 4}, {"variant", 0}, {"uint32", 4},
                                           {"uint16", 2},    {"int4", 1},     {"bfloat16", 2}};
    return type < SW_COUNT_OF(types) ? types[type] : (sw_tflite_type){0};
}
