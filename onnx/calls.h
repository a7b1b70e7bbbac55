/* Finds which calls of local functions are alike, so that they can share a Definition. A call is described by its own
 * steps and by the patterns of the calls that it makes, so each step is looked at once however deep it lies. */
#ifndef SW_ONNX_CALLS_H
#define SW_ONNX_CALLS_H

#include "onnx/program.h"

/* A value that a call's own steps use, or that it passes to another call. */
typedef struct onnx_member {
    onnx_value *value;
    uint32_t number; /* in order of first use, among all the call's values with those of the calls within */
    uint32_t buffer; /* for emit.c */
    bool parameter;  /* it outlives the call */
    bool written;
} onnx_member;

typedef struct onnx_call_site {
    const onnx_invocation *invocation;
    size_t first; /* of its steps */
    size_t end;
    uint32_t value_count; /* 0 if it has no task, and then it has no pattern either */
    uint32_t pattern;     /* equal for calls that are alike */
    bool first_of_pattern;
    SW_VECTOR(onnx_member) members;
    /* Only the first of a pattern keeps these. */
    sw_table member_indices;
    SW_VECTOR(struct onnx_call_site) calls;
} onnx_call_site;

/* Starts as {program, pool}. */
typedef struct onnx_survey {
    const onnx_program *program;
    sw_pool *pool;
    sw_table patterns;
    /* Attributes that calls pass on may be large, so each is read once and then known by a number. */
    sw_table attributes_by_address;
    sw_table attributes_by_content;
} onnx_survey;

/* Surveys the call that `caller`, which is NULL for the main graph, makes at step `first`. False when memory runs out.
 */
SW_MUST_USE bool sw_onnx_survey_call(onnx_survey *survey, const onnx_invocation *caller, size_t first,
                                     onnx_call_site *out_site);
/* Frees its members, once it has been emitted. */
void sw_onnx_release_site(onnx_survey *survey, onnx_call_site *site);

/* The site is the first of its pattern, and the value is one of its members. */
onnx_member *sw_onnx_member(const onnx_call_site *site, const onnx_value *value);

#endif
