#include "tests/sizing/oracle.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/pool.h"
#include "base/random.h"
#include "slotwise/regions.h"
#include "tests/support/check.h"

enum { MOST_ARGS = 16 };

void oracle_follow(oracle_order *order, uint32_t from, uint32_t to) {
    order->rows[to][from / 64] |= 1ULL << from % 64;
    for (int word = 0; word < ORACLE_TASKS / 64; word++) {
        order->rows[to][word] |= order->rows[from][word];
    }
}

uint64_t oracle_seed_count(void) {
    const char *asked = getenv("SLOTWISE_SEEDS");
    return asked != NULL ? strtoull(asked, NULL, 10) : 40;
}

/* Makes `task` follow what `end`, which is itself or an added join, waits for. */
static void follow_added(const sw_plan *plan, uint32_t skipped_edge, uint32_t end, uint32_t task, oracle_order *order) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    for (uint32_t i = 0; i < info->added_edge_count; i++) {
        uint32_t from = info->added_edges[i].from;
        if (info->added_edges[i].to != end || i == skipped_edge) {
            continue;
        }
        if (from < sw_graph_get_info(sw_plan_graph(plan))->task_count) {
            oracle_follow(order, from, task);
        } else {
            follow_added(plan, skipped_edge, from, task, order);
        }
    }
}

void oracle_close(const sw_plan *plan, uint32_t skipped_edge, oracle_order *out_order) {
    const sw_graph *graph = sw_plan_graph(plan);
    const sw_plan_info *info = sw_plan_get_info(plan);
    CHECK(sw_graph_get_info(graph)->task_count <= ORACLE_TASKS);
    memset(out_order, 0, sizeof *out_order);
    for (uint32_t position = 0; position < sw_graph_get_info(graph)->task_count; position++) {
        uint32_t task = info->order[position];
        uint32_t count;
        const uint32_t *earlier = sw_graph_predecessors(graph, task, &count);
        for (uint32_t i = 0; i < count; i++) {
            oracle_follow(out_order, earlier[i], task);
        }
        follow_added(plan, skipped_edge, task, task, out_order);
    }
}

bool oracle_conflict(const sw_task *a, const sw_task *b) {
    bool found = false;
    for (const sw_arg *x = a->args; x < a->args + a->arg_count; x++) {
        for (const sw_arg *y = b->args; y < b->args + b->arg_count; y++) {
            found |= sw_arg_is_buffer(x->kind) && sw_arg_is_buffer(y->kind) && x->index == y->index &&
                     (x->kind != SW_ARG_IN || y->kind != SW_ARG_IN) &&
                     SW_MAX(x->offset, y->offset) < SW_MIN(x->offset + x->bytes, y->offset + y->bytes);
        }
    }
    return found;
}

bool oracle_orders_conflicts(const sw_plan *plan) {
    static oracle_order order;
    const sw_graph *graph = sw_plan_graph(plan);
    oracle_close(plan, SW_NONE, &order);
    for (uint32_t b = 0; b < sw_graph_get_info(graph)->task_count; b++) {
        for (uint32_t a = 0; a < b; a++) {
            if (!oracle_before(&order, a, b) && oracle_conflict(sw_graph_task(graph, a), sw_graph_task(graph, b))) {
                return false;
            }
        }
    }
    return true;
}

static uint32_t list_users(const sw_graph *graph, uint32_t buffer, uint32_t out_users[ORACLE_TASKS]) {
    uint32_t count = 0;
    const sw_task *task;
    for (uint32_t t = 0; (task = sw_graph_task(graph, t)) != NULL; t++) {
        bool uses = false;
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            uses |= sw_arg_is_buffer(arg->kind) && arg->index == buffer && arg->bytes > 0;
        }
        out_users[count] = t;
        count += uses;
    }
    return count;
}

bool oracle_buffers_ordered(const sw_graph *graph, const oracle_order *order, uint32_t a, uint32_t b) {
    uint32_t a_users[ORACLE_TASKS];
    uint32_t b_users[ORACLE_TASKS];
    uint32_t a_count = list_users(graph, a, a_users);
    uint32_t b_count = list_users(graph, b, b_users);
    bool a_first = true;
    bool b_first = true;
    for (uint32_t i = 0; i < a_count; i++) {
        for (uint32_t j = 0; j < b_count; j++) {
            a_first &= oracle_before(order, a_users[i], b_users[j]);
            b_first &= oracle_before(order, b_users[j], a_users[i]);
        }
    }
    return a_first || b_first;
}

