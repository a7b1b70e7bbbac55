/* Which of the caller's buffers may share bytes, or a bound name. */
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "slotwise/limits.h"
#include "tests/conformance/rig.h"

enum { MEMORY_BYTES = 1 << 16 };

static test_rig *rig;
static char *memory;

static sw_status do_nothing(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)call, (void)error;
    return SW_OK;
}

static void renew_slot(void) {
    rig_close_slot(rig);
    CHECK_OK(sw_slot_prepare(rig->device, &rig->layout, NULL, &rig->slot, &test_error));
}

static void open_rig(void) {
    rig = rig_open_device();
    memory = rig_block(rig, MEMORY_BYTES, RIG_BYTES);
    sw_sizes roomy;
    CHECK_OK(sw_plan_sizes(rig->plan, &roomy));
    roomy.image_bytes += 4096;
    CHECK_OK(sw_layout_aggregate(&roomy, 1, &rig->layout, &test_error));
    renew_slot();
}

static void bind(const char *name, uint64_t offset, uint64_t bytes) {
    CHECK_OK(sw_slot_bind(rig->slot, name, memory + offset, bytes, &test_error));
}

/* It becomes the rig's callable. */
static sw_status add(const char *sketch) {
    sw_plan *plan = test_plan(sketch);
    sw_status status = sw_slot_register_callback(rig->slot, plan, do_nothing, NULL, &rig->callable, &test_error);
    sw_plan_release(plan);
    return status;
}

/* The unbound buffers lie at those offsets, and are said to reach the end of the memory. */
static sw_status launch_at(uint32_t count, const uint64_t *offsets) {
    sw_tensor tensors[SW_MAX_PAYLOAD_VALUES];
    for (uint32_t i = 0; i < count; i++) {
        tensors[i] = (sw_tensor){NULL, memory + offsets[i], MEMORY_BYTES - offsets[i]};
    }
    sw_launch_args args = {sizeof args, count, tensors};
    return sw_slot_launch(rig->slot, rig->callable, &args, rig->caller, &test_error);
}

#define LAUNCH(...) launch_at(sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), (uint64_t[]){__VA_ARGS__})
#define CHECK_CLASH(call, cause) CHECK_REFUSED(call, SW_INVALID_ARGUMENT, cause)

TEST(one_shared_byte_is_refused_however_the_two_get_their_addresses) {
    static const char step[] = "x:input 64; y:output 64; t kernel copy in x out y";
    enum { X = 64, X_BOUND = 1, Y_BOUND = 2 };
    open_rig();
    sw_plan *plan = test_plan(step);
    const uint64_t places[] = {0, 1, X, 2 * X - 1, 2 * X};
    for (size_t i = 0; i < SW_COUNT_OF(places); i++) {
        uint64_t y = places[i];
        sw_status expected = y == 0 || y == 2 * X ? SW_OK : SW_INVALID_ARGUMENT;
        const char *cause = expected == SW_OK ? "" : "overlap, and \"y\" is written";
        for (int bound = 0; bound <= (X_BOUND | Y_BOUND); bound++) {
            renew_slot();
            bind(bound & X_BOUND ? "x" : "spare1", bound & X_BOUND ? X : 4096, 1024);
            bind(bound & Y_BOUND ? "y" : "spare2", bound & Y_BOUND ? y : 4096, 1024);
            if (bound == (X_BOUND | Y_BOUND)) {
                CHECK_REFUSED(add(step), expected, cause);
            } else {
                CHECK_OK(add(step));
                CHECK_REFUSED(bound == 0 ? LAUNCH(X, y) : LAUNCH(bound == X_BOUND ? y : X), expected, cause);
                CHECK_EQ(rig_status(rig).admitted, expected == SW_OK);
            }
            CHECK(expected == SW_OK || strstr(test_error.message, "\"x\"") != NULL);
        }
        sw_tensor tensors[] = {{"x", memory + X, 1024}, {"y", memory + y, 1024}};
        CHECK_REFUSED(
            sw_program_run(rig->device, plan, &(sw_launch_args){sizeof(sw_launch_args), 2, tensors}, &test_error),
            expected, cause);
    }
    sw_plan_release(plan);
    rig_close(rig);
}

