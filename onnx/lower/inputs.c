/* Gives the model's inputs their shapes, from the caller's bindings. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "onnx/lower/lower.h"

/* What the caller says of one input. */
typedef struct given_input {
    const onnx_stored *stored; /* from a sample file, or NULL */
    const int64_t *dims;       /* NULL if no shape is given */
    uint32_t rank;
} given_input;

static int64_t bound_value(const onnx_program *program, const char *name, size_t length) {
    uint32_t index = sw_table_find(&program->dim_indices, name, length);
    return index != SW_NONE ? (int64_t)program->dims.items[index].value : -1;
}

static int64_t read_factor(const onnx_program *program, const char **text) {
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, " +-*");
    *text = start + length + strspn(start + length, " ");
    if (length == 0 || strspn(start, "0123456789") < length) {
        return bound_value(program, start, length);
    }
    return strtoll(start, NULL, 10);
}

/* Exporters name a derived dimension by its formula, such as "past + seq" or "2*n - 1". */
static int64_t formula_value(const onnx_program *program, const char *text) {
    int64_t sum = 0;
    for (int64_t term = 1;; text++) {
        int64_t factor = read_factor(program, &text);
        if (factor < 0 || __builtin_mul_overflow(term, factor, &term)) {
            return -1;
        }
        if (*text == '*') {
            continue;
        }
        if (__builtin_add_overflow(sum, term, &sum) || (*text != '+' && *text != '-' && *text != '\0')) {
            return -1;
        }
        if (*text == '\0') {
            return SW_MAX(sum, -1);
        }
        term = *text == '+' ? 1 : -1;
    }
}

int64_t sw_lower_dim(const onnx_program *program, onnx_declared_dim dim) {
    if (dim.name == NULL) {
        return SW_MAX(dim.value, -1);
    }
    int64_t value = bound_value(program, dim.name, strlen(dim.name));
    return value >= 0 || strpbrk(dim.name, "+-*") == NULL ? value : formula_value(program, dim.name);
}

sw_status sw_lower_bind_dim(onnx_program *program, const char *name, int64_t value, sw_error *error) {
    uint32_t next = (uint32_t)program->dims.count;
    uint32_t index = sw_table_add_name(&program->pool, &program->dim_indices, name, next);
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(&program->pool, &program->dims, (sw_dim){name, (uint64_t)value}))) {
        return sw_fail_memory(error);
    }
    return SW_OK;
}

static sw_status bind_named(onnx_program *program, sw_error *error) {
    const sw_bindings *bindings = &program->bindings;
    for (size_t n = 0; n < program->model->dim_names.count; n++) {
        const char *name = program->model->dim_names.items[n];
        for (const sw_dim *dim = bindings->dims; dim != NULL && dim < bindings->dims + bindings->dim_count; dim++) {
            if (strcmp(dim->name, name) != 0) {
                continue;
            }
            if (dim->value >= INT64_MAX) {
                return sw_fail(error, SW_CAPACITY_EXCEEDED, "%s=%" PRIu64 " overflows a dimension", name, dim->value);
            }
            SW_TRY(sw_lower_bind_dim(program, name, (int64_t)dim->value, error));
        }
    }
    return SW_OK;
}

static sw_status read_input_file(onnx_program *program, const char *path, const onnx_stored **out_stored,
                                 sw_error *error) {
    onnx_stored *stored;
    sw_file *file;
    SW_TRY(LOWER_NEW(program, stored, 1, error));
    SW_TRY(LOWER_NEW(program, file, 1, error));
    if (!SW_PUSH(&program->pool, &program->files, file)) {
        return sw_fail_memory(error);
    }
    SW_TRY(sw_file_open_watched(path, &program->pool.allocator, file, error));
    /* A model may have more inputs than the process has descriptors. */
    enum { MOST_LEFT_OPEN = 128 };
    SW_TRY(file->bytes <= SW_FILE_HEAD_BYTES || program->files.count > MOST_LEFT_OPEN ? sw_file_read_rest(file, error)
                                                                                      : SW_OK);
    sw_status status = sw_onnx_parse_tensor(&program->pool, file, stored, error);
    if (status == SW_OK && stored->location != NULL) {
        status = sw_fail(error, SW_UNSUPPORTED, "an input's data cannot be external");
    }
    *out_stored = stored;
    return sw_onnx_name_file(path, status, error);
}

