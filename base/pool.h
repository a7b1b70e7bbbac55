/* A pool owns every block taken from it, so one release cleans up on every path. One thread at a time. */
#ifndef SW_BASE_POOL_H
#define SW_BASE_POOL_H

#include "slotwise/allocator.h"

typedef struct sw_pool {
    sw_allocator allocator;
    struct sw_pool_block *blocks;
    char *spare; /* the unused end of the latest chunk of small pieces */
    size_t spare_bytes;
} sw_pool;

/* Allocates nothing. A NULL allocator selects the C library's. The pool may be moved by assignment. */
sw_pool sw_pool_make(const sw_allocator *allocator);
/* Frees everything; the pool is then empty and usable. It may itself lie in one of its blocks. */
void sw_pool_release(sw_pool *pool);

/* Everything below answers NULL only when memory runs out or a size overflows, and aligns to 16 unless it is text. */

/* A zeroed block of its own, which may be freed early. */
void *sw_pool_array(sw_pool *pool, size_t count, size_t item_bytes);
/* Accepts NULL. Only for blocks of sw_pool_array and of vectors. */
void sw_pool_free(sw_pool *pool, void *block);

/* Small pieces, which are cheap and stay until the pool is released. */
void *sw_pool_piece(sw_pool *pool, size_t count, size_t item_bytes); /* zeroed */
void *sw_pool_copy(sw_pool *pool, const void *data, size_t bytes);
char *sw_pool_text(sw_pool *pool, const char *text, size_t length); /* adds the terminator */
char *sw_pool_format(sw_pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Points `pointer` at `count` zeroed items; false if it cannot. */
#define SW_NEW(pool, pointer, count) (((pointer) = sw_pool_array(pool, count, sizeof *(pointer))) != NULL)

/* A growing array. All zeros is an empty one. */
#define SW_VECTOR(type)                                                                                                \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count;                                                                                                  \
        size_t capacity;                                                                                               \
    }

/* Returns the items, moved or not. On failure `*capacity` stays below `wanted`. New items are not zeroed. */
void *sw_pool_grow(sw_pool *pool, void *items, size_t *capacity, size_t wanted, size_t item_bytes);

/* Both answer false when memory runs out, and evaluate `vector` and `wanted` more than once. */
#define SW_RESERVE(pool, vector, wanted)                                                                               \
    ((wanted) <= (vector)->capacity ||                                                                                 \
     ((vector)->items = sw_pool_grow(pool, (vector)->items, &(vector)->capacity, wanted, sizeof *(vector)->items),     \
      (vector)->items != NULL && (wanted) <= (vector)->capacity))
#define SW_PUSH(pool, vector, ...)                                                                                     \
    (SW_RESERVE(pool, vector, (vector)->count + 1) &&                                                                  \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

#endif
