/* Whether the kernels have images that the device and its driver load. With graphs every kernel they name must have
 * one; without, any one kernel will do, and the others are listed. */
#include "admission/arch.h"
#include "admission/judge.h"
#include "base/suggest.h"

enum { MOST_SUGGESTIONS = 8, MOST_NAMED = 8 };

static size_t count_standing(const sw_survey *survey, sw_standing lowest, sw_standing highest) {
    size_t count = 0;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        sw_standing standing = survey->candidates.items[i].standing;
        count += standing >= lowest && standing <= highest;
    }
    return count;
}

static const char *driver_text(sw_judge *judge, uint32_t version) {
    return sw_judge_text(judge, "cuda %" PRIu32 ".%" PRIu32, version / 1000, version % 1000 / 10);
}

void sw_check_driver(sw_judge *judge) {
    sw_survey *survey = judge->survey;
    uint32_t oldest = UINT32_MAX, newest = 0;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        sw_candidate *candidate = &survey->candidates.items[i];
        if (candidate->standing < SW_STANDING_OLD_DRIVER) {
            continue;
        }
        uint32_t needed = candidate->object->driver_version;
        oldest = SW_MIN(oldest, needed);
        newest = SW_MAX(newest, needed);
        if (candidate->standing == SW_STANDING_OLD_DRIVER) {
            sw_judge_block(judge, candidate, sw_judge_text(judge, "needs a driver for %s", driver_text(judge, needed)));
        }
    }
    if (newest == 0) {
        return;
    }
    uint32_t offered = judge->device->driver_version;
    uint32_t required = survey->has_graphs || offered == 0 || newest <= offered ? newest : oldest;
    sw_amount needed = sw_words(required != 0 ? driver_text(judge, required) : "any");
    if (offered == 0) {
        sw_judge_note(judge, SW_VERDICT_UNCHECKED, needed, sw_words(judge->device->runtimes),
                      "the profile does not give \"driver_version\"");
    } else {
        sw_judge_note(judge, required <= offered ? SW_VERDICT_MET : SW_VERDICT_UNMET, needed,
                      sw_words(driver_text(judge, offered)), "the driver that the code needs");
    }
}

/* A name is most often missed because the binary has it mangled. */
static const char *suggest_kernel(sw_judge *judge, const char *name) {
    const sw_survey *survey = judge->survey;
    const char *mangled = sw_judge_text(judge, "%zu%s", strlen(name), name);
    sw_near_name suggestion = {.typed = name};
    for (size_t i = 0; i < survey->candidates.count; i++) {
        const sw_candidate *other = &survey->candidates.items[i];
        if (other->standing == SW_STANDING_ABSENT) {
            continue;
        }
        if (strncmp(other->name, "_Z", 2) == 0 && strstr(other->name, mangled) != NULL) {
            return sw_judge_text(judge, "; did you mean \"%s\"?", other->name);
        }
        sw_near_name_offer(&suggestion, other->name);
    }
    return sw_judge_text(judge, "%s", sw_near_name_text(&suggestion));
}

static void list_kernels_without_image(sw_judge *judge) {
    sw_survey *survey = judge->survey;
    const char *where = survey->gaps.count > 0 ? "what could be read"
                        : survey->left_packed  ? "the code for this device"
                                               : "the binary";
    size_t absent = 0;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        sw_candidate *candidate = &survey->candidates.items[i];
        if (candidate->standing == SW_STANDING_OTHER_ARCH) {
            sw_judge_block(judge, candidate, sw_judge_text(judge, "built for %s", candidate->archs));
        } else if (candidate->standing == SW_STANDING_ABSENT) {
            const char *hint = absent++ < MOST_SUGGESTIONS ? suggest_kernel(judge, candidate->name) : "";
            sw_judge_block(judge, candidate, sw_judge_text(judge, "not found in %s%s", where, hint));
        }
    }
}