/* A file belongs to the input that it names, and otherwise to the one that its number counts to. */
static sw_status read_directory(onnx_program *program, const sw_table *by_name, given_input *given, sw_error *error) {
    const char *directory = program->bindings.inputs_directory;
    uint32_t count = program->model->main.body.input_count;
    if (access(directory, X_OK) != 0) {
        char text[128];
        return sw_fail(error, SW_IO_ERROR, "%s: %s", directory, strerror_r(errno, text, sizeof text));
    }
    for (uint32_t i = 0; i < count; i++) {
        const char *path = sw_pool_format(&program->pool, "%s/input_%u.pb", directory, i);
        const onnx_stored *stored;
        if (path == NULL) {
            return sw_fail_memory(error);
        }
        if (access(path, F_OK) != 0) {
            continue;
        }
        SW_TRY(read_input_file(program, path, &stored, error));
        uint32_t named = sw_table_find_name(by_name, stored->name);
        given[named != SW_NONE ? named : i] = (given_input){stored, stored->tensor.dims, stored->tensor.rank};
    }
    if (count > 0 && program->files.count == 0) {
        return sw_fail(error, SW_NOT_FOUND, "%s holds no input_N.pb file", directory);
    }
    return SW_OK;
}

static sw_status take_shape(const onnx_program *program, const sw_input_shape *shape, given_input *given,
                            sw_error *error) {
    if (shape->rank > SW_MAX_RANK) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the shape of \"%s\" has more than %u axes (SW_MAX_RANK)", shape->name,
                       SW_MAX_RANK);
    }
    bool same = given->stored != NULL && given->rank == shape->rank;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] >= INT64_MAX) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the shape of \"%s\" overflows a dimension", shape->name);
        }
        same = same && given->dims[axis] == (int64_t)shape->dims[axis];
    }
    if (given->stored != NULL && !same) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s and %s give \"%s\" different shapes",
                       SPELL(program, "shapes", NULL, NULL), SPELL(program, "inputs_directory", NULL, NULL),
                       shape->name);
    }
    static const int64_t scalar[1];
    *given = (given_input){given->stored, shape->rank > 0 ? (const int64_t *)shape->dims : scalar, shape->rank};
    return SW_OK;
}

static sw_status gather_given(onnx_program *program, given_input *given, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    sw_table by_name = {0};
    for (uint32_t i = 0; i < graph->input_count; i++) {
        const onnx_declared *input = &graph->inputs[i];
        if (input->form != ONNX_FORM_TENSOR) {
            return sw_fail(error, SW_UNSUPPORTED,
                           "input \"%s\" is a sequence, map or optional, which has no fixed size", input->name);
        }
        if (sw_table_add_name(&program->pool, &by_name, input->name, i) == SW_NONE) {
            return sw_fail_memory(error);
        }
    }
    SW_TRY(program->bindings.inputs_directory != NULL ? read_directory(program, &by_name, given, error) : SW_OK);
    for (uint32_t i = 0; i < program->bindings.shape_count; i++) {
        uint32_t input = sw_table_find_name(&by_name, program->bindings.shapes[i].name);
        SW_TRY(input != SW_NONE ? take_shape(program, &program->bindings.shapes[i], &given[input], error) : SW_OK);
    }
    return SW_OK;
}

/* A given shape must fit what is fixed, and binds the names that it meets for the other inputs. */
static sw_status match(onnx_program *program, const onnx_declared *input, const given_input *given, sw_error *error) {
    if (given->dims == NULL || !input->has_shape) {
        return SW_OK;
    }
    if (given->rank != input->rank) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "input \"%s\" has %u axes, and is given %u", input->name,
                       input->rank, given->rank);
    }
    for (uint32_t axis = 0; axis < input->rank; axis++) {
        onnx_declared_dim dim = input->dims[axis];
        SW_TRY(dim.name != NULL ? sw_lower_bind_dim(program, dim.name, given->dims[axis], error) : SW_OK);
        int64_t fixed = sw_lower_dim(program, dim);
        if (fixed >= 0 && fixed != given->dims[axis]) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "axis %u of input \"%s\" is %s%s%" PRId64 ", and is given %" PRId64, axis, input->name,
                           dim.name != NULL ? dim.name : "", dim.name != NULL ? "=" : "", fixed, given->dims[axis]);
        }
    }
    return SW_OK;
}

