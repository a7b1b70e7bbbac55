/* Where host memory comes from. Wherever an allocator is asked for, NULL selects the C library's. */
#ifndef SLOTWISE_ALLOCATOR_H
#define SLOTWISE_ALLOCATOR_H

#include "slotwise/api.h"

SW_BEGIN_DECLS

/* Objects copy this struct; `context` must outlive them. The functions behave like malloc, realloc and free, are never
 * given NULL or 0 bytes, and may be called on any thread that uses the object. */
typedef struct sw_allocator {
    void *(*allocate)(void *context, size_t bytes);
    void *(*reallocate)(void *context, void *block, size_t bytes);
    void (*release)(void *context, void *block);
    void *context;
} sw_allocator;

SW_END_DECLS

#endif
