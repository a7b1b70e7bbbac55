/* A launch packet, as 64-bit words: header | slot generation | tensor addresses | scalars | checksum.
 *
 * This file and registry.h call no library function, so a GPU kernel can compile them: it defines SW_ABI_FUNCTION. */
#ifndef SW_ABI_PACKET_H
#define SW_ABI_PACKET_H

#include "slotwise/invocation.h"
#include "slotwise/limits.h"

#ifndef SW_ABI_FUNCTION
#define SW_ABI_FUNCTION static inline
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the wire layouts are little-endian"
#endif

enum { SW_PACKET_FIXED_WORDS = 10, SW_PACKET_VALUES_AT = 9 };

typedef union sw_packet {
    struct {
        sw_invocation header;
        uint64_t slot_generation;
        uint64_t values[SW_MAX_PAYLOAD_VALUES + 1]; /* a 32-bit scalar is in the low half; the checksum follows them */
    } fields;
    uint64_t words[SW_PACKET_FIXED_WORDS + SW_MAX_PAYLOAD_VALUES];
} sw_packet;

SW_STATIC_ASSERT(offsetof(sw_packet, fields.values) == SW_PACKET_VALUES_AT * sizeof(uint64_t));
SW_STATIC_ASSERT(sizeof(sw_packet) == 2128);

SW_ABI_FUNCTION uint64_t sw_packet_bytes(uint32_t value_count) {
    return ((uint64_t)SW_PACKET_FIXED_WORDS + value_count) * sizeof(uint64_t);
}

/* Each step is a bijection of the word and of the sum, so a change within one word always changes the result. The
 * multiplication stays off the chain of sums, as every launch waits for that chain. */
SW_ABI_FUNCTION uint64_t sw_checksum_step(uint64_t sum, uint64_t word) {
    word *= 0x9e3779b97f4a7c15ULL;
    return (sum << 7 | sum >> 57) + (word ^ word >> 32);
}

SW_ABI_FUNCTION uint64_t sw_checksum(const uint64_t *words, uint64_t count) {
    uint64_t sum = 0xcbf29ce484222325ULL;
    for (uint64_t i = 0; i < count; i++) {
        sum = sw_checksum_step(sum, words[i]);
    }
    return sum;
}

/* The header's own rules, given the bytes that follow it. */
SW_ABI_FUNCTION sw_refusal sw_header_check(const sw_invocation *header, uint64_t payload_bytes) {
    if (header->abi_version != SW_ABI_VERSION) {
        return SW_REFUSAL_ABI_VERSION;
    }
    if (header->header_bytes != sizeof *header) {
        return SW_REFUSAL_HEADER_BYTES;
    }
    if (header->mode > (uint32_t)SW_RUN_KERNEL) {
        return SW_REFUSAL_MODE;
    }
    if (header->reserved0 != 0) {
        return SW_REFUSAL_RESERVED0;
    }
    if (header->reserved[0] != 0 || header->reserved[1] != 0) {
        return SW_REFUSAL_RESERVED;
    }
    if (header->host_copy_tensor_count != 0) {
        return SW_REFUSAL_HOST_COPY_TENSOR_COUNT;
    }
    if ((uint32_t)header->scalar_count > SW_MAX_SCALARS) {
        return SW_REFUSAL_SCALAR_COUNT;
    }
    if ((uint32_t)header->tensor_count > SW_MAX_PAYLOAD_VALUES - (uint32_t)header->scalar_count) {
        return SW_REFUSAL_TENSOR_COUNT;
    }
    if (header->payload_bytes != payload_bytes) {
        return SW_REFUSAL_PAYLOAD_BYTES;
    }
    if (header->callable_id < 0) {
        return SW_REFUSAL_CALLABLE_ID;
    }
    return header->generation == 0 ? SW_REFUSAL_GENERATION : SW_REFUSAL_NONE;
}

#endif
