/* What is known of TFLite Micro's kernels. docs/guides/tflite.md names the versions, and has the rules as a table. */
#ifndef SW_FORMATS_TFLITE_KERNELS_H
#define SW_FORMATS_TFLITE_KERNELS_H

#include "formats/tflite/model.h"

/* With Helium, CMSIS-NN computes four pixels at a time, and sweeps a depthwise input once for each block of channels.
 */
enum { CMSIS_PIXELS = 4, CMSIS_CHANNEL_BLOCK = 124 };

/* overlap_rules.c */

extern const char *const sw_tflite_kernels_names[SW_TFLITE_KERNELS_COUNT];

/* SW_TFLITE_ANY_KERNELS for NULL, and for a name that is not one of TFLite Micro's. */
sw_tflite_kernels sw_tflite_kernels_named(const char *name);
bool sw_tflite_knows_kernels(const char *name);

/* About an operator's only output. */
typedef struct sw_tflite_promise {
    sw_sharing sharing;
    uint32_t inputs; /* bit N stands for its input N */
    uint32_t distance;
} sw_tflite_promise;

sw_tflite_promise sw_tflite_promise_of(const sw_tflite_model *model, const sw_tflite_operator *op,
                                       sw_tflite_kernels kernels);

/* scratch.c */

enum { SW_TFLITE_MOST_SCRATCH = 4 };

/* An estimate of the buffers that the kernel asks the arena for while it runs. Those that it lacks have 0 bytes. */
typedef struct sw_tflite_scratch {
    uint64_t bytes[SW_TFLITE_MOST_SCRATCH];
} sw_tflite_scratch;

sw_tflite_scratch sw_tflite_scratch_of(const sw_tflite_model *model, const sw_tflite_operator *op,
                                       sw_tflite_kernels kernels);

/* NULL if the operator has none at that position. */
static inline const sw_tflite_tensor *sw_tflite_operand(const sw_tflite_model *model, sw_tflite_operands operands,
                                                        uint32_t index) {
    return index < operands.count && operands.items[index] != SW_NONE ? &model->tensors.items[operands.items[index]]
                                                                      : NULL;
}

#endif
