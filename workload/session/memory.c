/* A session's device memory, and what it holds at first. */
#include <string.h>

#include "base/checked.h"
#include "slotwise/onnx_run.h"
#include "workload/session/session.h"

enum { BUFFER_ALIGNMENT = 256, ZEROS_BYTES = 256 << 10 };

sw_status sw_session_take(sw_session *session, const sw_session_options *options, const sw_buffer *buffer,
                          uint64_t bytes, uint64_t alignment, void **out_address, bool *out_lent, sw_error *error) {
    *out_address = options->lend != NULL ? options->lend(options->context, buffer, bytes, alignment) : NULL;
    if (out_lent != NULL) {
        *out_lent = *out_address != NULL;
    }
    if (*out_address != NULL) {
        return (uintptr_t)*out_address % alignment == 0
                   ? SW_OK
                   : sw_fail(error, SW_INVALID_ARGUMENT, "the block that is lent for %s is not aligned to %" PRIu64,
                             buffer != NULL ? buffer->name : "the slot", alignment);
    }
    if (!SW_RESERVE(&session->pool, &session->owned, session->owned.count + 1)) {
        return sw_fail_memory(error);
    }
    SW_TRY(sw_device_allocate(session->info.device, bytes, alignment, 0, out_address, error));
    session->owned.items[session->owned.count++] = *out_address;
    return SW_OK;
}

sw_status sw_session_clear(sw_session *session, uint32_t allocation, sw_error *error) {
    static char zeros[ZEROS_BYTES]; /* not const, which would put it in the library's file */
    uint64_t bytes = session->info.deployment->allocations[allocation].bytes;
    for (uint64_t done = 0; done < bytes; done += ZEROS_BYTES) {
        SW_TRY(sw_device_copy(session->info.device, SW_COPY_TO_DEVICE, (char *)session->addresses[allocation] + done,
                              zeros, SW_MIN(bytes - done, ZEROS_BYTES), error));
    }
    session->blocks[allocation].holds = NULL;
    return SW_OK;
}

static sw_status upload(sw_session *session, const sw_session_options *options, uint32_t index, sw_error *error) {
    const sw_allocation *allocation = &session->info.deployment->allocations[index];
    const sw_buffer *constant = allocation->buffer;
    const char *file = session->info.deployment->plans[allocation->plan].file;
    const sw_weight_files files = {sizeof files, .folder = options->weights, .plan_path = file,
                                   .allocator = &session->pool.allocator};
    sw_device *device = session->info.device;
    bool direct = (sw_device_get_info(device)->capabilities & SW_DEVICE_HOST_MEMORY) != 0;
    void *data = direct ? session->addresses[index] : sw_pool_array(&session->pool, constant->bytes, 1);
    sw_status status = data != NULL ? sw_onnx_read_constant(constant, &files, data, error) : sw_fail_memory(error);
    if (status != SW_OK && file != NULL) {
        sw_error_prefix(error, "%s", file);
    }
    if (!direct) {
        status = status != SW_OK ? status
                                 : sw_device_copy(device, SW_COPY_TO_DEVICE, session->addresses[index], data,
                                                  constant->bytes, error);
        sw_pool_free(&session->pool, data);
    }
    return status;
}

static sw_status fill_block(sw_session *session, const sw_session_options *options, uint32_t index, sw_error *error) {
    const sw_allocation *allocation = &session->info.deployment->allocations[index];
    bool lent;
    SW_TRY(sw_session_take(session, options, allocation->buffer, allocation->bytes, BUFFER_ALIGNMENT,
                           &session->addresses[index], &lent, error));
    session->blocks[index].filled = lent || allocation->bytes == 0 || allocation->buffer->recipe != NULL ||
                                    allocation->kind == SW_BUFFER_STATE || allocation->kind == SW_BUFFER_OUTPUT;
    if (allocation->buffer->recipe != NULL) {
        return upload(session, options, index, error);
    }
    return allocation->kind == SW_BUFFER_STATE && !lent ? sw_session_clear(session, index, error) : SW_OK;
}

sw_status sw_session_fill(sw_session *session, const sw_session_options *options, sw_error *error) {
    const sw_deployment_info *needs = session->info.deployment;
    if (!SW_NEW(&session->pool, session->blocks, needs->allocation_count) ||
        !SW_NEW(&session->pool, session->addresses, needs->allocation_count)) {
        return sw_fail_memory(error);
    }
    session->info.addresses = session->addresses;
    /* Folding takes host memory for a while. Where that is also the device's, it comes before the rest is in use. */
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < needs->allocation_count; i++) {
            bool is_due = (needs->allocations[i].kind == SW_BUFFER_FOLDED) == (pass == 0);
            SW_TRY(is_due ? fill_block(session, options, i, error) : SW_OK);
        }
    }
    return SW_OK;
}
