#include "onnx/calls.h"

/* A site being surveyed. Its signature is all that tells it from another. */
typedef struct surveyor {
    onnx_survey *survey;
    onnx_call_site *site;
    SW_VECTOR(char) signature;
} surveyor;

static uint32_t depth_of(const onnx_invocation *invocation) {
    return invocation != NULL ? invocation->depth : 0;
}

/* The call at `depth` that leads to `inner`, or `inner` if that lies no deeper. */
static const onnx_invocation *ancestor(const onnx_invocation *inner, uint32_t depth) {
    while (depth_of(inner) > depth) {
        inner = inner->parent;
    }
    return inner;
}

static bool sign(surveyor *at, const void *data, size_t bytes) {
    if (!SW_RESERVE(at->survey->pool, &at->signature, at->signature.count + bytes)) {
        return false;
    }
    if (bytes > 0) {
        memcpy(at->signature.items + at->signature.count, data, bytes);
    }
    at->signature.count += bytes;
    return true;
}

#define SIGN(at, ...) sign(at, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static bool sign_use(surveyor *at, onnx_value *held, bool written) {
    onnx_call_site *site = at->site;
    sw_pool *pool = at->survey->pool;
    uint32_t next = (uint32_t)site->members.count;
    uint32_t index = sw_table_add(pool, &site->member_indices, &held->serial, sizeof held->serial, next);
    bool parameter = held->kind != SW_BUFFER_TEMP || depth_of(held->home) < site->invocation->depth;
    if (index == SW_NONE ||
        (index == next &&
         !SW_PUSH(pool, &site->members, (onnx_member){held, site->value_count++, .parameter = parameter}))) {
        return false;
    }
    site->members.items[index].written |= written;
    return SIGN(at, (uint64_t)index << 1 | parameter);
}

static bool sign_operand(surveyor *at, onnx_value *value, bool written) {
    if (value == NULL) {
        return SIGN(at, UINT64_MAX);
    }
    const onnx_tensor *tensor = &value->tensor;
    return sign_use(at, onnx_holder(value), written) && SIGN(at, value->bounded, tensor->type, tensor->rank) &&
           sign(at, tensor->dims, tensor->rank * sizeof *tensor->dims);
}

static bool sign_attribute(surveyor *at, const onnx_attribute *attribute) {
    enum { SMALL_BYTES = 64 };
    onnx_survey *survey = at->survey;
    if (!SIGN(at, (uintptr_t)attribute->name, attribute->bytes)) {
        return false;
    }
    if (attribute->bytes <= SMALL_BYTES) {
        return sign(at, attribute->data, attribute->bytes);
    }
    uint32_t number = sw_table_find(&survey->attributes_by_address, &attribute->data, sizeof attribute->data);
    if (number == SW_NONE) {
        number = sw_table_add(survey->pool, &survey->attributes_by_content, attribute->data, attribute->bytes,
                              (uint32_t)survey->attributes_by_content.count);
    }
    return number != SW_NONE &&
           sw_table_add(survey->pool, &survey->attributes_by_address, &attribute->data, sizeof attribute->data,
                        number) != SW_NONE &&
           SIGN(at, number);
}

static bool sign_step(surveyor *at, const onnx_step *step) {
    bool done = SIGN(at, (uintptr_t)step->node, (uintptr_t)step->op, step->copy_of, step->input_count,
                     step->output_count, step->attributes.count);
    /* The node's own attributes are covered by its address; others came with the call. */
    bool own = step->attributes.items == step->node->attributes.items;
    for (uint32_t i = 0; done && !own && i < step->attributes.count; i++) {
        done = sign_attribute(at, &step->attributes.items[i]);
    }
    for (uint32_t i = 0; done && i < step->input_count + step->output_count; i++) {
        done = sign_operand(at, onnx_operand(step, i), i >= step->input_count);
    }
    return done;
}

/* The callee's temps are no members of the caller, but they take their numbers between those that are. */
static bool sign_call(surveyor *at, const onnx_call_site *callee) {
    bool done = SIGN(at, (uintptr_t)callee->invocation->node, callee->pattern);
    uint32_t numbered = 0;
    for (size_t i = 0; done && i < callee->members.count; i++) {
        const onnx_member *passed = &callee->members.items[i];
        if (passed->parameter) {
            at->site->value_count += passed->number - numbered;
            numbered = passed->number + 1;
            done = sign_use(at, passed->value, passed->written);
        }
    }
    at->site->value_count += callee->value_count - numbered;
    return done && SW_PUSH(at->survey->pool, &at->site->calls, *callee);
}

static bool sign_steps(surveyor *at) {
    const onnx_program *program = at->survey->program;
    onnx_call_site *site = at->site;
    bool done = true;
    while (done && site->end < program->steps.count) {
        const onnx_step *step = program->steps.items[site->end];
        if (step->invocation == site->invocation) {
            done = step->folded || sign_step(at, step);
            site->end++;
        } else if (ancestor(step->invocation, site->invocation->depth) == site->invocation) {
            onnx_call_site callee;
            done = sw_onnx_survey_call(at->survey, site->invocation, site->end, &callee) &&
                   (callee.value_count == 0 || sign_call(at, &callee));
            site->end = callee.end;
        } else {
            break;
        }
    }
    return done;
}

static void forget_interior(onnx_survey *survey, onnx_call_site *site) {
    for (size_t i = 0; i < site->calls.count; i++) {
        sw_pool_free(survey->pool, site->calls.items[i].members.items);
    }
    sw_pool_free(survey->pool, site->calls.items);
    sw_pool_free(survey->pool, site->member_indices.entries);
    site->calls.items = NULL;
    site->calls.count = site->calls.capacity = 0;
    site->member_indices = (sw_table){0};
}

bool sw_onnx_survey_call(onnx_survey *survey, const onnx_invocation *caller, size_t first, onnx_call_site *out_site) {
    const onnx_invocation *invocation = ancestor(survey->program->steps.items[first]->invocation, depth_of(caller) + 1);
    *out_site = (onnx_call_site){invocation, first, first};
    surveyor at = {survey, out_site};
    if (!sign_steps(&at)) {
        return false;
    }
    if (out_site->value_count > 0) {
        uint32_t next = (uint32_t)survey->patterns.count;
        out_site->pattern = sw_table_add(survey->pool, &survey->patterns, at.signature.items, at.signature.count, next);
        out_site->first_of_pattern = out_site->pattern == next;
    }
    if (!out_site->first_of_pattern) {
        sw_pool_free(survey->pool, at.signature.items);
        forget_interior(survey, out_site);
    }
    return out_site->pattern != SW_NONE;
}

void sw_onnx_release_site(onnx_survey *survey, onnx_call_site *site) {
    forget_interior(survey, site);
    sw_pool_free(survey->pool, site->members.items);
    site->members.items = NULL;
}

onnx_member *sw_onnx_member(const onnx_call_site *site, const onnx_value *value) {
    return &site->members.items[sw_table_find(&site->member_indices, &value->serial, sizeof value->serial)];
}
