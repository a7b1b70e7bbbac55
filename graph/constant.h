/* When two graphs mean the same constant. The total, the slot and the witness all go by this. */
#ifndef SW_GRAPH_CONSTANT_H
#define SW_GRAPH_CONSTANT_H

#include <string.h>
#include <xxhash.h>

#include "slotwise/graph.h"

/* Equal for the same constant, and 0 for a buffer that is known by its name alone. A folded constant with no identity
 * is known by its name and size, since with another size it has other values too. */
static inline uint64_t sw_constant_key(const sw_buffer *buffer) {
    if (buffer->identity != 0 || buffer->kind != SW_BUFFER_FOLDED) {
        return buffer->identity;
    }
    return XXH3_64bits_withSeed(buffer->name, strlen(buffer->name), buffer->bytes) | 1;
}

/* Equal for the same constant under the same name. */
static inline uint64_t sw_named_constant_key(const sw_buffer *buffer) {
    return XXH3_64bits_withSeed(buffer->name, strlen(buffer->name), sw_constant_key(buffer));
}

#endif
