/* Clang's offload bundle, plain or compressed. A bundle is one image, since a compressed one opens only as a whole. */
#ifndef SW_ADMISSION_CODE_FIND_BUNDLE_H
#define SW_ADMISSION_CODE_FIND_BUNDLE_H

#include "admission/code/bundle_table.h"
#include "admission/code/find/walk.h"

#define SW_PACKED_BUNDLE_MAGIC "CCOB"

/* Each takes the bundle at the start of `run`, and gives its size. */
SW_MUST_USE sw_status sw_walk_bundle(sw_walk *walk, sw_span run, size_t *out_bytes);
SW_MUST_USE sw_status sw_walk_packed_bundle(sw_walk *walk, sw_span run, size_t *out_bytes);

#endif
