/* Plans a model and writes the plan into it. What was written is read again, verified and measured as any model is. */
#include "base/checked.h"
#include "base/options.h"
#include "formats/reader.h"
#include "formats/tflite/arena_head.h"
#include "formats/tflite/graph.h"
#include "formats/tflite/kernels.h"
#include "formats/tflite/write.h"
#include "slotwise/limits.h"
#include "slotwise/tflite.h"

typedef struct owned_embedding {
    sw_embedding embedding; /* first, so that the public pointer leads back here */
    sw_pool pool;
    const char *source_path; /* may be NULL */
} owned_embedding;

typedef struct head_sizes {
    uint64_t tensor_bytes;
    uint64_t with_reference_scratch;
    uint64_t with_scratch; /* of the kernels that were named */
} head_sizes;

typedef struct job {
    const sw_tflite_model *model;
    sw_tflite_graph_request request;
    sw_plan_options planning;
    sw_pool scratch;
    sw_error *error;
} job;

static sw_status make_plan(const job *work, const sw_tflite_model *model, const int32_t *offsets, sw_plan **out_plan) {
    sw_tflite_graph_request request = work->request;
    request.offsets = offsets;
    request.room = offsets == NULL ? request.room : (sw_tflite_room){0};
    sw_graph *graph;
    SW_TRY(sw_tflite_graph(model, &request, &graph, work->error));
    sw_status status = sw_plan_create(graph, &work->planning, out_plan, work->error);
    sw_graph_release(graph);
    return status;
}

/* What such a tensor holds depends on where it lies, so no other layout is sure to give the same results. */
static sw_status refuse_unwritten_reads(const job *work) {
    for (size_t t = 0; t < work->model->tensors.count; t++) {
        const sw_tflite_tensor *tensor = &work->model->tensors.items[t];
        if (tensor->role == SW_TFLITE_ACTIVATION && tensor->read_first && tensor->bytes > 0) {
            return sw_fail(work->error, SW_UNSUPPORTED,
                           "tensor %zu is read before anything writes it, so a plan could change the results; make it "
                           "an input, a constant or a variable",
                           t);
        }
    }
    return SW_OK;
}

static sw_status describe_change(job *work, const sw_plan *plan, sw_tflite_change *out_change) {
    const sw_tflite_model *model = work->model;
    const sw_plan_info *info = sw_plan_get_info(plan);
    int32_t *offsets;
    uint32_t *order;
    if (!SW_NEW(&work->scratch, offsets, model->tensors.count) || !SW_NEW(&work->scratch, order, model->steps.count)) {
        return sw_fail_memory(work->error);
    }
    for (size_t t = 0; t < model->tensors.count; t++) {
        const sw_tflite_tensor *tensor = &model->tensors.items[t];
        if (sw_tflite_is_planned(tensor) &&
            !sw_range_fits(info->placements[t].offset, tensor->bytes, SW_MAX_TFLITE_BYTES)) {
            return sw_fail(work->error, SW_LIMIT_EXCEEDED, "the tensors pass the limit of %u bytes",
                           SW_MAX_TFLITE_BYTES);
        }
        offsets[t] = sw_tflite_is_planned(tensor) ? (int32_t)info->placements[t].offset : SW_TFLITE_ONLINE;
    }
    bool moved = false;
    for (uint32_t position = 0, count = 0; position < model->steps.count; position++) {
        const sw_tflite_step *step = &model->steps.items[info->order[position]];
        if (step->kind == SW_TFLITE_RUN && step->subgraph == 0) {
            order[count] = (uint32_t)(step->op - model->subgraphs[0].operators);
            moved |= order[count] != count;
            count++;
        }
    }
    *out_change = (sw_tflite_change){offsets, work->request.kernels, moved ? order : NULL};
    return SW_OK;
}

