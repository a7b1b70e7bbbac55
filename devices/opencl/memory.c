/* Coarse-grained shared virtual memory, and synchronous copies. */
#include "base/checked.h"
#include "devices/opencl/device.h"

/* That of long16, the widest type, which is the most that a driver must grant. */
enum { DRIVER_ALIGNMENT = 128 };

/* Needs the lock. */
static sw_status allocate(sw_opencl *opencl, uint64_t bytes, uint64_t alignment, bool committed, void **out,
                          sw_error *error) {
    SW_TRY(sw_recorder_check_unsafe(&opencl->recorder, "allocate", error));
    const sw_device_info *info = sw_device_get_info(opencl->device);
    uint64_t slack = alignment > DRIVER_ALIGNMENT ? alignment - DRIVER_ALIGNMENT : 0;
    uint64_t total;
    if (!sw_checked_add(SW_MAX(bytes, 1), slack, &total) || total > info->largest_allocation) {
        return sw_fail(error, SW_OUT_OF_MEMORY,
                       "%" PRIu64 " bytes at a multiple of %" PRIu64 " are too large for \"%s\", which allows %" PRIu64
                       " in one allocation",
                       bytes, alignment, info->name, info->largest_allocation);
    }
    /* A driver may grant more than it has, and fail only when the memory is used. */
    uint64_t left = info->memory_bytes - opencl->committed_bytes;
    if (committed && bytes > left) {
        return sw_fail(error, SW_OUT_OF_MEMORY,
                       "%" PRIu64 " bytes are too large for \"%s\", which has %" PRIu64 " bytes of memory left", bytes,
                       info->name, left);
    }
    if (!SW_RESERVE(&opencl->pool, &opencl->blocks, opencl->blocks.count + 1)) {
        return sw_fail_memory(error);
    }
    uint8_t *base = opencl->driver.clSVMAlloc(opencl->context, SW_CL_MEM_READ_WRITE, total, DRIVER_ALIGNMENT);
    if (base == NULL) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "clSVMAlloc: the driver has no room for %" PRIu64 " bytes", total);
    }
    sw_opencl_block block = {base, base + (-(uintptr_t)base & (alignment - 1)), committed ? bytes : 0};
    opencl->blocks.items[opencl->blocks.count++] = block;
    opencl->committed_bytes += block.committed_bytes;
    *out = block.address;
    return SW_OK;
}

sw_status sw_opencl_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out,
                             sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock, allocate(opencl, bytes, alignment, !(flags & SW_MEMORY_SPARSE), out, error));
}

/* A driver that fails can leave work on a destroyed queue, which the caller can no longer wait for. clSVMFree would
 * not wait either. Needs the lock. */
static sw_status finish_unmarked_queues(sw_opencl *opencl, sw_error *error) {
    for (size_t i = opencl->queues.count; i-- > 0;) {
        sw_opencl_own_queue *own = &opencl->queues.items[i];
        if (own->unmarked) {
            SW_TRY(SW_CL(&opencl->driver, error, clFinish, own->queue));
            SW_CL_DROP(&opencl->driver, clReleaseCommandQueue, own->queue);
            *own = opencl->queues.items[--opencl->queues.count];
        }
    }
    return SW_OK;
}

/* Needs the lock. */
static sw_status take_block(sw_opencl *opencl, const void *address, void **out_base, sw_error *error) {
    SW_TRY(sw_recorder_check_unsafe(&opencl->recorder, "free", error));
    SW_TRY(finish_unmarked_queues(opencl, error));
    for (size_t i = opencl->blocks.count; i-- > 0;) {
        sw_opencl_block *block = &opencl->blocks.items[i];
        if (block->address == address) {
            *out_base = block->base;
            opencl->committed_bytes -= block->committed_bytes;
            *block = opencl->blocks.items[--opencl->blocks.count];
            return SW_OK;
        }
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "%p is no allocation of this device", address);
}

sw_status sw_opencl_free(void *self, void *address, sw_error *error) {
    sw_opencl *opencl = self;
    void *base = NULL;
    pthread_mutex_lock(&opencl->lock);
    SW_TRY(sw_opencl_unlock(&opencl->lock, take_block(opencl, address, &base, error)));
    opencl->driver.clSVMFree(opencl->context, base);
    return SW_OK;
}

/* A slot's registry is its ledger's to keep, so a copy that touches one also goes there. */
sw_status sw_opencl_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                         sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    SW_TRY(sw_opencl_unlock(&opencl->lock, sw_recorder_check_unsafe(&opencl->recorder, "copy synchronously", error)));
    if (direction != SW_COPY_TO_HOST || !sw_opencl_ledgers_cover(&opencl->ledgers, from, bytes)) {
        SW_TRY(SW_CL(&opencl->driver, error, clEnqueueSVMMemcpy, opencl->copier, true, to, from, bytes, 0, NULL, NULL));
    }
    return sw_opencl_ledgers_copy(&opencl->ledgers, direction, to, from, bytes, error);
}