TEST(what_counts_is_whether_a_task_writes_the_buffer) {
    static const struct {
        const char *sketch;
        bool refused;
    } cases[] = {{"a:input 8; b:weight 8; t in a in b", false},
                 {"a:state 8; b:folded 8; t in a in b", false},
                 {"a:input 8; b:output 0; t in a out b", false},
                 {"a:input 0; b:output 8; t in a out b", false},
                 {"a:input 8; b:input 8; h 8; t in a out h=0; u in h in b", false},
                 {"a:input 8; b:state 8; t in a inout b", true},
                 {"a:input 8; b:input 8; t in a inout b", true},
                 {"a:input 8; b:output 8; t in a out b^0", true},
                 {"a:output 8; b:output 8; t out a out b", true},
                 {"a:input 8; b:state 8; def f p q; t in p out q; top; c call f in a out b", true}};
    open_rig();
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        CHECK_OK(add(cases[i].sketch));
        CHECK_REFUSED(LAUNCH(0, 0), cases[i].refused ? SW_INVALID_ARGUMENT : SW_OK, cases[i].refused ? "overlap" : "");
        CHECK_OK(LAUNCH(0, 8));
    }
    rig_close(rig);
}

TEST(a_bound_name_is_not_a_constant_of_one_graph_and_an_output_of_another) {
    static const char *const kinds[] = {"w:weight 8; t in w",   "w:folded 8; t in w", "w:output 8; t out w",
                                        "w:input 8; t inout w", "w:input 8; t in w",  "w:state 8; t inout w"};
    enum { CONSTANTS = 2, OVERWRITERS = 4 };
    open_rig();
    for (size_t first = 0; first < SW_COUNT_OF(kinds); first++) {
        for (size_t second = 0; second < SW_COUNT_OF(kinds); second++) {
            renew_slot();
            bind("w", 0, 8);
            sw_callable earlier[2];
            for (int i = 0; i < 2; i++) {
                CHECK_OK(add(kinds[first]));
                earlier[i] = rig->callable;
            }
            bool clash = first < OVERWRITERS && second < OVERWRITERS && (first < CONSTANTS) != (second < CONSTANTS);
            for (int i = 0; clash && i < 2; i++) {
                CHECK_CLASH(add(kinds[second]), "bound buffer \"w\" is ");
                CHECK_OK(sw_slot_unregister(rig->slot, earlier[i], &test_error));
            }
            CHECK_OK(add(kinds[second]));
        }
    }
    rig_close(rig);
}

TEST(an_output_may_become_another_graphs_input_and_nothing_else) {
    open_rig();
    bind("y", 0, 8);
    bind("next", 0, 8);
    bind("w", 4, 8);
    bind("v", 64, 8);
    bind("feed", 128, 8);
    CHECK_OK(add("graph producer; y:output 8; t out y"));
    CHECK_OK(add("next:input 8; feed:input 8; v:weight 8; t in next in feed in v"));
    CHECK_CLASH(add("w:weight 8; t in w"), "\"w\" overlaps bound buffer \"y\" of graph \"producer\"");
    CHECK_OK(add("x:input 4; z:output 4; t in x out z"));
    CHECK_OK(LAUNCH(0, 128));
    CHECK_CLASH(LAUNCH(0, 64), "\"z\" overlaps bound buffer \"v\"");
    CHECK_CLASH(LAUNCH(128, 0), "\"z\" overlaps bound buffer \"y\"");
    CHECK_CLASH(LAUNCH(0, 8), "\"w\", which no registered graph uses");
    CHECK_OK(add("u:weight 4; t in u"));
    CHECK_OK(LAUNCH(64));
    CHECK_CLASH(LAUNCH(0), "\"u\" overlaps bound buffer \"y\"");
    rig_close(rig);
}

TEST(a_later_binding_is_kept_from_launches_and_kept_packets) {
    open_rig();
    CHECK_OK(add("y:output 8; t out y"));
    sw_callable writer = rig->callable;
    char packet[SW_MAX_PACKET_BYTES];
    size_t bytes;
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){"y", memory, 8}};
    CHECK_OK(sw_slot_pack(rig->slot, writer, &args, packet, &bytes, &test_error));
    bind("y", 0, 8);
    CHECK_OK(sw_slot_submit(rig->slot, writer, packet, bytes, rig->caller, &test_error));
    CHECK_OK(add("y:weight 8; t in y"));
    CHECK_CLASH(sw_slot_submit(rig->slot, writer, packet, bytes, rig->caller, &test_error), "is an output here");
    CHECK_OK(sw_slot_unregister(rig->slot, rig->callable, &test_error));
    CHECK_OK(sw_slot_submit(rig->slot, writer, packet, bytes, rig->caller, &test_error));
    bind("w", 7, 8);
    CHECK_CLASH(sw_slot_submit(rig->slot, writer, packet, bytes, rig->caller, &test_error), "\"w\"");
    CHECK_CLASH(sw_slot_pack(rig->slot, writer, &args, packet, &bytes, &test_error), "\"w\"");
    rig_close(rig);
}

