/* Scripts of requests and frees, and a device on which to check them. */
#ifndef SW_TESTS_REPLAY_SCRIPT_H
#define SW_TESTS_REPLAY_SCRIPT_H

#include "base/random.h"
#include "slotwise/replay.h"
#include "tests/support/check.h"

enum { KIB = 1024, MOST_REQUESTS = 600, MOST_LIVE = 4096 };

/* Hands out addresses that no memory backs, so the replay crashes if it touches a block. */
typedef struct fake_device {
    sw_block_source source;
    uintptr_t next_address;
    uint64_t bytes;
    uint64_t peak_bytes;
    uint64_t discarded_bytes;
    size_t calls;
    size_t fail_at; /* the call to fail, from 1; 0 for none */
    size_t count;
    struct {
        uintptr_t start;
        uint64_t bytes;
    } blocks[MOST_LIVE];
} fake_device;

/* A replay on a fake device, and every block that it has served and that is live. */
typedef struct rig {
    fake_device device;
    sw_replay *replay;
    size_t live_count;
    struct {
        char *address;
        uint64_t bytes;
    } live[MOST_LIVE];
} rig;

/* There is one rig, which each call starts again. */
rig *rig_start(uint32_t flags);
/* Frees what is live, destroys the replay, and checks that the device has everything back. */
void rig_finish(rig *self);
/* Checks that the block is aligned, lies in the device's memory and overlaps no live one. */
void *rig_allocate(rig *self, sw_replay_step *step, uint64_t bytes);
void rig_free(rig *self, void *block);
void rig_free_all(rig *self);

/* A request is freed just before the request that is `life` after it, or at the end. With a life of 0 it is an output.
 * One of 0 bytes is left out. */
typedef struct script {
    uint32_t count;
    struct request {
        uint64_t bytes;
        uint32_t life;
    } requests[MOST_REQUESTS];
} script;

/* Like a network's: few sizes, mostly short lives, and `outputs` outputs of which one is last. */
script random_script(sw_random *random, uint32_t count, uint32_t outputs);
/* Adds a request that is freed at once. The other lives keep their ends. */
void script_insert(script *self, uint32_t at, uint64_t bytes);

/* Leaves the outputs live, as the last of the rig's blocks. Stops at a refusal, and answers as sw_replay_end does. */
sw_status play(rig *self, const script *steps, const sw_step_options *options);

extern const sw_step_options recorded;

#endif
