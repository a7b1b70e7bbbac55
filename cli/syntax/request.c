#include "cli/syntax/request.h"

#include <string.h>

#include "base/checked.h"
#include "cli/output/terminal.h"
#include "cli/syntax/speller.h"
#include "cli/syntax/values.h"
#include "slotwise/limits.h"

typedef SW_VECTOR(sw_dim) dim_list;

typedef struct request_reader {
    sw_pool *pool;
    sw_error *error;
    SW_VECTOR(sw_bucket) buckets;
    SW_VECTOR(sw_sweep) sweeps;
    SW_VECTOR(sw_input_shape) shapes;
    dim_list bounds;
    SW_VECTOR(sw_state_pair) state;
    uint32_t flags;
} request_reader;

static sw_status expected(const request_reader *reader, const cli_value *value) {
    return sw_fail(reader->error, SW_INVALID_ARGUMENT, "expected %s", value->option->value);
}

/* Reads NAME=N[,NAME=N...]. With `lists`, a value may follow without a name, and has NULL for it. */
static sw_status read_dims(request_reader *reader, const cli_value *value, bool lists, dim_list *out_dims) {
    char *rest = sw_pool_format(reader->pool, "%s", value->text);
    if (rest == NULL) {
        return sw_fail_memory(reader->error);
    }
    for (char *item; (item = strsep(&rest, ",")) != NULL;) {
        item += strspn(item, " ");
        char *equals = strrchr(item, '=');
        if (equals != NULL) {
            *equals = '\0';
        } else if (out_dims->count == 0 || !lists) {
            return expected(reader, value);
        }
        sw_dim dim = {equals != NULL ? item : NULL};
        SW_TRY(cli_read_count(equals != NULL ? equals + 1 : item, &dim.value, reader->error));
        if (!SW_PUSH(reader->pool, out_dims, dim)) {
            return sw_fail_memory(reader->error);
        }
    }
    return SW_OK;
}

static sw_status read_bucket(request_reader *reader, const cli_value *value) {
    dim_list dims = {0};
    SW_TRY(read_dims(reader, value, false, &dims));
    bool kept = SW_PUSH(reader->pool, &reader->buckets, (sw_bucket){dims.items, (uint32_t)dims.count});
    return kept ? SW_OK : sw_fail_memory(reader->error);
}

static sw_status read_sweeps(request_reader *reader, const cli_value *value) {
    dim_list dims = {0};
    SW_TRY(read_dims(reader, value, true, &dims));
    uint64_t *values;
    if (!SW_NEW(reader->pool, values, dims.count)) {
        return sw_fail_memory(reader->error);
    }
    for (size_t first = 0, end = 0; first < dims.count; first = end) {
        do {
            values[end] = dims.items[end].value;
        } while (++end < dims.count && dims.items[end].name == NULL);
        if (!SW_PUSH(reader->pool, &reader->sweeps,
                     (sw_sweep){dims.items[first].name, &values[first], (uint32_t)(end - first)})) {
            return sw_fail_memory(reader->error);
        }
    }
    return SW_OK;
}

static sw_status read_shape(request_reader *reader, const cli_value *value) {
    char *name = sw_pool_format(reader->pool, "%s", value->text);
    uint64_t *dims = sw_pool_piece(reader->pool, strlen(value->text), sizeof *dims);
    if (name == NULL || dims == NULL) {
        return sw_fail_memory(reader->error);
    }
    char *rest = strrchr(name, '=');
    if (rest == NULL) {
        return expected(reader, value);
    }
    *rest++ = '\0';
    sw_input_shape shape = {.name = name, .dims = dims};
    rest = *rest != '\0' ? rest : NULL; /* a scalar */
    for (const char *item; (item = strsep(&rest, "xX,")) != NULL;) {
        SW_TRY(cli_read_count(item, &dims[shape.rank++], reader->error));
    }
    return SW_PUSH(reader->pool, &reader->shapes, shape) ? SW_OK : sw_fail_memory(reader->error);
}

