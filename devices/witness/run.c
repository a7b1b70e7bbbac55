/* Plays the loader: one slot, the caller's buffers, and each plan's script on the device. */
#include "slotwise/witness.h"

#include <time.h>

#include "base/checked.h"
#include "base/options.h"
#include "devices/witness/buffers.h"
#include "devices/witness/script.h"

/* A driver may let go of a destroyed capture later, on a thread of its own. */
enum { CLOSE_ATTEMPTS = 2000, CLOSE_PAUSE_NANOSECONDS = 1000000, TABLE_ALIGNMENT = 256 };

typedef struct session session;

typedef struct witnessed {
    const session *session;
    sw_script script;
    void *steps; /* these two are on the device */
    void *cuts;
    sw_launch_args args;
    sw_callable callable;
    sw_capture capture;
} witnessed;

struct session {
    sw_device *device;
    sw_witness_options options;
    sw_pool pool;
    sw_slot *slot;
    sw_stream caller;
    bool queued; /* the caller's stream may have work */
    sw_buffer_block block;
    void *state;
    uint64_t epoch;
    witnessed *graphs;
    size_t graph_count;
};

static sw_status apply(const witnessed *graph, sw_stream stream, size_t first, size_t end, void *address,
                       sw_error *error) {
    const session *run = graph->session;
    if (first == end) {
        return SW_OK;
    }
    sw_witness_work work = {(const sw_witness_step *)graph->steps + first, graph->cuts, run->state, address,
                            end - first};
    if (run->options.launcher != NULL) {
        return run->options.launcher(run->options.launcher_context, stream, &work, sizeof work, error);
    }
    sw_witness_apply(&work, 0, 1);
    return SW_OK;
}

static sw_status witness_task(void *context, const sw_kernel_call *call, sw_error *error) {
    const witnessed *graph = context;
    const sw_script *script = &graph->script;
    size_t last = script->first_steps[call->task + 1];
    for (size_t first = script->first_steps[call->task], end = first; first < last; first = end) {
        uint32_t arg = script->step_args.items[first];
        while (end < last && script->step_args.items[end] == arg &&
               script->steps.items[end].operation == script->steps.items[first].operation) {
            end++;
        }
        SW_TRY(apply(graph, call->stream, first, end, call->args[arg].address, error));
    }
    return SW_OK;
}

static sw_status upload(sw_device *device, const void *host, uint64_t bytes, void **out_address, sw_error *error) {
    SW_TRY(sw_device_allocate(device, bytes, TABLE_ALIGNMENT, 0, out_address, error));
    return sw_device_copy(device, SW_COPY_TO_DEVICE, *out_address, host, bytes, error);
}

static sw_status add_graph(session *run, sw_plan *plan, witnessed *graph, sw_error *error) {
    uint64_t *offsets = NULL;
    sw_script *script = &graph->script;
    graph->session = run;
    SW_TRY(sw_slot_register_callback(run->slot, plan, witness_task, graph, &graph->callable, error));
    SW_TRY(sw_buffer_block_args(&run->pool, &run->block, sw_plan_graph(plan), &graph->args, &offsets, error));
    SW_TRY(sw_script_make(&run->pool, plan, offsets, script, error));
    SW_TRY(
        upload(run->device, script->steps.items, script->steps.count * sizeof(sw_witness_step), &graph->steps, error));
    return upload(run->device, script->cells.cuts.items, script->cells.cuts.count * sizeof(uint64_t), &graph->cuts,
                  error);
}

static sw_status set_up(session *run, sw_plan *const *plans, size_t count, sw_witness_report *report, sw_error *error) {
    sw_sizes *sizes;
    if (!SW_NEW(&run->pool, sizes, count) || !SW_NEW(&run->pool, run->graphs, count)) {
        return sw_fail_memory(error);
    }
    run->graph_count = count;
    for (size_t i = 0; i < count; i++) {
        if (sw_plan_sizes(plans[i], &sizes[i]) != SW_OK) {
            return sw_fail(error, SW_INVALID_STATE, "plan %zu is NULL", i);
        }
    }
    sw_layout layout;
    SW_TRY(sw_layout_aggregate(sizes, count, &layout, error));
    sw_device_counters before = sw_device_get_counters(run->device);
    SW_TRY(sw_slot_prepare(run->device, &layout, NULL, &run->slot, error));
    sw_device_counters after = sw_device_get_counters(run->device);
    report->device_allocations = after.allocations - before.allocations;
    report->allocated_bytes = after.allocated_bytes - before.allocated_bytes;

    SW_TRY(sw_stream_create(run->device, SW_STREAM_CALLER, &run->caller, error));
    SW_TRY(sw_device_allocate(run->device, sizeof(sw_witness_state), TABLE_ALIGNMENT, 0, &run->state, error));
    SW_TRY(sw_buffer_block_bind(&run->pool, run->device, run->slot, plans, count, &run->block, error));
    for (size_t i = 0; i < count; i++) {
        SW_TRY(add_graph(run, plans[i], &run->graphs[i], error));
    }
    return SW_OK;
}

