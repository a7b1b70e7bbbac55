#include "devices/opencl/ledger.h"

#include <string.h>

#include "base/checked.h"
#include "devices/shared/tally.h"

/* As on a GPU, a full queue makes the host wait. A slot keeps no more accounts of failed runs than MOST_BLAMED. */
enum { MOST_PENDING = 1024, MOST_BLAMED = 256 };

struct sw_opencl_ledger {
    sw_opencl_ledgers *all;
    sw_opencl_ledger *next; /* under the list's lock */
    uintptr_t address;      /* of the registry on the device */

    pthread_mutex_t lock; /* guards what follows, and is not held while waiting */
    sw_registry registry;
    uint64_t head; /* runs end in the order they were queued; these two never wrap */
    uint64_t tail;
    sw_opencl_pending_run pending[MOST_PENDING];
    /* The slot knows a failed run by its stream's handle, so these are retained, and no other queue gets one. */
    ocl_queue blamed[MOST_BLAMED];
    size_t blamed_count;
};

sw_status sw_opencl_ledger_open(sw_opencl_ledgers *all, ocl_queue copier, const sw_slot_memory *memory, sw_pool *pool,
                                sw_opencl_ledger **out_ledger, sw_error *error) {
    sw_opencl_ledger *ledger;
    if (!SW_NEW(pool, ledger, 1)) {
        return sw_fail_memory(error);
    }
    SW_TRY(SW_CL(all->driver, error, clEnqueueSVMMemcpy, copier, true, &ledger->registry, memory->registry,
                 sizeof ledger->registry, 0, NULL, NULL));
    ledger->all = all;
    ledger->address = (uintptr_t)memory->registry;
    ledger->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&all->lock);
    ledger->next = all->first;
    *out_ledger = all->first = ledger;
    return sw_opencl_unlock(&all->lock, SW_OK);
}

void sw_opencl_ledger_close(sw_opencl_ledger *ledger) {
    sw_opencl_ledgers *all = ledger->all;
    pthread_mutex_lock(&all->lock);
    sw_opencl_ledger **link = &all->first;
    while (*link != ledger) {
        link = &(*link)->next;
    }
    *link = ledger->next;
    pthread_mutex_unlock(&all->lock);
    for (size_t i = 0; i < ledger->blamed_count; i++) {
        SW_CL_DROP(all->driver, clReleaseCommandQueue, ledger->blamed[i]);
    }
    pthread_mutex_destroy(&ledger->lock);
}

/* The functions from here to `reap` need the ledger's lock. */

static sw_opencl_pending_run *run_at(sw_opencl_ledger *ledger, uint64_t position) {
    return &ledger->pending[position % MOST_PENDING];
}

static sw_origin blame(sw_opencl_ledger *ledger, sw_origin origin) {
    size_t i = 0;
    while (i < ledger->blamed_count && ledger->blamed[i] != origin.stream) {
        i++;
    }
    if (i == ledger->blamed_count && i < MOST_BLAMED &&
        ledger->all->driver->clRetainCommandQueue(origin.stream) == SW_CL_SUCCESS) {
        ledger->blamed[ledger->blamed_count++] = origin.stream;
    }
    return origin;
}

static void count_failure(sw_opencl_ledger *ledger, const sw_opencl_pending_run *run, ocl_result result) {
    sw_error failure;
    sw_error_set(&failure, SW_DEVICE_ERROR, "the driver ended it with %s", sw_opencl_result_text(result).text);
    sw_tally_failure(&ledger->registry.status, run->executable, blame(ledger, run->origin), SW_NONE, &failure);
}

static void let_go(sw_opencl_pending_run *run) {
    if (run->holds) {
        run->holds = false;
        sw_executable_let_go(run->executable);
    }
}

static void drop_oldest(sw_opencl_ledger *ledger) {
    sw_opencl_pending_run *run = run_at(ledger, ledger->head++);
    SW_CL_DROP(ledger->all->driver, clReleaseEvent, run->end);
    SW_CL_DROP(ledger->all->driver, clReleaseCommandQueue, (ocl_queue)run->origin.stream);
    let_go(run);
}

/* One past the executable's latest pending run, or the head if it has none. */
static uint64_t end_of_runs(sw_opencl_ledger *ledger, const sw_executable *executable) {
    uint64_t end = ledger->tail;
    while (end > ledger->head && run_at(ledger, end - 1)->executable != executable) {
        end--;
    }
    return end;
}

/* Counts the runs that have ended. */
static sw_status reap(sw_opencl_ledger *ledger, sw_error *error) {
    while (ledger->head < ledger->tail) {
        const sw_opencl_pending_run *run = run_at(ledger, ledger->head);
        int32_t state;
        SW_TRY(SW_CL_ASK(ledger->all->driver, error, &state, clGetEventInfo, run->end,
                         SW_CL_EVENT_COMMAND_EXECUTION_STATUS));
        if (state > SW_CL_COMPLETE) {
            break;
        }
        if (state < SW_CL_COMPLETE) {
            count_failure(ledger, run, state);
        }
        ledger->registry.status.admitted++;
        drop_oldest(ledger);
    }
    return SW_OK;
}