static sw_status read_bound(request_reader *reader, const cli_value *value) {
    const char *equals = strrchr(value->text, '=');
    if (equals == NULL) {
        return expected(reader, value);
    }
    sw_dim bound = {.name = sw_pool_text(reader->pool, value->text, (size_t)(equals - value->text))};
    SW_TRY(cli_read_count(equals + 1, &bound.value, reader->error));
    return bound.name != NULL && SW_PUSH(reader->pool, &reader->bounds, bound) ? SW_OK : sw_fail_memory(reader->error);
}

static sw_status read_state(request_reader *reader, const cli_value *value) {
    if (strcmp(value->text, "none") == 0) {
        reader->flags |= SW_BINDINGS_NO_DEFAULT_STATE;
        return SW_OK;
    }
    const char *equals = strchr(value->text, '=');
    if (equals == NULL) {
        return expected(reader, value);
    }
    if (strchr(equals, ',') != NULL && strchr(equals + 1, '=') != NULL) {
        return sw_fail(reader->error, SW_INVALID_ARGUMENT, "it takes one pair; repeat the option for each");
    }
    sw_state_pair pair = {sw_pool_text(reader->pool, value->text, (size_t)(equals - value->text)), equals + 1};
    return pair.input != NULL && SW_PUSH(reader->pool, &reader->state, pair) ? SW_OK : sw_fail_memory(reader->error);
}

static sw_status read_model_options(const cli_call *call, request_reader *reader) {
    static const struct {
        const char *name;
        sw_status (*read)(request_reader *reader, const cli_value *value);
    } options[] = {{"bucket", read_bucket},
                   {"dim", read_sweeps},
                   {"shape", read_shape},
                   {"bound", read_bound},
                   {"state", read_state}};
    for (size_t i = 0; i < SW_COUNT_OF(options); i++) {
        for (const cli_value *value = NULL; (value = cli_next_value(call, options[i].name, value)) != NULL;) {
            sw_status status = options[i].read(reader, value);
            if (status != SW_OK) {
                sw_error_prefix(reader->error, "--%s %s", options[i].name, value->text);
                return status;
            }
        }
    }
    return SW_OK;
}

bool cli_shares_heap(const cli_call *call) {
    return strcmp(cli_text(call, "heap", ""), "slot") == 0;
}

static sw_status read_heap_limit(const cli_call *call, sw_plan_options *options, sw_error *error) {
    if (!cli_given(call, "heap") || cli_shares_heap(call)) {
        return SW_OK;
    }
    options->flags |= SW_PLAN_LIMIT_HEAP;
    sw_status status = cli_read_size(cli_text(call, "heap", NULL), &options->heap_limit, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "--heap takes a size or \"slot\"");
    }
    return status;
}

/* Each table is in the order of its option's words. */
sw_status cli_plan_options(const cli_call *call, sw_plan_options *out_options, sw_error *error) {
    static const sw_mode modes[] = {SW_MODE_TIGHT, SW_MODE_BALANCED, SW_MODE_PARALLEL};
    static const sw_alias aliases[] = {SW_ALIAS_NONE, SW_ALIAS_VIEWS, SW_ALIAS_INPLACE};
    static const sw_effort efforts[] = {SW_EFFORT_FAST, SW_EFFORT_DEFAULT, SW_EFFORT_MAX};
    uint64_t alignment = cli_number(call, "align", 0);
    if (cli_given(call, "align") && (!sw_is_power_of_two(alignment) || alignment > SW_MAX_ALIGNMENT)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--align: %" PRIu64 " is not a power of two from 1 to %u", alignment,
                       SW_MAX_ALIGNMENT);
    }
    *out_options = (sw_plan_options){
        .struct_size = sizeof *out_options,
        .mode = cli_given(call, "mode") ? modes[cli_number(call, "mode", 0)] : SW_MODE_TIGHT,
        .alias = cli_given(call, "alias") ? aliases[cli_number(call, "alias", 0)] : SW_ALIAS_INPLACE,
        .effort = cli_given(call, "effort") ? efforts[cli_number(call, "effort", 0)] : SW_EFFORT_DEFAULT,
        .alignment = alignment,
        .flags = cli_given(call, "reorder") ? SW_PLAN_REORDER : 0U,
        .progress = cli_progress()};
    return read_heap_limit(call, out_options, error);
}

