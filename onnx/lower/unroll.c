/* A Loop laid out trip by trip: one that folds, that builds a sequence, or whose shapes follow the trip's number. */
#include "onnx/lower/loop.h"

typedef struct unrolled {
    const onnx_loop *loop;
    onnx_value **results; /* of the latest trip */
    onnx_extent **hulls;  /* of each carried tensor, from the first trip that may be the last */
    onnx_values *stacks;
    bool uncertain; /* whether every trip so far takes place */
} unrolled;

static sw_status note_possible_end(unrolled *run) {
    const onnx_loop *loop = run->loop;
    for (uint32_t i = 0; !run->uncertain && i < loop->carried; i++) {
        const onnx_value *value = run->results[i];
        SW_TRY(LOWER_NEW(loop->at->program, run->hulls[i], value->tensor.rank, loop->at->error));
        for (uint32_t axis = 0; axis < value->tensor.rank; axis++) {
            run->hulls[i][axis] = value->extents[axis];
        }
    }
    run->uncertain = true;
    return SW_OK;
}

static bool only_appends(const onnx_value *before, const onnx_value *after) {
    return before == after || (before->form == after->form && before->item_count <= after->item_count &&
                               memcmp(before->items, after->items, before->item_count * sizeof *before->items) == 0);
}

static sw_status add_trip(unrolled *run, int64_t trip, onnx_extent *out_goes_on) {
    const onnx_loop *loop = run->loop;
    const onnx_expansion *at = loop->at;
    uint32_t first_serial = at->program->value_count;
    SW_TRY(sw_lower_constant(at, loop->body->inputs[0].name, ONNX_INT64, trip, loop_formals(loop, 0)));
    SW_TRY(sw_lower_constant(at, loop->body->inputs[1].name, ONNX_BOOL, 1, loop_formals(loop, 1)));
    for (uint32_t i = 0; i < loop->carried; i++) {
        *loop_formals(loop, 2 + i) = run->results[i];
    }
    SW_TRY(sw_loop_trip(loop, run->results, out_goes_on));
    for (uint32_t i = 0; run->uncertain && i < loop->carried; i++) {
        const onnx_value *before = *loop_formals(loop, 2 + i);
        /* Comparing with a sequence that the trip made costs no more than making it did. */
        if (run->results[i] != before && run->results[i]->serial < first_serial) {
            at->program->loop_operands += before->item_count;
        }
        if (before->form == ONNX_FORM_TENSOR) {
            SW_TRY(sw_loop_widen(loop, before, run->results[i], run->hulls[i], &(bool){false}));
        } else if (!only_appends(before, run->results[i])) {
            return sw_fail(at->error, SW_UNSUPPORTED,
                           "its trip count depends on data, and it does more to \"%s\" than append",
                           loop->body->inputs[2 + i].name);
        }
    }
    for (uint32_t i = 0; i < loop->stacked; i++) {
        if (!SW_PUSH(&at->program->pool, &run->stacks[i], run->results[loop->carried + i])) {
            return sw_fail_memory(at->error);
        }
    }
    return SW_OK;
}

/* The value as any trip may have left it. */
static sw_status loosen(const unrolled *run, uint32_t index, onnx_value **out_value) {
    const onnx_expansion *at = run->loop->at;
    onnx_value *last = run->results[index];
    if (last->form == ONNX_FORM_TENSOR) {
        return sw_lower_task(at, &last, 1, last->tensor.type, last->tensor.rank, run->hulls[index], out_value);
    }
    if (last->form != ONNX_FORM_SEQUENCE) {
        return sw_fail(at->error, SW_UNSUPPORTED, "its trip count depends on data, and it carries an optional");
    }
    SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, last->item_count, out_value));
    memcpy((*out_value)->items, last->items, last->item_count * sizeof *last->items);
    (*out_value)->bounded = true;
    return SW_OK;
}

static sw_status add_trips(unrolled *run, bool open) {
    const onnx_loop *loop = run->loop;
    onnx_program *program = loop->at->program;
    onnx_extent goes_on = exactly(1);
    int64_t trip = 0;
    for (; trip < loop->trips.most && !is_exactly(goes_on, 0); trip++) {
        bool certain = trip < loop->trips.least && is_exact(goes_on);
        /* Half of each limit is kept for sizing the body once instead. */
        bool spent =
            program->loop_nodes > SW_MAX_ONNX_LOOP_NODES / 2 || program->loop_operands > SW_MAX_ONNX_OPERANDS / 2;
        if (!open && (!certain || spent)) {
            return SW_UNSUPPORTED;
        }
        if (!certain && loop->trips.most == INT64_MAX) {
            return sw_loop_ask(loop, sw_onnx_node_label(loop->at->node));
        }
        SW_TRY(certain ? SW_OK : note_possible_end(run));
        SW_TRY(add_trip(run, trip, &goes_on));
    }
    return sw_lower_record(program, loop->at->node, SW_NONE, 1, &(onnx_extent){trip, trip}, loop->at->error);
}

sw_status sw_loop_unroll(const onnx_loop *loop, bool open) {
    const onnx_expansion *at = loop->at;
    uint32_t first_serial = at->program->value_count;
    unrolled run = {loop};
    SW_TRY(LOWER_NEW(at->program, run.results, loop->carried + loop->stacked, at->error));
    SW_TRY(LOWER_NEW(at->program, run.hulls, loop->carried, at->error));
    SW_TRY(LOWER_NEW(at->program, run.stacks, loop->stacked, at->error));
    memcpy(run.results, loop->initial, loop->carried * sizeof *run.results);
    SW_TRY(add_trips(&run, open));
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        onnx_value *result = run.results[i];
        if (i >= loop->carried) {
            const onnx_values *stack = &run.stacks[i - loop->carried];
            SW_TRY(sw_lower_join(at, stack->items, (uint32_t)stack->count, 0, true, run.uncertain, &result));
        } else if (run.uncertain) {
            SW_TRY(loosen(&run, i, &result));
        }
        sw_lower_adopt(at, i, result, first_serial);
    }
    return SW_OK;
}
