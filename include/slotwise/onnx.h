/* ONNX models as graphs (library slotwise_onnx).
 *
 *     sw_onnx_open("model.onnx", NULL, &model, &error);
 *     sw_bindings bindings = {.struct_size = sizeof bindings, .dims = &(sw_dim){"batch", 8}, .dim_count = 1};
 *     sw_onnx_graph(model, &bindings, &graph, &error);
 *
 * A large initializer is read only if a shape depends on it. The model keeps its file open. If that is overwritten or
 * truncated, each later call that makes a graph or reads a weight fails with SW_IO_ERROR. */
#ifndef SLOTWISE_ONNX_H
#define SLOTWISE_ONNX_H

#include "slotwise/allocator.h"
#include "slotwise/bindings.h"

SW_BEGIN_DECLS

typedef struct sw_onnx_model sw_onnx_model;

enum {
    /* For sw_onnx_open_memory: `data` starts an unmodified mapping of a file. Pages that the reader has passed are then
     * given back to the system, so that resident memory stays small however large the weights are. */
    SW_ONNX_MAPPED = 1
};

typedef struct sw_onnx_options {
    uint32_t struct_size;
    uint32_t flags;
    const sw_allocator *allocator;
    sw_warnings warnings; /* for this call and every later one on the model */
} sw_onnx_options;

/* Whether the bytes start as an ONNX model does. */
SW_API bool sw_onnx_recognise(const void *data, size_t bytes);

/* The caller closes the model, which is immutable, so any threads may share it. `options` may be NULL. Fails with
 * SW_IO_ERROR, with SW_CORRUPT if the bytes are no whole model, with SW_INVALID_ARGUMENT on a name that is undefined or
 * defined twice and on a cycle, and with SW_LIMIT_EXCEEDED naming a limit of slotwise/limits.h. */
SW_API SW_MUST_USE sw_status sw_onnx_open(const char *path, const sw_onnx_options *options, sw_onnx_model **out_model,
                                          sw_error *error);
/* The same on bytes. `data` must outlive the model. `path` names it and locates its external data; it may be NULL. */
SW_API SW_MUST_USE sw_status sw_onnx_open_memory(const void *data, size_t bytes, const char *path,
                                                 const sw_onnx_options *options, sw_onnx_model **out_model,
                                                 sw_error *error);
/* Accepts NULL. Graphs made from the model are not affected. */
SW_API void sw_onnx_close(sw_onnx_model *model);

/* For models that will share a slot: finds the weights that they store alike, under any names, so that their graphs
 * give those one identity. Without it, a large weight is the same as another only if both lie in one place of one file.
 * Reads the start of each weight that has a rival of its size, and the rest only where the starts are equal. No other
 * thread may use the models meanwhile, and graphs that were made before are not affected. */
SW_API SW_MUST_USE sw_status sw_onnx_match_weights(sw_onnx_model *const *models, size_t count, sw_error *error);

/* The names that a binding can give a value: the symbolic dimensions of the inputs. They live with the model. */
SW_API const char *const *sw_onnx_dim_names(const sw_onnx_model *model, uint32_t *out_count);
/* The inputs that have no initializer, in the file's order. */
SW_API const char *const *sw_onnx_input_names(const sw_onnx_model *model, uint32_t *out_count);
SW_API const char *const *sw_onnx_output_names(const sw_onnx_model *model, uint32_t *out_count);

/* Whether a bound of this name would apply to a node, in any graph or function of the model. */
SW_API bool sw_onnx_has_node(const sw_onnx_model *model, const char *name);

/* Infers every shape, folds what depends only on constants and shapes, and makes one task of every other node. A
 * size that has no bound and is taken from a sample's data marks the graph as undersized (sw_graph_info). The
 * caller releases the graph. `bindings` may be NULL; an entry that the model has no use for is ignored, so that one
 * set can serve several models. Any thread. Fails with SW_INVALID_ARGUMENT naming a dimension that is still free, and
 * with SW_UNSUPPORTED naming an operator that cannot be sized, its node and its opset. */
SW_API SW_MUST_USE sw_status sw_onnx_graph(const sw_onnx_model *model, const sw_bindings *bindings,
                                           sw_graph **out_graph, sw_error *error);

SW_END_DECLS

#endif
