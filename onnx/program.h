/* A model with its bindings applied: a flat list of steps on values of known shape, with every function call and
 * subgraph laid out in line. lower/ makes it, and emit.c turns it into a graph. One thread at a time. */
#ifndef SW_ONNX_PROGRAM_H
#define SW_ONNX_PROGRAM_H

#include "onnx/extent.h"
#include "onnx/model.h"
#include "onnx/operators/table.h"

/* One call of a local function. Its steps lie together. */
typedef struct onnx_invocation {
    struct onnx_invocation *parent; /* NULL for the main graph */
    const onnx_node *node;
    const char *path; /* the labels of the calls that lead here, each followed by a slash */
    uint32_t depth;   /* 1 for a call in the main graph */
} onnx_invocation;

/* What the elements of a value take from the sample inputs. Each level includes those before it. */
typedef enum onnx_reliance {
    RELIES_ON_NOTHING,
    RELIES_ON_STEERING, /* integers and booleans, such as a length or a switch */
    RELIES_ON_DATA      /* floats, and what a network computes from any sample */
} onnx_reliance;

typedef struct onnx_value {
    onnx_tensor tensor;         /* the most it can be; `data` is NULL until it is computed */
    const onnx_extent *extents; /* one for each axis */
    const char *name;
    sw_buffer_kind kind;
    bool bounded;     /* some extent is not exact */
    bool constant;    /* an initializer, or folded */
    bool pinned;      /* named by the main graph, so no other value may take the name */
    bool superseded;  /* folded, but tasks read a temp in its place, so it has no buffer */
    uint8_t reliance; /* an onnx_reliance */
    /* Sequences, optionals and maps exist only while lowering; their items are the tensors that steps read. */
    onnx_form form;
    uint32_t item_count;
    uint32_t rehomed_from; /* one more than the serial from which its items were last given its `home` */
    struct onnx_value **items;

    struct onnx_step *producer;        /* NULL for an input or an initializer */
    const onnx_stored *stored;         /* where the file holds its elements, if it does */
    const struct onnx_value *obstacle; /* NULL if it can be computed; else the value, maybe itself, that prevents it */
    const struct onnx_value *sample;   /* the input that accounts for `reliance` */
    const onnx_extent *estimate;       /* of each element, once asked for */
    union {
        const onnx_extent *blind_estimate; /* the same without the samples, if it relies on them */
        uint64_t identity;                 /* of a constant, which relies on none; 0 unless a task needs its bytes */
    };
    struct onnx_value *storage; /* itself, or the result of an If or Loop that it is kept in */
    onnx_invocation *home;      /* the call that it does not outlive */
    uint32_t serial;            /* counts up as values are made */
    uint32_t buffer;            /* its top-level buffer once emitted, or SW_NONE */
} onnx_value;

typedef struct onnx_step {
    const onnx_node *node;
    const onnx_operator *op; /* NULL if the shapes were taken from the file */
    onnx_attributes attributes;
    int64_t opset;
    onnx_value **inputs; /* an entry is NULL where an optional one is left out */
    onnx_value **outputs;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t copy_of;       /* the input whose bytes output 0 repeats, or SW_NONE */
    bool folded;            /* else it is a task */
    bool postponed;         /* widens a weight for the next task, and should not start before the one before it */
    bool closes;            /* ends the branch or loop body that `gate` opened, and waits for all of it */
    bool updates;           /* reads its outputs as well */
    struct onnx_step *gate; /* opens the branch or loop body that it lies in; may be NULL */
    onnx_invocation *invocation;
    const char *task_name; /* once emitted */
} onnx_step;

/* Counts through the inputs and then the outputs. */
static inline onnx_value *onnx_operand(const onnx_step *step, uint32_t index) {
    return index < step->input_count ? step->inputs[index] : step->outputs[index - step->input_count];
}

/* The value whose buffer it lies in. */
static inline onnx_value *onnx_holder(onnx_value *value) {
    while (value->storage != value) {
        value = value->storage;
    }
    return value;
}

typedef SW_VECTOR(onnx_value *) onnx_values;

enum { ONNX_RECENT_SHAPES = 1024 };

typedef enum onnx_purpose {
    FOR_SIZING,     /* sizes hold for any data, so samples only steer */
    FOR_THE_SAMPLE, /* sizes hold for the sample inputs, and stand in where the others have no bound */
    FOR_RUNNING     /* the same, and nothing is left out or merely promised */
} onnx_purpose;

/* Held back until lowering ends, since an attempt that is undone takes its notes with it. */
typedef struct onnx_note {
    const char *text;
    bool undersized; /* a reason why the sizes may be too low; else only a warning */
} onnx_note;

