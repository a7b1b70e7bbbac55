/* What the parts of lowering share. */
#ifndef SW_ONNX_LOWER_LOWER_H
#define SW_ONNX_LOWER_LOWER_H

#include "base/checked.h"
#include "base/error.h"
#include "onnx/program.h"

/* The main graph, or one call of a function. */
typedef struct onnx_frame {
    onnx_value **slots;
    onnx_attributes arguments;
    onnx_attributes defaults;
} onnx_frame;

/* A node being lowered, with its inputs looked up and its attribute references resolved. */
typedef struct onnx_expansion {
    onnx_program *program;
    onnx_frame *frame;
    const onnx_node *node;
    onnx_attributes attributes;
    onnx_value **inputs; /* as many as the node has, with NULL for those left out */
    onnx_value **outputs;
    sw_error *error;
} onnx_expansion;

/* A field of sw_bindings, for a message. Use it within its statement. */
#define SPELL(program, field, name, value) (sw_spell(&(program)->bindings.speller, field, name, value).text)

/* values.c */

/* Counts memory that lives with the program against SW_MAX_ONNX_STRUCTURE_BYTES. */
SW_MUST_USE sw_status sw_lower_charge(onnx_program *program, size_t count, size_t item_bytes, sw_error *error);
/* Zeroed memory that is so counted. */
SW_MUST_USE sw_status sw_lower_allocate(onnx_program *program, size_t count, size_t item_bytes, void *out_pointer,
                                        sw_error *error);
#define LOWER_NEW(program, pointer, count, error)                                                                      \
    sw_lower_allocate(program, count, sizeof *(pointer), &(pointer), error)

SW_MUST_USE sw_status sw_lower_refuse_type(const char *name, onnx_type type, sw_error *error);
/* A temp that nothing produces yet. Extents without a symbol are given one, in place. A classical model's strings
 * have a shape and no bytes. */
SW_MUST_USE sw_status sw_lower_tensor(onnx_program *program, const char *name, onnx_type type, uint32_t rank,
                                      onnx_extent *extents, onnx_value **out_value, sw_error *error);
/* Appends a step of the node, which has room for its operands and is a task until told otherwise. */
SW_MUST_USE sw_status sw_lower_step(const onnx_expansion *at, uint32_t input_count, uint32_t output_count,
                                    onnx_step **out_step);

/* A folded scalar of a type in ONNX_NUMBERS. */
SW_MUST_USE sw_status sw_lower_constant(const onnx_expansion *at, const char *name, onnx_type type, int64_t number,
                                        onnx_value **out_value);
/* A task of the node that reads the tensors and writes one of the given shape, whose elements are not known. */
SW_MUST_USE sw_status sw_lower_task(const onnx_expansion *at, onnx_value *const *inputs, uint32_t input_count,
                                    onnx_type type, uint32_t rank, onnx_extent *extents, onnx_value **out_value);
/* A sequence or an optional with room for its items. */
SW_MUST_USE sw_status sw_lower_container(const onnx_expansion *at, onnx_form form, uint64_t item_count,
                                         onnx_value **out_value);

/* A map, or a sequence of them, with values of that type. It has no buffer, and a note says so. */
SW_MUST_USE sw_status sw_lower_map(onnx_program *program, const char *name, onnx_type type, onnx_value **out_value,
                                   sw_error *error);

/* The user's bound for the node, or INT64_MAX. */
int64_t sw_lower_bound(const onnx_program *program, const onnx_node *node);
/* Gives `status`, a failure which shows that the node cannot run at these shapes. */
static inline sw_status lower_refute(onnx_program *program, sw_status status) {
    program->refuted = status == SW_INVALID_ARGUMENT;
    return status;
}

/* Fails, and shows the user how to give what is missing. `cause` is a value that could not be computed, or NULL. */
SW_MUST_USE sw_status sw_lower_ask(const onnx_program *program, const onnx_node *node, const char *what,
                                   const onnx_value *cause, sw_error *error);

typedef struct onnx_shape_text {
    char text[200];
} onnx_shape_text;

/* "[2, <=7]" */
onnx_shape_text sw_lower_describe(uint32_t rank, const onnx_extent *extents);
#define DESCRIBE(value) (sw_lower_describe((value)->tensor.rank, (value)->extents).text)

/* notes.c */

SW_MUST_USE sw_status sw_lower_note(onnx_program *program, bool undersized, sw_error *error, const char *format, ...)
    SW_PRINTF(4, 5);
/* Notes what the finished steps leave unchecked or uncounted, drops repeats, and passes all on as warnings. */
SW_MUST_USE sw_status sw_lower_publish_notes(onnx_program *program, sw_error *error);