static sw_status capture(session *run, witnessed *graph, sw_error *error) {
    SW_TRY(sw_capture_begin(run->caller, SW_CAPTURE_THREAD_LOCAL, error));
    sw_status launched = sw_slot_launch(run->slot, graph->callable, &graph->args, run->caller, error);
    sw_status ended = sw_capture_end(run->caller, &graph->capture, launched == SW_OK ? error : NULL);
    return launched != SW_OK ? launched : ended;
}

static sw_status report_mismatch(const witnessed *graph, const sw_witness_state *state, sw_error *error) {
    const sw_script *script = &graph->script;
    size_t step = (state->failed_step - (uintptr_t)graph->steps) / sizeof(sw_witness_step);
    if (step >= script->step_args.count) {
        return sw_fail(error, SW_DEVICE_ERROR, "the witness's own state has been overwritten");
    }
    uint32_t index = 0;
    while (script->first_steps[index + 1] <= step) {
        index++;
    }
    const sw_task *task = sw_graph_task(script->cells.graph, index);
    uint32_t buffer = task->args[script->step_args.items[step]].index;
    return sw_fail(error, SW_UNSAFE_PLAN, "graph \"%s\": task \"%s\" found buffer \"%s\" overwritten at byte %" PRIu64,
                   script->cells.info->properties.name, task->name, sw_graph_buffer(script->cells.graph, buffer)->name,
                   state->failed_position - script->cells.placements[buffer].offset);
}

static sw_status launch(session *run, const witnessed *graph, sw_witness_result *result, sw_error *error) {
    const size_t *around = graph->script.first_steps + graph->script.cells.info->task_count;
    sw_witness_state state = {.epoch = ++run->epoch};
    SW_TRY(sw_device_copy(run->device, SW_COPY_TO_DEVICE, run->state, &state, sizeof state, error));
    run->queued = true;
    SW_TRY(apply(graph, run->caller, around[0], around[1], run->block.address, error));
    SW_TRY(run->options.replays > 0 ? sw_capture_replay(graph->capture, run->caller, error)
                                    : sw_slot_launch(run->slot, graph->callable, &graph->args, run->caller, error));
    /* Without a launcher the host applies the steps itself, and so must wait first. */
    SW_TRY(run->options.launcher == NULL ? sw_stream_synchronize(run->caller, error) : SW_OK);
    SW_TRY(apply(graph, run->caller, around[1], around[2], run->block.address, error));
    SW_TRY(sw_stream_synchronize(run->caller, error));
    run->queued = false;
    SW_TRY(sw_slot_check(run->slot, error));
    SW_TRY(sw_device_copy(run->device, SW_COPY_TO_HOST, &state, run->state, sizeof state, error));
    bool changed = result->launches++ > 0 && result->checksum != state.checksum;
    result->checksum = state.checksum;
    if (state.mismatches > 0) {
        return report_mismatch(graph, &state, error);
    }
    if (changed) {
        return sw_fail(error, SW_UNSAFE_PLAN, "graph \"%s\": replay %" PRIu64 " gave another checksum than the first",
                       graph->script.cells.info->properties.name, result->launches);
    }
    return SW_OK;
}

static sw_status take_turns(session *run, sw_witness_result *results, sw_error *error) {
    for (size_t i = 0; i < run->graph_count && run->options.replays > 0; i++) {
        SW_TRY(capture(run, &run->graphs[i], error));
    }
    for (uint32_t turn = 0; turn < SW_MAX(run->options.replays, 1); turn++) {
        for (size_t i = 0; i < run->graph_count; i++) {
            SW_TRY(launch(run, &run->graphs[i], &results[i], error));
        }
    }
    return SW_OK;
}

/* Waits out a busy slot, and allows for one other failure. */
static sw_status close_slot(sw_slot *slot, sw_error *error) {
    for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
        sw_status status = sw_slot_close(slot, NULL);
        if (status == SW_OK) {
            return SW_OK;
        }
        if (status != SW_BUSY) {
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = CLOSE_PAUSE_NANOSECONDS}, NULL);
    }
    return sw_slot_close(slot, error);
}

