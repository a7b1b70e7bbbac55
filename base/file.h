/* Reading whole files, and writing them so that a failure loses nothing. Errors name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include <stdio.h>

#include "base/pool.h"
#include "slotwise/status.h"

/* Sets "PATH: cannot ACTION: CAUSE" from errno. */
sw_status sw_fail_errno(sw_error *error, const char *path, const char *action);

typedef struct sw_file {
    const uint8_t *data; /* never NULL while open */
    size_t bytes;
    bool mapped;
    sw_pool pool;
} sw_file;

/* Maps a regular file, and reads anything else (a pipe) to its end. If another process truncates a mapped file, reading
 * what was cut off raises SIGBUS; one that is replaced by rename stays as it was. */
SW_MUST_USE sw_status sw_file_open(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error);
/* Accepts a file that is all zeros. */
void sw_file_close(sw_file *file);

typedef sw_status sw_file_writer(void *context, FILE *stream, sw_error *error);

/* Has `write` fill a new file, which takes the place of `path` once it is whole and on disk, so `write` need not check
 * the stream. It may be called a second time, for a fresh file. The earlier file's mode is kept, and its owner where
 * that is allowed. A kill leaves nothing behind, unless the file system lacks O_TMPFILE. Links are followed. A device,
 * a pipe, or a descriptor of this process that stands at its file's end, such as /dev/stdout, is written directly. */
SW_MUST_USE sw_status sw_file_replace(const char *path, sw_file_writer *write, void *context, sw_error *error);

#endif
