/* As in the runtime, a model's inputs and outputs lie in the heap: a first task writes the one, and a last reads the
 * other. Where order matters beyond what the tensors show, `after` keeps it. */
#include "formats/tflite/graph.h"

#include <string.h>
#include <xxhash.h>

#include "base/checked.h"
#include "base/random.h"
#include "base/utf8.h"
#include "formats/tflite/kernels.h"
#include "slotwise/builder.h"

enum { SHOWN_NAME_BYTES = 160 }; /* the converter joins the names of all that it fuses */

typedef struct translation {
    const sw_tflite_model *model;
    const sw_tflite_graph_request *request;
    sw_pool pool;
    sw_builder *builder;
    uint64_t file_hash;
    SW_VECTOR(sw_arg) args;
    SW_VECTOR(const char *) since_barrier; /* the latest barrier, and then the tasks that follow it */
    const char *last_stateful;
    sw_error *error;
} translation;

/* Cut short, and with "?" for whatever is not printable. NULL when memory runs out. */
static char *readable(translation *state, sw_flat_vector text) {
    size_t bytes = SW_MIN(text.count, SHOWN_NAME_BYTES);
    char *copy = sw_pool_text(&state->pool, (const char *)state->model->file.data + text.at, bytes);
    for (size_t at = 0; copy != NULL && at < bytes;) {
        sw_character next = sw_next_character(copy + at, bytes - at);
        if (!next.valid || !next.printable) {
            memset(copy + at, '?', next.bytes);
        }
        at += next.bytes;
    }
    return copy;
}

static bool is_pinned(const translation *state, uint32_t index) {
    const sw_tflite_tensor *tensor = &state->model->tensors.items[index];
    return state->request->offsets != NULL && state->request->offsets[index] != SW_TFLITE_ONLINE &&
           tensor->role != SW_TFLITE_CONSTANT && tensor->bytes > 0;
}

/* NULL for NULL, and when memory runs out. */
static const char *unused_name(translation *state, const char *name, uint32_t index) {
    while (name != NULL && (name[0] == '\0' || sw_builder_find_buffer(state->builder, SW_TOP_LEVEL, name) != SW_NONE)) {
        name = sw_pool_format(&state->pool, "%s#%" PRIu32, name, index);
    }
    return name;
}

/* State is shared by name, and no two models share a variable. NULL when memory runs out. */
static const char *name_tensor(translation *state, uint32_t index, sw_buffer_kind kind) {
    const char *name = readable(state, state->model->tensors.items[index].name);
    if (name != NULL && kind == SW_BUFFER_STATE) {
        name = sw_pool_format(&state->pool, "%.*s/%s", SHOWN_NAME_BYTES, state->request->name, name);
    }
    return unused_name(state, name, index);
}

static sw_status add_tensor(translation *state, uint32_t index) {
    const sw_tflite_tensor *tensor = &state->model->tensors.items[index];
    sw_buffer buffer = {.struct_size = sizeof buffer, .bytes = tensor->bytes};
    if (is_pinned(state, index)) {
        buffer.flags = SW_BUFFER_PINNED;
        buffer.offset = (uint64_t)state->request->offsets[index];
    } else if (tensor->role == SW_TFLITE_CONSTANT) {
        buffer.kind = SW_BUFFER_WEIGHT;
        buffer.identity = sw_mix64(state->file_hash + tensor->data_at) | 1;
    } else if (tensor->role == SW_TFLITE_VARIABLE) {
        buffer.kind = SW_BUFFER_STATE;
    } else if (!tensor->used && sw_tflite_is_planned(tensor)) {
        /* The runtime wants room even for this, though any will do. */
        buffer.flags = SW_BUFFER_PINNED;
    }
    buffer.dtype = sw_tflite_element_type(tensor->type).name;
    buffer.rank = buffer.dtype != NULL ? tensor->rank : 0;
    buffer.shape = tensor->shape;
    buffer.name = name_tensor(state, index, buffer.kind);
    return buffer.name != NULL ? sw_builder_add_buffer(state->builder, SW_TOP_LEVEL, &buffer, NULL, state->error)
                               : sw_fail_memory(state->error);
}

static bool pass(translation *state, sw_arg_kind kind, uint32_t tensor) {
    return SW_PUSH(&state->pool, &state->args, sw_arg_whole(kind, tensor));
}

