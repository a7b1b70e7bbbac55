#include "tests/support/wide_sketch.h"

#include <stdio.h>

#include "base/random.h"
#include "tests/support/check.h"

enum { ROUNDS = 10, MOST_WIDTH = 48, TILES = MOST_WIDTH, CALL_WIDTH = 20, LANES = 3 };

typedef enum reach { ALL, ROW, PREFIX, WINDOW, ANY, REACH_COUNT } reach;

static void write_read(FILE *text, sw_random *random, const char *buffer, reach how, uint32_t i) {
    uint32_t first = sw_random_below(random, TILES);
    const uint32_t ranges[][2] = {[ALL] = {0, TILES},
                                  [ROW] = {i % 2 * (TILES / 2 - 1), TILES / 2 + 1},
                                  [PREFIX] = {0, i + 1},
                                  [WINDOW] = {i / 4, TILES * 3 / 4},
                                  [ANY] = {first, 1 + sw_random_below(random, TILES - first)}};
    (void)fprintf(text, " in %s[%u+%u]", buffer, ranges[how][0], ranges[how][1]);
}

/* A round reads the latest temp or the state, and fills a new temp or writes over some tiles of the state. */
static void write_round(FILE *text, sw_random *random, uint32_t round, uint32_t *latest_temp) {
    char source[16] = "state";
    bool fills = sw_random_below(random, 2) == 0;
    bool writes = sw_random_below(random, 3) > 0;
    bool chained = sw_random_below(random, 5) == 0;
    reach how = (reach)sw_random_below(random, REACH_COUNT);
    if (*latest_temp != SW_NONE && sw_random_below(random, 3) > 0) {
        (void)snprintf(source, sizeof source, "t%u", *latest_temp);
    }
    if (fills) {
        (void)fprintf(text, "t%u %d;", *latest_temp = round, TILES);
    }
    for (uint32_t i = 0, width = fills ? TILES : 8 + sw_random_below(random, MOST_WIDTH - 8); i < width; i++) {
        (void)fprintf(text, "r%u_%u", round, i);
        write_read(text, random, source, how, i);
        if (fills) {
            (void)fprintf(text, " out t%u[%u+1]", round, i * 7 % TILES);
        } else if (writes) {
            (void)fprintf(text, " %s state[%u+%u]", round % 2 == 0 ? "out" : "inout", i, 1 + (i % 9 == 0));
        }
        (void)fprintf(text, " inout tokens[%u+%d];", i % LANES, chained);
    }
}

char *test_wide_sketch(uint64_t seed, bool explicit_edges) {
    sw_random random = {sw_mix64(seed)};
    char *sketch;
    size_t bytes;
    FILE *text = open_memstream(&sketch, &bytes);
    CHECK(text != NULL);
    (void)fprintf(text, "%s def wide from; own %d;", explicit_edges ? "explicit;" : "", CALL_WIDTH);
    for (uint32_t i = 0; i < CALL_WIDTH; i++) {
        (void)fprintf(text, "w%u in from out own[%u+1];", i, i);
    }
    (void)fprintf(text, "tail in own[0+2]; top; state:state %d; tokens:state %d;", TILES + 1, LANES);
    for (uint32_t round = 0, temp = SW_NONE, call = SW_NONE; round < ROUNDS; round++) {
        if (sw_random_below(&random, 4) > 0) {
            write_round(text, &random, round, &temp);
            continue;
        }
        (void)fprintf(text, "c%u call wide in state[0+%u]", round, sw_random_below(&random, 3));
        if (call != SW_NONE) {
            (void)fprintf(text, " after c%u", call);
        }
        (void)fputc(';', text);
        call = round;
    }
    CHECK(fclose(text) == 0);
    return sketch;
}
