/* Reading a graph as it was declared, during building and after. */
#include "tests/support/check.h"
#include "tests/support/sketch.h"

TEST(a_task_is_found_in_its_own_body_alone) {
    sw_builder *builder;
    uint32_t layer;
    sw_task task = {sizeof task, .name = "first", .kernel = "k"};
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_add_definition(builder, "layer", &layer, &test_error));
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    task.name = "both";
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    CHECK_OK(sw_builder_add_task(builder, layer, &task, &test_error));
    CHECK_EQ(sw_builder_find_task(builder, SW_TOP_LEVEL, "both"), 1);
    CHECK_EQ(sw_builder_find_task(builder, layer, "both"), 0);
    CHECK_EQ(sw_builder_find_task(builder, layer, "first"), SW_NONE);
    CHECK_EQ(sw_builder_find_task(builder, layer + 1, "both"), SW_NONE);
    sw_builder_destroy(builder);
}

TEST(a_body_keeps_its_calls_and_its_own_indices_while_a_reference_remains) {
    sw_graph *graph;
    CHECK_OK(test_sketch("def layer a; t 64; up in a out t; top; x:input 8; l0 call layer in x", &graph));
    sw_graph_retain(graph);
    sw_graph_release(graph);
    const sw_body *top = sw_graph_body(graph, SW_TOP_LEVEL);
    const sw_body *layer = sw_graph_body(graph, 1);
    CHECK_TEXT(sw_body_task(top, 0)->call, "layer");
    CHECK_EQ(sw_body_buffer(layer, 0)->kind, SW_BUFFER_PARAMETER);
    CHECK_TEXT(sw_body_buffer(layer, sw_body_task(layer, 0)->args[1].index)->name, "t");
    CHECK(sw_body_buffer(top, 1) == NULL && sw_body_task(layer, 1) == NULL);
    sw_graph_release(graph);
}
