/* The words of PTX, with comments and strings dropped. */
#ifndef SW_ADMISSION_CODE_PTX_TEXT_H
#define SW_ADMISSION_CODE_PTX_TEXT_H

#include "admission/code/span.h"

typedef struct sw_ptx_text {
    sw_span rest; /* never starts inside a comment or a string */
    const uint8_t *next_sought;
    const uint8_t *next_comment;
} sw_ptx_text;

sw_ptx_text sw_ptx_start_text(sw_span data);

bool sw_ptx_is_word_byte(uint8_t byte);

/* A name, a number, a directive with its dot, or any other single character. Empty at the end. */
sw_span sw_ptx_next(sw_ptx_text *text);

/* Moves past the next `directive`, such as ".entry"; false if there is none. It skips over the rest without taking it
 * apart. One text is searched for one directive only. */
bool sw_ptx_seek(sw_ptx_text *text, sw_span directive);

#endif
