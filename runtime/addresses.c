/* Checks the addresses that a launch gives: against the slot, the bindings and one another.
 *
 * Loaders mostly give the same addresses again, or others from the same pool. So each buffer remembers the free range
 * in which it last lay, and each record the order of its buffers. While those hold, a buffer costs a few comparisons.
 */
#include "base/checked.h"
#include "base/sort.h"
#include "runtime/slot.h"

sw_status sw_slot_check_block(const sw_slot *slot, const char *name, uint64_t address, uint64_t bytes,
                              sw_error *error) {
    if (!sw_is_block(address, bytes)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "buffer \"%s\": %" PRIu64 " bytes cannot lie at %#" PRIx64, name,
                       bytes, address);
    }
    bool in_heap = sw_blocks_overlap(address, bytes, (uintptr_t)slot->memory.heap, slot->layout.heap_bytes);
    if (in_heap || sw_blocks_overlap(address, bytes, (uintptr_t)slot->arena, slot->layout.arena_bytes)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "buffer \"%s\" overlaps the slot's %s", name,
                       in_heap ? "heap" : "arena");
    }
    return SW_OK;
}

/* Narrows `clear` to the side of a block on which `address` lies. */
static void exclude(sw_range *clear, uint64_t address, const void *block, uint64_t bytes) {
    uint64_t start = (uintptr_t)block;
    if (bytes > 0 && start > address) {
        clear->end = SW_MIN(clear->end, start);
    } else if (bytes > 0) {
        clear->start = SW_MAX(clear->start, start + bytes);
    }
}

static sw_status check_and_remember(const sw_slot *slot, sw_payload_buffer *buffer, uint64_t address, sw_error *error) {
    sw_range clear;
    SW_TRY(sw_slot_check_block(slot, buffer->name, address, buffer->bytes, error));
    SW_TRY(sw_binding_table_check(&slot->bindings, buffer->use, address, &clear, error));
    exclude(&clear, address, NULL, 1);
    exclude(&clear, address, slot->memory.heap, slot->layout.heap_bytes);
    exclude(&clear, address, slot->arena, slot->layout.arena_bytes);
    buffer->first_clear = clear.start;
    buffer->clear_count = clear.end - clear.start - buffer->bytes + 1;
    return SW_OK;
}

static void sort_by_address(sw_record *record, const uint64_t *addresses) {
    sw_keyed sorted[SW_MAX_PAYLOAD_VALUES];
    sw_keyed spare[SW_MAX_PAYLOAD_VALUES];
    uint32_t count = record->ordered_count;
    for (uint32_t i = 0; i < count; i++) {
        sorted[i] = (sw_keyed){addresses[record->order[i]], record->order[i]};
    }
    sw_sort_with(sorted, spare, count);
    for (uint32_t i = 0; i < count; i++) {
        record->order[i] = (uint16_t)sorted[i].value;
    }
}

/* Answers the first place in the order whose buffer starts below the end of an earlier one that it must avoid, or
 * SW_NONE. With none, nothing overlaps. With one, something does if the order is by address. */
static uint32_t find_disorder(const sw_record *record, const uint64_t *addresses) {
    uint64_t used_end = 0;
    uint64_t written_end = 0;
    for (uint32_t place = 0; place < record->ordered_count; place++) {
        const sw_payload_buffer *buffer = &record->payload[record->order[place]];
        uint64_t address = addresses[record->order[place]];
        if (address < (buffer->written ? used_end : written_end)) {
            return place;
        }
        used_end = SW_MAX(used_end, address + buffer->bytes);
        written_end = buffer->written ? used_end : written_end;
    }
    return SW_NONE;
}

static sw_status check_apart(sw_record *record, const uint64_t *addresses, sw_error *error) {
    uint32_t place = find_disorder(record, addresses);
    if (place != SW_NONE) {
        sort_by_address(record, addresses);
        place = find_disorder(record, addresses);
    }
    if (place == SW_NONE) {
        return SW_OK;
    }
    uint32_t later = record->order[place];
    const sw_payload_buffer *payload = record->payload;
    uint32_t earlier;
    do {
        earlier = record->order[--place];
    } while (addresses[earlier] + payload[earlier].bytes <= addresses[later] ||
             !(payload[earlier].written || payload[later].written));
    return sw_refuse_overlap(payload[earlier].use, payload[later].use, error);
}

sw_status sw_record_check_addresses(const sw_slot *slot, sw_record *record, const uint64_t *addresses,
                                    sw_error *error) {
    sw_payload_buffer *payload = record->payload;
    if (record->bindings_version != slot->bindings.version) {
        record->bindings_version = slot->bindings.version;
        for (uint32_t i = 0; i < record->executable.tensor_count; i++) {
            payload[i].clear_count = 0;
        }
    }
    for (uint32_t i = 0, count = record->executable.tensor_count; i < count; i++) {
        if (addresses[i] - payload[i].first_clear >= payload[i].clear_count && payload[i].bytes > 0) {
            SW_TRY(check_and_remember(slot, &payload[i], addresses[i], error));
        }
    }
    return check_apart(record, addresses, error);
}
