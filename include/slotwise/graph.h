/* A graph says what runs: buffers, tasks and the order that their byte ranges impose. builder.h makes one.
 *
 * A graph is immutable, so any thread may read it. What the accessors return lives as long as the graph.
 * They allocate nothing, unless they say so. It can be read as declared (bodies), or with every call expanded (buffers,
 * tasks, edges). */
#ifndef SLOTWISE_GRAPH_H
#define SLOTWISE_GRAPH_H

#include "slotwise/argument.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

typedef struct sw_graph sw_graph;

typedef enum sw_buffer_kind {
    SW_BUFFER_TEMP = 0, /* lives in the heap; every other kind is the caller's */
    SW_BUFFER_INPUT = 1,
    SW_BUFFER_OUTPUT = 2,
    SW_BUFFER_WEIGHT = 3,
    SW_BUFFER_STATE = 4,    /* outlives launches, and is shared by name among a slot's graphs */
    SW_BUFFER_FOLDED = 5,   /* a constant computed from weights and shapes; counts only if a task reads it */
    SW_BUFFER_PARAMETER = 6 /* in a Definition: stands for whatever each call passes */
} sw_buffer_kind;

enum {
    SW_BUFFER_PINNED = 1,      /* a temp whose heap offset is given */
    SW_BUFFER_UPPER_BOUND = 2, /* the true size depends on data; `bytes` and `shape` are the most it can be */
    SW_BUFFER_SCRATCH = 4      /* made by the builder for a scratch argument */
};

typedef struct sw_buffer {
    uint32_t struct_size;
    sw_buffer_kind kind;
    const char *name;
    uint64_t bytes;
    uint64_t alignment; /* temps: a power of two, or 0 for the plan's */
    uint64_t offset;    /* with SW_BUFFER_PINNED */
    uint32_t flags;
    uint32_t rank;
    const uint64_t *shape; /* for people and tools; planning reads only `bytes` */
    const char *dtype;     /* NULL if the buffer has no type and shape */
    /* Of a weight or a folded constant: those with one identity hold the same bytes, whatever their names, and others
     * are taken to differ. With 0 it is known by its name alone. */
    uint64_t identity;
    const char *module; /* for people: the part of the model that it belongs to, "layers.0.mlp"; may be NULL */
    /* Of a weight or a folded constant: where its bytes lie and how they are folded, for sw_onnx_read_constant. NULL if
     * the caller supplies them. */
    const void *recipe;
    uint64_t recipe_bytes;
} sw_buffer;

/* What a kernel promises about an `out` argument and the `in` arguments named by its `sources`. */
typedef enum sw_sharing {
    SW_SHARING_NONE = 0,
    SW_SHARING_OVERWRITE = 1, /* the result is right even if the output has the address of any one source */
    SW_SHARING_VIEW = 2,      /* the output is a copy of its one source; at the same address nothing is written */
    SW_SHARING_OVERLAP = 3 /* the result is right if each source that it overlaps starts `distance` or more above it */
} sw_sharing;

/* As an argument's `bytes`: from its offset to the end of the buffer. */
#define SW_WHOLE UINT64_MAX

typedef struct sw_arg {
    sw_arg_kind kind;
    uint32_t index; /* the buffer, scalar or parameter */
    uint64_t offset;
    uint64_t bytes;
    union {
        uint64_t u64;
        int64_t i64;
        int32_t i32;
        float f32;
        double f64;
        const void *blob;
        uint64_t sources; /* of an `out`: bit N stands for the task's argument N */
    } value;
    sw_sharing sharing;
    uint32_t distance; /* with SW_SHARING_OVERLAP, in bytes */
} sw_arg;

/* Runs `kernel`, or calls the Definition `call` with one argument for each of its parameters. */
typedef struct sw_task {
    uint32_t struct_size;
    uint32_t arg_count;
    const char *name;
    const char *kernel;
    const char *call;
    const sw_arg *args;
    const sw_geometry *geometry; /* may be NULL */
    const char *const *after;    /* earlier tasks of the same body; "l0/up" reaches into a call */
    uint32_t after_count;
    uint32_t reserved;
    /* Bytes that its kernel may take for itself, beyond its scratch arguments. They are reported, not planned. */
    uint64_t undeclared_workspace;
} sw_task;

/* Task `to` waits for task `from`. */
typedef struct sw_edge {
    uint32_t from;
    uint32_t to;
} sw_edge;

typedef struct sw_scalar {
    const char *name;
    sw_arg_kind type; /* SW_ARG_I32 to SW_ARG_F64 */
    uint32_t reserved;
} sw_scalar;

/* The value that a model's symbolic dimension was given. */
typedef struct sw_dim {
    const char *name;
    uint64_t value;
} sw_dim;

enum { SW_CAPABILITY_HOST_TENSOR_DATA = 1 /* building the graph reads or writes tensor values on the host */ };

#define SW_ARCH_BYTES 64