static sw_status ask_for_dims(const onnx_program *program, const onnx_declared *input, const char *name,
                              sw_error *error) {
    char wanted[800] = "";
    for (size_t n = 0; n < program->model->dim_names.count; n++) {
        const char *free_name = program->model->dim_names.items[n];
        size_t used = strlen(wanted);
        if (sw_lower_dim(program, (onnx_declared_dim){-1, free_name}) < 0) {
            (void)snprintf(wanted + used, sizeof wanted - used, " %s", SPELL(program, "dims", free_name, "N"));
        }
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "dimension \"%s\" of input \"%s\" is free; bind it with%s", name,
                   input->name, wanted);
}

static sw_status ask_for_shape(const onnx_program *program, const onnx_declared *input, uint32_t free_axis,
                               sw_error *error) {
    if (!input->has_shape) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "input \"%s\" has no shape; give it with %s", input->name,
                       SPELL(program, "shapes", input->name, "AxBx..."));
    }
    char shape[SW_MAX_RANK * sizeof "x9223372036854775807"] = "";
    for (uint32_t axis = 0; axis < input->rank; axis++) {
        int64_t value = sw_lower_dim(program, input->dims[axis]);
        size_t used = strlen(shape);
        (void)(value < 0 ? snprintf(shape + used, sizeof shape - used, "xN")
                         : snprintf(shape + used, sizeof shape - used, "x%" PRId64, value));
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "axis %u of input \"%s\" is free and has no name; bind it with %s",
                   free_axis, input->name, SPELL(program, "shapes", input->name, shape + 1));
}

static sw_status make_input(onnx_program *program, const onnx_declared *input, const given_input *given,
                            onnx_value **out_value, sw_error *error) {
    if (given->dims == NULL && !input->has_shape) {
        return ask_for_shape(program, input, 0, error);
    }
    onnx_extent extents[SW_MAX_RANK];
    uint32_t rank = given->dims != NULL ? given->rank : input->rank;
    for (uint32_t axis = 0; axis < rank; axis++) {
        extents[axis] = exactly(given->dims != NULL ? given->dims[axis] : sw_lower_dim(program, input->dims[axis]));
        if (extents[axis].most < 0) {
            const char *name = input->dims[axis].name;
            return name != NULL ? ask_for_dims(program, input, name, error)
                                : ask_for_shape(program, input, axis, error);
        }
    }
    const onnx_stored *stored = given->stored;
    onnx_type type = input->type == ONNX_UNDEFINED && stored != NULL ? stored->tensor.type : input->type;
    /* Older tools have no bfloat16, and store its bits as uint16. */
    if (stored != NULL && stored->tensor.type != type &&
        !(type == ONNX_BFLOAT16 && stored->tensor.type == ONNX_UINT16)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "input \"%s\" is %s, and its file holds %s", input->name,
                       sw_onnx_type_name(type), sw_onnx_type_name(stored->tensor.type));
    }
    SW_TRY(sw_lower_tensor(program, input->name, type, rank, extents, out_value, error));
    onnx_value *value = *out_value;
    value->kind = SW_BUFFER_INPUT;
    value->pinned = true;
    value->stored = stored;
    value->obstacle = stored != NULL ? NULL : value;
    return SW_PUSH(&program->pool, &program->inputs, value) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_lower_inputs(onnx_program *program, onnx_frame *frame, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    given_input *given;
    SW_TRY(LOWER_NEW(program, given, graph->input_count, error));
    SW_TRY(gather_given(program, given, error));
    SW_TRY(bind_named(program, error));
    for (uint32_t i = 0; i < graph->input_count; i++) {
        SW_TRY(match(program, &graph->inputs[i], &given[i], error));
    }
    program->input_dim_count = (uint32_t)program->dims.count;
    for (uint32_t i = 0; i < graph->input_count; i++) {
        SW_TRY(make_input(program, &graph->inputs[i], &given[i], &frame->slots[graph->inputs[i].slot], error));
    }
    return SW_OK;
}
