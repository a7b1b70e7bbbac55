/* Device memory, and copies. */
#include "base/checked.h"
#include "devices/cuda/device.h"

/* What the programming guide promises of cuMemAlloc. */
enum { DRIVER_ALIGNMENT = 256 };

static sw_status allocate(sw_cuda *cuda, uint64_t bytes, uint64_t alignment, void **out, sw_error *error) {
    uint64_t slack = alignment > DRIVER_ALIGNMENT ? alignment - DRIVER_ALIGNMENT : 0;
    uint64_t total;
    if (!sw_checked_add(SW_MAX(bytes, 1), slack, &total) || total > PTRDIFF_MAX) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "no GPU has %" PRIu64 " bytes at a multiple of %" PRIu64, bytes,
                       alignment);
    }
    sw_cuda_block block;
    sw_status status = SW_CUDA_CALL(cuda, error, cuMemAlloc, &block.base, total);
    if (status != SW_OK) {
        sw_error_prefix(error, "%" PRIu64 " bytes", bytes);
        return status;
    }
    block.address = block.base + (-block.base & (alignment - 1));
    if (block.address - block.base > slack) {
        status = sw_fail(error, SW_DEVICE_ERROR, "cuMemAlloc gave an address that is no multiple of 256");
    } else {
        pthread_mutex_lock(&cuda->lock);
        status = SW_PUSH(&cuda->pool, &cuda->blocks, block) ? SW_OK : sw_fail_memory(error);
        pthread_mutex_unlock(&cuda->lock);
    }
    if (status != SW_OK) {
        (void)cuda->driver.cuMemFree(block.base);
        return status;
    }
    *out = (void *)(uintptr_t)block.address; // NOLINT(performance-no-int-to-ptr)
    return SW_OK;
}

sw_status sw_cuda_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out,
                           sw_error *error) {
    (void)flags;
    SW_CUDA_RETURN_WITHIN(self, error, allocate(self, bytes, alignment, out, error));
}

/* Needs the lock. Searches from the latest. */
static sw_cuda_block *find_block(const sw_cuda *cuda, cu_address address) {
    for (size_t i = cuda->blocks.count; i-- > 0;) {
        if (cuda->blocks.items[i].address == address) {
            return &cuda->blocks.items[i];
        }
    }
    return NULL;
}

/* cuMemFree may wait for the whole GPU, so the lock is not held across it. Meanwhile the block has address 0, since
 * the driver may give its bytes to another thread at once. */
static sw_status free_block(sw_cuda *cuda, const void *address, sw_error *error) {
    pthread_mutex_lock(&cuda->lock);
    sw_cuda_block *block = find_block(cuda, (uintptr_t)address);
    cu_address base = 0;
    if (block != NULL) {
        base = block->base;
        block->address = 0;
    }
    pthread_mutex_unlock(&cuda->lock);
    if (base == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%p is no block of this device", address);
    }
    sw_status status = SW_CUDA_CALL(cuda, error, cuMemFree, base);
    pthread_mutex_lock(&cuda->lock);
    for (block = &cuda->blocks.items[cuda->blocks.count - 1]; block->base != base || block->address != 0;) {
        block--;
    }
    *block = status == SW_OK ? cuda->blocks.items[--cuda->blocks.count] : (sw_cuda_block){base, (uintptr_t)address};
    pthread_mutex_unlock(&cuda->lock);
    return status;
}

sw_status sw_cuda_free(void *self, void *address, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, free_block(self, address, error));
}

static sw_status copy(const sw_cuda *cuda, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                      sw_error *error) {
    cu_stream stream = cuda->copy_stream;
    /* Where a capture forbids waiting, this fails before a copy is queued that nobody would wait for. */
    SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamSynchronize, stream));
    SW_TRY(direction == SW_COPY_TO_DEVICE
               ? SW_CUDA_CALL(cuda, error, cuMemcpyHtoDAsync, (uintptr_t)to, from, bytes, stream)
               : SW_CUDA_CALL(cuda, error, cuMemcpyDtoHAsync, to, (uintptr_t)from, bytes, stream));
    /* The copy has been allowed, so a capture that another thread has begun since must not end the wait for it. */
    sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
    sw_status status = SW_CUDA_CALL(cuda, error, cuStreamSynchronize, stream);
    if (status != SW_OK) {
        /* The caller may now free either end, so the copy must not stay queued if a second wait can end it. */
        (void)cuda->driver.cuStreamSynchronize(stream);
    }
    sw_cuda_leave(&scope);
    return status;
}

sw_status sw_cuda_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                       sw_error *error) {
    SW_CUDA_RETURN_WITHIN(self, error, copy(self, direction, to, from, bytes, error));
}

sw_status sw_cuda_stream_copy(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error) {
    const sw_cuda *cuda = self;
    SW_CUDA_RETURN_WITHIN(cuda, error,
                          SW_CUDA_CALL(cuda, error, cuMemcpyDtoDAsync, (uintptr_t)to, (uintptr_t)from, bytes, stream));
}
