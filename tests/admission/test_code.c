#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "slotwise/code.h"
#include "tests/admission/fixture.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

static size_t count_kernels(const sw_code *code) {
    size_t count = 0;
    for (uint32_t i = 0; i < sw_code_get_info(code)->object_count; i++) {
        const sw_code_object *object = sw_code_get_object(code, i);
        for (uint32_t j = 0; j < object->kernel_count; j++) {
            count += strlen(object->kernels[j].name) > 0;
        }
    }
    return count;
}

TEST(a_listing_outlives_its_input) {
    fixture file = fixture_read(FIXTURE("kernels.a"), 1);
    sw_code_options options = {.struct_size = sizeof options, .kernel = "fill"};
    sw_code *code;
    CHECK_OK(sw_code_load_memory(file.data, file.bytes, &options, &code, &test_error));
    memset(file.data, 0, file.bytes);
    free(file.data);

    const sw_code_info *info = sw_code_get_info(code);
    CHECK_EQ(info->object_count, 1);
    CHECK_EQ(info->gap_count, 0);
    CHECK_EQ(info->arch_count, 2);
    CHECK_TEXT(info->archs[0], "sm_87");
    CHECK_TEXT(info->archs[1], "sm_110");
    const sw_code_object *object = sw_code_get_object(code, 0);
    CHECK_TEXT(sw_code_kind_name(object->kind), "cubin");
    CHECK_TEXT(object->member, "reduce.o");
    CHECK_EQ(object->kernel_count, 1);
    CHECK_TEXT(object->kernels[0].name, "fill");
    CHECK_EQ(object->kernels[0].param_bytes, 17);
    CHECK(sw_code_get_object(code, 1) == NULL);
    sw_code_release(code);
}

static uint32_t driver_of(const char *path) {
    sw_code *code;
    CHECK_OK(sw_code_load(path, NULL, &code, &test_error));
    uint32_t version = sw_code_get_object(code, 0)->driver_version;
    sw_code_release(code);
    return version;
}

TEST(objects_know_the_driver_they_need) {
    CHECK_EQ(driver_of(FIXTURE("cuda12_sm90a.cubin")), 12000);
    CHECK_EQ(driver_of(FIXTURE("cuda12_sm100a.cubin")), 12000);
    CHECK_EQ(driver_of(FIXTURE("cuda13_sm90a.cubin")), 13000);
    CHECK_EQ(driver_of(FIXTURE("basic.ptx")), 13000);
    CHECK_EQ(driver_of(FIXTURE("handwritten.ptx")), 12000);
    CHECK_EQ(driver_of(FIXTURE("kernels.dll")) / 1000, 12);
    CHECK_EQ(driver_of(FIXTURE("gfx90a.hsaco")), 0);
}

TEST(mistaken_calls_are_refused) {
    sw_code *code = NULL;
    sw_code_options options = {.flags = 2};
    CHECK_REFUSED(sw_code_load(FIXTURE("basic.ptx"), &options, &code, &test_error), SW_INVALID_ARGUMENT, "struct_size");
    options.struct_size = sizeof options;
    CHECK_REFUSED(sw_code_load(FIXTURE("basic.ptx"), &options, &code, &test_error), SW_INVALID_ARGUMENT, "flags");
    CHECK_REFUSED(sw_code_load(NULL, NULL, &code, &test_error), SW_INVALID_ARGUMENT, "path");
    CHECK_REFUSED(sw_code_load(FIXTURE("absent"), NULL, &code, &test_error), SW_IO_ERROR, "absent");
    CHECK_REFUSED(sw_code_load_memory(NULL, 0, NULL, &code, &test_error), SW_UNSUPPORTED, "empty");
    CHECK(code == NULL);
    options.flags = SW_CODE_SEARCH_DATA;
    CHECK_OK(sw_code_load(FIXTURE("basic.ptx"), &options, &code, NULL));
    sw_code_release(code);
}

static sw_status load_with(const sw_allocator *allocator, void *path) {
    sw_code_options options = {.struct_size = sizeof options, .flags = SW_CODE_SEARCH_DATA, .allocator = allocator};
    sw_code *code = NULL;
    sw_status status = sw_code_load(path, &options, &code, NULL);
    sw_code_release(code);
    return status;
}

/* An archive of bitcode, which gives a gap while walking, and of PTX that is cut short, which gives one while reading.
 */
static sw_status load_partial_with(const sw_allocator *allocator, void *context) {
    (void)context;
    static const char archive[] = "!<arch>\n"
                                  "a.bc/                                           4         `\n"
                                  "BC\xc0\xde"
                                  "b.ptx/                                          38        `\n"
                                  ".version 8.0 .target sm_80 .entry k { ";
    sw_code_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_code *code = NULL;
    sw_status status = sw_code_load_memory(archive, sizeof archive - 1, &options, &code, NULL);
    CHECK(status != SW_OK || (sw_code_get_info(code)->reason_count == 2 && count_kernels(code) == 1));
    sw_code_release(code);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(load_partial_with, NULL);
    for (const char *const *path = fixture_paths; *path != NULL; path++) {
        test_every_allocation_failure(load_with, (void *)*path);
    }
}

/* Answers how many kernels a listing that claims to be complete has, or SIZE_MAX if it makes no such claim. */
static size_t read_damaged(const uint8_t *data, size_t bytes) {
    uint8_t *exact = malloc(bytes);
    CHECK(exact != NULL);
    memcpy(exact, data, bytes);
    sw_code *code = NULL;
    sw_status status = sw_code_load_memory(exact, bytes, NULL, &code, &test_error);
    free(exact);
    CHECK(status == SW_OK || status == SW_CORRUPT || status == SW_UNSUPPORTED);
    size_t kernels = status == SW_OK ? count_kernels(code) : SIZE_MAX;
    kernels = status == SW_OK && sw_code_get_info(code)->gap_count == 0 ? kernels : SIZE_MAX;
    sw_code_release(code);
    return kernels;
}

TEST(a_truncated_file_never_loses_kernels_silently) {
    for (const char *const *path = fixture_paths; *path != NULL; path++) {
        fixture file = fixture_read(*path, 1);
        size_t whole = read_damaged(file.data, file.bytes);
        CHECK(whole != SIZE_MAX);
        /* PTX that is cut between two kernels is still whole, as is an archive that is cut between two members. */
        bool records_its_size = strcmp(*path, FIXTURE("kernels.a")) != 0 && strstr(*path, ".ptx") == NULL;
        for (size_t bytes = 1; bytes < file.bytes; bytes += bytes < 128 ? 1 : 61) {
            size_t kernels = read_damaged(file.data, bytes);
            CHECK(kernels == SIZE_MAX || kernels == whole || (kernels < whole && !records_its_size));
        }
        free(file.data);
    }
}

TEST(altered_bytes_give_a_listing_or_an_error) {
    sw_random random = {1};
    size_t noticed = 0;
    for (const char *const *path = fixture_paths; *path != NULL; path++) {
        fixture file = fixture_read(*path, 1);
        for (int round = 0; round < 400; round++) {
            size_t at = sw_random_below(&random, (uint32_t)file.bytes - 8);
            uint8_t saved[8];
            memcpy(saved, file.data + at, sizeof saved);
            memset(file.data + at, round % 3 == 0 ? 0xff : (int)sw_random_below(&random, 256), 1U << round % 4);
            noticed += read_damaged(file.data, file.bytes) == SIZE_MAX;
            memcpy(file.data + at, saved, sizeof saved);
        }
        free(file.data);
    }
    CHECK(noticed > 100);
}
