/* Reading files that may change meanwhile, and writing them so that a failure loses nothing. Errors name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include <stdio.h>
#include <sys/stat.h>

#include "base/pool.h"
#include "slotwise/status.h"

/* Sets "PATH: cannot ACTION: CAUSE" from errno. `path` may be NULL. */
sw_status sw_fail_errno(sw_error *error, const char *path, const char *action);

/* Files are copied, never mapped: reading a mapping of a file that another process truncates raises SIGBUS. */
typedef struct sw_file {
    const uint8_t *data; /* never NULL while open */
    size_t bytes;
    /* The file is still open, and `data` holds only what has been fetched. The rest reads as zeros and takes no memory.
     */
    bool partial;
    /* For file.c alone. */
    bool reserved; /* `data` is address space of its own, not a block of the pool */
    int descriptor;
    int failure; /* errno of the first fetch that failed; -1 if the file had ended */
    const char *path;
    struct stat facts; /* at opening */
    size_t page_bytes;
    uint8_t *fetched; /* a bit for each page */
    size_t fetched_bytes;
    sw_pool pool;
} sw_file;

/* Reads the whole file. Fails with SW_IO_ERROR if it changes meanwhile. */
SW_MUST_USE sw_status sw_file_open(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error);
/* Accepts a file that is all zeros. */
void sw_file_close(sw_file *file);

/* Enough to recognise any format by. */
enum { SW_FILE_HEAD_BYTES = 1 << 12 };

/* Leaves a regular file partial, with its head fetched, and reads anything else (a pipe) to its end. */
SW_MUST_USE sw_status sw_file_open_head(const char *path, const sw_allocator *allocator, sw_file *out_file,
                                        sw_error *error);
/* The same for a file that stays open, so that any later write is sure to be noticed. */
SW_MUST_USE sw_status sw_file_open_watched(const char *path, const sw_allocator *allocator, sw_file *out_file,
                                           sw_error *error);

/* The calls below do nothing to a file that is not partial. The first four are for one thread at a time. */

/* Makes the file whole. `data` stays where it is. */
SW_MUST_USE sw_status sw_file_read_rest(sw_file *file, sw_error *error);
/* Fills that part of `data`, as far as it lies within it. False if this or an earlier fetch has failed; sw_file_check
 * then says why. */
bool sw_file_fetch(sw_file *file, const uint8_t *start, size_t bytes);
/* Gives back all that was fetched. */
void sw_file_forget(sw_file *file);
/* The same once that is more than a few megabytes. */
void sw_file_trim(sw_file *file);

/* Fails with SW_IO_ERROR if a fetch has failed, or the file was written since it was opened. One that was replaced by
 * rename stays as it was. */
SW_MUST_USE sw_status sw_file_check(const sw_file *file, sw_error *error);
/* Copies a part of `data`, fetched or not, from a file that may also be whole, and checks the file. */
SW_MUST_USE sw_status sw_file_copy(const sw_file *file, const uint8_t *start, size_t bytes, void *out_data,
                                   sw_error *error);

/* pread until all is read. Answers 0, errno, or -1 if the file ends first. */
int sw_read_at(int descriptor, uint64_t offset, uint64_t bytes, void *out_data);

/* Refuses an output path that is the input's own file, which would be lost. */
SW_MUST_USE sw_status sw_file_protect(const char *input, const char *output, sw_error *error);

typedef sw_status sw_file_writer(void *context, FILE *stream, sw_error *error);

/* Has `write` fill a new file, which takes the place of `path` once it is whole and on disk, so `write` need not check
 * the stream. It may be called a second time, for a fresh file. The earlier file's mode is kept, and its owner where
 * that is allowed. A kill leaves nothing behind, unless the file system lacks O_TMPFILE. Links are followed. A device,
 * a pipe, or a descriptor of this process that stands at its file's end, such as /dev/stdout, is written directly. */
SW_MUST_USE sw_status sw_file_replace(const char *path, sw_file_writer *write, void *context, sw_error *error);
SW_MUST_USE sw_status sw_file_replace_with(const char *path, const void *data, size_t bytes, sw_error *error);

#endif
