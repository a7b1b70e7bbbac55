/* Telling whether a file is still the one that was seen before, from its size and times. */
#ifndef SW_BASE_FILE_STAMP_H
#define SW_BASE_FILE_STAMP_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether both are of one file, which was not written in between. `path` is where it lay at first. */
bool sw_file_unchanged(const struct stat *before, const struct stat *now, const char *path);

/* File times move in ticks of some milliseconds, so a write in the tick of the last one leaves no trace. This waits
 * until that tick is over, which it is unless the file has only just been written. */
void sw_file_await_tick(const struct stat *facts);

#endif
