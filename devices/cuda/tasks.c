/* Queues a plan's tasks: in its order on a stream that runs, and as the branches of a graph on one that captures.
 * The host reads the sealed regions, so no kernel reads the slot's copies and nothing restores them. */
#include "base/checked.h"
#include "devices/cuda/device.h"

/* All that a launch needs, made at registration. The slot's lock guards the scratch. */
typedef struct task_table {
    sw_pool pool;
    size_t *first_predecessor; /* by node of the image, and one more */
    uint32_t *predecessors;
    uint32_t *sinks; /* the tasks that none waits for */
    uint32_t sink_count;

    sw_kernel_arg *args;
    void **values;
    cu_node *nodes; /* by node of the image: the one that stands for the end of that task or join */
    cu_node *tips;
} task_table;

static sw_status lay_out(task_table *table, const sw_executable *executable, sw_error *error) {
    uint32_t count = sw_regions_node_count(&executable->regions);
    sw_pool *pool = &table->pool;
    if (!SW_NEW(pool, table->first_predecessor, (size_t)count + 2) || !SW_NEW(pool, table->sinks, count) ||
        !SW_NEW(pool, table->nodes, count) || !SW_NEW(pool, table->tips, count) ||
        !SW_NEW(pool, table->args, executable->most_args) || !SW_NEW(pool, table->values, executable->most_args)) {
        return sw_fail_memory(error);
    }
    /* Each node's cursor starts at its first predecessor and ends at the next node's, hence the shift by one. */
    size_t *cursors = table->first_predecessor + 1;
    sw_region_node node;
    for (uint32_t index = 0; index < count; index++) {
        sw_regions_node(&executable->regions, index, &node);
        cursors[index + 1] = cursors[index] + node.fan_in;
    }
    if (!SW_NEW(pool, table->predecessors, cursors[count])) {
        return sw_fail_memory(error);
    }
    for (uint32_t index = 0; index < count; index++) {
        sw_regions_node(&executable->regions, index, &node);
        for (uint32_t i = 0; i < node.successor_count; i++) {
            table->predecessors[cursors[node.successors[i]]++] = index;
        }
        if (node.successor_count == 0) {
            table->sinks[table->sink_count++] = index;
        }
    }
    return SW_OK;
}

static sw_status blame(sw_status status, const sw_executable *executable, const sw_region_task *task, sw_error *error) {
    if (status != SW_OK) {
        sw_error_prefix(error, "task \"%s\" (kernel \"%s\")", sw_executable_task_name(executable, task->id),
                        executable->kernel_names[task->kernel]);
    }
    return status;
}

static sw_status prepare_tasks(sw_cuda *cuda, const sw_executable *executable, sw_error *error) {
    for (uint32_t position = 0; position < executable->regions.task_count; position++) {
        sw_region_task task;
        sw_regions_task(&executable->regions, position, &task);
        sw_status status = sw_cuda_prepare_task(cuda, executable->kernels[task.kernel], task.geometry, error);
        SW_TRY(blame(status, executable, &task, error));
    }
    return SW_OK;
}

static sw_status load(sw_cuda *cuda, const sw_executable *executable, void **out_state, sw_error *error) {
    SW_TRY(prepare_tasks(cuda, executable, error));
    sw_pool pool = sw_pool_make(&cuda->allocator);
    task_table *table;
    if (!SW_NEW(&pool, table, 1)) {
        return sw_fail_memory(error);
    }
    table->pool = pool;
    sw_status status = lay_out(table, executable, error);
    if (status != SW_OK) {
        sw_pool_release(&table->pool);
        return status;
    }
    *out_state = table;
    return SW_OK;
}

sw_status sw_cuda_load(void *self, const sw_executable *executable, void **out_state, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, load(self, executable, out_state, error));
}

void sw_cuda_unload(void *self, const sw_executable *executable) {
    (void)self;
    sw_pool_release(&((task_table *)executable->state)->pool);
}

