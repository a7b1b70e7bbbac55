/* The device's side of a launch: admission and restore on control, the tasks on compute. */
#include <string.h>

#include "devices/shared/tally.h"
#include "sim/scheduler.h"

typedef struct slot_state {
    sw_sim *sim;
    sw_pool pool;
    sw_scheduler *scheduler;
    pthread_mutex_t lock;
    pthread_cond_t freed;
    bool taken; /* from a launch's admission to its end, so that launches and replays take turns */

    /* These belong to the launch whose turn it is. */
    const sw_executable *admitted; /* NULL if it was refused */
    sw_origin origin;
    sw_packet packet;
} slot_state;

/* Room for each worker to gather a task's arguments. */
typedef struct executable_state {
    sw_pool pool;
    sw_kernel_arg *args;
    void **values;
} executable_state;

/* Only `packet_bytes` of the packet are queued. */
typedef struct admit_op {
    const sw_executable *executable;
    sw_origin origin;
    uint64_t packet_bytes;
    sw_packet packet;
} admit_op;

sw_status sw_sim_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error) {
    (void)memory;
    sw_sim *sim = self;
    sw_pool pool = sw_pool_make(&sim->allocator);
    slot_state *slot;
    if (!SW_NEW(&pool, slot, 1)) {
        return sw_fail_memory(error);
    }
    *slot =
        (slot_state){.sim = sim, .pool = pool, .lock = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER};
    sw_status status = sw_scheduler_start(sim, &slot->pool, &slot->scheduler, error);
    if (status != SW_OK) {
        sw_pool_release(&slot->pool);
        return status;
    }
    *out_state = slot;
    return SW_OK;
}

void sw_sim_close_slot(void *self, const sw_slot_memory *memory) {
    sw_sim *sim = self;
    slot_state *slot = memory->state;
    sw_scheduler_stop(slot->scheduler);
    pthread_mutex_lock(&sim->lock);
    for (sw_sim_stream *stream = sim->streams; stream != NULL; stream = stream->next) {
        const void *own = slot;
        atomic_compare_exchange_strong(&stream->blamed_by, &own, NULL);
    }
    pthread_mutex_unlock(&sim->lock);
    pthread_mutex_destroy(&slot->lock);
    sw_pool_release(&slot->pool);
}

sw_status sw_sim_load(void *self, const sw_executable *executable, void **out_state, sw_error *error) {
    const sw_sim *sim = self;
    for (uint32_t i = 0; i < executable->regions.kernel_count; i++) {
        if (!sw_sim_can_call(executable->kernels[i])) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "kernel \"%s\" is neither a callback nor the simulator's",
                           executable->kernel_names[i]);
        }
    }
    size_t count = sw_sim_job_stride(executable) * sim->options.workers;
    sw_pool pool = sw_pool_make(&sim->allocator);
    executable_state *state;
    if (!SW_NEW(&pool, state, 1) || !SW_NEW(&pool, state->args, count) || !SW_NEW(&pool, state->values, count)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    state->pool = pool;
    *out_state = state;
    return SW_OK;
}

void sw_sim_unload(void *self, const sw_executable *executable) {
    (void)self;
    sw_pool_release(&((executable_state *)executable->state)->pool);
}

static sw_regions regions_in_slot(const sw_executable *executable) {
    return sw_regions_relocate(&executable->regions, executable->slot->image, executable->slot->definitions);
}

static sw_origin blame(const slot_state *slot) {
    sw_sim_stream *stream = slot->origin.stream;
    const void *earlier = NULL;
    if (!atomic_compare_exchange_strong(&stream->blamed_by, &earlier, slot) && earlier != slot) {
        stream->blamed_by = stream;
    }
    return slot->origin;
}

static bool judge(slot_state *slot, const sw_executable *executable, uint64_t packet_bytes) {
    sw_registry *registry = executable->slot->registry;
    pthread_mutex_lock(&slot->sim->copy_lock);
    sw_refusal refusal =
        sw_registry_admit(registry, &slot->packet, packet_bytes, executable->id, executable->generation);
    if (refusal == SW_REFUSAL_NONE) {
        registry->status.admitted++;
        registry->status.busy = 1;
    } else {
        sw_tally_refusal(&registry->status, executable, blame(slot), refusal);
    }
    pthread_mutex_unlock(&slot->sim->copy_lock);
    return refusal == SW_REFUSAL_NONE;
}

