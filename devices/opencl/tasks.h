/* An executable's tasks, made ready at registration, and queued for each run. */
#ifndef SW_DEVICES_OPENCL_TASKS_H
#define SW_DEVICES_OPENCL_TASKS_H

#include "devices/opencl/device.h"
#include "devices/opencl/lanes.h"

typedef struct sw_opencl_tasks sw_opencl_tasks;

/* Checks each task against its kernel and the device. */
SW_MUST_USE sw_status sw_opencl_tasks_create(const sw_opencl *opencl, const sw_executable *executable,
                                             sw_opencl_tasks **out_tasks, sw_error *error);
void sw_opencl_tasks_destroy(sw_opencl_tasks *tasks);
const sw_lanes *sw_opencl_tasks_lanes(const sw_opencl_tasks *tasks);

/* Queues them on `queues`, one for each lane. `start` is an event of lane 0, which the others wait for. Needs the
 * slot's turn, and allocates nothing. After a failure some tasks are queued. */
SW_MUST_USE sw_status sw_opencl_tasks_queue(sw_opencl_tasks *tasks, const void *packet, const ocl_queue *queues,
                                            ocl_event start, sw_error *error);

#endif
