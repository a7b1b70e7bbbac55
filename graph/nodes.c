#include "graph/nodes.h"

#include "base/checked.h"

uint32_t sw_earliest_levels(const sw_lists *predecessors, const uint32_t *tasks, uint32_t *out_levels) {
    uint32_t depth = 0;
    for (uint32_t node = 0; node < predecessors->row_count; node++) {
        uint32_t level = 0;
        SW_EACH (earlier, sw_row(predecessors, node)) {
            level = SW_MAX(level, out_levels[earlier] + sw_node_height(tasks, earlier));
        }
        out_levels[node] = level;
        depth = SW_MAX(depth, level + sw_node_height(tasks, node));
    }
    return depth;
}
