/* A device on an OpenCL driver (library slotwise_opencl). docs/reference/opencl.md describes it, and where it has run.
 *
 *     sw_opencl_create(NULL, &device, &error);
 *     sw_opencl_build_file(device, "kernels.cl", NULL, &program, &error);
 *     sw_opencl_add_program(device, program, graph, &error);
 *
 * The driver is loaded at run time, so neither the library nor this header needs OpenCL's headers. The struct pointers
 * below are cl_context, cl_device_id, cl_command_queue, cl_program and cl_kernel. Device addresses are shared virtual
 * memory. Any thread may call these. They fail with SW_INVALID_ARGUMENT if the device is not an OpenCL device. */
#ifndef SLOTWISE_OPENCL_H
#define SLOTWISE_OPENCL_H

#include "slotwise/allocator.h"
#include "slotwise/graph.h"
#include "slotwise/kernel.h"

SW_BEGIN_DECLS

/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_kernel;
struct _cl_program;
/* NOLINTEND(bugprone-reserved-identifier) */

#define SW_OPENCL_MAX_QUEUES 8U

typedef struct sw_opencl_options {
    uint32_t struct_size;
    uint32_t queues;             /* how many a run may spread its tasks over; 0 for 4. With 1 they run in order */
    struct _cl_context *context; /* the loader's, which the device retains; NULL to make one */
    struct _cl_device_id *id;    /* may be NULL, unless the context has several devices */
    /* If both are NULL: a device's index in the list, in decimal, or a part of its name or its platform's, in any case.
     * NULL takes the first usable GPU, or else the first usable device. */
    const char *choice;
    const char *library; /* the driver's loader; NULL for "libOpenCL.so.1" */
    const sw_allocator *allocator;
} sw_opencl_options;

/* `options` may be NULL. The caller releases the device. Fails with SW_UNAVAILABLE if there is no driver or no such
 * device, or the driver was started before a fork, and with SW_UNSUPPORTED, naming the device, if it cannot be used. */
SW_API SW_MUST_USE sw_status sw_opencl_create(const sw_opencl_options *options, sw_device **out_device,
                                              sw_error *error);

#define SW_OPENCL_TEXT_BYTES 256U

typedef struct sw_opencl_listing {
    struct _cl_device_id *id;
    char name[SW_OPENCL_TEXT_BYTES];
    char platform[SW_OPENCL_TEXT_BYTES];
    char driver[SW_OPENCL_TEXT_BYTES]; /* its version */
    const char *type;                  /* "gpu", "cpu" or "accelerator" */
    const char *obstacle;              /* why it cannot be used, or NULL; both texts are static */
    uint64_t memory_bytes;
    uint64_t largest_allocation;
    uint64_t reserved[4];
} sw_opencl_listing;

/* Describes the devices of all platforms in turn, from index 0. Reads only the library and the allocator of `options`,
 * which may be NULL. Fails with SW_NOT_FOUND past the last, and with SW_UNAVAILABLE if there is none. */
SW_API SW_MUST_USE sw_status sw_opencl_list(const sw_opencl_options *options, uint32_t index,
                                            sw_opencl_listing *out_listing, sw_error *error);

/* Both are NULL if it is not an OpenCL device, and live as long as it does. */
SW_API struct _cl_context *sw_opencl_context(const sw_device *device);
SW_API struct _cl_device_id *sw_opencl_id(const sw_device *device);

/* The loader's own queue as a stream, which it lends and does not pass to sw_stream_destroy. Fails with
 * SW_INVALID_ARGUMENT unless the queue runs in order, in the device's context and on its device. In the other
 * direction, every sw_stream's handle is a cl_command_queue. */
SW_API SW_MUST_USE sw_status sw_opencl_stream(sw_device *device, struct _cl_command_queue *queue, sw_stream_role role,
                                              sw_stream *out_stream, sw_error *error);

/* Queues the loader's own commands on `stream`. It must not call into a slot, or replay. `error` is never NULL. */
typedef sw_status sw_opencl_commands(void *context, sw_stream stream, sw_error *error);

/* Calls `commands` now, or if the stream is capturing, at each replay, with the replay's stream. A capture does not see
 * what is given to the driver directly: that runs at once. */
SW_API SW_MUST_USE sw_status sw_opencl_enqueue(sw_stream stream, sw_opencl_commands *commands, void *context,
                                               sw_error *error);

/* Compiles OpenCL C into a program that the device owns. `options` are the compiler's, and may be NULL. Fails with
 * SW_INVALID_ARGUMENT, quoting as much of the compiler's log as fits. A file may include others beside it. */
SW_API SW_MUST_USE sw_status sw_opencl_build(sw_device *device, const char *source, const char *options,
                                             struct _cl_program **out_program, sw_error *error);
SW_API SW_MUST_USE sw_status sw_opencl_build_file(sw_device *device, const char *path, const char *options,
                                                  struct _cl_program **out_program, sw_error *error);

/* Give `kernel` or `program`, of the device's context. The device retains the program and makes kernel objects of its
 * own from it, so it neither reads nor changes the arguments of `kernel`. */
typedef struct sw_opencl_kernel {
    uint32_t struct_size;
    uint32_t param_count;
    const char *name; /* as tasks call it */
    struct _cl_kernel *kernel;
    struct _cl_program *program;
    const char *symbol; /* in `program`; NULL for `name` */
    /* All but the `local` ones. NULL asks the driver, which knows the kinds and sizes of values only if the program was
     * built from source with -cl-kernel-arg-info, as sw_opencl_build does. */
    const sw_param *params;
} sw_opencl_kernel;

/* Adds it as sw_device_add_kernel does. Each task that uses it needs a geometry. A task's arguments go to the
 * parameters that are not `local`, and each that is gets the geometry's shared bytes. Fails with SW_NOT_FOUND if the
 * program lacks the symbol, SW_INVALID_ARGUMENT if the driver contradicts `params`, and SW_UNSUPPORTED if it takes an
 * image, a sampler, a pipe or a queue. */
SW_API SW_MUST_USE sw_status sw_opencl_add_kernel(sw_device *device, const sw_opencl_kernel *kernel, sw_error *error);

/* Adds those of the graph's kernels that the program has and the device lacks; with no graph, all that it lacks. */
SW_API SW_MUST_USE sw_status sw_opencl_add_program(sw_device *device, struct _cl_program *program,
                                                   const sw_graph *graph, sw_error *error);

/* The sw_witness_launcher of every OpenCL device, which builds its kernel at the first call. `context` is not used. */
SW_API SW_MUST_USE sw_status sw_opencl_launch_witness(void *context, sw_stream stream, const void *parameter,
                                                      size_t bytes, sw_error *error);

SW_END_DECLS

#endif
