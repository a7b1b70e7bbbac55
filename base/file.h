/* Reading whole files, and writing them so that a failure loses nothing. Errors name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include <stdio.h>

#include "base/pool.h"
#include "slotwise/status.h"

typedef struct sw_file {
    const uint8_t *data; /* never NULL while open */
    size_t bytes;
    bool mapped;
    sw_pool pool;
} sw_file;

/* Maps a regular file, and reads anything else (a pipe) to its end. */
SW_MUST_USE sw_status sw_file_open(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error);
/* Accepts a file that is all zeros. */
void sw_file_close(sw_file *file);

typedef sw_status sw_file_writer(void *context, FILE *stream, sw_error *error);

/* Has `write` fill a temporary file beside `path`, and renames it only if that and every write succeeded, so `write`
 * need not check the stream. A link is followed; a device or pipe is written directly. */
SW_MUST_USE sw_status sw_file_replace(const char *path, sw_file_writer *write, void *context, sw_error *error);

#endif
