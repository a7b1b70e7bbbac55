#include "cli/crash.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"

static const struct {
    int signal;
    const char *text;
} crashes[] = {{SIGSEGV, NULL /* its address says more */},
               {SIGBUS, "a kernel crashed with a bus error"},
               {SIGFPE, "a kernel crashed with an arithmetic fault, such as an integer division by zero"},
               {SIGILL, "a kernel crashed with an illegal instruction"},
               {SIGABRT, "a kernel aborted"}};

static struct {
    const sw_golden *golden;
    cli_crash_reporter *report;
    void *context;
    struct sigaction former[SW_COUNT_OF(crashes)];
} watch;

static void stop_watching(void) {
    for (size_t i = 0; i < SW_COUNT_OF(crashes); i++) {
        sigaction(crashes[i].signal, &watch.former[i], NULL);
    }
}

/* The kernel may have crashed inside malloc, so the streams must not ask for buffers. */
static void report_crash(int signal, siginfo_t *details, void *context) {
    (void)context;
    sw_error access;
    if (!sw_golden_explain_crash(watch.golden, details->si_addr, &access)) {
        stop_watching();
        (void)raise(signal);
        return;
    }
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported)) {
        pause(); /* another worker crashed first */
    }
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    (void)setvbuf(stderr, NULL, _IONBF, 0);
    size_t crash = 0;
    while (crashes[crash].signal != signal) {
        crash++;
    }
    watch.report(signal == SIGSEGV ? access.message : crashes[crash].text, watch.context);
    _exit(1);
}

sw_status cli_run_watched(sw_golden *golden, cli_crash_reporter *report, void *context, sw_error *error) {
    watch.golden = golden;
    watch.report = report;
    watch.context = context;
    const struct sigaction reporting = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < SW_COUNT_OF(crashes); i++) {
        sigaction(crashes[i].signal, &reporting, &watch.former[i]);
    }
    sw_status status = sw_golden_run(golden, error);
    stop_watching();
    return status;
}
