#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "slotwise/limits.h"
#include "tests/support/check.h"
#include "tests/support/sketch.h"

#define LAYER "def layer a b; t 64; up in a out t; down in t out b; top; x:input 64; y:output 64;"

static sw_status builds(const char *text) {
    sw_graph *graph = NULL;
    sw_status status = test_sketch(text, &graph);
    sw_graph_release(graph);
    return status;
}

/* Every edge, as "a>b a>c ". */
static const char *edges_of(const char *text) {
    static char listed[1024];
    sw_graph *graph;
    size_t length = 0;
    CHECK_OK(test_sketch(text, &graph));
    listed[0] = '\0';
    for (uint32_t task = 0; task < sw_graph_get_info(graph)->task_count; task++) {
        uint32_t count;
        const uint32_t *earlier = sw_graph_predecessors(graph, task, &count);
        for (uint32_t i = 0; i < count; i++) {
            length += (size_t)snprintf(listed + length, sizeof listed - length, "%s>%s ",
                                       sw_graph_task(graph, earlier[i])->name, sw_graph_task(graph, task)->name);
        }
    }
    sw_graph_release(graph);
    return listed;
}

TEST(edges_follow_each_hazard_and_nothing_else) {
    CHECK_TEXT(edges_of("h 64; w out h; r1 in h; r2 in h"), "w>r1 w>r2 ");
    CHECK_TEXT(edges_of("s:state 64; r1 in s; r2 in s; w out s"), "r1>w r2>w ");
    CHECK_TEXT(edges_of("h 64; w1 out h; w2 out h; u inout h"), "w1>w2 w2>u ");
    CHECK_TEXT(edges_of("a; b; c after a"), "a>c ");
    CHECK_TEXT(edges_of("explicit; h 64; r in h; w out h; z after r"), "r>z ");
}

TEST(only_overlapping_ranges_order_tasks) {
    CHECK_TEXT(edges_of("h 64; lo out h[0+32]; hi out h[32+32]; a in h[0+32]; b in h[31+2]"), "lo>a lo>b hi>b ");
    CHECK_TEXT(edges_of("h 64; w out h; none in h[8+0]; z 0; e1 out z; e2 in z"), "");
}

TEST(after_on_a_call_covers_all_of_its_tasks) {
    CHECK_TEXT(edges_of("def two; p; q; top; a; c call two after a; z after c; y after c/p"),
               "a>c/p a>c/q c/p>z c/q>z c/p>y ");
}

TEST(calls_expand_under_their_own_names) {
    sw_graph *graph;
    CHECK_OK(test_sketch(LAYER "h 128; l0 call layer in x out h[64+64]; l1 call layer in h[64+64] out y", &graph));
    const sw_task *down = sw_graph_task(graph, 1);
    CHECK_EQ(sw_graph_get_info(graph)->task_count, 4);
    CHECK_EQ(sw_graph_get_info(graph)->depth, 4);
    CHECK_TEXT(down->name, "l0/down");
    CHECK_EQ(down->args[0].index, sw_graph_find_buffer(graph, "l0/t"));
    CHECK_EQ(down->args[1].offset, 64);
    CHECK_EQ(down->args[1].bytes, 64);
    CHECK_EQ(sw_graph_body(graph, 0)->task_count, 2);
    CHECK(sw_graph_task(graph, 4) == NULL);
    sw_graph_release(graph);
}

TEST(each_kind_of_buffer_is_added_up_and_unused_constants_need_no_binding) {
    sw_graph *graph;
    CHECK_OK(test_sketch("x:input 1; y:output 2; w:weight 4; idle:weight 8; s:state 16; f:folded 32; g:folded 64;"
                         "t in w in f out y",
                         &graph));
    const sw_graph_info *info = sw_graph_get_info(graph);
    CHECK(info->input_bytes == 1 && info->output_bytes == 2 && info->weight_bytes == 12 && info->state_bytes == 16);
    CHECK_EQ(info->folded_bytes, 32);
    CHECK_EQ(info->external_count, 5);
    sw_graph_release(graph);
}

