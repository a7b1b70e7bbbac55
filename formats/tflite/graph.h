/* A TFLite model as a graph. Buffer N is tensor N, and the tasks follow the model's steps. */
#ifndef SW_FORMATS_TFLITE_GRAPH_H
#define SW_FORMATS_TFLITE_GRAPH_H

#include "formats/tflite/model.h"

/* While a kernel runs, tensors stay low enough for its scratch to fit above them within the head. All zeros for none.
 */
typedef struct sw_tflite_room {
    uint64_t tensor_bytes; /* the heap that is hoped for */
    uint64_t head_bytes;
} sw_tflite_room;

typedef struct sw_tflite_graph_request {
    const char *name;
    sw_tflite_kernels kernels;
    /* An embedded plan, or NULL. Its offsets become pins, and as they hold for one order, each task follows the last.
     * Without one, task N is step N. */
    const int32_t *offsets;
    const sw_allocator *allocator;
    sw_tflite_room room; /* kept free by pinned buffers, which follow the tensors */
} sw_tflite_graph_request;

SW_MUST_USE sw_status sw_tflite_graph(const sw_tflite_model *model, const sw_tflite_graph_request *request,
                                      sw_graph **out_graph, sw_error *error);

#endif
