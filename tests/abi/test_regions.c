#include <string.h>

#include "abi/image.h"
#include "slotwise/regions.h"
#include "tests/support/check.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"

typedef struct written {
    _Alignas(16) uint8_t image[8192];
    _Alignas(16) uint8_t frames[1024];
    sw_sizes sizes;
} written;

static written good;
static written bad;
static sw_regions regions;

static void write_good(void) {
    sw_graph *graph;
    sw_plan *plan;
    CHECK_OK(test_random_graph(2, 30, false, NULL, &graph));
    CHECK_OK(sw_plan_create(graph, &(sw_plan_options){sizeof(sw_plan_options), .effort = SW_EFFORT_FAST}, &plan,
                            &test_error));
    CHECK_OK(sw_plan_sizes(plan, &good.sizes));
    CHECK(good.sizes.definition_bytes > 0);
    memset(good.image, 0xa5, sizeof good.image);
    memset(good.frames, 0xa5, sizeof good.frames);
    CHECK_REFUSED(sw_plan_write_regions(plan, good.image, good.sizes.image_bytes - 1, good.frames, sizeof good.frames,
                                        &test_error),
                  SW_CAPACITY_EXCEEDED, "image");
    CHECK_REFUSED(sw_plan_write_regions(plan, good.image, sizeof good.image, good.frames,
                                        good.sizes.definition_bytes - 1, &test_error),
                  SW_CAPACITY_EXCEEDED, "definition");
    CHECK_EQ(good.image[0], 0xa5);
    CHECK_OK(sw_plan_write_regions(plan, good.image, sizeof good.image, good.frames, sizeof good.frames, &test_error));
    sw_plan_release(plan);
    sw_graph_release(graph);
}

static sw_status opens(const written *blocks) {
    return sw_regions_open(blocks->image, blocks->sizes.image_bytes, blocks->frames, blocks->sizes.definition_bytes,
                           &regions, &test_error);
}

TEST(the_regions_take_exactly_the_queried_bytes) {
    write_good();
    CHECK_OK(opens(&good));
    CHECK(good.image[good.sizes.image_bytes] == 0xa5 && good.frames[good.sizes.definition_bytes] == 0xa5);
    bad = good;
    bad.sizes.definition_bytes--;
    CHECK_REFUSED(opens(&bad), SW_CORRUPT, "definition: the frames need");
    bad.sizes.image_bytes--;
    CHECK_REFUSED(opens(&bad), SW_CORRUPT, "image: it needs");
}

TEST(each_broken_frame_is_refused) {
    write_good();
    sw_frame_header *frame = (void *)bad.frames;
    const sw_image_header *header = (void *)bad.image;
    const struct {
        uint32_t body_bytes;
        const char *cause;
    } sizes[] = {
        {8, "shorter than"}, {16, "tables run past"}, {sizeof bad.frames, "runs past"}, {UINT32_MAX, "runs past"}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        bad = good;
        frame->body_bytes = sizes[i].body_bytes;
        CHECK_REFUSED(opens(&bad), SW_CORRUPT, sizes[i].cause);
    }
    bad = good;
    frame->key++;
    CHECK_REFUSED(opens(&bad), SW_CORRUPT, "key");
    frame->magic++;
    CHECK_REFUSED(opens(&bad), SW_CORRUPT, "frame at offset 0: its magic");
    const uint64_t offsets[] = {8, good.sizes.definition_bytes, UINT64_MAX - 15};
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
        bad = good;
        for (uint32_t call = 1; call < header->call_count; call++) {
            ((sw_call_record *)(void *)(bad.image + header->calls))[call].frame = offsets[i];
        }
        CHECK_REFUSED(opens(&bad), SW_CORRUPT, i == 0 ? "not aligned to 16" : "outside the region");
    }
    CHECK_OK(opens(&good));
}

static bool lies_within(const void *data, uint64_t bytes, const uint8_t *block, uint64_t block_bytes) {
    return (uintptr_t)data >= (uintptr_t)block && bytes <= block_bytes &&
           (uintptr_t)data - (uintptr_t)block <= block_bytes - bytes;
}

static void check_everything_is_in_bounds(void) {
    for (uint32_t position = 0; position < regions.task_count; position++) {
        sw_region_task task;
        sw_regions_task(&regions, position, &task);
        CHECK(task.kernel < regions.kernel_count && task.id < regions.task_count);
        for (uint32_t i = 0; i < task.arg_count; i++) {
            sw_region_arg arg;
            sw_regions_arg(&regions, &task, i, &arg);
            if (sw_arg_is_buffer(arg.kind)) {
                CHECK(arg.index == SW_NONE ? arg.bytes == 0 || arg.offset + arg.bytes <= regions.heap_bytes
                                           : arg.index < regions.external_count);
            } else if (arg.kind != SW_ARG_SCALAR) {
                CHECK(lies_within(arg.data, arg.bytes, bad.image, bad.sizes.image_bytes) ||
                      lies_within(arg.data, arg.bytes, bad.frames, bad.sizes.definition_bytes));
            }
        }
    }
}

TEST(an_altered_image_is_refused_or_still_reads_within_bounds) {
    write_good();
    uint32_t refused = 0;
    for (size_t at = 0; at < 2 * good.sizes.image_bytes; at++) {
        bad = good;
        bad.image[at / 2] ^= at % 2 == 0 ? 0x01 : 0x88;
        if (opens(&bad) == SW_OK) {
            check_everything_is_in_bounds();
        } else {
            refused++;
        }
    }
    CHECK(refused > good.sizes.image_bytes);
}
