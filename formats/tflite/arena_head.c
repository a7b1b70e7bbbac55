/* The runtime takes the planned offsets as they are. It then gives each other buffer the lowest offset that is free for
 * its whole life, the largest buffer first, and of equal ones the last. */
#include "formats/tflite/arena_head.h"

#include <string.h>

#include "base/checked.h"
#include "base/sort.h"
#include "formats/tflite/kernels.h"
#include "slotwise/limits.h"

enum { NEVER = -1 }; /* the runtime still places a tensor that nothing uses, before all others */

/* Live over [first, last]. */
typedef struct request {
    int32_t first;
    int32_t last;
    uint64_t bytes;
    int64_t offset; /* or SW_TFLITE_ONLINE */
} request;

typedef SW_VECTOR(request) request_list;

static void extend_lives(request *requests, sw_tflite_operands tensors, int32_t time, bool begins) {
    for (uint32_t i = 0; i < tensors.count; i++) {
        uint32_t t = tensors.items[i];
        if (t != SW_NONE) {
            requests[t].first = begins && requests[t].first == NEVER ? time : requests[t].first;
            requests[t].last = time;
        }
    }
}

/* One for each tensor, with no bytes if it lies elsewhere. */
static bool list_tensors(sw_pool *pool, const sw_tflite_model *model, const int32_t *offsets, request_list *requests) {
    for (size_t t = 0; t < model->tensors.count; t++) {
        const sw_tflite_tensor *tensor = &model->tensors.items[t];
        int32_t offset = offsets != NULL ? offsets[t] : SW_TFLITE_ONLINE;
        bool in_head =
            tensor->role == SW_TFLITE_ACTIVATION || (tensor->role == SW_TFLITE_VARIABLE && offset != SW_TFLITE_ONLINE);
        if (!SW_PUSH(pool, requests, (request){NEVER, NEVER, in_head ? sw_tflite_rounded(tensor->bytes) : 0, offset})) {
            return false;
        }
    }
    for (size_t i = 0; requests->count > 0 && i < model->steps.count; i++) {
        const sw_tflite_step *step = &model->steps.items[i];
        extend_lives(requests->items, step->writes, step->time, true);
        extend_lives(requests->items, step->reads, step->time, step->kind == SW_TFLITE_LEAVE);
    }
    return true;
}

static bool list_scratch(sw_pool *pool, const sw_tflite_model *model, sw_tflite_kernels kernels,
                         request_list *requests) {
    for (size_t i = 0; i < model->steps.count; i++) {
        const sw_tflite_step *step = &model->steps.items[i];
        sw_tflite_scratch scratch =
            step->kind == SW_TFLITE_RUN ? sw_tflite_scratch_of(model, step->op, kernels) : (sw_tflite_scratch){{0}};
        for (size_t j = 0; j < SW_TFLITE_MOST_SCRATCH; j++) {
            if (scratch.bytes[j] > 0 &&
                !SW_PUSH(pool, requests,
                         (request){step->time, step->time, sw_tflite_rounded(scratch.bytes[j]), SW_TFLITE_ONLINE})) {
                return false;
            }
        }
    }
    return true;
}

/* `placed` ascends by offset. */
static int64_t lowest_fit(const request *placed, size_t count, const request *wanted) {
    int64_t offset = 0;
    for (size_t i = 0; i < count && placed[i].offset < offset + (int64_t)wanted->bytes; i++) {
        if (placed[i].first <= wanted->last && wanted->first <= placed[i].last) {
            offset = SW_MAX(offset, placed[i].offset + (int64_t)placed[i].bytes);
        }
    }
    return offset;
}

/* Also gives each request its offset. */
static bool measure(sw_pool *pool, request_list *requests, uint64_t *out_bytes) {
    sw_keyed *order;
    request *placed;
    if (!SW_NEW(pool, order, requests->count) || !SW_NEW(pool, placed, requests->count)) {
        return false;
    }
    size_t count = 0;
    for (size_t i = requests->count; i-- > 0;) {
        const request *one = &requests->items[i];
        order[count] = (sw_keyed){one->offset != SW_TFLITE_ONLINE ? 0 : ~one->bytes, i};
        count += one->bytes > 0;
    }
    if (!sw_sort(pool, order, count)) {
        return false;
    }
    *out_bytes = 0;
    for (size_t done = 0; done < count; done++) {
        request next = requests->items[order[done].value];
        next.offset = next.offset != SW_TFLITE_ONLINE ? next.offset : lowest_fit(placed, done, &next);
        size_t at = done;
        for (; at > 0 && placed[at - 1].offset > next.offset; at--) {
            placed[at] = placed[at - 1];
        }
        placed[at] = requests->items[order[done].value] = next;
        *out_bytes = SW_MAX(*out_bytes, (uint64_t)next.offset + next.bytes);
    }
    return true;
}

bool sw_tflite_measure_tensors(sw_pool *pool, const sw_tflite_model *model, const int32_t *offsets,
                               uint64_t *out_bytes) {
    request_list requests = {0};
    return list_tensors(pool, model, offsets, &requests) && measure(pool, &requests, out_bytes);
}

sw_status sw_tflite_plan_as_runtime(sw_pool *pool, const sw_tflite_model *model, const int32_t **out_offsets,
                                    sw_error *error) {
    request_list requests = {0};
    uint64_t bytes;
    int32_t *offsets;
    if (!list_tensors(pool, model, NULL, &requests) || !measure(pool, &requests, &bytes) ||
        !SW_NEW(pool, offsets, requests.count)) {
        return sw_fail_memory(error);
    }
    if (bytes > SW_MAX_TFLITE_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the runtime's own plan takes %" PRIu64 " bytes (SW_MAX_TFLITE_BYTES)",
                       bytes);
    }
    for (size_t t = 0; t < requests.count; t++) {
        offsets[t] = (int32_t)requests.items[t].offset;
    }
    *out_offsets = offsets;
    return SW_OK;
}

bool sw_tflite_estimate_head(sw_pool *pool, const sw_tflite_model *model, const int32_t *offsets,
                             sw_tflite_kernels kernels, uint64_t *out_bytes) {
    request_list requests = {0};
    return list_tensors(pool, model, offsets, &requests) && list_scratch(pool, model, kernels, &requests) &&
           measure(pool, &requests, out_bytes);
}
