#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "tests/support/check.h"

static sw_status write_text(void *context, FILE *stream, sw_error *error) {
    (void)fputs(context, stream);
    return strcmp(context, "refused") == 0 ? sw_fail(error, SW_INVALID_ARGUMENT, "the writer gave up") : SW_OK;
}

static sw_status replace(const char *name, const char *text) {
    return sw_file_replace(test_scratch_path(name), write_text, (void *)text, &test_error);
}

static void check_no_leftovers(void) {
    glob_t leftovers;
    CHECK_EQ(glob(test_scratch_path(".slotwise*"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

static void check_holds(const char *name, const char *text) {
    sw_file file;
    CHECK_OK(sw_file_open(test_scratch_path(name), NULL, &file, &test_error));
    CHECK(file.bytes == strlen(text) && memcmp(file.data, text, file.bytes) == 0);
    sw_file_close(&file);
}

TEST(a_failed_write_leaves_the_earlier_file_and_nothing_else) {
    CHECK_OK(replace("out", "first"));
    CHECK_REFUSED(replace("out", "refused"), SW_INVALID_ARGUMENT, "gave up");
    /* A size limit fails writes as a full disk does. */
    struct rlimit usual;
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &usual) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max}) == 0);
    sw_status status = replace("out", "too long");
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    CHECK_EQ(status, SW_IO_ERROR);
    CHECK_CONTAINS(test_error.message, "out: cannot write");
    check_holds("out", "first");
    check_no_leftovers();
}

TEST(a_kill_halfway_through_leaves_the_earlier_file) {
    CHECK_OK(replace("kept", "first"));
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGXFSZ, SIG_DFL);
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
        _exit(replace("kept", "too long"));
    }
    int outcome;
    CHECK(waitpid(child, &outcome, 0) == child && WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGXFSZ);
    check_holds("kept", "first");
    int unnamed = open(test_scratch_path(""), O_TMPFILE | O_WRONLY, S_IRUSR);
    if (unnamed >= 0) {
        close(unnamed);
        check_no_leftovers();
    }
}

TEST(replacing_follows_a_link_and_keeps_the_mode) {
    struct stat facts;
    CHECK_OK(replace("target", "first"));
    CHECK(chmod(test_scratch_path("target"), 0600) == 0 && symlink("target", test_scratch_path("link")) == 0);
    CHECK_OK(replace("link", ""));
    check_holds("target", "");
    CHECK(stat(test_scratch_path("target"), &facts) == 0 && (facts.st_mode & 0777) == 0600);
}

TEST(a_folder_is_neither_read_nor_replaced) {
    sw_file file;
    CHECK_REFUSED(sw_file_open(test_scratch_path(""), NULL, &file, &test_error), SW_IO_ERROR, "Is a directory");
    CHECK_REFUSED(replace("", "text"), SW_IO_ERROR, "Is a directory");
}

enum { LONG_TEXT_BYTES = 1 << 18 };

static sw_file open_long_text(void) {
    static char text[LONG_TEXT_BYTES + 1];
    sw_file file;
    CHECK_OK(replace("long", memset(text, 'a', LONG_TEXT_BYTES)));
    CHECK_OK(sw_file_open_watched(test_scratch_path("long"), NULL, &file, &test_error));
    return file;
}

TEST(only_what_is_fetched_is_read) {
    sw_file file = open_long_text();
    const uint8_t *last = file.data + LONG_TEXT_BYTES - 1;
    CHECK(file.data[0] == 'a' && *last == 0);
    CHECK(sw_file_fetch(&file, last, SIZE_MAX));
    CHECK(*last == 'a' && file.data[LONG_TEXT_BYTES / 2] == 0);
    sw_file_forget(&file);
    CHECK_EQ(*last, 0);
    CHECK_OK(sw_file_read_rest(&file, &test_error));
    CHECK(memchr(file.data, 0, file.bytes) == NULL);
    sw_file_close(&file);
}

TEST(an_open_file_that_is_replaced_stays_as_it_was) {
    sw_file file = open_long_text();
    CHECK_OK(replace("long", ""));
    CHECK_OK(sw_file_read_rest(&file, &test_error));
    CHECK_EQ(file.data[LONG_TEXT_BYTES - 1], 'a');
    sw_file_close(&file);
}

TEST(a_truncated_file_is_an_error_and_raises_no_signal) {
    sw_file whole;
    sw_file file = open_long_text();
    CHECK_OK(sw_file_open(test_scratch_path("long"), NULL, &whole, &test_error));
    CHECK(truncate(test_scratch_path("long"), 1) == 0);
    CHECK_REFUSED(sw_file_read_rest(&file, &test_error), SW_IO_ERROR, "long: the file was truncated");
    CHECK(file.data[LONG_TEXT_BYTES - 1] == 0 && whole.data[LONG_TEXT_BYTES - 1] == 'a');
    sw_file_close(&whole);
    sw_file_close(&file);
}
