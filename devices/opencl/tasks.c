/* Each task has a kernel object of its own, whose arguments are set once, but for those that a launch gives. The host
 * reads the sealed regions, so no kernel reads the slot's copies and nothing restores them. */
#include "devices/opencl/tasks.h"

#include "abi/packet.h"
#include "devices/opencl/kernel.h"

typedef struct ready_task {
    ocl_kernel kernel; /* NULL for a callback */
    size_t items[3];   /* OpenCL's global and local sizes */
    size_t group[3];
    bool varies;   /* it has an argument from the packet */
    ocl_event end; /* while a run is being queued, if another lane waits for it */
} ready_task;

struct sw_opencl_tasks {
    sw_pool pool;
    const sw_opencl *opencl;
    const sw_executable *executable;
    sw_lanes lanes;
    ready_task *ready; /* by position */
    sw_kernel_arg *args;
};

static sw_status blame(sw_status status, const sw_executable *executable, uint32_t position, sw_error *error) {
    if (status != SW_OK) {
        sw_region_task task;
        sw_regions_task(&executable->regions, position, &task);
        sw_error_prefix(error, "task \"%s\" (kernel \"%s\")", sw_executable_task_name(executable, task.id),
                        executable->kernel_names[task.kernel]);
    }
    return status;
}

static bool comes_from_packet(const sw_executable *executable, const sw_region_task *task, uint32_t index) {
    sw_region_arg arg;
    sw_regions_arg(&executable->regions, task, index, &arg);
    return arg.kind == SW_ARG_SCALAR ||
           (sw_arg_is_buffer(arg.kind) && arg.index != SW_NONE && executable->externals[arg.index].tensor != SW_NONE);
}

static sw_status prepare(sw_opencl_tasks *tasks, uint32_t position, sw_error *error) {
    static const sw_packet blank;
    const sw_executable *executable = tasks->executable;
    ready_task *ready = &tasks->ready[position];
    sw_region_task task;
    sw_regions_task(&executable->regions, position, &task);
    const sw_kernel *kernel = executable->kernels[task.kernel];
    if (kernel->callback != NULL) {
        return SW_OK;
    }
    SW_TRY(sw_opencl_instantiate(tasks->opencl, kernel, task.geometry, &ready->kernel, error));
    for (int axis = 0; axis < 3; axis++) {
        ready->group[axis] = task.geometry->block[axis];
        ready->items[axis] = ready->group[axis] * task.geometry->grid[axis];
    }
    /* Even the packet's arguments are set now, so that the driver checks their sizes. */
    sw_executable_args(executable, &executable->regions, &task, &blank, tasks->args);
    for (uint32_t i = 0; i < task.arg_count; i++) {
        ready->varies |= comes_from_packet(executable, &task, i);
        SW_TRY(sw_opencl_set_argument(tasks->opencl, kernel, ready->kernel, i, &tasks->args[i], error));
    }
    return SW_OK;
}

static sw_status prepare_all(sw_opencl_tasks *tasks, sw_error *error) {
    const sw_executable *executable = tasks->executable;
    if (!SW_NEW(&tasks->pool, tasks->ready, executable->regions.task_count) ||
        !SW_NEW(&tasks->pool, tasks->args, executable->most_args) ||
        !sw_lanes_assign(&executable->regions, tasks->opencl->lane_count, &tasks->pool, &tasks->lanes)) {
        return sw_fail_memory(error);
    }
    for (uint32_t position = 0; position < executable->regions.task_count; position++) {
        SW_TRY(blame(prepare(tasks, position, error), executable, position, error));
    }
    return SW_OK;
}

sw_status sw_opencl_tasks_create(const sw_opencl *opencl, const sw_executable *executable, sw_opencl_tasks **out_tasks,
                                 sw_error *error) {
    sw_pool pool = sw_pool_make(&opencl->allocator);
    sw_opencl_tasks *tasks;
    if (!SW_NEW(&pool, tasks, 1)) {
        return sw_fail_memory(error);
    }
    *tasks = (sw_opencl_tasks){pool, opencl, executable};
    sw_status status = prepare_all(tasks, error);
    if (status != SW_OK) {
        sw_opencl_tasks_destroy(tasks);
        return status;
    }
    *out_tasks = tasks;
    return SW_OK;
}

void sw_opencl_tasks_destroy(sw_opencl_tasks *tasks) {
    /* The latest first: PoCL looks for each in a list that starts with the latest. */
    for (uint32_t position = tasks->executable->regions.task_count; tasks->ready != NULL && position-- > 0;) {
        SW_CL_DROP(&tasks->opencl->driver, clReleaseKernel, tasks->ready[position].kernel);
    }
    sw_pool_release(&tasks->pool);
}

