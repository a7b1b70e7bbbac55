/* Control flow, sequences and optionals. A container is a list that is kept while lowering; it has no buffer, and its
 * items live until they are last read. A sequence is `bounded` if it may end before its last items. */
#include "onnx/lower/lower.h"

#define INTS(name, items, count) ((onnx_attribute){name, ONNX_ATTRIBUTE_INTS, count, items, (count) * sizeof(int64_t)})

static sw_status require_form(const onnx_expansion *at, const onnx_value *value, onnx_form form) {
    return value->form == form ? SW_OK
                               : sw_fail(at->error, SW_INVALID_ARGUMENT, "\"%s\" is no %s", value->name,
                                         form == ONNX_FORM_TENSOR ? "tensor" : "sequence");
}

static onnx_value *optional_input(const onnx_expansion *at, uint32_t index) {
    return index < at->node->input_count ? at->inputs[index] : NULL;
}

static sw_status give(const onnx_expansion *at, onnx_value *value) {
    sw_lower_adopt(at, 0, value, value->serial);
    return SW_OK;
}

/* An item with no name in the main graph takes this output's; another is copied, so that each has its own. */
static sw_status give_item(const onnx_expansion *at, onnx_value *item) {
    bool top = at->program->depth == 1 && item->form == ONNX_FORM_TENSOR;
    if (top && (item->pinned || item->producer == NULL)) {
        onnx_value *source = item;
        SW_TRY(sw_lower_apply(at, "Identity", (onnx_attributes){0}, &source, 1, "", &item, 1));
    }
    sw_lower_adopt(at, 0, item, top ? item->serial : SW_NONE);
    return SW_OK;
}

static sw_status expand_construct(onnx_expansion *at) {
    onnx_value *sequence;
    SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, at->node->input_count, &sequence));
    for (uint32_t i = 0; i < sequence->item_count; i++) {
        SW_TRY(require_form(at, at->inputs[i], ONNX_FORM_TENSOR));
        sequence->items[i] = at->inputs[i];
    }
    return give(at, sequence);
}

/* Gives SW_NONE for a position that depends on data. */
static sw_status read_position(const onnx_expansion *at, uint32_t input, uint32_t places, uint32_t *out_position) {
    const onnx_value *sequence = at->inputs[0];
    onnx_extent position = exactly((int64_t)places - 1);
    SW_TRY(optional_input(at, input) != NULL ? sw_lower_scalar(at->program, at->inputs[input], &position, at->error)
                                             : SW_OK);
    int64_t place = position.most < 0 ? position.most + sequence->item_count : position.most;
    if (places == 0 || (is_exact(position) && (place < 0 || place >= places))) {
        at->program->refuted = true;
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "position %" PRId64 " is outside a sequence of %u",
                       position.most, sequence->item_count);
    }
    *out_position = is_exact(position) ? (uint32_t)place : SW_NONE;
    return SW_OK;
}

static sw_status edit_sequence(const onnx_expansion *at, bool inserts) {
    const onnx_value *old = at->inputs[0];
    uint32_t position;
    SW_TRY(require_form(at, old, ONNX_FORM_SEQUENCE));
    SW_TRY(read_position(at, 1 + inserts, old->item_count + inserts, &position));
    if (position == SW_NONE || (old->bounded && !inserts)) {
        return sw_fail(at->error, SW_UNSUPPORTED,
                       "the position in the sequence depends on data; give the inputs with %s",
                       SPELL(at->program, "inputs_directory", NULL, "DIR"));
    }
    onnx_value *sequence;
    SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, inserts ? old->item_count + 1 : old->item_count - 1, &sequence));
    for (uint32_t i = 0, from = 0; i < sequence->item_count; i++) {
        from += i == position && !inserts;
        sequence->items[i] = i == position && inserts ? at->inputs[1] : old->items[from++];
    }
    sequence->bounded = old->bounded;
    return give(at, sequence);
}

static sw_status expand_insert(onnx_expansion *at) {
    SW_TRY(require_form(at, at->inputs[1], ONNX_FORM_TENSOR));
    return edit_sequence(at, true);
}

static sw_status expand_erase(onnx_expansion *at) {
    return edit_sequence(at, false);
}

/* A task that reads the position and every item, and gives the most that any of them can be. */
static sw_status pick_any(const onnx_expansion *at) {
    const onnx_value *sequence = at->inputs[0];
    const onnx_tensor *first = &sequence->items[0]->tensor;
    onnx_extent extents[SW_MAX_RANK];
    onnx_value *read;
    SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, sequence->item_count + 1, &read));
    memcpy(extents, sequence->items[0]->extents, first->rank * sizeof *extents);
    for (uint32_t i = 0; i < sequence->item_count; i++) {
        const onnx_value *item = read->items[i] = sequence->items[i];
        if (item->tensor.rank != first->rank || item->tensor.type != first->type) {
            return sw_fail(at->error, SW_UNSUPPORTED,
                           "the position depends on data, and the items differ in rank or type");
        }
        for (uint32_t axis = 0; axis < first->rank; axis++) {
            extents[axis] = sw_extent_either(extents[axis], item->extents[axis]);
        }
    }
    read->items[sequence->item_count] = at->inputs[1];
    onnx_value *picked;
    SW_TRY(sw_lower_task(at, read->items, read->item_count, first->type, first->rank, extents, &picked));
    return give(at, picked);
}

