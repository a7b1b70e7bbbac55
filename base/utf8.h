/* Reading UTF-8 that may be malformed. */
#ifndef SW_BASE_UTF8_H
#define SW_BASE_UTF8_H

#include "slotwise/api.h"

/* The length of the character at `text`, or 0 if it is not valid. It reads neither past `bytes`, which is above 0, nor
 * past a terminator. */
uint32_t sw_utf8_decode(const char *text, size_t bytes, uint32_t *out_code);

typedef struct sw_character {
    uint32_t code; /* the byte itself, unless `valid` */
    uint32_t bytes;
    bool valid;
    bool printable; /* not a control, nor a separator or direction mark that rearranges a line */
} sw_character;

/* The UTF-8 character that starts `bytes` bytes of text, of which there is at least one. */
sw_character sw_next_character(const char *text, size_t bytes);

/* How many of the first bytes are printable ASCII other than a quote or a backslash, and so need no second look. */
size_t sw_plain_bytes(const char *text, size_t bytes);

#endif
