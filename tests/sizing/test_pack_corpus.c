/* Public instances, all of which can be packed at their lower bound. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tests/sizing/pack_cases.h"
#include "tests/support/check.h"

enum { MOST_ITEMS = 70000 };

static sw_pack_result pack_file(const char *name, sw_pack_options options) {
    static sw_item items[MOST_ITEMS];
    char line[128];
    (void)snprintf(line, sizeof line, "planning/corpus/%s.csv", name);
    FILE *file = fopen(test_corpus_path(line), "r");
    CHECK(file != NULL && fgets(line, sizeof line, file) != NULL);
    size_t count = 0;
    for (; count < MOST_ITEMS && fgets(line, sizeof line, file) != NULL; count++) {
        char *comma = line + strcspn(line, ",");
        items[count].lower = strtoll(comma + 1, &comma, 10);
        items[count].upper = strtoll(comma + 1, &comma, 10);
        items[count].bytes = strtoull(comma + 1, NULL, 10);
    }
    (void)fclose(file);
    CHECK(count > 50);
    return checked_pack(items, count, options, NULL);
}

TEST(the_challenging_instances_fit_their_capacity) {
    for (char name[] = "minimalloc_A"; name[11] <= 'K'; name[11]++) {
        CHECK(pack_file(name, (sw_pack_options){.capacity = 1 << 20, .flags = SW_PACK_HAS_CAPACITY}).heap_bytes <=
              1 << 20);
    }
}

TEST(traces_are_packed_within_a_ten_thousandth_of_the_bound) {
    static const char *const names[] = {"iopddl_G",        "iopddl_S",       "iopddl_Y",
                                        "iree_mobilebert", "iree_mobilenet", "somas_bert_base",
                                        "somas_pangu_13B", "somas_resnet50", "somas_tiny_bert"};
    for (size_t i = 0; i < SW_COUNT_OF(names); i++) {
        sw_pack_result result = pack_file(names[i], (sw_pack_options){0});
        CHECK(result.heap_bytes <= result.lower_bound + result.lower_bound / 10000);
    }
}
