#include "onnx/model.h"

#include "base/error.h"

sw_status sw_onnx_name_file(const char *path, sw_status status, sw_error *error) {
    if (status != SW_OK && path != NULL && error != NULL &&
        (strncmp(error->message, path, strlen(path)) != 0 || error->message[strlen(path)] != ':')) {
        sw_error_prefix(error, "%s", path);
    }
    return status;
}

const char *const *sw_onnx_dim_names(const sw_onnx_model *model, uint32_t *out_count) {
    *out_count = (uint32_t)model->dim_names.count;
    return model->dim_names.items;
}

const char *const *sw_onnx_input_names(const sw_onnx_model *model, uint32_t *out_count) {
    *out_count = model->main.body.input_count;
    return model->input_names;
}

const char *const *sw_onnx_output_names(const sw_onnx_model *model, uint32_t *out_count) {
    *out_count = model->main.body.output_count;
    return model->output_names;
}

bool sw_onnx_node_answers_to(const onnx_node *node, const char *name) {
    bool named = strcmp(name, node->name) == 0;
    for (uint32_t i = 0; i < node->output_count; i++) {
        named |= strcmp(name, node->outputs[i].name) == 0;
    }
    return named && name[0] != '\0';
}

static bool graph_has_node(const onnx_graph *graph, const char *name) {
    bool found = false;
    for (const onnx_node *node = graph->nodes; !found && node < graph->nodes + graph->node_count; node++) {
        found = sw_onnx_node_answers_to(node, name);
        for (uint32_t i = 0; !found && i < node->attributes.count; i++) {
            found = node->attributes.items[i].graph != NULL && graph_has_node(node->attributes.items[i].graph, name);
        }
    }
    return found;
}

bool sw_onnx_has_node(const sw_onnx_model *model, const char *name) {
    bool found = graph_has_node(&model->main.body, name);
    for (uint32_t i = 0; !found && i < model->function_count; i++) {
        found = graph_has_node(&model->functions[i].body, name);
    }
    return found;
}
