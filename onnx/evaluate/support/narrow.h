/* Numbers of 8 bits or fewer that C has no type for: small floats, and integers that are packed. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_NARROW_H
#define SW_ONNX_EVALUATE_SUPPORT_NARROW_H

#include "onnx/evaluate/support/support.h"

/* These take the types of ONNX_NUMBERS as well. */
double sw_onnx_get_number(const onnx_tensor *tensor, int64_t index);
/* Packed elements must be set in order. A float rounds as the call's attributes say, and an integer wraps. */
void sw_onnx_set_number(const onnx_call *call, const onnx_tensor *tensor, int64_t index, double value);

#endif
