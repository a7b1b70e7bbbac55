#include "sim/scheduler.h"

#include <stdatomic.h>
#include <string.h>

#include "abi/nodes.h"
#include "abi/scheduler.h"
#include "base/checked.h"
#include "base/random.h"
#include "base/thread.h"

/* Tasks go to and from the shared queue in batches, so that wide graphs do not fight over its lock. A worker holds
 * ready tasks for itself only while each of the others could take SHARES times as many from the queue. */
enum { BATCH = 32, SHARES = 4 };

typedef struct worker {
    sw_scheduler *scheduler;
    pthread_t thread;
    pthread_cond_t wake;
    bool asleep;
    uint32_t held[BATCH]; /* a stack of ready tasks */
    uint32_t held_count;
    sw_error error;
} worker;

struct sw_scheduler {
    sw_sim *sim;
    worker *workers; /* the first is whichever thread calls sw_scheduler_run */
    uint32_t worker_count;
    bool shuffles;
    _Atomic uint32_t *waiting;
    _Atomic(worker *) failed;
    _Atomic uint32_t allowance; /* how many a worker may hold; written under the lock */

    pthread_mutex_t lock;  /* guards what follows, and each worker's `asleep` */
    const sw_sim_job *job; /* NULL between runs */
    uint32_t *ready;       /* a stack */
    uint32_t ready_count;
    uint32_t busy_count;
    uint32_t asleep_count;
    uint32_t failed_task;
    sw_random random;
    bool stopping;
};

static void wake(worker *sleeper) {
    if (sleeper->asleep) {
        sleeper->asleep = false;
        sleeper->scheduler->asleep_count--;
        pthread_cond_signal(&sleeper->wake);
    }
}

/* One is enough: it wakes the next if it leaves tasks behind. */
static void wake_one(sw_scheduler *scheduler) {
    if (scheduler->asleep_count > 0) {
        worker *sleeper = scheduler->workers;
        while (!sleeper->asleep) {
            sleeper++;
        }
        wake(sleeper);
    }
}

static void go_to_sleep(worker *self) {
    self->asleep = true;
    self->scheduler->asleep_count++;
    while (self->asleep) {
        pthread_cond_wait(&self->wake, &self->scheduler->lock);
    }
}

static void update_allowance(sw_scheduler *scheduler) {
    uint32_t allowance =
        scheduler->shuffles ? 0 : SW_MIN(scheduler->ready_count / (SHARES * scheduler->worker_count), BATCH);
    /* Every worker reads it for every task, so it is written only when it changes. */
    if (allowance != atomic_load_explicit(&scheduler->allowance, memory_order_relaxed)) {
        atomic_store_explicit(&scheduler->allowance, allowance, memory_order_relaxed);
    }
}