TEST(a_buffer_that_has_moved_is_still_kept_out_of_the_slot) {
    enum { HEAP_AT = 4096, ARENA_AT = 8192 };
    open_rig();
    rig_close_slot(rig);
    const sw_layout *layout = &rig->layout;
    char *base = memory + -(uintptr_t)memory % layout->alignment;
    sw_slot_blocks blocks = {sizeof blocks,      0, base + HEAP_AT, layout->heap_bytes, base + ARENA_AT,
                             layout->arena_bytes};
    CHECK_OK(sw_slot_prepare_in(rig->device, layout, NULL, &blocks, &rig->slot, &test_error));
    CHECK_OK(add("x:input 8; t in x"));
    const uint64_t extents[][2] = {{HEAP_AT, layout->heap_bytes}, {ARENA_AT, layout->arena_bytes}};
    for (size_t i = 0; i < SW_COUNT_OF(extents); i++) {
        uint64_t start = (uint64_t)(base - memory) + extents[i][0];
        CHECK_OK(LAUNCH(start - 8));
        CHECK_CLASH(LAUNCH(start - 7), "overlaps the slot's");
        CHECK_OK(LAUNCH(start + extents[i][1]));
        CHECK_CLASH(LAUNCH(start + extents[i][1] - 1), "overlaps the slot's");
    }
    rig_close(rig);
}

enum { MOST_RANDOM = 300 };

typedef struct random_buffer {
    uint64_t offset;
    uint64_t bytes;
    bool written;
} random_buffer;

static bool any_clash(const random_buffer *buffers, uint32_t count) {
    for (const random_buffer *a = buffers; a < buffers + count; a++) {
        for (const random_buffer *b = buffers; b < a; b++) {
            if ((a->written || b->written) && a->bytes > 0 && b->bytes > 0 && a->offset < b->offset + b->bytes &&
                b->offset < a->offset + a->bytes) {
                return true;
            }
        }
    }
    return false;
}

/* Moves the last buffer to a random free place. */
static void place_last(sw_random *random, random_buffer *buffers, uint32_t count) {
    do {
        buffers[count - 1].offset = sw_random_below(random, count * 64);
    } while (any_clash(buffers, count));
}

TEST(random_placings_are_judged_as_by_comparing_every_pair) {
    open_rig();
    sw_random random = {1};
    uint32_t verdicts[2] = {0};
    for (int round = 0; round < 60; round++) {
        renew_slot();
        uint32_t bound = sw_random_below(&random, round % 10 == 0 ? 200 : 20);
        uint32_t count = bound + 1 + sw_random_below(&random, round % 10 == 5 ? 100 : 8);
        random_buffer buffers[MOST_RANDOM];
        static char sketch[MOST_RANDOM * 32];
        size_t length = 0;
        for (uint32_t i = 0; i < count; i++) {
            buffers[i] = (random_buffer){0, sw_random_below(&random, 24), sw_random_below(&random, 3) == 0};
            place_last(&random, buffers, i + 1);
            char name[16];
            (void)snprintf(name, sizeof name, "b%u", i);
            length += (size_t)snprintf(sketch + length, sizeof sketch - length, "%s:%s %" PRIu64 ";", name,
                                       buffers[i].written ? "output" : "input", buffers[i].bytes);
            if (i < bound) {
                bind(name, buffers[i].offset, buffers[i].bytes + sw_random_below(&random, 64));
            }
        }
        CHECK_OK(add(sketch));
        for (int turn = 0; turn < 100; turn++) {
            random_buffer *moved = &buffers[bound + sw_random_below(&random, count - bound)];
            uint64_t former = moved->offset;
            moved->offset = sw_random_below(&random, count * 64);
            uint64_t offsets[MOST_RANDOM];
            for (uint32_t i = bound; i < count; i++) {
                offsets[i - bound] = buffers[i].offset;
            }
            bool clash = any_clash(buffers, count);
            CHECK_EQ(launch_at(count - bound, offsets), clash ? SW_INVALID_ARGUMENT : SW_OK);
            moved->offset = clash ? former : moved->offset;
            verdicts[clash]++;
        }
    }
    CHECK(verdicts[0] > 500 && verdicts[1] > 500);
    rig_close(rig);
}
