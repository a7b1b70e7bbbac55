/* Reading UTF-8 that may be malformed. */
#ifndef SW_BASE_UTF8_H
#define SW_BASE_UTF8_H

#include "slotwise/api.h"

/* The length of the character at `text`, or 0 if it is not valid. It reads neither past `bytes`, which is above 0, nor
 * past a terminator. */
uint32_t sw_utf8_decode(const char *text, size_t bytes, uint32_t *out_code);

#endif
