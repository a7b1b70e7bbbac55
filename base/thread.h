/* Threads that take none of the host's signals. */
#ifndef SW_BASE_THREAD_H
#define SW_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "slotwise/api.h"

/* As pthread_create. The thread blocks every signal but those of its own faults. */
SW_MUST_USE bool sw_thread_start(pthread_t *out_thread, void *(*run)(void *argument), void *argument);

/* For a call into another library that may start threads, which inherit the mask. The first gives the calling thread
 * that same mask, and answers the one to restore. */
sigset_t sw_signals_block(void);
void sw_signals_restore(const sigset_t *former);

#endif
