/* The input is a choice byte, a length, and a mask over a valid packet, which goes to a real slot on the simulator. */
#include <stdatomic.h>
#include <string.h>

#include "abi/packet.h"
#include "base/checked.h"
#include "slotwise/slotwise.h"
#include "tests/fuzz/targets.h"
#include "tests/support/check.h"
#include "tests/support/sketch.h"

enum { FIX_CHECKSUM = 1, KEEP_LENGTH = 2, CAPTURE = 4, PREFIX_BYTES = 3 };

static struct {
    sw_slot *slot;
    sw_stream caller;
    sw_callable callable;
    sw_packet valid;
    size_t valid_bytes;
    atomic_size_t runs;
} rig;

static sw_status count_run(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)call, (void)error;
    rig.runs++;
    return SW_OK;
}

static void set_up(void) {
    static char memory[2][64];
    const sw_tensor tensors[] = {{"x", memory[0], 64}, {"y", memory[1], 64}};
    const sw_launch_args args = {sizeof args, 2, tensors};
    sw_device *device;
    sw_plan *plan;
    sw_sizes sizes;
    sw_layout layout;
    FUZZ_REQUIRE(test_sketch_plan("x:input 64; y:output 64; t in x out y", NULL, &plan) == SW_OK);
    FUZZ_REQUIRE(sw_plan_sizes(plan, &sizes) == SW_OK && sw_layout_aggregate(&sizes, 1, &layout, NULL) == SW_OK);
    FUZZ_REQUIRE(sw_sim_create(NULL, &device, NULL) == SW_OK);
    FUZZ_REQUIRE(sw_stream_create(device, SW_STREAM_CALLER, &rig.caller, NULL) == SW_OK);
    FUZZ_REQUIRE(sw_slot_prepare(device, &layout, NULL, &rig.slot, NULL) == SW_OK);
    FUZZ_REQUIRE(sw_slot_register_callback(rig.slot, plan, count_run, NULL, &rig.callable, NULL) == SW_OK);
    FUZZ_REQUIRE(sw_slot_pack(rig.slot, rig.callable, &args, &rig.valid, &rig.valid_bytes, NULL) == SW_OK);
    sw_plan_release(plan);
}

/* In a capture it is the device that refuses, on replay. */
static bool runs(const void *packet, size_t bytes, bool captured) {
    size_t before = rig.runs;
    sw_capture capture = {0};
    FUZZ_REQUIRE(!captured || sw_capture_begin(rig.caller, SW_CAPTURE_GLOBAL, NULL) == SW_OK);
    sw_status status = sw_slot_submit(rig.slot, rig.callable, packet, bytes, rig.caller, &test_error);
    FUZZ_REQUIRE(!captured || (sw_capture_end(rig.caller, &capture, NULL) == SW_OK &&
                               sw_capture_replay(capture, rig.caller, NULL) == SW_OK));
    FUZZ_REQUIRE(sw_stream_synchronize(rig.caller, NULL) == SW_OK);
    sw_capture_destroy(capture);
    bool clean = sw_slot_check(rig.slot, &test_error) == SW_OK && status == SW_OK;
    FUZZ_REQUIRE(rig.runs == before + clean);
    return clean;
}

static void check_conversions(const uint8_t *data, size_t bytes) {
    sw_invocation header;
    sw_ring_envelope envelope;
    if (sw_invocation_read_envelope(data, bytes, &header, &test_error) == SW_OK) {
        FUZZ_REQUIRE(bytes >= sizeof envelope && header.payload_bytes == bytes - sizeof envelope);
    }
    if (sw_invocation_from_ring(data, SW_MIN(bytes, sizeof envelope), &header, &test_error) == SW_OK) {
        FUZZ_REQUIRE(sw_invocation_to_ring(&header, sizeof header, &envelope, &test_error) == SW_OK);
        FUZZ_REQUIRE(memcmp(&envelope, data, sizeof envelope) == 0);
    }
    FUZZ_REQUIRE(sw_invocation_read(data, bytes, &header, &test_error) != SW_OK ||
                 header.payload_bytes == bytes - sizeof header);
}

bool fuzz_packet(const uint8_t *data, size_t bytes) {
    static uint64_t words[2 * sizeof(sw_packet) / sizeof(uint64_t)];
    check_conversions(data, bytes);
    if (bytes < PREFIX_BYTES) {
        return false;
    }
    if (rig.slot == NULL) {
        set_up();
    }
    size_t length = (data[0] & KEEP_LENGTH) != 0 ? rig.valid_bytes : (size_t)(data[1] | data[2] << 8) % sizeof words;
    memset(words, 0, sizeof words);
    memcpy(words, &rig.valid, rig.valid_bytes);
    for (size_t at = 0; at < SW_MIN(length, bytes - PREFIX_BYTES); at++) {
        ((uint8_t *)words)[at] ^= data[PREFIX_BYTES + at];
    }
    if ((data[0] & FIX_CHECKSUM) != 0 && length >= sizeof *words) {
        words[length / sizeof *words - 1] = sw_checksum(words, length / sizeof *words - 1);
    }
    bool ran = runs(words, length, (data[0] & CAPTURE) != 0);
    /* Only the payload's values are the caller's to choose. */
    FUZZ_REQUIRE(!ran ||
                 (length == rig.valid_bytes && memcmp(words, &rig.valid, offsetof(sw_packet, fields.values)) == 0));
    return ran;
}