static sw_status expand_at(onnx_expansion *at) {
    const onnx_value *sequence = at->inputs[0];
    uint32_t position;
    SW_TRY(require_form(at, sequence, ONNX_FORM_SEQUENCE));
    SW_TRY(read_position(at, 1, sequence->item_count, &position));
    return position == SW_NONE || sequence->bounded ? pick_any(at) : give_item(at, sequence->items[position]);
}

static sw_status expand_length(onnx_expansion *at) {
    const onnx_value *sequence = at->inputs[0];
    onnx_value *length;
    onnx_extent *estimate;
    SW_TRY(require_form(at, sequence, ONNX_FORM_SEQUENCE));
    if (!sequence->bounded) {
        SW_TRY(sw_lower_constant(at, "", ONNX_INT64, sequence->item_count, &length));
        return give(at, length);
    }
    SW_TRY(sw_lower_task(at, NULL, 0, ONNX_INT64, 0, NULL, &length));
    SW_TRY(LOWER_NEW(at->program, estimate, 1, at->error));
    *estimate = between(0, sequence->item_count);
    length->estimate = estimate;
    return give(at, length);
}

/* One step with one attribute, and one output that is named after the node. */
static sw_status apply_along(const onnx_expansion *at, const char *op, const char *attribute, int64_t axis,
                             onnx_value *const *inputs, uint32_t count, onnx_value **out_value) {
    onnx_attribute along = INTS(attribute, &axis, 1);
    return sw_lower_apply(at, op, (onnx_attributes){&along, 1}, inputs, count, sw_onnx_node_label(at->node), out_value,
                          1);
}

sw_status sw_lower_join(const onnx_expansion *at, onnx_value *const *items, uint32_t count, int64_t axis, bool stack,
                        bool open, onnx_value **out_value) {
    if (count == 0) {
        return sw_fail(at->error, SW_UNSUPPORTED, "it joins no tensors, so the result has no shape");
    }
    onnx_value *parts;
    SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, count, &parts));
    for (uint32_t i = 0; i < count; i++) {
        parts->items[i] = items[i];
        SW_TRY(stack ? apply_along(at, "Unsqueeze", "axes", axis, &items[i], 1, &parts->items[i]) : SW_OK);
    }
    SW_TRY(apply_along(at, "Concat", "axis", axis, parts->items, count, out_value));
    if (!open) {
        return SW_OK;
    }
    /* The step that was just made gives way to a task with a looser shape. */
    const onnx_tensor *joined = &(*out_value)->tensor;
    onnx_extent extents[SW_MAX_RANK];
    memcpy(extents, (*out_value)->extents, joined->rank * sizeof *extents);
    axis += axis < 0 ? joined->rank : 0;
    extents[axis] = between(0, extents[axis].most);
    at->program->steps.count--;
    return sw_lower_task(at, parts->items, count, joined->type, joined->rank, extents, out_value);
}

static sw_status expand_concat(onnx_expansion *at) {
    const onnx_value *sequence = at->inputs[0];
    onnx_value *joined;
    SW_TRY(require_form(at, sequence, ONNX_FORM_SEQUENCE));
    SW_TRY(sw_lower_join(at, sequence->items, sequence->item_count, sw_onnx_int(at->attributes, "axis", INT64_MAX),
                         sw_onnx_int(at->attributes, "new_axis", 0) != 0, sequence->bounded, &joined));
    return give(at, joined);
}

/* Splits into chunks of one length, with a shorter one at the end. */
static sw_status split_evenly(const onnx_expansion *at, int64_t axis, onnx_extent chunk, onnx_value **out_sequence) {
    const onnx_value *data = at->inputs[0];
    int64_t rank = data->tensor.rank;
    if (axis < -rank || axis >= rank) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "axis %" PRId64 " is out of range for %" PRId64 " axes", axis,
                       rank);
    }
    onnx_extent whole = data->extents[axis < 0 ? axis + rank : axis];
    if (!is_exact(whole) || !is_exact(chunk) || chunk.most < 1) {
        return sw_fail(at->error, SW_UNSUPPORTED,
                       "the length of its parts is not above 0, or their number depends on data");
    }
    SW_TRY(
        sw_lower_container(at, ONNX_FORM_SEQUENCE, (uint64_t)sw_extent_ceil_div(whole, chunk.most).most, out_sequence));
    uint32_t count = (*out_sequence)->item_count;
    int64_t *lengths;
    SW_TRY(LOWER_NEW(at->program, lengths, count, at->error));
    for (uint32_t i = 0; i < count; i++) {
        lengths[i] = SW_MIN(chunk.most, whole.most - i * chunk.most);
    }
    onnx_attribute attributes[] = {INTS("axis", &axis, 1), INTS("split", lengths, count)};
    return count == 0 ? SW_OK
                      : sw_lower_apply(at, "Split", (onnx_attributes){attributes, 2}, at->inputs, 1,
                                       sw_onnx_node_label(at->node), (*out_sequence)->items, count);
}

