/* The steps that fill a deployment, whose plans are already listed. */
#ifndef SW_SIZING_DEPLOYMENT_DEPLOYMENT_H
#define SW_SIZING_DEPLOYMENT_DEPLOYMENT_H

#include "base/pool.h"
#include "slotwise/deployment.h"

struct sw_deployment {
    sw_pool pool;
    sw_deployment_info info;
    sw_deployed_plan *plans; /* the info's */
};

/* Both answer false when memory runs out. */
SW_MUST_USE bool sw_list_allocations(sw_deployment *deployment, sw_pool *scratch);
SW_MUST_USE bool sw_list_workspaces(sw_deployment *deployment, sw_pool *scratch);

#endif
