/* Whether a block's static and dynamic shared memory fit the device. */
#include "admission/arch.h"
#include "admission/judge.h"

enum { FIRST_SM_WITH_RESERVE = 90, RESERVED_SHARED_BYTES = 1024 };
/* Every GPU of its vendor gives a block this much. */
enum { NVIDIA_PLAIN_SHARED_BYTES = 48 << 10, AMD_PLAIN_SHARED_BYTES = 64 << 10 };

#define SHARED_KEY "max_shared_bytes_per_block"

static bool has_image(const sw_candidate *candidate) {
    return candidate != NULL && candidate->standing >= SW_STANDING_OLD_DRIVER;
}

/* What the profile gives a block, or else what every device of its architecture does. */
static uint64_t assured_shared_bytes(const sw_profile *device) {
    if (device->shared_bytes != SW_UNKNOWN) {
        return device->shared_bytes;
    }
    return sw_arch_is_amd(device->arch) ? AMD_PLAIN_SHARED_BYTES : NVIDIA_PLAIN_SHARED_BYTES;
}

/* Of the image that the device would load, or SW_UNKNOWN. A device's limit leaves out what the driver reserves. */
static uint64_t static_shared_bytes(const sw_candidate *candidate) {
    if (!has_image(candidate) || candidate->object->kind == SW_CODE_PTX || candidate->kernel->shared_bytes == SW_NONE) {
        return SW_UNKNOWN;
    }
    uint32_t bytes = candidate->kernel->shared_bytes;
    bool includes_reserve =
        sw_arch_sm(candidate->object->arch) >= FIRST_SM_WITH_RESERVE && bytes >= RESERVED_SHARED_BYTES;
    return includes_reserve ? bytes - RESERVED_SHARED_BYTES : bytes;
}

static void block_if_too_large(sw_judge *judge, sw_candidate *candidate, uint64_t bytes) {
    if (candidate != NULL && bytes > judge->device->shared_bytes && !sw_judge_is_blocked(judge, candidate)) {
        sw_judge_block(judge, candidate, sw_judge_text(judge, "needs %" PRIu64 " bytes of shared memory", bytes));
    }
}

static void note_unknown_static(sw_judge *judge, const sw_candidate *candidate) {
    const char *detail = candidate == NULL                              ? "no binary was given"
                         : candidate->standing < SW_STANDING_OLD_DRIVER ? "a kernel has no image for the device"
                                                                        : "PTX does not state its static shared memory";
    sw_judge_note(judge, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, sw_number(judge->device->shared_bytes), detail);
}

/* A kernel that does not state its static bytes is shown to fit only if the most that they can be fits. */
static void doubt_unknown_static(sw_judge *judge, const sw_candidate *candidate, const sw_task *task,
                                 uint64_t dynamic) {
    const sw_profile *device = judge->device;
    if (candidate->kernel->shared_bytes + dynamic <= assured_shared_bytes(device) || !sw_judge_would_doubt(judge)) {
        return;
    }
    const char *detail =
        device->shared_bytes == SW_UNKNOWN
            ? sw_judge_ask_profile(judge, SHARED_KEY)
            : sw_judge_text(judge,
                            "the static bytes of task \"%s\" are not stated, and may not fit; give machine code for %s",
                            task->name, device->arch[0] != '\0' ? device->arch : "the device");
    sw_judge_unproven(judge, sw_number(dynamic), sw_number(device->shared_bytes), detail);
}

static void compare_shared(sw_judge *judge, uint64_t bytes, const char *detail) {
    sw_judge_compare(judge, bytes, judge->device->shared_bytes, detail, SHARED_KEY,
                     judge->survey != NULL && bytes > assured_shared_bytes(judge->device));
}

static void check_shared_of_tasks(sw_judge *judge) {
    const sw_task *largest = NULL;
    uint64_t most = 0, most_dynamic = 0;
    for (sw_task_cursor at = {0}; sw_judge_next_task(judge, &at);) {
        sw_candidate *candidate = judge->survey != NULL ? sw_survey_candidate(judge->survey, at.task->kernel) : NULL;
        uint64_t fixed = static_shared_bytes(candidate);
        uint64_t dynamic = at.task->geometry != NULL ? at.task->geometry->shared_bytes : 0;
        if (fixed == SW_UNKNOWN) {
            note_unknown_static(judge, candidate);
            if (has_image(candidate)) {
                doubt_unknown_static(judge, candidate, at.task, dynamic);
            }
            fixed = 0;
        }
        block_if_too_large(judge, candidate, fixed + dynamic);
        if (fixed + dynamic > most) {
            largest = at.task;
            most = fixed + dynamic;
            most_dynamic = dynamic;
        }
    }
    const char *detail = largest == NULL
                             ? ""
                             : sw_judge_text(judge, "task \"%s\": %" PRIu64 " static and %" PRIu64 " dynamic",
                                             largest->name, most - most_dynamic, most_dynamic);
    compare_shared(judge, most, detail);
}

/* Without a graph, one kernel that fits is enough, but it must be among those that come nearest to loading. */
static void check_shared_of_kernels(sw_judge *judge) {
    sw_survey *survey = judge->survey;
    uint64_t offered = judge->device->shared_bytes;
    uint64_t least = SW_UNKNOWN, most_that_fits = 0;
    const sw_candidate *unknown = NULL;
    sw_standing best = SW_STANDING_OLD_DRIVER;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        best = SW_MAX(best, survey->candidates.items[i].standing);
    }
    for (size_t i = 0; i < survey->wanted_count; i++) {
        sw_candidate *candidate = &survey->candidates.items[i];
        uint64_t bytes = static_shared_bytes(candidate);
        if (bytes == SW_UNKNOWN) {
            unknown = candidate->standing == best ? candidate : unknown;
            continue;
        }
        block_if_too_large(judge, candidate, bytes);
        if (candidate->standing == best) {
            least = SW_MIN(least, bytes);
            most_that_fits =
                bytes <= assured_shared_bytes(judge->device) ? SW_MAX(most_that_fits, bytes) : most_that_fits;
        }
    }
    if (unknown != NULL) {
        note_unknown_static(judge, unknown);
    } else if (least == SW_UNKNOWN) {
        sw_judge_note(judge, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, sw_number(offered), "no kernel suits the device");
    } else {
        compare_shared(judge, SW_MAX(least, most_that_fits), "static only");
    }
}

void sw_check_shared_memory(sw_judge *judge) {
    (judge->request->plan_count > 0 ? check_shared_of_tasks : check_shared_of_kernels)(judge);
}
