/* A slot runs graphs, one at a time, in exactly the memory of its layout. docs/reference/slot.md is the guide.
 *
 *     sw_slot_prepare(device, &layout, &streams, &slot, &error);      the only device allocations
 *     sw_slot_bind(slot, "kv_cache", address, bytes, &error);         once, for every graph that names it
 *     sw_slot_register(slot, plan, &callable, &error);
 *     sw_slot_launch(slot, callable, &args, caller_stream, &error);   safe to capture
 *     sw_slot_close(slot, &error);
 *
 * Any thread may call these, except that close must not overlap another call on its slot. Calls on one slot take
 * turns, so a launch waits while another thread registers or unregisters. Only prepare is illegal during a capture:
 * the others work, or are refused and leave the capture valid. In a forked child the parent's slots answer
 * SW_INVALID_STATE. */
#ifndef SLOTWISE_SLOT_H
#define SLOTWISE_SLOT_H

#include "slotwise/kernel.h"
#include "slotwise/plan.h"

SW_BEGIN_DECLS

typedef struct sw_slot sw_slot;

/* Allocates the heap and the arena, and makes the events; a failure undoes it all. `streams` lends a control and a
 * compute stream, which are the slot's alone until it closes; its caller stream may be all zeros. If `streams` is NULL
 * the slot makes its own. */
SW_API SW_MUST_USE sw_status sw_slot_prepare(sw_device *device, const sw_layout *layout, const sw_streams *streams,
                                             sw_slot **out_slot, sw_error *error);

/* The loader's own blocks, disjoint and each at a multiple of the layout's alignment. An empty heap may be NULL. */
typedef struct sw_slot_blocks {
    uint32_t struct_size;
    uint32_t reserved;
    void *heap;
    uint64_t heap_bytes;
    void *arena;
    uint64_t arena_bytes;
} sw_slot_blocks;

/* The same in blocks that are lent until the slot closes. Allocates no device memory. */
SW_API SW_MUST_USE sw_status sw_slot_prepare_in(sw_device *device, const sw_layout *layout, const sw_streams *streams,
                                                const sw_slot_blocks *blocks, sw_slot **out_slot, sw_error *error);

/* Gives the buffer of that name its address in every plan that is registered later. The memory is lent until the slot
 * closes. A name is bound once: the same block again is accepted, and another is refused with SW_INVALID_STATE.
 *
 * Registering and launching refuse two buffers whose declared bytes overlap, if either is written. Two that are only
 * read may overlap, and one graph's input may lie on what another writes. docs/reference/slot.md has the whole rule.
 * A launch may not write over a binding that no registered plan uses, unless the names are the same. */
SW_API SW_MUST_USE sw_status sw_slot_bind(sw_slot *slot, const char *name, void *address, uint64_t bytes,
                                          sw_error *error);

/* The same for one of a graph's buffers, such as each of a deployment's allocations. A constant that has an identity
 * is bound by that, so the block serves it under any name, and never serves another constant of the same name. So is
 * a folded constant with none, by its name and size. Binding either again changes nothing. Any other buffer is bound by
 * its name. Registering refuses two different constants that one name would serve. */
SW_API SW_MUST_USE sw_status sw_slot_bind_buffer(sw_slot *slot, const sw_buffer *buffer, void *address, uint64_t bytes,
                                                 sw_error *error);

/* A registered plan. An id is used again after it is unregistered. A generation never is, in any slot of the process.
 */
typedef struct sw_callable {
    int32_t id;
    uint32_t reserved;
    uint64_t generation;
} sw_callable;

/* Finds, checks and loads the kernels, seals a copy of the plan's regions in host memory, and keeps a reference to the
 * plan. Fails with SW_CAPACITY_EXCEEDED naming the region or binding that is too small, SW_NOT_FOUND listing the
 * missing kernels, SW_UNSUPPORTED if the graph needs host tensor data, and SW_LIMIT_EXCEEDED if the registry is full or
 * too many buffers are unbound. SW_INVALID_ARGUMENT names a task that does not match its kernel, two bindings that
 * overlap, or a bound name that is a constant in one registered graph and an output of another. */
SW_API SW_MUST_USE sw_status sw_slot_register(sw_slot *slot, sw_plan *plan, sw_callable *out_callable, sw_error *error);

/* The same, but `callback` runs every task in place of its kernel. `context` must live until the slot closes. */
SW_API SW_MUST_USE sw_status sw_slot_register_callback(sw_slot *slot, sw_plan *plan, sw_kernel_callback *callback,
                                                       void *context, sw_callable *out_callable, sw_error *error);

/* Waits for the slot's queued launches and the callable's queued replays, then frees the id. A capture's later replays
 * are refused as stale. A device that cannot skip those, or wait for the earlier ones, answers SW_BUSY instead while a
 * capture exists. */
SW_API SW_MUST_USE sw_status sw_slot_unregister(sw_slot *slot, sw_callable callable, sw_error *error);

typedef struct sw_tensor {
    const char *name; /* NULL: the unbound buffer at this position, in the order of sw_graph_info.externals */
    void *address;
    uint64_t bytes; /* at least the declared size */
} sw_tensor;

