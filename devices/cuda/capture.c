/* Captures, and how they keep alive what they refer to.
 *
 * A loader's own graph holds an executable through a user object, which the driver destroys at some time after the
 * graph. A capture made through device.h is never cloned, so it keeps a list instead, and a slot can close as soon as
 * the capture is destroyed and its last replay has ended. */
#include "devices/cuda/device.h"

enum { MOST_LISTED = 256 }; /* further executables get user objects, so that a launch never allocates */

typedef struct sw_cuda_capture {
    struct sw_cuda_capture *next;
    cu_stream origin; /* these two matter while it is open */
    uint64_t id;
    cu_graph_exec exec;
    cu_event replayed;   /* after the latest replay, which the driver runs after all earlier ones */
    bool end_is_unknown; /* recording that failed, so it lets go only if the context is ruined */
    uint32_t held_count;
    const sw_executable *held[MOST_LISTED];
} capture;

static sw_status inspect(const sw_cuda *cuda, cu_stream stream, bool with_tips, sw_cuda_position *out_position,
                         sw_error *error) {
    unsigned status = SW_CU_STREAM_CAPTURE_STATUS_NONE;
    sw_cuda_position at = {0};
    SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamGetCaptureInfo, stream, &status, &at.id, &at.graph,
                        with_tips ? &at.tips : NULL, with_tips ? &at.tip_count : NULL));
    if (status == SW_CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
        return sw_fail(error, SW_INVALID_STATE, "an earlier error has invalidated the stream's capture; end it");
    }
    at.id++; /* nothing says that the driver's are never 0 */
    *out_position = status == SW_CU_STREAM_CAPTURE_STATUS_ACTIVE ? at : (sw_cuda_position){0};
    return SW_OK;
}

sw_status sw_cuda_locate(const sw_cuda *cuda, cu_stream stream, sw_cuda_position *out_position, sw_error *error) {
    SW_TRY(inspect(cuda, stream, true, out_position, error));
    return out_position->id != 0 ? SW_OK : sw_fail(error, SW_INVALID_STATE, "the capture ended during the launch");
}

static sw_status read_id(const sw_cuda *cuda, cu_stream stream, uint64_t *out_id, sw_error *error) {
    sw_cuda_position position;
    SW_TRY(inspect(cuda, stream, false, &position, error));
    *out_id = position.id;
    return SW_OK;
}

sw_status sw_cuda_capture_id(void *self, void *stream, uint64_t *out_id, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, read_id(self, stream, out_id, error));
}

static bool hold_in_list(sw_cuda *cuda, uint64_t id, const sw_executable *executable) {
    pthread_mutex_lock(&cuda->lock);
    capture *own = cuda->open_captures;
    while (own != NULL && own->id != id) {
        own = own->next;
    }
    uint32_t at = 0;
    while (own != NULL && at < own->held_count && own->held[at] != executable) {
        at++;
    }
    bool listed = own != NULL && at < MOST_LISTED;
    if (listed && at == own->held_count) {
        sw_executable_hold(executable);
        own->held[own->held_count++] = executable;
    }
    pthread_mutex_unlock(&cuda->lock);
    return listed;
}

/* Runs on a thread of the driver, where it may neither block nor call CUDA. */
static void let_go(void *executable) {
    sw_executable_let_go(executable);
}

sw_status sw_cuda_hold(sw_cuda *cuda, const sw_cuda_position *position, const sw_executable *executable,
                       sw_error *error) {
    if (hold_in_list(cuda, position->id, executable)) {
        return SW_OK;
    }
    cu_user_object object;
    SW_TRY(SW_CUDA_CALL(cuda, error, cuUserObjectCreate, &object, (void *)executable, let_go, 1,
                        SW_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    sw_executable_hold(executable);
    sw_status status =
        SW_CUDA_CALL(cuda, error, cuGraphRetainUserObject, position->graph, object, 1, SW_CU_GRAPH_USER_OBJECT_MOVE);
    if (status != SW_OK) {
        (void)cuda->driver.cuUserObjectRelease(object, 1);
    }
    return status;
}

static void put(sw_cuda *cuda, capture **list, capture *own) {
    pthread_mutex_lock(&cuda->lock);
    own->next = *list;
    *list = own;
    pthread_mutex_unlock(&cuda->lock);
}

static capture *take_open(sw_cuda *cuda, cu_stream origin) {
    pthread_mutex_lock(&cuda->lock);
    capture **link = &cuda->open_captures;
    while (*link != NULL && (*link)->origin != origin) {
        link = &(*link)->next;
    }
    capture *own = *link;
    if (own != NULL) {
        *link = own->next;
    }
    pthread_mutex_unlock(&cuda->lock);
    return own;
}

/* Nothing of it runs, or ever will. Needs the lock. */
static void free_locked(sw_cuda *cuda, capture *own) {
    for (uint32_t i = 0; i < own->held_count; i++) {
        sw_executable_let_go(own->held[i]);
    }
    SW_CUDA_DROP(cuda, cuEventDestroy, own->replayed);
    sw_pool_free(&cuda->pool, own);
}

static void free_capture(sw_cuda *cuda, capture *own) {
    pthread_mutex_lock(&cuda->lock);
    free_locked(cuda, own);
    pthread_mutex_unlock(&cuda->lock);
}

static void discard_graph(const sw_cuda *cuda, cu_stream stream) {
    cu_graph graph = NULL;
    if (cuda->driver.cuStreamEndCapture(stream, &graph) == SW_CUDA_SUCCESS) {
        SW_CUDA_DROP(cuda, cuGraphDestroy, graph);
    }
}

static sw_status open_capture(const sw_cuda *cuda, capture *own, sw_capture_mode mode, sw_error *error) {
    SW_TRY(SW_CUDA_CALL(cuda, error, cuEventCreate, &own->replayed, SW_CU_EVENT_DISABLE_TIMING));
    SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamBeginCapture, own->origin, mode));
    sw_status status = read_id(cuda, own->origin, &own->id, error);
    if (status != SW_OK) {
        discard_graph(cuda, own->origin);
    }
    return status;
}

