/* For a device that keeps a slot's registry in host memory: tells the owner of a run that went wrong, and counts it. */
#ifndef SW_DEVICES_SHARED_TALLY_H
#define SW_DEVICES_SHARED_TALLY_H

#include "abi/registry.h"
#include "slotwise/backend.h"

void sw_tally_refusal(sw_registry_status *counts, const sw_executable *executable, sw_origin origin,
                      sw_refusal refusal);

/* `task` is an sw_region_task's id, or SW_NONE if it is not known. */
void sw_tally_failure(sw_registry_status *counts, const sw_executable *executable, sw_origin origin, uint32_t task,
                      const sw_error *failure);

#endif
