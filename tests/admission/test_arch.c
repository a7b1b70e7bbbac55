#include "admission/arch.h"
#include "base/error.h"
#include "tests/support/check.h"

typedef struct pairing {
    sw_code_kind kind;
    sw_arch_fit fit;
    const char *arch;
    const char *device;
    const char *features;
} pairing;

static void check_pairings(const pairing *pairings, size_t count) {
    for (const pairing *pair = pairings; pair < pairings + count; pair++) {
        sw_arch_fit fit =
            sw_arch_runs(pair->kind, pair->arch, pair->features != NULL ? pair->features : "", pair->device);
        if (fit != pair->fit) {
            test_failed(__FILE__, __LINE__, "%s %s on %s gives %d", sw_code_kind_name(pair->kind), pair->arch,
                        pair->device, fit);
        }
        test_passed();
    }
}

TEST(nvidia_code_runs_by_the_documented_rules) {
    static const pairing pairings[] = {
        {SW_CODE_CUBIN, SW_FIT_YES, "sm_80", "sm_80"},     {SW_CODE_CUBIN, SW_FIT_YES, "sm_80", "sm_89"},
        {SW_CODE_CUBIN, SW_FIT_NO, "sm_86", "sm_80"},      {SW_CODE_CUBIN, SW_FIT_NO, "sm_80", "sm_90"},
        {SW_CODE_CUBIN, SW_FIT_YES, "sm_70", "sm_75"},     {SW_CODE_CUBIN, SW_FIT_NO, "sm_100", "sm_120"},
        {SW_CODE_CUBIN, SW_FIT_YES, "sm_90a", "sm_90"},    {SW_CODE_CUBIN, SW_FIT_NO, "sm_100a", "sm_103"},
        {SW_CODE_CUBIN, SW_FIT_YES, "sm_100f", "sm_103"},  {SW_CODE_CUBIN, SW_FIT_NO, "sm_103f", "sm_100"},
        {SW_CODE_PTX, SW_FIT_YES, "sm_75", "sm_120"},      {SW_CODE_PTX, SW_FIT_NO, "sm_75", "sm_70"},
        {SW_CODE_PTX, SW_FIT_NO, "sm_90a", "sm_100"},      {SW_CODE_PTX, SW_FIT_YES, "sm_90a", "sm_90"},
        {SW_CODE_PTX, SW_FIT_YES, "sm_100f", "sm_103"},    {SW_CODE_PTX, SW_FIT_NO, "sm_100f", "sm_120"},
        {SW_CODE_CUBIN, SW_FIT_NO, "sm_87", "sm_89"},      {SW_CODE_CUBIN, SW_FIT_YES, "sm_87", "sm_87"},
        {SW_CODE_CUBIN, SW_FIT_NO, "sm_80", "sm_87"},      {SW_CODE_PTX, SW_FIT_YES, "sm_80", "sm_87"},
        {SW_CODE_CUBIN, SW_FIT_MAYBE, "sm_101", "sm_110"}, {SW_CODE_CUBIN, SW_FIT_NO, "sm_101", "sm_103"},
        {SW_CODE_PTX, SW_FIT_NO, "sm_75", "gfx942"},       {SW_CODE_PTX, SW_FIT_NO, "sm_75x", "sm_90"},
        {SW_CODE_CUBIN, SW_FIT_MAYBE, "sm_80", ""},        {SW_CODE_CUBIN, SW_FIT_NO, "sm_70", "sm_72"},
        {SW_CODE_CUBIN, SW_FIT_NO, "sm_87", "sm_88"},      {SW_CODE_PTX, SW_FIT_YES, "sm_87", "sm_89"},
        {SW_CODE_PTX, SW_FIT_NO, "sm_100f", "sm_101"},     {SW_CODE_CUBIN, SW_FIT_YES, "sm_120", "sm_121"},
    };
    check_pairings(pairings, SW_COUNT_OF(pairings));
}

TEST(amd_code_needs_its_processor_and_features) {
    static const pairing pairings[] = {
        {SW_CODE_HSACO, SW_FIT_YES, "gfx90a", "gfx90a:sramecc+:xnack-"},
        {SW_CODE_HSACO, SW_FIT_YES, "gfx90a", "gfx90a:sramecc+:xnack-", "sramecc+:xnack-"},
        {SW_CODE_HSACO, SW_FIT_NO, "gfx90a", "gfx90a:sramecc+:xnack-", "xnack+"},
        {SW_CODE_HSACO, SW_FIT_NO, "gfx90a", "gfx90a:sramecc+:xnack-", "sramecc-:xnack-"},
        {SW_CODE_HSACO, SW_FIT_MAYBE, "gfx90a", "gfx90a", "xnack-"},
        {SW_CODE_HSACO, SW_FIT_NO, "gfx908", "gfx90a"},
        {SW_CODE_HSACO, SW_FIT_NO, "gfx9-generic", "gfx90a"},
        {SW_CODE_HSACO, SW_FIT_YES, "gfx9-generic", "gfx906:xnack-"},
        {SW_CODE_HSACO, SW_FIT_YES, "gfx9-4-generic", "gfx942:sramecc+"},
        {SW_CODE_HSACO, SW_FIT_YES, "gfx11-generic", "gfx1153"},
        {SW_CODE_HSACO, SW_FIT_MAYBE, "gfx13-generic", "gfx1300"},
        {SW_CODE_HSACO, SW_FIT_NO, "gfx942", "sm_90"},
    };
    check_pairings(pairings, SW_COUNT_OF(pairings));
}

TEST(a_required_architecture_names_the_device_and_a_target_names_code) {
    CHECK_EQ(sw_arch_names("sm_80", "sm_86"), SW_FIT_NO);
    CHECK_EQ(sw_arch_targets("sm_80", "sm_86"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("SM_90", "sm_90"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("sm_90a", "sm_90"), SW_FIT_YES);
    CHECK_EQ(sw_arch_targets("SM_90A", "sm_90"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("sm_100f", "sm_103"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("sm_90", "gfx942"), SW_FIT_NO);
    CHECK_EQ(sw_arch_names("gfx942", "gfx942:sramecc+:xnack-"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("gfx942:xnack+", "gfx942:sramecc+:xnack-"), SW_FIT_NO);
    CHECK_EQ(sw_arch_names("a2a3", "a2a3"), SW_FIT_YES);
    CHECK_EQ(sw_arch_names("sm_90", ""), SW_FIT_MAYBE);
}
