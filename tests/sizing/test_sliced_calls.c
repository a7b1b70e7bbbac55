/* Seeded random graphs whose calls read and write many slices of one buffer, so that implied edges are left out. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "tests/sizing/oracle.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { SLICES = 48, LANES = 3, STEPS = 70, BALLAST_TASKS = 40, BALLAST_ARGS = 15 };

/* Each takes a range to read and a range of two slices to write. `fork` starts and ends at several tasks. */
static const char definitions[] =
    "def put from to; t 100; head in from out t scratch 40; tail in t out to[0+1];"
    "def fork from to; head in from; left out to[0+1]; right inout to[1+1]; tail scratch 70 after head;"
    "def nest from to; t 2; head call put in from out to; mid call fork in to inout to after head/head;"
    "  tail out t after mid;"
    "top;";
static const char *const callees[] = {"put", "fork", "nest"};

static void write_step(FILE *text, sw_random *random, uint32_t step, bool *is_call) {
    uint32_t style = sw_random_below(random, 10);
    const char *buffer = sw_random_below(random, 2) == 0 ? "cache" : "tiles";
    uint32_t first = sw_random_below(random, 2) * sw_random_below(random, SLICES);
    uint32_t written = sw_random_below(random, 4) > 0 ? step % (SLICES - 1) : sw_random_below(random, SLICES - 1);
    (void)fprintf(text, "s%u in %s[%u+%u]", step, buffer, first, SLICES - first - sw_random_below(random, 2));
    is_call[step] = style < SW_COUNT_OF(callees);
    if (is_call[step]) {
        (void)fprintf(text, " inout cache[%u+2] call %s", written, callees[style]);
    } else if (style < 6) {
        (void)fprintf(text, " out %s[%u+1] scratch 90", style < 5 ? "cache" : "tiles", written);
    } else if (style < 8) {
        (void)fprintf(text, " inout tokens[%u+1]", sw_random_below(random, LANES));
    }
    if (step > 0 && sw_random_below(random, 3) == 0) {
        uint32_t earlier = step - 1 - sw_random_below(random, step < 4 ? step : 4);
        const char *const parts[] = {"", "/head", "/tail"};
        (void)fprintf(text, " after s%u%s", earlier, parts[is_call[earlier] ? sw_random_below(random, 3) : 0]);
    }
    (void)fputc(';', text);
}

/* So many conflicts that they pass through joins. */
static void write_ballast(FILE *text) {
    (void)fprintf(text, "ballast %d;", BALLAST_TASKS * BALLAST_ARGS);
    for (uint32_t t = 0; t < 2 * BALLAST_TASKS; t++) {
        (void)fprintf(text, "b%u", t);
        for (uint32_t i = 0; i < BALLAST_ARGS; i++) {
            (void)fprintf(text, t < BALLAST_TASKS ? " out ballast[%u+1]" : " in ballast[%u+]",
                          t < BALLAST_TASKS ? i * BALLAST_TASKS + t : 0);
        }
        (void)fputc(';', text);
    }
}

/* The caller frees it. */
static char *random_sketch(uint64_t seed) {
    sw_random random = {seed};
    char *sketch;
    size_t bytes;
    bool is_call[STEPS];
    FILE *text = open_memstream(&sketch, &bytes);
    CHECK(text != NULL);
    (void)fprintf(text, "%s cache:state %d; tiles %d; tokens:state %d;", definitions, SLICES, SLICES, LANES);
    for (uint32_t i = 0; i < SLICES; i++) {
        (void)fprintf(text, "w%u out tiles[%u+1] out cache[%u+1] inout tokens[%u+%d];", i, i, SLICES - 1 - i, i % LANES,
                      seed % 2 == 0);
    }
    for (uint32_t step = 0; step < STEPS; step++) {
        write_step(text, &random, step, is_call);
    }
    if (seed % 5 > 1) {
        write_ballast(text);
    }
    CHECK(fclose(text) == 0);
    return sketch;
}

TEST(every_mode_orders_each_conflict_and_runs_right_under_random_schedules) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        char *sketch = random_sketch(seed);
        for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
            sw_plan *plan = test_plan_with(sketch, (sw_plan_options){.mode = mode,
                                                                     .effort = SW_EFFORT_FAST,
                                                                     .alignment = 8,
                                                                     .flags = seed % 3 == 0 ? SW_PLAN_REORDER : 0});
            CHECK(mode != SW_MODE_PARALLEL || oracle_orders_conflicts(plan));
            CHECK(oracle_is_safe(plan, false));
            oracle_check_run(plan, seed);
            oracle_check_run(plan, ~seed);
            sw_plan_release(plan);
        }
        free(sketch);
    }
}
