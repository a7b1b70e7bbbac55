/* What TFLite Micro's own planner makes of a model. `offsets` are those of an embedded plan, or NULL. Functions answer
 * false when memory runs out. */
#ifndef SW_FORMATS_TFLITE_ARENA_HEAD_H
#define SW_FORMATS_TFLITE_ARENA_HEAD_H

#include "formats/tflite/model.h"

SW_MUST_USE bool sw_tflite_measure_tensors(sw_pool *pool, const sw_tflite_model *model, const int32_t *offsets,
                                           uint64_t *out_bytes);

/* The offsets that the tensors of a model without a plan get, scratch aside. */
SW_MUST_USE sw_status sw_tflite_plan_as_runtime(sw_pool *pool, const sw_tflite_model *model,
                                                const int32_t **out_offsets, sw_error *error);

/* The tensors together with the scratch that scratch.c expects of the kernels. */
SW_MUST_USE bool sw_tflite_estimate_head(sw_pool *pool, const sw_tflite_model *model, const int32_t *offsets,
                                         sw_tflite_kernels kernels, uint64_t *out_bytes);

#endif