typedef struct sw_graph_properties {
    uint32_t struct_size;
    bool explicit_edges; /* only `after` orders tasks; the graph answers for its own races and uninitialised reads */
    const char *name;
    const char *target_arch; /* shorter than SW_ARCH_BYTES; NULL or "" if it names none */
    uint64_t alignment;      /* the plan's alignment when its options name none; 0 means 256 */
    const sw_dim *dims;
    uint32_t dim_count;
    /* What the graph requires of a device. A list means any one of its entries. */
    uint32_t capabilities;
    uint64_t memory_bytes;
    uint32_t threads;
    uint32_t arch_count;
    const char *const *archs;
    const char *const *runtimes;
    uint32_t runtime_count;
    uint32_t reserved;
} sw_graph_properties;

typedef struct sw_graph_info {
    sw_graph_properties properties; /* `name` and `target_arch` are never NULL here */
    uint32_t buffer_count;
    uint32_t task_count;
    uint32_t edge_count; /* all that sw_graph_predecessors lists; with joins an upper bound, capped at UINT32_MAX */
    uint32_t depth;      /* tasks on the longest chain */
    uint32_t body_count;
    uint32_t scalar_count;
    const sw_scalar *scalars;
    uint32_t kernel_count;
    uint32_t external_count;
    const char *const *kernels; /* each distinct name, in order of first use */
    const uint32_t *externals;  /* buffers a launch needs: the caller's, less weights and constants that no task uses */
    uint64_t input_bytes;
    uint64_t output_bytes;
    uint64_t weight_bytes;
    uint64_t state_bytes;
    uint64_t folded_bytes;
    /* Not 0 if the graph is known to leave out memory that a real run needs, so that its sizes are too low. */
    uint32_t undersized_count;
    const char *const *undersized; /* why, for people */
    uint32_t node_count;           /* tasks and joins */
    uint32_t node_edge_count;
} sw_graph_info;

/* The top level (body 0) or a Definition, as declared. Arguments index the body's own buffers, parameters first. */
typedef struct sw_body {
    const char *name;
    uint32_t parameter_count;
    uint32_t buffer_count;
    uint32_t task_count;
} sw_body;

SW_API void sw_graph_retain(sw_graph *graph);
/* Frees the graph with its last reference. Accepts NULL. */
SW_API void sw_graph_release(sw_graph *graph);

SW_API const sw_graph_info *sw_graph_get_info(const sw_graph *graph);

/* The expanded graph. An index out of range gives NULL. Top-level buffers keep the indices that the builder gave them.
 * An expanded task always has a kernel and no `after`; its ranges are resolved, so none is SW_WHOLE, and a scratch
 * argument's `index` is its buffer. */
SW_API const sw_buffer *sw_graph_buffer(const sw_graph *graph, uint32_t buffer);
SW_API const sw_task *sw_graph_task(const sw_graph *graph, uint32_t task);
/* The tasks that `task` waits for, directly or through joins, ascending. In a graph with joins these lists can be
 * quadratically long, so each is made when it is first asked for. That takes a lock and allocates, and gives NULL if
 * memory runs out. The nodes below never do. */
SW_API const uint32_t *sw_graph_predecessors(const sw_graph *graph, uint32_t task, uint32_t *out_count);
/* The expanded buffer of that name, or SW_NONE. */
SW_API uint32_t sw_graph_find_buffer(const sw_graph *graph, const char *name);

/* The edges as they are kept. A node is a task or a join, which runs nothing and stands between many nodes and many
 * that wait for them all. Nodes keep the tasks' order, and every edge leads to a higher one. Without joins, node N is
 * task N. A join, or a node out of range, has the task SW_NONE. */
SW_API uint32_t sw_graph_node_task(const sw_graph *graph, uint32_t node);
SW_API const uint32_t *sw_graph_node_predecessors(const sw_graph *graph, uint32_t node, uint32_t *out_count);

/* Two tasks whose ranges in `buffer` overlap, at least one of them written, and which no edges order. */
typedef struct sw_data_race {
    uint32_t buffer;     /* SW_NONE if there is no race */
    uint32_t first_task; /* in the declared order */
    uint32_t second_task;
    sw_arg_kind first_kind;
    sw_arg_kind second_kind;
    uint32_t reserved[3];
} sw_data_race;

/* Finds one data race, if there is any. Only a graph with explicit edges can have one. Allocates while it works. */
SW_API SW_MUST_USE sw_status sw_graph_find_data_race(const sw_graph *graph, sw_data_race *out_race, sw_error *error);

/* The declared graph. An index out of range gives NULL. */
SW_API const sw_body *sw_graph_body(const sw_graph *graph, uint32_t body);
SW_API const sw_buffer *sw_body_buffer(const sw_body *body, uint32_t buffer);
SW_API const sw_task *sw_body_task(const sw_body *body, uint32_t task);

/* The words of the JSON graph: "temp", "inout", "f32". NULL for a value outside the enumeration. */
SW_API const char *sw_buffer_kind_name(sw_buffer_kind kind);
SW_API const char *sw_arg_kind_name(sw_arg_kind kind);

SW_END_DECLS

#endif
