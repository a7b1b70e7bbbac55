/* Bindings fix what a source leaves free, so that it becomes one graph. They belong to no one format: a source takes
 * the names that it has, and ignores the rest. */
#ifndef SLOTWISE_BINDINGS_H
#define SLOTWISE_BINDINGS_H

#include "slotwise/graph.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

/* The whole shape of one of a model's inputs. */
typedef struct sw_input_shape {
    const char *name;
    const uint64_t *dims;
    uint32_t rank;
    uint32_t reserved;
} sw_input_shape;

/* An output that is the next value of an input, so that the two are one state buffer under the input's name. Each name
 * may hold one `*`, which stands for the same text on both sides. If the output is longer along one axis, the state
 * keeps its last entries. */
typedef struct sw_state_pair {
    const char *input;
    const char *output;
} sw_state_pair;

/* For sw_bindings.kernels: those of slotwise/onnx_run.h. slotwise/tflite.h names others. */
#define SW_KERNELS_BUILTIN "builtin"

enum {
    /* Refuse, with SW_INVALID_ARGUMENT, dimensions that can be sized but that the model cannot run, such as a context
     * longer than its table of positions. */
    SW_BINDINGS_MUST_RUN = 1,
    /* Read every constant, so that its identity follows from its bytes and not from where they lie. For a graph that
     * will be stored, and so outlive its file. */
    SW_BINDINGS_READ_CONSTANTS = 2,
    /* Make state of the pairs in `state` alone, and not also of each cache that an operator updates in place. */
    SW_BINDINGS_NO_DEFAULT_STATE = 4,
    /* For a source that lacks a plan (sw_source_lacks_plan): pin its buffers where its own runtime would put them. */
    SW_BINDINGS_RUNTIMES_PLAN = 8
};

typedef struct sw_bindings {
    uint32_t struct_size;
    uint32_t dim_count;
    const sw_dim *dims;
    const sw_input_shape *shapes;
    uint32_t shape_count;
    uint32_t bound_count;
    const char *inputs_directory; /* of input_N.pb files that give shapes, and the values that steer them; or NULL */
    /* The caller's promises about what depends on data. Each names a node or one of its outputs, and gives the most
     * that its open lengths, or a Loop's trips, can be. */
    const sw_dim *bounds;
    sw_speller speller; /* words these fields in messages */
    uint32_t flags;
    uint32_t state_count;
    const sw_state_pair *state;
    /* Whose kernels will run, so that the graph has their workspace and arguments. With NULL nothing is assumed. */
    const char *kernels;
} sw_bindings;

/* What the name in a binding refers to. */
typedef enum sw_name_kind {
    SW_NAME_DIM = 0,         /* in `dims` */
    SW_NAME_INPUT = 1,       /* in `shapes` */
    SW_NAME_NODE = 2,        /* in `bounds` */
    SW_NAME_DERIVED_DIM = 3, /* a dimension that needs no binding, as its name is a formula such as "past + seq" */
    SW_NAME_OUTPUT = 4,      /* in `state`, beside an input */
    SW_NAME_KERNELS = 5      /* in `kernels` */
} sw_name_kind;

SW_END_DECLS

#endif
