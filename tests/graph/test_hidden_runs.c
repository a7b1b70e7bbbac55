/* A log whose writers are ordered only through each step's read of a prefilled cache, while a longer chain that feeds
 * the steps makes that order hard to see. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "tests/support/check.h"
#include "tests/support/sketch.h"

enum { TILES = 400, STEPS = 8000 };

static uint32_t edges_for_each_step(bool has_stray_write) {
    char *sketch;
    size_t bytes;
    FILE *text = open_memstream(&sketch, &bytes);
    CHECK(text != NULL);
    (void)fputs("cache:state 9999; log:state 9999; fed:state 9999; result:state 9999; token:state 1;", text);
    for (uint32_t i = 0; i < TILES; i++) {
        (void)fprintf(text, "tile%u out cache[%u+1];", i, i);
    }
    for (uint32_t i = 0; i < STEPS; i++) {
        (void)fprintf(text, "a%u inout token; b%u inout token; c%u inout token out fed[%u+1];", i, i, i, i);
        (void)fprintf(text, "append%u in fed[%u+1] in result[%u+1] out cache[%u+1] out log[%u+1];", i, i, i, TILES + i,
                      i);
        (void)fprintf(text, "stray%u out cache[9998+%d];", i, has_stray_write);
        (void)fprintf(text, "attend%u in cache[0+%u] out result[%u+1];", i, TILES + i + 1, i + 1);
        (void)fprintf(text, "review%u in log[0+%u];", i, i + 1);
    }
    CHECK(fclose(text) == 0);
    sw_graph *graph;
    CHECK_OK(test_sketch(sketch, &graph));
    uint32_t count = sw_graph_get_info(graph)->node_edge_count;
    sw_graph_release(graph);
    free(sketch);
    return count / STEPS;
}

TEST(order_that_is_hard_to_see_costs_few_edges) {
    CHECK(edges_for_each_step(false) < 20 && edges_for_each_step(true) < 20);
}
