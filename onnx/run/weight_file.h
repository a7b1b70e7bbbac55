/* Reads a weight that a recipe places in a file, and proves that it is the one that the graph was made from. */
#ifndef SW_ONNX_RUN_WEIGHT_FILE_H
#define SW_ONNX_RUN_WEIGHT_FILE_H

#include "onnx/run/recipe.h"
#include "slotwise/onnx_run.h"

typedef struct onnx_place {
    const char *tensor;
    const char *location;
    const char *path;
    uint64_t offset;
    uint64_t length;
    bool listed;
    onnx_proof proof;
    uint64_t check;
} onnx_place;

SW_MUST_USE sw_status sw_onnx_read_place(const onnx_place *place, const sw_weight_files *files, uint64_t bytes,
                                         void *out_data, sw_error *error);

#endif
