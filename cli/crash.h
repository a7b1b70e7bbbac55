/* A kernel under `check` may crash. The process cannot go on then, but it says why. */
#ifndef SW_CLI_CRASH_H
#define SW_CLI_CRASH_H

#include "slotwise/golden.h"

/* Is told the cause, inside a signal handler. The process then exits with 1. */
typedef void cli_crash_reporter(const char *cause, void *context);

/* sw_golden_run, under that watch. */
SW_MUST_USE sw_status cli_run_watched(sw_golden *golden, cli_crash_reporter *report, void *context, sw_error *error);

#endif
