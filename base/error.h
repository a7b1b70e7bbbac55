/* Reporting failures and warnings. */
#ifndef SW_BASE_ERROR_H
#define SW_BASE_ERROR_H

#include <inttypes.h>

#include "slotwise/status.h"

#define SW_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define SW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define SW_TRY(call)                                                                                                   \
    do {                                                                                                               \
        sw_status tried_ = (call);                                                                                     \
        if (tried_ != SW_OK) {                                                                                         \
            return tried_;                                                                                             \
        }                                                                                                              \
    } while (0)

void sw_error_set(sw_error *error, sw_status status, const char *format, ...) SW_PRINTF(3, 4);

/* Macros, so that compilers and analysers see which status comes back. */
#define sw_fail(error, status, ...) (sw_error_set(error, status, __VA_ARGS__), (sw_status)(status))
#define sw_fail_memory(error) sw_fail(error, SW_OUT_OF_MEMORY, "out of host memory")

/* Puts "<place>: " before the message that `error` already holds. */
void sw_error_prefix(sw_error *error, const char *format, ...) SW_PRINTF(2, 3);

void sw_warn(const sw_warnings *warnings, const char *format, ...) SW_PRINTF(2, 3);

typedef struct sw_spelling {
    char text[400];
} sw_spelling;

/* A setting as the caller's users write it. Use the result within its statement. */
sw_spelling sw_spell(const sw_speller *speller, const char *field, const char *name, const char *value);

/* Appends " batch=1", as far as there is room. Labels and messages tell the graphs of one model apart that way. */
void sw_spelling_add(sw_spelling *spelling, const char *name, uint64_t value);

#endif
