/* Files that turn up in place of an input: a pointer to it, a failed download, an archive. */
#ifndef SW_BASE_WRONG_FILES_H
#define SW_BASE_WRONG_FILES_H

#include "base/text.h"

/* The words that follow "the file is": what it is and what to do about it. NULL if it is none of those. */
const char *sw_describe_wrong_file(sw_text content);

/* Sets "the file is ..." with those words, or with `otherwise`; answers `status`. */
sw_status sw_refuse_wrong_file(sw_text content, const char *otherwise, sw_status status, sw_error *error);

#endif
