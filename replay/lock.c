#include "replay/lock.h"

/* The head of a ring of every lock. Its mutex guards the ring. */
static sw_lock ring = {.mutex = PTHREAD_MUTEX_INITIALIZER, .previous = &ring, .next = &ring};
static bool watches_forks;

static void before_fork(void) {
    sw_lock_enter(&ring);
    for (sw_lock *lock = ring.next; lock != &ring; lock = lock->next) {
        sw_lock_enter(lock);
    }
}

static void after_fork(void) {
    for (sw_lock *lock = ring.next; lock != &ring; lock = lock->next) {
        sw_lock_leave(lock);
    }
    sw_lock_leave(&ring);
}

static void enter_child(void) {
    for (sw_lock *lock = ring.next; lock != &ring; lock = lock->next) {
        lock->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER; /* it may count waiters that are gone */
        lock->forks++;
    }
    after_fork();
}

static void watch_forks(void) {
    watches_forks = pthread_atfork(before_fork, after_fork, enter_child) == 0;
}

bool sw_lock_init(sw_lock *lock) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    if (!watches_forks) {
        return false;
    }
    sw_lock_enter(&ring);
    *lock = (sw_lock){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .previous = &ring, .next = ring.next};
    ring.next->previous = lock;
    ring.next = lock;
    sw_lock_leave(&ring);
    return true;
}

void sw_lock_destroy(sw_lock *lock) {
    sw_lock_enter(&ring);
    lock->previous->next = lock->next;
    lock->next->previous = lock->previous;
    sw_lock_leave(&ring);
    (void)pthread_cond_destroy(&lock->changed);
    (void)pthread_mutex_destroy(&lock->mutex);
}
