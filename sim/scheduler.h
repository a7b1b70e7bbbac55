/* Runs a launch's tasks on several threads, from the slot's image, Definition and scheduler regions alone. */
#ifndef SW_SIM_SCHEDULER_H
#define SW_SIM_SCHEDULER_H

#include "sim/call.h"

typedef struct sw_scheduler sw_scheduler;

typedef struct sw_sim_job {
    const sw_executable *executable;
    sw_regions regions; /* in the slot */
    const void *packet;
    sw_kernel_arg *args; /* these two have sw_sim_job_stride entries for each worker */
    void **values;
} sw_sim_job;

/* The last 16 entries keep two workers' arguments off one cache line. */
static inline size_t sw_sim_job_stride(const sw_executable *executable) {
    return (size_t)executable->most_args + SW_SIM_EXTRA_VALUES + 16;
}

/* Starts the workers. The scheduler lies in `pool`. */
SW_MUST_USE sw_status sw_scheduler_start(sw_sim *sim, sw_pool *pool, sw_scheduler **out_scheduler, sw_error *error);
void sw_scheduler_stop(sw_scheduler *scheduler);

/* One thread at a time calls these two, in turn. Neither allocates. */

/* Fills the scheduler region for a run. */
void sw_scheduler_reset(sw_scheduler *scheduler, const sw_regions *regions, void *region);
/* Works alongside the workers until all tasks have run, and answers NULL. If a kernel fails, it waits for those that
 * are running and answers that failure, which lives until the next run. */
const sw_error *sw_scheduler_run(sw_scheduler *scheduler, const sw_sim_job *job, uint32_t *out_failed_task);

#endif
