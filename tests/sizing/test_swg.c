#include <string.h>
#include <xxhash.h>

#include "base/file.h"
#include "sizing/swg/format.h"
#include "slotwise/plan.h"
#include "tests/sizing/oracle.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"

typedef struct stored {
    uint8_t data[16384];
    size_t bytes;
} stored;

static void read_stored(const char *path, stored *out_file) {
    sw_file file;
    CHECK_OK(sw_file_open(path, NULL, &file, &test_error));
    CHECK(file.bytes < sizeof out_file->data);
    memcpy(out_file->data, file.data, file.bytes);
    out_file->bytes = file.bytes;
    sw_file_close(&file);
}

static sw_plan *store_random(uint64_t seed, uint32_t size, stored *out_file) {
    sw_graph *graph;
    CHECK_OK(test_random_graph(seed, size, false, NULL, &graph));
    sw_plan *plan = test_plan_of(graph, (sw_plan_options){.mode = (sw_mode)(seed % 3),
                                                          .alias = (sw_alias)(seed / 3),
                                                          .effort = SW_EFFORT_FAST,
                                                          .flags = SW_PLAN_REORDER});
    CHECK_OK(sw_plan_save(plan, test_scratch_path("plan.swg"), &test_error));
    read_stored(test_scratch_path("plan.swg"), out_file);
    return plan;
}

static sw_status loads(const sw_allocator *allocator, void *context) {
    const stored *file = context;
    sw_plan *plan = NULL;
    sw_status status = sw_plan_load_memory(file->data, file->bytes, allocator, &plan, &test_error);
    CHECK((plan != NULL) == (status == SW_OK));
    sw_plan_release(plan);
    return status;
}

static void reseal(stored *file) {
    sw_swg_header header;
    memcpy(&header, file->data, sizeof header);
    header.payload_bytes = file->bytes - sizeof header;
    header.checksum = XXH3_64bits(file->data + sizeof header, header.payload_bytes);
    memcpy(file->data, &header, sizeof header);
}

static stored file;
static stored copy;

TEST(a_stored_plan_comes_back_whole) {
    for (uint64_t seed = 0; seed < 9; seed++) {
        sw_plan *plan = store_random(seed, 40, &file);
        sw_plan *loaded;
        sw_sizes sizes[2];
        CHECK_OK(sw_plan_load(test_scratch_path("plan.swg"), &loaded, &test_error));
        CHECK(sw_plan_sizes(plan, &sizes[0]) == SW_OK && sw_plan_sizes(loaded, &sizes[1]) == SW_OK);
        CHECK(memcmp(&sizes[0], &sizes[1], sizeof *sizes) == 0);
        oracle_check_run(loaded, seed);
        CHECK_OK(sw_plan_save(loaded, test_scratch_path("plan.swg"), &test_error));
        read_stored(test_scratch_path("plan.swg"), &copy);
        CHECK(copy.bytes == file.bytes && memcmp(copy.data, file.data, file.bytes) == 0);
        sw_plan_release(plan);
        sw_plan_release(loaded);
    }
}

TEST(a_truncated_altered_or_newer_file_is_refused_with_the_cause) {
    sw_plan_release(store_random(0, 8, &file));
    CHECK_OK(loads(NULL, &file));
    for (size_t at = 1; at < file.bytes; at++) {
        copy = file;
        copy.bytes = at;
        CHECK_REFUSED(loads(NULL, &copy), SW_CORRUPT, "truncated");
        copy.bytes = file.bytes;
        copy.data[at] ^= 4;
        CHECK(loads(NULL, &copy) != SW_OK);
        CHECK(at < sizeof(sw_swg_header) || strstr(test_error.message, "checksum") != NULL);
    }
    copy = file;
    copy.data[offsetof(sw_swg_header, version)] = SW_SWG_VERSION + 1;
    CHECK_REFUSED(loads(NULL, &copy), SW_INCOMPATIBLE, "format version 3, newer");
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";
    CHECK_REFUSED(sw_plan_load_memory(pointer, sizeof pointer - 1, NULL, &(sw_plan *){NULL}, &test_error), SW_CORRUPT,
                  "not a .swg file: it is a Git LFS pointer");
    CHECK_REFUSED(sw_plan_load_memory(NULL, 0, NULL, &(sw_plan *){NULL}, &test_error), SW_CORRUPT, "it is empty");
    CHECK_REFUSED(sw_plan_load("/no/such.swg", &(sw_plan *){NULL}, &test_error), SW_IO_ERROR, "/no/such.swg");
}

