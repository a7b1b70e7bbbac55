/* An ONNX model as a source. libslotwise_onnx reads the format. */
#include "formats/reader.h"

#include "base/wrong_files.h"

static bool recognise(const sw_content *content) {
    return sw_onnx_recognise(content->text.data, content->text.bytes);
}

static sw_status open_model(sw_source *source, const sw_content *content, sw_error *error) {
    const sw_onnx_options options = {
        .struct_size = sizeof options, .allocator = &source->pool.allocator, .warnings = source->warnings};
    sw_onnx_model *model = NULL;
    sw_status status = content->is_head ? sw_onnx_open(source->path, &options, &model, error)
                                        : sw_onnx_open_memory(content->text.data, content->text.bytes, source->path,
                                                              &options, &model, error);
    source->state = model;
    /* ONNX has no magic number, so other files can start as it does. */
    if (status != SW_OK && status != SW_OUT_OF_MEMORY && sw_describe_wrong_file(content->text) != NULL) {
        return sw_refuse_wrong_file(content->text, "", SW_INVALID_ARGUMENT, error);
    }
    return status;
}

static sw_status make_graph(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph,
                            sw_error *error) {
    return sw_onnx_graph(source->state, bindings, out_graph, error);
}

static const char *const *list_names(const sw_source *source, sw_name_kind kind, uint32_t *out_count) {
    static const char *const kernels[] = {SW_KERNELS_BUILTIN};
    if (kind == SW_NAME_KERNELS) {
        *out_count = SW_COUNT_OF(kernels);
        return kernels;
    }
    return kind == SW_NAME_DIM      ? sw_onnx_dim_names(source->state, out_count)
           : kind == SW_NAME_INPUT  ? sw_onnx_input_names(source->state, out_count)
           : kind == SW_NAME_OUTPUT ? sw_onnx_output_names(source->state, out_count)
                                    : NULL;
}

static bool has_name(const sw_source *source, sw_name_kind kind, const char *name) {
    if (kind == SW_NAME_NODE) {
        return sw_onnx_has_node(source->state, name);
    }
    if (kind == SW_NAME_DERIVED_DIM) {
        return strpbrk(name, "+-*") != NULL && has_name(source, SW_NAME_DIM, name);
    }
    uint32_t count = 0;
    const char *const *names = list_names(source, kind, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static sw_status match_weights(sw_source *const *sources, size_t count, sw_error *error) {
    sw_pool scratch = sw_pool_make(&sources[0]->pool.allocator);
    sw_onnx_model **models;
    if (!SW_NEW(&scratch, models, count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        models[i] = sources[i]->state;
    }
    sw_status status = sw_onnx_match_weights(models, count, error);
    sw_pool_release(&scratch);
    return status;
}

static void close_model(void *model) {
    sw_onnx_close(model);
}

const sw_reader sw_onnx_reader = {.format = SW_FORMAT_ONNX,
                                  .title = "an ONNX model",
                                  .form = SW_FORM_BYTES,
                                  .reads_own_file = true,
                                  .recognise = recognise,
                                  .open = open_model,
                                  .graph = make_graph,
                                  .has_name = has_name,
                                  .names = list_names,
                                  .match = match_weights,
                                  .close = close_model};

const sw_onnx_model *sw_source_model(const sw_source *source) {
    return source->reader == &sw_onnx_reader ? source->state : NULL;
}
