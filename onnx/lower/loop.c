/* Loop and Scan, with the body sized once. A task before it sets up what the trips carry and stack, and one after it
 * reads all that the next trip needs, which keeps those buffers apart from the body's own. */
#include "onnx/lower/loop.h"

/* A shape that still changes after so many trips grows with them. */
enum { SETTLING_TRIPS = 4 };

typedef struct rolled {
    const onnx_loop *loop;
    onnx_step *gate; /* its outputs are the loop's, then the trip's number or the slices */
    size_t first_step;
    uint32_t first_serial;
    onnx_extent **hulls; /* of each carried value, over the trips so far */
    onnx_value **formals;
    onnx_value **results;
    onnx_extent goes_on;
    bool constant; /* the body reads only constants from outside */
} rolled;

/* A trip count or a condition. A bound on the loop wins over what the samples say of them. */
static sw_status read_control(const onnx_expansion *at, onnx_value *value, onnx_extent *out_extent) {
    sw_lower_heed_bound(at->program, sw_lower_bound(at->program, at->node));
    sw_status status = sw_lower_scalar(at->program, value, out_extent, at->error);
    at->program->blind = false;
    return status;
}

sw_status sw_loop_trip(const onnx_loop *loop, onnx_value **out_results, onnx_extent *out_goes_on) {
    const onnx_expansion *at = loop->at;
    SW_TRY(sw_lower_trip(at, loop->body));
    for (uint32_t i = 0; i < loop->carried + loop->stacked; i++) {
        SW_TRY(sw_lower_result(at, loop->body, loop->counted + i, &out_results[i]));
        if (i >= loop->carried && out_results[i]->form != ONNX_FORM_TENSOR) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "it cannot stack \"%s\", which is no tensor",
                           out_results[i]->name);
        }
    }
    *out_goes_on = exactly(1);
    if (loop->counted) {
        onnx_value *condition;
        SW_TRY(sw_lower_result(at, loop->body, 0, &condition));
        SW_TRY(read_control(at, condition, out_goes_on));
        /* With no condition given, the standard ignores the body's and runtimes obey it. */
        bool disputed = at->inputs[1] == NULL && !is_exactly(*out_goes_on, 1);
        *out_goes_on = disputed ? between(0, 1) : *out_goes_on;
    }
    return SW_OK;
}

sw_status sw_loop_widen(const onnx_loop *loop, const onnx_value *like, const onnx_value *value, onnx_extent *hull,
                        bool *widened) {
    if (value->form != ONNX_FORM_TENSOR || value->tensor.type != like->tensor.type ||
        value->tensor.rank != like->tensor.rank) {
        return sw_fail(loop->at->error, SW_UNSUPPORTED, "\"%s\" enters a trip as %s %s and leaves it as %s %s",
                       value->name, sw_onnx_type_name(like->tensor.type), DESCRIBE(like),
                       sw_onnx_type_name(value->tensor.type), DESCRIBE(value));
    }
    for (uint32_t axis = 0; axis < value->tensor.rank; axis++) {
        onnx_extent wider = sw_extent_either(hull[axis], value->extents[axis]);
        *widened |= memcmp(&wider, &hull[axis], sizeof wider) != 0;
        hull[axis] = wider;
    }
    return SW_OK;
}

sw_status sw_loop_ask(const onnx_loop *loop, const char *growing) {
    char what[400];
    (void)snprintf(what, sizeof what, "\"%.256s\" grows with each trip, and the trip count", growing);
    return sw_lower_ask(loop->at->program, loop->at->node, what, loop->counted ? loop->at->inputs[0] : NULL,
                        loop->at->error);
}

