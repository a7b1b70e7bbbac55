/* The table of entries that opens one of Clang's offload bundles. */
#ifndef SW_ADMISSION_CODE_BUNDLE_TABLE_H
#define SW_ADMISSION_CODE_BUNDLE_TABLE_H

#include "admission/code/span.h"
#include "base/error.h"

#define SW_BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

enum {
    SW_BUNDLE_COUNT_AT = sizeof SW_BUNDLE_MAGIC - 1,
    SW_BUNDLE_ENTRIES_AT = SW_BUNDLE_COUNT_AT + 8,
    SW_BUNDLE_ENTRY_BYTES = 24
};

typedef struct sw_bundle_entry {
    sw_span id;
    sw_span data;
} sw_bundle_entry;

/* Reads the entry whose description lies at `*at`, and moves past it. */
SW_MUST_USE sw_status sw_bundle_next_entry(sw_span bundle, uint64_t *at, sw_bundle_entry *out_entry, sw_error *error);

#endif
