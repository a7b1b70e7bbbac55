#include <string.h>

#include "base/file.h"
#include "slotwise/formats.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"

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
