/* One test_data_set_N folder of an ONNX model, as a step. */
#ifndef SW_WORKLOAD_GOLDEN_DATA_SET_H
#define SW_WORKLOAD_GOLDEN_DATA_SET_H

#include "slotwise/onnx_run.h"
#include "workload/golden/golden.h"

typedef SW_VECTOR(sw_onnx_tensor *) sw_golden_tensors;

typedef struct sw_data_set {
    sw_golden *golden;
    const sw_onnx_model *model;
    const char *folder;
    const sw_graph *before;     /* of the set before, whose state this one may go on from; or NULL */
    sw_golden_tensors *tensors; /* takes each file's content, which the buffers point into */

    /* The results. */
    sw_onnx_prepared *prepared; /* the caller destroys it, also after a failure */
    sw_golden_buffer *buffers;  /* for each external of its graph */
} sw_data_set;

/* Reads the files and makes the graph for their shapes. An output that needs no run is compared at once. */
SW_MUST_USE sw_status sw_read_data_set(sw_data_set *set, sw_error *error);

#endif
