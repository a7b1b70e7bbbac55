/* The words of PTX, with comments and strings dropped. */
#ifndef SW_ADMISSION_CODE_PTX_TEXT_H
#define SW_ADMISSION_CODE_PTX_TEXT_H

#include "admission/code/span.h"

/* Start from {.rest = text}. */
typedef struct sw_ptx_text {
    sw_span rest; /* never starts inside a comment or a string */
    const uint8_t *next_entry;
    const uint8_t *next_comment;
} sw_ptx_text;

/* A name, a number, a directive with its dot, or any other single character. Empty at the end. */
sw_span sw_ptx_next(sw_ptx_text *text);

/* Moves past the next ".entry"; false if there is none. It skips over bodies without taking them apart. */
bool sw_ptx_seek_entry(sw_ptx_text *text);

#endif
