#include "admission/code/find/containers.h"

#include "admission/code/find/bundle.h"
#include "admission/code/find/fatbin.h"

enum { CONTAINER_HEADER_BYTES = 256 };

typedef sw_status container_walker(sw_walk *walk, sw_span run, size_t *out_bytes);

static container_walker *walker_of(sw_span run) {
    if (SW_SPAN_STARTS(run, SW_FATBIN_MAGIC)) {
        return sw_walk_fatbin;
    }
    if (SW_SPAN_STARTS(run, SW_BUNDLE_MAGIC)) {
        return sw_walk_bundle;
    }
    return SW_SPAN_STARTS(run, SW_PACKED_BUNDLE_MAGIC) ? sw_walk_packed_bundle : NULL;
}

bool sw_starts_with_container(sw_span data) {
    return walker_of(data) != NULL;
}

static sw_status refuse_container(sw_walk *walk, sw_span run, size_t *out_bytes) {
    *out_bytes = run.bytes;
    return sw_fail(&walk->error, SW_CORRUPT, "%zu bytes are no fatbin or bundle", run.bytes);
}

sw_status sw_walk_containers(sw_walk *walk, sw_span run) {
    while (run.bytes > 0 && !walk->stopped) {
        size_t bytes = 0;
        sw_span head = sw_walk_fetch(walk, run, CONTAINER_HEADER_BYTES);
        while (bytes < head.bytes && head.data[bytes] == 0) {
            bytes++;
        }
        if (bytes == 0) {
            container_walker *walker = walker_of(run);
            sw_status status = (walker != NULL ? walker : refuse_container)(walk, run, &bytes);
            if (status != SW_OK) {
                return sw_walk_recover(walk, run.data, status);
            }
        }
        run = sw_span_from(run, bytes);
    }
    return SW_OK;
}
