/* A plan is a graph with its heap offsets, the edges that make them safe, and its four sizes.
 *
 *     sw_plan_load("decode.swg", &plan, &error);   or   sw_plan_create(graph, NULL, &plan, &error);
 *     sw_plan_sizes(plan, &sizes);
 *
 * A plan is immutable. Any thread may query it; queries take no lock, allocate nothing and run in constant time, and
 * what they return lives as long as the plan. */
#ifndef SLOTWISE_PLAN_H
#define SLOTWISE_PLAN_H

#include "slotwise/layout.h"
#include "slotwise/pack.h"

SW_BEGIN_DECLS

typedef struct sw_plan sw_plan;

typedef enum sw_mode {
    SW_MODE_TIGHT = 0,    /* the smallest heap for the order, with as little depth added as is found */
    SW_MODE_BALANCED = 1, /* adds only edges that leave the depth as it was */
    SW_MODE_PARALLEL = 2  /* adds no edge */
} sw_mode;

typedef enum sw_alias {
    SW_ALIAS_INPLACE = 0, /* views, and outputs over dying inputs where the kernel allows it */
    SW_ALIAS_VIEWS = 1,
    SW_ALIAS_NONE = 2
} sw_alias;

enum {
    SW_PLAN_REORDER = 1,    /* also choose the task order; the heap is never larger for it */
    SW_PLAN_UNVERIFIED = 2, /* return even an unsafe plan, to show what goes wrong; it cannot be saved */
    /* Stay within `heap_limit`, or fail with SW_DOES_NOT_FIT. Tight mode then looks for the shallowest plan in place of
     * the smallest, and reorders as needed. A larger limit never gives a deeper plan. */
    SW_PLAN_LIMIT_HEAP = 4
};

typedef struct sw_plan_options {
    uint32_t struct_size;
    sw_mode mode;
    sw_alias alias;
    sw_effort effort;
    uint64_t alignment; /* a power of two, or 0 for the graph's */
    uint32_t flags;
    uint32_t reserved;
    const sw_allocator *allocator;
    sw_progress_listener progress;
    uint64_t heap_limit; /* bytes; 0 without SW_PLAN_LIMIT_HEAP */
} sw_plan_options;

/* Where a buffer lies. Times are positions in the plan's order. */
typedef struct sw_placement {
    uint64_t offset;  /* in the heap, if `storage` is a temp; otherwise 0 */
    uint32_t shares;  /* the buffer that this one views or overwrites, or SW_NONE */
    uint32_t storage; /* the first buffer in that chain: itself if it shares nothing */
    uint32_t lower;   /* its own uses lie in [lower, upper); both are 0 if it has none */
    uint32_t upper;
} sw_placement;

typedef struct sw_plan_info {
    sw_mode mode;
    sw_alias alias;
    sw_effort effort;
    uint32_t flags; /* SW_PLAN_UNVERIFIED is set only if the verifier was skipped */
    uint64_t alignment;
    uint64_t heap_lower_bound; /* for this plan's order, mode and aliasing */
    uint64_t heap_no_reuse;    /* the sum of the temps */
    uint64_t sealed_bytes;     /* host memory that registering the plan keeps */
    uint32_t planned_depth;    /* the graph's depth with the added edges */
    uint32_t added_edge_count;
    /* An end is a task's index, or the graph's task count plus the number of a join, below `added_join_count`. A join
     * is like a task that runs nothing: all that follow it wait for all that lead to it. It is no node of the graph. */
    const sw_edge *added_edges;
    const uint32_t *order;          /* every task once, each after all that it waits for */
    const sw_placement *placements; /* one for each buffer */
    uint32_t added_join_count;
    uint64_t heap_limit; /* as in the options */
} sw_plan_info;

/* Plans and verifies. The same graph and options give the same plan on any machine. `options` may be NULL. The plan
 * keeps a reference to the graph. Fails with SW_UNSAFE_PLAN, naming both buffers and their tasks, if pins collide. */
SW_API SW_MUST_USE sw_status sw_plan_create(sw_graph *graph, const sw_plan_options *options, sw_plan **out_plan,
                                            sw_error *error);

