/* The kernels that a device knows by name. Registering a plan finds each of its kernels here, and checks every task's
 * arguments against the kernel's parameters.
 *
 * A device's own header adds its native kernels. A callback works on every device. Any thread may call these. */
#ifndef SLOTWISE_KERNEL_H
#define SLOTWISE_KERNEL_H

#include "slotwise/device.h"
#include "slotwise/graph.h"

SW_BEGIN_DECLS

typedef enum sw_param_kind {
    SW_PARAM_POINTER = 0, /* takes a buffer or scratch */
    SW_PARAM_INTEGER = 1,
    SW_PARAM_FLOAT = 2,
    SW_PARAM_STRUCT = 3, /* takes a blob */
    SW_PARAM_OPAQUE = 4 /* takes anything of its size, which is all that a GPU binary tells; of any size if that is 0 */
} sw_param_kind;

typedef struct sw_param {
    sw_param_kind kind;
    uint32_t bytes; /* 8 for a pointer */
} sw_param;

typedef struct sw_kernel_arg {
    sw_arg_kind kind; /* a launch's scalar has the kind of its type */
    uint32_t reserved;
    uint64_t bytes; /* of the range, the number or the blob */
    void *address;  /* a range's, on the device; otherwise of the value, on the host, aligned and not to be written */
} sw_kernel_arg;

/* One task's call. It and the values that it points at live until the callback returns. */
typedef struct sw_kernel_call {
    const char *kernel;
    uint32_t task; /* the graph's index */
    uint32_t arg_count;
    const sw_kernel_arg *args;
    const sw_geometry *geometry; /* may be NULL */
    sw_stream stream;            /* on which to queue the task's work */
} sw_kernel_call;

/* Queues one task's work, and must not call into its slot. CUDA calls it while it queues a launch, so not for a
 * replay, and a failure fails the launch. OpenCL does the same, and calls it again while it queues each replay. The
 * simulator calls it each time the task runs, on any of its workers and on several at once; there it may also do the
 * work itself, and a failure ends the run and shows in the slot's status. `error` is never NULL. */
typedef sw_status sw_kernel_callback(void *context, const sw_kernel_call *call, sw_error *error);

enum { SW_KERNEL_ANY_ARGUMENTS = 1 /* a callback that takes whatever its task passes; `params` is not read */ };

typedef struct sw_kernel {
    uint32_t struct_size;
    uint32_t flags;
    const char *name; /* NULL for the fallback, which serves every name that has no kernel */
    const sw_param *params;
    uint32_t param_count;
    uint32_t reserved;
    sw_kernel_callback *callback;
    void *context;                  /* the callback's; without one, the device's own handle of the kernel */
    void (*release)(void *context); /* called when the device is freed; may be NULL */
    /* Is asked at registration about each of its tasks, and refuses one that it could not run. May be NULL. */
    sw_status (*accept)(void *context, const sw_task *task, sw_error *error);
} sw_kernel;

/* Copies the name and parameters. The kernel stays for the device's life. Fails with SW_INVALID_ARGUMENT if the name is
 * taken; after any failure `context` is still the caller's. */
SW_API SW_MUST_USE sw_status sw_device_add_kernel(sw_device *device, const sw_kernel *kernel, sw_error *error);

/* What would run for that name: its kernel, the fallback, or NULL. It lives as long as the device. A forked child
 * finds none of its parent's. */
SW_API const sw_kernel *sw_device_find_kernel(sw_device *device, const char *name);
/* The named kernels, in the order they were added; NULL past the last. */
SW_API const sw_kernel *sw_device_kernel(sw_device *device, uint32_t index);

SW_END_DECLS

#endif