static bool may_overlap(const sw_plan *plan, uint32_t output, uint32_t input) {
    const sw_placement *places = sw_plan_get_info(plan)->placements;
    const sw_task *task;
    for (uint32_t t = 0; (task = sw_graph_task(sw_plan_graph(plan), t)) != NULL; t++) {
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            for (uint32_t i = 0; arg->sharing == SW_SHARING_OVERLAP && i < task->arg_count; i++) {
                if ((arg->value.sources >> i & 1) != 0 && places[arg->index].storage == places[output].storage &&
                    places[task->args[i].index].storage == places[input].storage &&
                    places[output].offset + arg->distance <= places[input].offset) {
                    return true;
                }
            }
        }
    }
    return false;
}

static bool may_share(const sw_plan *plan, uint32_t a, uint32_t b) {
    const sw_placement *places = sw_plan_get_info(plan)->placements;
    return places[a].storage == places[b].storage || may_overlap(plan, a, b) || may_overlap(plan, b, a);
}

bool oracle_is_safe(const sw_plan *plan, bool trust_sharing) {
    static oracle_order order;
    const sw_graph *graph = sw_plan_graph(plan);
    const sw_placement *places = sw_plan_get_info(plan)->placements;
    oracle_close(plan, SW_NONE, &order);
    for (uint32_t a = 0; a < sw_graph_get_info(graph)->buffer_count; a++) {
        for (uint32_t b = 0; b < a; b++) {
            bool overlap = sw_graph_buffer(graph, places[a].storage)->kind == SW_BUFFER_TEMP &&
                           sw_graph_buffer(graph, places[b].storage)->kind == SW_BUFFER_TEMP &&
                           places[a].offset < places[b].offset + sw_graph_buffer(graph, b)->bytes &&
                           places[b].offset < places[a].offset + sw_graph_buffer(graph, a)->bytes;
            if (overlap && !oracle_buffers_ordered(graph, &order, a, b) && !(trust_sharing && may_share(plan, a, b))) {
                return false;
            }
        }
    }
    return true;
}

static uint64_t hash_bytes(uint64_t hash, const void *data, uint64_t bytes) {
    for (uint64_t i = 0; i < bytes; i++) {
        hash = hash * 1099511628211ULL + ((const uint8_t *)data)[i] + 1;
    }
    return sw_mix64(hash + bytes);
}

static void fill(uint8_t *data, uint64_t bytes, uint64_t seed) {
    sw_random random = {seed};
    for (uint64_t i = 0; i < bytes; i++) {
        data[i] = (uint8_t)sw_random_next(&random);
    }
}

/* Spares only the bytes of those sources that start far enough above the output. */
static void spoil_overlapping(const sw_task *task, const sw_region_arg *args, uint8_t *const *data, uint32_t output) {
    const sw_arg *promise = &task->args[output];
    for (uint8_t *byte = data[output]; byte < data[output] + args[output].bytes; byte++) {
        bool spared = false;
        for (uint32_t i = 0; i < task->arg_count; i++) {
            spared |= (promise->value.sources >> i & 1) != 0 &&
                      (uintptr_t)data[i] >= (uintptr_t)data[output] + promise->distance &&
                      (uintptr_t)byte - (uintptr_t)data[i] < args[i].bytes;
        }
        *byte = spared ? *byte : (uint8_t) ~*byte;
    }
}

/* The least kind kernel that keeps its promises: it spoils its outputs before it reads. Returns a hash of its inputs.
 */
static uint64_t run_kernel(const sw_task *task, const sw_region_arg *args, uint8_t *const *data) {
    for (uint32_t i = 0; i < task->arg_count; i++) {
        if (args[i].kind == SW_ARG_SCRATCH ||
            (args[i].kind == SW_ARG_OUT && task->args[i].sharing == SW_SHARING_NONE)) {
            fill(data[i], args[i].bytes, 0);
        } else if (task->args[i].sharing == SW_SHARING_OVERLAP) {
            spoil_overlapping(task, args, data, i);
        }
    }
    uint64_t hash = hash_bytes(0, task->name, strlen(task->name));
    for (uint32_t i = 0; i < task->arg_count; i++) {
        bool read = args[i].kind != SW_ARG_OUT && args[i].kind != SW_ARG_SCRATCH;
        hash = hash_bytes(hash + args[i].kind, data[i], read ? args[i].bytes : 0);
    }
    for (uint32_t i = 0; i < task->arg_count; i++) {
        if (task->args[i].sharing == SW_SHARING_VIEW) {
            memmove(data[i], data[__builtin_ctzll(task->args[i].value.sources)], args[i].bytes);
        } else if (sw_arg_is_buffer(args[i].kind) && args[i].kind != SW_ARG_IN) {
            fill(data[i], args[i].bytes, hash + i);
        }
    }
    return hash;
}

