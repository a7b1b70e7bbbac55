/* A hash table from byte strings to indices. It borrows its keys. All zeros is an empty table. */
#ifndef SW_BASE_TABLE_H
#define SW_BASE_TABLE_H

#include <string.h>

#include "base/pool.h"

typedef struct sw_table {
    struct sw_table_entry *entries;
    size_t capacity;
    size_t count;
} sw_table;

/* The key's value, or SW_NONE. */
uint32_t sw_table_find(const sw_table *table, const void *key, size_t bytes);

/* Adds the key with `value` unless it is there. Answers the value it then has, or SW_NONE when memory runs out. */
uint32_t sw_table_add(sw_pool *pool, sw_table *table, const void *key, size_t bytes, uint32_t value);

static inline uint32_t sw_table_find_name(const sw_table *table, const char *name) {
    return sw_table_find(table, name, strlen(name));
}

static inline uint32_t sw_table_add_name(sw_pool *pool, sw_table *table, const char *name, uint32_t value) {
    return sw_table_add(pool, table, name, strlen(name), value);
}

static inline uint32_t sw_table_find_number(const sw_table *table, uint64_t number) {
    return sw_table_find(table, &number, sizeof number);
}

/* Unlike the others, it keeps a copy of its key. */
static inline uint32_t sw_table_add_number(sw_pool *pool, sw_table *table, uint64_t number, uint32_t value) {
    uint32_t found = sw_table_find_number(table, number);
    const void *key = found == SW_NONE ? sw_pool_copy(pool, &number, sizeof number) : NULL;
    return key != NULL ? sw_table_add(pool, table, key, sizeof number, value) : found;
}

#endif
