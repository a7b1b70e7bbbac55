/* ModelProto and the messages in it. Each is read twice: to count its lists, then to fill them. The census that comes
 * first has bounded their nesting, unless the file changes meanwhile. */
#include "onnx/read/fields.h"
#include "onnx/read/wire.h"

static void read_graph(onnx_reader *reader, onnx_bytes message, onnx_graph *graph);

static const char *read_domain(onnx_reader *reader, const onnx_field *field) {
    const char *domain = sw_wire_name(reader, field);
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static void read_shape(onnx_reader *reader, onnx_bytes message, onnx_declared *declared) {
    uint32_t counts[ONNX_FIELD_NUMBERS];
    sw_wire_count(reader, message, counts);
    if (counts[SHAPE_DIM] > SW_MAX_RANK) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "\"%s\" has %u axes; the limit is %u (SW_MAX_RANK)", declared->name,
                  counts[SHAPE_DIM], SW_MAX_RANK);
    }
    WIRE_NEW(reader, declared->dims, counts[SHAPE_DIM]);
    declared->has_shape = true;
    declared->rank = 0;
    ONNX_EACH_COUNTED_FIELD(reader, message, counts, field) {
        if (field.number != SHAPE_DIM) {
            continue;
        }
        onnx_declared_dim *dim = &declared->dims[declared->rank++];
        dim->value = -1;
        ONNX_EACH_FIELD(reader, field.bytes, part) {
            if (part.number == DIM_VALUE) {
                *dim = (onnx_declared_dim){(int64_t)part.integer, NULL};
            } else if (part.number == DIM_NAME && part.bytes.size > 0) {
                /* Some converters write "?" for every free dimension, equal or not. */
                const char *name = sw_wire_name(reader, &part);
                *dim = (onnx_declared_dim){-1, strcmp(name, "?") != 0 ? name : NULL};
            }
        }
    }
}

static void read_type(onnx_reader *reader, onnx_bytes message, onnx_declared *declared) {
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == TYPE_TENSOR) {
            ONNX_EACH_FIELD(reader, field.bytes, part) {
                if (part.number == TENSOR_TYPE_ELEMENT) {
                    declared->type = onnx_type_of((int64_t)part.integer);
                } else if (part.number == TENSOR_TYPE_SHAPE) {
                    read_shape(reader, part.bytes, declared);
                }
            }
        } else if (field.number == TYPE_SEQUENCE) {
            declared->form = ONNX_FORM_SEQUENCE;
        } else if (field.number == TYPE_OPTIONAL) {
            declared->form = ONNX_FORM_OPTIONAL;
        } else if (field.number == TYPE_MAP) {
            declared->form = ONNX_FORM_MAP;
            onnx_bytes values = sw_wire_find(reader, sw_wire_find(reader, field.bytes, MAP_VALUE_TYPE), TYPE_TENSOR);
            ONNX_EACH_FIELD(reader, values, part) {
                declared->type =
                    part.number == TENSOR_TYPE_ELEMENT ? onnx_type_of((int64_t)part.integer) : declared->type;
            }
        } else if (field.number == TYPE_SPARSE_TENSOR) {
            declared->form = ONNX_FORM_OTHER;
        }
    }
}

static void read_declared(onnx_reader *reader, onnx_bytes message, onnx_declared *declared) {
    declared->name = "";
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == VALUE_NAME) {
            declared->name = sw_wire_name(reader, &field);
        } else if (field.number == VALUE_TYPE) {
            read_type(reader, field.bytes, declared);
        }
    }
}

/* A writer may leave out a single value that is 0 or empty, so `single` lists are never shorter than one. */
static void read_numbers(onnx_reader *reader, onnx_bytes message, uint32_t number, onnx_attribute *attribute) {
    bool ints = number == ATTRIBUTE_INT || number == ATTRIBUTE_INTS;
    bool single = number == ATTRIBUTE_INT || number == ATTRIBUTE_FLOAT;
    pb_wire_type_t wire = ints ? PB_WT_VARINT : PB_WT_32BIT;
    size_t item_bytes = ints ? sizeof(int64_t) : sizeof(float);
    size_t count = single ? 1 : sw_wire_numbers(reader, message, number, wire, NULL, item_bytes, 0);
    void *items = sw_wire_allocate(reader, count, item_bytes);
    sw_wire_numbers(reader, message, number, wire, items, item_bytes, count);
    attribute->kind = ints ? ONNX_ATTRIBUTE_INTS : ONNX_ATTRIBUTE_FLOATS;
    attribute->count = (uint32_t)count;
    attribute->data = items;
    attribute->bytes = count * item_bytes;
}

