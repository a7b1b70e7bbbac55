/* A pattern turns one name into another. Each side may hold one `*`, which stands for the same text on both. */
#ifndef SW_BASE_NAME_PATTERN_H
#define SW_BASE_NAME_PATTERN_H

#include "slotwise/status.h"

SW_MUST_USE sw_status sw_name_pattern_check(const char *from, const char *to, sw_error *error);

/* Whether a checked pattern fits the name. If so it writes the other name, which must fit `room` too. */
bool sw_name_pattern_apply(const char *from, const char *to, const char *name, char *out_name, size_t room);

#endif
