/* Writes a model again with another plan, or with none. */
#ifndef SW_FORMATS_TFLITE_WRITE_H
#define SW_FORMATS_TFLITE_WRITE_H

#include "formats/tflite/model.h"

typedef struct sw_tflite_change {
    const int32_t *offsets; /* for each tensor; NULL for no plan */
    sw_tflite_kernels kernels;
    const uint32_t *order; /* of the first subgraph's operators; NULL to keep theirs */
} sw_tflite_change;

/* The new file lies in `pool`. Fails with SW_UNSUPPORTED if the model holds something that could not be carried over.
 */
SW_MUST_USE sw_status sw_tflite_write(sw_pool *pool, const sw_tflite_model *model, const sw_tflite_change *change,
                                      const uint8_t **out_data, size_t *out_bytes, sw_error *error);

#endif
