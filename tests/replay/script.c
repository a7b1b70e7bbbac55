#include "tests/replay/script.h"

#include <string.h>

const sw_step_options recorded = {sizeof recorded, SW_STEP_RECORD};

static void *device_allocate(void *context, uint64_t bytes, uint64_t alignment) {
    fake_device *device = context;
    CHECK(bytes > 0 && alignment == 64 && device->count < MOST_LIVE);
    if (++device->calls == device->fail_at) {
        return NULL;
    }
    uintptr_t start = device->next_address;
    device->next_address += (bytes + 63) / 64 * 64;
    device->blocks[device->count].start = start;
    device->blocks[device->count++].bytes = bytes;
    device->bytes += bytes;
    device->peak_bytes = device->bytes > device->peak_bytes ? device->bytes : device->peak_bytes;
    return (void *)start; /* NOLINT(performance-no-int-to-ptr) */
}

static size_t device_block_of(const fake_device *device, const void *address, uint64_t bytes) {
    size_t i = 0;
    while (i < device->count && ((uintptr_t)address < device->blocks[i].start ||
                                 (uintptr_t)address + bytes > device->blocks[i].start + device->blocks[i].bytes)) {
        i++;
    }
    CHECK(i < device->count);
    return i;
}

static rig the_rig;

static bool holds_nothing_live(const char *start, uint64_t bytes) {
    for (size_t i = 0; i < the_rig.live_count; i++) {
        uintptr_t other = (uintptr_t)the_rig.live[i].address;
        if (other < (uintptr_t)start + bytes && (uintptr_t)start < other + the_rig.live[i].bytes) {
            return false;
        }
    }
    return true;
}

static void device_release(void *context, void *block, uint64_t bytes) {
    fake_device *device = context;
    size_t i = device_block_of(device, block, bytes);
    CHECK(device->blocks[i].bytes == bytes && holds_nothing_live(block, bytes));
    device->blocks[i] = device->blocks[--device->count];
    device->bytes -= bytes;
}

static void device_discard(void *context, void *block, uint64_t block_bytes, uint64_t offset, uint64_t bytes) {
    fake_device *device = context;
    CHECK_EQ(device->blocks[device_block_of(device, block, offset + bytes)].bytes, block_bytes);
    CHECK(holds_nothing_live((char *)block + offset, bytes));
    device->discarded_bytes += bytes;
}

rig *rig_start(uint32_t flags) {
    rig *self = memset(&the_rig, 0, sizeof the_rig);
    self->device.source = (sw_block_source){device_allocate, device_release, device_discard, &self->device};
    self->device.next_address = (uintptr_t)1 << 60;
    const sw_replay_options options = {sizeof options, flags, .blocks = &self->device.source,
                                       .origin = {"fake 1.0", "a model", NULL, 2}};
    CHECK_OK(sw_replay_create(&options, &self->replay, &test_error));
    return self;
}

void rig_finish(rig *self) {
    CHECK_EQ(sw_replay_get_stats(self->replay).held_bytes, self->device.bytes);
    sw_replay_destroy(self->replay);
    rig_free_all(self);
    CHECK_EQ(self->device.count, 0);
}

void *rig_allocate(rig *self, sw_replay_step *step, uint64_t bytes) {
    char *block = sw_replay_allocate(self->replay, step, bytes);
    if (block != NULL) {
        CHECK((uintptr_t)block % 64 == 0 && holds_nothing_live(block, bytes) && self->live_count < MOST_LIVE);
        (void)device_block_of(&self->device, block, bytes);
        self->live[self->live_count].address = block;
        self->live[self->live_count++].bytes = bytes;
    }
    return block;
}

void rig_free(rig *self, void *block) {
    size_t i = 0;
    while (self->live[i].address != block) {
        i++;
    }
    memmove(&self->live[i], &self->live[i + 1], (--self->live_count - i) * sizeof self->live[0]);
    CHECK(sw_replay_free(self->replay, block));
}

void rig_free_all(rig *self) {
    while (self->live_count > 0) {
        rig_free(self, self->live[self->live_count - 1].address);
    }
}

script random_script(sw_random *random, uint32_t count, uint32_t outputs) {
    static const uint64_t sizes[] = {40, 4 * KIB, 48 * KIB, 48 * KIB, 100 * KIB + 8, 192 * KIB, 400 * KIB};
    script made = {count};
    for (uint32_t i = 0; i < count; i++) {
        made.requests[i].bytes = sizes[sw_random_below(random, sizeof sizes / sizeof sizes[0])];
        made.requests[i].life = 1 + sw_random_below(random, sw_random_below(random, 8) == 0 ? 30 : 4);
    }
    for (uint32_t i = 0; i < outputs; i++) {
        made.requests[i == 0 ? count - 1 : sw_random_below(random, count)].life = 0;
    }
    return made;
}

void script_insert(script *self, uint32_t at, uint64_t bytes) {
    CHECK(self->count < MOST_REQUESTS);
    for (uint32_t i = 0; i < at; i++) {
        self->requests[i].life += i + self->requests[i].life > at;
    }
    memmove(&self->requests[at + 1], &self->requests[at], (self->count++ - at) * sizeof self->requests[0]);
    self->requests[at] = (struct request){bytes, 1};
}

sw_status play(rig *self, const script *steps, const sw_step_options *options) {
    sw_replay_step *step;
    CHECK_OK(sw_replay_begin(self->replay, options, &step, &test_error));
    void *blocks[MOST_REQUESTS] = {0};
    bool refused = false;
    for (uint32_t now = 0; now <= steps->count; now++) {
        for (uint32_t i = 0; i < now; i++) {
            uint32_t life = steps->requests[i].life;
            if (blocks[i] != NULL && life > 0 && (i + life == now || now == steps->count)) {
                rig_free(self, blocks[i]);
                blocks[i] = NULL;
            }
        }
        if (now < steps->count && steps->requests[now].bytes > 0 && !refused) {
            blocks[now] = rig_allocate(self, step, steps->requests[now].bytes);
            refused = blocks[now] == NULL;
        }
    }
    return sw_replay_end(step, &test_error);
}
