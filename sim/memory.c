/* Each allocation is a mapping of its own, pushed as close to the guard after it as its alignment allows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/checked.h"
#include "sim/sim.h"

enum { GUARD_PAGES = 16, GAP_FILL = 0xa5 };

/* The number after `label` on the first line that starts with it, times `unit`; UINT64_MAX if there is none. */
static uint64_t read_number(const char *path, const char *label, uint64_t unit) {
    uint64_t number = UINT64_MAX;
    FILE *file = fopen(path, "re");
    char line[256];
    while (file != NULL && number == UINT64_MAX && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0) {
            char *end;
            uint64_t value = strtoull(line + strlen(label), &end, 10);
            if (end == line + strlen(label) || !sw_checked_mul(value, unit, &number)) {
                number = UINT64_MAX;
            }
        }
    }
    if (file != NULL) {
        (void)fclose(file);
    }
    return number;
}

uint64_t sw_sim_host_memory(void) {
    uint64_t limits[] = {read_number("/proc/meminfo", "MemAvailable:", 1024),
                         read_number("/sys/fs/cgroup/memory.max", "", 1),
                         read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1)};
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < SW_COUNT_OF(limits); i++) {
        bytes = SW_MIN(bytes, limits[i]);
    }
    return bytes;
}

static size_t gap_before(const sw_sim *sim, const sw_sim_block *block) {
    return (uintptr_t)block->address % sim->page_bytes;
}

static size_t gap_after(const sw_sim *sim, const sw_sim_block *block) {
    return -((uintptr_t)block->address + block->bytes) % sim->page_bytes;
}

static bool map_block(const sw_sim *sim, uint64_t alignment, sw_sim_block *block) {
    size_t guard = GUARD_PAGES * sim->page_bytes;
    uint64_t room;
    if (!sw_checked_add(block->bytes, alignment, &room) || !sw_checked_align(room, sim->page_bytes, &room) ||
        !sw_checked_add(room, 2 * guard, &room) || room > PTRDIFF_MAX) {
        return false;
    }
    block->mapping_bytes = room;
    block->mapping = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block->mapping == MAP_FAILED) {
        return false;
    }
    block->address = block->mapping + room - guard - block->bytes;
    block->address -= (uintptr_t)block->address % alignment;
    size_t before = gap_before(sim, block);
    size_t after = gap_after(sim, block);
    if (mprotect(block->address - before, before + block->bytes + after, PROT_READ | PROT_WRITE) != 0) {
        munmap(block->mapping, room);
        return false;
    }
    if (!block->committed) {
        /* A huge page would make each touched byte cost 2 MiB. */
        (void)madvise(block->mapping, room, MADV_NOHUGEPAGE);
    }
    memset(block->address - before, GAP_FILL, before);
    memset(block->address + block->bytes, GAP_FILL, after);
    return true;
}

static sw_status allocate(sw_sim *sim, sw_sim_block block, uint64_t alignment, void **out, sw_error *error) {
    SW_TRY(sw_recorder_check_unsafe(&sim->recorder, "allocate", error));
    uint64_t available = sim->options.memory_bytes - sim->committed_bytes;
    if (block.committed && block.bytes > available) {
        return sw_fail(error, SW_OUT_OF_MEMORY,
                       "%" PRIu64 " bytes are too large for the host: the simulator has %" PRIu64
                       " bytes of memory left",
                       block.bytes, available);
    }
    if (!SW_RESERVE(&sim->pool, &sim->blocks, sim->blocks.count + 1)) {
        return sw_fail_memory(error);
    }
    if (!map_block(sim, alignment, &block)) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "the host cannot map %" PRIu64 " bytes of memory", block.bytes);
    }
    sim->committed_bytes += block.committed ? block.bytes : 0;
    sim->blocks.items[sim->blocks.count++] = block;
    *out = block.address;
    return SW_OK;
}

sw_status sw_sim_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out, sw_error *error) {
    sw_sim *sim = self;
    sw_sim_block block = {.bytes = bytes, .committed = !(flags & SW_MEMORY_SPARSE)};
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, allocate(sim, block, alignment, out, error));
}

static void unmap_block(sw_sim *sim, size_t index) {
    sw_sim_block *block = &sim->blocks.items[index];
    munmap(block->mapping, block->mapping_bytes);
    sim->committed_bytes -= block->committed ? block->bytes : 0;
    *block = sim->blocks.items[--sim->blocks.count];
}

static sw_status free_block(sw_sim *sim, const void *address, sw_error *error) {
    SW_TRY(sw_recorder_check_unsafe(&sim->recorder, "free", error));
    for (size_t index = sim->blocks.count; index-- > 0;) {
        if (sim->blocks.items[index].address == address) {
            unmap_block(sim, index);
            return SW_OK;
        }
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "%p is no allocation of this device", address);
}

sw_status sw_sim_free(void *self, void *address, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, free_block(sim, address, error));
}

void sw_sim_free_all(sw_sim *sim) {
    while (sim->blocks.count > 0) {
        unmap_block(sim, 0);
    }
}

sw_status sw_sim_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                      sw_error *error) {
    (void)direction;
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    SW_TRY(sw_sim_unlock(sim, sw_recorder_check_unsafe(&sim->recorder, "copy synchronously", error)));
    pthread_mutex_lock(&sim->copy_lock);
    memmove(to, from, bytes);
    pthread_mutex_unlock(&sim->copy_lock);
    return SW_OK;
}

/* The first byte of the gap that has changed, or NULL. */
static const uint8_t *find_damage(const uint8_t *gap, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        if (gap[i] != GAP_FILL) {
            return gap + i;
        }
    }
    return NULL;
}

static sw_status check_gaps(const sw_sim *sim, void **out_allocation, sw_error *error) {
    for (size_t i = 0; i < sim->blocks.count; i++) {
        const sw_sim_block *block = &sim->blocks.items[i];
        const uint8_t *damage = find_damage(block->address + block->bytes, gap_after(sim, block));
        damage = damage != NULL ? damage : find_damage(block->address - gap_before(sim, block), gap_before(sim, block));
        if (damage != NULL) {
            *out_allocation = block->address;
            return sw_fail(error, SW_DEVICE_ERROR,
                           "something wrote at offset %td of an allocation of %" PRIu64 " bytes",
                           damage - block->address, block->bytes);
        }
    }
    return SW_OK;
}

sw_status sw_sim_check_guards(sw_device *device, void **out_allocation, sw_error *error) {
    sw_sim *sim;
    void *ignored;
    SW_TRY(sw_sim_of(device, &sim, error));
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, check_gaps(sim, out_allocation != NULL ? out_allocation : &ignored, error));
}
