/* Counts a model against the limits before it is built: once in its bytes, and once more with its calls expanded. A
 * model that passes one is so refused at the cost of a look, not of all the memory that the limit allows. */
#include "onnx/read/fields.h"
#include "onnx/read/wire.h"

typedef struct totals {
    uint64_t nodes;
    uint64_t tensors;
    uint64_t operands;
} totals;

static sw_status check_totals(const totals *sum, const char *subject, sw_error *error) {
    if (sum->nodes > SW_MAX_ONNX_NODES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "%s has more than %u nodes (SW_MAX_ONNX_NODES)", subject,
                       SW_MAX_ONNX_NODES);
    }
    if (sum->tensors > SW_MAX_ONNX_TENSORS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "%s has more than %u tensors (SW_MAX_ONNX_TENSORS)", subject,
                       SW_MAX_ONNX_TENSORS);
    }
    if (sum->operands > SW_MAX_ONNX_OPERANDS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "%s has more than %u operands (SW_MAX_ONNX_OPERANDS)", subject,
                       SW_MAX_ONNX_OPERANDS);
    }
    return SW_OK;
}

/* The census of the bytes. */

typedef enum message_kind {
    IN_NOTHING,
    IN_NAME,
    IN_MODEL,
    IN_FUNCTION,
    IN_GRAPH,
    IN_NODE,
    IN_ATTRIBUTE,
    IN_VALUE,
    IN_TYPE,
    IN_TENSOR_TYPE,
    IN_SHAPE,
    IN_NUMBERS,
    KIND_COUNT
} message_kind;

enum { NODE = 1, TENSOR = 2, OPERAND = 4, ATTRIBUTE = 8 };

typedef struct field_cost {
    uint16_t bytes; /* of the record that parse.c makes for it */
    uint8_t holds;  /* a message_kind */
    uint8_t counts_as;
} field_cost;

static const field_cost costs[KIND_COUNT][ONNX_FIELD_NUMBERS] = {
    [IN_MODEL] = {[MODEL_GRAPH] = {0, IN_GRAPH},
                  [MODEL_IMPORT] = {sizeof(onnx_import)},
                  [MODEL_FUNCTION] = {sizeof(onnx_function), IN_FUNCTION}},
    [IN_FUNCTION] = {[FUNCTION_INPUT] = {sizeof(onnx_declared), IN_NAME, OPERAND},
                     [FUNCTION_OUTPUT] = {sizeof(onnx_declared), IN_NAME, OPERAND},
                     [FUNCTION_NODE] = {sizeof(onnx_node), IN_NODE, NODE},
                     [FUNCTION_IMPORT] = {sizeof(onnx_import)},
                     [FUNCTION_DEFAULT] = {sizeof(onnx_attribute), IN_ATTRIBUTE, ATTRIBUTE},
                     [FUNCTION_VALUE_INFO] = {sizeof(onnx_declared), IN_VALUE}},
    [IN_GRAPH] = {[GRAPH_NODE] = {sizeof(onnx_node), IN_NODE, NODE},
                  [GRAPH_INITIALIZER] = {sizeof(onnx_stored), IN_NOTHING, TENSOR},
                  [GRAPH_SPARSE_INITIALIZER] = {sizeof(onnx_stored), IN_NOTHING, TENSOR},
                  [GRAPH_INPUT] = {sizeof(onnx_declared), IN_VALUE, OPERAND},
                  [GRAPH_OUTPUT] = {sizeof(onnx_declared), IN_VALUE, OPERAND},
                  [GRAPH_VALUE_INFO] = {sizeof(onnx_declared), IN_VALUE}},
    [IN_NODE] = {[NODE_INPUT] = {sizeof(onnx_port), IN_NAME, OPERAND},
                 [NODE_OUTPUT] = {sizeof(onnx_port), IN_NAME, OPERAND | TENSOR},
                 [NODE_NAME] = {0, IN_NAME},
                 [NODE_OP_TYPE] = {0, IN_NAME},
                 [NODE_ATTRIBUTE] = {sizeof(onnx_attribute), IN_ATTRIBUTE, ATTRIBUTE}},
    [IN_ATTRIBUTE] = {[ATTRIBUTE_NAME] = {0, IN_NAME},
                      [ATTRIBUTE_TENSOR] = {sizeof(onnx_stored)},
                      [ATTRIBUTE_GRAPH] = {sizeof(onnx_graph), IN_GRAPH},
                      [ATTRIBUTE_INTS] = {0, IN_NUMBERS}},
    [IN_VALUE] = {[VALUE_NAME] = {0, IN_NAME}, [VALUE_TYPE] = {0, IN_TYPE}},
    [IN_TYPE] = {[TYPE_TENSOR] = {0, IN_TENSOR_TYPE}},
    [IN_TENSOR_TYPE] = {[TENSOR_TYPE_SHAPE] = {0, IN_SHAPE}},
    [IN_SHAPE] = {[SHAPE_DIM] = {sizeof(onnx_declared_dim)}},
};

typedef struct census {
    onnx_reader *reader;
    totals sum;
    uint64_t bytes; /* the least that parsing takes */
    uint32_t depth;
} census;

static uint64_t count_varints(onnx_reader *reader, const onnx_field *field) {
    uint64_t count = field->wire == PB_WT_VARINT;
    size_t size = sw_wire_fetch(reader, field->bytes) ? field->bytes.size : 0;
    for (size_t i = 0; i < size; i++) {
        count += field->bytes.data[i] < 0x80;
    }
    return count;
}

