/* A run, on the compute stream for a launch and on the given stream for a replay:
 *     lane 0      wait for the slot's latest run, start, tasks                 end
 *     the others                                     wait for start, tasks, ───┘
 * The host admits it just before, and the slot's ledger learns from `end` how it went. */
#include <string.h>

#include "devices/opencl/ledger.h"
#include "devices/opencl/tasks.h"

typedef struct slot_state {
    sw_pool pool;
    sw_opencl_ledger *ledger;

    pthread_mutex_t turn; /* held while a run is queued, and guards what follows */
    /* The first is that of the run being queued. The rest are the slot's, made when a plan first needs them. */
    ocl_queue lanes[SW_OPENCL_MAX_QUEUES];
    uint32_t lane_count;
    /* The caller's stream, retained, of a run whose end could be neither marked nor waited for. Lane 0 stays that
     * run's. */
    ocl_queue stray;
} slot_state;

/* Only `packet_bytes` of the packet are captured. */
typedef struct launch_op {
    sw_opencl_op op;
    const sw_executable *executable;
    sw_origin origin;
    uint64_t packet_bytes;
    sw_packet packet;
} launch_op;

sw_status sw_opencl_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error) {
    sw_opencl *opencl = self;
    sw_pool pool = sw_pool_make(&opencl->allocator);
    slot_state *slot;
    if (!SW_NEW(&pool, slot, 1)) {
        return sw_fail_memory(error);
    }
    *slot = (slot_state){.pool = pool, .turn = PTHREAD_MUTEX_INITIALIZER, .lane_count = 1};
    sw_status status =
        sw_opencl_ledger_open(&opencl->ledgers, opencl->copier, memory, &slot->pool, &slot->ledger, error);
    if (status != SW_OK) {
        sw_pool_release(&slot->pool);
        return status;
    }
    *out_state = slot;
    return SW_OK;
}

/* Waits for a run that has no event. Needs the turn. */
static sw_status settle(const sw_opencl *opencl, slot_state *slot, sw_error *error) {
    if (slot->stray == NULL) {
        return SW_OK;
    }
    for (uint32_t lane = 0; lane < slot->lane_count; lane++) {
        SW_TRY(SW_CL(&opencl->driver, error, clFinish, slot->lanes[lane]));
    }
    SW_CL_DROP(&opencl->driver, clReleaseCommandQueue, slot->stray);
    slot->stray = NULL;
    return SW_OK;
}

void sw_opencl_close_slot(void *self, const sw_slot_memory *memory) {
    sw_opencl *opencl = self;
    slot_state *slot = memory->state;
    if (settle(opencl, slot, NULL) != SW_OK) {
        SW_CL_DROP(&opencl->driver, clReleaseCommandQueue, slot->stray);
    }
    for (uint32_t lane = 1; lane < slot->lane_count; lane++) {
        sw_opencl_stream_destroy(opencl, slot->lanes[lane]);
    }
    sw_opencl_ledger_close(slot->ledger);
    pthread_mutex_destroy(&slot->turn);
    sw_pool_release(&slot->pool);
}

/* Needs the turn. */
static sw_status add_lanes(sw_opencl *opencl, slot_state *slot, uint32_t count, sw_error *error) {
    while (slot->lane_count < count) {
        void *queue;
        SW_TRY(sw_opencl_stream_create(opencl, &queue, error));
        slot->lanes[slot->lane_count++] = queue;
    }
    return SW_OK;
}

sw_status sw_opencl_load(void *self, const sw_executable *executable, void **out_state, sw_error *error) {
    slot_state *slot = executable->slot->state;
    sw_opencl_tasks *tasks;
    SW_TRY(sw_opencl_tasks_create(self, executable, &tasks, error));
    pthread_mutex_lock(&slot->turn);
    sw_status status = sw_opencl_unlock(&slot->turn, add_lanes(self, slot, sw_opencl_tasks_lanes(tasks)->count, error));
    if (status != SW_OK) {
        sw_opencl_tasks_destroy(tasks);
        return status;
    }
    *out_state = tasks;
    return SW_OK;
}

void sw_opencl_unload(void *self, const sw_executable *executable) {
    slot_state *slot = executable->slot->state;
    pthread_mutex_lock(&slot->turn);
    (void)sw_opencl_unlock(&slot->turn, settle(self, slot, NULL));
    sw_opencl_ledger_forget(slot->ledger, executable);
    sw_opencl_tasks_destroy(executable->state);
}

void sw_opencl_collect(void *self) {
    sw_opencl *opencl = self;
    sw_opencl_ledgers_collect(&opencl->ledgers);
}

sw_status sw_opencl_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error) {
    (void)control;
    slot_state *slot = executable->slot->state;
    pthread_mutex_lock(&slot->turn);
    SW_TRY(sw_opencl_unlock(&slot->turn, settle(self, slot, error)));
    return sw_opencl_ledger_await(slot->ledger, executable, error);
}