/* Scan's attribute that says which axis each input is sliced along, or each output stacked along. */
static sw_status scan_axis(const onnx_loop *loop, const char *name, uint32_t index, uint32_t rank, uint32_t *out_axis) {
    uint32_t count;
    const int64_t *axes = sw_onnx_ints(loop->at->attributes, name, &count);
    int64_t axis = loop->batched ? 1 : index < count ? axes[index] : 0;
    if (axis < -(int64_t)rank || axis >= rank) {
        return sw_fail(loop->at->error, SW_INVALID_ARGUMENT, "axis %" PRId64 " of %s is out of range for %u axes", axis,
                       name, rank);
    }
    *out_axis = (uint32_t)(axis < 0 ? axis + rank : axis);
    return SW_OK;
}

/* A value that the gate provides: the extents, less the one at `left_out`. */
static sw_status provide(const rolled *roll, const char *name, onnx_type type, uint32_t rank,
                         const onnx_extent *extents, uint32_t left_out, onnx_value **out_value) {
    onnx_extent kept[SW_MAX_RANK];
    uint32_t count = 0;
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (axis != left_out) {
            kept[count++] = extents[axis];
        }
    }
    SW_TRY(sw_lower_tensor(roll->loop->at->program, name, type, count, kept, out_value, roll->loop->at->error));
    (*out_value)->producer = roll->gate;
    return SW_OK;
}

static sw_status provide_counters(const rolled *roll, onnx_value **out_number) {
    const onnx_loop *loop = roll->loop;
    onnx_program *program = loop->at->program;
    onnx_extent *number;
    SW_TRY(provide(roll, loop->body->inputs[0].name, ONNX_INT64, 0, NULL, SW_NONE, out_number));
    SW_TRY(LOWER_NEW(program, number, 1, loop->at->error));
    *number = between(0, SW_MAX(plus(loop->trips, -1).most, 0));
    number->symbol = number->most != INT64_MAX && !is_exact(*number) ? ++program->symbol_count : 0;
    (*out_number)->estimate = number;
    *loop_formals(loop, 0) = *out_number;
    return sw_lower_constant(loop->at, loop->body->inputs[1].name, ONNX_BOOL, 1, loop_formals(loop, 1));
}

static sw_status provide_formals(rolled *roll) {
    const onnx_loop *loop = roll->loop;
    onnx_value **own = roll->gate->outputs + loop->carried + loop->stacked;
    uint32_t first = loop->counted ? 2 : 0;
    SW_TRY(loop->counted ? provide_counters(roll, own) : SW_OK);
    for (uint32_t i = 0; i < loop->carried + loop->sliced; i++) {
        const onnx_value *source = loop->initial[i];
        const onnx_extent *extents = i < loop->carried ? roll->hulls[i] : source->extents + loop->batched;
        onnx_value **formal = i < loop->carried ? &roll->formals[i] : &own[i - loop->carried];
        uint32_t axis = SW_NONE;
        if (i >= loop->carried) {
            SW_TRY(scan_axis(loop, "scan_input_axes", i - loop->carried, source->tensor.rank, &axis));
            axis -= loop->batched;
        }
        SW_TRY(provide(roll, loop->body->inputs[first + i].name, source->tensor.type,
                       source->tensor.rank - loop->batched, extents, axis, formal));
        *loop_formals(loop, first + i) = *formal;
    }
    return SW_OK;
}

/* Lowers the body until the carried shapes have settled or the trips have run out, and keeps the last attempt. */
static sw_status settle_body(rolled *roll, bool steady_only) {
    const onnx_loop *loop = roll->loop;
    onnx_checkpoint start = lower_checkpoint(loop->at->program);
    for (int64_t trip = 1;; trip++) {
        const onnx_value *growing = NULL;
        lower_undo(loop->at->program, start);
        SW_TRY(provide_formals(roll));
        SW_TRY(sw_loop_trip(loop, roll->results, &roll->goes_on));
        for (uint32_t i = 0; i < loop->carried; i++) {
            bool widened = false;
            SW_TRY(sw_loop_widen(loop, roll->formals[i], roll->results[i], roll->hulls[i], &widened));
            growing = widened ? roll->formals[i] : growing;
        }
        if (growing != NULL && (steady_only || (loop->trips.most == INT64_MAX && trip == SETTLING_TRIPS))) {
            return sw_loop_ask(loop, growing->name);
        }
        if (growing == NULL || trip >= loop->trips.most) {
            return SW_OK;
        }
    }
}

