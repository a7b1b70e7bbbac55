/* Refuses a sequence that is longer than the model's table of positions, which shapes alone do not show. A sequence is
 * taken to be without padding, and to number its tokens one by one; a cache holds one position in each place. */
#include <strings.h>

#include "onnx/lower/lower.h"

enum { MOST_STEPS_BACK = 16, MOST_SCANNED = 1 << 16 };

/* A look-up, by positions that the caller chooses, that a value was computed from. */
typedef struct lookup {
    const onnx_value *table; /* NULL if there is none */
    int64_t positions;       /* that the table serves */
    int64_t tokens;
} lookup;

typedef struct checker {
    onnx_program *program;
    sw_error *error;
    lookup *lookups; /* by serial */
    bool out_of_memory;
} checker;

/* How far the indices into a table go. */
typedef struct reach {
    bool known;
    int64_t highest;
    int64_t tokens; /* not 0 if the caller numbers them, and may start anywhere */
} reach;

static bool is_op(const onnx_step *step, const char *name) {
    return step != NULL && step->op != NULL && strcmp(step->op->name, name) == 0;
}

static onnx_value *operand(const onnx_step *step, uint32_t index) {
    return index < step->input_count ? step->inputs[index] : NULL;
}

/* The least that the axis can be; 0 if it is not there. A negative one counts from the end. */
static int64_t length(const onnx_value *value, int64_t axis) {
    int64_t rank = value != NULL ? value->tensor.rank : 0;
    axis += axis < 0 ? rank : 0;
    return axis >= 0 && axis < rank ? value->extents[axis].least : 0;
}

/* The value that this one repeats, in any shape or type. */
static onnx_value *source_of(onnx_value *value) {
    for (int i = 0; i < MOST_STEPS_BACK && value->producer != NULL && value->producer->outputs[0] == value; i++) {
        const onnx_step *step = value->producer;
        if (step->copy_of != SW_NONE) {
            value = step->inputs[step->copy_of];
        } else if (is_op(step, "Cast") || is_op(step, "Expand") || is_op(step, "Tile") || is_op(step, "Transpose")) {
            value = step->inputs[0];
        }
    }
    return value;
}

/* Computes a constant of a modest size. One that cannot be had, as when its data is missing, shows no limit. */
static bool compute(checker *check, onnx_value *value) {
    if (value == NULL || !value->constant || value->obstacle != NULL || value->tensor.count == 0 ||
        value->tensor.count > MOST_SCANNED || !onnx_type_in(value->tensor.type, ONNX_NUMBERS)) {
        return false;
    }
    sw_status status = sw_onnx_compute(check->program, value, NULL);
    check->out_of_memory |= status == SW_OUT_OF_MEMORY;
    return status == SW_OK;
}

static bool read_scalar(checker *check, onnx_value *value, int64_t *out_number) {
    if (value == NULL || !compute(check, value = source_of(value)) || value->tensor.count != 1) {
        return false;
    }
    *out_number = sw_onnx_get_int(&value->tensor, 0);
    return (double)*out_number == sw_onnx_get_real(&value->tensor, 0);
}

static bool is_named_as_positions(const char *name) {
    static const char *const endings[] = {"position_ids", "position_id", "positions", "position", "pos_ids", "pos"};
    bool named = false;
    for (size_t i = 0; i < SW_COUNT_OF(endings); i++) {
        named |=
            strlen(name) >= strlen(endings[i]) && strcasecmp(name + strlen(name) - strlen(endings[i]), endings[i]) == 0;
    }
    return named && strcasestr(name, "rel") == NULL;
}

/* Its last axis counts tokens, unless the model names that as the batch. */
static int64_t tokens_in(const checker *check, const onnx_value *input) {
    /* The inputs are the first values that are made. */
    const onnx_declared *declared = &check->program->model->main.body.inputs[input->serial];
    const char *name = declared->rank > 0 ? declared->dims[declared->rank - 1].name : NULL;
    bool is_batch = name != NULL &&
                    (strcasestr(name, "batch") != NULL || strcasecmp(name, "b") == 0 || strcasecmp(name, "bs") == 0);
    return input->tensor.rank == 0 || is_batch ? 1 : length(input, -1);
}

static bool is_mask(onnx_value *value) {
    value = source_of(value);
    return value->tensor.type == ONNX_BOOL ||
           (value->kind == SW_BUFFER_INPUT && strcasestr(value->name, "mask") != NULL);
}

static reach reach_of_constant(checker *check, onnx_value *value) {
    reach found = {compute(check, value), INT64_MIN};
    for (int64_t i = 0; found.known && i < value->tensor.count; i++) {
        found.highest = SW_MAX(found.highest, sw_onnx_get_int(&value->tensor, i));
    }
    return found;
}

static reach shifted(reach from, onnx_extent by) {
    from.highest = plus(by, from.highest).most;
    return from;
}

