/* What a file may be before it is any of the formats. */
#ifndef SW_FORMATS_CONTENT_H
#define SW_FORMATS_CONTENT_H

#include "formats/text.h"

bool sw_is_gzip(sw_text content);
/* Replaces the content by what it decompresses to, which lies in the pool. */
SW_MUST_USE sw_status sw_gunzip(sw_pool *pool, sw_text *content, sw_error *error);

/* What the content is, if it is something that people hand in by mistake, and what to do about it; or NULL. */
const char *sw_describe_stranger(sw_text content);

#endif
