/* Gives the model's inputs their shapes, from the caller's bindings. */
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

static bool is_unreliable(const onnx_program *program, const char *name) {
    return name != NULL && program->unreliable_dims.count > 0 &&
           sw_table_find_name(&program->unreliable_dims, name) != SW_NONE;
}

int64_t sw_lower_reliable_dim(const onnx_program *program, onnx_declared_dim dim) {
    return is_unreliable(program, dim.name) ? -1 : sw_lower_dim(program, dim);
}

sw_status sw_lower_distrust_dim(onnx_program *program, const char *name, sw_error *error) {
    return sw_table_add_name(&program->pool, &program->unreliable_dims, name, 0) != SW_NONE ? SW_OK
                                                                                            : sw_fail_memory(error);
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
        return sw_fail_errno(error, directory, "open");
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
        if (input->form != ONNX_FORM_TENSOR && !(input->form == ONNX_FORM_MAP && program->model->classical)) {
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

static sw_status refuse_length(const onnx_declared *input, uint32_t axis, int64_t fixed, int64_t given,
                               sw_error *error) {
    const char *name = input->dims[axis].name;
    return sw_fail(error, SW_INVALID_ARGUMENT, "axis %u of input \"%s\" is %s%s%" PRId64 ", and is given %" PRId64,
                   axis, input->name, name != NULL ? name : "", name != NULL ? "=" : "", fixed, given);
}

static sw_status check_fixed_axes(const onnx_declared *input, const given_input *given, sw_error *error) {
    if (given->dims == NULL || !input->has_shape) {
        return SW_OK;
    }
    if (given->rank != input->rank) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "input \"%s\" has %u axes, and is given %u", input->name,
                       input->rank, given->rank);
    }
    for (uint32_t axis = 0; axis < input->rank; axis++) {
        int64_t fixed = input->dims[axis].value;
        SW_TRY(fixed >= 0 && fixed != given->dims[axis] ? refuse_length(input, axis, fixed, given->dims[axis], error)
                                                        : SW_OK);
    }
    return SW_OK;
}

/* What the inputs' axes of one name are given. */
typedef struct name_use {
    int64_t length; /* of the first that has a shape; else -1 */
    bool varies;
    bool takes_bound_value; /* some axis has the value that the caller bound the name to */
} name_use;

typedef struct name_uses {
    sw_table indices;
    name_use *items;
} name_uses;

static sw_status survey_names(onnx_program *program, const given_input *given, name_uses *uses, sw_error *error) {
    const sw_onnx_model *model = program->model;
    SW_TRY(LOWER_NEW(program, uses->items, model->dim_names.count, error));
    for (uint32_t n = 0; n < model->dim_names.count; n++) {
        uses->items[n].length = -1;
        if (sw_table_add_name(&program->pool, &uses->indices, model->dim_names.items[n], n) == SW_NONE) {
            return sw_fail_memory(error);
        }
    }
    for (uint32_t i = 0; i < model->main.body.input_count; i++) {
        const onnx_declared *input = &model->main.body.inputs[i];
        SW_TRY(check_fixed_axes(input, &given[i], error));
        for (uint32_t axis = 0; axis < input->rank; axis++) {
            const char *name = input->dims[axis].name;
            if (name == NULL) {
                continue;
            }
            name_use *use = &uses->items[sw_table_find_name(&uses->indices, name)];
            int64_t length = given[i].dims != NULL ? given[i].dims[axis] : -1;
            use->takes_bound_value |= length < 0 || length == bound_value(program, name, strlen(name));
            use->varies |= length >= 0 && use->length >= 0 && length != use->length;
            use->length = use->length >= 0 ? use->length : length;
        }
    }
    return SW_OK;
}

/* Runtimes do not hold a model to its names, and exporters reuse them. So a given shape wins over a name, and binds it
 * for the other inputs only where all the given shapes agree. */
static sw_status settle_name(onnx_program *program, const onnx_declared *input, uint32_t axis, int64_t length,
                             const name_use *use, sw_error *error) {
    const char *name = input->dims[axis].name;
    int64_t bound = bound_value(program, name, strlen(name));
    if (bound < 0) {
        return use->varies ? sw_lower_distrust_dim(program, name, error)
                           : sw_lower_bind_dim(program, name, length, error);
    }
    if (bound == length) {
        return SW_OK;
    }
    /* A value that no axis takes contradicts the shapes. */
    SW_TRY(use->takes_bound_value ? sw_lower_distrust_dim(program, name, error)
                                  : refuse_length(input, axis, bound, length, error));
    return sw_lower_note(program, false, error,
                         "axis %u of input \"%.256s\" is %.256s=%" PRId64 ", and is given %" PRId64
                         "; the given shape wins",
                         axis, input->name, name, bound, length);
}

static sw_status bind_given(onnx_program *program, const given_input *given, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    name_uses uses = {0};
    SW_TRY(survey_names(program, given, &uses, error));
    for (uint32_t i = 0; i < graph->input_count; i++) {
        const onnx_declared *input = &graph->inputs[i];
        for (uint32_t axis = 0; given[i].dims != NULL && axis < input->rank; axis++) {
            const char *name = input->dims[axis].name;
            SW_TRY(name != NULL ? settle_name(program, input, axis, given[i].dims[axis],
                                              &uses.items[sw_table_find_name(&uses.indices, name)], error)
                                : SW_OK);
        }
    }
    return SW_OK;
}

static sw_status ask_for_dims(const onnx_program *program, const onnx_declared *input, const char *name,
                              sw_error *error) {
    if (is_unreliable(program, name)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "dimension \"%s\" of input \"%s\" has different lengths in the shapes that are given; give this "
                       "input's shape too",
                       name, input->name);
    }
    char wanted[800] = "";
    for (size_t n = 0; n < program->model->dim_names.count; n++) {
        const char *free_name = program->model->dim_names.items[n];
        size_t used = strlen(wanted);
        if (sw_lower_dim(program, (onnx_declared_dim){-1, free_name}) < 0 && !is_unreliable(program, free_name)) {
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
    if (input->form == ONNX_FORM_MAP) {
        return sw_lower_map(program, input->name, input->type, out_value, error);
    }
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
    SW_TRY(type == ONNX_STRING ? sw_lower_refuse_type(input->name, type, error) : SW_OK);
    SW_TRY(sw_lower_tensor(program, input->name, type, rank, extents, out_value, error));
    onnx_value *value = *out_value;
    value->kind = SW_BUFFER_INPUT;
    value->pinned = true;
    value->stored = stored;
    value->obstacle = stored != NULL ? NULL : value;
    if (stored != NULL) {
        value->reliance = onnx_type_in(type, ONNX_WHOLE_NUMBERS) ? RELIES_ON_STEERING : RELIES_ON_DATA;
        value->sample = value;
    }
    return SW_PUSH(&program->pool, &program->inputs, value) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_lower_inputs(onnx_program *program, onnx_frame *frame, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    given_input *given;
    SW_TRY(LOWER_NEW(program, given, graph->input_count, error));
    SW_TRY(gather_given(program, given, error));
    SW_TRY(bind_named(program, error));
    SW_TRY(bind_given(program, given, error));
    program->input_dim_count = (uint32_t)program->dims.count;
    for (uint32_t i = 0; i < graph->input_count; i++) {
        SW_TRY(make_input(program, &graph->inputs[i], &given[i], &frame->slots[graph->inputs[i].slot], error));
    }
    return SW_OK;
}
