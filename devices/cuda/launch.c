/* A launch, within the core's chain of events:
 *     control   wait for `done`, admit
 *     compute                           tasks, release, record `done`
 * With conditional nodes, a captured launch has an IF node in place of "tasks, release", and its body holds them as a
 * child graph. */
#include <string.h>

#include "devices/cuda/device.h"
#include "devices/cuda/kernels/parameters.h"

typedef struct slot_state {
    sw_pool pool;
    cu_event done;         /* orders launches and replays, whichever streams they come from */
    cu_stream body_stream; /* captures bodies, since compute is in the caller's capture and a stream can be in one */

    /* These belong to the launch that has the slot's lock. */
    bool unfinished; /* admission is queued, and its release is not */
    uint64_t condition;
} slot_state;

static bool is_conditional(const sw_cuda *cuda, const sw_launch *launch) {
    return launch->captured && (cuda->flags & SW_CUDA_CONDITIONAL);
}

static bool uses_done(const sw_cuda *cuda, const sw_launch *launch) {
    return !launch->captured || !(cuda->flags & SW_CUDA_CALLER_ORDERS);
}

static void free_slot(const sw_cuda *cuda, slot_state *slot) {
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    SW_CUDA_DROP(cuda, cuEventDestroy, slot->done);
    SW_CUDA_DROP(cuda, cuStreamDestroy, slot->body_stream);
    sw_cuda_leave(&scope);
    sw_pool_release(&slot->pool);
}

sw_status sw_cuda_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error) {
    (void)memory;
    sw_cuda *cuda = self;
    sw_pool pool = sw_pool_make(&cuda->allocator);
    slot_state *slot;
    if (!SW_NEW(&pool, slot, 1)) {
        return sw_fail_memory(error);
    }
    slot->pool = pool;
    void *done = NULL;
    void *body_stream = NULL;
    sw_status status = sw_cuda_event_create(cuda, &done, error);
    slot->done = status == SW_OK ? done : NULL;
    if (status == SW_OK && (cuda->flags & SW_CUDA_CONDITIONAL)) {
        status = sw_cuda_stream_create(cuda, &body_stream, error);
    }
    if (status != SW_OK) {
        free_slot(cuda, slot);
        return status;
    }
    slot->body_stream = body_stream;
    *out_state = slot;
    return SW_OK;
}

void sw_cuda_close_slot(void *self, const sw_slot_memory *memory) {
    free_slot(self, memory->state);
}

/* What only a captured launch needs before its admission. */
static sw_status join_graph(sw_cuda *cuda, const sw_launch *launch, sw_error *error) {
    slot_state *slot = launch->executable->slot->state;
    sw_cuda_position at;
    SW_TRY(sw_cuda_locate(cuda, launch->control.handle, &at, error));
    SW_TRY(sw_cuda_hold(cuda, &at, launch->executable, error));
    return is_conditional(cuda, launch) ? SW_CUDA_CALL(cuda, error, cuGraphConditionalHandleCreate, &slot->condition,
                                                       at.graph, cuda->context, 0, SW_CU_GRAPH_COND_ASSIGN_DEFAULT)
                                        : SW_OK;
}

static sw_status queue_admission(sw_cuda *cuda, const sw_launch *launch, sw_error *error) {
    const sw_executable *executable = launch->executable;
    const slot_state *slot = executable->slot->state;
    cu_stream control = launch->control.handle;
    SW_TRY(launch->captured ? join_graph(cuda, launch, error) : SW_OK);
    if (uses_done(cuda, launch)) {
        unsigned flags = launch->captured ? SW_CU_EVENT_WAIT_EXTERNAL : 0;
        SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamWaitEvent, control, slot->done, flags));
    }
    sw_cuda_admission admission = {.registry = executable->slot->registry,
                                   .condition = slot->condition,
                                   .wait_nanoseconds = cuda->wait_nanoseconds,
                                   .generation = executable->generation,
                                   .id = executable->id,
                                   .packet_bytes = launch->packet_bytes};
    memcpy(&admission.packet, launch->packet, launch->packet_bytes);
    cu_function kernel = is_conditional(cuda, launch) ? cuda->admit_or_skip : cuda->admit;
    return sw_cuda_queue_block(cuda, kernel, 1, control, &admission, error);
}

static void end_submission(sw_cuda *cuda, const sw_launch *launch) {
    ((slot_state *)launch->executable->slot->state)->unfinished = false;
    if (!launch->captured) {
        pthread_rwlock_unlock(&cuda->submission);
    }
}

static sw_status admit(sw_cuda *cuda, const sw_launch *launch, sw_error *error) {
    if (!launch->captured) {
        pthread_rwlock_rdlock(&cuda->submission);
    }
    ((slot_state *)launch->executable->slot->state)->unfinished = true;
    sw_status status = queue_admission(cuda, launch, error);
    if (status != SW_OK) {
        end_submission(cuda, launch);
    }
    return status;
}

sw_status sw_cuda_admit(void *self, const sw_launch *launch, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, admit(self, launch, error));
}

/* A step that is taken even after a failure leaves the first error alone. */
#define ALSO(status, error, step)                                                                                      \
    do {                                                                                                               \
        sw_error *next_error = (status) == SW_OK ? (error) : NULL;                                                     \
        sw_status next_status = (step);                                                                                \
        (status) = (status) == SW_OK ? next_status : (status);                                                         \
    } while (0)

