#include <string.h>

#include "base/file.h"
#include "slotwise/formats.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"
#include "tests/support/sketch.h"

static bool append(void *stream, const char *text, size_t bytes) {
    return fwrite(text, 1, bytes, stream) == bytes;
}

/* Plans the graph, releases it, and opens the stored plan. */
static sw_file build(sw_graph *graph, sw_mode mode, const char *name) {
    sw_plan *plan = test_plan_of(graph, (sw_plan_options){.mode = mode, .effort = SW_EFFORT_FAST});
    sw_file file;
    CHECK_OK(sw_plan_save(plan, test_scratch_path(name), &test_error));
    CHECK_OK(sw_file_open(test_scratch_path(name), NULL, &file, &test_error));
    sw_plan_release(plan);
    return file;
}

TEST(a_dumped_random_graph_builds_to_the_same_bytes) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        sw_graph *graph;
        sw_graph *copy;
        sw_source *source;
        CHECK_OK(test_random_graph(seed, 40, seed % 4 == 3, NULL, &graph));
        FILE *stream = fopen(test_scratch_path("graph.json"), "w");
        CHECK(stream != NULL);
        CHECK_OK(sw_graph_write_json(graph, &(sw_text_sink){append, stream}, &test_error));
        CHECK(fclose(stream) == 0);
        CHECK_OK(sw_source_open(test_scratch_path("graph.json"), NULL, &source, &test_error));
        CHECK_OK(sw_source_graph(source, NULL, &copy, &test_error));
        sw_source_close(source);
        sw_file first = build(graph, (sw_mode)(seed % 3), "first.swg");
        sw_file second = build(copy, (sw_mode)(seed % 3), "second.swg");
        CHECK(first.bytes == second.bytes && memcmp(first.data, second.data, first.bytes) == 0);
        sw_file_close(&first);
        sw_file_close(&second);
    }
}

static bool discard(void *context, const char *text, size_t bytes) {
    (void)context, (void)text, (void)bytes;
    return true;
}

static sw_status dump(const char *sketch) {
    sw_graph *graph;
    CHECK_OK(test_sketch(sketch, &graph));
    sw_status status = sw_graph_write_json(graph, &(sw_text_sink){discard}, &test_error);
    sw_graph_release(graph);
    return status;
}

/* A Definition's parameters are searched only once for each scalar, and no pair of the two may be skipped. */
TEST(a_scalar_that_a_parameter_hides_cannot_be_dumped) {
#define AFTER_OTHER_USES(last)                                                                                         \
    "scalar m i32; scalar n i32; def first a; t scalar n scalar m scalar n; def second n; t scalar m scalar " last
    CHECK_OK(dump(AFTER_OTHER_USES("m")));
    CHECK_REFUSED(dump(AFTER_OTHER_USES("n")), SW_UNSUPPORTED, "belongs to a scalar, and to a parameter");
}