/* Follows one operand back at each step. `positional` says that the indices are positions, whatever their name. */
static reach reach_of(checker *check, onnx_value *indices, bool positional, int steps_left) {
    if (indices->tensor.count == 0 || indices->bounded || steps_left-- == 0) {
        return (reach){0};
    }
    indices = source_of(indices);
    const onnx_step *step = indices->producer;
    int64_t number;
    int64_t stride;
    if (indices->kind == SW_BUFFER_INPUT) {
        int64_t tokens = tokens_in(check, indices);
        return (reach){indices->tensor.rank <= 2 && (positional || is_named_as_positions(indices->name)), tokens - 1,
                       tokens};
    }
    if (is_op(step, "Range") && read_scalar(check, step->inputs[0], &number) &&
        read_scalar(check, step->inputs[2], &stride)) {
        return shifted((reach){true, number}, times(exactly(SW_MAX(stride, 0)), indices->tensor.count - 1));
    }
    for (uint32_t i = 0; i < 2 && (is_op(step, "Add") || (i == 0 && is_op(step, "Sub"))); i++) {
        if (read_scalar(check, step->inputs[1 - i], &number)) {
            return shifted(reach_of(check, step->inputs[i], positional, steps_left),
                           times(exactly(number), is_op(step, "Add") ? 1 : -1));
        }
    }
    if (indices->constant) {
        return reach_of_constant(check, indices);
    }
    /* What follows counts the tokens of a mask, and sets the padding aside. */
    if (is_op(step, "CumSum") && is_mask(step->inputs[0]) && read_scalar(check, step->inputs[1], &number)) {
        return (reach){true, length(indices, number) - (sw_onnx_int(step->attributes, "exclusive", 0) != 0)};
    }
    for (uint32_t i = 0; i < 2 && is_op(step, "Mul"); i++) {
        if (is_mask(step->inputs[1 - i])) {
            return reach_of(check, step->inputs[i], positional, steps_left);
        }
    }
    for (uint32_t i = 1; i < 3 && is_op(step, "Where"); i++) {
        if (is_mask(step->inputs[0]) && read_scalar(check, step->inputs[3 - i], &number)) {
            reach found = reach_of(check, step->inputs[i], positional, steps_left);
            /* A choice by the indices themselves may be a clamp. */
            const onnx_step *choice = source_of(step->inputs[0])->producer;
            found.known &= choice == NULL || is_op(choice, "Equal");
            return found;
        }
    }
    if (is_op(step, "Slice") && read_scalar(check, operand(step, 2), &number) && number >= INT32_MAX) {
        return reach_of(check, step->inputs[0], positional, steps_left);
    }
    return (reach){0};
}

static sw_status require_positions(const checker *check, const onnx_value *table, int64_t positions, int64_t wanted) {
    return wanted <= positions
               ? SW_OK
               : sw_fail(check->error, SW_INVALID_ARGUMENT,
                         "it needs %" PRId64 " positions, and the model's table \"%.256s\" has %" PRId64, wanted,
                         table->name, positions);
}

static sw_status look_up(const checker *check, const onnx_value *table, int64_t axis, reach found, lookup *out_lookup) {
    if (!found.known || table == NULL || !table->constant || table->bounded) {
        return SW_OK;
    }
    int64_t wanted = plus(exactly(found.highest), 1).most;
    SW_TRY(require_positions(check, table, length(table, axis), wanted));
    if (found.tokens > 0 && wanted >= found.tokens) {
        *out_lookup = (lookup){table, length(table, axis) - (wanted - found.tokens), found.tokens};
    }
    return SW_OK;
}

static sw_status check_rotation(checker *check, const onnx_step *step, uint32_t table, uint32_t ids,
                                lookup *out_lookup) {
    if (operand(step, ids) == NULL || sw_onnx_int(step->attributes, "is_packed_batching", 0) != 0) {
        return SW_OK;
    }
    reach found = reach_of(check, step->inputs[ids], true, MOST_STEPS_BACK);
    /* ONNX Runtime's operator also takes just the first position. */
    int64_t tokens = length(step->inputs[0], -2);
    if (ids < table && step->inputs[ids]->tensor.count == 1 && tokens > 1) {
        found = shifted(found, exactly(tokens - 1));
        found.tokens = found.tokens > 0 ? tokens : 0;
    }
    return look_up(check, step->inputs[table], 0, found, out_lookup);
}

/* Slice stops at a table's end. What is left then fails to broadcast, unless it is one row or none. */
static sw_status check_slice(checker *check, const onnx_step *step) {
    const onnx_value *table = step->inputs[0];
    int64_t start;
    int64_t end;
    int64_t axis = 0;
    int64_t stride = 1;
    if (!table->constant || source_of(step->inputs[0])->stored == NULL || operand(step, 2) == NULL ||
        source_of(step->inputs[2])->stored != NULL || !read_scalar(check, step->inputs[1], &start) ||
        !read_scalar(check, step->inputs[2], &end) ||
        (operand(step, 3) != NULL && !read_scalar(check, step->inputs[3], &axis)) ||
        (operand(step, 4) != NULL && !read_scalar(check, step->inputs[4], &stride))) {
        return SW_OK;
    }
    int64_t rows = length(table, axis);
    bool runs_out = stride == 1 && rows > 1 && start >= rows - 1 && start < end && end < INT32_MAX;
    return runs_out ? require_positions(check, table, rows, end) : SW_OK;
}

