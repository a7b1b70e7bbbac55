/* Opens a model: reads its file, then takes it through each step of this folder. */
#include "base/error.h"
#include "base/options.h"
#include "onnx/identity.h"
#include "onnx/model.h"

static sw_status list_names(sw_onnx_model *model, sw_error *error) {
    const onnx_graph *graph = &model->main.body;
    sw_table seen = {0};
    if (!SW_NEW(&model->pool, model->input_names, graph->input_count) ||
        !SW_NEW(&model->pool, model->output_names, graph->output_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < graph->output_count; i++) {
        model->output_names[i] = graph->outputs[i].name;
    }
    for (uint32_t i = 0; i < graph->input_count; i++) {
        model->input_names[i] = graph->inputs[i].name;
        for (uint32_t axis = 0; axis < graph->inputs[i].rank; axis++) {
            const char *name = graph->inputs[i].dims[axis].name;
            if (name != NULL && sw_table_find_name(&seen, name) == SW_NONE &&
                (sw_table_add_name(&model->pool, &seen, name, 0) == SW_NONE ||
                 !SW_PUSH(&model->pool, &model->dim_names, name))) {
                return sw_fail_memory(error);
            }
        }
    }
    return SW_OK;
}

static sw_status load(sw_onnx_model *model, sw_error *error) {
    model->identity = sw_onnx_identity_of_model(model);
    SW_TRY(sw_onnx_parse(model, error));
    SW_TRY(sw_onnx_link(model, error));
    SW_TRY(sw_onnx_check_expansion(model, error));
    for (uint32_t i = 0; i < model->main.import_count; i++) {
        const onnx_import *import = &model->main.imports[i];
        if (import->domain[0] == '\0' && import->version > ONNX_NEWEST_OPSET) {
            sw_warn(&model->warnings, "the model imports opset %" PRId64 "; its operators are sized as in opset %d",
                    import->version, ONNX_NEWEST_OPSET);
            break;
        }
    }
    return list_names(model, error);
}

/* The model takes the file over, also on failure. */
static sw_status open_model(sw_file file, const char *path, const sw_onnx_options *options, sw_onnx_model **out_model,
                            sw_error *error) {
    sw_pool pool = sw_pool_make(options->allocator);
    sw_onnx_model *model;
    if (!SW_NEW(&pool, model, 1)) {
        sw_file_close(&file);
        return sw_fail_memory(error);
    }
    model->pool = pool;
    model->file = file;
    model->warnings = options->warnings;
    model->mapped = (options->flags & SW_ONNX_MAPPED) != 0;
    model->path = path != NULL ? sw_pool_text(&model->pool, path, strlen(path)) : NULL;
    sw_status status = path != NULL && model->path == NULL ? sw_fail_memory(error) : load(model, error);
    if (status != SW_OK) {
        sw_onnx_close(model);
        return sw_onnx_name_file(path, status, error);
    }
    *out_model = model;
    return SW_OK;
}

sw_status sw_onnx_open_memory(const void *data, size_t bytes, const char *path, const sw_onnx_options *options,
                              sw_onnx_model **out_model, sw_error *error) {
    sw_onnx_options chosen;
    SW_TRY(SW_READ_STRUCT(sw_onnx_options, options, &chosen, error));
    return open_model((sw_file){data, bytes}, path, &chosen, out_model, error);
}

sw_status sw_onnx_open(const char *path, const sw_onnx_options *options, sw_onnx_model **out_model, sw_error *error) {
    sw_onnx_options chosen;
    sw_file file;
    SW_TRY(SW_READ_STRUCT(sw_onnx_options, options, &chosen, error));
    SW_TRY(sw_file_open_watched(path, chosen.allocator, &file, error));
    chosen.flags = 0;
    return open_model(file, path, &chosen, out_model, error);
}

void sw_onnx_close(sw_onnx_model *model) {
    if (model != NULL) {
        sw_pool pool = model->pool;
        sw_file_close(&model->file);
        sw_pool_release(&pool);
    }
}
