/* Attention over whole rows of scores, which the standard operator and ONNX Runtime's fused ones share. */
#ifndef SW_ONNX_EVALUATE_ATTENTION_ATTENTION_H
#define SW_ONNX_EVALUATE_ATTENTION_ATTENTION_H

#include "onnx/evaluate/support/support.h"

/* A tensor that is [batch, heads, tokens, width], or [batch, tokens, heads * width], or a part of one. */
typedef struct heads {
    float *data;
    int64_t count;
    int64_t tokens;
    int64_t width;
    int64_t batch_stride;
    int64_t head_stride;
    int64_t token_stride;
} heads;

/* `count` is needed only for 3 axes. All is 0 if `x` is NULL. */
static inline heads heads_of(const onnx_tensor *x, int64_t count) {
    if (x == NULL) {
        return (heads){0};
    }
    if (x->rank == 4) {
        return (heads){x->data, x->dims[1], x->dims[2], x->dims[3], stride_of(x, 0), stride_of(x, 1), x->dims[3]};
    }
    return (heads){x->data, count, x->dims[1], x->dims[2] / count, stride_of(x, 0), x->dims[2] / count, x->dims[2]};
}

static inline int64_t token_index(const heads *x, int64_t batch, int64_t head, int64_t token) {
    return batch * x->batch_stride + head * x->head_stride + token * x->token_stride;
}

typedef struct attention {
    const onnx_call *call;
    heads queries;
    heads keys[2]; /* the past ones, and the new */
    heads values[2];
    heads out;
    float *presents[2];         /* of keys and of values; either may be NULL */
    const onnx_tensor *mask;    /* added to the scores, or bool; or NULL */
    const onnx_tensor *lengths; /* of the keys that are not padding; or NULL */
    /* ONNX Runtime's int32 mask, or NULL: the end of each entry's keys and then perhaps each start, or 0 for each key
     * that is padding. `filter` is added to the scores of those. */
    const onnx_tensor *padding;
    float filter;
    int64_t left; /* how far a query sees to either side; negative for no limit */
    int64_t right;
    float scale;
    float cap;
    int64_t shown; /* the stage at which the scores are output 3; -1 for none */
    /* Set by sw_onnx_attend. */
    int64_t total; /* keys */
    float *scores;
} attention;

/* Takes its workspace, and returns after that in a rehearsal. */
SW_MUST_USE sw_status sw_onnx_attend(attention *at, sw_error *error);

#endif
