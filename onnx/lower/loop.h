/* What the two ways of lowering a Loop share. Scan takes the first. */
#ifndef SW_ONNX_LOWER_LOOP_H
#define SW_ONNX_LOWER_LOOP_H

#include "onnx/lower/lower.h"

typedef struct onnx_loop {
    onnx_expansion *at;
    const onnx_graph *body;
    bool counted;         /* a Loop, whose body also takes the trip's number and gives a condition; else a Scan */
    bool batched;         /* a Scan of opset 8, whose operands all start with a batch axis */
    onnx_value **initial; /* the carried values, then what a Scan slices */
    uint32_t carried;
    uint32_t sliced;
    uint32_t stacked;  /* outputs that gain an entry with each trip */
    onnx_extent trips; /* unless the body's condition ends it sooner */
} onnx_loop;

static inline onnx_value **loop_formals(const onnx_loop *loop, uint32_t index) {
    return &loop->at->frame->slots[loop->body->inputs[index].slot];
}

/* Lowers the body, whose inputs are set. Gives its carried and then its stacked results, and whether it goes on. */
SW_MUST_USE sw_status sw_loop_trip(const onnx_loop *loop, onnx_value **out_results, onnx_extent *out_goes_on);

/* Widens `hull` to take in a carried value's shape, and says whether it had to. `like` has its type and rank. */
SW_MUST_USE sw_status sw_loop_widen(const onnx_loop *loop, const onnx_value *like, const onnx_value *value,
                                    onnx_extent *hull, bool *widened);

/* Fails, and asks for the most trips that there can be. */
SW_MUST_USE sw_status sw_loop_ask(const onnx_loop *loop, const char *growing);

/* Lays out every trip. With `open` it lays out as many as there can be, and the results are upper bounds; without, it
 * fails unless their number is known. */
SW_MUST_USE sw_status sw_loop_unroll(const onnx_loop *loop, bool open);

#endif
