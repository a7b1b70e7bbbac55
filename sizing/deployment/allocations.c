/* Decides which of the graphs' external buffers share memory. Within one graph, none do. Between graphs, constants that
 * have an identity share by it, whatever their names, and all other buffers share by name. */
#include "base/checked.h"
#include "base/table.h"
#include "sizing/deployment/deployment.h"

/* The allocations that hold one constant: as many as one graph has buffers with its identity. */
typedef struct copies {
    uint32_t first;
    uint32_t last;
    uint32_t next_free; /* for graph `plan` */
    uint32_t plan;
} copies;

typedef struct sharing {
    sw_pool *pool;
    sw_pool *scratch;
    SW_VECTOR(sw_allocation) allocations;
    SW_VECTOR(uint32_t) next_copy; /* for each allocation */
    SW_VECTOR(copies) constants;
    sw_table by_identity; /* to `constants` */
    sw_table by_name;
} sharing;

/* These three answer the allocation's index, or SW_NONE when memory runs out. */

static uint32_t allocate(sharing *state, uint32_t plan, const sw_buffer *buffer) {
    sw_allocation allocation = {.buffer = buffer, .kind = buffer->kind, .plan = plan};
    bool added = state->allocations.count < SW_NONE && SW_PUSH(state->pool, &state->allocations, allocation) &&
                 SW_PUSH(state->scratch, &state->next_copy, SW_NONE);
    return added ? (uint32_t)state->allocations.count - 1 : SW_NONE;
}

static uint32_t share_by_identity(sharing *state, uint32_t plan, const sw_buffer *buffer) {
    uint32_t next = (uint32_t)state->constants.count;
    uint32_t index =
        sw_table_add(state->scratch, &state->by_identity, &buffer->identity, sizeof buffer->identity, next);
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(state->scratch, &state->constants, (copies){SW_NONE, SW_NONE, SW_NONE, plan}))) {
        return SW_NONE;
    }
    copies *held = &state->constants.items[index];
    uint32_t copy = held->plan == plan ? held->next_free : held->first;
    if (copy == SW_NONE) {
        copy = allocate(state, plan, buffer);
        if (copy == SW_NONE) {
            return SW_NONE;
        }
        *(held->last != SW_NONE ? &state->next_copy.items[held->last] : &held->first) = copy;
        held->last = copy;
    }
    held->plan = plan;
    held->next_free = state->next_copy.items[copy];
    return copy;
}

static uint32_t share_by_name(sharing *state, uint32_t plan, const sw_buffer *buffer) {
    const char *key = buffer->name;
    size_t key_bytes = strlen(key);
    if (buffer->kind == SW_BUFFER_FOLDED) {
        /* One that has another size in another graph has other values too. No name holds the NUL between the two. */
        char *sized = sw_pool_piece(state->scratch, key_bytes + 1 + sizeof buffer->bytes, 1);
        if (sized == NULL) {
            return SW_NONE;
        }
        memcpy(sized, key, key_bytes + 1);
        memcpy(sized + key_bytes + 1, &buffer->bytes, sizeof buffer->bytes);
        key = sized;
        key_bytes += 1 + sizeof buffer->bytes;
    }
    uint32_t next = (uint32_t)state->allocations.count;
    uint32_t index = sw_table_add(state->scratch, &state->by_name, key, key_bytes, next);
    return index == next ? allocate(state, plan, buffer) : index;
}

/* A name that has two kinds counts as the one that lasts longer. */
static int permanence(sw_buffer_kind kind) {
    static const int ranks[SW_BUFFER_PARAMETER + 1] = {
        [SW_BUFFER_OUTPUT] = 1, [SW_BUFFER_FOLDED] = 2, [SW_BUFFER_WEIGHT] = 3, [SW_BUFFER_STATE] = 4};
    return ranks[kind];
}

static bool add_plan(sharing *state, uint32_t plan, sw_deployed_plan *deployed) {
    const sw_graph *graph = sw_plan_graph(deployed->plan);
    const sw_graph_info *info = sw_graph_get_info(graph);
    uint32_t *served_by;
    if (!SW_NEW(state->pool, served_by, info->external_count)) {
        return false;
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        served_by[i] = (buffer->identity != 0 ? share_by_identity : share_by_name)(state, plan, buffer);
        if (served_by[i] == SW_NONE) {
            return false;
        }
        sw_allocation *allocation = &state->allocations.items[served_by[i]];
        allocation->bytes = SW_MAX(allocation->bytes, buffer->bytes);
        allocation->kind = permanence(buffer->kind) > permanence(allocation->kind) ? buffer->kind : allocation->kind;
    }
    deployed->allocations = served_by;
    return true;
}

bool sw_list_allocations(sw_deployment *deployment, sw_pool *scratch) {
    sharing state = {.pool = &deployment->pool, .scratch = scratch};
    for (uint32_t plan = 0; plan < deployment->info.plan_count; plan++) {
        if (!add_plan(&state, plan, &deployment->plans[plan])) {
            return false;
        }
    }
    deployment->info.allocations = state.allocations.items;
    deployment->info.allocation_count = (uint32_t)state.allocations.count;
    return true;
}
