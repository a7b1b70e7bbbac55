/* Runs queued work: all streams and graph launches form one web of jobs. */
#include "base/random.h"
#include "tests/devices/cuda/double/double.h"

struct job {
    int references;
    int waiting; /* earlier jobs that have not finished, and 1 until it is started */
    bool done;
    bool skips; /* the jobs that it guards */
    job *guard;
    operation *op;
    cu_graph starts; /* it resets this graph's conditions */
    cu_graph ends;   /* it keeps this graph alive */
    list later;
};

static list ready;
static int running;

uint32_t random_below(uint32_t bound) {
    static sw_random random;
    if (random.state == 0) {
        const char *seed = getenv("CUDA_DOUBLE_SEED");
        random.state = seed != NULL ? strtoull(seed, NULL, 10) : 1;
    }
    return sw_random_below(&random, bound);
}

operation *make_operation(operation fields) {
    fields.references = 1;
    return memcpy(zeroed(sizeof fields), &fields, sizeof fields);
}

void release_operation(operation *op) {
    if (op == NULL || --op->references > 0) {
        return;
    }
    if (op->type == SW_CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        free_graph_block(op->to);
    }
    release_graph(op->graph);
    free(op->data);
    free(op);
}

job *make_job(operation *op) {
    job *made = zeroed(sizeof *made);
    *made = (job){.references = 1, .waiting = 1, .op = op};
    if (op != NULL) {
        op->references++;
    }
    return made;
}

void start_job(job *made) {
    if (--made->waiting == 0) {
        list_add(&ready, made);
    }
}

void order_jobs(job *earlier, job *later) {
    if (earlier != NULL && !earlier->done) {
        list_add(&earlier->later, later);
        later->waiting++;
    }
}

void point_at_job(job **reference, job *to) {
    if (to != NULL) {
        to->references++;
    }
    if (*reference != NULL && --(*reference)->references == 0) {
        free(*reference);
    }
    *reference = to;
}

static job *queue_guarded(cu_graph graph, job *after, job *guard);

/* Event nodes act when the graph is launched, as the calls that they stand for would. */
static job *queue_node(cu_node node, job *const *jobs, job *start, job *guard) {
    operation *op = node->op;
    job *made = make_job(op);
    point_at_job(&made->guard, guard);
    order_jobs(start, made);
    for (size_t i = 0; i < node->dependencies.count; i++) {
        order_jobs(jobs[((cu_node)node->dependencies.items[i])->index], made);
    }
    if (op->event != NULL && op->event->handle.kind != EVENT) {
        fatal("a graph was launched after the end of an event that it uses");
    }
    if (op->event != NULL && op->type == SW_CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
        order_jobs(op->event->latest, made);
    } else if (op->event != NULL) {
        point_at_job(&op->event->latest, made);
        op->event->capture = NULL;
    }
    start_job(made);
    return op->graph != NULL ? queue_guarded(op->graph, made, made) : made;
}

static job *queue_guarded(cu_graph graph, job *after, job *guard) {
    job *start = make_job(NULL);
    job *end = make_job(NULL);
    start->starts = end->ends = graph;
    graph->references++;
    order_jobs(after, start);
    order_jobs(start, end);
    job **jobs = zeroed(graph->nodes.count * sizeof *jobs);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        jobs[i] = queue_node(graph->nodes.items[i], jobs, start, guard);
        order_jobs(jobs[i], end);
    }
    free(jobs);
    start_job(start);
    start_job(end);
    return end;
}

job *queue_graph(cu_graph graph, job *after) {
    return queue_guarded(graph, after, NULL);
}

void cudaGraphSetConditional(unsigned long long condition_handle, unsigned value); /* conditional.cu calls it */

void cudaGraphSetConditional(unsigned long long condition_handle, unsigned value) {
    if (condition_handle == 0) {
        fatal("a kernel set a condition that does not exist");
    }
    ((condition *)(uintptr_t)condition_handle)->value = value; // NOLINT(performance-no-int-to-ptr)
}

static void perform(job *next) {
    const operation *op = next->op;
    for (size_t i = 0; next->starts != NULL && i < next->starts->conditions.count; i++) {
        condition *each = next->starts->conditions.items[i];
        each->value = each->resets ? each->initial : each->value;
    }
    next->skips = next->guard != NULL && next->guard->skips;
    if (op == NULL || next->skips) {
        return;
    }
    if (op->type == SW_CU_GRAPH_NODE_TYPE_KERNEL) {
        run_kernel(op);
    } else if (op->type == SW_CU_GRAPH_NODE_TYPE_MEMCPY) {
        run_copy(op);
    } else if (op->type == SW_CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        next->skips = op->condition->value == 0;
    }
}

/* Runs one job, or waits a moment for the threads that are in the middle of one. */
static void step(void) {
    if (ready.count == 0) {
        if (running == 0) {
            fatal("deadlock: awaited work can never run");
        }
        yield_lock();
        return;
    }
    uint32_t at = random_below((uint32_t)ready.count);
    job *next = ready.items[at];
    ready.items[at] = ready.items[--ready.count];
    running++;
    perform(next);
    running--;
    next->done = true;
    for (size_t i = 0; i < next->later.count; i++) {
        start_job(next->later.items[i]);
    }
    list_clear(&next->later);
    release_operation(next->op);
    release_graph(next->ends);
    point_at_job(&next->guard, NULL);
    point_at_job(&next, NULL);
}

/* Other kernels run beside one that waits. */
void kernel_pause(void) {
    uint32_t lane = kernel_lane;
    uint32_t lanes = kernel_lanes;
    cuda_double_controls.pauses++;
    step();
    kernel_lane = lane;
    kernel_lanes = lanes;
}

void wait_for_job(job *awaited) {
    if (awaited == NULL || awaited->done) {
        return;
    }
    job *kept = NULL;
    point_at_job(&kept, awaited);
    expose_memory(true);
    while (!kept->done) {
        step();
    }
    expose_memory(false);
    point_at_job(&kept, NULL);
}

void wait_for_all(void) {
    expose_memory(true);
    while (ready.count > 0 || running > 0) {
        step();
    }
    expose_memory(false);
}

bool poll_job(job *asked) {
    if (asked == NULL || asked->done) {
        return true;
    }
    expose_memory(true);
    step();
    expose_memory(false);
    return false;
}
