#include "devices/shared/tally.h"

#include <stdio.h>

void sw_tally_refusal(sw_registry_status *counts, const sw_executable *executable, sw_origin origin,
                      sw_refusal refusal) {
    sw_executable_report_refusal(executable, origin, refusal);
    counts->refused[refusal]++;
    counts->last_refusal = refusal;
    counts->refused_callable = (uint32_t)executable->id;
}

void sw_tally_failure(sw_registry_status *counts, const sw_executable *executable, sw_origin origin, uint32_t task,
                      const sw_error *failure) {
    const char *text = failure->message[0] != '\0' ? failure->message : sw_status_name(failure->status);
    sw_executable_report_failure(executable, origin, task, text);
    counts->failed++;
    counts->failed_callable = (uint32_t)executable->id;
    counts->failed_generation = executable->generation;
    counts->failed_task = task;
    counts->failure_status = failure->status;
    (void)snprintf(counts->failure_text, sizeof counts->failure_text, "%.*s", SW_FAILURE_TEXT_BYTES - 1, text);
}
