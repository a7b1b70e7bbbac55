#include <string.h>

#include "base/error.h"
#include "slotwise/invocation.h"
#include "tests/support/check.h"

enum { PAYLOAD = 24 };

/* Spelled out, so that the test does not share the struct's idea of the layout. */
static const uint8_t header_bytes[64] = {
    [0] = 1, [4] = 64, [8] = 1, [12] = 5, [16] = 9, [23] = 7, [24] = 2, [28] = 1, [40] = PAYLOAD};
static const uint8_t envelope_bytes[40] = {[0] = 1, [4] = 5, [8] = 9, [15] = 7, [16] = PAYLOAD, [24] = 2, [28] = 1};

TEST(a_header_is_read_at_any_alignment) {
    for (size_t shift = 0; shift < 8; shift++) {
        uint8_t data[8 + 64 + PAYLOAD] = {0};
        memcpy(data + shift, header_bytes, sizeof header_bytes);
        sw_invocation header;
        CHECK_OK(sw_invocation_read(data + shift, 64 + PAYLOAD, &header, &test_error));
        CHECK_EQ(header.callable_id, 5);
        CHECK_EQ(header.generation, 0x0700000000000009);
        CHECK_EQ(header.tensor_count, 2);
        CHECK_EQ(header.scalar_count, 1);
    }
}

static sw_status read_counts(int32_t tensors, int32_t scalars) {
    sw_invocation header = {SW_ABI_VERSION, 64, SW_RUN_PROGRAM, 0, 1, tensors, scalars};
    return sw_invocation_read(&header, sizeof header, &header, &test_error);
}

TEST(counts_stop_at_their_bounds) {
    CHECK_OK(read_counts(256, 0));
    CHECK_OK(read_counts(128, 128));
    CHECK_REFUSED(read_counts(129, 128), SW_INVALID_ARGUMENT, "tensor_count");
    CHECK_REFUSED(read_counts(0, 129), SW_INVALID_ARGUMENT, "scalar_count");
    CHECK_REFUSED(read_counts(-1, 1), SW_INVALID_ARGUMENT, "tensor_count");
    CHECK_REFUSED(read_counts(1, -1), SW_INVALID_ARGUMENT, "scalar_count");
    CHECK_REFUSED(read_counts(INT32_MAX, 1), SW_INVALID_ARGUMENT, "tensor_count");
}

TEST(the_length_must_be_exact_and_a_refusal_writes_nothing) {
    uint8_t data[64 + PAYLOAD + 1] = {0};
    memcpy(data, header_bytes, sizeof header_bytes);
    for (size_t bytes = 0; bytes <= sizeof data; bytes++) {
        sw_invocation header = {0};
        if (bytes == 64 + PAYLOAD) {
            CHECK_OK(sw_invocation_read(data, bytes, &header, &test_error));
        } else {
            CHECK_REFUSED(sw_invocation_read(data, bytes, &header, &test_error), SW_INVALID_ARGUMENT,
                          bytes < 64 ? "length" : "payload_bytes is 24");
            CHECK_EQ(header.abi_version, 0);
        }
    }
    CHECK_REFUSED(sw_invocation_read(NULL, 64, &(sw_invocation){0}, &test_error), SW_INVALID_ARGUMENT, "length");
}

TEST(an_envelope_converts_both_ways) {
    sw_invocation header;
    sw_ring_envelope envelope;
    CHECK_OK(sw_invocation_from_ring(envelope_bytes, sizeof envelope_bytes, &header, &test_error));
    CHECK(memcmp(&header, header_bytes, sizeof header) == 0);
    CHECK_OK(sw_invocation_to_ring(header_bytes, sizeof header_bytes, &envelope, &test_error));
    CHECK(memcmp(&envelope, envelope_bytes, sizeof envelope) == 0);
    CHECK_REFUSED(sw_invocation_from_ring(header_bytes, 64, &header, &test_error), SW_INVALID_ARGUMENT, "not 40");
    CHECK_REFUSED(sw_invocation_to_ring(envelope_bytes, 40, &envelope, &test_error), SW_INVALID_ARGUMENT, "not 64");
}

