/* Finds a binary's images from its headers alone: files lead to sections, sections to containers, and containers to
 * images. */
#ifndef SW_ADMISSION_CODE_FIND_OPEN_H
#define SW_ADMISSION_CODE_FIND_OPEN_H

#include "admission/code/binary.h"

/* Opens `path`, or `memory` if `path` is NULL. Close the binary whether or not this succeeds. The strings in `options`
 * must live until the last read. */
SW_MUST_USE sw_status sw_binary_open(sw_binary *binary, const char *path, sw_span memory,
                                     const sw_code_options *options, sw_error *error);

#endif