static sw_status begin(sw_cuda *cuda, cu_stream stream, sw_capture_mode mode, sw_error *error) {
    capture *own;
    pthread_mutex_lock(&cuda->lock);
    bool made = SW_NEW(&cuda->pool, own, 1);
    pthread_mutex_unlock(&cuda->lock);
    if (!made) {
        return sw_fail_memory(error);
    }
    own->origin = stream;
    sw_status status = open_capture(cuda, own, mode, error);
    if (status == SW_OK) {
        put(cuda, &cuda->open_captures, own);
    } else {
        free_capture(cuda, own);
    }
    return status;
}

sw_status sw_cuda_capture_begin(void *self, void *stream, sw_capture_mode mode, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, begin(self, stream, mode, error));
}

static bool is_capturing(const sw_cuda *cuda, cu_stream stream) {
    uint64_t id = 0;
    return read_id(cuda, stream, &id, NULL) != SW_OK || id != 0;
}

static sw_status end(sw_cuda *cuda, cu_stream stream, void **out_capture, sw_error *error) {
    capture *own = take_open(cuda, stream);
    if (own == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "sw_capture_begin began no capture on this stream");
    }
    cu_graph graph = NULL;
    sw_status status = SW_CUDA_CALL(cuda, error, cuStreamEndCapture, stream, &graph);
    if (status != SW_OK && is_capturing(cuda, stream)) {
        /* As after a call from the wrong thread: the right one may yet end it. */
        put(cuda, &cuda->open_captures, own);
        return status;
    }
    if (status == SW_OK) {
        sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
        status = SW_CUDA_CALL(cuda, error, cuGraphInstantiateWithFlags, &own->exec, graph, 0);
        SW_CUDA_DROP(cuda, cuGraphDestroy, graph);
        sw_cuda_leave(&scope);
    }
    if (status != SW_OK) {
        free_capture(cuda, own);
        return status;
    }
    *out_capture = own;
    return SW_OK;
}

sw_status sw_cuda_capture_end(void *self, void *stream, void **out_capture, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, end(self, stream, out_capture, error));
}

void sw_cuda_abandon_capture(sw_cuda *cuda, cu_stream stream) {
    capture *own = take_open(cuda, stream);
    if (own != NULL) {
        discard_graph(cuda, stream);
        free_capture(cuda, own);
    }
}

static sw_status replay(sw_cuda *cuda, capture *own, cu_stream stream, sw_error *error) {
    /* A driver that allowed this would make a copy of the graph, which the list knows nothing of. */
    uint64_t id;
    SW_TRY(read_id(cuda, stream, &id, error));
    if (id != 0) {
        return sw_fail(error, SW_INVALID_STATE, "a capture cannot be replayed into another capture");
    }
    pthread_rwlock_wrlock(&cuda->submission);
    sw_status status = SW_CUDA_CALL(cuda, error, cuGraphLaunch, own->exec, stream);
    if (status == SW_OK) {
        status = SW_CUDA_CALL(cuda, error, cuEventRecordWithFlags, own->replayed, stream, 0);
        own->end_is_unknown = status != SW_OK && cuda->driver.cuStreamSynchronize(stream) != SW_CUDA_SUCCESS;
    }
    pthread_rwlock_unlock(&cuda->submission);
    return status;
}

sw_status sw_cuda_capture_replay(void *self, void *handle, void *stream, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, replay(self, handle, stream, error));
}

static bool may_still_run(const sw_cuda *cuda, const capture *own) {
    cu_result result = cuda->driver.cuEventQuery(own->replayed);
    if (sw_cuda_is_ruin(result)) {
        /* cuda.h does not promise that an uncorrectable error lasts. */
        return cuda->driver.cuEventQuery(own->replayed) != result;
    }
    return own->end_is_unknown || result != SW_CUDA_SUCCESS;
}

void sw_cuda_collect(void *self) {
    sw_cuda *cuda = self;
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    pthread_mutex_lock(&cuda->lock);
    for (capture **link = &cuda->dying_captures; *link != NULL;) {
        capture *own = *link;
        if (may_still_run(cuda, own)) {
            link = &own->next;
        } else {
            *link = own->next;
            free_locked(cuda, own);
        }
    }
    pthread_mutex_unlock(&cuda->lock);
    sw_cuda_leave(&scope);
}

void sw_cuda_capture_destroy(void *self, void *handle) {
    sw_cuda *cuda = self;
    capture *own = handle;
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    SW_CUDA_DROP(cuda, cuGraphExecDestroy, own->exec);
    put(cuda, &cuda->dying_captures, own);
    sw_cuda_collect(cuda);
    sw_cuda_leave(&scope);
}

void sw_cuda_free_captures(sw_cuda *cuda) {
    /* These hold no executable, as that would have kept a slot open and the device with it. */
    for (const capture *own = cuda->dying_captures; own != NULL; own = own->next) {
        SW_CUDA_DROP(cuda, cuEventDestroy, own->replayed);
    }
}
