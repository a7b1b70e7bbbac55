/* A strict stand-in for libcuda.so.1. docs/internals/gpu-testing.md lists the rules that it enforces.
 *
 * It runs queued work as late as it may, only while a caller waits, and picks at random among all that is ready. Device
 * memory is unreadable at any other time. Where a real driver would crash or corrupt memory, it aborts. One lock
 * guards everything, and a handle stays in memory once destroyed, so that a later use is noticed. */
#ifndef SW_TESTS_CUDA_DOUBLE_DOUBLE_H
#define SW_TESTS_CUDA_DOUBLE_DOUBLE_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/devices/cuda/double/controls.h"
#include "tests/devices/cuda/loader_api.h"

#define DECLARE(name, version, parameters) cu_result name parameters;
SW_CU_CALLS(DECLARE)
LOADER_CALLS(DECLARE)
#undef DECLARE

SW_API extern double_controls cuda_double_controls;

#define MEMORY_BYTES (80ULL << 30)
enum { MOST_SHARED_BYTES = 64 << 10 };

_Noreturn void fatal(const char *format, ...) SW_PRINTF(1, 2);
void *zeroed(size_t bytes);

typedef struct list {
    void **items;
    size_t count;
    size_t capacity;
} list;

void list_add(list *to, void *item);
bool list_has(const list *in, const void *item);
void list_remove(list *from, const void *item);
void list_clear(list *emptied);

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        cu_result result_ = (call);                                                                                    \
        if (result_ != SW_CUDA_SUCCESS) {                                                                              \
            return result_;                                                                                            \
        }                                                                                                              \
    } while (0)
#define REQUIRE(condition, error) TRY((condition) ? (cu_result)SW_CUDA_SUCCESS : (cu_result)SW_CUDA_ERROR_##error)

/* Starts every call: holds the lock until the function returns. */
enum { MAY_FAIL = 1, IN_CONTEXT = 2, ORDINARY = MAY_FAIL | IN_CONTEXT };
cu_result begin_call(int kind);
void end_call(const cu_result *unused);
#define CALL(kind)                                                                                                     \
    __attribute__((cleanup(end_call))) cu_result began_ = begin_call(kind);                                            \
    TRY(began_)
/* Lets other threads in for a moment. */
void yield_lock(void);

/* The start of every handle. */
typedef enum handle_kind { DEAD, STREAM, EVENT, MODULE, GRAPH, EXEC, USER_OBJECT } handle_kind;
typedef struct handle {
    handle_kind kind;
    cu_context context;
} handle;

void *make_handle(handle_kind kind, size_t bytes);
void kill_handle(void *made);
/* The handle is alive, of that kind, and of the current context. */
cu_result check_handle(const void *given, handle_kind kind);
cu_context current_context(void);
cu_stream *default_stream(void);
extern _Thread_local bool in_destructor;

/* Work. An operation is immutable, and is shared by the nodes and jobs that count themselves in `references`. */

enum { MOST_PARAMS = 16 };
typedef struct kernel_args {
    size_t count;
    size_t offsets[MOST_PARAMS];
    size_t sizes[MOST_PARAMS];
    size_t bytes;
    const char *values;
} kernel_args;

typedef void host_build(const kernel_args *args);
host_build *find_host_build(const char *name);
extern _Thread_local uint32_t kernel_lane, kernel_lanes;
void kernel_pause(void);

typedef struct condition {
    unsigned initial;
    unsigned value;
    bool resets;
    bool has_node;
} condition;

typedef struct operation {
    unsigned type; /* of its node */
    int references;
    cu_function function;
    uint32_t lanes;   /* along x */
    uint64_t repeats; /* along y and z */
    char *data;       /* a kernel's arguments, or the host's bytes for a copy to the device */
    void *to;
    const void *from;
    size_t bytes;
    bool to_host;
    cu_event event;
    cu_graph graph; /* a child or a body */
    condition *condition;
} operation;

operation *make_operation(operation fields);
void release_operation(operation *op);
void run_kernel(const operation *op);
void run_copy(const operation *op);
void free_graph_block(void *address);
void expose_memory(bool exposed);

typedef struct job job;
/* `op` may be NULL. The job does not run before start_job. Both lend the reference that finishing it gives up. */
job *make_job(operation *op);
void start_job(job *made);
/* `earlier` may be NULL. */
void order_jobs(job *earlier, job *later);
/* Moves a counted reference. `to` may be NULL. */
void point_at_job(job **reference, job *to);
/* Queues a run of the graph after `after`, and returns the started job that ends it. */
job *queue_graph(cu_graph graph, job *after);
void wait_for_job(job *awaited);
void wait_for_all(void);
/* Runs a little, as time would. */
bool poll_job(job *asked);
uint32_t random_below(uint32_t bound);

/* Graphs. */

struct CUgraphNode_st {
    cu_graph graph;
    size_t index; /* above those of its dependencies */
    operation *op;
    list dependencies;
    uint64_t last_check; /* finds a dependency that is given twice */
};

struct CUgraph_st {
    handle handle;
    int references;
    list nodes;
    list objects;
    list conditions;
    bool is_body;
    bool is_capturing;
    bool is_broken; /* a capture into it was invalidated */
    int executables;
};

cu_graph make_graph(void);
void release_graph(cu_graph graph);
/* The real driver frees a conditional node's body when a capture into it fails, and crashes once it reaches the body
 * through its node (NVIDIA/cuda-python issue 2918). This aborts if the graph is or holds such a body. */
void touch_bodies(cu_graph graph);
/* Takes the reference to `op`, even if it fails. */
cu_result add_node(cu_node *out_node, cu_graph graph, const cu_node *dependencies, size_t count, operation *op);
cu_result check_dependencies(cu_graph graph, const cu_node *dependencies, size_t count);

/* Streams and captures. */

typedef struct capture {
    uint64_t id;
    cu_graph graph; /* NULL once it has ended */
    bool owns_graph;
    bool invalid;
    unsigned mode;
    pthread_t thread;
    list streams; /* the origin is the first */
} capture;

struct CUstream_st {
    handle handle;
    bool blocking;
    job *latest;
    capture *capture;
    list tips;
};

struct CUevent_st {
    handle handle;
    job *latest;
    capture *capture; /* in which it was last recorded */
    list tips;
};

/* Checks the stream, and replaces a name of the default stream by the stream. */
cu_result use_stream(cu_stream *stream);
/* Runs `op` after the stream's work, or captures it. Takes the reference, even if it fails. */
cu_result submit(cu_stream stream, operation *op);
/* Invalidates the capture, and returns `error`. */
cu_result violate(capture *broken, cu_result error);
/* For a call that is potentially unsafe during a capture. */
cu_result check_unsafe(void);
/* For a call that no capture in this context allows, or with `blocking_only` none on a blocking stream. */
cu_result forbid_captures(bool blocking_only, cu_result error);
void join_capture(cu_stream stream, capture *joined, const list *tips);

#endif