static sw_status queue_work(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, bool with_tasks,
                            sw_error *error) {
    sw_status status = with_tasks ? sw_cuda_queue_tasks(cuda, launch, stream, error) : SW_OK;
    ALSO(status, error,
         sw_cuda_queue_block(cuda, cuda->release, 1, stream, &launch->executable->slot->registry, next_error));
    return status;
}

/* Captures the work as a graph of its own, which a failure may leave NULL. It is not captured straight into the IF
 * node's body: if that capture failed, the driver would free the body and later crash on the node (NVIDIA/cuda-python
 * issue 2918), and a callback or any other thread can make it fail. */
static sw_status capture_work(const sw_cuda *cuda, const sw_launch *launch, bool with_tasks, cu_graph *out_work,
                              sw_error *error) {
    cu_stream stream = ((const slot_state *)launch->executable->slot->state)->body_stream;
    SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamBeginCapture, stream, SW_CU_STREAM_CAPTURE_MODE_RELAXED));
    sw_status status = queue_work(cuda, launch, stream, with_tasks, error);
    cu_graph work = NULL;
    sw_status ended = SW_CUDA_CALL(cuda, status == SW_OK ? error : NULL, cuStreamEndCapture, stream, &work);
    *out_work = ended == SW_OK ? work : NULL;
    return status != SW_OK ? status : ended;
}

/* The node owns the body. */
static sw_status add_if_node(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, cu_graph *out_body,
                             sw_error *error) {
    const slot_state *slot = launch->executable->slot->state;
    cu_conditional_params params = {.node_type = SW_CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                    .handle = slot->condition,
                                    .type = SW_CU_GRAPH_COND_TYPE_IF,
                                    .body_count = 1,
                                    .context = cuda->context};
    sw_cuda_position at;
    cu_node node;
    SW_TRY(sw_cuda_locate(cuda, stream, &at, error));
    SW_TRY(SW_CUDA_CALL(cuda, error, cuGraphAddNode, &node, at.graph, at.tips, at.tip_count, (void *)&params));
    *out_body = params.bodies[0];
    return SW_CUDA_CALL(cuda, error, cuStreamUpdateCaptureDependencies, stream, &node, 1,
                        SW_CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

/* Puts a copy of `work` in the body, and destroys it. Either may be NULL after a failure. */
static sw_status move_into_body(const sw_cuda *cuda, cu_graph work, cu_graph body, bool *out_filled, sw_error *error) {
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    sw_status status = SW_OK;
    if (work != NULL && body != NULL) {
        cu_node node;
        status = SW_CUDA_CALL(cuda, error, cuGraphAddChildGraphNode, &node, body, NULL, 0, work);
        *out_filled = status == SW_OK;
        if (!*out_filled) {
            sw_error_prefix(error, "filling an IF node, which takes only kernels, copies and memsets");
        }
    }
    SW_CUDA_DROP(cuda, cuGraphDestroy, work);
    sw_cuda_leave(&scope);
    return status;
}

static sw_status queue_conditional_work(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, bool with_tasks,
                                        sw_error *error) {
    cu_graph work = NULL;
    cu_graph body = NULL;
    bool filled = false;
    sw_status status = capture_work(cuda, launch, with_tasks, &work, error);
    ALSO(status, error, add_if_node(cuda, launch, stream, &body, next_error));
    ALSO(status, error, move_into_body(cuda, work, body, &filled, next_error));
    if (body != NULL && !filled) {
        /* The caller's graph may still be replayed, and its admission takes the slot, so the body must release it. */
        work = NULL;
        ALSO(status, error, capture_work(cuda, launch, false, &work, next_error));
        ALSO(status, error, move_into_body(cuda, work, body, &filled, next_error));
    }
    return status;
}

static sw_status finish(sw_cuda *cuda, const sw_launch *launch, cu_stream stream, bool with_tasks, sw_error *error) {
    const slot_state *slot = launch->executable->slot->state;
    sw_status status = is_conditional(cuda, launch) ? queue_conditional_work(cuda, launch, stream, with_tasks, error)
                                                    : queue_work(cuda, launch, stream, with_tasks, error);
    if (uses_done(cuda, launch)) {
        unsigned flags = launch->captured ? SW_CU_EVENT_RECORD_EXTERNAL : 0;
        ALSO(status, error, SW_CUDA_CALL(cuda, next_error, cuEventRecordWithFlags, slot->done, stream, flags));
    }
    end_submission(cuda, launch);
    return status;
}

sw_status sw_cuda_execute(void *self, const sw_launch *launch, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, finish(self, launch, launch->compute.handle, !launch->doomed, error));
}

void sw_cuda_cancel(void *self, const sw_launch *launch) {
    const slot_state *slot = launch->executable->slot->state;
    if (slot->unfinished) {
        sw_cuda_scope scope = sw_cuda_enter_relaxed(self);
        (void)finish(self, launch, launch->control.handle, false, NULL);
        sw_cuda_leave(&scope);
    }
}

/* A graph records `done` when it is launched, whoever launches it, and each run has waited for the one before. */
sw_status sw_cuda_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error) {
    const sw_cuda *cuda = self;
    const slot_state *slot = executable->slot->state;
    if (cuda->flags & SW_CUDA_CALLER_ORDERS) {
        return sw_fail(error, SW_BUSY,
                       "a capture refers to the callable, and SW_CUDA_CALLER_ORDERS leaves no way to wait for its "
                       "replays; destroy it first");
    }
    SW_TRY(sw_cuda_stream_wait(self, control, slot->done, error));
    return sw_cuda_stream_synchronize(self, control, error);
}