static sw_status queue_tasks(const sw_opencl *opencl, const slot_state *slot, const launch_op *launch, ocl_event latest,
                             sw_error *error) {
    sw_opencl_tasks *tasks = launch->executable->state;
    if (latest != NULL) {
        SW_TRY(SW_CL(&opencl->driver, error, clEnqueueBarrierWithWaitList, slot->lanes[0], 1, &latest, NULL));
    }
    ocl_event start = NULL;
    if (sw_opencl_tasks_lanes(tasks)->needs_start) {
        SW_TRY(sw_opencl_mark(opencl, slot->lanes[0], 0, NULL, &start, error));
    }
    sw_status status = sw_opencl_tasks_queue(tasks, &launch->packet, slot->lanes, start, error);
    SW_CL_DROP(&opencl->driver, clReleaseEvent, start);
    return status;
}

/* Gives an event of lane 0 that also follows the lanes whose bits are set. */
static sw_status mark_end(const sw_opencl *opencl, const slot_state *slot, uint32_t lanes, ocl_event *out_end,
                          sw_error *error) {
    ocl_event ends[SW_OPENCL_MAX_QUEUES];
    uint32_t count = 0;
    sw_status status = SW_OK;
    for (uint32_t lane = 1; status == SW_OK && lane < slot->lane_count; lane++) {
        if (lanes >> lane & 1) {
            status = sw_opencl_mark(opencl, slot->lanes[lane], 0, NULL, &ends[count], error);
            count += status == SW_OK;
        }
    }
    status = status == SW_OK ? sw_opencl_mark(opencl, slot->lanes[0], count, ends, out_end, error) : status;
    for (uint32_t i = 0; i < count; i++) {
        SW_CL_DROP(&opencl->driver, clReleaseEvent, ends[i]);
    }
    return status;
}

/* Whatever fails, what has been queued ends before the next run starts, and before the slot goes. */
static sw_status queue_admitted(const sw_opencl *opencl, slot_state *slot, const launch_op *launch,
                                sw_opencl_pending_run run, ocl_event latest, sw_error *error) {
    SW_TRY(SW_CL(&opencl->driver, error, clRetainCommandQueue, run.origin.stream));
    sw_status queued = queue_tasks(opencl, slot, launch, latest, error);
    uint32_t unjoined = queued == SW_OK ? sw_opencl_tasks_lanes(launch->executable->state)->unjoined : UINT32_MAX;
    sw_status marked = mark_end(opencl, slot, unjoined, &run.end, queued == SW_OK ? error : NULL);
    if (marked == SW_OK) {
        sw_opencl_ledger_add(slot->ledger, run);
        return queued;
    }
    slot->stray = run.origin.stream;
    (void)settle(opencl, slot, NULL);
    return queued != SW_OK ? queued : marked;
}

/* Needs the turn. */
static sw_status queue_run(slot_state *slot, const launch_op *launch, const sw_opencl_target *target) {
    sw_opencl_pending_run run = {.executable = launch->executable,
                                 .origin = target->replaying ? sw_origin_of(target->queue) : launch->origin,
                                 .holds = target->replaying};
    ocl_event latest;
    SW_TRY(settle(target->opencl, slot, target->error));
    SW_TRY(sw_opencl_ledger_make_room(slot->ledger, &latest, target->error));
    sw_status status = SW_OK;
    if (sw_opencl_ledger_admits(slot->ledger, launch->executable, &launch->packet, launch->packet_bytes, run.origin)) {
        slot->lanes[0] = target->queue;
        status = queue_admitted(target->opencl, slot, launch, run, latest, target->error);
    }
    SW_CL_DROP(&target->opencl->driver, clReleaseEvent, latest);
    return status;
}

sw_status sw_opencl_run(const void *data, const sw_opencl_target *target) {
    const launch_op *launch = data;
    slot_state *slot = launch->executable->slot->state;
    pthread_mutex_lock(&slot->turn);
    return sw_opencl_unlock(&slot->turn, queue_run(slot, launch, target));
}

/* The verdict comes with the tasks, under one turn, so that no other thread's replay can come between them. */
sw_status sw_opencl_admit(void *self, const sw_launch *launch, sw_error *error) {
    return launch->captured ? SW_OK : sw_opencl_check_queue(self, launch->compute.handle, error);
}

static void discard_launch(void *data) {
    sw_executable_let_go(((const launch_op *)data)->executable);
}

sw_status sw_opencl_execute(void *self, const sw_launch *launch, sw_error *error) {
    launch_op op;
    op.op.step = sw_opencl_run;
    op.executable = launch->executable;
    op.origin = launch->origin;
    op.packet_bytes = launch->packet_bytes;
    memcpy(&op.packet, launch->packet, launch->packet_bytes);
    if (launch->captured) {
        sw_executable_hold(launch->executable);
    }
    sw_status status = sw_opencl_submit(self, launch->compute.handle, &op.op,
                                        offsetof(launch_op, packet) + launch->packet_bytes, discard_launch, error);
    if (status != SW_OK && launch->captured) {
        sw_executable_let_go(launch->executable);
    }
    return status;
}