static bool is_cache(onnx_value *value) {
    return value != NULL && source_of(value)->kind == SW_BUFFER_INPUT;
}

/* The positions of the KV cache that the step adds so many tokens to; 0 if it is no such step. */
static int64_t cache_positions(const onnx_step *step, int64_t tokens) {
    static const struct {
        const char *name;
        uint32_t past;
    } attentions[] = {{"Attention", 4},
                      {"com.microsoft.Attention", 4},
                      {"com.microsoft.GroupQueryAttention", 3},
                      {"com.microsoft.MultiHeadAttention", 6},
                      {"com.microsoft.QAttention", 8}};
    const onnx_value *result = step->outputs[0];
    if (is_op(step, "TensorScatter") && is_cache(step->inputs[0])) {
        int64_t axis = sw_onnx_int(step->attributes, "axis", -2);
        return length(step->inputs[1], axis) == tokens ? length(result, axis) : 0;
    }
    if (is_op(step, "Concat") && step->input_count == 2 && result != NULL && is_cache(step->inputs[0]) &&
        result->tensor.rank >= (result->kind == SW_BUFFER_OUTPUT ? 3U : 4U)) {
        int64_t axis = sw_onnx_int(step->attributes, "axis", 0);
        return length(step->inputs[1], axis) == tokens ? length(result, axis) : 0;
    }
    for (size_t i = 0; step->op->traits & CONTRACTS && i < SW_COUNT_OF(attentions); i++) {
        onnx_value *past = operand(step, attentions[i].past);
        if (is_op(step, attentions[i].name) && is_cache(past)) {
            return SW_MAX(length(past, -2), length(step->output_count > 1 ? step->outputs[1] : NULL, -2));
        }
    }
    return 0;
}

static sw_status check_tables(checker *check, const onnx_step *step, lookup *out_lookup) {
    if (is_op(step, "Gather") && step->inputs[0]->constant && step->inputs[1]->tensor.rank > 0) {
        return look_up(check, step->inputs[0], sw_onnx_int(step->attributes, "axis", 0),
                       reach_of(check, step->inputs[1], false, MOST_STEPS_BACK), out_lookup);
    }
    if (is_op(step, "Slice")) {
        return check_slice(check, step);
    }
    if (is_op(step, "RotaryEmbedding")) {
        return check_rotation(check, step, 1, 3, out_lookup);
    }
    if (is_op(step, "com.microsoft.RotaryEmbedding")) {
        return check_rotation(check, step, 2, 1, out_lookup);
    }
    if (is_op(step, "com.microsoft.GroupQueryAttention") && sw_onnx_int(step->attributes, "do_rotary", 0) != 0) {
        int64_t tokens = length(step->inputs[0], 1);
        int64_t total = 0;
        (void)read_scalar(check, operand(step, 6), &total);
        int64_t wanted = SW_MAX(SW_MAX(tokens, total), length(operand(step, 3), 2));
        return look_up(check, operand(step, 7), 0, (reach){true, wanted - 1}, out_lookup);
    }
    if (is_op(step, "com.microsoft.EmbedLayerNormalization") || is_op(step, "com.microsoft.QEmbedLayerNormalization")) {
        return look_up(check, operand(step, 3), 0, (reach){true, length(step->inputs[0], 1) - 1}, out_lookup);
    }
    return SW_OK;
}

static sw_status check_step(checker *check, const onnx_step *step) {
    /* Of several tables the longest counts, so that no limit is too low. */
    lookup latest = {0};
    for (uint32_t i = 0; i < step->input_count; i++) {
        if (sw_onnx_step_reads(step, i) && check->lookups[step->inputs[i]->serial].positions > latest.positions) {
            latest = check->lookups[step->inputs[i]->serial];
        }
    }
    if (latest.table != NULL) {
        SW_TRY(require_positions(check, latest.table, latest.positions, cache_positions(step, latest.tokens)));
    }
    lookup own = {0};
    SW_TRY(check_tables(check, step, &own));
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            check->lookups[step->outputs[i]->serial] = own.table != NULL ? own : latest;
        }
    }
    return SW_OK;
}

sw_status sw_lower_check_positions(onnx_program *program, sw_error *error) {
    checker check = {program, error};
    if (!SW_NEW(&program->pool, check.lookups, program->value_count)) {
        return sw_fail_memory(error);
    }
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        /* A branch or a loop body may never run. */
        if (step->gate == NULL && step->op != NULL && step->op->expand == NULL && check_step(&check, step) != SW_OK) {
            sw_onnx_blame(step->node, error);
            return SW_INVALID_ARGUMENT;
        }
    }
    sw_pool_free(&program->pool, check.lookups);
    return check.out_of_memory ? sw_fail_memory(error) : SW_OK;
}
