/* The examples stop at the first failure. Pass `&error` to the call. */
#ifndef EXAMPLES_MUST_H
#define EXAMPLES_MUST_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <slotwise/status.h>

static sw_error error;

static inline void must(sw_status status) {
    if (status != SW_OK) {
        (void)fprintf(stderr, "%s: %s\n", sw_status_name(status), error.message);
        exit(EXIT_FAILURE);
    }
}

#endif
