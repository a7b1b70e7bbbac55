/* A TFLite model as a source. */
#include "formats/reader.h"

#include "base/options.h"
#include "formats/tflite/arena_head.h"
#include "formats/tflite/graph.h"
#include "formats/tflite/kernels.h"
#include "slotwise/tflite.h"

static bool recognise(const sw_content *content) {
    return content->text.bytes >= 8 && memcmp(content->text.data + 4, TFL_IDENTIFIER, 4) == 0;
}

static void warn_of_gaps(const sw_tflite_model *model, const int32_t *offsets, const sw_warnings *warnings) {
    for (uint32_t s = 0; s < model->subgraph_count; s++) {
        if (!model->subgraphs[s].runs) {
            sw_warn(warnings, "no operator calls subgraph %" PRIu32 ", so its tensors are neither planned nor checked",
                    s);
            break;
        }
    }
    for (size_t i = 0; i < model->steps.count; i++) {
        if (model->steps.items[i].op != NULL && model->steps.items[i].op->is_ethos_u) {
            sw_warn(warnings, "what an Ethos-U operator does with the arena while it runs is not checked");
            break;
        }
    }
    for (size_t t = 0; offsets != NULL && t < model->tensors.count; t++) {
        if (model->tensors.items[t].role == SW_TFLITE_VARIABLE && offsets[t] != SW_TFLITE_ONLINE) {
            sw_warn(
                warnings,
                "the plan gives tensor %zu, a variable, an offset; after its last use the runtime may put scratch or "
                "unplanned tensors there, which is not checked",
                t);
            break;
        }
    }
    if (model->has_rule && !model->plan_is_ours) {
        sw_warn(warnings, "the plan has been changed since Slotwise recorded its kernels (%s)",
                sw_tflite_kernels_names[model->plan_kernels]);
    }
}

/* NULL when memory runs out. */
static const char *write_note(sw_pool *pool, const sw_tflite_model *model, uint64_t tensor_bytes) {
    bool named = model->plan_kernels != SW_TFLITE_ANY_KERNELS;
    const char *plan = !model->has_plan   ? "no plan (the heap is what embedding one could give)"
                       : !model->has_rule ? "another tool's plan"
                       : named            ? "a plan that is right only for the kernels "
                                          : "a plan for any kernels";
    const char *also = model->plan_kernels == SW_TFLITE_CMSIS_NN ? " and " SW_KERNELS_TFLM_REFERENCE : "";
    return sw_pool_format(pool,
                          "The model holds %s%s%s. In TFLite Micro its tensors take %" PRIu64
                          " bytes of the arena; the runtime's own data and its kernels' scratch come on top.",
                          plan, named ? sw_tflite_kernels_names[model->plan_kernels] : "", also, tensor_bytes);
}

static sw_status describe_model(sw_source *source, sw_pool *scratch, sw_error *error) {
    const sw_tflite_model *model = source->state;
    const int32_t *offsets = NULL;
    sw_status status = sw_tflite_read_plan(scratch, model, &offsets, error);
    if (status != SW_OK) {
        return status == SW_UNSAFE_PLAN ? SW_OK : status; /* that is the verdict on its graph */
    }
    warn_of_gaps(model, offsets, &source->warnings);
    uint64_t tensor_bytes;
    return sw_tflite_measure_tensors(scratch, model, offsets, &tensor_bytes) &&
                   (source->note = write_note(&source->pool, model, tensor_bytes)) != NULL
               ? SW_OK
               : sw_fail_memory(error);
}

static sw_status open_model(sw_source *source, const sw_content *content, sw_error *error) {
    sw_tflite_model *model;
    if (!SW_NEW(&source->pool, model, 1)) {
        return sw_fail_memory(error);
    }
    source->state = model;
    SW_TRY(sw_tflite_parse(&source->pool, content->text.data, content->text.bytes, model, error));
    source->lacks_plan = !model->has_plan;
    sw_pool scratch = sw_pool_make(&source->pool.allocator);
    sw_status status = describe_model(source, &scratch, error);
    sw_pool_release(&scratch);
    return status;
}

/* An embedded plan is judged by the kernels that it was made for, unless others are named. */
static sw_status make_graph(const sw_source *source, const sw_bindings *given, sw_graph **out_graph, sw_error *error) {
    const sw_tflite_model *model = source->state;
    sw_bindings bindings;
    SW_TRY(SW_READ_STRUCT(sw_bindings, given, &bindings, error));
    sw_tflite_kernels kernels =
        sw_tflite_knows_kernels(bindings.kernels) ? sw_tflite_kernels_named(bindings.kernels) : model->plan_kernels;
    sw_tflite_graph_request request = {source->graph_name, kernels, .allocator = &source->pool.allocator};
    sw_pool scratch = sw_pool_make(request.allocator);
    sw_status status = sw_tflite_read_plan(&scratch, model, &request.offsets, error);
    if (status == SW_OK && !model->has_plan && (bindings.flags & SW_BINDINGS_RUNTIMES_PLAN) != 0) {
        status = sw_tflite_plan_as_runtime(&scratch, model, &request.offsets, error);
    }
    status = status == SW_OK ? sw_tflite_graph(model, &request, out_graph, error) : status;
    sw_pool_release(&scratch);
    return status;
}

static const char *const *list_names(const sw_source *source, sw_name_kind kind, uint32_t *out_count) {
    (void)source;
    *out_count = kind == SW_NAME_KERNELS ? SW_TFLITE_KERNELS_COUNT : 0;
    return kind == SW_NAME_KERNELS ? sw_tflite_kernels_names : NULL;
}

static bool has_name(const sw_source *source, sw_name_kind kind, const char *name) {
    (void)source;
    return kind == SW_NAME_KERNELS && sw_tflite_knows_kernels(name);
}

const sw_reader sw_tflite_reader = {.format = SW_FORMAT_TFLITE,
                                    .title = "a TFLite model",
                                    .form = SW_FORM_BYTES,
                                    .recognise = recognise,
                                    .open = open_model,
                                    .graph = make_graph,
                                    .has_name = has_name,
                                    .names = list_names};
