/* One call of com.microsoft.GroupQueryAttention: grouped_lengths.c checks it, and grouped_attention.c computes it. */
#ifndef SW_ONNX_EVALUATE_ATTENTION_GROUPED_ATTENTION_H
#define SW_ONNX_EVALUATE_ATTENTION_GROUPED_ATTENTION_H

#include "onnx/evaluate/support/support.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST_KEYS, /* seqlens_k */
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITIONS,
    BIAS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE,
    QUERY_NORM,
    KEY_NORM,
    QUERY_LENGTHS
};
enum { PRESENT_KEY = 1, PRESENT_VALUE, SCORES };
enum { NO_SCORES, BEFORE_SOFTMAX, AFTER_SOFTMAX };

typedef struct grouped_shape {
    int64_t batches;
    int64_t tokens;
    int64_t new_keys; /* `tokens`, or 0 in a layer that reads another's cache */
    int64_t heads;
    int64_t cache_heads;
    int64_t width;
    int64_t cached;   /* rows of a past head */
    int64_t capacity; /* rows of a present head */
    int64_t window;   /* how many keys a query sees, its own included; negative for all */
    int64_t pairs;    /* that are rotated in each head */
    int64_t shown;    /* the stage at which the scores are an output */
    bool causal;
    bool evicts; /* the cache holds only the last positions */
} grouped_shape;

/* What the data say of one entry of the batch. */
typedef struct grouped_lengths {
    int64_t past;     /* positions in the cache before the call */
    int64_t first;    /* the position of the first query */
    int64_t queries;  /* that are computed; the rest are padding */
    int64_t appended; /* keys and values */
    int64_t total;    /* positions that may be seen */
    bool prompt;      /* the call is taken as the start of a sequence */
} grouped_lengths;

/* Reads no data. */
SW_MUST_USE sw_status sw_grouped_read_shape(const onnx_call *call, grouped_shape *out, sw_error *error);
/* Checks every length and position in the data. The functions below rely on it. */
SW_MUST_USE sw_status sw_grouped_check_lengths(const onnx_call *call, const grouped_shape *shape, sw_error *error);

grouped_lengths sw_grouped_lengths(const onnx_call *call, const grouped_shape *shape, int64_t batch);
/* The row of the cosines and sines for a token. */
int64_t sw_grouped_rotary_row(const onnx_call *call, const grouped_lengths *lengths, int64_t batch, int64_t token);
/* How many of the first `positions` have left the cache. */
int64_t sw_grouped_evicted(const grouped_shape *shape, int64_t positions);

#endif
