/* Whether the driver would take each task's grid and block. base/geometry.h has the rules. */
#include <strings.h>

#include "admission/arch.h"
#include "admission/judge.h"
#include "base/geometry.h"

enum { MOST_THREAD_REGISTERS = 255 };

/* False if the profile names no GPU's architecture or runtime. */
static bool find_limits(const sw_profile *device, sw_launch_limits *out_limits) {
    uint32_t sm = sw_arch_sm(device->arch);
    bool has_no_arch = device->arch[0] == '\0';
    if (sm != 0 || (has_no_arch && strcasecmp(device->runtimes, "cuda") == 0)) {
        *out_limits = sw_nvidia_launch_limits(sm != 0 ? sm : UINT32_MAX);
        return true;
    }
    if (sw_arch_is_amd(device->arch) || (has_no_arch && strcasecmp(device->runtimes, "rocm") == 0)) {
        *out_limits = sw_amd_launch_limits();
        return true;
    }
    *out_limits = (sw_launch_limits){0};
    return false;
}

static void note_unchecked(sw_judge *judge, const char *detail) {
    sw_judge_note(judge, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, SW_NO_AMOUNT, detail);
}

static void note_fault(sw_judge *judge, const sw_task *task, sw_candidate *candidate, sw_geometry_fault fault,
                       const char *message) {
    bool blocks = candidate != NULL && !sw_judge_is_blocked(judge, candidate);
    if (!blocks && !sw_judge_would_note(judge, SW_VERDICT_UNMET)) {
        return;
    }
    const char *cause = sw_judge_text(judge, "task \"%s\": %s", task->name, message);
    sw_judge_note(judge, SW_VERDICT_UNMET, sw_number(fault.required), sw_number(fault.allowed), cause);
    if (blocks) {
        sw_judge_block(judge, candidate, cause);
    }
}

/* The driver compiles PTX within its .maxnreg, or else so that a block at its launch bounds fits. Without either, or
 * with bounds that no block can reach, it may use as many registers as a thread can have. */
static void doubt_registers(sw_judge *judge, const sw_task *task, const sw_launch_bounds *bounds,
                            const sw_launch_limits *limits) {
    uint32_t most = MOST_THREAD_REGISTERS;
    if (bounds != NULL && bounds->max_registers != 0) {
        most = SW_MIN(most, bounds->max_registers);
    } else if (bounds != NULL &&
               (bounds->block[0] != 0 || (bounds->max_threads != 0 && bounds->max_threads <= limits->block_threads))) {
        return;
    }
    uint64_t threads = sw_launch_threads(task->geometry, bounds);
    if (sw_block_registers(threads, most) > limits->block_registers && sw_judge_would_doubt(judge)) {
        sw_judge_unproven(
            judge, SW_NO_AMOUNT, sw_number(limits->block_registers),
            sw_judge_text(judge,
                          "task \"%s\": the kernel does not state its registers, which may not fit %" PRIu64
                          " threads; give a cubin for the device, or launch bounds",
                          task->name, threads));
    }
}

static void check_task(sw_judge *judge, const sw_task *task, const sw_launch_limits *limits) {
    sw_candidate *candidate = judge->survey != NULL ? sw_survey_candidate(judge->survey, task->kernel) : NULL;
    const sw_code_kernel *kernel =
        candidate != NULL && candidate->standing >= SW_STANDING_OLD_DRIVER ? candidate->kernel : NULL;
    const sw_launch_bounds *bounds = kernel != NULL ? kernel->bounds : NULL;
    uint32_t registers = kernel != NULL && kernel->registers != SW_NONE ? kernel->registers : 0;
    /* The threads axis answers for a block that passes the profile's figure. */
    bool is_too_wide = sw_extent_product(task->geometry->block) > judge->device->block_threads;
    sw_launch_limits for_task = *limits;
    for_task.block_threads = is_too_wide ? 0 : limits->block_threads;
    sw_geometry_fault fault;
    sw_error cause;
    if (sw_check_geometry(task->geometry, bounds, registers, &for_task, &fault, &cause) != SW_OK) {
        note_fault(judge, task, candidate, fault, cause.message);
    } else if (is_too_wide) {
        note_unchecked(judge, "a block has too many threads");
        if (candidate != NULL && !sw_judge_is_blocked(judge, candidate)) {
            sw_judge_block(judge, candidate,
                           sw_judge_text(judge, "task \"%s\": its block has too many threads", task->name));
        }
    } else if (kernel == NULL) {
        note_unchecked(judge, candidate == NULL ? "within the device's limits, but no binary was given"
                                                : "a kernel has no image for the device");
    } else if (registers == 0 && limits->block_registers != 0) {
        doubt_registers(judge, task, bounds, limits);
    }
}

void sw_check_launch_geometry(sw_judge *judge) {
    sw_launch_limits limits;
    if (!find_limits(judge->device, &limits)) {
        note_unchecked(judge, "the profile's \"arch\" names no GPU");
    }
    for (sw_task_cursor at = {0}; sw_judge_next_task(judge, &at);) {
        if (at.task->geometry != NULL) {
            check_task(judge, at.task, &limits);
        } else if (sw_judge_would_note(judge, SW_VERDICT_UNCHECKED)) {
            note_unchecked(judge, sw_judge_text(judge, "task \"%s\" has no launch geometry", at.task->name));
        }
    }
    sw_judge_note(judge, SW_VERDICT_MET, SW_NO_AMOUNT, SW_NO_AMOUNT, "every task's grid and block suit its kernel");
}
