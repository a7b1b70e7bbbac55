/* What the files of a slot share. */
#ifndef SW_RUNTIME_SLOT_H
#define SW_RUNTIME_SLOT_H

#include "abi/registry.h"
#include "runtime/bindings.h"
#include "runtime/incidents.h"
#include "slotwise/slot.h"
#include "streams/chain.h"

/* A buffer whose address each launch gives. */
typedef struct sw_payload_buffer {
    const char *name; /* these three are its use's */
    uint64_t bytes;
    bool written;
    uint64_t first_clear; /* at these addresses it is known to be clear of the slot and the bindings */
    uint64_t clear_count;
    const sw_use *use;
} sw_payload_buffer;

/* A registered plan. It owns its pool, and lies in it. */
typedef struct sw_record {
    sw_executable executable; /* first, so that a device's pointer to it leads here */
    sw_pool pool;
    sw_plan *plan;
    const sw_graph_info *info;
    sw_use *uses; /* by sw_graph_info.externals */
    sw_payload_buffer *payload;
    uint64_t bindings_version;             /* for which the payload's clear addresses hold */
    uint16_t order[SW_MAX_PAYLOAD_VALUES]; /* those of the payload that are not empty, by their latest addresses */
    uint32_t ordered_count;
    sw_table tensor_names;
    sw_table scalar_names;
    sw_kernel every_task; /* if it has a callback, that runs in place of each kernel */
    atomic_uint holders;
    bool loaded;
    struct sw_record *next_retired;
} sw_record;

struct sw_slot {
    sw_slot_memory memory; /* first, so that an executable's pointer to it leads here */
    sw_layout layout;
    sw_run_mode mode;
    void *arena;
    bool owns_memory;
    bool owns_streams;
    bool opened; /* the device has its state */
    sw_stream control;
    sw_stream compute;
    sw_event events[SW_CHAIN_EVENTS];
    sw_incidents incidents;

    pthread_mutex_t lock; /* guards what follows */
    sw_pool pool;
    bool closing;
    uint64_t launches;
    sw_error poison; /* the failure that poisoned it, if its status is not SW_OK */
    sw_binding_table bindings;
    sw_record *records[SW_REGISTRY_ENTRIES];
    sw_record *retired;      /* unregistered, but a capture may still hold them */
    sw_registry registry;    /* as the host wrote it; its status is the one last read */
    uint64_t refusals_shown; /* by sw_slot_get_status */
};

static inline bool sw_is_block(uint64_t address, uint64_t bytes) {
    return (address != 0 || bytes == 0) && bytes <= UINTPTR_MAX - address;
}

static inline bool sw_blocks_overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes) {
    return a_bytes > 0 && b_bytes > 0 && (a < b ? b - a < a_bytes : a - b < b_bytes);
}

/* `blocks` may be NULL. */
SW_MUST_USE sw_status sw_slot_create(sw_device *device, const sw_layout *layout, const sw_streams *streams,
                                     const sw_slot_blocks *blocks, sw_run_mode mode, sw_slot **out_slot,
                                     sw_error *error);

/* Frees a slot that is not open on the device. A block that the device will not take back goes when the device does. */
void sw_slot_discard(sw_slot *slot);

/* Takes the lock, unless it fails because the slot is NULL, a forked parent's, closing or poisoned. */
SW_MUST_USE sw_status sw_slot_lock(sw_slot *slot, sw_error *error);
/* The same, but a poisoned slot still reports. */
SW_MUST_USE sw_status sw_slot_lock_to_report(sw_slot *slot, sw_error *error);

/* The rest need the lock. */

/* SW_STALE unless the callable is registered. */
SW_MUST_USE sw_status sw_slot_find(const sw_slot *slot, sw_callable callable, sw_record **out_record, sw_error *error);
/* Refuses a caller's block that is NULL, wraps, or overlaps the slot. */
SW_MUST_USE sw_status sw_slot_check_block(const sw_slot *slot, const char *name, uint64_t address, uint64_t bytes,
                                          sw_error *error);
/* Copies `bytes` of the registry at `offset` to or from `host`, disturbing no capture. */
SW_MUST_USE sw_status sw_slot_copy_registry(sw_slot *slot, sw_copy_direction direction, size_t offset, void *host,
                                            size_t bytes, sw_error *error);
/* Reads the registry's status, and enters among the incidents what the device has only counted. */
SW_MUST_USE sw_status sw_slot_read_status(sw_slot *slot, sw_error *error);
/* Fails, once, if by the last status a run has failed or been refused and nobody was told. */
SW_MUST_USE sw_status sw_slot_tell_unheard(sw_slot *slot, sw_error *error);
/* Waits for the queued launches, disturbing no capture: SW_BUSY if the slot's streams are in one. */
SW_MUST_USE sw_status sw_slot_drain(sw_slot *slot, sw_error *error);

/* Checks the plan against the slot and the kernels, seals it, and attaches its uses to the bindings.
 * `every_task` may have no callback. */
SW_MUST_USE sw_status sw_record_create(sw_slot *slot, sw_plan *plan, const sw_kernel *every_task, int32_t id,
                                       sw_record **out_record, sw_error *error);
/* Accepts NULL. Unless the slot is closing, detach its uses first. */
void sw_record_destroy(sw_record *record);
/* Refuses payload addresses at which a buffer would overlap the slot, or another buffer that it may not. */
SW_MUST_USE sw_status sw_record_check_addresses(const sw_slot *slot, sw_record *record, const uint64_t *addresses,
                                                sw_error *error);
/* Finds the record's kernels, checks each task against its own, and fills what the executable says of them. */
SW_MUST_USE sw_status sw_record_find_kernels(sw_record *record, sw_error *error);

#endif