static bool pass_reads(translation *state, const sw_tflite_step *step, sw_tflite_promise promise,
                       uint64_t *out_sources) {
    for (uint32_t i = 0; i < step->reads.count; i++) {
        const sw_tflite_tensor *tensor = sw_tflite_operand(state->model, step->reads, i);
        if (tensor == NULL) {
            continue;
        }
        bool changes = step->op != NULL && tensor->role != SW_TFLITE_CONSTANT &&
                       (tensor->role == SW_TFLITE_VARIABLE || sw_tflite_is_opaque(step->op->code));
        *out_sources |= i < 2 && (promise.inputs >> i & 1) != 0 ? 1ULL << state->args.count : 0;
        if (!pass(state, changes ? SW_ARG_INOUT : SW_ARG_IN, step->reads.items[i])) {
            return false;
        }
    }
    return true;
}

static bool pass_operands(translation *state, const sw_tflite_step *step) {
    sw_tflite_promise promise = step->kind == SW_TFLITE_RUN
                                    ? sw_tflite_promise_of(state->model, step->op, state->request->kernels)
                                    : (sw_tflite_promise){0};
    uint64_t sources = 0;
    if (!pass_reads(state, step, promise, &sources)) {
        return false;
    }
    for (uint32_t i = 0; i < step->writes.count; i++) {
        uint32_t t = step->writes.items[i];
        if (t == SW_NONE || state->model->tensors.items[t].role == SW_TFLITE_CONSTANT) {
            continue;
        }
        sw_arg output = {SW_ARG_OUT, t, 0, SW_WHOLE, {.sources = sources}, promise.sharing, promise.distance};
        if (!SW_PUSH(&state->pool, &state->args, output)) {
            return false;
        }
    }
    return true;
}

/* A variable that a plan has moved into the heap lives from before the first step to after the last, and a tensor that
 * is read before it is written lives from the start. */
static bool pass_survivors(translation *state, sw_arg_kind kind) {
    for (uint32_t t = 0; t < state->model->tensors.count; t++) {
        const sw_tflite_tensor *tensor = &state->model->tensors.items[t];
        bool survives = tensor->role == SW_TFLITE_VARIABLE
                            ? is_pinned(state, t)
                            : tensor->role == SW_TFLITE_ACTIVATION && tensor->read_first && kind == SW_ARG_OUT;
        if (survives && !pass(state, kind, t)) {
            return false;
        }
    }
    return true;
}

/* NULL when memory runs out. */
static const char *name_kernel(translation *state, const sw_tflite_step *step) {
    if (step->op == NULL) {
        return step->kind == SW_TFLITE_ENTER ? "inputs" : "outputs";
    }
    if (step->op->code == TFL_CUSTOM && step->op->custom_name.count > 0) {
        return readable(state, step->op->custom_name);
    }
    const char *name = sw_tflite_operator_name(step->op->code);
    return name != NULL ? name : sw_pool_format(&state->pool, "BUILTIN_%" PRIu32, step->op->code);
}

/* "inputs", "3:CONV_2D", "subgraph 1 0:ADD". NULL when memory runs out. */
static const char *name_task(translation *state, const sw_tflite_step *step, const char *name) {
    sw_pool *pool = &state->pool;
    if (name != NULL && step->op != NULL) {
        name = sw_pool_format(pool, "%td:%s%s", step->op - state->model->subgraphs[step->subgraph].operators, name,
                              step->kind == SW_TFLITE_RETURN ? " (end)" : "");
    }
    if (name != NULL && step->subgraph > 0) {
        name = sw_pool_format(pool, "subgraph %" PRIu32 " %s", step->subgraph, name);
    }
    if (name != NULL && sw_builder_find_task(state->builder, SW_TOP_LEVEL, name) != SW_NONE) {
        name = sw_pool_format(pool, "%s @%" PRId32, name, step->time);
    }
    return name;
}

static sw_status keep_room(translation *state, const sw_tflite_operator *op, const char *task_name) {
    sw_tflite_room room = state->request->room;
    sw_tflite_scratch scratch = sw_tflite_scratch_of(state->model, op, state->request->kernels);
    uint64_t ceiling = room.head_bytes;
    for (size_t i = 0; i < SW_TFLITE_MOST_SCRATCH; i++) {
        ceiling -= SW_MIN(ceiling, sw_tflite_rounded(scratch.bytes[i]));
    }
    if (ceiling >= room.tensor_bytes) {
        return SW_OK;
    }
    sw_buffer buffer = {.struct_size = sizeof buffer,
                        .name = unused_name(state, task_name, 0),
                        .bytes = room.tensor_bytes - ceiling,
                        .flags = SW_BUFFER_PINNED,
                        .offset = ceiling};
    uint32_t index;
    SW_TRY(buffer.name != NULL ? sw_builder_add_buffer(state->builder, SW_TOP_LEVEL, &buffer, &index, state->error)
                               : sw_fail_memory(state->error));
    return pass(state, SW_ARG_OUT, index) ? SW_OK : sw_fail_memory(state->error);
}