static void check_census(census *count, onnx_bytes message, uint32_t attributes) {
    onnx_reader *reader = count->reader;
    if (attributes > SW_MAX_ONNX_ATTRIBUTES) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED,
                  "the node or function at byte %td has more than %u attributes (SW_MAX_ONNX_ATTRIBUTES)",
                  message.data - reader->start, SW_MAX_ONNX_ATTRIBUTES);
    }
    sw_wire_check_structure(reader, count->bytes);
    if (reader->status == SW_OK) {
        reader->status = check_totals(&count->sum, "the model", reader->error);
    }
}

static void count_message(census *count, onnx_bytes message, message_kind kind) {
    onnx_reader *reader = count->reader;
    if ((count->depth += kind == IN_GRAPH) > SW_MAX_ONNX_NESTING) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "graphs are nested more than %u deep (SW_MAX_ONNX_NESTING)",
                  SW_MAX_ONNX_NESTING);
    }
    uint32_t attributes = 0;
    ONNX_EACH_FIELD(reader, message, field) {
        field_cost cost = costs[kind][field.number < ONNX_FIELD_NUMBERS ? field.number : 0];
        count->bytes += cost.bytes;
        count->sum.nodes += (cost.counts_as & NODE) != 0;
        count->sum.tensors += (cost.counts_as & TENSOR) != 0 && field.bytes.size > 0;
        count->sum.operands += (cost.counts_as & OPERAND) != 0;
        attributes += (cost.counts_as & ATTRIBUTE) != 0;
        if (cost.holds == IN_NAME) {
            count->bytes += field.bytes.size;
        } else if (cost.holds == IN_NUMBERS) {
            count->bytes += count_varints(reader, &field) * sizeof(int64_t);
        } else if (cost.holds != IN_NOTHING) {
            count_message(count, field.bytes, cost.holds);
        }
        if (cost.bytes > 0) {
            check_census(count, message, attributes);
        }
    }
    count->depth -= kind == IN_GRAPH;
}

void sw_wire_take_census(onnx_reader *reader, onnx_bytes model) {
    census count = {reader};
    count_message(&count, model, IN_MODEL);
    check_census(&count, model, 0);
}

/* The count with calls expanded, which visits each function once. */

typedef struct expanded_function {
    enum { UNSEEN, OPEN, COUNTED } state;
    totals sum;
} expanded_function;

typedef struct expansion {
    const sw_onnx_model *model;
    expanded_function *functions;
    sw_error *error;
} expansion;

static sw_status count_graph(const expansion *count, const onnx_graph *graph, uint32_t depth, totals *sum);

static sw_status count_call(const expansion *count, const onnx_function *callee, uint32_t depth, totals *sum) {
    expanded_function *known = &count->functions[callee - count->model->functions];
    if (known->state == OPEN) {
        return sw_fail(count->error, SW_INVALID_ARGUMENT, "function \"%s\" is recursive", callee->body.name);
    }
    if (known->state == UNSEEN) {
        known->state = OPEN;
        SW_TRY(count_graph(count, &callee->body, depth, &known->sum));
        known->state = COUNTED;
    }
    sum->nodes += known->sum.nodes;
    sum->tensors += known->sum.tensors;
    sum->operands += known->sum.operands;
    return SW_OK;
}

static sw_status count_node(const expansion *count, const onnx_node *node, uint32_t depth, totals *sum) {
    sum->nodes++;
    sum->operands += (uint64_t)node->input_count + node->output_count;
    for (uint32_t i = 0; node->function == NULL && i < node->output_count; i++) {
        sum->tensors += node->outputs[i].slot != SW_NONE;
    }
    SW_TRY(node->function != NULL ? count_call(count, node->function, depth + 1, sum) : SW_OK);
    for (uint32_t i = 0; i < node->attributes.count; i++) {
        const onnx_attribute *attribute = &node->attributes.items[i];
        sum->operands += attribute->reference != NULL;
        SW_TRY(attribute->graph != NULL ? count_graph(count, attribute->graph, depth + 1, sum) : SW_OK);
    }
    return SW_OK;
}

static sw_status count_graph(const expansion *count, const onnx_graph *graph, uint32_t depth, totals *sum) {
    if (depth >= SW_MAX_ONNX_NESTING) {
        return sw_fail(count->error, SW_LIMIT_EXCEEDED,
                       "functions and graphs are nested more than %u deep at \"%s\" (SW_MAX_ONNX_NESTING)",
                       SW_MAX_ONNX_NESTING, graph->name);
    }
    sum->tensors += graph->initializer_count;
    sum->operands += (uint64_t)graph->input_count + graph->output_count;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        SW_TRY(count_node(count, &graph->nodes[i], depth, sum));
        SW_TRY(check_totals(sum, "with its functions expanded, the model", count->error));
    }
    return SW_OK;
}

sw_status sw_onnx_check_expansion(const sw_onnx_model *model, sw_error *error) {
    if (model->function_count == 0) {
        return SW_OK;
    }
    sw_pool pool = sw_pool_make(&model->pool.allocator);
    expansion count = {model, .error = error};
    sw_status status = SW_NEW(&pool, count.functions, model->function_count)
                           ? count_graph(&count, &model->main.body, 0, &(totals){0})
                           : sw_fail_memory(error);
    sw_pool_release(&pool);
    return status;
}
