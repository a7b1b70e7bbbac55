/* Bytes [a, b) that a task wrote weigh its key times (mark(b) - mark(a)), and a range's hash is the sum of its parts'
 * weights. So it does not matter where the range is cut, and a Fenwick tree gives the sum. */
#include "devices/witness/producers.h"

#include <string.h>
#include <xxhash.h>

#include "base/checked.h"
#include "base/range_map.h"
#include "devices/witness/pattern.h"

/* Over the cuts up to some point: the changes of key, and those changes times their cuts' marks. */
typedef struct sums {
    uint64_t key;
    uint64_t marked;
} sums;

/* The buffers lie in a row, a byte apart, and the ends of all ranges cut them. */
typedef struct history {
    const sw_graph *graph;
    uint64_t *keys;
    uint32_t *cuts;  /* two for each argument that touches bytes */
    uint64_t *marks; /* by cut: a hash of its offset in its buffer */
    sums *tree;
    sw_range_map writers;
} history;

static bool touches(const sw_arg *arg) {
    return sw_arg_is_buffer(arg->kind) && arg->bytes > 0;
}

static uint64_t hash_text(const char *text) {
    return XXH3_64bits(text, strlen(text));
}

static void change_key(history *past, uint32_t cut, uint64_t change) {
    for (uint32_t at = cut; at < past->writers.cell_count; at |= at + 1) {
        past->tree[at].key += change;
        past->tree[at].marked += change * past->marks[cut];
    }
}

static uint64_t weight_before(const history *past, uint32_t cut) {
    sums total = {0};
    for (uint32_t end = cut; end > 0; end &= end - 1) {
        total.key += past->tree[end - 1].key;
        total.marked += past->tree[end - 1].marked;
    }
    return total.key * past->marks[cut] - total.marked;
}

static void record_write(history *past, const uint32_t *cuts, uint32_t task) {
    for (uint32_t first = cuts[0], end = first; first < cuts[1]; first = end) {
        uint32_t writer = sw_range_map_next_run(&past->writers, &end);
        uint64_t change = past->keys[task] - (writer != SW_NONE ? past->keys[writer] : 0);
        change_key(past, first, change);
        change_key(past, SW_MIN(end, cuts[1]), -change);
    }
    sw_range_map_assign(&past->writers, cuts[0], cuts[1], task);
}

static uint64_t task_key(const history *past, const sw_task *task, const uint32_t *cuts) {
    uint64_t key = hash_text(task->name);
    for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; cuts += 2 * touches(arg++)) {
        if (arg->kind == SW_ARG_IN || arg->kind == SW_ARG_INOUT) {
            key = sw_witness_mix(key, hash_text(sw_graph_buffer(past->graph, arg->index)->name));
            key = sw_witness_mix(sw_witness_mix(key, arg->offset), arg->bytes);
            key = sw_witness_mix(key, touches(arg) ? weight_before(past, cuts[1]) - weight_before(past, cuts[0]) : 0);
        } else if (sw_arg_literal_bytes(arg->kind) > 0) {
            key = sw_witness_mix(key, XXH3_64bits(&arg->value, sw_arg_literal_bytes(arg->kind)));
        }
    }
    return key;
}

static sw_status cut_buffers(sw_pool *pool, history *past, sw_error *error) {
    const sw_graph_info *info = sw_graph_get_info(past->graph);
    SW_VECTOR(uint64_t) points = {0};
    SW_VECTOR(uint64_t) offsets = {0};
    uint64_t *starts;
    if (!SW_NEW(pool, starts, (size_t)info->buffer_count + 1)) {
        return sw_fail_memory(error);
    }
    for (uint32_t b = 0; b < info->buffer_count; b++) {
        if (!sw_checked_add(starts[b], sw_graph_buffer(past->graph, b)->bytes, &starts[b + 1]) ||
            !sw_checked_add(starts[b + 1], 1, &starts[b + 1])) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the sum of the buffers overflows 64 bits");
        }
    }
    for (uint32_t index = 0; index < info->task_count; index++) {
        const sw_task *task = sw_graph_task(past->graph, index);
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            for (int end = 0; end < 2 && touches(arg); end++) {
                uint64_t offset = arg->offset + (end ? arg->bytes : 0);
                if (!SW_PUSH(pool, &offsets, offset) || !SW_PUSH(pool, &points, starts[arg->index] + offset)) {
                    return sw_fail_memory(error);
                }
            }
        }
    }
    uint32_t count = 1;
    past->cuts = sw_rank_points(pool, points.items, points.count);
    for (size_t i = 0; past->cuts != NULL && i < points.count; i++) {
        count = SW_MAX(count, past->cuts[i] + 1);
    }
    if (past->cuts == NULL || !SW_NEW(pool, past->marks, count) || !SW_NEW(pool, past->tree, count) ||
        !sw_range_map_init(pool, &past->writers, count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < points.count; i++) {
        past->marks[past->cuts[i]] = sw_witness_mix(1, offsets.items[i]);
    }
    return SW_OK;
}

static void walk_tasks(history *past) {
    const uint32_t *cuts = past->cuts;
    for (uint32_t index = 0; index < sw_graph_get_info(past->graph)->task_count; index++) {
        const sw_task *task = sw_graph_task(past->graph, index);
        past->keys[index] = task_key(past, task, cuts);
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; cuts += 2 * touches(arg++)) {
            if (touches(arg) && arg->kind != SW_ARG_IN) {
                record_write(past, cuts, index);
            }
        }
    }
}

sw_status sw_key_tasks(sw_pool *pool, const sw_graph *graph, uint64_t **out_keys, sw_error *error) {
    history past = {graph};
    if (!SW_NEW(pool, past.keys, sw_graph_get_info(graph)->task_count)) {
        return sw_fail_memory(error);
    }
    sw_pool scratch = sw_pool_make(&pool->allocator);
    sw_status status = cut_buffers(&scratch, &past, error);
    if (status == SW_OK) {
        walk_tasks(&past);
        *out_keys = past.keys;
    }
    sw_pool_release(&scratch);
    return status;
}
