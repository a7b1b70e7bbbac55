#include "streams/process.h"

#include <pthread.h>
#include <stdatomic.h>

uint32_t sw_fork_depth;

uint64_t sw_next_generation(void) {
    static atomic_uint_fast64_t generations;
    return atomic_fetch_add(&generations, 1) + 1;
}

static void enter_child(void) {
    sw_fork_depth++;
}

bool sw_count_forks(void) {
    /* Two threads may both add the handler, which only makes the depth grow faster. */
    static atomic_bool counting;
    if (!counting && pthread_atfork(NULL, NULL, enter_child) == 0) {
        counting = true;
    }
    return counting;
}