static sw_status make_output(const rolled *roll, uint32_t index, onnx_extent trips) {
    const onnx_loop *loop = roll->loop;
    const onnx_node *node = loop->at->node;
    const onnx_value *result = roll->results[index];
    const char *name =
        index < node->output_count && node->outputs[index].slot != SW_NONE ? node->outputs[index].name : result->name;
    bool stacks = index >= loop->carried;
    uint32_t rank = result->tensor.rank + loop->batched + stacks;
    uint32_t new_axis = SW_NONE;
    if (rank > SW_MAX_RANK) {
        return sw_fail(loop->at->error, SW_LIMIT_EXCEEDED, "\"%s\" has more than %u axes (SW_MAX_RANK)", name,
                       SW_MAX_RANK);
    }
    if (stacks && trips.most == INT64_MAX) {
        return sw_loop_ask(loop, name);
    }
    SW_TRY(stacks ? scan_axis(loop, "scan_output_axes", index - loop->carried, rank, &new_axis) : SW_OK);
    onnx_extent extents[SW_MAX_RANK];
    const onnx_extent *next = stacks ? result->extents : roll->hulls[index];
    for (uint32_t axis = 0; axis < rank; axis++) {
        extents[axis] = axis == new_axis ? trips : axis == 0 && loop->batched ? loop->initial[0]->extents[0] : *next++;
    }
    SW_TRY(provide(roll, name, result->tensor.type, rank, extents, SW_NONE, &roll->gate->outputs[index]));
    if (!stacks) {
        roll->formals[index]->storage = roll->gate->outputs[index];
    }
    return SW_OK;
}

/* The temps from outside that the body reads, or that it slices, must outlast every trip. */
static bool list_captured(rolled *roll, sw_pool *pool, onnx_values *out_captured) {
    const onnx_program *program = roll->loop->at->program;
    sw_table seen = {0};
    for (size_t s = roll->first_step - 1; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; i < step->input_count; i++) {
            onnx_value *value = step->inputs[i];
            if (value == NULL || value->serial >= roll->first_serial || value->constant || step->folded) {
                continue;
            }
            roll->constant = false;
            bool copied = step == roll->gate && i + roll->loop->sliced + roll->loop->carried >= step->input_count &&
                          i + roll->loop->sliced < step->input_count;
            uint32_t next = (uint32_t)out_captured->count;
            uint32_t index = copied ? next + 1 : sw_table_add(pool, &seen, &value->serial, sizeof value->serial, next);
            if (index == SW_NONE || (index == next && !SW_PUSH(pool, out_captured, value))) {
                return false;
            }
        }
    }
    return true;
}

static sw_status close_body(rolled *roll) {
    const onnx_loop *loop = roll->loop;
    sw_pool scratch = sw_pool_make(&loop->at->program->pool.allocator);
    onnx_values captured = {0};
    uint32_t results = loop->body->output_count;
    onnx_step *end = NULL;
    sw_status status = list_captured(roll, &scratch, &captured)
                           ? sw_lower_step(loop->at, results + (uint32_t)captured.count, roll->gate->output_count, &end)
                           : sw_fail_memory(loop->at->error);
    for (uint32_t i = 0; status == SW_OK && i < results; i++) {
        end->inputs[i] = loop->at->frame->slots[loop->body->outputs[i].slot];
    }
    for (size_t i = 0; status == SW_OK && i < captured.count; i++) {
        end->inputs[results + i] = captured.items[i];
    }
    sw_pool_release(&scratch);
    SW_TRY(status);
    memcpy(end->outputs, roll->gate->outputs, end->output_count * sizeof *end->outputs);
    end->closes = end->updates = true;
    return SW_OK;
}