static void read_texts(onnx_reader *reader, onnx_bytes message, uint32_t number, onnx_attribute *attribute) {
    ONNX_EACH_FIELD(reader, message, field) {
        attribute->bytes += field.number == number ? field.bytes.size + 1 : 0;
        attribute->count += field.number == number;
    }
    if (number == ATTRIBUTE_TEXT && attribute->count == 0) {
        attribute->bytes = attribute->count = 1;
    }
    char *next = sw_wire_allocate(reader, attribute->bytes, 1);
    attribute->kind = ONNX_ATTRIBUTE_TEXTS;
    attribute->data = next;
    size_t room = attribute->bytes;
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == number && (field.bytes.size < room || sw_wire_changed(reader)) &&
            sw_wire_fetch(reader, field.bytes)) {
            next = (char *)mempcpy(next, field.bytes.data, field.bytes.size) + 1;
            room -= field.bytes.size + 1;
        }
    }
}

static void read_tensor_attribute(onnx_reader *reader, onnx_bytes message, bool sparse, onnx_attribute *attribute) {
    onnx_stored *stored;
    if (WIRE_NEW(reader, stored, 1) == NULL) {
        return;
    }
    (sparse ? sw_wire_sparse_tensor : sw_wire_tensor)(reader, message, stored);
    attribute->kind = ONNX_ATTRIBUTE_TENSOR;
    attribute->stored = stored;
    void *element = stored->tensor.count == 1 ? sw_wire_allocate(reader, stored->tensor.bytes, 1) : NULL;
    sw_status status = element != NULL ? sw_onnx_read_stored(stored, NULL, element, NULL) : SW_NOT_FOUND;
    if (status == SW_OUT_OF_MEMORY) {
        WIRE_FAIL(reader, status, "out of host memory");
    } else if (status == SW_OK) {
        attribute->count = 1;
        attribute->data = element;
        attribute->bytes = stored->tensor.bytes;
    }
}

static void read_attribute(onnx_reader *reader, onnx_bytes message, onnx_attribute *attribute) {
    /* The field that each AttributeType uses. The oldest files give no type. */
    static const uint8_t typed_fields[] = {
        [1] = ATTRIBUTE_FLOAT,  [2] = ATTRIBUTE_INT,   [3] = ATTRIBUTE_TEXT,
        [4] = ATTRIBUTE_TENSOR, [5] = ATTRIBUTE_GRAPH, [6] = ATTRIBUTE_FLOATS,
        [7] = ATTRIBUTE_INTS,   [8] = ATTRIBUTE_TEXTS, [11] = ATTRIBUTE_SPARSE_TENSOR};
    uint64_t type = 0;
    uint32_t last_number = 0;
    attribute->name = "";
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == ATTRIBUTE_NAME) {
            attribute->name = sw_wire_name(reader, &field);
        } else if (field.number == ATTRIBUTE_REFERENCE && field.bytes.size > 0) {
            attribute->reference = sw_wire_name(reader, &field);
        } else if (field.number == ATTRIBUTE_TYPE) {
            type = field.integer;
        } else if (field.number <= ATTRIBUTE_TEXTS || field.number == ATTRIBUTE_SPARSE_TENSOR) {
            last_number = field.number;
        }
    }
    uint32_t number = type == 0 ? last_number : type < SW_COUNT_OF(typed_fields) ? typed_fields[type] : 0;
    if (attribute->reference != NULL || number == 0) {
        return;
    }
    if (number == ATTRIBUTE_TEXT || number == ATTRIBUTE_TEXTS) {
        read_texts(reader, message, number, attribute);
    } else if (number == ATTRIBUTE_TENSOR || number == ATTRIBUTE_SPARSE_TENSOR) {
        read_tensor_attribute(reader, sw_wire_find(reader, message, number), number == ATTRIBUTE_SPARSE_TENSOR,
                              attribute);
    } else if (number != ATTRIBUTE_GRAPH) {
        read_numbers(reader, message, number, attribute);
    } else if (WIRE_NEW(reader, attribute->graph, 1) != NULL) {
        attribute->kind = ONNX_ATTRIBUTE_GRAPH;
        read_graph(reader, sw_wire_find(reader, message, number), attribute->graph);
    }
}

static bool holds_text(onnx_reader *reader, onnx_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && sw_wire_fetch(reader, bytes) && memcmp(bytes.data, text, bytes.size) == 0;
}

