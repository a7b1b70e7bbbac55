#include "admission/judge.h"
#include "base/options.h"

const char *sw_axis_name(sw_axis axis) {
    switch (axis) {
    case SW_AXIS_MEMORY:
        return "memory";
    case SW_AXIS_LARGEST_ALLOCATION:
        return "largest_allocation";
    case SW_AXIS_HOST_MEMORY:
        return "host_memory";
    case SW_AXIS_THREADS:
        return "threads";
    case SW_AXIS_ARCH:
        return "arch";
    case SW_AXIS_RUNTIME:
        return "runtime";
    case SW_AXIS_CODE:
        return "code";
    case SW_AXIS_SHARED_MEMORY:
        return "shared_memory";
    case SW_AXIS_PARAMETERS:
        return "parameters";
    case SW_AXIS_GEOMETRY:
        return "geometry";
    }
    return NULL;
}

typedef struct axis_rule {
    void (*check)(sw_judge *judge);
    bool needs_graph;
    bool needs_binary;
} axis_rule;

static axis_rule rule_of(sw_axis axis) {
    switch (axis) {
    case SW_AXIS_MEMORY:
        return (axis_rule){sw_check_memory, .needs_graph = true};
    case SW_AXIS_LARGEST_ALLOCATION:
        return (axis_rule){sw_check_largest_allocation, .needs_graph = true};
    case SW_AXIS_HOST_MEMORY:
        return (axis_rule){sw_check_host_memory, .needs_graph = true};
    case SW_AXIS_THREADS:
        return (axis_rule){sw_check_threads, .needs_graph = true};
    case SW_AXIS_ARCH:
        return (axis_rule){sw_check_arch, .needs_graph = true};
    case SW_AXIS_RUNTIME:
        return (axis_rule){sw_check_runtime};
    case SW_AXIS_CODE:
        return (axis_rule){sw_check_code, .needs_binary = true};
    case SW_AXIS_SHARED_MEMORY:
        return (axis_rule){sw_check_shared_memory};
    case SW_AXIS_PARAMETERS:
        return (axis_rule){sw_check_parameters, .needs_graph = true, .needs_binary = true};
    case SW_AXIS_GEOMETRY:
        return (axis_rule){sw_check_launch_geometry, .needs_graph = true};
    }
    __builtin_unreachable();
}

static void judge_axis(sw_judge *judge, sw_axis axis) {
    axis_rule rule = rule_of(axis);
    judge->finding = (sw_finding){axis, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, SW_NO_AMOUNT, NULL};
    if (rule.needs_binary && judge->survey == NULL) {
        judge->finding.detail = "no binary was given";
    } else if (!rule.needs_graph || judge->request->plan_count > 0) {
        rule.check(judge);
    }
    if (judge->finding.detail == NULL) {
        judge->finding.detail = "no graph was given";
    }
    sw_admission *result = judge->result;
    result->info.admitted &= !judge->finding.refuses;
    judge->out_of_memory |= !SW_PUSH(&result->pool, &result->findings, judge->finding);
}

static void summarise_survey(sw_judge *judge) {
    const sw_survey *survey = judge->survey;
    sw_admission_info *info = &judge->result->info;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        const sw_candidate *candidate = &survey->candidates.items[i];
        info->runnable_count += candidate->standing == SW_STANDING_LOADS && candidate->blocked == 0;
    }
    info->unlisted_count = survey->has_graphs ? 0 : survey->unlisted_count;
    info->gap_count = survey->gaps.count;
    const char **reasons;
    if (!SW_NEW(&judge->result->pool, reasons, survey->gaps.reason_count)) {
        judge->out_of_memory = true;
        return;
    }
    for (uint32_t i = 0; i < survey->gaps.reason_count; i++) {
        reasons[i] = sw_judge_text(judge, "%s", survey->gaps.reasons[i]);
    }
    info->reasons = reasons;
    info->reason_count = survey->gaps.reason_count;
}

static sw_status decide(sw_judge *judge, sw_admission **out_admission, sw_error *error) {
    sw_pool pool = sw_pool_make(judge->request->allocator);
    if (!SW_NEW(&pool, judge->result, 1)) {
        return sw_fail_memory(error);
    }
    sw_admission *result = judge->result;
    result->pool = pool;
    result->info.admitted = true;
    /* Findings point at its texts. */
    judge->device = sw_pool_copy(&result->pool, judge->request->device, sizeof *judge->device);
    judge->out_of_memory = judge->device == NULL;
    for (sw_axis axis = 0; sw_axis_name(axis) != NULL && !judge->out_of_memory; axis++) {
        judge_axis(judge, axis);
    }
    if (judge->survey != NULL) {
        summarise_survey(judge);
    }
    if (judge->out_of_memory) {
        sw_admission_release(result);
        return sw_fail_memory(error);
    }
    result->info.obstacle_count = (uint32_t)result->obstacles.count;
    *out_admission = result;
    return SW_OK;
}

static bool is_terminated(const char text[SW_PROFILE_TEXT_BYTES]) {
    return memchr(text, '\0', SW_PROFILE_TEXT_BYTES) != NULL;
}

static sw_status check_request(const sw_admission_request *request, sw_error *error) {
    const sw_profile *device = request->device;
    if (device == NULL || !is_terminated(device->name) || !is_terminated(device->arch) ||
        !is_terminated(device->runtimes)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "admission needs a device profile whose texts are terminated");
    }
    if ((request->flags & ~(uint32_t)(SW_ADMISSION_LIST_ALL | SW_ADMISSION_PROGRAM_MODE)) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_admission_request.flags has unknown bits");
    }
    if (request->code_path != NULL && request->code != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "give the binary as a file or in memory, not both");
    }
    if (request->plan_count == 0 && request->code_path == NULL && request->code == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "there is nothing to admit: give a graph, a binary or both");
    }
    for (size_t i = 0; i < request->plan_count; i++) {
        if (request->plans == NULL || request->plans[i] == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "plan %zu is NULL", i);
        }
    }
    return SW_OK;
}

sw_status sw_admit(const sw_admission_request *request, sw_admission **out_admission, sw_error *error) {
    sw_admission_request known;
    SW_TRY(SW_READ_STRUCT(sw_admission_request, request, &known, error));
    SW_TRY(check_request(&known, error));
    if (out_admission == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_admit needs a place for the result");
    }
    sw_judge judge = {.request = &known};
    if (known.plan_count > 0) {
        SW_TRY(sw_measure_footprint(&known, &judge.footprint, error));
    }
    if (known.code_path == NULL && known.code == NULL) {
        return decide(&judge, out_admission, error);
    }
    sw_survey survey;
    judge.survey = &survey;
    sw_status status = sw_survey_binary(&survey, &known, error);
    if (status == SW_OK) {
        status = decide(&judge, out_admission, error);
    }
    sw_binary_close(&survey.binary);
    return status;
}

void sw_admission_release(sw_admission *admission) {
    if (admission != NULL) {
        sw_pool_release(&admission->pool);
    }
}

const sw_admission_info *sw_admission_get_info(const sw_admission *admission) {
    return &admission->info;
}

const sw_finding *sw_admission_finding(const sw_admission *admission, sw_axis axis) {
    return (size_t)axis < admission->findings.count ? &admission->findings.items[axis] : NULL;
}

const sw_obstacle *sw_admission_obstacle(const sw_admission *admission, uint32_t index) {
    return index < admission->obstacles.count ? &admission->obstacles.items[index] : NULL;
}