static sw_status open_body(rolled *roll) {
    const onnx_loop *loop = roll->loop;
    onnx_expansion *at = loop->at;
    onnx_program *program = at->program;
    SW_TRY(sw_lower_step(at, at->node->input_count, loop->carried + loop->stacked + loop->counted + loop->sliced,
                         &roll->gate));
    memcpy(roll->gate->inputs, at->inputs, at->node->input_count * sizeof *at->inputs);
    roll->first_step = program->steps.count;
    SW_TRY(LOWER_NEW(program, roll->hulls, loop->carried, at->error));
    SW_TRY(LOWER_NEW(program, roll->formals, loop->carried, at->error));
    SW_TRY(LOWER_NEW(program, roll->results, loop->carried + loop->stacked, at->error));
    for (uint32_t i = 0; i < loop->carried; i++) {
        uint32_t rank = loop->initial[i]->tensor.rank - loop->batched;
        SW_TRY(LOWER_NEW(program, roll->hulls[i], rank, at->error));
        memcpy(roll->hulls[i], loop->initial[i]->extents + loop->batched, rank * sizeof(onnx_extent));
    }
    program->gate = roll->gate;
    return SW_OK;
}

static sw_status roll_body(rolled *roll, bool steady_only) {
    const onnx_loop *loop = roll->loop;
    SW_TRY(open_body(roll));
    SW_TRY(settle_body(roll, steady_only));
    onnx_extent trips =
        is_exactly(roll->goes_on, 1) ? loop->trips : between(SW_MIN(loop->trips.least, 1), loop->trips.most);
    for (uint32_t i = 0; i < loop->carried + loop->stacked; i++) {
        SW_TRY(make_output(roll, i, trips));
    }
    return close_body(roll);
}

/* With `steady_only` it fails, with no message, wherever unrolling may give exact shapes or constants instead. */
static sw_status lower_rolled(const onnx_loop *loop, bool steady_only) {
    onnx_program *program = loop->at->program;
    onnx_step *outer = program->gate;
    rolled roll = {.loop = loop, .first_serial = program->value_count, .constant = true};
    sw_status status = roll_body(&roll, steady_only);
    program->gate = outer;
    SW_TRY(status);
    for (uint32_t i = 0; i < loop->carried + loop->stacked; i++) {
        if (steady_only && (roll.constant || roll.gate->outputs[i]->bounded)) {
            return SW_UNSUPPORTED;
        }
        sw_lower_adopt(loop->at, i, roll.gate->outputs[i], 0);
    }
    return SW_OK;
}

static sw_status count_trips(onnx_loop *loop) {
    onnx_expansion *at = loop->at;
    onnx_extent starts = exactly(1);
    loop->trips = exactly(INT64_MAX);
    SW_TRY(at->inputs[0] != NULL ? read_control(at, at->inputs[0], &loop->trips) : SW_OK);
    SW_TRY(at->inputs[1] != NULL ? read_control(at, at->inputs[1], &starts) : SW_OK);
    loop->trips = is_exactly(starts, 0) ? exactly(0) : sw_extent_max(loop->trips, exactly(0));
    int64_t bound = sw_lower_bound(at->program, at->node);
    if (!is_exact(starts) || bound < loop->trips.most) {
        loop->trips = between(0, SW_MIN(loop->trips.most, bound));
    }
    return SW_OK;
}

/* The first two ways are tried in silence; the last one is general, and says what is wrong. */
static sw_status try_each_way(onnx_loop loop, bool containers) {
    onnx_expansion *at = loop.at;
    if (containers) {
        return sw_loop_unroll(&loop, true);
    }
    onnx_checkpoint start = lower_checkpoint(at->program);
    onnx_expansion quiet = *at;
    quiet.error = NULL;
    loop.at = &quiet;
    /* What the samples make of the carried values can be computed only trip by trip. */
    for (int way = at->program->purpose == FOR_THE_SAMPLE; way < 2; way++) {
        sw_status status = way == 0 ? lower_rolled(&loop, true) : sw_loop_unroll(&loop, false);
        if (status == SW_OK || status == SW_OUT_OF_MEMORY) {
            return status == SW_OK ? SW_OK : sw_fail_memory(at->error);
        }
        lower_undo(at->program, start);
    }
    loop.at = at;
    SW_TRY(lower_rolled(&loop, false));
    return sw_lower_record(at->program, at->node, SW_NONE, 1, &loop.trips, at->error);
}

