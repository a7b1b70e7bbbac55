/* A binary is read in two steps. Opening it (find/) walks the headers and finds its images, unpacking nothing. The
 * caller then selects the images it needs and reads those (read/), as often as it likes. */
#ifndef SW_ADMISSION_CODE_BINARY_H
#define SW_ADMISSION_CODE_BINARY_H

#include <stdatomic.h>

#include "admission/code/span.h"
#include "base/error.h"
#include "base/file.h"
#include "slotwise/code.h"

enum { SW_BINARY_THREADS = 16, SW_BINARY_REASONS = 32 };

typedef enum sw_compression {
    SW_COMPRESSION_NONE,
    SW_COMPRESSION_LZ4,
    SW_COMPRESSION_ZSTD,
    SW_COMPRESSION_ZLIB
} sw_compression;

typedef enum sw_image_content {
    SW_CONTENT_CUBIN,
    SW_CONTENT_PTX,
    SW_CONTENT_HSACO,
    SW_CONTENT_BUNDLE,
    SW_CONTENT_LTO_IR,
    SW_CONTENT_UNKNOWN
} sw_image_content;

typedef enum sw_image_state { SW_IMAGE_UNREAD, SW_IMAGE_SELECTED, SW_IMAGE_READ } sw_image_state;

/* What is unpacked and read in one go: a fatbin's entry, a bundle, or a bare code object. */
typedef struct sw_image {
    sw_span stored;
    uint64_t bytes; /* unpacked, as its header claims */
    sw_compression packing;
    sw_image_content content;
    sw_image_state state;
    uint32_t container;
    bool leftover;
    bool in_damaged_fatbin;
    char arch[15]; /* as a fatbin's entry gives it; "" if only reading can tell */
    const char *member;
    /* Once it is read. An image that failed may still have objects. */
    const sw_code_object *objects;
    uint32_t object_count;
    sw_status status;
    const char *failure;
} sw_image;

typedef struct sw_gaps {
    uint32_t count;
    uint32_t reason_count;
    const char *reasons[SW_BINARY_REASONS];
} sw_gaps;

typedef struct sw_binary {
    sw_pool pool;
    sw_pool results[SW_BINARY_THREADS]; /* one for each thread that reads */
    sw_file file;
    sw_pool unwrapped; /* holds the content, if the file is gzipped or in a wide encoding */
    sw_span content;
    sw_code_options options;
    /* Set it before reading, and a PTX kernel's `shared_bytes` is the most that it can be, at the cost of a second
     * pass. */
    bool bounds_ptx_shared;
    SW_VECTOR(sw_image) images; /* those of one container are adjacent */
    uint32_t container_count;
    sw_gaps gaps;       /* found while opening; those of images are in the images */
    const char *damage; /* the first of them that is a fault of the file */
    uint64_t unpack_budget;
    _Atomic int64_t listing_budget;
} sw_binary;

void sw_binary_close(sw_binary *binary);
/* Gives up the content, once nothing more is to be read. What was read stays. */
void sw_binary_drop_content(sw_binary *binary);

/* Takes one image's unpacked bytes from the budget, or fails with SW_LIMIT_EXCEEDED. */
SW_MUST_USE sw_status sw_binary_charge_unpacking(sw_binary *binary, uint64_t bytes, sw_error *error);

/* SW_CORRUPT if the file is damaged and holds nothing else that is, or might yet prove, readable. */
SW_MUST_USE sw_status sw_binary_check_usable(const sw_binary *binary, sw_error *error);

/* "member, at byte 8: cause", in the binary's pool. NULL when memory runs out. */
const char *sw_binary_word_gap(sw_binary *binary, const char *member, const uint8_t *place, const char *cause);
/* Counts a gap at `place` in the file, and words the first few. False when memory runs out. */
SW_MUST_USE bool sw_binary_add_gap(sw_binary *binary, sw_gaps *gaps, const char *member, const uint8_t *place,
                                   const char *cause);
/* The same for an image, if reading it failed. */
SW_MUST_USE bool sw_binary_add_image_gap(sw_binary *binary, sw_gaps *gaps, const sw_image *image);

/* Each distinct architecture, in natural order and in the binary's pool. `as_offered` adds features, and leaves out
 * what is known to have no kernel to load. False when memory runs out. */
SW_MUST_USE bool sw_binary_archs(sw_binary *binary, bool as_offered, const char *const **out_archs,
                                 uint32_t *out_count);

#endif