/* A stored plan keeps the options that were not typed. */
static uint32_t options_to_keep(const cli_call *call) {
    static const struct {
        const char *name;
        uint32_t bit;
    } options[] = {{"mode", SW_KEEP_MODE},
                   {"alias", SW_KEEP_ALIAS},
                   {"effort", SW_KEEP_EFFORT},
                   {"align", SW_KEEP_ALIGNMENT},
                   {"reorder", SW_KEEP_REORDER}};
    uint32_t keep = 0;
    for (size_t i = 0; i < SW_COUNT_OF(options); i++) {
        keep |= cli_given(call, options[i].name) ? 0 : options[i].bit;
    }
    return keep;
}

const char *cli_kernel_library(const cli_call *call) {
    const cli_value *value = cli_next_value(call, "kernels", NULL);
    bool is_library = value != NULL && value->option->kind == CLI_PATH && strcmp(value->text, SW_KERNELS_BUILTIN) != 0;
    return is_library ? value->text : NULL;
}

const char *cli_input_path(const char *operand) {
    return strcmp(operand, "-") == 0 ? "/dev/stdin" : operand;
}

sw_status cli_read_request(cli_call *call, cli_flags flags, sw_workload_request *out_request, sw_error *error) {
    request_reader reader = {&call->pool, error};
    sw_workload_input *inputs;
    sw_bindings *bindings;
    sw_plan_options *planning;
    if (!SW_NEW(&call->pool, inputs, call->operands.count) || !SW_NEW(&call->pool, bindings, 1) ||
        !SW_NEW(&call->pool, planning, 1)) {
        return sw_fail_memory(error);
    }
    SW_TRY(read_model_options(call, &reader));
    SW_TRY(cli_plan_options(call, planning, error));
    planning->flags |= flags.planning;
    for (size_t i = 0; i < call->operands.count; i++) {
        inputs[i].path = cli_input_path(call->operands.items[i]);
    }
    *bindings = (sw_bindings){.struct_size = sizeof *bindings,
                              .shapes = reader.shapes.items,
                              .shape_count = (uint32_t)reader.shapes.count,
                              .bounds = reader.bounds.items,
                              .bound_count = (uint32_t)reader.bounds.count,
                              .inputs_directory = cli_text(call, "inputs", NULL),
                              .speller = cli_speller(),
                              .flags = flags.bindings | reader.flags,
                              .state = reader.state.items,
                              .state_count = (uint32_t)reader.state.count,
                              .kernels = cli_kernel_library(call) != NULL ? NULL : cli_text(call, "kernels", NULL)};
    *out_request = (sw_workload_request){.struct_size = sizeof *out_request,
                                         .inputs = inputs,
                                         .input_count = (uint32_t)call->operands.count,
                                         .buckets = reader.buckets.items,
                                         .bucket_count = (uint32_t)reader.buckets.count,
                                         .sweeps = reader.sweeps.items,
                                         .sweep_count = (uint32_t)reader.sweeps.count,
                                         .bindings = bindings,
                                         .planning = planning,
                                         .keep = options_to_keep(call),
                                         .flags = cli_shares_heap(call) ? SW_WORKLOAD_SHARE_HEAP : 0U,
                                         .reserve_bytes = cli_number(call, "reserve", 0),
                                         .warnings = cli_warnings()};
    return SW_OK;
}