typedef struct sw_scalar_value {
    const char *name; /* NULL: the graph's scalar at this position */
    union {
        uint64_t u64;
        int64_t i64;
        int32_t i32;
        float f32;
        double f64;
    } value; /* the member of the scalar's type */
} sw_scalar_value;

/* Every buffer that was not bound when the plan was registered, and every scalar, each once. */
typedef struct sw_launch_args {
    uint32_t struct_size;
    uint32_t tensor_count;
    const sw_tensor *tensors;
    const sw_scalar_value *scalars;
    uint32_t scalar_count;
    uint32_t reserved;
} sw_launch_args;

/* Queues one run after the work on `caller`, whose later work waits for it. Allocates nothing and waits for nothing.
 * `args` is copied, and may be NULL if there are none. A refusal changes nothing: SW_INVALID_ARGUMENT, SW_STALE, or
 * SW_BUSY while the slot's streams are in another stream's capture. A failure to queue poisons the slot, which then
 * answers SW_INVALID_STATE to all but status and close. */
SW_API SW_MUST_USE sw_status sw_slot_launch(sw_slot *slot, sw_callable callable, const sw_launch_args *args,
                                            sw_stream caller, sw_error *error);

#define SW_MAX_PACKET_BYTES 2128U

/* A launch in two halves, for a loader that keeps or transports packets (docs/reference/abi.md). `out_packet` has room
 * for SW_MAX_PACKET_BYTES, at any alignment. */
SW_API SW_MUST_USE sw_status sw_slot_pack(sw_slot *slot, sw_callable callable, const sw_launch_args *args,
                                          void *out_packet, size_t *out_bytes, sw_error *error);
/* Refuses a bad packet at once, except in a capture on a device with SW_DEVICE_SKIPS_REFUSED: each replay does then.
 * A good packet's addresses are checked as a launch's are. */
SW_API SW_MUST_USE sw_status sw_slot_submit(sw_slot *slot, sw_callable callable, const void *packet, size_t bytes,
                                            sw_stream caller, sw_error *error);

/* What the device has done since prepare. */
typedef struct sw_slot_status {
    uint64_t admitted; /* launches and replays */
    uint64_t refused;
    uint64_t failed;                        /* admitted, but a kernel reported failure */
    uint64_t refusals[SW_REFUSAL_CAPACITY]; /* by sw_refusal */
    sw_refusal last_refusal;
    bool poisoned;
    uint64_t reserved[4];
} sw_slot_status;

/* This and the checks read the device's record and wait for no stream, so synchronise the caller's first. */
SW_API SW_MUST_USE sw_status sw_slot_get_status(sw_slot *slot, sw_slot_status *out_status, sw_error *error);

/* Fails if a kernel failed (SW_DEVICE_ERROR, naming the task) or the device refused a launch (as sw_refusal_status),
 * and this thread has not been told. The thread that queued the run is always told, whoever checked first, and so is
 * one that checks after synchronising its stream. Until one of them has been, every other thread is told too, and
 * the message then says that another thread queued it. Owners are kept for 256 pairs of thread and stream that have
 * reports waiting; a run past those is reported to every thread. */
SW_API SW_MUST_USE sw_status sw_slot_check(sw_slot *slot, sw_error *error);
/* The same for only the launches and replays that this thread queued, or that were queued on `caller`. Each reports a
 * run once, even after sw_slot_check has, so it tells whose that failure was. A GPU does not know whose replay it
 * refused, so every check reports that. */
SW_API SW_MUST_USE sw_status sw_slot_check_thread(sw_slot *slot, sw_error *error);
SW_API SW_MUST_USE sw_status sw_slot_check_stream(sw_slot *slot, sw_stream caller, sw_error *error);

/* Waits for the slot's queued launches and frees it. SW_BUSY, which changes nothing, while a capture refers to it.
 * After any other failure the slot is not freed, and takes only another close, which goes on from there, or
 * sw_slot_abandon. One such failure is SW_DEVICE_ERROR for a failed or refused run that nobody was told of: the
 * device's memory and streams have then been given back, and the next close succeeds. Accepts NULL. */
SW_API SW_MUST_USE sw_status sw_slot_close(sw_slot *slot, sw_error *error);

/* Frees a slot whose close keeps failing, as on a GPU after a kernel's fault. It tries once more to wait for the
 * launches; blocks that cannot be freed safely go when the device does. Fails only with SW_BUSY, as close does, and
 * must not overlap another call either. Accepts NULL, and does nothing to a parent's slot in a forked child. */
SW_API SW_MUST_USE sw_status sw_slot_abandon(sw_slot *slot, sw_error *error);

/* Program mode: sizes, prepares, runs, waits and closes. `args` has all of the graph's externals, however many, and
 * their content must be ready. Fails as the calls above do, sw_slot_check included, but allows host tensor data. */
SW_API SW_MUST_USE sw_status sw_program_run(sw_device *device, sw_plan *plan, const sw_launch_args *args,
                                            sw_error *error);

SW_END_DECLS

#endif