static sw_status free_block(const session *run, void *address, sw_error *error) {
    return sw_device_free(run->device, address, NULL) == SW_OK ? SW_OK : sw_device_free(run->device, address, error);
}

static sw_status free_blocks(const session *run, sw_error *error) {
    for (size_t i = 0; i < run->graph_count; i++) {
        SW_TRY(free_block(run, run->graphs[i].steps, error));
        SW_TRY(free_block(run, run->graphs[i].cuts, error));
    }
    SW_TRY(free_block(run, run->block.address, error));
    return free_block(run, run->state, error);
}

/* What queued work may still use is not freed: the blocks then go when the device does. */
static sw_status tear_down(session *run, sw_error *error) {
    bool idle = !run->queued || sw_stream_synchronize(run->caller, NULL) == SW_OK;
    sw_stream_destroy(run->caller);
    for (size_t i = 0; i < run->graph_count; i++) {
        sw_capture_destroy(run->graphs[i].capture);
    }
    sw_status status = close_slot(run->slot, error);
    if (status != SW_OK) {
        /* If even this fails, a replay is still running, and its tasks read the pool. */
        SW_TRY(sw_slot_abandon(run->slot, error));
    } else if (idle) {
        status = free_blocks(run, error);
    }
    sw_pool_release(&run->pool);
    return status;
}

static sw_status run_in_one_slot(sw_device *device, sw_plan *const *plans, size_t count, sw_witness_options options,
                                 sw_witness_result *results, sw_witness_report *report, sw_error *error) {
    session run = {.device = device, .options = options, .pool = sw_pool_make(options.allocator)};
    sw_status status = set_up(&run, plans, count, report, error);
    if (status == SW_OK) {
        uint64_t allocations = sw_device_get_counters(device).allocations;
        status = take_turns(&run, results, error);
        report->launch_allocations = sw_device_get_counters(device).allocations - allocations;
    }
    sw_status closed = tear_down(&run, status == SW_OK ? error : NULL);
    return status == SW_OK ? closed : status;
}

/* A plan that the verifier refuses never passes. Where some order shows the damage, that is what is reported. */
static sw_status cross_examine(sw_device *device, const sw_plan *plan, sw_witness_options options, sw_error *error) {
    sw_error verdict;
    sw_status verified = sw_plan_verify(plan, &verdict);
    options.replays = 0;
    for (int worst = 0; worst < 2 && verified == SW_UNSAFE_PLAN; worst++) {
        sw_plan *serial;
        SW_TRY(sw_script_serialise(plan, worst, options.allocator, &serial, error));
        sw_status status = serial == NULL ? SW_OK
                                          : run_in_one_slot(device, &serial, 1, options, &(sw_witness_result){0},
                                                            &(sw_witness_report){0}, error);
        sw_plan_release(serial);
        SW_TRY(status);
    }
    if (verified != SW_OK) {
        return sw_fail(error, verified, "graph \"%s\": %s%s", sw_graph_get_info(sw_plan_graph(plan))->properties.name,
                       verified == SW_UNSAFE_PLAN ? "no task read damaged bytes, but " : "", verdict.message);
    }
    return SW_OK;
}

sw_status sw_witness_run(sw_device *device, sw_plan *const *plans, size_t plan_count, const sw_witness_options *options,
                         sw_witness_result *out_results, sw_witness_report *out_report, sw_error *error) {
    sw_witness_options read;
    SW_TRY(SW_READ_STRUCT(sw_witness_options, options, &read, error));
    if (device == NULL || plans == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the witness needs a device and plans");
    }
    if (read.launcher == NULL && !(sw_device_get_info(device)->capabilities & SW_DEVICE_HOST_MEMORY)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "on this device the witness needs a launcher");
    }
    sw_pool pool = sw_pool_make(read.allocator);
    sw_witness_result *results;
    sw_witness_report report = {0};
    if (!SW_NEW(&pool, results, plan_count)) {
        return sw_fail_memory(error);
    }
    sw_status status = run_in_one_slot(device, plans, plan_count, read, results, &report, error);
    for (size_t i = 0; status == SW_OK && i < plan_count; i++) {
        if (sw_plan_get_info(plans[i])->flags & SW_PLAN_UNVERIFIED) {
            status = cross_examine(device, plans[i], read, error);
        }
    }
    if (status == SW_OK || status == SW_UNSAFE_PLAN) {
        memcpy(out_results, results, plan_count * sizeof *results);
        *out_report = report;
    }
    sw_pool_release(&pool);
    return status;
}
