/* The built-in device profiles. tests/admission/fixtures/devices.tsv gives the source of each figure. */
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "base/suggest.h"
#include "slotwise/profile.h"

enum { BLOCK_THREADS = 1024 /* on every card here */ };

typedef struct card {
    const char *name;
    const char *runtime;
    const char *arch;
    uint64_t memory_bytes; /* the total that the driver reports */
    uint64_t shared_bytes;
} card;

static const card cards[] = {
    {"t4", "cuda", "sm_75", 15655239680, 65536},
    {"v100-16gb", "cuda", "sm_70", 16913530880, 98304},
    {"a10", "cuda", "sm_86", 23606591488, 101376},
    {"a100-40gb", "cuda", "sm_80", 42284875776, 166912},
    {"a100-80gb", "cuda", "sm_80", 85100068864, 166912},
    {"l4", "cuda", "sm_89", 23659020288, 101376},
    {"l40s", "cuda", "sm_89", 47803531264, 101376},
    {"rtx3090", "cuda", "sm_86", 25437405184, 101376},
    {"rtx4090", "cuda", "sm_89", 25250758656, 101376},
    {"rtx5090", "cuda", "sm_120", 33661386752, 101376},
    {"h100", "cuda", "sm_90", 85017493504, 232448},
    {"h200", "cuda", "sm_90", 150109945856, 232448},
    {"b200", "cuda", "sm_100", 191502876672, 232448},
    {"jetson-agx-orin-64gb", "cuda", "sm_87", 65893564416, 166912},
    {"mi250x", "rocm", "gfx90a:sramecc+:xnack-", 68702699520, 65536},
    {"mi300x", "rocm", "gfx942:sramecc+:xnack-", 206141652992, 65536},
};

bool sw_profile_builtin(uint32_t index, sw_profile *out_profile) {
    if (index >= SW_COUNT_OF(cards)) {
        return false;
    }
    sw_profile profile = sw_profile_unknown();
    (void)snprintf(profile.name, sizeof profile.name, "%s", cards[index].name);
    (void)snprintf(profile.arch, sizeof profile.arch, "%s", cards[index].arch);
    (void)snprintf(profile.runtimes, sizeof profile.runtimes, "%s", cards[index].runtime);
    profile.memory_bytes = cards[index].memory_bytes;
    profile.shared_bytes = cards[index].shared_bytes;
    profile.block_threads = BLOCK_THREADS;
    *out_profile = profile;
    return true;
}

sw_status sw_profile_find(const char *name, sw_profile *out_profile, sw_error *error) {
    if (name == NULL || out_profile == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_profile_find needs a name and a place for the result");
    }
    if (strcasecmp(name, "host") == 0) {
        *out_profile = sw_profile_of_host();
        return SW_OK;
    }
    sw_near_name suggestion = {.typed = name};
    sw_near_name_offer(&suggestion, "host");
    char names[512] = "host";
    size_t used = sizeof "host" - 1;
    for (uint32_t i = 0; i < SW_COUNT_OF(cards); i++) {
        if (strcasecmp(name, cards[i].name) == 0 && sw_profile_builtin(i, out_profile)) {
            return SW_OK;
        }
        sw_near_name_offer(&suggestion, cards[i].name);
        if (used < sizeof names) {
            used += (size_t)snprintf(names + used, sizeof names - used, ", %s", cards[i].name);
        }
    }
    return sw_fail(error, SW_NOT_FOUND, "no device is named \"%.200s\" (there are %s)%s", name, names,
                   sw_near_name_text(&suggestion));
}
