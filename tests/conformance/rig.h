/* A device, a caller's stream and a slot, with kernels that only queue copies and so work on any device:
 *     copy(in, out)         pick(in, out, i32 offset): fills `out` from that offset of `in` */
#ifndef SW_TESTS_CONFORMANCE_RIG_H
#define SW_TESTS_CONFORMANCE_RIG_H

#include "base/error.h"
#include "tests/conformance/devices.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { RIG_BYTES = 256, RIG_MOST_BLOCKS = 16 };

/* Copies x to y, RIG_BYTES, by way of two temps and a Definition. */
extern const char rig_relay[];

typedef struct test_rig {
    test_allocator host;
    sw_device *device;
    sw_witness_options witness;
    sw_stream caller;
    sw_plan *plan; /* rig_relay */
    sw_layout layout;
    sw_tensor tensors[2]; /* x, full of 1, and y, full of 0 */
    sw_launch_args args;
    sw_slot *slot;
    sw_callable callable;
    void *blocks[RIG_MOST_BLOCKS];
    size_t block_count;
    bool may_keep_blocks; /* the device has refused to free some, which go when it does */
} test_rig;

/* One rig at a time; it is static, so that it outlives a failed check. The first has no slot, the second has the relay
 * registered in one. */
test_rig *rig_open_device(void);
test_rig *rig_open(void);
/* Checks that nothing is left on the device or the host. */
void rig_close(test_rig *rig);
/* Closes the slot, giving a driver time to let go of destroyed captures. */
void rig_close_slot(test_rig *rig);

/* Device memory that lives until the rig closes. */
void *rig_block(test_rig *rig, uint64_t bytes, uint64_t alignment);
/* These two work on RIG_BYTES, after waiting for the caller's stream. The second answers -1 unless all bytes agree. */
void rig_fill(test_rig *rig, void *address, int value);
int rig_value(test_rig *rig, const void *address);

sw_status rig_launch(test_rig *rig);
sw_capture rig_capture(test_rig *rig, sw_callable callable, const sw_launch_args *args);
/* Whether `capture`, or without one a launch, carries a fresh value from x to y. */
bool rig_relays(test_rig *rig, const sw_capture *capture);
/* After waiting for the caller's stream. */
sw_slot_status rig_status(test_rig *rig);
bool rig_skips_refused(const test_rig *rig);

#endif
