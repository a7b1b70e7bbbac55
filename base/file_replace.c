/* Writes a file so that a failure or a kill leaves the earlier one whole. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum { TEMPORARY_NAME_TRIES = 1000, MOST_LINKS = 40 };

typedef struct replacement {
    const char *path;           /* as the caller gave it */
    char target[PATH_MAX];      /* where its links lead */
    const struct stat *earlier; /* NULL if there is no file yet */
    sw_file_writer *write;
    void *context;
    sw_error *error;
} replacement;

/* Works on a copy of the descriptor, which stays open. */
static sw_status write_through(const replacement *job, int descriptor) {
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy >= 0 ? fdopen(copy, "wb") : NULL;
    if (stream == NULL) {
        sw_status failure = sw_fail_errno(job->error, job->path, "write");
        if (copy >= 0) {
            close(copy);
        }
        return failure;
    }
    sw_status status = job->write(job->context, stream, job->error);
    if (status == SW_OK && (fflush(stream) != 0 || ferror(stream))) {
        status = sw_fail_errno(job->error, job->path, "write");
    }
    if (fclose(stream) != 0 && status == SW_OK) {
        status = sw_fail_errno(job->error, job->path, "write");
    }
    return status;
}

static sw_status write_in_place(const replacement *job) {
    int descriptor = open(job->path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return sw_fail_errno(job->error, job->path, "write");
    }
    sw_status status = write_through(job, descriptor);
    close(descriptor);
    return status;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* `name` as seen from the folder of `path`. False, with errno set, if that is too long. */
static bool path_beside(const char *path, const char *name, char out_path[PATH_MAX]) {
    int folder_length = name[0] == '/' ? 0 : (int)(last_part(path) - path);
    if (snprintf(out_path, PATH_MAX, "%.*s%s", folder_length, path, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    return true;
}

static int open_folder_of(const char *path, int flags, mode_t mode) {
    char folder[PATH_MAX];
    return path_beside(path, ".", folder) ? open(folder, flags | O_CLOEXEC, mode) : -1;
}

/* Whether the link is one of /proc/self/fd, to which /dev/stdout and /dev/fd lead. */
static bool is_own_descriptor(const char *link) {
    char folder[PATH_MAX];
    char resolved[PATH_MAX];
    return path_beside(link, ".", folder) && realpath(folder, resolved) != NULL &&
           realpath("/proc/self/fd", folder) != NULL && strcmp(resolved, folder) == 0;
}

/* Writing through the descriptor fails if it is only for reading, and leaves old bytes after the new if it stands
 * within a file. A file that has lost its name can be reached in no other way. */
static bool takes_output(int descriptor) {
    int flags = fcntl(descriptor, F_GETFL);
    struct stat facts;
    if (flags < 0 || fstat(descriptor, &facts) != 0 || (S_ISREG(facts.st_mode) && facts.st_nlink == 0)) {
        return true;
    }
    bool at_end = !S_ISREG(facts.st_mode) || flags & O_APPEND || lseek(descriptor, 0, SEEK_CUR) >= facts.st_size;
    return at_end && (flags & O_ACCMODE) != O_RDONLY;
}

/* Finds the target, which need not exist, or else the descriptor that the path stands for. False with errno set. */
static bool follow_links(replacement *job, int *out_descriptor) {
    char content[PATH_MAX];
    char next[PATH_MAX];
    if (!path_beside("", job->path, job->target)) {
        return false;
    }
    for (int links = 0; links <= MOST_LINKS; links++) {
        ssize_t length = readlink(job->target, content, sizeof content - 1);
        if (length < 0) {
            return errno == EINVAL || errno == ENOENT;
        }
        int descriptor = is_own_descriptor(job->target) ? (int)strtol(last_part(job->target), NULL, 10) : -1;
        if (descriptor >= 0 && takes_output(descriptor)) {
            *out_descriptor = descriptor;
            return true;
        }
        content[length] = '\0';
        if (!path_beside(job->target, content, next)) {
            return false;
        }
        memcpy(job->target, next, sizeof next);
    }
    errno = ELOOP;
    return false;
}

/* A successor is private until it has the earlier file's owner and mode. */
static mode_t first_mode(const replacement *job) {
    return job->earlier != NULL ? S_IRUSR | S_IWUSR : DEFFILEMODE;
}

static sw_status fill_successor(const replacement *job, int descriptor) {
    if (job->earlier != NULL) {
        /* Only root may give a file away, but any member may give it to a group. */
        (void)(fchown(descriptor, job->earlier->st_uid, job->earlier->st_gid) == 0 ||
               fchown(descriptor, (uid_t)-1, job->earlier->st_gid) == 0);
        (void)fchmod(descriptor, job->earlier->st_mode & ACCESSPERMS);
    }
    SW_TRY(write_through(job, descriptor));
    return fsync(descriptor) == 0 ? SW_OK : sw_fail_errno(job->error, job->path, "write");
}

/* Gives a free name beside the target to `unnamed` and answers 0, or without one to a new file and answers its
 * descriptor; -1 on failure. The name is short, as the target's may already be the longest allowed. */
static int take_temporary_name(const replacement *job, const char *unnamed, char out_path[PATH_MAX]) {
    for (int attempt = 0; attempt < TEMPORARY_NAME_TRIES; attempt++) {
        char name[64];
        (void)snprintf(name, sizeof name, ".slotwise-%ld-%d.tmp", (long)getpid(), attempt);
        if (!path_beside(job->target, name, out_path)) {
            break;
        }
        int result = unnamed != NULL ? linkat(AT_FDCWD, unnamed, AT_FDCWD, out_path, AT_SYMLINK_FOLLOW)
                                     : open(out_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, first_mode(job));
        if (result >= 0 || errno != EEXIST) {
            return result;
        }
    }
    return -1;
}

/* Linux cannot link over a file, so a successor has a temporary name for the length of one call. Signals wait. */
static bool put_in_place(const replacement *job, int descriptor) {
    char unnamed[64];
    (void)snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", descriptor);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, job->target, AT_SYMLINK_FOLLOW) == 0) {
        return true;
    }
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    char temporary[PATH_MAX];
    bool named = take_temporary_name(job, unnamed, temporary) == 0;
    bool placed = named && rename(temporary, job->target) == 0;
    if (named && !placed) {
        unlink(temporary);
    }
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return placed;
}

/* A file without a name vanishes with its process. Answers SW_OK and leaves `*out_placed` alone where the file system
 * has no such files or no links, or /proc is not mounted. */
static sw_status replace_by_unnamed(const replacement *job, bool *out_placed) {
    int descriptor = open_folder_of(job->target, O_TMPFILE | O_WRONLY, first_mode(job));
    if (descriptor < 0) {
        return SW_OK;
    }
    sw_status status = fill_successor(job, descriptor);
    *out_placed = status == SW_OK && put_in_place(job, descriptor);
    close(descriptor);
    return status;
}

static sw_status replace_by_named(const replacement *job) {
    char temporary[PATH_MAX];
    int descriptor = take_temporary_name(job, NULL, temporary);
    if (descriptor < 0) {
        return sw_fail_errno(job->error, job->path, "write");
    }
    sw_status status = fill_successor(job, descriptor);
    close(descriptor);
    if (status == SW_OK && rename(temporary, job->target) != 0) {
        status = sw_fail_errno(job->error, job->path, "replace");
    }
    if (status != SW_OK) {
        unlink(temporary);
    }
    return status;
}

static sw_status replace_target(const replacement *job) {
    bool placed = false;
    SW_TRY(replace_by_unnamed(job, &placed));
    if (!placed) {
        SW_TRY(replace_by_named(job));
    }
    /* So that the new name outlasts a power cut. The earlier file is gone by now, so this cannot fail the call. */
    int folder = open_folder_of(job->target, O_RDONLY | O_DIRECTORY, 0);
    if (folder >= 0) {
        (void)fsync(folder);
        close(folder);
    }
    return SW_OK;
}

sw_status sw_file_replace(const char *path, sw_file_writer *write, void *context, sw_error *error) {
    struct stat earlier;
    bool exists = stat(path, &earlier) == 0;
    replacement job = {path, "", exists ? &earlier : NULL, write, context, error};
    int descriptor = -1;
    /* A link that the kernel will not follow, such as a stranger's in /tmp, is not followed by hand either. */
    if ((!exists && errno != ENOENT) || !follow_links(&job, &descriptor)) {
        return sw_fail_errno(error, path, "write");
    }
    if (descriptor >= 0) {
        return write_through(&job, descriptor);
    }
    return exists && !S_ISREG(earlier.st_mode) ? write_in_place(&job) : replace_target(&job);
}

sw_status sw_file_protect(const char *input, const char *output, sw_error *error) {
    struct stat from;
    struct stat to;
    if (stat(input, &from) == 0 && stat(output, &to) == 0 && S_ISREG(from.st_mode) && from.st_dev == to.st_dev &&
        from.st_ino == to.st_ino) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the output would replace the input", output);
    }
    return SW_OK;
}

static sw_status write_content(void *context, FILE *stream, sw_error *error) {
    (void)error;
    const sw_text *content = context;
    (void)fwrite(content->data, 1, content->bytes, stream);
    return SW_OK;
}

sw_status sw_file_replace_with(const char *path, const void *data, size_t bytes, sw_error *error) {
    return sw_file_replace(path, write_content, &(sw_text){data, bytes}, error);
}
