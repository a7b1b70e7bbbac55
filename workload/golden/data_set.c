#include "workload/golden/data_set.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "slotwise/limits.h"

/* The model's inputs or its outputs, and their files. */
typedef struct side {
    const char *word;
    const char *const *names;
    uint32_t count;
    const sw_onnx_tensor **files; /* NULL where there is none */
    uint32_t file_count;
} side;

typedef struct description {
    char text[SW_MAX_RANK * sizeof ", 18446744073709551615" + sizeof "float8e4m3fnuz []"];
} description;

static description describe(const char *dtype, uint32_t rank, const uint64_t *shape) {
    description out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "%s [", dtype);
    for (uint32_t axis = 0; axis < rank; axis++) {
        used +=
            (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRIu64, axis > 0 ? ", " : "", shape[axis]);
    }
    (void)snprintf(out.text + used, sizeof out.text - used, "]");
    return out;
}

/* A file belongs to the one that it names, and otherwise to the one that its number counts to. */
static uint32_t owner_of(const side *of, const sw_onnx_tensor *tensor, uint32_t number) {
    for (uint32_t i = 0; i < of->count && strcmp(of->names[number], tensor->name) != 0; i++) {
        if (strcmp(of->names[i], tensor->name) == 0) {
            return i;
        }
    }
    return number;
}

static sw_status read_file(const sw_data_set *set, side *into, uint32_t number, sw_error *error) {
    sw_pool *pool = &set->golden->pool;
    const char *path = sw_pool_format(pool, "%s/%s_%u.pb", set->folder, into->word, number);
    if (path == NULL || !SW_RESERVE(pool, set->tensors, set->tensors->count + 1)) {
        return sw_fail_memory(error);
    }
    struct stat facts;
    if (lstat(path, &facts) != 0) { /* a link that leads nowhere is an error, not a file left out */
        return SW_OK;
    }
    if (number == into->count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the model has no %s %u", path, into->word, number);
    }
    sw_onnx_tensor **tensor = &set->tensors->items[set->tensors->count];
    SW_TRY(sw_onnx_tensor_load(path, &pool->allocator, tensor, error));
    set->tensors->count++;
    uint32_t owner = owner_of(into, *tensor, number);
    if (into->files[owner] != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s is a second file for %s %u", path, into->word, owner);
    }
    into->files[owner] = *tensor;
    into->file_count++;
    return SW_OK;
}