static sw_status queue_task(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, uint32_t position,
                            sw_error *error) {
    const sw_executable *executable = launch->executable;
    const task_table *table = executable->state;
    sw_region_task task;
    sw_regions_task(&executable->regions, position, &task);
    sw_executable_args(executable, &executable->regions, &task, launch->packet, table->args);
    sw_kernel_call call = {.kernel = executable->kernel_names[task.kernel],
                           .task = task.id,
                           .arg_count = task.arg_count,
                           .args = table->args,
                           .geometry = task.geometry,
                           .stream = {launch->compute.device, stream, SW_STREAM_COMPUTE}};
    sw_status status = sw_cuda_queue_task(cuda, executable->kernels[task.kernel], &call, table->values, error);
    return blame(status, executable, &task, error);
}

/* Gives one node that follows all of the stream's work. A callback may have added none, or left several; an empty node
 * then stands for them. It is never `taken`, so no two tasks share one and no list of dependencies repeats any. */
static sw_status gather_tips(const sw_cuda *cuda, cu_stream stream, cu_node taken, cu_node *out_node, sw_error *error) {
    sw_cuda_position at;
    SW_TRY(sw_cuda_locate(cuda, stream, &at, error));
    if (at.tip_count == 1 && at.tips[0] != taken) {
        *out_node = at.tips[0];
        return SW_OK;
    }
    return SW_CUDA_CALL(cuda, error, cuGraphAddEmptyNode, out_node, at.graph, at.tips, at.tip_count);
}

/* Makes the stream's next node follow those tasks or joins and nothing else, or `root` if there are none. */
static sw_status follow(const sw_cuda *cuda, const task_table *table, cu_stream stream, const uint32_t *indices,
                        size_t count, cu_node root, sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        table->tips[i] = table->nodes[indices[i]];
    }
    return SW_CUDA_CALL(cuda, error, cuStreamUpdateCaptureDependencies, stream, count > 0 ? table->tips : &root,
                        SW_MAX(count, 1), SW_CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

/* A join queues nothing, so gather_tips makes it an empty node. */
static sw_status capture_node(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, uint32_t index,
                              cu_node root, sw_error *error) {
    const task_table *table = launch->executable->state;
    const uint32_t *before = &table->predecessors[table->first_predecessor[index]];
    sw_region_node node;
    sw_regions_node(&launch->executable->regions, index, &node);
    SW_TRY(follow(cuda, table, stream, before, node.fan_in, root, error));
    SW_TRY(node.position != SW_NONE ? queue_task(cuda, launch, stream, node.position, error) : SW_OK);
    return gather_tips(cuda, stream, node.fan_in > 0 ? table->nodes[before[0]] : root, &table->nodes[index], error);
}

static sw_status capture_tasks(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, sw_error *error) {
    const task_table *table = launch->executable->state;
    cu_node root;
    SW_TRY(gather_tips(cuda, stream, NULL, &root, error));
    uint32_t count = sw_regions_node_count(&launch->executable->regions);
    for (uint32_t index = 0; index < count; index++) {
        sw_status status = capture_node(cuda, launch, stream, index, root, error);
        if (status != SW_OK) {
            /* The graph may still be replayed, so the slot's release must follow the tasks that it has. */
            (void)cuda->driver.cuStreamUpdateCaptureDependencies(stream, table->nodes, index,
                                                                 SW_CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
            return status;
        }
    }
    return follow(cuda, table, stream, table->sinks, table->sink_count, root, error);
}

sw_status sw_cuda_queue_tasks(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream, sw_error *error) {
    if (launch->captured) {
        return capture_tasks(cuda, launch, stream, error);
    }
    for (uint32_t position = 0; position < launch->executable->regions.task_count; position++) {
        SW_TRY(queue_task(cuda, launch, stream, position, error));
    }
    return SW_OK;
}