/* How far lowering had come, so that an attempt can be undone. */
typedef struct onnx_checkpoint {
    size_t steps;
    size_t notes;
} onnx_checkpoint;

static inline onnx_checkpoint lower_checkpoint(const onnx_program *program) {
    return (onnx_checkpoint){program->steps.count, program->notes.count};
}

static inline void lower_undo(onnx_program *program, onnx_checkpoint to) {
    program->steps.count = to.steps;
    program->notes.count = to.notes;
}

/* samples.c */

/* Whether shapes may use the value's elements. */
static inline bool lower_knows(const onnx_program *program, const onnx_value *value) {
    onnx_reliance trusted = program->blind                   ? RELIES_ON_NOTHING
                            : program->purpose == FOR_SIZING ? RELIES_ON_STEERING
                                                             : RELIES_ON_DATA;
    return value->obstacle == NULL && value->reliance <= trusted;
}

/* The same for an operand that an operator takes as floats, where a sample input itself steers too. */
bool sw_lower_knows_operand(const onnx_program *program, const onnx_value *value);
/* Sets `blind` for a node with that bound. The caller clears it before any other node is lowered. */
void sw_lower_heed_bound(onnx_program *program, int64_t bound);
/* Gives the step's outputs their `reliance` and `sample`. */
void sw_lower_inherit_reliance(onnx_step *step);
/* Computes a value that is known. Unless the model is to run, one that takes too much work from a sample is left open.
 */
SW_MUST_USE sw_status sw_lower_compute_known(onnx_program *program, onnx_value *value, bool *out_computed,
                                             sw_error *error);

/* sample_run.c. `output` is SW_NONE for a Loop's trips, which count as one axis. */

/* Keeps the extents, if the program is for the sample. */
SW_MUST_USE sw_status sw_lower_record(onnx_program *program, const onnx_node *node, uint32_t output, uint32_t rank,
                                      const onnx_extent *extents, sw_error *error);
/* Limits the extents that have no bound to what the samples give, and notes that. Does nothing if they cannot say. */
SW_MUST_USE sw_status sw_lower_bound_by_sample(onnx_program *program, const onnx_node *node, uint32_t output,
                                               uint32_t rank, onnx_extent *extents, sw_error *error);
/* After sizing has failed for want of values: if the model can be sized for the samples, the program becomes that one.
 * Answers `failure` otherwise. */
SW_MUST_USE sw_status sw_lower_fall_back_on_sample(onnx_program *program, sw_status failure, sw_error *error);
void sw_lower_release_sample_run(onnx_program *program);

/* model.c */

/* Fills a program of which just the model, the bindings and the purpose are set. */
SW_MUST_USE sw_status sw_lower_model(onnx_program *program, sw_error *error);

/* graph.c */

/* Lowers the graph's initializers and nodes. The slots of its inputs are set. */
SW_MUST_USE sw_status sw_lower_graph(onnx_program *program, onnx_frame *frame, const onnx_graph *graph,
                                     sw_error *error);
/* The same for a body that is lowered again and again, which counts against SW_MAX_ONNX_LOOP_NODES. */
SW_MUST_USE sw_status sw_lower_trip(const onnx_expansion *at, const onnx_graph *body);
/* Within such a body, counts against that limit and SW_MAX_ONNX_OPERANDS. Elsewhere opening the model has counted. */
SW_MUST_USE sw_status sw_lower_visit(onnx_program *program, uint64_t nodes, uint64_t operands, sw_error *error);
/* Makes `value`, which a subgraph or function gave, the node's output. Values from `first_serial` on were made for this
 * node and take the output's name; an older one keeps its own. */
void sw_lower_adopt(const onnx_expansion *at, uint32_t output, onnx_value *value, uint32_t first_serial);
/* One step of a standard operator at the newest opset, on the node's behalf. Its outputs are called `name`. */
SW_MUST_USE sw_status sw_lower_apply(const onnx_expansion *at, const char *op, onnx_attributes attributes,
                                     onnx_value *const *inputs, uint32_t input_count, const char *name,
                                     onnx_value **out_values, uint32_t output_count);

/* The node's attribute that holds a graph with so many inputs, and at least as many outputs as `output_count`. */
SW_MUST_USE sw_status sw_lower_subgraph(const onnx_expansion *at, const char *name, uint64_t input_count,
                                        uint64_t output_count, const onnx_graph **out_graph);
/* What a subgraph that has just been lowered gives as an output. */
SW_MUST_USE sw_status sw_lower_result(const onnx_expansion *at, const onnx_graph *graph, uint32_t output,
                                      onnx_value **out_value);

/* branch.c, loop.c and ../operators/control.c */