static sw_status measure(job *work, const sw_tflite_model *model, const int32_t *offsets, head_sizes *out_head) {
    return sw_tflite_measure_tensors(&work->scratch, model, offsets, &out_head->tensor_bytes) &&
                   sw_tflite_estimate_head(&work->scratch, model, offsets, SW_TFLITE_REFERENCE,
                                           &out_head->with_reference_scratch) &&
                   sw_tflite_estimate_head(&work->scratch, model, offsets, work->request.kernels,
                                           &out_head->with_scratch)
               ? SW_OK
               : sw_fail_memory(work->error);
}

static sw_status check_written(job *work, const sw_embedding *written, head_sizes *out_head) {
    sw_tflite_model model;
    const int32_t *offsets;
    sw_plan *plan;
    SW_TRY(sw_tflite_parse(&work->scratch, written->data, written->bytes, &model, work->error));
    SW_TRY(sw_tflite_read_plan(&work->scratch, &model, &offsets, work->error));
    SW_TRY(make_plan(work, &model, offsets, &plan));
    sw_plan_release(plan);
    return measure(work, &model, offsets, out_head);
}

static sw_status write_change(const job *work, const sw_tflite_change *change, sw_pool *pool, sw_embedding *result) {
    const uint8_t *data;
    SW_TRY(sw_tflite_write(pool, work->model, change, &data, &result->bytes, work->error));
    result->data = data;
    return SW_OK;
}

static sw_status keep_model(const job *work, sw_embed_outcome outcome, uint64_t bytes, owned_embedding *owned) {
    const sw_flatbuffer *file = &work->model->file;
    owned->embedding = (sw_embedding){outcome, false, bytes, bytes, .bytes = file->bytes};
    if (outcome == SW_EMBED_PLAN_REMOVED) {
        return write_change(work, &(sw_tflite_change){0}, &owned->pool, &owned->embedding);
    }
    owned->embedding.data = sw_pool_copy(&owned->pool, file->data, file->bytes);
    return owned->embedding.data != NULL ? SW_OK : sw_fail_memory(work->error);
}

static sw_status plan_and_write(job *work, owned_embedding *owned, head_sizes *out_head) {
    sw_plan *plan;
    sw_tflite_change change;
    SW_TRY(make_plan(work, work->model, NULL, &plan));
    sw_status status = describe_change(work, plan, &change);
    sw_plan_release(plan);
    SW_TRY(status);
    owned->embedding.reordered = change.order != NULL;
    SW_TRY(write_change(work, &change, &owned->pool, &owned->embedding));
    return check_written(work, &owned->embedding, out_head);
}

/* CMSIS-NN's scratch depends on the core, and its estimate is the largest, so there it is enough not to lose. */
static bool gains(head_sizes before, head_sizes after) {
    return after.tensor_bytes < before.tensor_bytes && after.with_reference_scratch < before.with_reference_scratch &&
           after.with_scratch <= before.with_scratch;
}

static sw_status embed(job *work, owned_embedding *owned) {
    const sw_tflite_model *model = work->model;
    head_sizes before;
    if (model->has_plan && !model->plan_is_ours) {
        const int32_t *offsets;
        SW_TRY(sw_tflite_read_plan(&work->scratch, model, &offsets, work->error));
        SW_TRY(measure(work, model, offsets, &before));
        return keep_model(work, SW_EMBED_OTHER_PLAN, before.tensor_bytes, owned);
    }
    SW_TRY(refuse_unwritten_reads(work));
    SW_TRY(measure(work, model, NULL, &before));
    sw_embedding *result = &owned->embedding;
    head_sizes after;
    SW_TRY(plan_and_write(work, owned, &after));
    if (after.tensor_bytes < before.tensor_bytes && after.with_scratch > before.with_scratch) {
        sw_pool_free(&owned->pool, (void *)result->data);
        work->request.room = (sw_tflite_room){after.tensor_bytes, before.with_scratch};
        SW_TRY(plan_and_write(work, owned, &after));
    }
    if (!gains(before, after)) {
        /* An earlier plan may be for other kernels, so it cannot stay. */
        sw_pool_free(&owned->pool, (void *)result->data);
        return keep_model(work, model->has_plan ? SW_EMBED_PLAN_REMOVED : SW_EMBED_NO_GAIN, before.tensor_bytes, owned);
    }
    result->outcome = SW_EMBED_WRITTEN;
    result->before_bytes = before.tensor_bytes;
    result->after_bytes = after.tensor_bytes;
    return SW_OK;
}

