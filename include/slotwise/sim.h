/* The simulator, a device that runs on the host (library slotwise_sim). docs/reference/simulator.md describes it.
 *
 *     sw_sim_create(NULL, &device, &error);
 *     sw_sim_add_kernel(device, "scale", (sw_sim_function *)scale, "void(ptr, ptr, i32, f32)", &error);
 *
 * Any thread may call these. They fail with SW_INVALID_ARGUMENT if the device is not a simulator. A kernel that takes
 * any arguments, or serves any name, is a callback: see sw_device_add_kernel. */
#ifndef SLOTWISE_SIM_H
#define SLOTWISE_SIM_H

#include "slotwise/allocator.h"
#include "slotwise/graph.h"
#include "slotwise/kernel.h"

SW_BEGIN_DECLS

typedef struct sw_sim_options {
    uint32_t struct_size;
    uint32_t workers;      /* threads that run a slot's tasks; 0 for one per processor, from 2 to 8 */
    uint64_t seed;         /* shuffles the ready tasks, differently at each launch; 0 does not */
    uint64_t memory_bytes; /* the most it commits; 0 for what the host has available */
    const sw_allocator *allocator;
} sw_sim_options;

/* `options` may be NULL. The caller releases the device. */
SW_API SW_MUST_USE sw_status sw_sim_create(const sw_sim_options *options, sw_device **out_device, sw_error *error);

typedef void sw_sim_function(void);

/* Adds a plain C function, which is called once for each task, on any worker, with the host's signals blocked.
 * `signature` is "void(...)", or "int(...)" for a function that returns other than 0 to report failure. A parameter is
 * ptr, i32, u32, i64, u64, f32, f64, or a struct passed by value, as "{f32, i32[3], {u8, i16}}". */
SW_API SW_MUST_USE sw_status sw_sim_add_kernel(sw_device *device, const char *name, sw_sim_function *function,
                                               const char *signature, sw_error *error);

/* Loads a shared library, which runs its code, and adds those of the graph's kernels that it exports and the device
 * lacks. The signature of NAME is the library's `const char NAME_signature[]`, or else follows from the first task that
 * uses it. `warnings` may be NULL. Fails with SW_IO_ERROR if the library cannot be loaded. */
SW_API SW_MUST_USE sw_status sw_sim_add_library(sw_device *device, const char *path, const sw_graph *graph,
                                                const sw_warnings *warnings, sw_error *error);

/* Queues a host function, which may be captured. It must not call into the device. */
SW_API SW_MUST_USE sw_status sw_sim_enqueue(sw_stream stream, void (*function)(void *context), void *context,
                                            sw_error *error);

/* An allocation lies between guard pages, but its alignment may leave a gap on either side. Fails with SW_DEVICE_ERROR
 * if something wrote to such a gap, and then gives the allocation, unless `out_allocation` is NULL. Synchronise first.
 */
SW_API SW_MUST_USE sw_status sw_sim_check_guards(sw_device *device, void **out_allocation, sw_error *error);

SW_END_DECLS

#endif
