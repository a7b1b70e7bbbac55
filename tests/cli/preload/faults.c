/* Preloaded into the command, or into Python, to fail calls into glibc as the environment asks:
 *
 *     FAULT_ALLOCATION=N    the Nth allocation fails; with FAULT_PERSISTS=1, so does every later one
 *     FAULT_COUNT_FILE=F    the number of allocations is written to F at exit
 *     FAULT_SIGNAL=N        fsync raises that signal, when all is written and nothing is yet in place
 *     FAULT_FSYNC=1         fsync finds the disk full, as it may where space is allocated late
 *     FAULT_NO_TMPFILE=1    the file system has no O_TMPFILE
 *     FAULT_NO_LINKS=1      or no hard links */
#undef _FORTIFY_SOURCE /* which would define `open` */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void *glibc_malloc(size_t bytes) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t item_bytes) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t bytes) __asm__("__libc_realloc");

static atomic_long allocations;

static long setting(const char *name) {
    const char *text = getenv(name);
    return text != NULL ? strtol(text, NULL, 10) : 0;
}

static int fail_with(int number) {
    errno = number;
    return -1;
}

static bool must_fail(void) {
    long call = ++allocations;
    long first = setting("FAULT_ALLOCATION");
    bool fails = first != 0 && (call == first || (call > first && setting("FAULT_PERSISTS") != 0));
    errno = fails ? ENOMEM : errno;
    return fails;
}

__attribute__((destructor)) static void write_count(void) {
    long count = allocations;
    const char *path = getenv("FAULT_COUNT_FILE");
    FILE *file = path != NULL ? fopen(path, "we") : NULL;
    if (file != NULL) {
        (void)fprintf(file, "%ld", count);
        (void)fclose(file);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones */

void *malloc(size_t bytes) {
    return must_fail() ? NULL : glibc_malloc(bytes);
}

void *calloc(size_t count, size_t item_bytes) {
    return must_fail() ? NULL : glibc_calloc(count, item_bytes);
}

void *realloc(void *block, size_t bytes) {
    return must_fail() ? NULL : glibc_realloc(block, bytes);
}

int fsync(int descriptor) {
    (void)raise((int)setting("FAULT_SIGNAL"));
    return setting("FAULT_FSYNC") != 0 ? fail_with(ENOSPC) : (int)syscall(SYS_fsync, descriptor);
}

int open(const char *path, int flags, ...) {
    bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = unnamed || (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return unnamed && setting("FAULT_NO_TMPFILE") != 0 ? fail_with(EOPNOTSUPP) : openat(AT_FDCWD, path, flags, mode);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return setting("FAULT_NO_LINKS") != 0 ? fail_with(EPERM)
                                          : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
