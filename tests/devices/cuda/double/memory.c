/* Device memory: each block ends at a guard page, and the host can touch it only while work runs. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/devices/cuda/double/double.h"

enum { ALIGNMENT = 256, SMALL_BYTES = 1 << 20, GARBAGE = 0xcd };

typedef struct block {
    char *pages; /* a guard page lies on either side */
    size_t page_bytes;
    char *address;
    size_t bytes;
    bool of_graph;
} block;

static list blocks;
static size_t used_bytes, graph_bytes, most_graph_bytes;
static int exposures;

static void protect(const block *which, bool exposed) {
    if (mprotect(which->pages, which->page_bytes, exposed ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
        fatal("mprotect failed");
    }
}

void expose_memory(bool exposed) {
    exposures += exposed ? 1 : -1;
    for (size_t i = 0; exposures == (exposed ? 1 : 0) && i < blocks.count; i++) {
        protect(blocks.items[i], exposed);
    }
}

static block *find_block(const void *address, size_t bytes) {
    for (size_t i = 0; i < blocks.count; i++) {
        block *each = blocks.items[i];
        size_t offset = (uintptr_t)address - (uintptr_t)each->address;
        if (offset < each->bytes && bytes <= each->bytes - offset) {
            return each;
        }
    }
    return NULL;
}

static void *pointer(cu_address address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static cu_result allocate(cu_address *out, size_t bytes, bool of_graph) {
    REQUIRE(bytes > 0, INVALID_VALUE);
    REQUIRE(bytes <= MEMORY_BYTES - used_bytes, OUT_OF_MEMORY);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t rounded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t page_bytes = (rounded + page - 1) / page * page;
    char *mapped = mmap(NULL, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(mapped != MAP_FAILED, OUT_OF_MEMORY);
    block *made = zeroed(sizeof *made);
    *made = (block){mapped + page, page_bytes, mapped + page + page_bytes - rounded, bytes, of_graph};
    protect(made, true);
    memset(made->address, GARBAGE, bytes < SMALL_BYTES ? bytes : SMALL_BYTES);
    protect(made, exposures > 0);
    list_add(&blocks, made);
    used_bytes += bytes;
    graph_bytes += of_graph ? bytes : 0;
    most_graph_bytes = graph_bytes > most_graph_bytes ? graph_bytes : most_graph_bytes;
    cuda_double_controls.allocations++;
    cuda_double_controls.live_objects++;
    *out = (uintptr_t)made->address;
    return SW_CUDA_SUCCESS;
}

/* A small block's addresses are never used again, so work that touches it later faults. */
static void release(block *freed) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    protect(freed, false);
    if (freed->bytes <= SMALL_BYTES) {
        madvise(freed->pages, freed->page_bytes, MADV_DONTNEED);
    } else {
        munmap(freed->pages - page, freed->page_bytes + 2 * page);
    }
    used_bytes -= freed->bytes;
    graph_bytes -= freed->of_graph ? freed->bytes : 0;
    cuda_double_controls.live_objects--;
    list_remove(&blocks, freed);
    free(freed);
}

cu_result cuMemAlloc(cu_address *out, size_t bytes) {
    CALL(ORDINARY);
    TRY(check_unsafe());
    return allocate(out, bytes, false);
}

/* It "may" wait for queued work, so here it does not. */
cu_result cuMemFree(cu_address address) {
    CALL(ORDINARY);
    TRY(check_unsafe());
    block *freed = find_block(pointer(address), 1);
    REQUIRE(freed != NULL && freed->address == pointer(address) && !freed->of_graph, INVALID_VALUE);
    release(freed);
    return SW_CUDA_SUCCESS;
}

cu_result cuMemGetInfo(size_t *out_free, size_t *out_total) {
    CALL(ORDINARY);
    *out_total = MEMORY_BYTES;
    *out_free = MEMORY_BYTES - used_bytes;
    return SW_CUDA_SUCCESS;
}

/* Only in a capture. Each such block lasts as long as its node; a real driver reuses and shares them. */
cu_result cuMemAllocAsync(cu_address *out, size_t bytes, cu_stream stream) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    REQUIRE(stream->capture != NULL, NOT_SUPPORTED);
    TRY(allocate(out, bytes, true));
    return submit(stream, make_operation((operation){.type = SW_CU_GRAPH_NODE_TYPE_MEM_ALLOC, .to = pointer(*out)}));
}

cu_result cuMemFreeAsync(cu_address address, cu_stream stream) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    const block *freed = find_block(pointer(address), 1);
    REQUIRE(stream->capture != NULL && freed != NULL && freed->of_graph, INVALID_VALUE);
    return submit(stream, make_operation((operation){.type = SW_CU_GRAPH_NODE_TYPE_MEM_FREE}));
}

void free_graph_block(void *address) {
    release(find_block(address, 1));
}

cu_result cuDeviceGetGraphMemAttribute(int gpu, unsigned attribute, void *out) {
    (void)gpu;
    CALL(MAY_FAIL);
    REQUIRE(attribute == SW_CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, INVALID_VALUE);
    *(uint64_t *)out = most_graph_bytes;
    return SW_CUDA_SUCCESS;
}

static bool is_valid_copy(const operation *op, bool from_host) {
    return (find_block(op->from, op->bytes) == NULL) == from_host &&
           (find_block(op->to, op->bytes) == NULL) == op->to_host;
}

void run_copy(const operation *op) {
    if (!is_valid_copy(op, op->data != NULL)) {
        fatal("a queued copy touches memory that has been freed");
    }
    memmove(op->to, op->from, op->bytes);
}

static cu_result queue_copy(operation op, bool from_host, cu_stream stream) {
    CALL(ORDINARY);
    TRY(use_stream(&stream));
    REQUIRE(is_valid_copy(&op, from_host), INVALID_VALUE);
    if (stream->capture != NULL && (from_host || op.to_host)) {
        /* Such a copy of pageable memory may be synchronous. */
        return violate(stream->capture, SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    if (from_host) {
        op.from = op.data = memcpy(zeroed(op.bytes), op.from, op.bytes);
    }
    op.type = SW_CU_GRAPH_NODE_TYPE_MEMCPY;
    return submit(stream, make_operation(op));
}

cu_result cuMemcpyHtoDAsync(cu_address to, const void *from, size_t bytes, cu_stream stream) {
    return queue_copy((operation){.to = pointer(to), .from = from, .bytes = bytes}, true, stream);
}

cu_result cuMemcpyDtoDAsync(cu_address to, cu_address from, size_t bytes, cu_stream stream) {
    return queue_copy((operation){.to = pointer(to), .from = pointer(from), .bytes = bytes}, false, stream);
}

/* To pageable memory, it returns once the bytes have arrived. */
cu_result cuMemcpyDtoHAsync(void *to, cu_address from, size_t bytes, cu_stream stream) {
    TRY(queue_copy((operation){.to = to, .from = pointer(from), .bytes = bytes, .to_host = true}, false, stream));
    CALL(IN_CONTEXT);
    TRY(use_stream(&stream));
    wait_for_job(stream->latest);
    return SW_CUDA_SUCCESS;
}
