/* Needs libslotwise_admission; reading a file needs libslotwise_formats instead. What a device offers to admission.
 *
 * A profile is a plain value. Start one of your own from sw_profile_unknown(). Any thread may call these, and only
 * reading a file allocates. */
#ifndef SLOTWISE_PROFILE_H
#define SLOTWISE_PROFILE_H

#include "slotwise/allocator.h"
#include "slotwise/device.h"

SW_BEGIN_DECLS

/* In place of a figure: it is not known, so what depends on it is unchecked. An empty text says the same. */
#define SW_UNKNOWN UINT64_MAX

#define SW_PROFILE_TEXT_BYTES 64

typedef struct sw_profile {
    char name[SW_PROFILE_TEXT_BYTES];
    char arch[SW_PROFILE_TEXT_BYTES];     /* "sm_90", "gfx942:sramecc+:xnack-" */
    char runtimes[SW_PROFILE_TEXT_BYTES]; /* "cuda", or several with commas between them */
    uint64_t memory_bytes;
    uint64_t largest_allocation;
    uint64_t shared_bytes;  /* the most that one block may use */
    uint64_t block_threads; /* the most in one block */
    uint64_t host_memory_bytes;
    uint64_t host_threads;
    uint32_t driver_version; /* CUDA's, as 1000 * major + 10 * minor; 0 if unknown */
    uint32_t reserved0;
    uint64_t reserved[6];
} sw_profile;

static inline sw_profile sw_profile_unknown(void) {
    sw_profile profile = {"",         "",         "",         SW_UNKNOWN, SW_UNKNOWN, SW_UNKNOWN,
                          SW_UNKNOWN, SW_UNKNOWN, SW_UNKNOWN, 0,          0,          {0}};
    return profile;
}

/* The built-in cards in turn; false past the last. They say nothing of a host or a driver. */
SW_API bool sw_profile_builtin(uint32_t index, sw_profile *out_profile);

/* A built-in card, or "host", in any letter case. Fails with SW_NOT_FOUND, and suggests the nearest name. */
SW_API SW_MUST_USE sw_status sw_profile_find(const char *name, sw_profile *out_profile, sw_error *error);

/* This machine as a device, within this process's control group and processor affinity. */
SW_API sw_profile sw_profile_of_host(void);

/* What an open device says of itself, with this machine as its host. */
SW_API sw_profile sw_profile_of_device(const sw_device *device);

/* Reads a JSON profile (docs/reference/admission.md). One without a name takes the file's. A message names the place in
 * it. Fails with SW_IO_ERROR, SW_INVALID_ARGUMENT, SW_CORRUPT or SW_LIMIT_EXCEEDED. */
SW_API SW_MUST_USE sw_status sw_profile_load(const char *path, sw_profile *out_profile, sw_error *error);
SW_API SW_MUST_USE sw_status sw_profile_load_memory(const void *data, size_t bytes, const sw_allocator *allocator,
                                                    sw_profile *out_profile, sw_error *error);

/* Turns "12.4" into a `driver_version`. Fails with SW_INVALID_ARGUMENT. */
SW_API SW_MUST_USE sw_status sw_profile_read_driver_version(const char *text, uint32_t *out_version, sw_error *error);

SW_END_DECLS

#endif