/* PyTorch lists a node's modules from the outermost in, and then the node: "['', 'mlp', 'mlp.up', 'linear']". */
static void read_module(onnx_reader *reader, onnx_bytes entry, onnx_node *node) {
    if (!holds_text(reader, sw_wire_find(reader, entry, ENTRY_KEY), "pkg.torch.onnx.name_scopes")) {
        return;
    }
    onnx_bytes list = sw_wire_find(reader, entry, ENTRY_VALUE);
    if (list.size == 0 || list.size > SW_MAX_NAME_BYTES || !sw_wire_fetch(reader, list)) {
        return;
    }
    const uint8_t *quotes[5] = {list.data + list.size};
    for (size_t i = 1; i < SW_COUNT_OF(quotes); i++) {
        if ((quotes[i] = memrchr(list.data, '\'', (size_t)(quotes[i - 1] - list.data))) == NULL) {
            return;
        }
    }
    onnx_field module = {.wire = PB_WT_STRING, .bytes = {quotes[4] + 1, (size_t)(quotes[3] - quotes[4] - 1)}};
    node->module = module.bytes.size > 0 ? sw_wire_name(reader, &module) : NULL;
}

static void read_node(onnx_reader *reader, onnx_bytes message, onnx_node *node) {
    uint32_t counts[ONNX_FIELD_NUMBERS];
    sw_wire_count(reader, message, counts);
    *node = (onnx_node){.name = "", .op_type = "", .domain = "", .overload = ""};
    onnx_attribute *attributes;
    node->attributes.items = WIRE_NEW(reader, attributes, counts[NODE_ATTRIBUTE]);
    WIRE_NEW(reader, node->inputs, counts[NODE_INPUT]);
    WIRE_NEW(reader, node->outputs, counts[NODE_OUTPUT]);
    ONNX_EACH_COUNTED_FIELD(reader, message, counts, field) {
        if (field.number == NODE_INPUT) {
            node->inputs[node->input_count++].name = sw_wire_name(reader, &field);
        } else if (field.number == NODE_OUTPUT) {
            node->outputs[node->output_count++].name = sw_wire_name(reader, &field);
        } else if (field.number == NODE_NAME) {
            node->name = sw_wire_name(reader, &field);
        } else if (field.number == NODE_OP_TYPE) {
            node->op_type = sw_wire_name(reader, &field);
        } else if (field.number == NODE_ATTRIBUTE) {
            read_attribute(reader, field.bytes, &attributes[node->attributes.count++]);
        } else if (field.number == NODE_DOMAIN) {
            node->domain = read_domain(reader, &field);
        } else if (field.number == NODE_OVERLOAD) {
            node->overload = sw_wire_name(reader, &field);
        } else if (field.number == NODE_METADATA) {
            read_module(reader, field.bytes, node);
        }
    }
    for (uint32_t i = 0; node->name[0] == '\0' && i < node->output_count; i++) {
        node->name = node->outputs[i].name;
    }
}

static void read_graph(onnx_reader *reader, onnx_bytes message, onnx_graph *graph) {
    uint32_t counts[ONNX_FIELD_NUMBERS];
    sw_wire_count(reader, message, counts);
    *graph = (onnx_graph){.name = ""};
    if (++reader->depth > SW_MAX_ONNX_NESTING) {
        sw_wire_changed(reader);
    }
    WIRE_NEW(reader, graph->nodes, counts[GRAPH_NODE]);
    WIRE_NEW(reader, graph->initializers, counts[GRAPH_INITIALIZER] + counts[GRAPH_SPARSE_INITIALIZER]);
    WIRE_NEW(reader, graph->inputs, counts[GRAPH_INPUT]);
    WIRE_NEW(reader, graph->outputs, counts[GRAPH_OUTPUT]);
    WIRE_NEW(reader, graph->value_infos, counts[GRAPH_VALUE_INFO]);
    ONNX_EACH_COUNTED_FIELD(reader, message, counts, field) {
        if (field.number == GRAPH_NODE) {
            read_node(reader, field.bytes, &graph->nodes[graph->node_count++]);
        } else if (field.number == GRAPH_NAME) {
            graph->name = sw_wire_name(reader, &field);
        } else if (field.number == GRAPH_INITIALIZER) {
            sw_wire_tensor(reader, field.bytes, &graph->initializers[graph->initializer_count++]);
        } else if (field.number == GRAPH_SPARSE_INITIALIZER) {
            sw_wire_sparse_tensor(reader, field.bytes, &graph->initializers[graph->initializer_count++]);
        } else if (field.number == GRAPH_INPUT) {
            read_declared(reader, field.bytes, &graph->inputs[graph->input_count++]);
        } else if (field.number == GRAPH_OUTPUT) {
            read_declared(reader, field.bytes, &graph->outputs[graph->output_count++]);
        } else if (field.number == GRAPH_VALUE_INFO) {
            read_declared(reader, field.bytes, &graph->value_infos[graph->value_info_count++]);
        }
    }
    reader->depth--;
}

static void read_import(onnx_reader *reader, onnx_bytes message, onnx_function *function) {
    onnx_import *import = &function->imports[function->import_count++];
    import->domain = "";
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == IMPORT_DOMAIN) {
            import->domain = read_domain(reader, &field);
        } else if (field.number == IMPORT_VERSION) {
            import->version = (int64_t)field.integer;
        }
    }
}

