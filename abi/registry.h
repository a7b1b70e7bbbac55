/* The registry region, and the admission of a packet against it. The host writes the identity and the entries, each
 * under a seal; the device writes the status. */
#ifndef SW_ABI_REGISTRY_H
#define SW_ABI_REGISTRY_H

#include "abi/packet.h"

#define SW_REGISTRY_MAGIC 0x3130474552575323ULL /* "#SWREG01" */

enum { SW_REGISTRY_ENTRIES = 256, SW_SEALED_WORDS = 7, SW_FAILURE_TEXT_BYTES = 208 };

/* Of the slot, the room it has; of a callable, the room it needs. */
typedef struct sw_extents {
    uint64_t heap_bytes;
    uint64_t image_bytes;
    uint64_t definition_bytes;
    uint64_t scheduler_bytes;
} sw_extents;

typedef union sw_registry_identity {
    struct {
        uint64_t magic;
        uint64_t slot_generation;
        uint64_t mode;
        sw_extents capacity;
        uint64_t seal; /* the checksum of the words before it */
    } fields;
    uint64_t words[SW_SEALED_WORDS + 1];
} sw_registry_identity;

/* All zeros while the id is free. */
typedef union sw_registry_entry {
    struct {
        uint64_t generation;
        int32_t tensor_count;
        int32_t scalar_count;
        uint64_t reserved;
        sw_extents needs;
        uint64_t seal;
    } fields;
    uint64_t words[SW_SEALED_WORDS + 1];
} sw_registry_entry;

typedef struct sw_registry_status {
    uint64_t admitted;
    uint64_t refused[SW_REFUSAL_CAPACITY]; /* by sw_refusal */
    uint64_t failed;                       /* admitted launches in which a kernel reported failure */
    uint32_t busy;                         /* 1 from a launch's admission until its last task ends */
    uint32_t last_refusal;
    uint32_t refused_callable;
    uint32_t failed_callable; /* this and what follows describe the latest failure */
    uint64_t failed_generation;
    uint32_t failed_task;
    uint32_t failure_status;
    char failure_text[SW_FAILURE_TEXT_BYTES];
} sw_registry_status;

typedef struct sw_registry {
    sw_registry_identity identity;
    sw_registry_status status;
    sw_registry_entry entries[SW_REGISTRY_ENTRIES];
} sw_registry;

SW_STATIC_ASSERT(offsetof(sw_registry, status) == 64);
SW_STATIC_ASSERT(offsetof(sw_registry, entries) == 512);
SW_STATIC_ASSERT(sizeof(sw_registry_entry) == 64);

SW_ABI_FUNCTION bool sw_is_sealed(const uint64_t *words) {
    return words[SW_SEALED_WORDS] == sw_checksum(words, SW_SEALED_WORDS);
}

SW_ABI_FUNCTION bool sw_extents_fit(const sw_extents *needs, const sw_extents *capacity) {
    return needs->heap_bytes <= capacity->heap_bytes && needs->image_bytes <= capacity->image_bytes &&
           needs->definition_bytes <= capacity->definition_bytes && needs->scheduler_bytes <= capacity->scheduler_bytes;
}

/* What can be told from the packet alone. */
SW_ABI_FUNCTION sw_refusal sw_packet_check(const sw_packet *packet, uint64_t bytes) {
    const sw_invocation *header = &packet->fields.header;
    if (bytes < sizeof *header) {
        return SW_REFUSAL_LENGTH;
    }
    sw_refusal refusal = sw_header_check(header, bytes - sizeof *header);
    if (refusal != SW_REFUSAL_NONE) {
        return refusal;
    }
    if (bytes != sw_packet_bytes((uint32_t)(header->tensor_count + header->scalar_count))) {
        return SW_REFUSAL_PAYLOAD_BYTES;
    }
    uint64_t last = bytes / sizeof(uint64_t) - 1;
    return packet->words[last] == sw_checksum(packet->words, last) ? SW_REFUSAL_NONE : SW_REFUSAL_CHECKSUM;
}

/* Whether the packet may run the callable that was queued with it, `id` at `generation`. Writes nothing. */
SW_ABI_FUNCTION sw_refusal sw_registry_admit(const sw_registry *registry, const sw_packet *packet, uint64_t bytes,
                                             int32_t id, uint64_t generation) {
    sw_refusal refusal = sw_packet_check(packet, bytes);
    if (refusal != SW_REFUSAL_NONE) {
        return refusal;
    }
    const sw_invocation *header = &packet->fields.header;
    const sw_registry_identity *identity = &registry->identity;
    if (identity->fields.magic != SW_REGISTRY_MAGIC || !sw_is_sealed(identity->words)) {
        return SW_REFUSAL_REGISTRY;
    }
    if (header->mode != identity->fields.mode) {
        return SW_REFUSAL_MODE;
    }
    if (packet->fields.slot_generation != identity->fields.slot_generation) {
        return SW_REFUSAL_SLOT_GENERATION;
    }
    if (header->callable_id != id || id >= SW_REGISTRY_ENTRIES) {
        return SW_REFUSAL_CALLABLE_ID;
    }
    const sw_registry_entry *entry = &registry->entries[id];
    if (header->generation != generation || entry->fields.generation != generation) {
        return SW_REFUSAL_STALE;
    }
    if (!sw_is_sealed(entry->words) || !sw_extents_fit(&entry->fields.needs, &identity->fields.capacity)) {
        return SW_REFUSAL_REGISTRY;
    }
    if (header->tensor_count != entry->fields.tensor_count) {
        return SW_REFUSAL_TENSOR_COUNT;
    }
    return header->scalar_count != entry->fields.scalar_count ? SW_REFUSAL_SCALAR_COUNT : SW_REFUSAL_NONE;
}

#endif
