/* What a slot knows of the calling thread, to tell whose a failed run is. */
#ifndef SW_STREAMS_ORIGIN_H
#define SW_STREAMS_ORIGIN_H

#include "slotwise/backend.h"

typedef struct sw_thread_marks {
    uint64_t id;              /* a generation, so never another thread's; 0 until sw_thread_identify */
    uint64_t first_queued;    /* the generation at its first launch or replay, or 0 */
    const void *synchronised; /* the caller's stream that it last waited for */
} sw_thread_marks;

/* The calling thread's. */
sw_thread_marks *sw_thread_identify(void);

#endif