SW_MUST_USE sw_status sw_expand_if(onnx_expansion *at);
SW_MUST_USE sw_status sw_expand_loop(onnx_expansion *at);
SW_MUST_USE sw_status sw_expand_scan(onnx_expansion *at);
/* Joins tensors along an axis, which is a new one if `stack` is set. With `open`, any number of them may be missing. */
SW_MUST_USE sw_status sw_lower_join(const onnx_expansion *at, onnx_value *const *items, uint32_t count, int64_t axis,
                                    bool stack, bool open, onnx_value **out_value);

/* ../operators/infer.c: gives the step the outputs that have a name in `ports`, and decides whether it folds. */
SW_MUST_USE sw_status sw_lower_infer(onnx_program *program, onnx_step *step, const onnx_port *ports, sw_error *error);

/* inputs.c */

SW_MUST_USE sw_status sw_lower_inputs(onnx_program *program, onnx_frame *frame, sw_error *error);
/* A declared dimension's value, or -1 if it is free. */
int64_t sw_lower_dim(const onnx_program *program, onnx_declared_dim dim);
/* The same for a tensor that is no input, where a name that has stood for different lengths is free. */
int64_t sw_lower_reliable_dim(const onnx_program *program, onnx_declared_dim dim);
SW_MUST_USE sw_status sw_lower_distrust_dim(onnx_program *program, const char *name, sw_error *error);
SW_MUST_USE sw_status sw_lower_bind_dim(onnx_program *program, const char *name, int64_t value, sw_error *error);

/* outputs.c */

SW_MUST_USE sw_status sw_lower_outputs(onnx_program *program, onnx_frame *frame, sw_error *error);
/* Appends a task that the model has no node for, even if the value is a constant. It and its result are `name`. */
SW_MUST_USE sw_status sw_lower_copy(onnx_program *program, const char *name, const char *op, onnx_attributes attributes,
                                    onnx_value *value, onnx_value **out_copy, sw_error *error);
/* Gives each output that was folded a task that writes it, since graphs share an output's buffer by its name. */
SW_MUST_USE sw_status sw_lower_write_folded_outputs(onnx_program *program, sw_error *error);

/* positions.c, widen.c and identify.c: passes over the finished steps. */

SW_MUST_USE sw_status sw_lower_check_positions(onnx_program *program, sw_error *error);
SW_MUST_USE sw_status sw_lower_postpone_widening(onnx_program *program, sw_error *error);
SW_MUST_USE sw_status sw_lower_identify_constants(onnx_program *program, sw_error *error);

/* declared.c */

/* Warns if the file says otherwise. */
SW_MUST_USE sw_status sw_lower_check_declared(onnx_program *program, const onnx_declared *declared,
                                              const onnx_value *value, sw_error *error);
/* An operator that is not in the table, from what the file declares of its outputs. */
SW_MUST_USE sw_status sw_lower_unknown(const onnx_expansion *at);

/* work.c: about how many elements `evaluate` visits, and never far fewer; UINT64_MAX if that overflows. */
uint64_t sw_lower_work(const onnx_step *step, const onnx_call *call);

/* fold.c and estimate.c */

/* Calls `finish` on each value that `root` needs and then on `root`, with no recursion. `pending` says whether a value
 * still has to be finished, and `descend` whether its producer's inputs come first. */
typedef struct onnx_walk {
    bool (*pending)(const onnx_program *program, const onnx_value *value);
    bool (*descend)(const onnx_program *program, const onnx_value *value);
    sw_status (*finish)(onnx_program *program, onnx_value *value, sw_error *error);
} onnx_walk;

SW_MUST_USE sw_status sw_lower_walk(onnx_program *program, const onnx_walk *walk, onnx_value *root, sw_error *error);

/* Counts elements that are visited for the value's sake against the limit on folding. */
SW_MUST_USE sw_status sw_lower_spend(onnx_program *program, const onnx_value *value, uint64_t elements,
                                     sw_error *error);

static inline const onnx_extent *lower_estimate_of(const onnx_program *program, const onnx_value *value) {
    return program->blind && value->reliance != RELIES_ON_NOTHING ? value->blind_estimate : value->estimate;
}

/* Sets that estimate, which is exact for a value that is known. The value's type is in ONNX_NUMBERS, and it is not
 * bounded. */
SW_MUST_USE sw_status sw_lower_estimate(onnx_program *program, onnx_value *value, sw_error *error);
/* The estimate of a value that must hold one number. */
SW_MUST_USE sw_status sw_lower_scalar(onnx_program *program, onnx_value *value, onnx_extent *out_extent,
                                      sw_error *error);

#endif
