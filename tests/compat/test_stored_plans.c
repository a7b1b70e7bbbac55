/* What the command line does not show of the stored files. test_compatibility.py has the rest. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "sizing/swg/format.h"
#include "slotwise/plan.h"
#include "tests/support/check.h"

#define STORED(name) SOURCE_DIR "/tests/compat/swg/" name ".swg"

static const struct {
    const char *path;
    sw_plan_info planned;
} files[] = {{STORED("v1-everything"), {SW_MODE_BALANCED, .alignment = 64}},
             {STORED("v1-explicit"), {SW_MODE_BALANCED, SW_ALIAS_NONE, SW_EFFORT_FAST, .alignment = 32}},
             {STORED("v1-model"), {.flags = SW_PLAN_REORDER, .alignment = 256}},
             {STORED("v1-nested"), {SW_MODE_PARALLEL, SW_ALIAS_VIEWS, SW_EFFORT_MAX, .alignment = 8}},
             {STORED("v1-reordered"), {.flags = SW_PLAN_REORDER, .alignment = 256}},
             {STORED("v2-undersized"), {.alignment = 256}}};

TEST(a_stored_plan_keeps_its_options) {
    for (size_t i = 0; i < SW_COUNT_OF(files); i++) {
        sw_plan *plan;
        CHECK_OK(sw_plan_load(files[i].path, &plan, &test_error));
        const sw_plan_info *info = sw_plan_get_info(plan);
        CHECK_EQ(info->mode, files[i].planned.mode);
        CHECK_EQ(info->alias, files[i].planned.alias);
        CHECK_EQ(info->effort, files[i].planned.effort);
        CHECK_EQ(info->flags, files[i].planned.flags);
        CHECK_EQ(info->alignment, files[i].planned.alignment);
        sw_plan_release(plan);
    }
}

/* Nothing is lost on the way. A version 1 file gains only its count of sections, one byte. */
TEST(a_stored_plan_is_saved_with_the_same_payload) {
    for (size_t i = 0; i < SW_COUNT_OF(files); i++) {
        sw_plan *plan;
        sw_file stored;
        sw_file saved;
        CHECK_OK(sw_plan_load(files[i].path, &plan, &test_error));
        CHECK_OK(sw_plan_save(plan, test_scratch_path("plan.swg"), &test_error));
        CHECK_OK(sw_file_open(files[i].path, NULL, &stored, &test_error));
        CHECK_OK(sw_file_open(test_scratch_path("plan.swg"), NULL, &saved, &test_error));
        size_t gained = stored.data[offsetof(sw_swg_header, version)] == 1;
        size_t start = sizeof(sw_swg_header);
        CHECK_EQ(saved.bytes, stored.bytes + gained);
        CHECK(memcmp(saved.data + start + gained, stored.data + start, stored.bytes - start) == 0);
        sw_file_close(&stored);
        sw_file_close(&saved);
        sw_plan_release(plan);
    }
}