const sw_lanes *sw_opencl_tasks_lanes(const sw_opencl_tasks *tasks) {
    return &tasks->lanes;
}

/* One task's place in a run. */
typedef struct command {
    uint32_t position;
    ocl_queue queue;
    uint32_t wait_count;
    const ocl_event *waits; /* NULL if there are none */
    ocl_event *out_end;     /* may be NULL */
} command;

static sw_status queue_kernel(sw_opencl_tasks *tasks, const void *packet, const command *at, sw_error *error) {
    const sw_executable *executable = tasks->executable;
    const ready_task *ready = &tasks->ready[at->position];
    if (ready->varies) {
        sw_region_task task;
        sw_regions_task(&executable->regions, at->position, &task);
        sw_executable_args(executable, &executable->regions, &task, packet, tasks->args);
        for (uint32_t i = 0; i < task.arg_count; i++) {
            if (comes_from_packet(executable, &task, i)) {
                SW_TRY(sw_opencl_set_argument(tasks->opencl, executable->kernels[task.kernel], ready->kernel, i,
                                              &tasks->args[i], error));
            }
        }
    }
    return SW_CL(&tasks->opencl->driver, error, clEnqueueNDRangeKernel, at->queue, ready->kernel, 3, NULL, ready->items,
                 ready->group, at->wait_count, at->waits, at->out_end);
}

static sw_status queue_callback(sw_opencl_tasks *tasks, const void *packet, const command *at, sw_error *error) {
    const sw_opencl_driver *driver = &tasks->opencl->driver;
    const sw_executable *executable = tasks->executable;
    if (at->wait_count > 0) {
        SW_TRY(SW_CL(driver, error, clEnqueueBarrierWithWaitList, at->queue, at->wait_count, at->waits, NULL));
    }
    sw_region_task task;
    sw_regions_task(&executable->regions, at->position, &task);
    sw_executable_args(executable, &executable->regions, &task, packet, tasks->args);
    const sw_kernel *kernel = executable->kernels[task.kernel];
    sw_kernel_call call = {.kernel = executable->kernel_names[task.kernel],
                           .task = task.id,
                           .arg_count = task.arg_count,
                           .args = tasks->args,
                           .geometry = task.geometry,
                           .stream = {tasks->opencl->device, at->queue, SW_STREAM_COMPUTE}};
    sw_error failure;
    failure.message[0] = '\0';
    sw_status status = kernel->callback(kernel->context, &call, &failure);
    if (status != SW_OK) {
        return sw_fail(error, status, "%s", failure.message[0] != '\0' ? failure.message : sw_status_name(status));
    }
    return at->out_end != NULL ? SW_CL(driver, error, clEnqueueMarkerWithWaitList, at->queue, 0, NULL, at->out_end)
                               : SW_OK;
}

static sw_status queue_task(sw_opencl_tasks *tasks, const void *packet, const ocl_queue *queues, ocl_event start,
                            uint32_t position, sw_error *error) {
    const sw_lane_task *place = &tasks->lanes.tasks[position];
    ready_task *ready = &tasks->ready[position];
    ocl_event waits[SW_OPENCL_MAX_QUEUES] = {start};
    for (uint32_t i = 0; i < place->wait_count; i++) {
        waits[i] = tasks->ready[tasks->lanes.waits.items[place->first_wait + i]].end;
    }
    uint32_t wait_count = place->opens_lane ? 1 : place->wait_count;
    ocl_event end = NULL;
    command at = {position, queues[place->lane], wait_count, wait_count > 0 ? waits : NULL,
                  place->signals ? &end : NULL};
    SW_TRY(ready->kernel != NULL ? queue_kernel(tasks, packet, &at, error) : queue_callback(tasks, packet, &at, error));
    ready->end = end;
    /* Another queue may wait only for a command that has been flushed. */
    return place->signals ? SW_CL(&tasks->opencl->driver, error, clFlush, at.queue) : SW_OK;
}

sw_status sw_opencl_tasks_queue(sw_opencl_tasks *tasks, const void *packet, const ocl_queue *queues, ocl_event start,
                                sw_error *error) {
    sw_status status = SW_OK;
    for (uint32_t position = 0; status == SW_OK && position < tasks->executable->regions.task_count; position++) {
        status = blame(queue_task(tasks, packet, queues, start, position, error), tasks->executable, position, error);
    }
    for (size_t i = 0; i < tasks->lanes.waits.count; i++) {
        ready_task *signaller = &tasks->ready[tasks->lanes.waits.items[i]];
        SW_CL_DROP(&tasks->opencl->driver, clReleaseEvent, signaller->end);
        signaller->end = NULL;
    }
    return status;
}