TEST(a_forged_checksum_gets_no_unsafe_plan_past_the_verifier) {
    sw_plan_release(store_random(6, 14, &file));
    uint32_t unsafe = 0;
    for (size_t at = sizeof(sw_swg_header); at < file.bytes; at++) {
        copy = file;
        copy.data[at] = file.data[at] != 0 ? 0 : 0x91;
        reseal(&copy);
        sw_plan *plan = NULL;
        sw_status status = sw_plan_load_memory(copy.data, copy.bytes, NULL, &plan, &test_error);
        CHECK(status != SW_OK || oracle_is_safe(plan, true));
        unsafe += status == SW_UNSAFE_PLAN;
        sw_plan_release(plan);
    }
    CHECK(unsafe > 0);
}

/* Makes `copy` of `file`, which has no section, with these bytes in place of that count. */
static stored *with_sections(const char *sections, size_t bytes) {
    copy = file;
    uint8_t *payload = copy.data + sizeof(sw_swg_header);
    memmove(payload + bytes, payload + 1, copy.bytes - sizeof(sw_swg_header) - 1);
    memcpy(payload, sections, bytes);
    copy.bytes += bytes - 1;
    reseal(&copy);
    return &copy;
}

#define WITH_SECTIONS(literal) with_sections(literal, sizeof(literal) - 1)

TEST(sections_are_read_whole_or_refused) {
    sw_plan *plan = test_plan("t 64; y:output 64; a out t; b in t out y");
    CHECK_OK(sw_plan_save(plan, test_scratch_path("plan.swg"), &test_error));
    sw_plan_release(plan);
    read_stored(test_scratch_path("plan.swg"), &file);
    CHECK_EQ(file.data[sizeof(sw_swg_header)], 0);
    WITH_SECTIONS("\1\1\5\2\xa1x\xa1y");
    CHECK_OK(sw_plan_load_memory(copy.data, copy.bytes, NULL, &plan, &test_error));
    const sw_graph_info *info = sw_graph_get_info(sw_plan_graph(plan));
    CHECK(info->undersized_count == 2 && strcmp(info->undersized[1], "y") == 0);
    sw_plan_release(plan);
    test_every_allocation_failure(loads, &copy);
    CHECK_OK(loads(NULL, WITH_SECTIONS("\0")));
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\x7f\1\0")), SW_INCOMPATIBLE, "written by a newer release");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\0\1\0")), SW_CORRUPT, "a higher tag");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\2\1\1\0\1\1\0")), SW_CORRUPT, "a higher tag");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\1\xcd\xff\xff")), SW_CORRUPT, "within the file");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\1\4\1\xa1x\0")), SW_CORRUPT, "the end of a section");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\1\3\2\xa1x")), SW_CORRUPT, "a plain value");
    CHECK_REFUSED(loads(NULL, WITH_SECTIONS("\1\1\2\1\xc0")), SW_INVALID_ARGUMENT, "needs a reason");
}

TEST(loading_survives_every_allocation_failure) {
    sw_plan_release(store_random(0, 8, &file));
    test_every_allocation_failure(loads, &file);
}

TEST(a_stored_plan_is_recognised_by_its_start) {
    sw_plan_release(store_random(1, 5, &file));
    CHECK(sw_plan_recognise(file.data, file.bytes) && sw_plan_recognise(file.data, file.bytes / 2));
    CHECK(!sw_plan_recognise(file.data, 0) && !sw_plan_recognise(file.data + 1, file.bytes - 1));
}
