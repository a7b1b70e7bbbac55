/* What the files of a slot share. */
#ifndef SW_RUNTIME_SLOT_H
#define SW_RUNTIME_SLOT_H

#include "abi/registry.h"
#include "slotwise/slot.h"
#include "streams/chain.h"

typedef struct sw_binding {
    void *address;
    uint64_t bytes;
} sw_binding;

/* A registered plan. It owns its pool, and lies in it. */
typedef struct sw_record {
    sw_executable executable; /* first, so that a device's pointer to it leads here */
    sw_pool pool;
    sw_plan *plan;
    const sw_graph_info *info;
    const sw_buffer **tensors; /* the payload's */
    sw_table tensor_names;
    sw_table scalar_names;
    sw_kernel every_task; /* if it has a callback, that runs in place of each kernel */
    atomic_uint holders;
    bool loaded;
    struct sw_record *next_retired;
} sw_record;

struct sw_slot {
    sw_slot_memory memory;
    sw_layout layout;
    sw_run_mode mode;
    void *arena;
    bool owns_memory;
    bool owns_streams;
    bool opened; /* the device has its state */
    sw_stream control;
    sw_stream compute;
    sw_event events[SW_CHAIN_EVENTS];

    pthread_mutex_t lock; /* guards what follows */
    sw_pool pool;
    bool closing;
    sw_error poison; /* the failure that poisoned it, if its status is not SW_OK */
    SW_VECTOR(sw_binding) bindings;
    sw_table binding_names;
    sw_record *records[SW_REGISTRY_ENTRIES];
    sw_record *retired;   /* unregistered, but a capture may still hold them */
    sw_registry registry; /* as the host wrote it; its status is the one that sw_slot_check last saw */
};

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
SW_MUST_USE sw_status sw_slot_check_block(const sw_slot *slot, const char *name, const void *address, uint64_t bytes,
                                          sw_error *error);
/* Copies `bytes` of the registry at `offset` to or from `host`, disturbing no capture. */
SW_MUST_USE sw_status sw_slot_copy_registry(sw_slot *slot, sw_copy_direction direction, size_t offset, void *host,
                                            size_t bytes, sw_error *error);
/* Waits for the queued launches, disturbing no capture: SW_BUSY if the slot's streams are in one. */
SW_MUST_USE sw_status sw_slot_drain(sw_slot *slot, sw_error *error);

/* Checks the plan against the slot and the kernels, and seals it. `every_task` may have no callback. */
SW_MUST_USE sw_status sw_record_create(sw_slot *slot, sw_plan *plan, const sw_kernel *every_task, int32_t id,
                                       sw_record **out_record, sw_error *error);
/* Accepts NULL. */
void sw_record_destroy(sw_record *record);
/* Finds the record's kernels, checks each task against its own, and fills what the executable says of them. */
SW_MUST_USE sw_status sw_record_find_kernels(sw_record *record, sw_error *error);

#endif
