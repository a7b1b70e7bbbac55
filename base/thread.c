#include "base/thread.h"

#include "base/error.h"

sigset_t sw_signals_block(void) {
    /* A fault whose signal is blocked kills the process without running the host's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigset_t former;
    sigfillset(&blocked);
    for (size_t i = 0; i < SW_COUNT_OF(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, &former);
    return former;
}

void sw_signals_restore(const sigset_t *former) {
    pthread_sigmask(SIG_SETMASK, former, NULL);
}

bool sw_thread_start(pthread_t *out_thread, void *(*run)(void *argument), void *argument) {
    sigset_t former = sw_signals_block();
    bool started = pthread_create(out_thread, NULL, run, argument) == 0;
    sw_signals_restore(&former);
    return started;
}
