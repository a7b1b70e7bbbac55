/* State: an input whose buffer takes an output's value, for the next launch to read. */
#ifndef SW_ONNX_LOWER_STATE_H
#define SW_ONNX_LOWER_STATE_H

#include "base/name_pattern.h"
#include "onnx/lower/lower.h"

typedef struct onnx_state_pair {
    onnx_value *input;
    onnx_value *output;
} onnx_state_pair;

typedef SW_VECTOR(onnx_state_pair) onnx_state_pairs;

/* pairs.c */

SW_MUST_USE sw_status sw_lower_pair_state(onnx_program *program, onnx_state_pairs *out_pairs, sw_error *error);

enum { ONNX_SAME_SHAPE = SW_MAX_RANK };

/* The one axis on which `next` is longer, or ONNX_SAME_SHAPE. SW_NONE if they differ in any other way. */
uint32_t sw_lower_longer_axis(const onnx_value *state, const onnx_value *next);
/* The input of the value's task at whose very address the value may be made, as a copy or as an update; or SW_NONE. */
uint32_t sw_lower_updated_input(const onnx_value *value);

/* state.c: makes each pair one buffer. It comes after every pass that adds readers. */
SW_MUST_USE sw_status sw_lower_state(onnx_program *program, sw_error *error);

#endif
