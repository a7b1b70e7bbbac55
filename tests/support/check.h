/* Tests register themselves with CUnit. A program runs them all, or those whose names contain its argument.
 * A failed check ends its test. Checks belong on the test's own thread. */
#ifndef SW_TESTS_SUPPORT_CHECK_H
#define SW_TESTS_SUPPORT_CHECK_H

#include "slotwise/status.h"

void test_register(const char *name, void (*body)(void));
int test_run_all(int argc, char **argv);

#define TEST(name)                                                                                                     \
    static void name(void);                                                                                            \
    __attribute__((constructor)) static void register_##name(void) {                                                   \
        test_register(#name, name);                                                                                    \
    }                                                                                                                  \
    static void name(void)

/* Pass it to calls under CHECK_OK and CHECK_REFUSED. */
extern sw_error test_error;

void test_passed(void);
_Noreturn void test_failed(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void test_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t expected);
void test_text(const char *file, int line, const char *actual, const char *expected, bool whole);

#define CHECK(condition) ((condition) ? test_passed() : test_failed(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(actual, expected) test_equal(__FILE__, __LINE__, #actual, (uint64_t)(actual), (uint64_t)(expected))
#define CHECK_TEXT(actual, expected) test_text(__FILE__, __LINE__, actual, expected, true)
#define CHECK_CONTAINS(actual, part) test_text(__FILE__, __LINE__, actual, part, false)
#define CHECK_OK(call)                                                                                                 \
    ((call) == SW_OK ? test_passed() : test_failed(__FILE__, __LINE__, "%s: %s", #call, test_error.message))
/* The call fails with `status`, and its message contains `part`. */
#define CHECK_REFUSED(call, status, part)                                                                              \
    (test_error.message[0] = '\0', CHECK_EQ(call, status), CHECK_CONTAINS(test_error.message, part))

/* Ends the whole program, which ctest counts as skipped unless a check has failed. So tests that may be unable to run
 * have a file of their own. scripts/check_skips.py lists the reasons that CI allows. */
_Noreturn void test_skip(const char *reason);
/* test_error says why the real driver cannot be used. */
_Noreturn void test_skip_without_gpu(void);

/* These paths live until the next call of the same function. */

/* A file under SLOTWISE_CORPUS (default ../shared); skips if it is not there. */
const char *test_corpus_path(const char *relative);
/* A name in an empty folder that is removed when the program ends. */
const char *test_scratch_path(const char *name);

#endif
