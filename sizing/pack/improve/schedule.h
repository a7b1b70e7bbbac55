/* Shares a job's steps among the methods that lower a packing. Which of them will succeed cannot be told in advance, so
 * they take turns: the next try goes to the one that has spent least for its share. */
#ifndef SW_SIZING_PACK_IMPROVE_SCHEDULE_H
#define SW_SIZING_PACK_IMPROVE_SCHEDULE_H

#include "sizing/pack/problem/job.h"

/* Called after every try. It may change the job's last step. */
typedef void sw_job_observer(void *context, sw_job *job);

/* Works until the job is no longer open. Its blocks must be sorted by first section, then end, then size. The placers
 * skip the first `*recipes_tried` of their list, and add to that count. False when memory runs out. */
SW_MUST_USE bool sw_improve(sw_job *job, uint32_t *recipes_tried, sw_job_observer *observe, void *context);

#endif
