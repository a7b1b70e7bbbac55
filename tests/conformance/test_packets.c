/* Damaged packets are refused by the host, and by the device where the host lets them through. */
#include <string.h>

#include "abi/registry.h"
#include "tests/conformance/rig.h"

typedef struct packet {
    sw_packet content;
    size_t bytes;
} packet;

static packet good_packet(test_rig *rig) {
    packet made = {0};
    CHECK_OK(sw_slot_pack(rig->slot, rig->callable, &rig->args, &made.content, &made.bytes, &test_error));
    return made;
}

static sw_status submit(test_rig *rig, const packet *given) {
    return sw_slot_submit(rig->slot, rig->callable, &given->content, given->bytes, rig->caller, &test_error);
}

/* Submits the packet plainly and in a capture. Answers the device's verdict, if it gets to give one. */
static sw_refusal check_refused(test_rig *rig, const packet *bad, const char *cause, sw_refusal otherwise) {
    CHECK(submit(rig, bad) != SW_OK);
    CHECK_CONTAINS(test_error.message, cause);
    sw_slot_status before = rig_status(rig);
    sw_capture capture;
    CHECK_OK(sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_EQ(submit(rig, bad) == SW_OK, rig_skips_refused(rig));
    CHECK_OK(sw_capture_end(rig->caller, &capture, &test_error));
    CHECK(!rig_relays(rig, &capture));
    sw_capture_destroy(capture);
    sw_slot_status after = rig_status(rig);
    CHECK_EQ(after.admitted, before.admitted);
    CHECK_EQ(after.refused - before.refused, rig_skips_refused(rig));
    return rig_skips_refused(rig) ? after.last_refusal : otherwise;
}

static void reseal(packet *changed) {
    size_t last = changed->bytes / sizeof(uint64_t) - 1;
    changed->content.words[last] = sw_checksum(changed->content.words, last);
}

static void check_control(test_rig *rig) {
    packet good = good_packet(rig);
    reseal(&good);
    rig_fill(rig, rig->tensors[0].address, 77);
    CHECK_OK(submit(rig, &good));
    CHECK_EQ(rig_value(rig, rig->tensors[1].address), 77);
}

TEST(every_flipped_bit_is_refused) {
    test_rig *rig = rig_open();
    packet good = good_packet(rig);
    for (size_t bit = 0; bit < good.bytes * 8; bit++) {
        packet bad = good;
        bad.content.words[bit / 64] ^= 1ULL << (bit % 64);
        CHECK(submit(rig, &bad) != SW_OK);
        if (bit % 13 == 0) {
            CHECK(check_refused(rig, &bad, "refused", SW_REFUSAL_CHECKSUM) != SW_REFUSAL_NONE);
        }
    }
    check_control(rig);
    rig_close(rig);
}

TEST(every_bad_field_is_refused_by_name_even_under_a_right_checksum) {
    static const struct {
        size_t offset;
        uint32_t value;
        sw_refusal refusal;
        const char *cause;
    } cases[] = {{0, 2, SW_REFUSAL_ABI_VERSION, "abi_version"},
                 {4, 40, SW_REFUSAL_HEADER_BYTES, "header_bytes"},
                 {8, 0, SW_REFUSAL_MODE, "mode"},
                 {8, 2, SW_REFUSAL_MODE, "mode"},
                 {12, 1, SW_REFUSAL_CALLABLE_ID, "callable_id"},
                 {12, 256, SW_REFUSAL_CALLABLE_ID, "callable_id"},
                 {12, UINT32_MAX, SW_REFUSAL_CALLABLE_ID, "callable_id"},
                 {16, 0, SW_REFUSAL_GENERATION, "generation"},
                 {16, 1000, SW_REFUSAL_STALE, "stale"},
                 {24, 257, SW_REFUSAL_TENSOR_COUNT, "tensor_count"},
                 {24, 1, SW_REFUSAL_PAYLOAD_BYTES, "payload_bytes"},
                 {28, 129, SW_REFUSAL_SCALAR_COUNT, "scalar_count"},
                 {32, 1, SW_REFUSAL_HOST_COPY_TENSOR_COUNT, "host_copy_tensor_count"},
                 {36, 1, SW_REFUSAL_RESERVED0, "reserved0"},
                 {40, 0, SW_REFUSAL_PAYLOAD_BYTES, "payload_bytes"},
                 {48, 1, SW_REFUSAL_RESERVED, "reserved "},
                 {60, 1, SW_REFUSAL_RESERVED, "reserved "},
                 {64, 1000, SW_REFUSAL_SLOT_GENERATION, "slot generation"}};
    test_rig *rig = rig_open();
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        packet bad = good_packet(rig);
        memcpy((char *)&bad.content + cases[i].offset, &cases[i].value, sizeof cases[i].value);
        reseal(&bad);
        CHECK_EQ(check_refused(rig, &bad, cases[i].cause, cases[i].refusal), cases[i].refusal);
    }
    packet other_signature = good_packet(rig);
    other_signature.content.fields.header.tensor_count--;
    other_signature.content.fields.header.scalar_count++;
    reseal(&other_signature);
    CHECK_EQ(check_refused(rig, &other_signature, "tensor_count", SW_REFUSAL_TENSOR_COUNT), SW_REFUSAL_TENSOR_COUNT);
    check_control(rig);
    rig_close(rig);
}

TEST(a_short_or_long_payload_is_refused) {
    test_rig *rig = rig_open();
    packet good = good_packet(rig);
    size_t lengths[] = {
        0, sizeof(sw_ring_envelope), 63, 64, good.bytes - 8, good.bytes - 1, good.bytes + 1, good.bytes + 8};
    for (size_t i = 0; i < SW_COUNT_OF(lengths); i++) {
        packet bad = {good.content, lengths[i]};
        bool headless = bad.bytes < sizeof(sw_invocation);
        sw_refusal refusal = headless ? SW_REFUSAL_LENGTH : SW_REFUSAL_PAYLOAD_BYTES;
        CHECK_EQ(check_refused(rig, &bad, headless ? "length" : "payload_bytes", refusal), refusal);
    }
    check_control(rig);
    rig_close(rig);
}

TEST(each_replay_restores_the_slot_and_checks_the_registry) {
    test_rig *rig = rig_open_device();
    const sw_layout *layout = &rig->layout;
    char *arena = rig_block(rig, layout->arena_bytes, layout->alignment);
    sw_slot_blocks blocks = {sizeof blocks,      0,     rig_block(rig, layout->heap_bytes, layout->alignment),
                             layout->heap_bytes, arena, layout->arena_bytes};
    CHECK_OK(sw_slot_prepare_in(rig->device, layout, NULL, &blocks, &rig->slot, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    CHECK(rig_relays(rig, &capture));
    uint64_t registry = layout->regions[SW_REGION_REGISTRY].offset;
    for (uint64_t at = 0; at < registry; at += RIG_BYTES) {
        rig_fill(rig, arena + at, 0xff);
    }
    CHECK(rig_relays(rig, &capture));
    CHECK_OK(sw_slot_check(rig->slot, &test_error));

    uint64_t damage = 1;
    char *field = arena + registry + offsetof(sw_registry, entries[0].fields.needs.image_bytes);
    CHECK_OK(sw_device_copy(rig->device, SW_COPY_TO_DEVICE, field, &damage, sizeof damage, &test_error));
    CHECK_EQ(rig_relays(rig, &capture), !rig_skips_refused(rig));
    CHECK_REFUSED(sw_slot_check(rig->slot, &test_error), SW_CORRUPT, "registry");
    sw_capture_destroy(capture);
    rig_close(rig);
}