static void run_admit(void *data, void *replay) {
    const admit_op *op = data;
    const sw_executable *executable = op->executable;
    const sw_slot_memory *memory = executable->slot;
    slot_state *slot = memory->state;
    pthread_mutex_lock(&slot->lock);
    while (slot->taken) {
        pthread_cond_wait(&slot->freed, &slot->lock);
    }
    slot->taken = true;
    pthread_mutex_unlock(&slot->lock);

    const sw_origin *replayer = replay;
    slot->origin = replayer != NULL ? *replayer : op->origin;
    memcpy(&slot->packet, &op->packet, op->packet_bytes);
    slot->admitted = judge(slot, executable, op->packet_bytes) ? executable : NULL;
    if (slot->admitted != NULL) {
        memcpy(memory->image, executable->regions.image, executable->image_bytes);
        memcpy(memory->definitions, executable->regions.definitions, executable->definition_bytes);
        sw_regions regions = regions_in_slot(executable);
        sw_scheduler_reset(slot->scheduler, &regions, memory->scheduler);
    }
}

const sw_executable *sw_sim_op_executable(const sw_op *op) {
    return op->run == run_admit ? ((const admit_op *)(op + 1))->executable : NULL;
}

static void discard_admit(void *data) {
    sw_executable_let_go(((const admit_op *)data)->executable);
}

static void finish(const sw_slot_memory *memory, const sw_error *failure, uint32_t failed_task) {
    slot_state *slot = memory->state;
    sw_registry_status *status = &((sw_registry *)memory->registry)->status;
    pthread_mutex_lock(&slot->sim->copy_lock);
    status->busy = 0;
    if (failure != NULL) {
        sw_tally_failure(status, slot->admitted, blame(slot), failed_task, failure);
    }
    pthread_mutex_unlock(&slot->sim->copy_lock);

    pthread_mutex_lock(&slot->lock);
    slot->taken = false;
    pthread_cond_signal(&slot->freed);
    pthread_mutex_unlock(&slot->lock);
}

static void run_execute(void *data, void *replay) {
    (void)replay;
    const sw_slot_memory *memory = *(const sw_slot_memory **)data;
    slot_state *slot = memory->state;
    const sw_error *failure = NULL;
    uint32_t failed_task = 0;
    if (slot->admitted != NULL) {
        const executable_state *state = slot->admitted->state;
        sw_sim_job job = {slot->admitted, regions_in_slot(slot->admitted), &slot->packet, state->args, state->values};
        failure = sw_scheduler_run(slot->scheduler, &job, &failed_task);
    }
    finish(memory, failure, failed_task);
}

static void run_cancel(void *data, void *replay) {
    (void)replay;
    finish(*(const sw_slot_memory **)data, NULL, 0);
}

sw_status sw_sim_admit(void *self, const sw_launch *launch, sw_error *error) {
    (void)self;
    admit_op op;
    op.executable = launch->executable;
    op.origin = launch->origin;
    op.packet_bytes = launch->packet_bytes;
    memcpy(&op.packet, launch->packet, launch->packet_bytes);
    if (launch->captured) {
        sw_executable_hold(launch->executable);
    }
    sw_status status = sw_sim_submit(launch->control.handle, (sw_op){run_admit, discard_admit}, &op,
                                     offsetof(admit_op, packet) + launch->packet_bytes, error);
    if (status != SW_OK && launch->captured) {
        sw_executable_let_go(launch->executable);
    }
    return status;
}

sw_status sw_sim_execute(void *self, const sw_launch *launch, sw_error *error) {
    (void)self;
    const sw_slot_memory *memory = launch->executable->slot;
    return sw_sim_submit(launch->compute.handle, (sw_op){run_execute}, &memory, sizeof memory, error);
}

void sw_sim_cancel(void *self, const sw_launch *launch) {
    (void)self;
    const sw_slot_memory *memory = launch->executable->slot;
    /* This fails only in a capture that is invalid, where the admission will never run either. */
    sw_status ignored = sw_sim_submit(launch->control.handle, (sw_op){run_cancel}, &memory, sizeof memory, NULL);
    (void)ignored;
}