static void share(sw_scheduler *scheduler, const uint32_t *nodes, uint32_t count) {
    pthread_mutex_lock(&scheduler->lock);
    while (count > 0) {
        scheduler->ready[scheduler->ready_count++] = nodes[--count];
    }
    update_allowance(scheduler);
    wake_one(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
}

/* Counts the node as done. Answers a successor for this worker to go on with, or SW_NONE, and holds or shares the
 * others. */
static uint32_t release_successors(worker *self, sw_region_node done) {
    sw_scheduler *scheduler = self->scheduler;
    uint32_t next = SW_NONE;
    uint32_t released[BATCH];
    uint32_t count = 0;
    for (uint32_t i = 0; i < done.successor_count; i++) {
        uint32_t node = done.successors[i];
        _Atomic uint32_t *waiting = &scheduler->waiting[node];
        /* The last predecessor has no one to race with. */
        if (atomic_load_explicit(waiting, memory_order_acquire) != 1 &&
            atomic_fetch_sub_explicit(waiting, 1, memory_order_acq_rel) != 1) {
            continue;
        }
        if (next == SW_NONE && !scheduler->shuffles) {
            next = node;
            continue;
        }
        if (self->held_count < atomic_load_explicit(&scheduler->allowance, memory_order_relaxed)) {
            self->held[self->held_count++] = node;
            continue;
        }
        if (count == BATCH) {
            share(scheduler, released, count);
            count = 0;
        }
        released[count++] = node;
    }
    if (count > 0) {
        share(scheduler, released, count);
    }
    return next;
}

static bool has_failed(sw_scheduler *scheduler) {
    return atomic_load_explicit(&scheduler->failed, memory_order_relaxed) != NULL;
}

static void record_failure(worker *self, uint32_t task, sw_status status) {
    sw_scheduler *scheduler = self->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    if (!has_failed(scheduler)) {
        self->error.status = status;
        scheduler->failed = self;
        scheduler->failed_task = task;
    }
    pthread_mutex_unlock(&scheduler->lock);
}

/* Runs a node, and then each successor that it is left with. A join is queued like a task, and runs nothing. */
static void run_from(worker *self, const sw_sim_job *job, uint32_t index) {
    sw_scheduler *scheduler = self->scheduler;
    const sw_executable *executable = job->executable;
    size_t own = (size_t)(self - scheduler->workers) * sw_sim_job_stride(executable);
    sw_kernel_call call = {.args = job->args + own,
                           .stream = {executable->slot->device, &scheduler->sim->at_once, SW_STREAM_COMPUTE}};
    sw_image_edges edges = sw_edges_among_nodes(job->regions.image);
    for (sw_region_node node; index != SW_NONE && !has_failed(scheduler); index = release_successors(self, node)) {
        node = sw_read_node(&edges, index);
        if (node.position == SW_NONE) {
            continue;
        }
        sw_region_task task;
        sw_regions_task(&job->regions, node.position, &task);
        sw_executable_args(executable, &job->regions, &task, job->packet, job->args + own);
        call.kernel = executable->kernel_names[task.kernel];
        call.task = task.id;
        call.arg_count = task.arg_count;
        call.geometry = task.geometry;
        self->error.message[0] = '\0';
        sw_status status = sw_sim_call(executable->kernels[task.kernel], &call, job->values + own, &self->error);
        if (status != SW_OK) {
            record_failure(self, task.id, status);
            return;
        }
    }
}

static void take(worker *self) {
    sw_scheduler *scheduler = self->scheduler;
    uint32_t *ready = scheduler->ready;
    if (scheduler->shuffles) {
        uint32_t chosen = sw_random_below(&scheduler->random, scheduler->ready_count);
        self->held[self->held_count++] = ready[chosen];
        ready[chosen] = ready[--scheduler->ready_count];
        return;
    }
    update_allowance(scheduler);
    uint32_t allowance = atomic_load_explicit(&scheduler->allowance, memory_order_relaxed);
    self->held_count = SW_MAX(allowance, 1);
    scheduler->ready_count -= self->held_count;
    memcpy(self->held, ready + scheduler->ready_count, self->held_count * sizeof *ready);
    update_allowance(scheduler);
}

/* Needs the lock, and lets go of it while tasks run. Returns when nothing is ready. */
static void work(worker *self) {
    sw_scheduler *scheduler = self->scheduler;
    while (scheduler->job != NULL && scheduler->ready_count > 0 && !has_failed(scheduler)) {
        const sw_sim_job *job = scheduler->job;
        take(self);
        if (scheduler->ready_count > 0) {
            wake_one(scheduler);
        }
        scheduler->busy_count++;
        pthread_mutex_unlock(&scheduler->lock);
        while (self->held_count > 0) {
            run_from(self, job, self->held[--self->held_count]);
        }
        pthread_mutex_lock(&scheduler->lock);
        scheduler->busy_count--;
    }
}

static void *help(void *argument) {
    worker *self = argument;
    sw_scheduler *scheduler = self->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->stopping) {
        work(self);
        if (scheduler->busy_count == 0) {
            wake(&scheduler->workers[0]);
        }
        go_to_sleep(self);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

void sw_scheduler_reset(sw_scheduler *scheduler, const sw_regions *regions, void *region) {
    sw_image_edges edges = sw_edges_among_nodes(regions->image);
    sw_scheduler_layout layout = sw_scheduler_lay_out(edges.node_count);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->waiting = (_Atomic uint32_t *)((uint8_t *)region + layout.waiting);
    scheduler->ready = (uint32_t *)((uint8_t *)region + layout.ready);
    scheduler->ready_count = 0;
    scheduler->failed = NULL;
    for (uint32_t node = edges.node_count; node-- > 0;) {
        uint32_t fan_in = sw_node_record_at(&edges, node).fan_in;
        atomic_store_explicit(&scheduler->waiting[node], fan_in, memory_order_relaxed);
        if (fan_in == 0) {
            scheduler->ready[scheduler->ready_count++] = node;
        }
    }
    pthread_mutex_unlock(&scheduler->lock);
}

const sw_error *sw_scheduler_run(sw_scheduler *scheduler, const sw_sim_job *job, uint32_t *out_failed_task) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->job = job;
    work(&scheduler->workers[0]);
    while (scheduler->busy_count > 0) {
        go_to_sleep(&scheduler->workers[0]);
        work(&scheduler->workers[0]);
    }
    scheduler->job = NULL;
    const worker *failed = scheduler->failed;
    *out_failed_task = scheduler->failed_task;
    pthread_mutex_unlock(&scheduler->lock);
    return failed != NULL ? &failed->error : NULL;
}

sw_status sw_scheduler_start(sw_sim *sim, sw_pool *pool, sw_scheduler **out_scheduler, sw_error *error) {
    sw_scheduler *scheduler;
    worker *workers;
    if (!SW_NEW(pool, scheduler, 1) || !SW_NEW(pool, workers, sim->options.workers)) {
        return sw_fail_memory(error);
    }
    *scheduler = (sw_scheduler){.sim = sim,
                                .workers = workers,
                                .shuffles = sim->options.seed != 0,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .random = {sw_mix64(sim->options.seed)}};
    for (uint32_t i = 0; i < sim->options.workers; i++) {
        workers[i] = (worker){.scheduler = scheduler, .wake = PTHREAD_COND_INITIALIZER};
        if (i > 0 && !sw_thread_start(&workers[i].thread, help, &workers[i])) {
            sw_scheduler_stop(scheduler);
            return sw_fail(error, SW_OUT_OF_MEMORY, "the host cannot start a thread for a worker");
        }
        scheduler->worker_count++;
    }
    *out_scheduler = scheduler;
    return SW_OK;
}

void sw_scheduler_stop(sw_scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    for (uint32_t i = 1; i < scheduler->worker_count; i++) {
        wake(&scheduler->workers[i]);
    }
    pthread_mutex_unlock(&scheduler->lock);
    for (uint32_t i = 1; i < scheduler->worker_count; i++) {
        pthread_join(scheduler->workers[i].thread, NULL);
    }
    pthread_mutex_destroy(&scheduler->lock);
}
