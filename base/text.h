/* From a file's bytes to text that a reader can take. */
#ifndef SW_BASE_TEXT_H
#define SW_BASE_TEXT_H

#include <string.h>

#include "base/error.h"
#include "base/pool.h"

#define SW_GZIP_MAGIC "\x1f\x8b"

/* Not terminated. */
typedef struct sw_text {
    const char *data;
    size_t bytes;
} sw_text;

/* For "%.*s" in a message, which should not be filled by one value. */
#define SW_SHOWN(text) (int)((text).bytes < 80 ? (text).bytes : 80), (text).data

static inline bool sw_text_starts_with(sw_text text, const char *start) {
    return text.bytes >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static inline bool sw_text_is(sw_text text, const char *word) {
    return text.bytes == strlen(word) && memcmp(text.data, word, text.bytes) == 0;
}

static inline sw_text sw_text_after(sw_text text, size_t bytes) {
    return (sw_text){text.data + bytes, text.bytes - bytes};
}

/* Without the spaces, no-break spaces, tabs and line ends at either end. */
sw_text sw_text_trim(sw_text text);

/* Without the byte-order marks of UTF-8 at its start. */
sw_text sw_text_without_marks(sw_text text);

typedef struct sw_text_place {
    size_t line;
    size_t column; /* in characters; both count from 1 */
} sw_text_place;

sw_text_place sw_text_locate(sw_text text, size_t position);

/* Whether the content starts as text does, in any encoding that sw_decode_text takes. */
bool sw_is_text(sw_text content);
/* Whether a file that starts so is gzipped, or text within SW_MAX_TEXT_BYTES, and so is worth reading whole. */
bool sw_may_hold_text(sw_text head);
/* Drops byte-order marks, and turns what one declares as UTF-16 or UTF-32 into UTF-8, which then lies in the pool. */
SW_MUST_USE sw_status sw_decode_text(sw_pool *pool, sw_text *content, sw_error *error);

#endif