static void read_function(onnx_reader *reader, onnx_bytes message, onnx_function *function) {
    uint32_t counts[ONNX_FIELD_NUMBERS];
    sw_wire_count(reader, message, counts);
    *function = (onnx_function){.body.name = "", .domain = "", .overload = ""};
    onnx_graph *body = &function->body;
    onnx_attribute *defaults;
    function->defaults.items = WIRE_NEW(reader, defaults, counts[FUNCTION_DEFAULT]);
    WIRE_NEW(reader, function->imports, counts[FUNCTION_IMPORT]);
    WIRE_NEW(reader, body->nodes, counts[FUNCTION_NODE]);
    WIRE_NEW(reader, body->inputs, counts[FUNCTION_INPUT]);
    WIRE_NEW(reader, body->outputs, counts[FUNCTION_OUTPUT]);
    WIRE_NEW(reader, body->value_infos, counts[FUNCTION_VALUE_INFO]);
    ONNX_EACH_COUNTED_FIELD(reader, message, counts, field) {
        if (field.number == FUNCTION_NAME) {
            body->name = sw_wire_name(reader, &field);
        } else if (field.number == FUNCTION_INPUT) {
            body->inputs[body->input_count++].name = sw_wire_name(reader, &field);
        } else if (field.number == FUNCTION_OUTPUT) {
            body->outputs[body->output_count++].name = sw_wire_name(reader, &field);
        } else if (field.number == FUNCTION_NODE) {
            read_node(reader, field.bytes, &body->nodes[body->node_count++]);
        } else if (field.number == FUNCTION_IMPORT) {
            read_import(reader, field.bytes, function);
        } else if (field.number == FUNCTION_DOMAIN) {
            function->domain = read_domain(reader, &field);
        } else if (field.number == FUNCTION_DEFAULT) {
            read_attribute(reader, field.bytes, &defaults[function->defaults.count++]);
        } else if (field.number == FUNCTION_VALUE_INFO) {
            read_declared(reader, field.bytes, &body->value_infos[body->value_info_count++]);
        } else if (field.number == FUNCTION_OVERLOAD) {
            function->overload = sw_wire_name(reader, &field);
        }
    }
}

sw_status sw_onnx_parse(sw_onnx_model *model, sw_error *error) {
    onnx_bytes bytes = {model->file.data, model->file.bytes};
    onnx_reader reader = sw_wire_begin(&model->pool, &model->file, error);
    if (model->mapped && bytes.size > (size_t)ONNX_RESIDENT_WINDOWS * ONNX_WINDOW_BYTES) {
        reader.mapped_bytes = bytes.size;
    }
    sw_wire_take_census(&reader, bytes);
    uint32_t counts[ONNX_FIELD_NUMBERS];
    sw_wire_count(&reader, bytes, counts);
    if (counts[MODEL_GRAPH] != 1) {
        WIRE_FAIL(&reader, SW_CORRUPT, "it holds %u graphs, so it is not a whole ONNX model", counts[MODEL_GRAPH]);
    }
    WIRE_NEW(&reader, model->main.imports, counts[MODEL_IMPORT]);
    WIRE_NEW(&reader, model->functions, counts[MODEL_FUNCTION]);
    ONNX_EACH_COUNTED_FIELD(&reader, bytes, counts, field) {
        if (field.number == MODEL_GRAPH) {
            read_graph(&reader, field.bytes, &model->main.body);
        } else if (field.number == MODEL_IMPORT) {
            read_import(&reader, field.bytes, &model->main);
        } else if (field.number == MODEL_FUNCTION) {
            read_function(&reader, field.bytes, &model->functions[model->function_count++]);
        }
    }
    if (reader.status == SW_OK && reader.short_tensor != NULL) {
        sw_warn(&model->warnings, "tensor \"%s\" holds less data than its shape needs; such tensors are sized by shape",
                reader.short_tensor);
    }
    SW_TRY(sw_wire_finish(&reader, &model->file));
    return sw_onnx_note_data_files(model, reader.locations.items, reader.locations.count, error);
}

bool sw_onnx_recognise(const void *data, size_t bytes) {
    /* Writers go by field number: ir_version, a small varint, then a field of a model with the encoding it should have.
     * A file that is cut short after that is still named as a model. */
    const uint8_t *start = data;
    if (bytes < 3 || start[0] != (1 << 3 | PB_WT_VARINT) || start[1] == 0 || start[1] >= 0x80) {
        return false;
    }
    uint32_t number = start[2] >> 3;
    return number >= 2 && number <= MODEL_IMPORT && (start[2] & 7) == (number == 5 ? PB_WT_VARINT : PB_WT_STRING);
}
