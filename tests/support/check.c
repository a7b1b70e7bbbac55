#include "tests/support/check.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

enum { MOST_TESTS = 512, EXIT_SKIPPED = 77 };

sw_error test_error;

static struct {
    const char *name;
    void (*body)(void);
} tests[MOST_TESTS];
static size_t test_count;
static char scratch_folder[PATH_MAX / 2];

void test_register(const char *name, void (*body)(void)) {
    if (test_count == MOST_TESTS) {
        abort();
    }
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void test_passed(void) {
    CU_PASS("");
}

void test_failed(const char *file, int line, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_TRUE);
    abort();
}

void test_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t expected) {
    if (actual != expected) {
        test_failed(file, line, "%s is %" PRIu64 ", not %" PRIu64 " (last error: %s)", what, actual, expected,
                    test_error.message);
    }
    test_passed();
}

void test_text(const char *file, int line, const char *actual, const char *expected, bool whole) {
    if (actual == NULL || (whole ? strcmp(actual, expected) != 0 : strstr(actual, expected) == NULL)) {
        test_failed(file, line, "expected \"%s\" in \"%s\"", expected, actual != NULL ? actual : "(null)");
    }
    test_passed();
}

void test_skip(const char *reason) {
    printf("\nskipped: %s\n", reason);
    exit(CU_get_number_of_failures() > 0 ? EXIT_FAILURE : EXIT_SKIPPED);
}

void test_skip_without_gpu(void) {
    char reason[sizeof test_error.message + sizeof "no GPU: "];
    (void)snprintf(reason, sizeof reason, "no GPU: %s", test_error.message);
    test_skip(reason);
}

const char *test_corpus_path(const char *relative) {
    static char path[PATH_MAX];
    const char *corpus = getenv("SLOTWISE_CORPUS");
    (void)snprintf(path, sizeof path, "%s/%s", corpus != NULL ? corpus : SOURCE_DIR "/../shared", relative);
    if (access(path, R_OK) != 0) {
        test_skip("no corpus; set SLOTWISE_CORPUS");
    }
    return path;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place) {
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void) {
    nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *test_scratch_path(const char *name) {
    static char path[PATH_MAX];
    if (scratch_folder[0] == '\0') {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(scratch_folder, sizeof scratch_folder, "%s/slotwise-XXXXXX", parent != NULL ? parent : "/tmp");
        CHECK(mkdtemp(scratch_folder) != NULL);
        CHECK(atexit(remove_scratch_folder) == 0);
    }
    (void)snprintf(path, sizeof path, "%s/%s", scratch_folder, name);
    return path;
}

int test_run_all(int argc, char **argv) {
    if (CU_initialize_registry() != CUE_SUCCESS) {
        return EXIT_FAILURE;
    }
    CU_pSuite suite = CU_add_suite(argv[0], NULL, NULL);
    for (size_t i = 0; i < test_count; i++) {
        if (argc < 2 || strstr(tests[i].name, argv[1]) != NULL) {
            CU_add_test(suite, tests[i].name, tests[i].body);
        }
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_asserts() > 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
