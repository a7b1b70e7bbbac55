/* Finds the name that a mistyped one was probably meant to be. */
#ifndef SW_BASE_SUGGEST_H
#define SW_BASE_SUGGEST_H

#include "slotwise/api.h"

/* Start from {.typed = name}, and offer each candidate in turn. */
typedef struct sw_near_name {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
    size_t steps;
    char text[160];
} sw_near_name;

void sw_near_name_offer(sw_near_name *suggestion, const char *candidate);

/* For the end of a message: "; did you mean \"bytes\"?", or "". It lives in the suggestion. */
const char *sw_near_name_text(sw_near_name *suggestion);

#endif
