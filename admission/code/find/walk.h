/* The state of a walk over a binary's headers.
 *
 * A function that meets damage either fails with its cause in the walk's `error`, or records a gap and goes on. */
#ifndef SW_ADMISSION_CODE_FIND_WALK_H
#define SW_ADMISSION_CODE_FIND_WALK_H

#include "admission/code/binary.h"

typedef struct sw_walk {
    sw_binary *binary;
    const char *member; /* of an archive, or "" */
    uint32_t depth;
    bool leftover;
    bool stopped;          /* a limit was passed */
    uint64_t section_room; /* sections may hold no more than the file does, so none is walked over and over */
    sw_error error;
} sw_walk;

/* A file is read only where the walk asks. This gives the first bytes of `span`, readable until the next fetch. */
sw_span sw_walk_fetch(sw_walk *walk, sw_span span, uint64_t bytes);

/* Turns a failure at `place` into a gap. Only SW_OK and SW_OUT_OF_MEMORY come back. */
SW_MUST_USE sw_status sw_walk_recover(sw_walk *walk, const uint8_t *place, sw_status status);
/* Adds the image to the latest container. */
SW_MUST_USE sw_status sw_walk_add_image(sw_walk *walk, sw_image image);

#endif