/* With a `heap_limit` of `heap_bytes`, at any effort, a tight plan is no deeper than `depth`. */
typedef struct sw_heap_point {
    uint64_t heap_bytes;
    uint32_t depth;
    uint32_t reserved;
} sw_heap_point;

enum { SW_MAX_HEAP_POINTS = 32 };

typedef struct sw_heap_curve {
    uint32_t count;
    uint32_t reserved;
    sw_heap_point points[SW_MAX_HEAP_POINTS]; /* each larger and shallower than the one before */
} sw_heap_curve;

/* What more heap buys, from the smallest that the fast effort finds to one at the graph's own depth. It takes about as
 * long as one plan with SW_PLAN_LIMIT_HEAP. Of `options`, which may be NULL, the mode, effort and flags do not matter.
 */
SW_API SW_MUST_USE sw_status sw_graph_heap_curve(const sw_graph *graph, const sw_plan_options *options,
                                                 sw_heap_curve *out_curve, sw_error *error);

/* A plan made elsewhere. Only each placement's `offset` and `shares` are read. Its edges may pass through joins of its
 * own, numbered on from the task count. Each needs an edge to it, from a task or a lower join, and an edge from it. */
typedef struct sw_proposal {
    uint32_t struct_size;
    uint32_t added_edge_count;
    const sw_edge *added_edges;
    const uint32_t *order; /* NULL for the declared order */
    const sw_placement *placements;
    uint64_t heap_bytes;
    uint64_t heap_lower_bound; /* reported as given */
} sw_proposal;

/* Like sw_plan_create, but takes the proposal, which it copies, in place of planning. */
SW_API SW_MUST_USE sw_status sw_plan_adopt(sw_graph *graph, const sw_plan_options *options, const sw_proposal *proposal,
                                           sw_plan **out_plan, sw_error *error);

SW_API void sw_plan_retain(sw_plan *plan);
/* Frees the plan with its last reference. Accepts NULL. */
SW_API void sw_plan_release(sw_plan *plan);

/* SW_INVALID_STATE if `plan` is NULL, as it is when building failed. */
SW_API sw_status sw_plan_sizes(const sw_plan *plan, sw_sizes *out_sizes);
SW_API const sw_plan_info *sw_plan_get_info(const sw_plan *plan);
/* Borrowed: retain it to keep it longer than the plan. */
SW_API sw_graph *sw_plan_graph(const sw_plan *plan);

/* Runs the verifier again, which matters only for a plan made with SW_PLAN_UNVERIFIED. Allocates while it works. */
SW_API SW_MUST_USE sw_status sw_plan_verify(const sw_plan *plan, sw_error *error);

/* Writes the image and the Definition frames (regions.h), exactly as many bytes as sw_plan_sizes gives. Allocates while
 * it works. Fails with SW_CAPACITY_EXCEEDED, writing nothing, if either block is too small; after SW_OUT_OF_MEMORY the
 * blocks hold garbage. */
SW_API SW_MUST_USE sw_status sw_plan_write_regions(const sw_plan *plan, void *image, uint64_t image_bytes,
                                                   void *definitions, uint64_t definition_bytes, sw_error *error);

/* The .swg file: a graph and its plan. */

/* Writes by rename, so an earlier file at `path` stays whole unless the new one is. */
SW_API SW_MUST_USE sw_status sw_plan_save(const sw_plan *plan, const char *path, sw_error *error);

/* Reads and verifies. Fails with SW_CORRUPT if the file is truncated or altered, SW_INCOMPATIBLE if a later release
 * wrote it, and SW_UNSAFE_PLAN if its plan does not pass. */
SW_API SW_MUST_USE sw_status sw_plan_load(const char *path, sw_plan **out_plan, sw_error *error);
SW_API SW_MUST_USE sw_status sw_plan_load_memory(const void *data, size_t bytes, const sw_allocator *allocator,
                                                 sw_plan **out_plan, sw_error *error);

/* Whether the bytes start as a .swg file does. */
SW_API bool sw_plan_recognise(const void *data, size_t bytes);

SW_END_DECLS

#endif
