/* Decides which of the graphs' external buffers share memory. Within one graph, none do. Between graphs, constants that
 * have a key share by it, whatever their names, and all other buffers share by name. */
#include "base/checked.h"
#include "base/table.h"
#include "graph/constant.h"
#include "sizing/deployment/deployment.h"

/* The allocations that hold one constant: as many as one graph has buffers with its key. */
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
    sw_table by_key; /* to `constants` */
    sw_table by_name;
    sw_table state_names;
} sharing;

/* These three answer the allocation's index, or SW_NONE when memory runs out. */

static uint32_t allocate(sharing *state, uint32_t plan, const sw_buffer *buffer) {
    sw_allocation allocation = {.buffer = buffer, .kind = buffer->kind, .plan = plan};
    bool added = state->allocations.count < SW_NONE && SW_PUSH(state->pool, &state->allocations, allocation) &&
                 SW_PUSH(state->scratch, &state->next_copy, SW_NONE);
    return added ? (uint32_t)state->allocations.count - 1 : SW_NONE;
}

static uint32_t share_by_key(sharing *state, uint32_t plan, const sw_buffer *buffer) {
    uint32_t next = (uint32_t)state->constants.count;
    uint32_t index = sw_table_add_number(state->scratch, &state->by_key, sw_constant_key(buffer), next);
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(state->scratch, &state->constants, (copies){SW_NONE, SW_NONE, SW_NONE, plan}))) {
        return SW_NONE;
    }
    copies *held = &state->constants.items[index];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table gives no index past the vector */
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
    uint32_t next = (uint32_t)state->allocations.count;
    uint32_t index = sw_table_add_name(state->scratch, &state->by_name, buffer->name, next);
    return index == next ? allocate(state, plan, buffer) : index;
}

/* A name that has two kinds counts as the one that lasts longer. */
static int permanence(sw_buffer_kind kind) {
    static const int ranks[SW_BUFFER_PARAMETER + 1] = {
        [SW_BUFFER_OUTPUT] = 1, [SW_BUFFER_WEIGHT] = 2, [SW_BUFFER_STATE] = 3};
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
        /* What one graph only reads, another may update as its state. */
        bool by_name =
            sw_constant_key(buffer) == 0 ||
            (buffer->kind == SW_BUFFER_WEIGHT && sw_table_find_name(&state->state_names, buffer->name) != SW_NONE);
        served_by[i] = (by_name ? share_by_name : share_by_key)(state, plan, buffer);
        if (served_by[i] == SW_NONE) {
            return false;
        }
        sw_allocation *allocation = &state->allocations.items[served_by[i]];
        allocation->bytes = SW_MAX(allocation->bytes, buffer->bytes);
        if (permanence(buffer->kind) > permanence(allocation->kind)) {
            *allocation = (sw_allocation){buffer, allocation->bytes, buffer->kind, plan};
        }
    }
    deployed->allocations = served_by;
    return true;
}

static bool list_state_names(sharing *state, const sw_deployment_info *deployment) {
    for (uint32_t plan = 0; plan < deployment->plan_count; plan++) {
        const sw_graph *graph = sw_plan_graph(deployment->plans[plan].plan);
        const sw_graph_info *info = sw_graph_get_info(graph);
        for (uint32_t i = 0; i < info->external_count; i++) {
            const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
            if (buffer->kind == SW_BUFFER_STATE &&
                sw_table_add_name(state->scratch, &state->state_names, buffer->name, 0) == SW_NONE) {
                return false;
            }
        }
    }
    return true;
}

bool sw_list_allocations(sw_deployment *deployment, sw_pool *scratch) {
    sharing state = {.pool = &deployment->pool, .scratch = scratch};
    if (!list_state_names(&state, &deployment->info)) {
        return false;
    }
    for (uint32_t plan = 0; plan < deployment->info.plan_count; plan++) {
        if (!add_plan(&state, plan, &deployment->plans[plan])) {
            return false;
        }
    }
    deployment->info.allocations = state.allocations.items;
    deployment->info.allocation_count = (uint32_t)state.allocations.count;
    return true;
}