/* Whether nothing may move past the step. An empty output orders nothing, and its kernel may yet give it a size. */
static bool keeps_its_place(const sw_tflite_model *model, const sw_tflite_step *step) {
    const sw_tflite_operator *op = step->op;
    if (op == NULL || step->subgraph > 0 || op->callees[0] != SW_NONE || sw_tflite_is_opaque(op->code)) {
        return true;
    }
    for (uint32_t i = 0; op->code != TFL_VAR_HANDLE && i < step->writes.count; i++) {
        const sw_tflite_tensor *output = sw_tflite_operand(model, step->writes, i);
        if (output != NULL && output->bytes == 0) {
            return true;
        }
    }
    return false;
}

static sw_status add_task(translation *state, const sw_tflite_step *step) {
    const sw_tflite_operator *op = step->op;
    bool is_first = state->since_barrier.count == 0;
    bool is_last = step->kind == SW_TFLITE_LEAVE && step->subgraph == 0;
    const char *kernel = name_kernel(state, step);
    sw_task task = {.struct_size = sizeof task, .name = name_task(state, step, kernel), .kernel = kernel};
    state->args.count = 0;
    if (task.name == NULL || !pass_operands(state, step) ||
        ((is_first || is_last) && !pass_survivors(state, is_first ? SW_ARG_OUT : SW_ARG_IN))) {
        return sw_fail_memory(state->error);
    }
    size_t operand_count = state->args.count;
    SW_TRY(step->kind == SW_TFLITE_RUN ? keep_room(state, op, task.name) : SW_OK);
    task.args = state->args.items;
    task.arg_count = (uint32_t)state->args.count;
    bool is_barrier = state->request->offsets != NULL || keeps_its_place(state->model, step);
    /* Pins that share bytes must be ordered by the graph's own edges. */
    bool is_stateful = !is_barrier && (sw_tflite_has_hidden_state(op->code) || task.arg_count > operand_count);
    task.after = is_stateful ? &state->last_stateful : state->since_barrier.items;
    task.after_count = is_barrier ? (uint32_t)state->since_barrier.count : 1;
    SW_TRY(sw_builder_add_task(state->builder, SW_TOP_LEVEL, &task, state->error));
    state->last_stateful = is_barrier || is_stateful ? task.name : state->last_stateful;
    state->since_barrier.count = is_barrier ? 0 : state->since_barrier.count;
    return SW_PUSH(&state->pool, &state->since_barrier, task.name) ? SW_OK : sw_fail_memory(state->error);
}

/* Within an Ethos-U operator, Vela may reuse an input's bytes for an output. */
static sw_status add_step(translation *state, const sw_tflite_step *step) {
    if (state->request->offsets == NULL || step->op == NULL || !step->op->is_ethos_u) {
        return add_task(state, step);
    }
    SW_TRY(
        add_task(state, &(sw_tflite_step){SW_TFLITE_RUN, step->subgraph, step->op, step->reads, .time = step->time}));
    return add_task(state,
                    &(sw_tflite_step){SW_TFLITE_RETURN, step->subgraph, step->op, {0}, step->writes, step->time});
}

static sw_status translate(translation *state, sw_graph **out_graph) {
    const sw_tflite_model *model = state->model;
    /* The runtime takes any offset that a plan gives. */
    uint64_t offset_bits = TFL_ALIGNMENT;
    for (uint32_t t = 0; t < model->tensors.count; t++) {
        offset_bits |= is_pinned(state, t) ? (uint64_t)state->request->offsets[t] : 0;
    }
    sw_graph_properties properties = {
        .struct_size = sizeof properties, .name = state->request->name, .alignment = offset_bits & -offset_bits};
    SW_TRY(sw_builder_create(state->request->allocator, &state->builder, state->error));
    SW_TRY(sw_builder_set_properties(state->builder, &properties, state->error));
    for (uint32_t t = 0; t < model->tensors.count; t++) {
        SW_TRY(add_tensor(state, t));
    }
    for (size_t i = 0; i < model->steps.count; i++) {
        SW_TRY(add_step(state, &model->steps.items[i]));
    }
    return sw_builder_finish(state->builder, out_graph, state->error);
}

sw_status sw_tflite_graph(const sw_tflite_model *model, const sw_tflite_graph_request *request, sw_graph **out_graph,
                          sw_error *error) {
    translation state = {model, request, sw_pool_make(request->allocator),
                         .file_hash = XXH3_64bits(model->file.data, model->file.bytes), .error = error};
    sw_status status = translate(&state, out_graph);
    sw_builder_destroy(state.builder);
    sw_pool_release(&state.pool);
    return status;
}
