/* Gathers small writes for a sink. After the sink fails, the rest is dropped. */
#ifndef SW_BASE_OUTPUT_H
#define SW_BASE_OUTPUT_H

#include "base/text.h"

typedef struct sw_output {
    const sw_text_sink *sink; /* NULL to write nothing */
    bool failed;
    size_t used;
    char buffer[8192];
} sw_output;

/* A sink's `write` for a FILE. Whoever flushes the stream reports a failed write, with its cause. */
bool sw_write_to_stream(void *stream, const char *text, size_t bytes);

/* The sink gets these bytes in one piece. */
void sw_output_bytes(sw_output *output, const char *text, size_t bytes);
void sw_output_u64(sw_output *output, uint64_t number);
void sw_output_i64(sw_output *output, int64_t number);
void sw_output_flush(sw_output *output);
/* Flushes, and fails if the sink did. */
SW_MUST_USE sw_status sw_output_finish(sw_output *output, sw_error *error);

static inline void sw_output_text(sw_output *output, const char *text) {
    sw_output_bytes(output, text, strlen(text));
}

#endif