/* Looks for `surplus` more files than the model has a use for. */
static sw_status read_side(const sw_data_set *set, side *into, uint32_t surplus, sw_error *error) {
    if (!SW_NEW(&set->golden->pool, into->files, into->count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t number = 0; number < into->count + surplus; number++) {
        SW_TRY(read_file(set, into, number, error));
    }
    return SW_OK;
}

static const sw_buffer *state_named(const sw_graph *graph, const char *name) {
    const sw_buffer *buffer = graph != NULL ? sw_graph_buffer(graph, sw_graph_find_buffer(graph, name)) : NULL;
    return buffer != NULL && buffer->kind == SW_BUFFER_STATE ? buffer : NULL;
}

static sw_status refuse_missing(const sw_data_set *set, const char *input, sw_error *error) {
    if (set->before == NULL) {
        return sw_fail(error, SW_IO_ERROR, "%s has no file for input \"%s\"", set->folder, input);
    }
    return sw_fail(
        error, SW_IO_ERROR,
        "%s has no file for input \"%s\"; if it goes on from an output of the set before, declare that with %s",
        set->folder, input, sw_spell(&set->golden->request.speller, "state", input, "OUTPUT").text);
}

/* A state that has no file keeps the shape that it had. */
static sw_status prepare(sw_data_set *set, const side *inputs, sw_error *error) {
    const sw_golden_request *request = &set->golden->request;
    sw_input_shape *shapes;
    if (!SW_NEW(&set->golden->pool, shapes, inputs->count)) {
        return sw_fail_memory(error);
    }
    sw_bindings bindings = {.struct_size = sizeof bindings,
                            .shapes = shapes,
                            .inputs_directory = inputs->file_count > 0 ? set->folder : NULL,
                            .speller = request->speller,
                            .flags = request->flags & SW_GOLDEN_NO_DEFAULT_STATE ? SW_BINDINGS_NO_DEFAULT_STATE : 0U,
                            .state = request->state,
                            .state_count = request->state_count};
    const char *missing = NULL;
    for (uint32_t i = inputs->count; i-- > 0;) {
        const sw_buffer *state = inputs->files[i] == NULL ? state_named(set->before, inputs->names[i]) : NULL;
        if (state != NULL) {
            shapes[bindings.shape_count++] = (sw_input_shape){state->name, state->shape, state->rank};
        }
        missing = state == NULL && inputs->files[i] == NULL ? inputs->names[i] : missing;
    }
    sw_status status = sw_onnx_prepare(set->model, &bindings, &set->prepared, error);
    return status == SW_INVALID_ARGUMENT && missing != NULL ? refuse_missing(set, missing, error) : status;
}

/* A state keeps the last entries of an output that is longer along one axis, so the file's last entries are compared.
 * Gives NULL if the file is not of that kind. */
static sw_status last_entries(const sw_data_set *set, const sw_buffer *state, const sw_onnx_tensor *file,
                              const void **out_data, sw_error *error) {
    *out_data = NULL;
    uint32_t axis = 0;
    uint64_t rows = 1;
    for (; axis < state->rank && axis < file->rank && file->shape[axis] == state->shape[axis]; axis++) {
        rows *= state->shape[axis];
    }
    if (file->rank != state->rank || axis == state->rank || file->shape[axis] < state->shape[axis] ||
        state->bytes == 0 || strcmp(file->dtype, state->dtype) != 0 ||
        memcmp(file->shape + axis + 1, state->shape + axis + 1, (state->rank - axis - 1) * sizeof *state->shape) != 0) {
        return SW_OK;
    }
    char *kept = sw_pool_array(&set->golden->pool, state->bytes, 1);
    for (uint64_t row = 0, bytes = state->bytes / rows; kept != NULL && row < rows; row++) {
        memcpy(kept + row * bytes, (const char *)file->data + (row + 1) * (file->bytes / rows) - bytes, bytes);
    }
    *out_data = kept;
    return kept != NULL ? SW_OK : sw_fail_memory(error);
}

/* An output that no task writes is compared here, and the others after each run. */
static sw_status expect(const sw_data_set *set, uint32_t index, const char *name, const sw_onnx_tensor *file,
                        sw_golden_buffer *out, sw_error *error) {
    sw_buffer buffer = *sw_graph_buffer(sw_onnx_prepared_graph(set->prepared), index);
    buffer.name = name;
    /* Older tools have no bfloat16, and store its bits as uint16. */
    bool renamed = strcmp(buffer.dtype, "bfloat16") == 0 && strcmp(file->dtype, "uint16") == 0;
    description got = describe(buffer.dtype, buffer.rank, buffer.shape);
    description wanted = describe(renamed ? buffer.dtype : file->dtype, file->rank, file->shape);
    const void *expected = file->data;
    if (strcmp(got.text, wanted.text) != 0) {
        SW_TRY(buffer.kind == SW_BUFFER_STATE ? last_entries(set, &buffer, file, &expected, error) : SW_OK);
        if (buffer.kind != SW_BUFFER_STATE || expected == NULL) {
            const char *how =
                sw_pool_format(&set->golden->pool, "it is %s, not %s, in %s", got.text, wanted.text, set->folder);
            return how != NULL ? sw_golden_mismatch(set->golden, name, how, error) : sw_fail_memory(error);
        }
    }
    if (out->expected != NULL) {
        /* The model lists this output twice. Runs are compared with the first file. */
        return sw_golden_compare(set->golden, &buffer, out->expected, expected, "its other file", error);
    }
    const void *known = NULL;
    bool is_written = buffer.kind == SW_BUFFER_OUTPUT || buffer.kind == SW_BUFFER_STATE;
    SW_TRY(is_written ? SW_OK : sw_onnx_prepared_value(set->prepared, index, &known, error));
    out->expected = known == NULL ? expected : NULL;
    out->output = name;
    return sw_golden_compare(set->golden, &buffer, known, expected, "a constant", error);
}

static sw_status fill_buffers(sw_data_set *set, const side *inputs, const side *outputs, sw_error *error) {
    sw_pool *pool = &set->golden->pool;
    const sw_graph *graph = sw_onnx_prepared_graph(set->prepared);
    const sw_graph_info *info = sw_graph_get_info(graph);
    sw_golden_buffer *all; /* by buffer */
    if (!SW_NEW(pool, all, info->buffer_count) || !SW_NEW(pool, set->buffers, info->external_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < inputs->count; i++) {
        if (inputs->files[i] != NULL) {
            all[sw_graph_find_buffer(graph, inputs->names[i])].initial = inputs->files[i]->data;
        } else if (state_named(graph, inputs->names[i]) == NULL) {
            return refuse_missing(set, inputs->names[i], error);
        }
    }
    uint32_t count;
    const uint32_t *buffers = sw_onnx_prepared_outputs(set->prepared, &count);
    for (uint32_t i = 0; i < outputs->count; i++) {
        if (outputs->files[i] != NULL) {
            SW_TRY(expect(set, buffers[i], outputs->names[i], outputs->files[i], &all[buffers[i]], error));
        }
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        set->buffers[i] = all[info->externals[i]];
    }
    sw_pool_free(pool, all);
    return SW_OK;
}

sw_status sw_read_data_set(sw_data_set *set, sw_error *error) {
    side inputs = {"input"};
    side outputs = {"output"};
    inputs.names = sw_onnx_input_names(set->model, &inputs.count);
    outputs.names = sw_onnx_output_names(set->model, &outputs.count);
    if (outputs.count == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the model has no output to check", set->folder);
    }
    SW_TRY(read_side(set, &inputs, 0, error));
    SW_TRY(prepare(set, &inputs, error));
    SW_TRY(read_side(set, &outputs, 1, error));
    if (outputs.file_count == 0) {
        return sw_fail(error, SW_IO_ERROR, "%s has nothing to compare: there is no output_0.pb, or other output's file",
                       set->folder);
    }
    return fill_buffers(set, &inputs, &outputs, error);
}
