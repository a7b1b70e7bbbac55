/* The numbers, types and array sizes of PTX's declarations. */
#ifndef SW_ADMISSION_CODE_READ_PTX_PARSER_H
#define SW_ADMISSION_CODE_READ_PTX_PARSER_H

#include "admission/code/ptx_text.h"
#include "admission/code/read/reader.h"

typedef struct sw_ptx_parser {
    sw_image_reader *reader;
    sw_ptx_text text;
    sw_span word; /* the one being looked at */
    sw_span kernel;
} sw_ptx_parser;

static inline void sw_ptx_advance(sw_ptx_parser *p) {
    p->word = sw_ptx_next(&p->text);
}

#define SW_PTX_ACCEPT(p, literal) (SW_SPAN_IS((p)->word, literal) && (sw_ptx_advance(p), true))

/* SW_CORRUPT, in the name of the current kernel. */
SW_MUST_USE sw_status sw_ptx_refuse(sw_ptx_parser *p, const char *cause);

/* A literal as in C, below 2^31. */
bool sw_ptx_accept_number(sw_ptx_parser *p, uint64_t *out_value);
/* The directives between a state space, such as .param, and the name. */
SW_MUST_USE sw_status sw_ptx_read_type(sw_ptx_parser *p, uint64_t *out_bytes, uint64_t *out_alignment);
/* Multiplies `*bytes` by each "[N]". */
bool sw_ptx_accept_dimensions(sw_ptx_parser *p, uint64_t *bytes);

#endif
