/* Whole numbers, read exactly however they are spelled: 1024, +1024, 1024.0, 1.024e3. */
#ifndef SW_FORMATS_TEXT_NUMBER_H
#define SW_FORMATS_TEXT_NUMBER_H

#include "base/text.h"

typedef struct sw_integer {
    uint64_t magnitude;
    bool negative; /* never with a magnitude of 0 */
} sw_integer;

/* A message quotes the text, and leaves its place to the caller. */
SW_MUST_USE sw_status sw_read_integer(sw_text text, sw_integer *out_integer, sw_error *error);

/* Also takes what a spreadsheet shows (1024,0 and 1,048,576 and 1 024), but not what has two readings (1,024 and
 * 1.000) or may have lost digits (1.05E+06). */
SW_MUST_USE sw_status sw_read_cell_integer(sw_text text, sw_integer *out_integer, sw_error *error);

/* Both fail if the integer is out of range. */
SW_MUST_USE sw_status sw_integer_unsigned(sw_integer integer, uint64_t largest, uint64_t *out_value, sw_error *error);
SW_MUST_USE sw_status sw_integer_signed(sw_integer integer, int64_t largest, int64_t *out_value, sw_error *error);

#endif