TEST(each_mistake_is_refused_beside_its_correction) {
    static const char *const cases[][3] = {
        {"a after b; b", "b; a after b", "\"b\", which is this or a later task"},
        {"a after a", "a", "this or a later task"},
        {"first; b after frist", "first; b after first", "unknown task \"frist\"; did you mean \"first\"?"},
        {"def d; p after q; q", "def d; q; p after q", "Definition \"d\": task \"p\""},
        {"h 64; r in h", "h:input 64; r in h", "task \"r\" reads bytes [0, 64) of temp \"h\""},
        {"h 64; r inout h", "h 64; w out h; r inout h", "nothing wrote"},
        {"h 64; w out h[0+63]; r in h", "h 64; w out h[0+64]; r in h", "nothing wrote"},
        {"h 64; w out h[1+64]", "h 64; w out h[1+63]", "runs past the end of \"h\""},
        {"h 64; w out h[18446744073709551615+2]", "h 64; w out h[64+0]", "runs past the end"},
        {"h 1; h 2", "h 1; g 2", "duplicate buffer name \"h\""},
        {"t; t", "t; u", "duplicate task name \"t\""},
        {"t in nothing", "t", "task \"t\": argument 0: unknown buffer"},
        {"h 8 %24", "h 8 %32", "not a power of two"},
        {"x:input 8 @0", "x 8 @0", "only a temp has an offset"},
        {"def d; h 8 @0", "def d; h 8", "cannot pin"},
        {"def d; x:input 8", "def d x", "holds only temps"},
        {"h 8; g 8; t out h out g^0", "h:input 8; g 8; t in h out g^0", "not an in"},
        {"def d; t call d", "def d; t", "\"d\" recursive"},
        {"def d; t call e; def e; t call d", "def d; t call e; def e; t", "recursive"},
        {"def d; top; t call d", "def d; k; top; t call d", "has no tasks"},
        {LAYER "c call leyer", LAYER, "did you mean \"layer\"?"},
        {LAYER "c call layer in x", LAYER "c call layer in x out y", "passes 1 arguments"},
        {LAYER "c call layer in x in y", LAYER "c call layer in x inout y", "writes parameter \"b\""},
        {LAYER "c call layer i32 1 out y", LAYER "c call layer in x out y", "as a buffer, but the call passes i32"},
        {LAYER "c/t 8; c call layer in x out y", LAYER "c/u 8; c call layer in x out y",
         "duplicate buffer name \"c/t\""},
        {"def d a; k in a[0+9]; top; x:input 16; c call d in x[8+8]",
         "def d a; k in a[0+8]; top; x:input 16; c call d in x[8+8]", "task \"c/k\": the range of 9 bytes"},
    };
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        CHECK_REFUSED(builds(cases[i][0]), SW_INVALID_ARGUMENT, cases[i][2]);
        CHECK_OK(builds(cases[i][1]));
    }
}

TEST(sums_of_the_callers_buffers_are_checked) {
    CHECK_REFUSED(builds("a:input 18446744073709551615; b:input 1"), SW_CAPACITY_EXCEEDED, "sum of the input");
    CHECK_OK(builds("a:input 18446744073709551614; b:input 1"));
}

static sw_status builds_nested(uint32_t levels, const char *second_call) {
    static char text[16384];
    int length = snprintf(text, sizeof text, "def d0; k;");
    for (uint32_t level = 1; level < levels; level++) {
        length += snprintf(text + length, sizeof text - (size_t)length, "def d%u; a call d%u; b %s d%u;", level,
                           level - 1, second_call, level - 1);
    }
    (void)snprintf(text + length, sizeof text - (size_t)length, "top; c call d%u", levels - 1);
    return builds(text);
}

TEST(expansion_is_refused_before_it_is_made) {
    CHECK_REFUSED(builds_nested(60, "call"), SW_LIMIT_EXCEEDED, "passes the limit");
    CHECK_OK(builds_nested(10, "call"));
    CHECK_REFUSED(builds_nested(SW_MAX_CALL_DEPTH + 1, "i32"), SW_LIMIT_EXCEEDED, "nested calls");
    CHECK_OK(builds_nested(SW_MAX_CALL_DEPTH, "i32"));
}

TEST(a_builder_that_has_failed_finishes_nothing) {
    sw_builder *builder;
    sw_graph *graph = NULL;
    static char name[SW_MAX_NAME_BYTES + 2];
    sw_buffer buffer = {sizeof buffer, .name = memset(name, 'n', SW_MAX_NAME_BYTES)};
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &test_error));
    name[SW_MAX_NAME_BYTES] = 'n';
    CHECK_REFUSED(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &test_error), SW_LIMIT_EXCEEDED, "name");
    CHECK_REFUSED(sw_builder_finish(builder, &graph, &test_error), SW_INVALID_STATE, "earlier call failed");
    CHECK(graph == NULL);
    sw_builder_destroy(builder);
}

static sw_status adds_buffer_of_size(uint32_t struct_size, uint64_t later_field) {
    struct {
        sw_buffer known;
        uint64_t later_field;
    } buffer = {{struct_size, .name = "b"}, later_field};
    sw_builder *builder;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    sw_status status = sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer.known, NULL, &test_error);
    sw_builder_destroy(builder);
    return status;
}

TEST(structs_of_older_and_newer_callers_are_read) {
    CHECK_OK(adds_buffer_of_size(offsetof(sw_buffer, alignment), 1));
    CHECK_OK(adds_buffer_of_size(sizeof(sw_buffer) + 8, 0));
    CHECK_REFUSED(adds_buffer_of_size(sizeof(sw_buffer) + 8, 1), SW_UNSUPPORTED, "does not know");
    CHECK_REFUSED(adds_buffer_of_size(0, 0), SW_INVALID_ARGUMENT, "sizeof(sw_buffer)");
}
