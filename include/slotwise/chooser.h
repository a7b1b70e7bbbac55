/* Every device of Slotwise's, by the names that `--device` takes (library slotwise_chooser). A loader that needs one
 * kind of device can link that alone, and call its own header.
 *
 *     sw_chooser_open("opencl:radeon", NULL, &device, NULL, &error);
 *
 * Any thread may call these. */
#ifndef SLOTWISE_CHOOSER_H
#define SLOTWISE_CHOOSER_H

#include "slotwise/witness.h"

SW_BEGIN_DECLS

/* Whether the name, up to any colon, is that of a runtime: "sim", "cuda", "opencl". */
SW_API bool sw_chooser_knows(const char *name);

typedef struct sw_chooser_options {
    uint32_t struct_size;
    uint32_t workers; /* these two are the simulator's */
    uint64_t seed;
    const sw_allocator *allocator;
} sw_chooser_options;

/* `name` is a runtime, or "opencl:WHICH" with a sw_opencl_options.choice. `options` and `out_launcher`, the witness's,
 * may be NULL. The caller releases the device. Fails with SW_INVALID_ARGUMENT for any other name, or as the device's
 * own call does. */
SW_API SW_MUST_USE sw_status sw_chooser_open(const char *name, const sw_chooser_options *options,
                                             sw_device **out_device, sw_witness_launcher **out_launcher,
                                             sw_error *error);

/* A device, or a runtime that has none. A text that is not known is NULL. */
typedef struct sw_listed_device {
    const char *device; /* the name that opens it */
    const char *name;
    const char *type; /* "gpu", "cpu" or "accelerator" */
    const char *platform;
    const char *driver;
    const char *obstacle; /* why it cannot be used */
    uint64_t memory_bytes;
    uint64_t largest_allocation;
} sw_listed_device;

typedef void sw_device_visitor(void *context, const sw_listed_device *device);

/* Visits each device here. What it is given lives until it returns. */
SW_API void sw_chooser_list(sw_device_visitor *visit, void *context);

SW_END_DECLS

#endif