typedef struct onnx_program {
    sw_pool pool;
    const sw_onnx_model *model;
    sw_bindings bindings; /* borrowed while lowering */
    onnx_values inputs;
    onnx_values weights;
    onnx_values outputs; /* in the graph's order, with a sequence's items in its place; one may be an input or weight */
    SW_VECTOR(onnx_step *) steps;
    SW_VECTOR(sw_dim) dims; /* the values of symbolic dimensions; those of the inputs come first */
    uint32_t input_dim_count;
    sw_table dim_indices;
    sw_table unreliable_dims; /* names that stand for more than one length */
    SW_VECTOR(onnx_note) notes;
    bool sampled;               /* every size was taken from the samples */
    SW_VECTOR(sw_file *) files; /* of the sample inputs */
    /* What folding may still spend. UINT64_MAX lifts a limit, for a caller that runs the model. */
    uint64_t bytes_left;
    uint64_t work_left;
    bool runs;              /* its tasks get scratch and a blob, which sizing leaves out */
    const char *unreadable; /* the latest constant whose recipe lacks its data */

    /* For lower/ alone. */
    onnx_purpose purpose;
    bool blind;                         /* the samples are hidden from the node at hand, since it has a bound */
    bool withheld;                      /* a sample could have settled something that was left open */
    bool refuted;                       /* the latest failure shows that its node cannot run at these shapes */
    bool guessed_rank;                  /* some tensor's count of axes depends on data */
    const onnx_node *top_node;          /* of the main graph, being lowered */
    const onnx_value *latest_sample;    /* the input that a shape last relied on */
    struct onnx_sample_run *sample_run; /* made on demand when sizing; being filled for the sample */
    onnx_value **initializers;          /* by ordinal */
    onnx_step *gate;
    onnx_invocation *invocation;
    uint32_t depth;
    uint32_t loop_depth;
    uint64_t loop_nodes;
    uint64_t loop_operands;
    uint64_t sequence_items;
    uint64_t listed_numbers;          /* in long attributes */
    uint64_t taken;                   /* bytes counted against SW_MAX_ONNX_STRUCTURE_BYTES */
    const onnx_value **recent_shapes; /* ONNX_RECENT_SHAPES values, by the hash of their extents */
    uint64_t shape_axes;
    uint32_t value_count;
    uint64_t symbol_count;
    uint32_t disagreements; /* with declared shapes */
} onnx_program;

/* Fills `*out_program`, which the caller releases whether or not this fails. The model must outlive it. */
SW_MUST_USE sw_status sw_onnx_lower(const sw_onnx_model *model, const sw_bindings *bindings, onnx_purpose purpose,
                                    onnx_program *out_program, sw_error *error);
void sw_onnx_release_program(onnx_program *program);

/* Gives `value->tensor.data` its elements, by evaluating just the steps that it depends on. */
SW_MUST_USE sw_status sw_onnx_compute(onnx_program *program, onnx_value *value, sw_error *error);

/* The step as `evaluate` sees it. Its tensors are one block of the pool, at `out_call->inputs`. */
SW_MUST_USE bool sw_onnx_step_call(sw_pool *pool, const onnx_step *step, onnx_call *out_call);

/* Whether the step needs the input's elements, rather than its shape or type alone. */
bool sw_onnx_step_reads(const onnx_step *step, uint32_t input);

/* Puts the node, its operator and its opset before the message. */
void sw_onnx_blame(const onnx_node *node, sw_error *error);

/* Builds the graph, and sets each value's `buffer`. Once for each program. */
SW_MUST_USE sw_status sw_onnx_emit(onnx_program *program, sw_graph **out_graph, sw_error *error);
/* The same for a program that was lowered to run, unless some of its operators cannot. */
SW_MUST_USE sw_status sw_onnx_emit_to_run(onnx_program *program, sw_graph **out_graph, sw_error *error);

/* Sets a task's kernel and arguments. `buffers` has the buffer of each input and then of each output, or SW_NONE. What
 * the task points to lies in the pool. False when memory runs out. */
SW_MUST_USE bool sw_onnx_fill_task(sw_pool *pool, const onnx_step *step, const uint32_t *buffers, bool runs,
                                   sw_task *task);

/* About what the usual kernel of the step's operator takes beyond its operands; 0 if that is little. */
uint64_t sw_onnx_undeclared_workspace(const onnx_step *step);

/* Whether all that the step does is repeat an input's bytes, which takes no `evaluate`. */
bool sw_onnx_step_only_copies(const onnx_step *step);

#endif