static void warn_of_unknown_scratch(const sw_source *source, const sw_tflite_model *model) {
    for (size_t i = 0; i < model->steps.count; i++) {
        if (model->steps.items[i].op != NULL && sw_tflite_is_opaque(model->steps.items[i].op->code)) {
            sw_warn(&source->warnings, "the scratch of custom operators is not known, and can undo the gain or enlarge "
                                       "the arena; compare the two models on your target");
            return;
        }
    }
}

static sw_status read_options(const sw_source *source, const sw_embed_options *given, job *work) {
    sw_embed_options options;
    SW_TRY(SW_READ_STRUCT(sw_embed_options, given, &options, work->error));
    if (source->reader->format != SW_FORMAT_TFLITE) {
        return sw_fail(work->error, SW_INVALID_ARGUMENT, "the file is %s, and only a TFLite model can hold a plan",
                       source->reader->title);
    }
    sw_tflite_kernels kernels = sw_tflite_kernels_named(options.kernels);
    if (options.kernels != NULL && !sw_tflite_knows_kernels(options.kernels)) {
        return sw_fail(work->error, SW_INVALID_ARGUMENT,
                       "unknown kernels \"%s\" (there are: " SW_KERNELS_TFLM_REFERENCE ", " SW_KERNELS_TFLM_CMSIS_NN
                       ", " SW_KERNELS_TFLM_ANY ")",
                       options.kernels);
    }
    if ((options.flags & ~(uint32_t)SW_EMBED_REORDER) != 0) {
        return sw_fail(work->error, SW_INVALID_ARGUMENT, "sw_embed_options.flags has unknown bits");
    }
    work->request = (sw_tflite_graph_request){source->graph_name, kernels, .allocator = &source->pool.allocator};
    work->planning = (sw_plan_options){.struct_size = sizeof work->planning,
                                       .effort = options.effort,
                                       .flags = (options.flags & SW_EMBED_REORDER) != 0 ? SW_PLAN_REORDER : 0U,
                                       .allocator = &source->pool.allocator,
                                       .progress = options.progress};
    return SW_OK;
}

sw_status sw_tflite_embed(const sw_source *source, const sw_embed_options *options, sw_embedding **out_embedding,
                          sw_error *error) {
    if (source == NULL || out_embedding == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a source and a place for the result are needed");
    }
    sw_pool pool = sw_pool_make(&source->pool.allocator);
    job work = {source->state, .scratch = pool, .error = error};
    SW_TRY(sw_source_blame(source, read_options(source, options, &work), error));
    owned_embedding *owned;
    const char *path = NULL;
    if (!SW_NEW(&pool, owned, 1) ||
        (source->path != NULL && (path = sw_pool_text(&pool, source->path, strlen(source->path))) == NULL)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    *owned = (owned_embedding){.pool = pool, .source_path = path};
    sw_status status = embed(&work, owned);
    sw_pool_release(&work.scratch);
    if (status != SW_OK) {
        sw_embedding_destroy(&owned->embedding);
        return sw_source_blame(source, status, error);
    }
    if (owned->embedding.outcome == SW_EMBED_WRITTEN) {
        warn_of_unknown_scratch(source, work.model);
    }
    *out_embedding = &owned->embedding;
    return SW_OK;
}

sw_status sw_embedding_save(const sw_embedding *embedding, const char *path, sw_error *error) {
    if (embedding == NULL || path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "an embedding and a path are needed");
    }
    const char *source_path = ((const owned_embedding *)embedding)->source_path;
    SW_TRY(source_path != NULL ? sw_file_protect(source_path, path, error) : SW_OK);
    return sw_file_replace_with(path, embedding->data, embedding->bytes, error);
}

void sw_embedding_destroy(sw_embedding *embedding) {
    if (embedding != NULL) {
        sw_pool_release(&((owned_embedding *)embedding)->pool);
    }
}