/* What the binary has, said of the whole or, if a graph's kernel lacks an image, of that kernel. */
static const char *offered_code(sw_judge *judge, const sw_candidate *lacking) {
    if (lacking != NULL && lacking->archs != NULL) {
        return sw_judge_text(judge, "%s", lacking->archs);
    }
    const char *const *archs;
    uint32_t count;
    if (!sw_binary_archs(&judge->survey->binary, true, &archs, &count)) {
        return sw_judge_keep(judge, NULL);
    }
    if (count == 0) {
        return "no kernels";
    }
    return sw_judge_text(judge, "%s%s", lacking != NULL ? "other kernels for " : "",
                         sw_judge_join(judge, archs, count));
}

static void name_lacking_kernels(sw_judge *judge, const char *arch, sw_amount *out_required, sw_amount *out_offered) {
    const sw_survey *survey = judge->survey;
    const sw_candidate *first = NULL;
    const char *names[MOST_NAMED];
    size_t count = 0;
    for (size_t i = 0; i < survey->wanted_count; i++) {
        const sw_candidate *candidate = &survey->candidates.items[i];
        if (candidate->standing <= SW_STANDING_OTHER_ARCH) {
            first = first != NULL ? first : candidate;
            names[SW_MIN(count, MOST_NAMED - 1)] = count < MOST_NAMED ? candidate->name : "others";
            count++;
        }
    }
    *out_required =
        sw_words(sw_judge_text(judge, "%s for %s", sw_judge_join(judge, names, SW_MIN(count, MOST_NAMED)), arch));
    *out_offered = sw_words(offered_code(judge, first));
}

/* Why the kernels that might load cannot be shown to; NULL if they can, or if enough others do. */
static const char *doubt_of_images(sw_judge *judge) {
    const sw_survey *survey = judge->survey;
    const char *arch = judge->device->arch;
    if (!survey->has_graphs && count_standing(survey, SW_STANDING_LOADS, SW_STANDING_LOADS) > 0) {
        return NULL;
    }
    if (count_standing(survey, SW_STANDING_DAMAGED, SW_STANDING_DAMAGED) > 0) {
        return "the code that holds a kernel is damaged; give a whole binary";
    }
    if (count_standing(survey, SW_STANDING_UNSURE, SW_STANDING_UNSURE) == 0) {
        return NULL;
    }
    if (arch[0] == '\0') {
        return sw_judge_ask_profile(judge, "arch");
    }
    return sw_judge_text(judge, "this code is not known to run there; %sgive code built for %s",
                         sw_arch_is_amd(arch) ? "state the features in the profile's \"arch\", or " : "", arch);
}

void sw_check_code(sw_judge *judge) {
    const sw_survey *survey = judge->survey;
    const char *arch = judge->device->arch[0] != '\0' ? judge->device->arch : "the device";
    size_t lacking = count_standing(survey, SW_STANDING_ABSENT, SW_STANDING_OTHER_ARCH);
    size_t built = survey->wanted_count - lacking - count_standing(survey, SW_STANDING_DAMAGED, SW_STANDING_UNSURE);
    list_kernels_without_image(judge);

    sw_amount required = sw_words(judge->device->arch), offered;
    if (survey->has_graphs && lacking > 0) {
        name_lacking_kernels(judge, arch, &required, &offered);
    } else {
        offered = sw_words(offered_code(judge, NULL));
    }
    bool is_short = survey->has_graphs ? lacking > 0 : lacking == survey->wanted_count;
    const char *doubt =
        !is_short ? doubt_of_images(judge)
        : survey->gaps.count > 0
            ? sw_judge_text(judge, "part of the binary could not be read; give whole, linked code for %s", arch)
            : NULL;
    if (doubt != NULL) {
        sw_judge_unproven(judge, required, offered, doubt);
        return;
    }
    const char *detail = sw_judge_text(judge, "%zu of %zu kernels%s have an image for %s", built, survey->wanted_count,
                                       !survey->has_graphs && survey->unlisted_count > 0 ? " seen" : "", arch);
    sw_judge_note(judge, is_short ? SW_VERDICT_UNMET : SW_VERDICT_MET, required, offered,
                  survey->wanted_count > 0 ? detail : "");
}