static sw_status expand_split(onnx_expansion *at) {
    onnx_value *split = optional_input(at, 1);
    int64_t axis = sw_onnx_int(at->attributes, "axis", 0);
    onnx_value *sequence;
    if (split != NULL && split->tensor.rank > 0 && split->tensor.count > 0) {
        onnx_attribute along = INTS("axis", &axis, 1);
        SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, (uint64_t)split->tensor.count, &sequence));
        SW_TRY(sw_lower_apply(at, "Split", (onnx_attributes){&along, 1}, at->inputs, 2, sw_onnx_node_label(at->node),
                              sequence->items, sequence->item_count));
        return give(at, sequence);
    }
    onnx_extent chunk = exactly(1);
    SW_TRY(split != NULL ? sw_lower_scalar(at->program, split, &chunk, at->error) : SW_OK);
    SW_TRY(split_evenly(at, axis, chunk, &sequence));
    for (uint32_t i = 0; split == NULL && sw_onnx_int(at->attributes, "keepdims", 1) == 0 && i < sequence->item_count;
         i++) {
        SW_TRY(apply_along(at, "Squeeze", "axes", axis, &sequence->items[i], 1, &sequence->items[i]));
    }
    return give(at, sequence);
}

static sw_status map_item(const onnx_expansion *at, const onnx_graph *body, uint32_t item) {
    for (uint32_t i = 0; i < body->input_count; i++) {
        onnx_value *given = at->inputs[i];
        if (given->form == ONNX_FORM_SEQUENCE && given->item_count != at->inputs[0]->item_count) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "its sequences differ in length");
        }
        at->frame->slots[body->inputs[i].slot] = given->form == ONNX_FORM_SEQUENCE ? given->items[item] : given;
    }
    SW_TRY(sw_lower_trip(at, body));
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        SW_TRY(sw_lower_result(at, body, i, &at->outputs[i]->items[item]));
        SW_TRY(require_form(at, at->outputs[i]->items[item], ONNX_FORM_TENSOR));
    }
    return SW_OK;
}

static sw_status expand_map(onnx_expansion *at) {
    const onnx_value *sequence = at->inputs[0];
    const onnx_graph *body;
    SW_TRY(require_form(at, sequence, ONNX_FORM_SEQUENCE));
    SW_TRY(sw_lower_subgraph(at, "body", at->node->input_count, at->node->output_count, &body));
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        SW_TRY(sw_lower_container(at, ONNX_FORM_SEQUENCE, sequence->item_count, &at->outputs[i]));
        at->outputs[i]->bounded = sequence->bounded;
    }
    for (uint32_t item = 0; item < sequence->item_count; item++) {
        SW_TRY(map_item(at, body, item));
    }
    return SW_OK;
}

static sw_status expand_optional(onnx_expansion *at) {
    onnx_value *content = optional_input(at, 0);
    onnx_value *optional;
    if (content != NULL && content->form == ONNX_FORM_OPTIONAL) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "\"%s\" is an optional already", content->name);
    }
    SW_TRY(sw_lower_container(at, ONNX_FORM_OPTIONAL, content != NULL, &optional));
    if (content != NULL) {
        optional->items[0] = content;
    }
    return give(at, optional);
}

/* Anything but an optional stands for one that holds it. */
static onnx_value *content_of(onnx_value *value) {
    return value == NULL || value->form != ONNX_FORM_OPTIONAL ? value : value->item_count > 0 ? value->items[0] : NULL;
}

static sw_status expand_has_element(onnx_expansion *at) {
    onnx_value *answer;
    SW_TRY(sw_lower_constant(at, "", ONNX_BOOL, content_of(optional_input(at, 0)) != NULL, &answer));
    return give(at, answer);
}

static sw_status expand_get_element(onnx_expansion *at) {
    onnx_value *content = content_of(at->inputs[0]);
    return content != NULL ? give_item(at, content) : sw_fail(at->error, SW_INVALID_ARGUMENT, "its optional is empty");
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"ConcatFromSequence", 1, .expand = expand_concat},
    {"If", 1, .expand = sw_expand_if},
    {"Loop", 0, .expand = sw_expand_loop},
    {"Optional", 0, .expand = expand_optional},
    {"OptionalGetElement", 1, .expand = expand_get_element},
    {"OptionalHasElement", 0, .expand = expand_has_element},
    {"Scan", 0, .expand = sw_expand_scan},
    {"SequenceAt", 2, .expand = expand_at},
    {"SequenceConstruct", 1, .traits = VARIADIC, .expand = expand_construct},
    {"SequenceEmpty", 0, .traits = VARIADIC, .expand = expand_construct},
    {"SequenceErase", 1, .expand = expand_erase},
    {"SequenceInsert", 2, .expand = expand_insert},
    {"SequenceLength", 1, .expand = expand_length},
    {"SequenceMap", 1, .traits = VARIADIC, .expand = expand_map},
    {"SplitToSequence", 1, .expand = expand_split},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_control, rows);
