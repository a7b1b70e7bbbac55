#include "base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

typedef struct sw_pool_block {
    struct sw_pool_block *previous;
    struct sw_pool_block *next;
} sw_pool_block;

enum { PIECE_ALIGNMENT = 16, CHUNK_BYTES = 32768 };

/* AddressSanitizer sees only whole blocks, so under it every piece is one. */
#ifdef SW_POOL_SEPARATE_PIECES
#define LARGEST_SHARED_PIECE 0
#else
#define LARGEST_SHARED_PIECE 2048
#endif

static void *libc_allocate(void *context, size_t bytes) {
    (void)context;
    return malloc(bytes);
}

static void *libc_reallocate(void *context, void *block, size_t bytes) {
    (void)context;
    return realloc(block, bytes);
}

static void libc_release(void *context, void *block) {
    (void)context;
    free(block);
}

sw_pool sw_pool_make(const sw_allocator *allocator) {
    const sw_allocator libc = {libc_allocate, libc_reallocate, libc_release, NULL};
    return (sw_pool){.allocator = allocator != NULL ? *allocator : libc};
}

void sw_pool_release(sw_pool *pool) {
    sw_pool old = *pool;
    *pool = sw_pool_make(&old.allocator);
    while (old.blocks != NULL) {
        sw_pool_block *next = old.blocks->next;
        old.allocator.release(old.allocator.context, old.blocks);
        old.blocks = next;
    }
}

static bool block_bytes(size_t count, size_t item_bytes, size_t *out_bytes) {
    return !__builtin_mul_overflow(count, item_bytes, out_bytes) &&
           !__builtin_add_overflow(*out_bytes, sizeof(sw_pool_block), out_bytes) && *out_bytes <= PTRDIFF_MAX;
}

/* Makes the block's neighbours point at it, after it was made or moved. */
static void *link_block(sw_pool *pool, sw_pool_block *block) {
    *(block->previous != NULL ? &block->previous->next : &pool->blocks) = block;
    if (block->next != NULL) {
        block->next->previous = block;
    }
    return block + 1;
}

static void *new_block(sw_pool *pool, size_t count, size_t item_bytes, bool zeroed) {
    size_t bytes;
    if (!block_bytes(count, item_bytes, &bytes)) {
        return NULL;
    }
    /* calloc leaves a large block's pages untouched until they are used. */
    bool lazily = zeroed && pool->allocator.allocate == libc_allocate;
    sw_pool_block *block = lazily ? calloc(1, bytes) : pool->allocator.allocate(pool->allocator.context, bytes);
    if (block == NULL) {
        return NULL;
    }
    if (zeroed && !lazily) {
        memset(block, 0, bytes);
    }
    *block = (sw_pool_block){.next = pool->blocks};
    return link_block(pool, block);
}

void *sw_pool_array(sw_pool *pool, size_t count, size_t item_bytes) {
    return new_block(pool, count, item_bytes, true);
}

void sw_pool_free(sw_pool *pool, void *block) {
    if (block == NULL) {
        return;
    }
    sw_pool_block *header = (sw_pool_block *)block - 1;
    *(header->previous != NULL ? &header->previous->next : &pool->blocks) = header->next;
    if (header->next != NULL) {
        header->next->previous = header->previous;
    }
    pool->allocator.release(pool->allocator.context, header);
}

void *sw_pool_grow(sw_pool *pool, void *items, size_t *capacity, size_t wanted, size_t item_bytes) {
    size_t count = SW_MAX(wanted, *capacity + *capacity / 2 + 8);
    void *grown = NULL;
    size_t bytes;
    if (items == NULL) {
        grown = new_block(pool, count, item_bytes, false);
    } else if (block_bytes(count, item_bytes, &bytes)) {
        sw_pool_block *moved = pool->allocator.reallocate(pool->allocator.context, (sw_pool_block *)items - 1, bytes);
        grown = moved != NULL ? link_block(pool, moved) : NULL;
    }
    if (grown == NULL) {
        return items;
    }
    *capacity = count;
    return grown;
}

static void *take_piece(sw_pool *pool, size_t bytes, size_t alignment) {
    if (bytes > LARGEST_SHARED_PIECE || LARGEST_SHARED_PIECE == 0) {
        return new_block(pool, bytes, 1, false);
    }
    size_t padding = -(uintptr_t)pool->spare & (alignment - 1);
    if (pool->spare == NULL || padding + bytes > pool->spare_bytes) {
        char *chunk = new_block(pool, CHUNK_BYTES, 1, false);
        if (chunk == NULL) {
            return NULL;
        }
        pool->spare = chunk;
        pool->spare_bytes = CHUNK_BYTES;
        padding = 0;
    }
    char *piece = pool->spare + padding;
    pool->spare = piece + bytes;
    pool->spare_bytes -= padding + bytes;
    return piece;
}

void *sw_pool_piece(sw_pool *pool, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes)) {
        return NULL;
    }
    if (bytes > LARGEST_SHARED_PIECE) {
        return sw_pool_array(pool, bytes, 1);
    }
    void *piece = take_piece(pool, bytes, PIECE_ALIGNMENT);
    return piece != NULL ? memset(piece, 0, bytes) : NULL;
}

void *sw_pool_copy(sw_pool *pool, const void *data, size_t bytes) {
    void *piece = take_piece(pool, bytes, PIECE_ALIGNMENT);
    return piece != NULL && bytes > 0 ? memcpy(piece, data, bytes) : piece;
}

char *sw_pool_text(sw_pool *pool, const char *text, size_t length) {
    char *piece = length < SIZE_MAX ? take_piece(pool, length + 1, 1) : NULL;
    if (piece != NULL) {
        if (length > 0) {
            memcpy(piece, text, length);
        }
        piece[length] = '\0';
    }
    return piece;
}

char *sw_pool_format(sw_pool *pool, const char *format, ...) {
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof short_text) {
        return length < 0 ? NULL : sw_pool_text(pool, short_text, (size_t)length);
    }
    char *piece = take_piece(pool, (size_t)length + 1, 1);
    if (piece != NULL) {
        va_start(arguments, format);
        (void)vsnprintf(piece, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return piece;
}
