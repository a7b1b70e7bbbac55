/* What the files of a workload share. */
#ifndef SW_WORKLOAD_WORKLOAD_H
#define SW_WORKLOAD_WORKLOAD_H

#include "base/error.h"
#include "base/table.h"
#include "slotwise/workload.h"

/* One of the request's inputs, with one of these three set. */
typedef struct sw_open_input {
    sw_source *source;
    sw_graph *graph;
    sw_plan *plan;
    const char *file; /* may be NULL */
} sw_open_input;

/* One graph to make. */
typedef struct sw_member {
    const sw_open_input *input;
    const sw_dim *dims; /* only those that the input has */
    uint32_t dim_count;
} sw_member;

struct sw_workload {
    sw_pool pool;
    SW_VECTOR(sw_open_input) inputs;
    SW_VECTOR(sw_member) members;
    sw_bindings bindings; /* but for each member's `dims` */
    sw_plan_options planning;
    uint32_t keep;
    bool shares_heap;
    sw_plan **shared_plans; /* then every member's, once one of them has been asked for */
    uint64_t reserve_bytes;
    sw_warnings warnings;
    sw_table warned;
    bool muted;
};

/* A setting of the request, for a message. Use it within its statement. */
#define SPELL(workload, field, name, value) (sw_spell(&(workload)->bindings.speller, field, name, value).text)

/* open.c: inputs that are `apart` will not share a slot, so their constants are not compared. */
SW_MUST_USE sw_status sw_workload_create(const sw_workload_request *request, bool apart, sw_workload **out_workload,
                                         sw_error *error);

/* names.c */

bool sw_input_has_name(const sw_open_input *input, sw_name_kind kind, const char *name);
/* Refuses a name that no input has, and suggests the nearest. `field` is the setting that gave it. */
SW_MUST_USE sw_status sw_require_name(const sw_workload *workload, sw_name_kind kind, const char *field,
                                      const char *name, sw_error *error);
/* Refuses a pair that is malformed, or that fits no input and output of one model. */
SW_MUST_USE sw_status sw_require_pair(const sw_workload *workload, const sw_state_pair *pair, sw_error *error);
/* Replaces the list by a copy in the pool, with its names. A name that is NULL becomes empty. */
SW_MUST_USE sw_status sw_state_pairs_copy(sw_pool *pool, const sw_state_pair **pairs, uint32_t count, sw_error *error);
/* Refuses the setting unless some input can be bound. */
SW_MUST_USE sw_status sw_require_model(const sw_workload *workload, const char *field, sw_error *error);

/* expand.c: checks and copies the request's bindings, and lists the members. */
SW_MUST_USE sw_status sw_expand_bindings(sw_workload *workload, const sw_workload_request *request,
                                         const sw_bindings *common, sw_error *error);

/* deploy.c */

/* NULL, with a message, if the workload is NULL or the index out of range. */
const sw_member *sw_member_at(const sw_workload *workload, uint32_t index, sw_error *error);
/* The graph of an input that is a graph or a plan. */
sw_graph *sw_given_graph(const sw_open_input *input);
/* The plan that the member's input came with, or NULL. */
sw_plan *sw_stored_plan(const sw_member *member);
/* Whether the member's input is rows of lifetimes, which are packed as they are. */
bool sw_member_has_rows(const sw_member *member);
/* Copies the plan's options that `keep` names. */
void sw_keep_options(const sw_plan_info *stored, uint32_t keep, sw_plan_options *options);
/* The total of any plans, with the workload's reserve. */
SW_MUST_USE sw_status sw_total_of_plans(const sw_workload *workload, sw_plan *const *plans, size_t count,
                                        uint64_t *out_bytes, sw_error *error);
/* Starts a failure's message with the file, once, and its binding. Answers `status`. */
sw_status sw_blame_member(const sw_member *member, sw_status status, sw_error *error);
/* Frees the array too. It and its items may be NULL. */
void sw_release_plans(sw_pool *pool, sw_plan **plans, size_t count);
/* The members may be others than the workload's, over its inputs. */
SW_MUST_USE sw_status sw_deploy_members(const sw_workload *workload, const sw_member *members, size_t count,
                                        sw_deployment **out_deployment, sw_error *error);

/* share_heap.c */

/* Replaces the members' plans by shallower ones within the largest of their heaps. */
SW_MUST_USE sw_status sw_share_heap(const sw_workload *workload, const sw_member *members, sw_plan **plans,
                                    size_t count, sw_error *error);

#endif