/* Waits for the runs before `end`, and counts them. Needs the lock, and gives it up meanwhile. */
static sw_status reach(sw_opencl_ledger *ledger, uint64_t end, sw_error *error) {
    const sw_opencl_driver *driver = ledger->all->driver;
    SW_TRY(reap(ledger, error));
    while (ledger->head < end) {
        ocl_event oldest = run_at(ledger, ledger->head)->end;
        SW_TRY(SW_CL(driver, error, clRetainEvent, oldest));
        pthread_mutex_unlock(&ledger->lock);
        ocl_result result = driver->clWaitForEvents(1, &oldest);
        SW_CL_DROP(driver, clReleaseEvent, oldest);
        pthread_mutex_lock(&ledger->lock);
        /* A run that failed has ended too. */
        if (result != SW_CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
            SW_TRY(sw_opencl_status(result, "clWaitForEvents", error));
        }
        SW_TRY(reap(ledger, error));
    }
    return SW_OK;
}

sw_status sw_opencl_ledger_make_room(sw_opencl_ledger *ledger, ocl_event *out_latest, sw_error *error) {
    pthread_mutex_lock(&ledger->lock);
    sw_status status = reach(ledger, ledger->tail >= MOST_PENDING ? ledger->tail - MOST_PENDING + 1 : 0, error);
    *out_latest = NULL;
    if (status == SW_OK && ledger->head < ledger->tail) {
        ocl_event latest = run_at(ledger, ledger->tail - 1)->end;
        status = SW_CL(ledger->all->driver, error, clRetainEvent, latest);
        *out_latest = status == SW_OK ? latest : NULL;
    }
    return sw_opencl_unlock(&ledger->lock, status);
}

bool sw_opencl_ledger_admits(sw_opencl_ledger *ledger, const sw_executable *executable, const sw_packet *packet,
                             uint64_t packet_bytes, sw_origin origin) {
    pthread_mutex_lock(&ledger->lock);
    sw_refusal refusal =
        sw_registry_admit(&ledger->registry, packet, packet_bytes, executable->id, executable->generation);
    if (refusal != SW_REFUSAL_NONE) {
        sw_tally_refusal(&ledger->registry.status, executable, blame(ledger, origin), refusal);
    }
    pthread_mutex_unlock(&ledger->lock);
    return refusal == SW_REFUSAL_NONE;
}

void sw_opencl_ledger_add(sw_opencl_ledger *ledger, sw_opencl_pending_run run) {
    if (run.holds) {
        sw_executable_hold(run.executable);
    }
    pthread_mutex_lock(&ledger->lock);
    *run_at(ledger, ledger->tail++) = run;
    pthread_mutex_unlock(&ledger->lock);
}

sw_status sw_opencl_ledger_await(sw_opencl_ledger *ledger, const sw_executable *executable, sw_error *error) {
    pthread_mutex_lock(&ledger->lock);
    return sw_opencl_unlock(&ledger->lock, reach(ledger, end_of_runs(ledger, executable), error));
}

void sw_opencl_ledger_forget(sw_opencl_ledger *ledger, const sw_executable *executable) {
    pthread_mutex_lock(&ledger->lock);
    uint64_t end = end_of_runs(ledger, executable);
    if (reach(ledger, end, NULL) != SW_OK) {
        (void)reach(ledger, end, NULL); /* nobody else can retry */
    }
    while (ledger->head < end) {
        drop_oldest(ledger);
    }
    pthread_mutex_unlock(&ledger->lock);
}

/* A driver that has stopped answering must not keep the slot busy for ever. Unloading still tries to wait. */
void sw_opencl_ledgers_collect(sw_opencl_ledgers *all) {
    pthread_mutex_lock(&all->lock);
    for (sw_opencl_ledger *ledger = all->first; ledger != NULL; ledger = ledger->next) {
        pthread_mutex_lock(&ledger->lock);
        if (reap(ledger, NULL) != SW_OK) {
            for (uint64_t position = ledger->head; position < ledger->tail; position++) {
                let_go(run_at(ledger, position));
            }
        }
        pthread_mutex_unlock(&ledger->lock);
    }
    pthread_mutex_unlock(&all->lock);
}

bool sw_opencl_ledgers_cover(sw_opencl_ledgers *all, const void *address, uint64_t bytes) {
    pthread_mutex_lock(&all->lock);
    const sw_opencl_ledger *ledger = all->first;
    while (ledger != NULL && !sw_range_fits((uintptr_t)address - ledger->address, bytes, sizeof ledger->registry)) {
        ledger = ledger->next;
    }
    pthread_mutex_unlock(&all->lock);
    return ledger != NULL;
}

sw_status sw_opencl_ledgers_copy(sw_opencl_ledgers *all, sw_copy_direction direction, void *to, const void *from,
                                 uint64_t bytes, sw_error *error) {
    uintptr_t there = (uintptr_t)(direction == SW_COPY_TO_DEVICE ? to : from);
    sw_status status = SW_OK;
    pthread_mutex_lock(&all->lock);
    for (sw_opencl_ledger *ledger = all->first; ledger != NULL && status == SW_OK; ledger = ledger->next) {
        uintptr_t begin = SW_MAX(there, ledger->address);
        uintptr_t end = SW_MIN(there + bytes, ledger->address + sizeof ledger->registry);
        if (begin >= end) {
            continue;
        }
        uint8_t *kept = (uint8_t *)&ledger->registry + (begin - ledger->address);
        pthread_mutex_lock(&ledger->lock);
        if (direction == SW_COPY_TO_DEVICE) {
            memcpy(kept, (const uint8_t *)from + (begin - there), end - begin);
        } else {
            status = reap(ledger, error);
            ledger->registry.status.busy = ledger->head < ledger->tail;
            memcpy((uint8_t *)to + (begin - there), kept, end - begin);
        }
        pthread_mutex_unlock(&ledger->lock);
    }
    return sw_opencl_unlock(&all->lock, status);
}
