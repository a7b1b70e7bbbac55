/* A check's life. */
#include "workload/golden/golden.h"

#include "base/options.h"
#include "slotwise/sim.h"
#include "workload/workload.h"

#define DEFAULT_RTOL 1e-3
#define DEFAULT_ATOL 1e-4

static sw_status check_request(const sw_golden_request *request, sw_error *error) {
    if ((request->flags & ~(uint32_t)(SW_GOLDEN_HAS_RTOL | SW_GOLDEN_HAS_ATOL | SW_GOLDEN_RECORD |
                                      SW_GOLDEN_SHARE_HEAP | SW_GOLDEN_NO_DEFAULT_STATE)) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_golden_request.flags has unknown bits");
    }
    if (request->folder == NULL || (request->plan != NULL) < (request->kernels != NULL) + (request->device != NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "a check needs a folder, and either a library of kernels or a device goes with a plan");
    }
    if (request->plan == NULL && (request->flags & SW_GOLDEN_RECORD) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "only a plan's outputs can be recorded");
    }
    if (!(request->rtol >= 0 && request->atol >= 0)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a tolerance must be 0 or more");
    }
    return SW_OK;
}

static bool keep_text(sw_golden *golden, const char **text) {
    return *text == NULL || (*text = sw_pool_format(&golden->pool, "%s", *text)) != NULL;
}

static sw_status fill(sw_golden *golden, sw_error *error) {
    sw_golden_request *request = &golden->request;
    SW_TRY(SW_READ_STRUCT(sw_plan_options, request->planning, &golden->planning, error));
    golden->planning.struct_size = sizeof golden->planning;
    golden->planning.allocator = request->allocator = &golden->pool.allocator;
    golden->untyped_as_floats = (request->flags & (SW_GOLDEN_HAS_RTOL | SW_GOLDEN_HAS_ATOL)) != 0;
    request->rtol = (request->flags & SW_GOLDEN_HAS_RTOL) != 0 ? request->rtol : DEFAULT_RTOL;
    request->atol = (request->flags & SW_GOLDEN_HAS_ATOL) != 0 ? request->atol : DEFAULT_ATOL;
    if (!keep_text(golden, &request->folder) || !keep_text(golden, &request->kernels) ||
        !keep_text(golden, &request->plan_path)) {
        return sw_fail_memory(error);
    }
    SW_TRY(sw_state_pairs_copy(&golden->pool, &request->state, request->state_count, error));
    if (request->device != NULL) {
        sw_device_retain(golden->device = request->device);
        return SW_OK;
    }
    const sw_sim_options options = {
        .struct_size = sizeof options, .seed = request->seed, .allocator = request->allocator};
    return sw_sim_create(&options, &golden->device, error);
}

sw_status sw_golden_create(const sw_golden_request *request, sw_golden **out_golden, sw_error *error) {
    sw_golden_request known;
    SW_TRY(SW_READ_STRUCT(sw_golden_request, request, &known, error));
    SW_TRY(check_request(&known, error));
    sw_pool pool = sw_pool_make(known.allocator);
    sw_golden *golden;
    if (!SW_NEW(&pool, golden, 1)) {
        return sw_fail_memory(error);
    }
    *golden = (sw_golden){.pool = pool, .request = known};
    if (known.plan != NULL) {
        sw_plan_retain(known.plan);
    }
    sw_status status = fill(golden, error);
    if (status != SW_OK) {
        sw_golden_destroy(golden);
        return status;
    }
    *out_golden = golden;
    return SW_OK;
}

void sw_golden_destroy(sw_golden *golden) {
    if (golden != NULL) {
        sw_device_release(golden->device);
        sw_plan_release(golden->request.plan);
        sw_pool_release(&golden->pool);
    }
}

sw_status sw_golden_run(sw_golden *golden, sw_error *error) {
    if (golden == NULL || golden->started) {
        return sw_fail(error, SW_INVALID_STATE, "the check is NULL, or has already run");
    }
    golden->started = true;
    /* A kernel's failure is worded here, and the caller may have given no place for that. */
    sw_error own = {0};
    sw_status status =
        golden->request.plan != NULL ? sw_golden_check_library(golden, &own) : sw_golden_check_model(golden, &own);
    golden->finished = status == SW_OK;
    return status == SW_OK ? SW_OK : sw_fail(error, status, "%s", own.message);
}

const sw_golden_info *sw_golden_get_info(sw_golden *golden) {
    golden->info.passed = golden->finished && sw_golden_all_match(golden);
    golden->info.outputs = golden->outputs.items;
    golden->info.output_count = golden->outputs.count;
    return &golden->info;
}