TEST(a_conversion_checks_each_field) {
    static const struct {
        size_t in_envelope;
        size_t in_header;
        const char *field;
    } cases[] = {{3, 11, "mode"},
                 {7, 15, "callable_id"},
                 {27, 27, "tensor_count"},
                 {31, 31, "scalar_count"},
                 {35, 35, "host_copy_tensor_count"},
                 {39, 55, "reserved"}};
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        uint8_t envelope[40];
        uint8_t header[64];
        memcpy(envelope, envelope_bytes, sizeof envelope);
        memcpy(header, header_bytes, sizeof header);
        envelope[cases[i].in_envelope] = header[cases[i].in_header] = 0x80;
        CHECK_REFUSED(sw_invocation_from_ring(envelope, 40, &(sw_invocation){0}, &test_error), SW_INVALID_ARGUMENT,
                      cases[i].field);
        CHECK_REFUSED(sw_invocation_to_ring(header, 64, &(sw_ring_envelope){0}, &test_error), SW_INVALID_ARGUMENT,
                      cases[i].field);
    }
}

TEST(a_packet_with_an_envelope_is_read_at_any_alignment_and_its_exact_length) {
    for (size_t shift = 0; shift < 8; shift++) {
        uint8_t data[8 + 40 + PAYLOAD] = {0};
        memcpy(data + shift, envelope_bytes, sizeof envelope_bytes);
        for (size_t bytes = 0; bytes <= 40 + PAYLOAD + 1; bytes++) {
            sw_invocation header = {0};
            if (bytes == 40 + PAYLOAD) {
                CHECK_OK(sw_invocation_read_envelope(data + shift, bytes, &header, &test_error));
                CHECK(memcmp(&header, header_bytes, sizeof header) == 0);
            } else {
                CHECK_REFUSED(sw_invocation_read_envelope(data + shift, bytes, &header, &test_error),
                              SW_INVALID_ARGUMENT, bytes < 40 ? "length" : "payload_bytes is 24");
                CHECK_EQ(header.abi_version, 0);
            }
        }
    }
    CHECK_REFUSED(sw_invocation_read_envelope(NULL, 40, &(sw_invocation){0}, &test_error), SW_INVALID_ARGUMENT,
                  "length");
}

TEST(an_envelope_is_refused_as_a_header) {
    uint8_t data[40 + PAYLOAD] = {0};
    memcpy(data, envelope_bytes, sizeof envelope_bytes);
    CHECK_REFUSED(sw_invocation_read(data, 40, &(sw_invocation){0}, &test_error), SW_INVALID_ARGUMENT, "length");
    CHECK_REFUSED(sw_invocation_read(data, sizeof data, &(sw_invocation){0}, &test_error), SW_INVALID_ARGUMENT,
                  "header_bytes");
}

TEST(each_refusal_has_a_text_and_a_status) {
    CHECK_CONTAINS(sw_refusal_text(SW_REFUSAL_HEADER_BYTES), "header_bytes");
    CHECK_EQ(sw_refusal_status(SW_REFUSAL_NONE), SW_OK);
    CHECK_EQ(sw_refusal_status(SW_REFUSAL_MODE), SW_INVALID_ARGUMENT);
    CHECK_EQ(sw_refusal_status(SW_REFUSAL_CHECKSUM), SW_CORRUPT);
    CHECK_EQ(sw_refusal_status(SW_REFUSAL_STALE), SW_STALE);
    CHECK_EQ(sw_refusal_status(SW_REFUSAL_BUSY), SW_BUSY);
    /* A device's memory may hold any number. */
    for (sw_refusal refusal = SW_REFUSAL_LENGTH; refusal <= SW_REFUSAL_CAPACITY; refusal++) {
        CHECK(sw_refusal_status(refusal) != SW_OK && sw_refusal_text(refusal)[0] != '\0');
    }
}
