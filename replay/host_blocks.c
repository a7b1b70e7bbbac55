#include "replay/host_blocks.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"

/* Vector kernels may read a little past a block's end, as they can with their frameworks' own allocators. */
enum { READABLE_TAIL = 64 };

/* A small output that is kept keeps its part's addresses, though not its pages. Counted as committed, many of those
 * would make fork fail. A larger block is counted, so that one that the machine cannot hold is refused. */
enum { UNCOMMITTED_BYTES = 1 << 30 };

static uintptr_t page_bytes(void) {
    return (uintptr_t)sysconf(_SC_PAGESIZE);
}

static uintptr_t round_up(uintptr_t value, uintptr_t unit) {
    return (value + unit - 1) & ~(unit - 1);
}

static void *map_block(size_t bytes, size_t alignment) {
    size_t length = round_up(bytes + READABLE_TAIL, page_bytes());
    size_t slack = alignment > page_bytes() ? alignment - page_bytes() : 0;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (bytes < UNCOMMITTED_BYTES ? MAP_NORESERVE : 0);
    char *start = mmap(NULL, length + slack, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    size_t head = round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (head > 0) {
        (void)munmap(start, head);
    }
    if (slack > head) {
        (void)munmap(start + head + length, slack - head);
    }
    return start + head;
}

static void *allocate(void *context, uint64_t bytes, uint64_t alignment) {
    (void)context;
    if (bytes >= SW_MAPPED_BLOCK_BYTES) {
        return bytes <= PTRDIFF_MAX ? map_block(bytes, alignment) : NULL;
    }
    void *block;
    return posix_memalign(&block, SW_MAX(alignment, sizeof(void *)), bytes + READABLE_TAIL) == 0 ? block : NULL;
}

static void release(void *context, void *block, uint64_t bytes) {
    (void)context;
    if (bytes >= SW_MAPPED_BLOCK_BYTES) {
        (void)munmap(block, bytes + READABLE_TAIL);
    } else {
        free(block);
    }
}

static void discard(void *context, void *block, uint64_t block_bytes, uint64_t offset, uint64_t bytes) {
    (void)context;
    uintptr_t first = round_up(offset, page_bytes());
    uintptr_t end = (offset + bytes) & ~(page_bytes() - 1);
    if (block_bytes >= SW_MAPPED_BLOCK_BYTES && first < end) {
        (void)madvise((char *)block + first, end - first, MADV_DONTNEED);
    }
}

const sw_block_source sw_host_blocks = {allocate, release, discard, NULL};