static uint8_t **make_buffers(sw_pool *pool, const sw_graph *graph) {
    uint8_t **buffers;
    const sw_buffer *buffer;
    CHECK(SW_NEW(pool, buffers, sw_graph_get_info(graph)->buffer_count));
    for (uint32_t b = 0; (buffer = sw_graph_buffer(graph, b)) != NULL; b++) {
        CHECK(SW_NEW(pool, buffers[b], buffer->bytes));
        fill(buffers[b], buffer->bytes, b);
    }
    return buffers;
}

static uint64_t run_declared(const sw_task *task, uint8_t **buffers) {
    sw_region_arg args[MOST_ARGS];
    uint8_t *data[MOST_ARGS];
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        args[i] = (sw_region_arg){arg->kind, .bytes = arg->bytes + sw_arg_literal_bytes(arg->kind)};
        data[i] = (uint8_t *)(arg->kind == SW_ARG_BLOB ? arg->value.blob : &arg->value);
        if (sw_arg_is_buffer(arg->kind)) {
            data[i] = buffers[arg->index] + arg->offset;
        }
    }
    return run_kernel(task, args, data);
}

static uint64_t run_placed(const sw_graph *graph, const sw_regions *regions, const sw_region_task *record,
                           uint8_t *heap, uint8_t **buffers) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    const sw_task *task = sw_graph_task(graph, record->id);
    sw_region_arg args[MOST_ARGS] = {{0}};
    uint8_t *data[MOST_ARGS] = {0};
    CHECK_EQ(record->arg_count, task->arg_count);
    CHECK_TEXT(info->kernels[record->kernel], task->kernel);
    CHECK(task->geometry == NULL ? record->geometry == NULL : record->geometry->grid[0] == task->geometry->grid[0]);
    for (uint32_t i = 0; i < task->arg_count; i++) {
        sw_regions_arg(regions, record, i, &args[i]);
        data[i] = (uint8_t *)args[i].data;
        if (sw_arg_is_buffer(args[i].kind)) {
            data[i] = (args[i].index == SW_NONE ? heap : buffers[info->externals[args[i].index]]) + args[i].offset;
        }
    }
    return run_kernel(task, args, data);
}

void oracle_check_run(const sw_plan *plan, uint64_t seed) {
    const sw_graph *graph = sw_plan_graph(plan);
    sw_pool pool = sw_pool_make(NULL);
    sw_sizes sizes;
    sw_regions regions;
    uint8_t *heap;
    uint8_t *image;
    uint8_t *frames;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    CHECK(SW_NEW(&pool, heap, sizes.heap_bytes) && SW_NEW(&pool, image, sizes.image_bytes) &&
          SW_NEW(&pool, frames, sizes.definition_bytes));
    CHECK_OK(sw_plan_write_regions(plan, image, sizes.image_bytes, frames, sizes.definition_bytes, &test_error));
    CHECK_OK(sw_regions_open(image, sizes.image_bytes, frames, sizes.definition_bytes, &regions, &test_error));
    uint8_t **apart = make_buffers(&pool, graph);
    uint8_t **callers = make_buffers(&pool, graph);
    uint64_t expected[ORACLE_TASKS] = {0};
    uint32_t node_count = sw_regions_node_count(&regions);
    uint32_t *waiting;
    uint32_t *ready;
    uint32_t ready_count = 0;
    sw_region_node node;
    CHECK(SW_NEW(&pool, waiting, node_count) && SW_NEW(&pool, ready, node_count));
    for (uint32_t t = 0; t < regions.task_count; t++) {
        expected[t] = run_declared(sw_graph_task(graph, t), apart);
    }
    for (uint32_t index = 0; index < node_count; index++) {
        sw_regions_node(&regions, index, &node);
        waiting[index] = node.fan_in;
        ready[ready_count] = index;
        ready_count += node.fan_in == 0;
    }
    sw_random random = {seed};
    for (uint32_t done = 0; done < node_count; done++) {
        CHECK(ready_count > 0);
        uint32_t at = sw_random_below(&random, 2) == 0 ? ready_count - 1 : sw_random_below(&random, ready_count);
        sw_regions_node(&regions, ready[at], &node);
        ready[at] = ready[--ready_count];
        if (node.position != SW_NONE) {
            sw_region_task record;
            sw_regions_task(&regions, node.position, &record);
            CHECK_EQ(run_placed(graph, &regions, &record, heap, callers), expected[record.id]);
        }
        for (uint32_t i = 0; i < node.successor_count; i++) {
            if (--waiting[node.successors[i]] == 0) {
                ready[ready_count++] = node.successors[i];
            }
        }
    }
    for (uint32_t i = 0; i < regions.external_count; i++) {
        uint32_t b = sw_graph_get_info(graph)->externals[i];
        CHECK(memcmp(apart[b], callers[b], sw_graph_buffer(graph, b)->bytes) == 0);
    }
    sw_pool_release(&pool);
}
