#include "cli/describe.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"

bool cli_is_in_heap(const cli_plan *plan, uint32_t buffer) {
    const sw_placement *placement = &sw_plan_get_info(plan->plan)->placements[buffer];
    const sw_buffer *storage = sw_graph_buffer(plan->graph, placement->storage);
    return storage->kind == SW_BUFFER_TEMP &&
           (placement->upper > 0 || storage->bytes == 0 || (storage->flags & SW_BUFFER_PINNED) != 0);
}

cli_gap cli_describe_gap(uint64_t heap_bytes, uint64_t lower_bound) {
    cli_gap gap = {"at its lower bound"};
    if (heap_bytes > lower_bound) {
        double percent = 100 * (double)(heap_bytes - lower_bound) / (double)SW_MAX(lower_bound, 1);
        (void)snprintf(gap.text, sizeof gap.text, "%s%.2f %% over its lower bound", percent < 0.01 ? "< " : "",
                       SW_MAX(percent, 0.01));
    }
    return gap;
}

cli_type cli_describe_type(const sw_buffer *buffer) {
    cli_type type;
    type.text[0] = '\0';
    if (buffer->dtype != NULL) {
        size_t length = (size_t)snprintf(type.text, sizeof type.text, "%.60s[", buffer->dtype);
        for (uint32_t i = 0; i < buffer->rank; i++) {
            length += (size_t)snprintf(type.text + length, sizeof type.text - length, "%s%" PRIu64, i > 0 ? "," : "",
                                       buffer->shape[i]);
        }
        memcpy(type.text + length, "]", 2);
    }
    return type;
}
