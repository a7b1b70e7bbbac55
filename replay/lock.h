/* A mutex and a condition that a child of fork can use: fork waits until no thread holds one. A thread holds one such
 * lock at a time. */
#ifndef SW_REPLAY_LOCK_H
#define SW_REPLAY_LOCK_H

#include <pthread.h>

#include "slotwise/api.h"

typedef struct sw_lock {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    uint32_t forks; /* grows in a child, where the parent's other threads are gone */
    struct sw_lock *previous;
    struct sw_lock *next;
} sw_lock;

/* False when memory runs out. The lock must not move afterwards. */
SW_MUST_USE bool sw_lock_init(sw_lock *lock);
void sw_lock_destroy(sw_lock *lock);

static inline void sw_lock_enter(sw_lock *lock) {
    (void)pthread_mutex_lock(&lock->mutex);
}

static inline void sw_lock_leave(sw_lock *lock) {
    (void)pthread_mutex_unlock(&lock->mutex);
}

static inline void sw_lock_wait(sw_lock *lock) {
    (void)pthread_cond_wait(&lock->changed, &lock->mutex);
}

static inline void sw_lock_wake(sw_lock *lock) {
    (void)pthread_cond_broadcast(&lock->changed);
}

#endif
