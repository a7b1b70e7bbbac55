#include "text/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"

sw_gap_text sw_describe_gap(uint64_t heap_bytes, uint64_t lower_bound) {
    sw_gap_text gap = {"at its lower bound"};
    if (heap_bytes > lower_bound) {
        double percent = 100 * (double)(heap_bytes - lower_bound) / (double)SW_MAX(lower_bound, 1);
        (void)snprintf(gap.text, sizeof gap.text, "%s%.2f %% over its lower bound", percent < 0.01 ? "< " : "",
                       SW_MAX(percent, 0.01));
    }
    return gap;
}

sw_gap_text sw_describe_plan_gap(uint64_t heap_bytes, const sw_plan_info *plan) {
    static const char *const scopes[] = {
        [SW_MODE_TIGHT] = " for this order", [SW_MODE_BALANCED] = " for these levels", [SW_MODE_PARALLEL] = ""};
    if ((plan->flags & SW_PLAN_LIMIT_HEAP) != 0 && heap_bytes > plan->heap_lower_bound) {
        return (sw_gap_text){"within the heap that was given"}; /* which it spends on depth */
    }
    sw_gap_text gap = sw_describe_gap(heap_bytes, plan->heap_lower_bound);
    size_t length = strlen(gap.text);
    (void)snprintf(gap.text + length, sizeof gap.text - length, "%s", scopes[plan->mode]);
    return gap;
}

sw_type_text sw_describe_type(const char *dtype, const uint64_t *shape, uint32_t rank) {
    sw_type_text type;
    type.text[0] = '\0';
    if (dtype != NULL) {
        size_t length = (size_t)snprintf(type.text, sizeof type.text, "%.60s[", dtype);
        for (uint32_t i = 0; i < rank; i++) {
            length += (size_t)snprintf(type.text + length, sizeof type.text - length, "%s%" PRIu64, i > 0 ? "," : "",
                                       shape[i]);
        }
        memcpy(type.text + length, "]", 2);
    }
    return type;
}
