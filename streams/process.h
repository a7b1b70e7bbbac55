/* What all devices of a process share: its generations, and the count of its forks. */
#ifndef SW_STREAMS_PROCESS_H
#define SW_STREAMS_PROCESS_H

#include "slotwise/api.h"

/* Never 0, and never the same twice in a process, so no slot takes another's callable or packet for its own. */
uint64_t sw_next_generation(void);

/* The forks between the first call of sw_count_forks and this process. It changes only while a child has one thread. */
extern __attribute__((visibility("hidden"))) uint32_t sw_fork_depth;
/* False when memory runs out. */
SW_MUST_USE bool sw_count_forks(void);

#endif
