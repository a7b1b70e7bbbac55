/* Picks the schedule in which an unsafe plan does its damage, which a shuffle might take long to hit on. */
#include "devices/witness/script.h"
#include "slotwise/regions.h"

/* Who writes a cell next, seen from a sweep that runs backwards. Positions are stored + 1. */
typedef struct next_writers {
    uint32_t storage;
    uint32_t own;     /* the first write of that storage */
    uint32_t foreign; /* the first after it of any other */
} next_writers;

typedef struct search {
    sw_cells cells;
    sw_regions regions;
    const uint32_t *order;
    next_writers *next;
    uint32_t *nodes;     /* by position */
    uint32_t *waits_for; /* by node: the held task + 1, if it must wait for that one */
    uint32_t held;
    uint32_t explored; /* the edges from before this node have been followed */
} search;

static bool waits_for_held(search *find, uint32_t position) {
    for (; find->explored < find->nodes[position]; find->explored++) {
        if (find->waits_for[find->explored] == find->held + 1) {
            sw_region_node node;
            sw_regions_node(&find->regions, find->explored, &node);
            for (uint32_t i = 0; i < node.successor_count; i++) {
                find->waits_for[node.successors[i]] = find->held + 1;
            }
        }
    }
    return find->waits_for[find->nodes[position]] == find->held + 1;
}

/* The position of a later task that writes over this argument of the held one without waiting for it, or SW_NONE. */
static uint32_t find_intruder(search *find, const sw_task *task, const sw_arg *arg) {
    sw_cell_run span = sw_cells_within(&find->cells, arg->index, arg->offset, arg->bytes);
    uint32_t storage = find->cells.placements[arg->index].storage;
    bool writes = sw_cells_writes(&find->cells, task, arg);
    for (next_writers *next = find->next + span.first; next < find->next + span.end; next++) {
        uint32_t foreign = next->storage == storage ? next->foreign : next->own;
        if (foreign != 0 && !waits_for_held(find, foreign - 1)) {
            return foreign - 1;
        }
        if (writes) {
            *next = (next_writers){storage, find->held + 1, foreign};
        }
    }
    return SW_NONE;
}

static uint32_t find_race(search *find) {
    for (find->held = find->regions.task_count; find->held-- > 0;) {
        const sw_task *task = sw_graph_task(find->cells.graph, find->order[find->held]);
        find->explored = find->nodes[find->held];
        find->waits_for[find->explored] = find->held + 1;
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            bool in_heap = sw_arg_is_buffer(arg->kind) && find->cells.spaces[arg->index] == SW_HEAP_SPACE;
            uint32_t intruder = in_heap ? find_intruder(find, task, arg) : SW_NONE;
            if (intruder != SW_NONE) {
                return intruder;
            }
        }
    }
    return SW_NONE;
}

static bool find_nodes(sw_pool *pool, search *find) {
    uint32_t count = sw_regions_node_count(&find->regions);
    for (uint32_t index = 0; index < count; index++) {
        sw_region_node node;
        sw_regions_node(&find->regions, index, &node);
        if (node.position != SW_NONE) {
            find->nodes[node.position] = index;
        }
    }
    return SW_NEW(pool, find->waits_for, count);
}

/* Leaves `*out_order` NULL if there is no race. */
static sw_status worst_order(sw_pool *pool, const sw_plan *plan, const sw_sizes *sizes, const uint32_t **out_order,
                             sw_error *error) {
    search find = {.order = sw_plan_get_info(plan)->order};
    SW_TRY(sw_cells_make(pool, plan, &find.cells, error));
    uint32_t task_count = find.cells.info->task_count;
    uint8_t *image;
    uint8_t *definitions;
    uint32_t *order;
    if (!SW_NEW(pool, image, sizes->image_bytes) || !SW_NEW(pool, definitions, sizes->definition_bytes) ||
        !SW_NEW(pool, find.next, find.cells.cuts.count) || !SW_NEW(pool, find.nodes, task_count) ||
        !SW_NEW(pool, order, task_count)) {
        return sw_fail_memory(error);
    }
    SW_TRY(sw_plan_write_regions(plan, image, sizes->image_bytes, definitions, sizes->definition_bytes, error));
    SW_TRY(sw_regions_open(image, sizes->image_bytes, definitions, sizes->definition_bytes, &find.regions, error));
    SW_TRY(find_nodes(pool, &find) ? SW_OK : sw_fail_memory(error));
    uint32_t intruder = find_race(&find);
    *out_order = intruder != SW_NONE ? order : NULL;
    for (int late = 0; late < 2 && intruder != SW_NONE; late++) {
        for (uint32_t position = 0; position < task_count; position++) {
            if ((position > intruder || find.waits_for[find.nodes[position]] == find.held + 1) == late) {
                *order++ = find.order[position];
            }
        }
    }
    return SW_OK;
}

static sw_status serialise(sw_pool *pool, const sw_plan *plan, bool worst, sw_plan **out_plan, sw_error *error) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    uint32_t task_count = sw_graph_get_info(sw_plan_graph(plan))->task_count;
    sw_sizes sizes;
    SW_TRY(sw_plan_sizes(plan, &sizes));
    const uint32_t *order = info->order;
    SW_TRY(worst ? worst_order(pool, plan, &sizes, &order, error) : SW_OK);
    if (order == NULL || task_count == 0) {
        return SW_OK;
    }
    sw_edge *edges;
    if (!SW_NEW(pool, edges, task_count - 1)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 1; i < task_count; i++) {
        edges[i - 1] = (sw_edge){order[i - 1], order[i]};
    }
    sw_plan_options options = {.struct_size = sizeof options,
                               .alias = info->alias,
                               .alignment = info->alignment,
                               .flags = SW_PLAN_UNVERIFIED | (info->flags & SW_PLAN_REORDER),
                               .allocator = &pool->allocator};
    sw_proposal proposal = {sizeof proposal, task_count - 1, edges, order, info->placements, sizes.heap_bytes};
    return sw_plan_adopt(sw_plan_graph(plan), &options, &proposal, out_plan, error);
}

sw_status sw_script_serialise(const sw_plan *plan, bool worst, const sw_allocator *allocator, sw_plan **out_plan,
                              sw_error *error) {
    sw_pool pool = sw_pool_make(allocator);
    *out_plan = NULL;
    sw_status status = serialise(&pool, plan, worst, out_plan, error);
    sw_pool_release(&pool);
    return status;
}
