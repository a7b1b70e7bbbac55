#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/options.h"
#include "sim/sim.h"

enum { FEWEST_DEFAULT_WORKERS = 2, MOST_DEFAULT_WORKERS = 8, MOST_WORKERS = 1024 };

static void destroy(void *self) {
    sw_sim *sim = self;
    sw_sim_stop_streams(sim);
    sw_sim_free_all(sim);
    for (size_t i = 0; i < sim->libraries.count; i++) {
        dlclose(sim->libraries.items[i]);
    }
    pthread_mutex_destroy(&sim->lock);
    pthread_mutex_destroy(&sim->copy_lock);
    sw_pool_release(&sim->pool);
}

static const sw_device_ops ops = {
    .struct_size = sizeof ops,
    .destroy = destroy,
    .allocate = sw_sim_allocate,
    .free = sw_sim_free,
    .copy = sw_sim_copy,
    .stream_create = sw_sim_stream_create,
    .stream_destroy = sw_sim_stream_destroy,
    .stream_synchronize = sw_sim_stream_synchronize,
    .stream_copy = sw_sim_stream_copy,
    .stream_wait = sw_sim_stream_wait,
    .event_create = sw_sim_event_create,
    .event_destroy = sw_sim_event_destroy,
    .event_record = sw_sim_event_record,
    .event_query = sw_sim_event_query,
    .capture_begin = sw_sim_capture_begin,
    .capture_end = sw_sim_capture_end,
    .capture_replay = sw_sim_capture_replay,
    .capture_destroy = sw_sim_capture_destroy,
    .capture_id = sw_sim_capture_id,
    .exchange_capture_mode = sw_recorder_exchange_mode,
    .open_slot = sw_sim_open_slot,
    .close_slot = sw_sim_close_slot,
    .load = sw_sim_load,
    .unload = sw_sim_unload,
    .admit = sw_sim_admit,
    .execute = sw_sim_execute,
    .cancel = sw_sim_cancel,
    .await_replays = sw_sim_await_replays,
};

static uint32_t default_workers(void) {
    cpu_set_t processors;
    int count = sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 0;
    return (uint32_t)SW_MIN(SW_MAX(count, FEWEST_DEFAULT_WORKERS), MOST_DEFAULT_WORKERS);
}

sw_status sw_sim_create(const sw_sim_options *options, sw_device **out_device, sw_error *error) {
    sw_sim_options read;
    SW_TRY(SW_READ_STRUCT(sw_sim_options, options, &read, error));
    if (read.workers > MOST_WORKERS) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "workers is %u, above %d", read.workers, MOST_WORKERS);
    }
    read.workers = read.workers != 0 ? read.workers : default_workers();
    read.memory_bytes = read.memory_bytes != 0 ? read.memory_bytes : sw_sim_host_memory();

    sw_pool pool = sw_pool_make(read.allocator);
    sw_sim *sim;
    if (!SW_NEW(&pool, sim, 1)) {
        return sw_fail_memory(error);
    }
    *sim = (sw_sim){.options = read,
                    .allocator = pool.allocator,
                    .page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                    .at_once = {.sim = sim, .progress = PTHREAD_COND_INITIALIZER},
                    .copy_lock = PTHREAD_MUTEX_INITIALIZER,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .pool = pool};
    sim->options.allocator = &sim->allocator;
    sw_device_info info = {.struct_size = sizeof info,
                           .capabilities = SW_DEVICE_SKIPS_REFUSED | SW_DEVICE_HOST_MEMORY,
                           .runtime = "sim",
                           .name = "host simulator",
                           .memory_bytes = read.memory_bytes,
                           .largest_allocation = read.memory_bytes};
    sw_status status = sw_device_create(&ops, sim, &info, &sim->allocator, out_device, error);
    if (status != SW_OK) {
        destroy(sim);
    }
    return status;
}

sw_status sw_sim_of(const sw_device *device, sw_sim **out_sim, sw_error *error) {
    *out_sim = sw_device_self(device, &ops);
    return *out_sim != NULL ? sw_device_require(device, error)
                            : sw_fail(error, SW_INVALID_ARGUMENT, "the device is not a simulator");
}
