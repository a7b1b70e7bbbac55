/* What every public header needs, and the rules that let the interface grow.
 *
 * - A struct that the caller fills starts with `struct_size`. Set it to the struct's sizeof and zero the rest; a zero
 *   field always means the default. Later releases only append fields.
 * - A struct that is passed in arrays or returned by value keeps its size and ends in `reserved` words, which are 0.
 * - A struct that the library lends through a const pointer may gain fields at its end.
 * - Results are written only on success, unless a function says otherwise. Every `error` may be NULL. */
#ifndef SLOTWISE_API_H
#define SLOTWISE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SW_API __attribute__((visibility("default")))
#define SW_MUST_USE __attribute__((warn_unused_result))

#ifdef __cplusplus
#define SW_BEGIN_DECLS extern "C" {
#define SW_END_DECLS }
#define SW_STATIC_ASSERT(condition) static_assert(condition, #condition)
#else
#define SW_BEGIN_DECLS
#define SW_END_DECLS
#define SW_STATIC_ASSERT(condition) _Static_assert(condition, #condition)
#endif

/* In place of an index: there is none. */
#define SW_NONE UINT32_MAX

#endif
