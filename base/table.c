#include "base/table.h"

#include <xxhash.h>

typedef struct sw_table_entry {
    const void *key; /* NULL if the entry is free */
    size_t bytes;
    uint32_t hash;
    uint32_t value;
} sw_table_entry;

/* Address randomisation picks the seed, so that a file cannot hold names chosen to collide. No result depends on it, as
 * a table cannot be iterated. */
static uint32_t hash_of(const void *key, size_t bytes) {
    static const char somewhere;
    return (uint32_t)XXH3_64bits_withSeed(key, bytes, (uintptr_t)&somewhere);
}

/* The entry that holds the key, or the free one where it belongs. */
static sw_table_entry *probe(const sw_table *table, const void *key, size_t bytes, uint32_t hash) {
    for (size_t at = hash;; at++) {
        sw_table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == NULL ||
            (entry->hash == hash && entry->bytes == bytes && (bytes == 0 || memcmp(entry->key, key, bytes) == 0))) {
            return entry;
        }
    }
}

static bool grow(sw_pool *pool, sw_table *table) {
    sw_table grown = {.capacity = table->capacity == 0 ? 16 : table->capacity * 2, .count = table->count};
    if (!SW_NEW(pool, grown.entries, grown.capacity)) {
        return false;
    }
    for (size_t i = 0; i < table->capacity; i++) {
        const sw_table_entry *entry = &table->entries[i];
        if (entry->key != NULL) {
            *probe(&grown, entry->key, entry->bytes, entry->hash) = *entry;
        }
    }
    sw_pool_free(pool, table->entries);
    *table = grown;
    return true;
}

uint32_t sw_table_find(const sw_table *table, const void *key, size_t bytes) {
    if (table->count == 0) {
        return SW_NONE;
    }
    const sw_table_entry *entry = probe(table, key, bytes, hash_of(key, bytes));
    return entry->key != NULL ? entry->value : SW_NONE;
}

uint32_t sw_table_add(sw_pool *pool, sw_table *table, const void *key, size_t bytes, uint32_t value) {
    if (table->count >= table->capacity / 4 * 3 && !grow(pool, table)) {
        return SW_NONE;
    }
    uint32_t hash = hash_of(key, bytes);
    sw_table_entry *entry = probe(table, key, bytes, hash);
    if (entry->key == NULL) {
        *entry = (sw_table_entry){bytes > 0 ? key : "", bytes, hash, value};
        table->count++;
    }
    return entry->value;
}
