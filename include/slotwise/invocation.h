/* What precedes a launch's payload on the wire. docs/reference/abi.md has the rules.
 *
 * Everything is little-endian and read by copy, so bytes may lie at any alignment. Nothing here allocates, any thread
 * may call it, and each refusal names its field. */
#ifndef SLOTWISE_INVOCATION_H
#define SLOTWISE_INVOCATION_H

#include "slotwise/status.h"

SW_BEGIN_DECLS

#define SW_ABI_VERSION 1U

typedef enum sw_run_mode {
    SW_RUN_PROGRAM = 0, /* the runtime owns memory and streams */
    SW_RUN_KERNEL = 1   /* the loader owns them, and may capture the launch */
} sw_run_mode;

typedef struct sw_invocation {
    uint32_t abi_version;
    uint32_t header_bytes;
    uint32_t mode;
    int32_t callable_id;
    uint64_t generation;
    int32_t tensor_count;
    int32_t scalar_count;
    int32_t host_copy_tensor_count;
    uint32_t reserved0;
    uint64_t payload_bytes;
    uint64_t reserved[2];
} sw_invocation;

SW_STATIC_ASSERT(sizeof(sw_invocation) == 64);
SW_STATIC_ASSERT(offsetof(sw_invocation, abi_version) == 0);
SW_STATIC_ASSERT(offsetof(sw_invocation, header_bytes) == 4);
SW_STATIC_ASSERT(offsetof(sw_invocation, mode) == 8);
SW_STATIC_ASSERT(offsetof(sw_invocation, callable_id) == 12);
SW_STATIC_ASSERT(offsetof(sw_invocation, generation) == 16);
SW_STATIC_ASSERT(offsetof(sw_invocation, tensor_count) == 24);
SW_STATIC_ASSERT(offsetof(sw_invocation, scalar_count) == 28);
SW_STATIC_ASSERT(offsetof(sw_invocation, host_copy_tensor_count) == 32);
SW_STATIC_ASSERT(offsetof(sw_invocation, reserved0) == 36);
SW_STATIC_ASSERT(offsetof(sw_invocation, payload_bytes) == 40);
SW_STATIC_ASSERT(offsetof(sw_invocation, reserved) == 48);

/* simpler's form of the header, for both its ring and its graph runtime. */
typedef struct sw_ring_envelope {
    uint32_t mode;
    int32_t callable_id;
    uint64_t generation;
    uint64_t payload_bytes;
    int32_t tensor_count;
    int32_t scalar_count;
    int32_t host_copy_tensor_count;
    uint32_t reserved;
} sw_ring_envelope;

SW_STATIC_ASSERT(sizeof(sw_ring_envelope) == 40);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, mode) == 0);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, callable_id) == 4);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, generation) == 8);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, payload_bytes) == 16);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, tensor_count) == 24);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, scalar_count) == 28);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, host_copy_tensor_count) == 32);
SW_STATIC_ASSERT(offsetof(sw_ring_envelope, reserved) == 36);

/* Checks a header and that exactly its payload follows, `bytes` in all, and copies the header out. Fails with
 * SW_INVALID_ARGUMENT; a ring envelope is refused, never guessed at. */
SW_API SW_MUST_USE sw_status sw_invocation_read(const void *data, size_t bytes, sw_invocation *out_header,
                                                sw_error *error);

/* The same for a packet that starts with an sw_ring_envelope, whose payload lies 40 bytes in. Gives the header that
 * sw_invocation_from_ring would. */
SW_API SW_MUST_USE sw_status sw_invocation_read_envelope(const void *data, size_t bytes, sw_invocation *out_header,
                                                         sw_error *error);

/* Each reads exactly one struct, `bytes` long, and checks it by the header's rules. */
SW_API SW_MUST_USE sw_status sw_invocation_from_ring(const void *envelope, size_t bytes, sw_invocation *out_header,
                                                     sw_error *error);
SW_API SW_MUST_USE sw_status sw_invocation_to_ring(const void *header, size_t bytes, sw_ring_envelope *out_envelope,
                                                   sw_error *error);

/* Why a packet is refused, in the order of the checks. */
typedef enum sw_refusal {
    SW_REFUSAL_NONE = 0,
    SW_REFUSAL_LENGTH = 1, /* shorter than a header */
    SW_REFUSAL_ABI_VERSION = 2,
    SW_REFUSAL_HEADER_BYTES = 3,
    SW_REFUSAL_MODE = 4,
    SW_REFUSAL_RESERVED0 = 5,
    SW_REFUSAL_RESERVED = 6,
    SW_REFUSAL_HOST_COPY_TENSOR_COUNT = 7,
    SW_REFUSAL_SCALAR_COUNT = 8,
    SW_REFUSAL_TENSOR_COUNT = 9,
    SW_REFUSAL_PAYLOAD_BYTES = 10,
    SW_REFUSAL_CALLABLE_ID = 11,
    SW_REFUSAL_GENERATION = 12, /* it is 0 */
    SW_REFUSAL_CHECKSUM = 13,
    SW_REFUSAL_REGISTRY = 14, /* its seal is broken, or the callable does not fit the slot */
    SW_REFUSAL_SLOT_GENERATION = 15,
    SW_REFUSAL_STALE = 16,
    SW_REFUSAL_BUSY = 17 /* another launch has the slot, on a device that does not make this one wait */
} sw_refusal;

/* The room for refusals in arrays that count them. */
#define SW_REFUSAL_CAPACITY 24

/* Names the field and its rule. Static storage. */
SW_API const char *sw_refusal_text(sw_refusal refusal);
/* SW_STALE, SW_CORRUPT, SW_BUSY or SW_INVALID_ARGUMENT; SW_OK for SW_REFUSAL_NONE. */
SW_API sw_status sw_refusal_status(sw_refusal refusal);

SW_END_DECLS

#endif
