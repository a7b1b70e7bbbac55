/* A plan in the making. The planner makes several, and keeps the best. Functions answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_DRAFT_H
#define SW_SIZING_PLANNER_DRAFT_H

#include "sizing/planner/lifetimes.h"

/* All zeros is no draft, and may be released. */
typedef struct sw_draft {
    const sw_planning *problem;
    sw_pool pool; /* owns the arrays */
    sw_liveness lifetimes;
    uint32_t *times;
    uint32_t *order;   /* of the nodes */
    uint64_t *offsets; /* for each storage */
    uint64_t heap_bytes;
    uint64_t lower_bound;
    uint32_t depth; /* that it will have with its edges */
    bool needs_no_edge;
    sw_edges added_edges; /* between tasks' nodes and added joins, which are numbered on from the last node */
} sw_draft;

/* Makes room for everything but edges, and times the nodes as they were declared. */
SW_MUST_USE bool sw_draft_init(const sw_planning *problem, sw_draft *out_draft);

/* Derives the order, the lifetimes and their bound from `times`. */
SW_MUST_USE bool sw_draft_follow_times(sw_draft *draft);

/* Turns the times into positions in the order. The storages and their offsets stay as they are. */
void sw_draft_time_by_order(sw_draft *draft);

/* Copies the order, the storages and their offsets to a draft of the same problem. */
void sw_draft_assign(sw_draft *copy, const sw_draft *draft);

/* Gives the storages offsets, in as small a heap as the effort finds. */
SW_MUST_USE sw_status sw_draft_pack(sw_draft *draft, sw_effort effort);

void sw_draft_release(sw_draft *draft);

/* Releases `*draft`, and moves `*other` there. */
void sw_draft_replace(sw_draft *draft, sw_draft *other);

#endif
