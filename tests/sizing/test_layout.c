#include <string.h>

#include "base/error.h"
#include "slotwise/layout.h"
#include "tests/support/check.h"

#define HALF (1ULL << 63)

static sw_sizes sizes(uint64_t heap, uint64_t image, uint64_t definition, uint64_t scheduler) {
    return (sw_sizes){SW_LAYOUT_VERSION, 0, heap, image, definition, scheduler};
}

static sw_layout worked_example(void) {
    sw_layout layout;
    CHECK_OK(sw_layout_aggregate((sw_sizes[]){sizes(4096, 8192, 512, 0), sizes(8192, 4096, 0, 2048)}, 2, &layout,
                                 &test_error));
    return layout;
}

TEST(each_region_takes_its_maximum) {
    sw_layout layout = worked_example();
    const sw_region expected[] = {{0, 8192}, {8192, 512}, {9216, 2048}, {11264, SW_REGISTRY_BYTES}};
    CHECK(memcmp(layout.regions, expected, sizeof expected) == 0);
    CHECK_EQ(layout.heap_bytes, 8192);
    CHECK_EQ(layout.arena_bytes, 11264 + SW_REGISTRY_BYTES);
    CHECK_EQ(layout.total_bytes, 8192 + 11264 + SW_REGISTRY_BYTES);
    CHECK_EQ(layout.alignment, 1024);
}

TEST(an_empty_region_is_left_out) {
    sw_layout layout;
    CHECK_OK(sw_layout_aggregate((sw_sizes[]){sizes(0, 100, 0, 8)}, 1, &layout, &test_error));
    CHECK_EQ(layout.regions[SW_REGION_DEFINITION].offset, 0);
    CHECK_EQ(layout.regions[SW_REGION_SCHEDULER].offset, 1024);
}

TEST(an_exact_fit_is_admitted_and_one_byte_more_is_not) {
    sw_layout layout = worked_example();
    const char *const names[] = {"heap", "image", "definition", "scheduler"};
    for (int more = 0; more < 4; more++) {
        sw_sizes graph = sizes(8192U + (more == 0), 8192U + (more == 1), 512U + (more == 2), 2048U + (more == 3));
        CHECK_REFUSED(sw_layout_admits(&layout, &graph, &test_error), SW_CAPACITY_EXCEEDED, names[more]);
    }
    sw_sizes exact = sizes(8192, 8192, 512, 2048);
    CHECK_OK(sw_layout_admits(&layout, &exact, &test_error));
    CHECK_REFUSED(sw_layout_admits(&(sw_layout){0}, &exact, &test_error), SW_INVALID_ARGUMENT, "layout");
    CHECK_REFUSED(sw_layout_admits(&layout, &(sw_sizes){0}, &test_error), SW_INVALID_ARGUMENT, "built graph");
    exact.alignment = 2048;
    CHECK_REFUSED(sw_layout_admits(&layout, &exact, &test_error), SW_CAPACITY_EXCEEDED, "alignment");
}

TEST(every_overflow_is_refused_and_leaves_the_output_untouched) {
    const sw_sizes pairs[][2] = {
        {sizes(1, UINT64_MAX, 0, 0), sizes(1, 1, 0, 0)},        {sizes(1, UINT64_MAX - 512, 0, 0), sizes(1, 1, 0, 0)},
        {sizes(1, UINT64_MAX - 2047, 0, 0), sizes(1, 1, 0, 0)}, {sizes(1, 1, UINT64_MAX, 0), sizes(1, 1, 0, 0)},
        {sizes(1, 1, 0, UINT64_MAX), sizes(1, 1, 0, 0)},        {sizes(HALF - 1, 1, 0, 0), sizes(1, HALF + 1, 0, 0)}};
    sw_layout layout = {.heap_bytes = 7};
    for (size_t i = 0; i < SW_COUNT_OF(pairs); i++) {
        CHECK_REFUSED(sw_layout_aggregate(pairs[i], 2, &layout, &test_error), SW_CAPACITY_EXCEEDED, "overflow");
        CHECK(layout.heap_bytes == 7 && layout.arena_bytes == 0);
    }
    CHECK_OK(sw_layout_aggregate((sw_sizes[]){sizes(UINT64_MAX - 1024 - SW_REGISTRY_BYTES, 1, 0, 0)}, 1, &layout,
                                 &test_error));
    CHECK_EQ(layout.total_bytes, UINT64_MAX);
    CHECK_REFUSED(sw_layout_aggregate(pairs[0], 0, &layout, &test_error), SW_INVALID_ARGUMENT, "at least one");
    CHECK_REFUSED(sw_layout_aggregate(NULL, 1, &layout, &test_error), SW_INVALID_ARGUMENT, "at least one");
}

TEST(incompatible_graphs_are_refused_by_field) {
    sw_sizes graphs[] = {sizes(1, 1, 0, 0), sizes(1, 1, 0, 0), sizes(1, 1, 0, 0)};
    sw_layout layout;
    memcpy(graphs[1].arch, "sm_90", sizeof "sm_90");
    CHECK_OK(sw_layout_aggregate(graphs, 3, &layout, &test_error));
    CHECK_TEXT(layout.arch, "sm_90");
    memcpy(graphs[2].arch, "sm_80", sizeof "sm_80");
    CHECK_REFUSED(sw_layout_aggregate(graphs, 3, &layout, &test_error), SW_INCOMPATIBLE, "graph 2: arch is \"sm_80\"");
    CHECK_REFUSED(sw_layout_admits(&layout, &graphs[2], &test_error), SW_INCOMPATIBLE, "arch");
    graphs[1].layout_version++;
    CHECK_REFUSED(sw_layout_aggregate(graphs, 2, &layout, &test_error), SW_INCOMPATIBLE, "graph 1: layout_version");
}

TEST(an_edited_layout_is_refused_by_field) {
    sw_layout layout = worked_example();
    CHECK_OK(sw_layout_validate(&layout, &test_error));
    layout.total_bytes--;
    CHECK_REFUSED(sw_layout_validate(&layout, &test_error), SW_INVALID_ARGUMENT, "total_bytes");
    layout.regions[SW_REGION_SCHEDULER].offset = 8704;
    CHECK_REFUSED(sw_layout_validate(&layout, &test_error), SW_INVALID_ARGUMENT, "scheduler offset");
}

TEST(configuration_alone_gives_no_sizes) {
    sw_sizes untouched = sizes(1, 2, 3, 4);
    CHECK_REFUSED(sw_sizes_from_configuration(NULL, &untouched, &test_error), SW_UNSUPPORTED, "built graph");
    CHECK_EQ(untouched.image_bytes, 2);
}

TEST(the_regions_are_named_in_the_arenas_order) {
    const char *const names[SW_REGION_COUNT] = {"image", "definition", "scheduler", "registry"};
    for (sw_region_kind kind = SW_REGION_IMAGE; kind < SW_REGION_COUNT; kind++) {
        CHECK_TEXT(sw_region_name(kind), names[kind]);
    }
    CHECK(sw_region_name(SW_REGION_COUNT) == NULL);
}
