/* Needs libslotwise_admission. The GPU code objects in a binary, read with no vendor tool or driver.
 *
 *     sw_code_load("libkernels.so", NULL, &code, &error);
 *     for (uint32_t i = 0; i < sw_code_get_info(code)->object_count; i++) { sw_code_get_object(code, i); }
 *     sw_code_release(code);
 *
 * A listing is immutable, so any thread may read it. The accessors allocate nothing, and what they return lives as long
 * as the listing. Names come from the file byte for byte. */
#ifndef SLOTWISE_CODE_H
#define SLOTWISE_CODE_H

#include "slotwise/allocator.h"
#include "slotwise/geometry.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

typedef struct sw_code sw_code;

typedef enum sw_code_kind { SW_CODE_CUBIN = 0, SW_CODE_PTX = 1, SW_CODE_HSACO = 2 } sw_code_kind;

typedef struct sw_code_param {
    uint32_t offset;
    uint32_t bytes;
} sw_code_param;

typedef struct sw_code_kernel {
    const char *name;            /* mangled */
    const sw_code_param *params; /* as declared; an hsaco's hidden arguments are left out */
    uint32_t param_count;
    uint32_t param_bytes;  /* the end of the last parameter; in an hsaco, hidden arguments included */
    uint32_t registers;    /* for each thread; SW_NONE where the format does not say, as in PTX */
    uint32_t shared_bytes; /* static, or SW_NONE; from sm_90 on it includes 1024 bytes that the driver reserves */
    union {
        const sw_launch_bounds *bounds; /* NULL if it states none */
        uint64_t reserved;
    };
} sw_code_kernel;

typedef struct sw_code_object {
    sw_code_kind kind;
    uint32_t kernel_count;
    const sw_code_kernel *kernels;
    const char *arch;        /* "sm_90a", "gfx942" */
    const char *features;    /* those an hsaco states, such as "sramecc+:xnack-"; otherwise "" */
    const char *member;      /* of the archive that holds it; otherwise "" */
    uint64_t offset;         /* in the file, of the object or of the packed data that holds it */
    uint32_t container;      /* the same for objects of one fatbin or bundle, among which a driver chooses */
    uint32_t driver_version; /* the oldest CUDA driver that loads it, as 1000 * major + 10 * minor; 0 if unknown */
    bool leftover;           /* relocatable input that stayed in a linked binary; no driver loads it */
} sw_code_object;

typedef struct sw_code_info {
    uint32_t object_count;
    uint32_t gap_count; /* things that were skipped; coverage is complete only if this is 0 */
    uint32_t reason_count;
    uint32_t arch_count;
    const char *const *reasons; /* the place and cause of the first gaps */
    const char *const *archs;   /* each distinct one in the file, whatever the options select */
} sw_code_info;

enum {
    /* Also look for fatbins in data sections, where some libraries (cuFFT) keep code that they load by hand. */
    SW_CODE_SEARCH_DATA = 1
};

typedef struct sw_code_options {
    uint32_t struct_size;
    uint32_t flags;
    uint32_t threads; /* at most this many unpack at once, and call the allocator; 0 or 1 starts no thread */
    uint32_t reserved;
    const char *arch;   /* list only objects of exactly this architecture; the rest stay packed */
    const char *kernel; /* list only this kernel, and only objects that have it */
    const sw_allocator *allocator;
} sw_code_options;

/* Reads a cubin, PTX, fatbin, hsaco or offload bundle, or an ELF, PE, COFF or archive file that holds them, gzipped or
 * not. `options` may be NULL. What is damaged, unreadable or past a limit becomes a gap. Fails with SW_UNSUPPORTED if
 * the file is none of these, and with SW_CORRUPT if it is damaged and nothing in it can be read. The listing keeps
 * nothing of the input. Any thread may call either. */
SW_API SW_MUST_USE sw_status sw_code_load(const char *path, const sw_code_options *options, sw_code **out_code,
                                          sw_error *error);
SW_API SW_MUST_USE sw_status sw_code_load_memory(const void *data, size_t bytes, const sw_code_options *options,
                                                 sw_code **out_code, sw_error *error);

/* Accepts NULL. */
SW_API void sw_code_release(sw_code *code);

SW_API const sw_code_info *sw_code_get_info(const sw_code *code);
/* In the file's order. An index out of range gives NULL. */
SW_API const sw_code_object *sw_code_get_object(const sw_code *code, uint32_t object);

/* "cubin", "ptx" or "hsaco"; NULL for any other value. */
SW_API const char *sw_code_kind_name(sw_code_kind kind);

SW_END_DECLS

#endif
