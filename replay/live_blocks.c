/* Open addressing with linear probing, at most half full. */
#include "replay/live_blocks.h"

#include "base/checked.h"
#include "base/random.h"

enum { FIRST_CAPACITY = 64 };

static size_t home_of(const sw_live_blocks *table, const void *address) {
    return sw_mix64((uintptr_t)address) & (table->capacity - 1);
}

/* The address's entry, or the unused one where it would go. */
static size_t find(const sw_live_blocks *table, const void *address) {
    size_t at = home_of(table, address);
    while (table->entries[at].address != NULL && table->entries[at].address != address) {
        at = (at + 1) & (table->capacity - 1);
    }
    return at;
}

void sw_live_blocks_add(sw_live_blocks *table, const sw_live_block *block) {
    table->entries[find(table, block->address)] = *block;
    table->count++;
}

bool sw_live_blocks_reserve(sw_pool *pool, sw_live_blocks *table) {
    if (table->count < table->capacity / 2) {
        return true;
    }
    sw_live_blocks larger = {.capacity = SW_MAX(table->capacity * 2, FIRST_CAPACITY)};
    if (!SW_NEW(pool, larger.entries, larger.capacity)) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].address != NULL) {
            sw_live_blocks_add(&larger, &table->entries[i]);
        }
    }
    sw_pool_free(pool, table->entries);
    *table = larger;
    return true;
}

bool sw_live_blocks_take(sw_live_blocks *table, const void *address, sw_live_block *out_block) {
    if (table->count == 0) {
        return false;
    }
    sw_live_block *entries = table->entries;
    size_t hole = find(table, address);
    if (entries[hole].address == NULL) {
        return false;
    }
    *out_block = entries[hole];
    size_t mask = table->capacity - 1;
    for (size_t at = (hole + 1) & mask; entries[at].address != NULL; at = (at + 1) & mask) {
        if (((at - home_of(table, entries[at].address)) & mask) >= ((at - hole) & mask)) {
            entries[hole] = entries[at];
            hole = at;
        }
    }
    entries[hole].address = NULL;
    table->count--;
    return true;
}
