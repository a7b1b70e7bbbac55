#include "base/suggest.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"

/* A step compares two letters. Once they are spent, only names that differ in one short stretch are compared, so that a
 * typo among a million names is still refused at once. */
enum { LONGEST_COMPARED = 128, MOST_STEPS = 1 << 24, FREE_STEPS = 16 };

static bool same_letter(const char *a, const char *b) {
    return strncasecmp(a, b, 1) == 0;
}

/* Insertions, deletions, changes and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint8_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = (uint8_t)(i + j);
                continue;
            }
            int changed = above[j - 1] + (same_letter(a + i - 1, b + j - 1) ? 0 : 1);
            row[j] = (uint8_t)SW_MIN(changed, SW_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a + i - 1, b + j - 2) && same_letter(a + i - 2, b + j - 1)) {
                row[j] = (uint8_t)SW_MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

void sw_near_name_offer(sw_near_name *suggestion, const char *candidate) {
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    size_t longer = SW_MAX(typed_length, length);
    if (longer > LONGEST_COMPARED) {
        return;
    }
    const char *typed = suggestion->typed;
    size_t shorter = SW_MIN(typed_length, length);
    size_t start = 0;
    while (start < shorter && typed[start] == candidate[start]) {
        start++;
    }
    size_t same = start; /* letters at both ends */
    while (same < shorter && typed[typed_length - 1 - (same - start)] == candidate[length - 1 - (same - start)]) {
        same++;
    }
    size_t steps = (typed_length - same) * (length - same);
    if (steps > FREE_STEPS && suggestion->steps > MOST_STEPS) {
        return;
    }
    suggestion->steps += steps;
    size_t distance = edit_distance(typed + start, typed_length - same, candidate + start, length - same);
    bool abbreviates = shorter >= 3 && distance == longer - shorter;
    if ((distance <= longer / 2 || abbreviates) && (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *sw_near_name_text(sw_near_name *suggestion) {
    if (suggestion->best == NULL) {
        return "";
    }
    (void)snprintf(suggestion->text, sizeof suggestion->text, "; did you mean \"%s\"?", suggestion->best);
    return suggestion->text;
}
