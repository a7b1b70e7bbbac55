/* The plan that a model holds, and the rule that Slotwise stores beside its own. The rule has a hash of the plan, which
 * tells one that another tool put there later. */
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/checked.h"
#include "formats/tflite/kernels.h"

enum { WORD_BYTES = 4 };

static bool is_named(sw_flatbuffer *file, sw_flat_table entry, const char *name) {
    return sw_flat_text_is(file, sw_flat_items(file, entry, TFL_METADATA_NAME, 1), name);
}

bool sw_tflite_is_plan_entry(sw_flatbuffer *file, sw_flat_table entry) {
    return is_named(file, entry, TFL_PLAN_NAME) || is_named(file, entry, SW_TFLITE_RULE_NAME);
}

sw_tflite_rule sw_tflite_rule_for(sw_tflite_kernels kernels, const void *plan, size_t plan_bytes) {
    sw_tflite_rule rule;
    (void)snprintf(rule.text, sizeof rule.text, "%s %016" PRIx64, sw_tflite_kernels_names[kernels],
                   (uint64_t)XXH3_64bits(plan, plan_bytes));
    return rule;
}

/* As in the runtime, the last entry of a name counts. */
sw_status sw_tflite_find_plan(sw_tflite_model *model, sw_error *error) {
    sw_flatbuffer *file = &model->file;
    sw_flat_vector rule = {0};
    for (uint32_t i = 0; i < model->metadata.count; i++) {
        sw_flat_table entry = sw_flat_item(file, model->metadata, i);
        if (!sw_tflite_is_plan_entry(file, entry)) {
            continue;
        }
        uint32_t buffer = (uint32_t)sw_flat_number(file, entry, TFL_METADATA_BUFFER, 4, 0);
        if (buffer >= model->buffers.count) {
            return sw_fail(error, SW_CORRUPT, "metadata %" PRIu32 ": it names buffer %" PRIu32 ", of %" PRIu32, i,
                           buffer, model->buffers.count);
        }
        bool is_plan = is_named(file, entry, TFL_PLAN_NAME);
        model->has_plan |= is_plan;
        *(is_plan ? &model->plan : &rule) =
            sw_flat_items(file, sw_flat_item(file, model->buffers, buffer), TFL_BUFFER_DATA, 1);
    }
    for (sw_tflite_kernels kernels = 0; model->has_plan && kernels < SW_TFLITE_KERNELS_COUNT; kernels++) {
        sw_tflite_rule own = sw_tflite_rule_for(kernels, file->data + model->plan.at, model->plan.count);
        if (rule.count == strlen(own.text) &&
            memcmp(file->data + rule.at, own.text, strlen(sw_tflite_kernels_names[kernels])) == 0) {
            model->has_rule = true;
            model->plan_is_ours = sw_flat_text_is(file, rule, own.text);
            model->plan_kernels = kernels;
        }
    }
    return SW_OK;
}

static sw_status check_offset(const sw_tflite_tensor *tensor, uint32_t index, int32_t offset, sw_error *error) {
    if (offset == SW_TFLITE_ONLINE || tensor->role == SW_TFLITE_CONSTANT || tensor->bytes == 0) {
        return SW_OK;
    }
    sw_tflite_type type = sw_tflite_element_type(tensor->type);
    if (offset < 0 || (uint32_t)offset % SW_MIN(type.bytes, WORD_BYTES) != 0) {
        return sw_fail(error, SW_UNSAFE_PLAN, "the embedded plan puts tensor %" PRIu32 " (%s) at %" PRId32 ", %s",
                       index, type.name, offset, offset < 0 ? "below the arena" : "where its elements are misaligned");
    }
    return SW_OK;
}

/* The runtime looks a variable up under its number within its subgraph, as if that were the first. */
static sw_status check_variables(const sw_tflite_model *model, const int32_t *offsets, sw_error *error) {
    for (uint32_t s = 1; s < model->subgraph_count; s++) {
        for (uint32_t i = 0; i < model->subgraphs[s].tensor_count; i++) {
            uint32_t t = model->subgraphs[s].first_tensor + i;
            if (model->tensors.items[t].role == SW_TFLITE_VARIABLE && offsets[t] == SW_TFLITE_ONLINE &&
                offsets[i] != SW_TFLITE_ONLINE) {
                return sw_fail(error, SW_UNSAFE_PLAN,
                               "tensor %" PRIu32 " of subgraph %" PRIu32 " is a variable, and TFLite Micro gives it no "
                               "memory, because the embedded plan has an offset for the model's tensor %" PRIu32,
                               i, s, i);
            }
        }
    }
    return SW_OK;
}

sw_status sw_tflite_read_plan(sw_pool *pool, const sw_tflite_model *model, const int32_t **out_offsets,
                              sw_error *error) {
    if (!model->has_plan) {
        *out_offsets = NULL;
        return SW_OK;
    }
    sw_flatbuffer file = model->file;
    size_t count = model->tensors.count;
    if (model->plan.count / 4 < TFL_PLAN_HEADER_WORDS + count ||
        sw_flat_int(&file, model->plan, TFL_PLAN_HEADER_WORDS - 1) != (int32_t)count) {
        return sw_fail(error, SW_UNSAFE_PLAN,
                       "the embedded plan, of %" PRIu32 " bytes, does not hold one offset for each of the %zu tensors",
                       model->plan.count, count);
    }
    int32_t *offsets;
    if (!SW_NEW(pool, offsets, count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t t = 0; t < count; t++) {
        offsets[t] = sw_flat_int(&file, model->plan, TFL_PLAN_HEADER_WORDS + t);
        SW_TRY(check_offset(&model->tensors.items[t], t, offsets[t], error));
    }
    SW_TRY(check_variables(model, offsets, error));
    *out_offsets = offsets;
    return SW_OK;
}
