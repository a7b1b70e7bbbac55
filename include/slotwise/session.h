/* A session is a workload that is loaded and ready to run, in exactly its total (library slotwise_workload).
 * docs/guides/loader.md is the guide.
 *
 *     sw_session_open(workload, NULL, &session, &error);              every allocation, upload and capture
 *     sw_session_write(session, 0, "x", x, sizeof x, &error);
 *     sw_session_run(session, 0, NULL, &error);
 *     sw_session_read(session, 0, "y", y, sizeof y, &error);
 *
 * Graphs are numbered as in the workload. One thread at a time may use a session. */
#ifndef SLOTWISE_SESSION_H
#define SLOTWISE_SESSION_H

#include "slotwise/slot.h"
#include "slotwise/workload.h"

SW_BEGIN_DECLS

typedef struct sw_session sw_session;

enum {
    /* Keep no slot, and make each run with sw_program_run, which allocates one. It allows host tensor data. */
    SW_SESSION_PROGRAM_MODE = 1
};

typedef struct sw_session_options {
    uint32_t struct_size;
    uint32_t flags;
    sw_device *device;   /* with the caller's kernels, if any; NULL for a new simulator */
    const char *library; /* of kernels for a simulator, as sw_sim_add_library takes it; may be NULL */
    const char *weights; /* the folder of a stored plan's weight files; see sw_weight_files for NULL */
    /* Offers device memory of the caller's, for one of the deployment's allocations or, if `buffer` is NULL, for the
     * slot's heap and then its arena. It is lent until the session closes. With NULL as the function or as its answer,
     * the session allocates. A constant that has a recipe is uploaded into it; any other content is left as it is. */
    void *(*lend)(void *context, const sw_buffer *buffer, uint64_t bytes, uint64_t alignment);
    void *context;
    sw_warnings warnings;
    const sw_allocator *allocator;
} sw_session_options;

/* For a loader that launches on its own streams. It synchronises them before any call below. */
typedef struct sw_session_info {
    const sw_deployment_info *deployment;
    sw_device *device;
    sw_slot *slot;                /* NULL in program mode, as `callables` is */
    const sw_callable *callables; /* for each graph. Every buffer is bound, so a launch passes only scalars */
    void *const *addresses;       /* of each of the deployment's allocations */
} sw_session_info;

/* Plans the workload, unless its plans are stored or given. Then it allocates, uploads each distinct constant once,
 * zeroes the state, binds, registers every graph and captures its launch. Kernels that the device and the library lack
 * are taken from the built-in ones. `options` may be NULL, and the workload may be closed afterwards. Fails as
 * sw_workload_deploy, sw_onnx_read_constant and the slot's calls do, and then leaves nothing behind. */
SW_API SW_MUST_USE sw_status sw_session_open(sw_workload *workload, const sw_session_options *options,
                                             sw_session **out_session, sw_error *error);

/* Accepts NULL. Fails with SW_BUSY while a capture of the caller's refers to the slot; the session then takes only
 * another close. After any other answer it is gone. */
SW_API SW_MUST_USE sw_status sw_session_close(sw_session *session, sw_error *error);

SW_API const sw_session_info *sw_session_get_info(const sw_session *session);

/* Copy all of a buffer of that graph from or to the host. Fail with SW_NOT_FOUND if its launches take no buffer of that
 * name, and with SW_INVALID_ARGUMENT unless `bytes` is its size. Graphs that share a buffer see the same bytes. */
SW_API SW_MUST_USE sw_status sw_session_write(sw_session *session, uint32_t graph, const char *name, const void *data,
                                              uint64_t bytes, sw_error *error);
SW_API SW_MUST_USE sw_status sw_session_read(sw_session *session, uint32_t graph, const char *name, void *out_data,
                                             uint64_t bytes, sw_error *error);
/* Its device address, for a caller that fills or reads it in place. */
SW_API SW_MUST_USE sw_status sw_session_address(sw_session *session, uint32_t graph, const char *name,
                                                void **out_address, sw_error *error);

/* Zeroes all state. */
SW_API SW_MUST_USE sw_status sw_session_reset(sw_session *session, sw_error *error);

/* Replays the graph's capture, waits for it, and checks it. Allocates nothing. A graph with scalars is launched
 * instead, and `scalars` has one for each; otherwise it is NULL.
 *
 * Fails with SW_INVALID_STATE, before anything runs, if an input or a weight has never been given, or if a state holds
 * what a graph with another layout of it left. SW_DEVICE_ERROR names a task that failed; the tasks before it have run.
 */
SW_API SW_MUST_USE sw_status sw_session_run(sw_session *session, uint32_t graph, const sw_scalar_value *scalars,
                                            sw_error *error);

SW_END_DECLS

#endif
