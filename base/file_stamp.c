#include "base/file_stamp.h"

#include <time.h>

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool sw_file_unchanged(const struct stat *before, const struct stat *now, const char *path) {
    if (!same_file(before, now) || before->st_size != now->st_size || !same_time(before->st_mtim, now->st_mtim)) {
        return false;
    }
    /* A writer can set the modification time back, as "cp -p" does, but not the change time. That one also moves when
     * the file is linked, renamed or given another mode or owner. */
    struct stat named;
    return same_time(before->st_ctim, now->st_ctim) || before->st_nlink != now->st_nlink ||
           before->st_mode != now->st_mode || before->st_uid != now->st_uid || before->st_gid != now->st_gid ||
           stat(path, &named) != 0 || !same_file(&named, now);
}

void sw_file_await_tick(const struct stat *facts) {
    enum { MILLISECOND = 1000000, LONGEST_WAIT = 20 };
    struct timespec now;
    for (int waited = 0; waited < LONGEST_WAIT && clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0; waited++) {
        double ahead = difftime(facts->st_ctim.tv_sec, now.tv_sec) * 1000 +
                       (double)(facts->st_ctim.tv_nsec - now.tv_nsec) / MILLISECOND;
        /* A time far ahead comes from another machine's clock. */
        if (ahead < 0 || ahead > LONGEST_WAIT) {
            return;
        }
        (void)nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
}
