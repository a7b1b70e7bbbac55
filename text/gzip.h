/* Input that is gzipped. */
#ifndef SW_TEXT_GZIP_H
#define SW_TEXT_GZIP_H

#include "base/text.h"

/* If the content is gzipped, replaces it by what it decompresses to, which lies in the pool. */
SW_MUST_USE sw_status sw_gunzip(sw_pool *pool, sw_text *content, sw_error *error);

#endif
