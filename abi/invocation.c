#include <string.h>

#include "abi/packet.h"
#include "base/error.h"

static const struct {
    sw_status status;
    const char *text;
} refusals[] = {
    [SW_REFUSAL_NONE] = {SW_OK, "admitted"},
    [SW_REFUSAL_LENGTH] = {SW_INVALID_ARGUMENT, "the length is less than a header's 64 bytes"},
    [SW_REFUSAL_ABI_VERSION] = {SW_INVALID_ARGUMENT, "abi_version must be 1"},
    [SW_REFUSAL_HEADER_BYTES] = {SW_INVALID_ARGUMENT, "header_bytes must be 64"},
    [SW_REFUSAL_MODE] = {SW_INVALID_ARGUMENT, "mode must be 0 (program) or 1 (kernel), and a slot takes only 1"},
    [SW_REFUSAL_RESERVED0] = {SW_INVALID_ARGUMENT, "reserved0 must be 0"},
    [SW_REFUSAL_RESERVED] = {SW_INVALID_ARGUMENT, "reserved must be 0"},
    [SW_REFUSAL_HOST_COPY_TENSOR_COUNT] = {SW_INVALID_ARGUMENT, "host_copy_tensor_count must be 0"},
    [SW_REFUSAL_SCALAR_COUNT] = {SW_INVALID_ARGUMENT, "scalar_count must be the callable's, from 0 to 128"},
    [SW_REFUSAL_TENSOR_COUNT] = {SW_INVALID_ARGUMENT,
                                 "tensor_count must be the callable's, and with the scalars from 0 to 256"},
    [SW_REFUSAL_PAYLOAD_BYTES] = {SW_INVALID_ARGUMENT,
                                  "payload_bytes must be exactly the bytes that follow and that the counts call for"},
    [SW_REFUSAL_CALLABLE_ID] = {SW_INVALID_ARGUMENT, "callable_id must be that of the registered callable"},
    [SW_REFUSAL_GENERATION] = {SW_INVALID_ARGUMENT, "generation must not be 0"},
    [SW_REFUSAL_CHECKSUM] = {SW_CORRUPT, "the packet's checksum does not match"},
    [SW_REFUSAL_REGISTRY] = {SW_CORRUPT, "the slot's registry has been overwritten"},
    [SW_REFUSAL_SLOT_GENERATION] = {SW_STALE, "the slot generation is another slot's"},
    [SW_REFUSAL_STALE] = {SW_STALE, "the callable's generation is stale"},
    [SW_REFUSAL_BUSY] = {SW_BUSY, "another launch had the slot"},
};

SW_STATIC_ASSERT(SW_COUNT_OF(refusals) <= SW_REFUSAL_CAPACITY);

const char *sw_refusal_text(sw_refusal refusal) {
    return (size_t)refusal < SW_COUNT_OF(refusals) ? refusals[refusal].text : "an unknown refusal";
}

sw_status sw_refusal_status(sw_refusal refusal) {
    return (size_t)refusal < SW_COUNT_OF(refusals) ? refusals[refusal].status : SW_CORRUPT;
}

static sw_status check_header(const sw_invocation *header, uint64_t payload_bytes, const char *what, sw_error *error) {
    sw_refusal refusal = sw_header_check(header, payload_bytes);
    if (refusal == SW_REFUSAL_PAYLOAD_BYTES) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: payload_bytes is %" PRIu64 ", but %" PRIu64 " bytes follow",
                       what, header->payload_bytes, payload_bytes);
    }
    if (refusal != SW_REFUSAL_NONE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: %s", what, sw_refusal_text(refusal));
    }
    return SW_OK;
}

static sw_status copy_exactly(const void *data, size_t bytes, void *out_struct, size_t struct_bytes, const char *what,
                              sw_error *error) {
    if (data == NULL || bytes != struct_bytes) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the length is %zu bytes, not %zu", what,
                       data != NULL ? bytes : 0, struct_bytes);
    }
    memcpy(out_struct, data, bytes);
    return SW_OK;
}

sw_status sw_invocation_read(const void *data, size_t bytes, sw_invocation *out_header, sw_error *error) {
    sw_invocation header;
    size_t header_bytes = bytes < sizeof header ? bytes : sizeof header;
    SW_TRY(copy_exactly(data, header_bytes, &header, sizeof header, "invocation header", error));
    SW_TRY(check_header(&header, bytes - sizeof header, "invocation header", error));
    *out_header = header;
    return SW_OK;
}

sw_status sw_invocation_from_ring(const void *envelope, size_t bytes, sw_invocation *out_header, sw_error *error) {
    sw_ring_envelope ring;
    SW_TRY(copy_exactly(envelope, bytes, &ring, sizeof ring, "ring envelope", error));
    sw_invocation header = {.abi_version = SW_ABI_VERSION,
                            .header_bytes = sizeof header,
                            .mode = ring.mode,
                            .callable_id = ring.callable_id,
                            .generation = ring.generation,
                            .tensor_count = ring.tensor_count,
                            .scalar_count = ring.scalar_count,
                            .host_copy_tensor_count = ring.host_copy_tensor_count,
                            .payload_bytes = ring.payload_bytes,
                            .reserved = {ring.reserved}};
    SW_TRY(check_header(&header, header.payload_bytes, "ring envelope", error));
    *out_header = header;
    return SW_OK;
}

sw_status sw_invocation_read_envelope(const void *data, size_t bytes, sw_invocation *out_header, sw_error *error) {
    sw_invocation header;
    size_t envelope_bytes = bytes < sizeof(sw_ring_envelope) ? bytes : sizeof(sw_ring_envelope);
    SW_TRY(sw_invocation_from_ring(data, envelope_bytes, &header, error));
    SW_TRY(check_header(&header, bytes - envelope_bytes, "ring envelope", error));
    *out_header = header;
    return SW_OK;
}

sw_status sw_invocation_to_ring(const void *header, size_t bytes, sw_ring_envelope *out_envelope, sw_error *error) {
    sw_invocation read;
    SW_TRY(copy_exactly(header, bytes, &read, sizeof read, "invocation header", error));
    SW_TRY(check_header(&read, read.payload_bytes, "invocation header", error));
    *out_envelope = (sw_ring_envelope){.mode = read.mode,
                                       .callable_id = read.callable_id,
                                       .generation = read.generation,
                                       .payload_bytes = read.payload_bytes,
                                       .tensor_count = read.tensor_count,
                                       .scalar_count = read.scalar_count};
    return SW_OK;
}
