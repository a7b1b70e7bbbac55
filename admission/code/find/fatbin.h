/* NVIDIA's container: a header, then one entry for each architecture and kind of code. */
#ifndef SW_ADMISSION_CODE_FIND_FATBIN_H
#define SW_ADMISSION_CODE_FIND_FATBIN_H

#include "admission/code/find/walk.h"

#define SW_FATBIN_MAGIC "\x50\xed\x55\xba"

/* Takes the fatbin at the start of `run`, and gives its size. */
SW_MUST_USE sw_status sw_walk_fatbin(sw_walk *walk, sw_span run, size_t *out_bytes);

/* Finds the well-formed fatbins among other data. */
SW_MUST_USE sw_status sw_walk_search(sw_walk *walk, sw_span data);

#endif