/* Most loops need no bound on their trips, so the samples are asked only once that has failed. */
static sw_status lower_loop(onnx_loop *loop, bool containers) {
    onnx_expansion *at = loop->at;
    onnx_program *program = at->program;
    onnx_checkpoint start = lower_checkpoint(program);
    sw_status status = try_each_way(*loop, containers);
    if (status != SW_INVALID_ARGUMENT || program->refuted || loop->trips.most != INT64_MAX) {
        return status;
    }
    lower_undo(program, start);
    loop->trips = ONNX_ANY_LENGTH;
    SW_TRY(sw_lower_bound_by_sample(program, at->node, SW_NONE, 1, &loop->trips, at->error));
    return loop->trips.most != INT64_MAX ? try_each_way(*loop, containers) : status;
}

sw_status sw_expand_loop(onnx_expansion *at) {
    const onnx_node *node = at->node;
    if (node->input_count < 2) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "it needs places for a trip count and a condition");
    }
    onnx_loop loop = {at, .counted = true, .initial = at->inputs + 2, .carried = node->input_count - 2};
    SW_TRY(sw_lower_subgraph(at, "body", node->input_count, 1 + SW_MAX(loop.carried, node->output_count), &loop.body));
    loop.stacked = loop.body->output_count - 1 - loop.carried;
    SW_TRY(count_trips(&loop));
    bool containers = false;
    for (uint32_t i = 0; i < loop.carried; i++) {
        if (loop.initial[i] == NULL) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "input %u is missing", i + 2);
        }
        containers |= loop.initial[i]->form != ONNX_FORM_TENSOR;
    }
    sw_status status = lower_loop(&loop, containers);
    /* A trip that cannot run may be one that never takes place. */
    at->program->refuted &= !containers && loop.trips.least > 0;
    return status;
}

sw_status sw_expand_scan(onnx_expansion *at) {
    bool batched = at->node->opset < 9;
    int64_t operands = (int64_t)at->node->input_count - batched;
    int64_t sliced = sw_onnx_int(at->attributes, "num_scan_inputs", 0);
    if (sliced < 1 || sliced > operands) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "num_scan_inputs is %" PRId64 ", with %" PRId64 " inputs",
                       sliced, operands);
    }
    onnx_loop loop = {at, .batched = batched, .initial = at->inputs + batched, .carried = (uint32_t)(operands - sliced),
                      .sliced = (uint32_t)sliced};
    SW_TRY(sw_lower_subgraph(at, "body", (uint64_t)operands, SW_MAX(loop.carried, at->node->output_count), &loop.body));
    loop.stacked = loop.body->output_count - loop.carried;
    for (uint32_t i = 0; i < at->node->input_count; i++) {
        const onnx_value *value = at->inputs[i];
        if (value == NULL ? i >= batched : value->form != ONNX_FORM_TENSOR || value->tensor.rank < batched) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "input %u is missing, or no tensor of the right rank", i);
        }
    }
    for (uint32_t i = 0; i < loop.sliced; i++) {
        const onnx_value *value = loop.initial[loop.carried + i];
        uint32_t axis;
        SW_TRY(scan_axis(&loop, "scan_input_axes", i, value->tensor.rank, &axis));
        if (i > 0 && !may_equal(loop.trips, value->extents[axis])) {
            return lower_refute(at->program,
                                sw_fail(at->error, SW_INVALID_ARGUMENT, "the inputs that it slices differ in length"));
        }
        loop.trips = value->extents[axis];
    }
    return lower_rolled(&loop, false);
}
