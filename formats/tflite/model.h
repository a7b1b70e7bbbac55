/* A .tflite file, checked and taken apart. Tensors are numbered through all subgraphs, as an embedded plan has them. */
#ifndef SW_FORMATS_TFLITE_MODEL_H
#define SW_FORMATS_TFLITE_MODEL_H

#include "base/error.h"
#include "base/pool.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/schema.h"
#include "slotwise/graph.h"

/* Beside the plan, Slotwise stores "<kernels> <hash of the plan>" under this name. */
#define SW_TFLITE_RULE_NAME "SlotwiseKernels"

/* As an offset: the runtime is left to place the tensor. */
#define SW_TFLITE_ONLINE (-1)

typedef enum sw_tflite_kernels {
    SW_TFLITE_ANY_KERNELS,
    SW_TFLITE_REFERENCE,
    SW_TFLITE_CMSIS_NN,
    SW_TFLITE_KERNELS_COUNT
} sw_tflite_kernels;

typedef struct sw_tflite_operands {
    uint32_t *items; /* tensors; SW_NONE stands for one that is left out */
    uint32_t count;
} sw_tflite_operands;

typedef enum sw_tflite_role { SW_TFLITE_ACTIVATION, SW_TFLITE_CONSTANT, SW_TFLITE_VARIABLE } sw_tflite_role;

typedef struct sw_tflite_tensor {
    sw_flat_vector name;
    const uint64_t *shape;
    uint32_t rank;
    uint32_t type;
    uint64_t bytes;
    sw_tflite_role role;
    uint32_t data_at; /* of a constant */
    /* From the schedule. */
    bool used;
    bool read_first;      /* before anything writes it */
    bool left_to_runtime; /* an offset could be wrong for it */
} sw_tflite_tensor;

/* Whether Slotwise gives it an offset. Accepts NULL. */
static inline bool sw_tflite_is_planned(const sw_tflite_tensor *tensor) {
    return tensor != NULL && tensor->role == SW_TFLITE_ACTIVATION && tensor->bytes > 0 && !tensor->left_to_runtime;
}

typedef struct sw_tflite_window {
    uint32_t padding;
    uint32_t strides[2]; /* the height's, then the width's */
    uint32_t filter[2];  /* of pooling */
    uint32_t multiplier; /* of a depthwise convolution */
    bool plain;          /* the options are there, and have no dilation */
} sw_tflite_window;

typedef struct sw_tflite_operator {
    uint32_t code;
    uint32_t table_at;
    sw_flat_vector custom_name;
    sw_tflite_operands inputs;
    sw_tflite_operands outputs;
    uint32_t callees[2]; /* subgraphs, or SW_NONE */
    sw_tflite_window window;
    bool is_ethos_u; /* a whole network that Vela compiled, and whose memory it planned */
} sw_tflite_operator;

typedef struct sw_tflite_subgraph {
    sw_tflite_operands inputs;
    sw_tflite_operands outputs;
    sw_tflite_operator *operators;
    sw_flat_vector operator_tables;
    uint32_t first_tensor;
    uint32_t tensor_count;
    bool runs; /* it is the first, or one that runs calls it */
} sw_tflite_subgraph;

typedef enum sw_tflite_step_kind {
    SW_TFLITE_ENTER, /* a subgraph's inputs are written */
    SW_TFLITE_RUN,
    SW_TFLITE_RETURN, /* an operator goes on after the subgraphs that it calls */
    SW_TFLITE_LEAVE   /* a subgraph's outputs are read */
} sw_tflite_step_kind;

typedef struct sw_tflite_step {
    sw_tflite_step_kind kind;
    uint32_t subgraph;
    const sw_tflite_operator *op; /* NULL on entering and leaving */
    sw_tflite_operands reads;
    sw_tflite_operands writes;
    int32_t time; /* as the runtime's planner counts it */
} sw_tflite_step;

typedef struct sw_tflite_model {
    sw_flatbuffer file;
    sw_flat_table root;
    sw_flat_vector buffers;
    sw_flat_vector metadata;
    sw_tflite_subgraph *subgraphs;
    uint32_t subgraph_count;
    SW_VECTOR(sw_tflite_tensor) tensors;
    SW_VECTOR(sw_tflite_step) steps; /* the first subgraph, with every call followed */
    bool has_file_offsets;           /* something is stored by its position in the file */

    bool has_plan;
    sw_flat_vector plan; /* in bytes, and not checked yet */
    bool has_rule;
    bool plan_is_ours; /* it is the one that the rule was written with */
    sw_tflite_kernels plan_kernels;
} sw_tflite_model;

/* model.c. The model lies in `pool`, with a copy of `data`. */
SW_MUST_USE sw_status sw_tflite_parse(sw_pool *pool, const void *data, size_t bytes, sw_tflite_model *out_model,
                                      sw_error *error);

/* schedule.c */
SW_MUST_USE sw_status sw_tflite_schedule(sw_pool *pool, sw_tflite_model *model, sw_error *error);

/* metadata.c */

typedef struct sw_tflite_rule {
    char text[48];
} sw_tflite_rule;

SW_MUST_USE sw_status sw_tflite_find_plan(sw_tflite_model *model, sw_error *error);
/* Whether the entry is a plan, or the rule beside one. */
bool sw_tflite_is_plan_entry(sw_flatbuffer *file, sw_flat_table entry);
sw_tflite_rule sw_tflite_rule_for(sw_tflite_kernels kernels, const void *plan, size_t plan_bytes);
/* One offset for each tensor, in `pool`; NULL if the model has no plan. Fails with SW_UNSAFE_PLAN if that is malformed.
 */
SW_MUST_USE sw_status sw_tflite_read_plan(sw_pool *pool, const sw_tflite_model *model, const int32_t **out_offsets,
                                          sw_error *error);

#endif
