/* A model as its file declares it, with every name resolved. Immutable once it is open. */
#ifndef SW_ONNX_MODEL_H
#define SW_ONNX_MODEL_H

#include <limits.h>

#include "base/file.h"
#include "base/table.h"
#include "onnx/tensor.h"
#include "slotwise/onnx.h"

/* The newest version of the standard domain that the operator table follows. */
enum { ONNX_NEWEST_OPSET = 29 };

typedef struct onnx_bytes {
    const uint8_t *data;
    size_t size;
} onnx_bytes;

/* A TensorProto whose elements have not been read. */
typedef struct onnx_stored {
    const char *name;
    onnx_tensor tensor; /* without data */
    onnx_bytes message;
    onnx_bytes raw;       /* its raw data within the message; else empty */
    const sw_file *file;  /* the partial file that those two lie in; NULL if they are in memory */
    const char *location; /* of external data; else NULL */
    uint64_t offset;      /* it and the length are UINT64_MAX if the file gives no count */
    uint64_t length;      /* as the file states it; 0 if it does not */
    uint64_t position;    /* of its message in the model's file */
    uint64_t content;     /* the identity of its bytes once they have been read; else 0. Atomic */
    bool matched;         /* another model stores the same bytes elsewhere, so it is known by `content` */
    bool sparse;
    uint32_t slot;    /* of an initializer */
    uint32_t ordinal; /* among all the model's initializers */
} onnx_stored;

typedef enum onnx_form {
    ONNX_FORM_TENSOR,
    ONNX_FORM_SEQUENCE,
    ONNX_FORM_OPTIONAL,
    ONNX_FORM_MAP,
    ONNX_FORM_OTHER
} onnx_form;

typedef struct onnx_declared_dim {
    int64_t value;    /* negative if it is free */
    const char *name; /* NULL if it has none */
} onnx_declared_dim;

/* A ValueInfoProto: what the file says of a value. */
typedef struct onnx_declared {
    const char *name;
    onnx_form form;
    onnx_type type; /* of a map: that of its values */
    bool has_shape;
    uint32_t rank;
    onnx_declared_dim *dims;
    uint32_t slot; /* of a graph's input or output */
} onnx_declared;

/* A node's input or output. Slots number the values of the main graph or of one function, subgraphs included. */
typedef struct onnx_port {
    const char *name;
    uint32_t slot;                 /* SW_NONE if it is left out */
    const onnx_declared *declared; /* of an output; may be NULL */
} onnx_port;

typedef struct onnx_node {
    const char *name; /* its own, or else that of its first output */
    const char *op_type;
    const char *domain; /* "" for the standard one */
    const char *overload;
    const char *module; /* of the source program, if the exporter recorded it; else NULL */
    onnx_port *inputs;
    onnx_port *outputs;
    uint32_t input_count;
    uint32_t output_count;
    onnx_attributes attributes;
    int64_t opset; /* 0 if the domain is not imported */
    /* At most one is set; neither, if the operator is unknown. */
    const struct onnx_operator *op;
    struct onnx_function *function;
} onnx_node;

typedef struct onnx_graph {
    const char *name;
    onnx_node *nodes; /* each after those it reads from */
    onnx_stored *initializers;
    onnx_declared *inputs; /* less those that have an initializer */
    onnx_declared *outputs;
    onnx_declared *value_infos;
    uint32_t node_count;
    uint32_t initializer_count;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t value_info_count;
} onnx_graph;

typedef struct onnx_import {
    const char *domain;
    int64_t version;
} onnx_import;

/* A local function, or the main graph. */
typedef struct onnx_function {
    onnx_graph body;
    const char *domain;
    const char *overload;
    onnx_attributes defaults;
    onnx_import *imports;
    uint32_t import_count;
    uint32_t slot_count;
} onnx_function;

struct sw_onnx_model {
    sw_pool pool;
    sw_file file;
    const char *path;                   /* may be NULL */
    uint64_t identity;                  /* of its file */
    bool mapped;                        /* its bytes are the caller's mapping of a file */
    struct onnx_data_files *data_files; /* NULL if it has no external data */
    bool classical;                     /* it has an ai.onnx.ml node, whose labels may be strings and maps */
    sw_warnings warnings;
    onnx_function main;
    onnx_function *functions;
    uint32_t function_count;
    uint32_t initializer_count; /* in all graphs */
    SW_VECTOR(const char *) dim_names;
    const char **input_names;
    const char **output_names;
};

/* The steps of opening: decode its file, which the model goes on pointing into; resolve the names; refuse functions
 * that recurse, or that expand past a limit. */
SW_MUST_USE sw_status sw_onnx_parse(sw_onnx_model *model, sw_error *error);
SW_MUST_USE sw_status sw_onnx_link(sw_onnx_model *model, sw_error *error);
SW_MUST_USE sw_status sw_onnx_check_expansion(const sw_onnx_model *model, sw_error *error);

/* Decodes a file that holds one TensorProto. The result points into the file and the pool. */
SW_MUST_USE sw_status sw_onnx_parse_tensor(sw_pool *pool, sw_file *file, onnx_stored *out_stored, sw_error *error);

/* Copies the tensor's `tensor.bytes` bytes to `out_data`. External data must lie in the folder of `model`, which
 * may be NULL. Fails if the file that holds them has changed since it was opened. Any thread. */
SW_MUST_USE sw_status sw_onnx_read_stored(const onnx_stored *stored, const sw_onnx_model *model, void *out_data,
                                          sw_error *error);

/* The same for some of them, where the tensor is dense, and external or raw. */
SW_MUST_USE sw_status sw_onnx_read_part(const onnx_stored *stored, const sw_onnx_model *model, uint64_t start,
                                        uint64_t bytes, void *out_data, sw_error *error);

/* Writes the whole path of the file that holds the tensor, once it has seen that the bytes could be read from it. */
SW_MUST_USE sw_status sw_onnx_find_stored(const onnx_stored *stored, const sw_onnx_model *model,
                                          char out_path[PATH_MAX], sw_error *error);

/* Puts the path, which may be NULL, before a message that does not start with it. Answers `status`. */
sw_status sw_onnx_name_file(const char *path, sw_status status, sw_error *error);

/* What messages and tasks call the node. */
static inline const char *sw_onnx_node_label(const onnx_node *node) {
    return node->name;
}

/* Whether the node or one of its outputs has the name. */
bool sw_onnx_node_answers_to(const onnx_node *node, const char *name);

#endif
