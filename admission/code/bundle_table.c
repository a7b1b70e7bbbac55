#include "admission/code/bundle_table.h"

sw_status sw_bundle_next_entry(sw_span bundle, uint64_t *at, sw_bundle_entry *out_entry, sw_error *error) {
    if (!sw_span_part(bundle, *at + SW_BUNDLE_ENTRY_BYTES, sw_span_u64(bundle, *at + 16), &out_entry->id)) {
        return sw_fail(error, SW_CORRUPT, "truncated: a bundle's table passes its end");
    }
    uint64_t offset = sw_span_u64(bundle, *at);
    uint64_t bytes = sw_span_u64(bundle, *at + 8);
    if (!sw_span_part(bundle, bytes > 0 ? offset : 0, bytes, &out_entry->data)) {
        return sw_fail(error, SW_CORRUPT,
                       "truncated: a bundle's entry of %" PRIu64 " bytes at byte %" PRIu64 " passes its end", bytes,
                       offset);
    }
    *at += SW_BUNDLE_ENTRY_BYTES + out_entry->id.bytes;
    return SW_OK;
}
