#include <stdio.h>

#include "base/random.h"
#include "slotwise/formats.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

enum { ROWS = 60 };

static sw_source *open_rows(int count, const char *more) {
    static char text[4096];
    sw_random random = {1};
    int length = snprintf(text, sizeof text, "id,lower,upper,size,offset\n%s", more);
    for (int i = 0; i < count; i++) {
        uint32_t lower = sw_random_below(&random, 1000);
        uint32_t upper = lower + 1 + sw_random_below(&random, 400);
        length += snprintf(text + length, sizeof text - (size_t)length, "b%d,%u,%u,%u,\n", i, lower, upper,
                           1 + sw_random_below(&random, 9999));
    }
    sw_source *source = NULL;
    CHECK_OK(sw_source_open_memory(text, (size_t)length, NULL, NULL, &source, &test_error));
    return source;
}

static sw_status plans_with(sw_source *source, sw_plan_options options) {
    sw_plan *plan = NULL;
    options.struct_size = sizeof options;
    sw_status status = sw_source_make_plan(source, NULL, &options, &plan, &test_error);
    CHECK((plan != NULL) == (status == SW_OK));
    sw_plan_release(plan);
    sw_source_close(source);
    return status;
}

TEST(a_csv_gets_the_offsets_that_packing_its_rows_gives) {
    sw_source *source = open_rows(ROWS, "");
    uint64_t offsets[ROWS];
    sw_pack_result packed;
    sw_plan *plan;
    sw_sizes sizes;
    CHECK_OK(sw_pack(sw_source_lifetimes(source)->items, ROWS, NULL, offsets, &packed, &test_error));
    CHECK_OK(sw_source_make_plan(source, NULL, NULL, &plan, &test_error));
    sw_source_close(source);
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    CHECK_EQ(sizes.heap_bytes, packed.heap_bytes);
    for (size_t i = 0; i < ROWS; i++) {
        CHECK_EQ(sw_plan_get_info(plan)->placements[i].offset, offsets[i]);
    }
    sw_plan_release(plan);
}

TEST(pins_that_collide_are_refused_unless_the_plan_is_unverified) {
    const char *colliding = "p,0,2,8,0\nq,1,3,8,7\n";
    CHECK_REFUSED(plans_with(open_rows(3, colliding), (sw_plan_options){0}), SW_UNSAFE_PLAN, "\"q\"");
    CHECK_OK(plans_with(open_rows(3, colliding), (sw_plan_options){.flags = SW_PLAN_UNVERIFIED}));
    CHECK_OK(plans_with(open_rows(3, "p,0,2,8,0\nq,1,3,8,8\n"), (sw_plan_options){0}));
}

TEST(a_model_takes_its_bindings) {
    sw_source *source;
    sw_plan *plan;
    sw_bindings bindings = {sizeof bindings, 1, &(sw_dim){"batch", 3}};
    CHECK_OK(sw_source_open(SOURCE_DIR "/examples/model.onnx", NULL, &source, &test_error));
    CHECK_REFUSED(sw_source_make_plan(source, NULL, NULL, &plan, &test_error), SW_INVALID_ARGUMENT, "\"batch\"");
    CHECK_OK(sw_source_make_plan(source, &bindings, NULL, &plan, &test_error));
    CHECK_EQ(sw_graph_get_info(sw_plan_graph(plan))->output_bytes, sizeof(float[3][10]));
    sw_plan_release(plan);
    sw_source_close(source);
}

static sw_status plans_rows(const sw_allocator *allocator, void *context) {
    (void)context;
    return plans_with(open_rows(5, ""), (sw_plan_options){.allocator = allocator});
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(plans_rows, NULL);
}
