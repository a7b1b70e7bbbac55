/* Opens the files, and gives each model the bindings that the model options spell out. */
#include <string.h>

#include "base/suggest.h"
#include "cli/plans.h"
#include "cli/speller.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "slotwise/limits.h"

enum { NAME_LIST_BYTES = 400 };

typedef SW_VECTOR(sw_dim) dim_list;
typedef SW_VECTOR(dim_list) binding_list;

typedef struct input_maker {
    cli_call *call;
    sw_error *error;
    const sw_source **sources;
    size_t source_count;
    binding_list bindings;
    SW_VECTOR(sw_input_shape) shapes;
    dim_list bounds;
    SW_VECTOR(cli_input) inputs;
} input_maker;

typedef const char *const *name_lister(const sw_onnx_model *model, uint32_t *out_count);

static bool model_has(const sw_onnx_model *model, name_lister *list, const char *name) {
    uint32_t count = 0;
    const char *const *names = model != NULL ? list(model, &count) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static sw_status require_name(const input_maker *maker, name_lister *list, const char *what, const char *name) {
    sw_suggestion suggestion = {.typed = name};
    char known[NAME_LIST_BYTES] = "";
    for (size_t i = 0; i < maker->source_count; i++) {
        const sw_onnx_model *model = sw_source_model(maker->sources[i]);
        if (model_has(model, list, name)) {
            return SW_OK;
        }
        uint32_t count = 0;
        const char *const *names = model != NULL ? list(model, &count) : NULL;
        for (uint32_t j = 0; j < count; j++) {
            sw_suggestion_offer(&suggestion, names[j]);
            size_t length = strlen(known);
            (void)snprintf(known + length, sizeof known - length, "%s%s", length > 0 ? ", " : "", names[j]);
        }
    }
    return sw_fail(maker->error, SW_INVALID_ARGUMENT, "no model has %s \"%s\" (there are: %s)%s", what, name,
                   known[0] != '\0' ? known : "none", sw_suggestion_text(&suggestion));
}

sw_status cli_require_dim(const sw_source *source, const char *name, sw_error *error) {
    const input_maker maker = {.error = error, .sources = &source, .source_count = 1};
    return require_name(&maker, sw_onnx_dim_names, "a free dimension", name);
}

/* Reads NAME=N[,N...][,NAME=N...]. A value without a name shares the very pointer of the name before it. */
static sw_status read_dims(input_maker *maker, const cli_value *value, dim_list *out_dims) {
    char *rest = sw_pool_format(&maker->call->pool, "%s", value->text);
    if (rest == NULL) {
        return sw_fail_memory(maker->error);
    }
    sw_dim dim = {0};
    for (char *item; (item = strsep(&rest, ",")) != NULL;) {
        item += strspn(item, " ");
        char *equals = strrchr(item, '=');
        if (equals != NULL) {
            *equals = '\0';
            dim.name = item;
            SW_TRY(require_name(maker, sw_onnx_dim_names, "a free dimension", dim.name));
        } else if (dim.name == NULL || strcmp(value->option->name, "bucket") == 0) {
            return sw_fail(maker->error, SW_INVALID_ARGUMENT, "expected %s", value->option->value);
        }
        SW_TRY(cli_read_count(equals != NULL ? equals + 1 : item, &dim.value, maker->error));
        if (!SW_PUSH(&maker->call->pool, out_dims, dim)) {
            return sw_fail_memory(maker->error);
        }
    }
    return SW_OK;
}

/* Adds to `bindings` a copy of `base` with `count` more dimensions. */
static sw_status add_binding(input_maker *maker, binding_list *bindings, dim_list base, const sw_dim *dims,
                             size_t count) {
    if (bindings->count == SW_MAX_BINDINGS) {
        return sw_fail(maker->error, SW_LIMIT_EXCEEDED, "that makes more than %u graphs of one model", SW_MAX_BINDINGS);
    }
    dim_list binding = {0};
    for (size_t i = 0; i < base.count + count; i++) {
        sw_dim dim = i < base.count ? base.items[i] : dims[i - base.count];
        for (size_t j = 0; i >= base.count && j < binding.count; j++) {
            if (strcmp(binding.items[j].name, dim.name) == 0) {
                return sw_fail(maker->error, SW_INVALID_ARGUMENT,
                               "\"%s\" is given twice; list its values as --dim %s=1,4", dim.name, dim.name);
            }
        }
        if (!SW_PUSH(&maker->call->pool, &binding, dim)) {
            return sw_fail_memory(maker->error);
        }
    }
    return SW_PUSH(&maker->call->pool, bindings, binding) ? SW_OK : sw_fail_memory(maker->error);
}

static sw_status apply_bucket(input_maker *maker, const cli_value *value) {
    dim_list dims = {0};
    SW_TRY(read_dims(maker, value, &dims));
    return add_binding(maker, &maker->bindings, (dim_list){0}, dims.items, dims.count);
}

static sw_status apply_dim(input_maker *maker, const cli_value *value) {
    dim_list dims = {0};
    SW_TRY(read_dims(maker, value, &dims));
    for (size_t first = 0, end = 0; first < dims.count; first = end) {
        while (end < dims.count && dims.items[end].name == dims.items[first].name) {
            end++;
        }
        binding_list product = {0};
        for (size_t i = 0; i < maker->bindings.count; i++) {
            for (size_t j = first; j < end; j++) {
                SW_TRY(add_binding(maker, &product, maker->bindings.items[i], &dims.items[j], 1));
            }
            sw_pool_free(&maker->call->pool, maker->bindings.items[i].items);
        }
        maker->bindings = product;
    }
    return SW_OK;
}

static sw_status apply_shape(input_maker *maker, const cli_value *value) {
    sw_pool *pool = &maker->call->pool;
    char *name = sw_pool_format(pool, "%s", value->text);
    uint64_t *dims = sw_pool_piece(pool, strlen(value->text), sizeof *dims);
    if (name == NULL || dims == NULL) {
        return sw_fail_memory(maker->error);
    }
    char *rest = strrchr(name, '=');
    if (rest == NULL) {
        return sw_fail(maker->error, SW_INVALID_ARGUMENT, "expected %s", value->option->value);
    }
    *rest++ = '\0';
    SW_TRY(require_name(maker, sw_onnx_input_names, "an input", name));
    for (size_t i = 0; i < maker->shapes.count; i++) {
        if (strcmp(maker->shapes.items[i].name, name) == 0) {
            return sw_fail(maker->error, SW_INVALID_ARGUMENT, "\"%s\" is given twice", name);
        }
    }
    sw_input_shape shape = {.name = name, .dims = dims};
    rest = *rest != '\0' ? rest : NULL; /* a scalar */
    for (const char *item; (item = strsep(&rest, "xX,")) != NULL;) {
        SW_TRY(cli_read_count(item, &dims[shape.rank++], maker->error));
    }
    return SW_PUSH(pool, &maker->shapes, shape) ? SW_OK : sw_fail_memory(maker->error);
}

static sw_status apply_bound(input_maker *maker, const cli_value *value) {
    const char *equals = strrchr(value->text, '=');
    if (equals == NULL) {
        return sw_fail(maker->error, SW_INVALID_ARGUMENT, "expected %s", value->option->value);
    }
    sw_dim bound = {.name = sw_pool_text(&maker->call->pool, value->text, (size_t)(equals - value->text))};
    SW_TRY(cli_read_count(equals + 1, &bound.value, maker->error));
    if (bound.name == NULL || !SW_PUSH(&maker->call->pool, &maker->bounds, bound)) {
        return sw_fail_memory(maker->error);
    }
    for (size_t i = 0; i < maker->source_count; i++) {
        const sw_onnx_model *model = sw_source_model(maker->sources[i]);
        if (model != NULL && sw_onnx_has_node(model, bound.name)) {
            return SW_OK;
        }
    }
    return sw_fail(maker->error, SW_INVALID_ARGUMENT, "no model has a node, or a node's output, named \"%s\"",
                   bound.name);
}

static sw_status apply_each(input_maker *maker, const char *name,
                            sw_status (*apply)(input_maker *, const cli_value *)) {
    for (const cli_value *value = NULL; (value = cli_next_value(maker->call, name, value)) != NULL;) {
        sw_status status = apply(maker, value);
        if (status != SW_OK) {
            sw_error_prefix(maker->error, "--%s %s", name, value->text);
            return status;
        }
    }
    return SW_OK;
}

static bool same_dims(const sw_bindings *bindings, dim_list dims) {
    bool same = bindings->dim_count == dims.count;
    for (size_t i = 0; same && i < dims.count; i++) {
        same =
            bindings->dims[i].value == dims.items[i].value && strcmp(bindings->dims[i].name, dims.items[i].name) == 0;
    }
    return same;
}

/* Bindings that differ only in dimensions that this file lacks give it one graph. */
static sw_status add_inputs(input_maker *maker, const char *path, const sw_source *source) {
    sw_pool *pool = &maker->call->pool;
    size_t first = maker->inputs.count;
    for (size_t i = 0; i < maker->bindings.count; i++) {
        const dim_list *all = &maker->bindings.items[i];
        dim_list own = {0};
        for (size_t j = 0; j < all->count; j++) {
            if (model_has(sw_source_model(source), sw_onnx_dim_names, all->items[j].name) &&
                !SW_PUSH(pool, &own, all->items[j])) {
                return sw_fail_memory(maker->error);
            }
        }
        bool repeats = false;
        for (size_t j = first; own.count < all->count && j < maker->inputs.count && !repeats; j++) {
            repeats = same_dims(&maker->inputs.items[j].bindings, own);
        }
        sw_bindings bindings = {.struct_size = sizeof bindings,
                                .dims = own.items,
                                .dim_count = (uint32_t)own.count,
                                .shapes = maker->shapes.items,
                                .shape_count = (uint32_t)maker->shapes.count,
                                .bounds = maker->bounds.items,
                                .bound_count = (uint32_t)maker->bounds.count,
                                .inputs_directory = cli_text(maker->call, "inputs", NULL),
                                .speller = cli_speller()};
        if (!repeats && !SW_PUSH(pool, &maker->inputs, (cli_input){path, source, bindings})) {
            return sw_fail_memory(maker->error);
        }
    }
    return SW_OK;
}

static void close_source(void *source) {
    sw_source_close(source);
}

const char *cli_input_path(const char *operand) {
    return strcmp(operand, "-") == 0 ? "/dev/stdin" : operand;
}

static sw_status open_sources(input_maker *maker, const char *const *paths) {
    const sw_source_options options = {.struct_size = sizeof options, .warnings = cli_warnings()};
    bool has_model = false;
    for (size_t i = 0; i < maker->source_count; i++) {
        sw_source *source;
        SW_TRY(sw_source_open(cli_input_path(paths[i]), &options, &source, maker->error));
        SW_TRY(cli_defer(maker->call, close_source, source, maker->error));
        maker->sources[i] = source;
        has_model |= sw_source_model(source) != NULL;
    }
    const cli_option *given = cli_group_given(maker->call, &cli_model_options);
    if (given != NULL && !has_model) {
        return sw_fail(maker->error, SW_INVALID_ARGUMENT,
                       "--%s %s: only an ONNX model has free dimensions and inputs to bind, and no file is one",
                       given->name, cli_text(maker->call, given->name, ""));
    }
    return SW_OK;
}

sw_status cli_open_inputs(cli_call *call, const char *const *paths, size_t count, cli_inputs *out_inputs,
                          sw_error *error) {
    input_maker maker = {.call = call, .error = error, .source_count = count};
    if (!SW_NEW(&call->pool, maker.sources, count)) {
        return sw_fail_memory(error);
    }
    SW_TRY(open_sources(&maker, paths));
    SW_TRY(apply_each(&maker, "bucket", apply_bucket));
    if (maker.bindings.count == 0 && !SW_PUSH(&call->pool, &maker.bindings, (dim_list){0})) {
        return sw_fail_memory(error);
    }
    SW_TRY(apply_each(&maker, "dim", apply_dim));
    SW_TRY(apply_each(&maker, "shape", apply_shape));
    SW_TRY(apply_each(&maker, "bound", apply_bound));
    for (size_t i = 0; i < count; i++) {
        SW_TRY(add_inputs(&maker, paths[i], maker.sources[i]));
    }
    *out_inputs = (cli_inputs){maker.inputs.items, maker.inputs.count};
    return SW_OK;
}

sw_status cli_open_input(cli_call *call, cli_input *out_input, sw_error *error) {
    cli_inputs inputs;
    SW_TRY(cli_open_inputs(call, call->operands.items, 1, &inputs, error));
    if (inputs.count != 1) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "%s takes one graph, and these options make %zu; give each dimension one value",
                       call->command->name, inputs.count);
    }
    *out_input = inputs.items[0];
    return SW_OK;
}
