/* A workload is files times bindings: the graphs that one slot serves (library slotwise_workload). It is the front door
 * for sizing, and does all that the command does to get from its arguments to a total.
 *
 *     sw_workload_request request = {.struct_size = sizeof request, .input_count = 1,
 *                                    .inputs = &(sw_workload_input){.path = "model.onnx"},
 *                                    .buckets = buckets, .bucket_count = 2};
 *     sw_workload_open(&request, &workload, &error);
 *     sw_workload_deploy(workload, &deployment, &error);
 *     uint64_t bytes = sw_deployment_get_info(deployment)->total.bytes;
 *
 * One thread at a time may use a workload. Messages name the file, and the binding if there is one. */
#ifndef SLOTWISE_WORKLOAD_H
#define SLOTWISE_WORKLOAD_H

#include "slotwise/deployment.h"
#include "slotwise/formats.h"

SW_BEGIN_DECLS

typedef struct sw_workload sw_workload;

/* A file in any format, its content, a graph or a plan. Set one of them; `path` may also say where another came from.
 */
typedef struct sw_workload_input {
    const char *path;
    const void *data; /* must outlive the workload */
    size_t bytes;
    sw_graph *graph;
    sw_plan *plan; /* counts as a stored plan */
    uint64_t reserved[2];
} sw_workload_input;

/* The dimensions of one graph, such as those of prefill or of decode. */
typedef struct sw_bucket {
    const sw_dim *dims;
    uint32_t dim_count;
    uint32_t reserved;
} sw_bucket;

/* A dimension with a graph for each of its values. */
typedef struct sw_sweep {
    const char *name;
    const uint64_t *values;
    uint32_t value_count;
    uint32_t reserved;
} sw_sweep;

/* The options of a stored plan. */
enum {
    SW_KEEP_MODE = 1, /* and its limit on the heap, unless `planning` has one */
    SW_KEEP_ALIAS = 2,
    SW_KEEP_EFFORT = 4,
    SW_KEEP_ALIGNMENT = 8,
    SW_KEEP_REORDER = 16,
    SW_KEEP_PLAN = 31 /* all of them, and so the plan itself, unless `planning` limits the heap */
};

enum {
    /* Plan each graph again, for the least depth within the heap that the largest needs. The slot's heap keeps its
       size. */
    SW_WORKLOAD_SHARE_HEAP = 1
};

/* The graphs are each input, times each bucket, times every combination of the sweeps, the last changing fastest. An
 * input takes the names that it has, and bindings that differ only in other names give it one graph. */
typedef struct sw_workload_request {
    uint32_t struct_size;
    uint32_t input_count;
    const sw_workload_input *inputs;
    const sw_bucket *buckets;
    const sw_sweep *sweeps;
    uint32_t bucket_count;
    uint32_t sweep_count;
    const sw_bindings *bindings;     /* for every graph; may be NULL */
    const sw_plan_options *planning; /* NULL for the defaults, and to keep stored plans */
    uint32_t keep;                   /* the SW_KEEP_ options that a stored plan has in place of `planning`'s */
    uint32_t flags;                  /* SW_WORKLOAD_ */
    uint64_t reserve_bytes;          /* headroom for the driver and libraries */
    sw_warnings warnings;            /* for this call and every later one on the workload */
    const sw_allocator *allocator;
} sw_workload_request;

/* Opens the files, and copies the request. Fails as sw_source_open does, with SW_INVALID_ARGUMENT on a name that no
 * input has or that is given twice, and with SW_LIMIT_EXCEEDED past SW_MAX_BINDINGS graphs of one input. */
SW_API SW_MUST_USE sw_status sw_workload_open(const sw_workload_request *request, sw_workload **out_workload,
                                              sw_error *error);
/* Accepts NULL. What was made from the workload is not affected. */
SW_API void sw_workload_close(sw_workload *workload);

/* Plans and verifies every graph, and adds up their memory. The caller releases the deployment. Fails as
 * sw_source_make_plan and sw_deployment_create do. */
SW_API SW_MUST_USE sw_status sw_workload_deploy(sw_workload *workload, sw_deployment **out_deployment, sw_error *error);

/* The graphs one at a time, in the order of a deployment's plans. */

SW_API uint32_t sw_workload_graph_count(const sw_workload *workload);
/* Borrowed. NULL if that graph was given as a graph or a plan, or the index is out of range. */
SW_API const sw_source *sw_workload_source(const sw_workload *workload, uint32_t index);
/* The caller releases the graph or the plan. With SW_WORKLOAD_SHARE_HEAP, the first call for a plan makes them all. */
SW_API SW_MUST_USE sw_status sw_workload_make_graph(sw_workload *workload, uint32_t index, sw_graph **out_graph,
                                                    sw_error *error);
SW_API SW_MUST_USE sw_status sw_workload_make_plan(sw_workload *workload, uint32_t index, sw_plan **out_plan,
                                                   sw_error *error);

/* A verified heap as rows of lifetimes with their offsets, for tools that keep no graph. */
typedef struct sw_heap_table {
    size_t count;
    const sw_item *items;
    const char *const *ids;
    const uint64_t *offsets;
    const uint32_t *buffers; /* each row's buffer; NULL if the rows are a file's own */
    uint64_t heap_bytes;
    uint64_t lower_bound;
    uint64_t temp_count;   /* with those that share another's row */
    uint64_t stated_count; /* the temps whose offsets the input gave */
    const sw_graph *graph; /* NULL if the rows are a file's own */
    const sw_plan *plan;   /* likewise */
    /* Of each row, the bytes that its last task's output runs into, which both rows count. NULL if no row has any. */
    const uint64_t *overlapped_bytes;
} sw_heap_table;

/* A row for each temp that shares no other's bytes, as large and as long-lived as any buffer that shares its own. Times
 * are positions in the plan's order. The table keeps a reference to the plan. `allocator` may be NULL. Any thread. */
SW_API SW_MUST_USE sw_status sw_heap_table_of_plan(sw_plan *plan, const sw_allocator *allocator,
                                                   sw_heap_table **out_table, sw_error *error);
/* The same for one of the graphs, but a source that has lifetimes keeps its own rows, and such a table must not outlive
 * the workload. Fails with SW_DOES_NOT_FIT if no heap within `capacity` is found; UINT64_MAX asks for the smallest. */
SW_API SW_MUST_USE sw_status sw_workload_make_table(sw_workload *workload, uint32_t index, uint64_t capacity,
                                                    sw_heap_table **out_table, sw_error *error);
/* Accepts NULL. */
SW_API void sw_heap_table_destroy(sw_heap_table *table);

SW_END_DECLS

#endif
