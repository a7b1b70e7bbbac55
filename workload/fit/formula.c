#include "workload/fit/formula.h"

#include <errno.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/text.h"

/* One number or dimension, with the operator before it. */
typedef struct sw_factor {
    char sign; /* '+', '-', '*' or '/' */
    uint32_t dim;
    uint64_t number; /* if `dim` is SW_NONE */
} sw_factor;

uint32_t sw_find_dim(const sw_dim *dims, size_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(dims[i].name, name) == 0) {
            return i;
        }
    }
    return SW_NONE;
}

static bool read_number(const char *word, uint64_t *out_number) {
    errno = 0;
    *out_number = strtoull(word, NULL, 10);
    return word[0] != '\0' && word[strspn(word, "0123456789")] == '\0' && errno == 0;
}

sw_status sw_formula_read(sw_pool *pool, const char *text, const sw_dim *dims, size_t dim_count,
                          sw_formula *out_formula, sw_error *error) {
    for (char sign = '+'; sign != '\0';) {
        size_t length = strcspn(text, "+-*/");
        sw_text trimmed = sw_text_trim((sw_text){text, length});
        const char *word = sw_pool_text(pool, trimmed.data, trimmed.bytes);
        if (word == NULL) {
            return sw_fail_memory(error);
        }
        sw_factor next = {.sign = sign, .dim = sw_find_dim(dims, dim_count, word)};
        if (next.dim == SW_NONE && !read_number(word, &next.number)) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "\"%s\" is neither a whole number nor a dimension that is bound, varied or tied before",
                           word);
        }
        if (!SW_PUSH(pool, out_formula, next)) {
            return sw_fail_memory(error);
        }
        sign = text[length];
        text += length + (sign != '\0');
    }
    return SW_OK;
}

sw_status sw_formula_evaluate(const sw_formula *formula, const sw_dim *dims, sw_dim *result, sw_error *error) {
    uint64_t sums[2] = {0, 0}; /* of the terms added, and of those subtracted */
    bool fits = true;
    for (size_t i = 0; i < formula->count;) {
        uint64_t *sum = &sums[formula->items[i].sign == '-'];
        uint64_t term = 1;
        do {
            const sw_factor *next = &formula->items[i++];
            uint64_t number = next->dim != SW_NONE ? dims[next->dim].value : next->number;
            if (next->sign != '/') {
                fits &= sw_checked_mul(term, number, &term);
            } else if (number != 0) {
                term /= number;
            } else {
                return sw_fail(error, SW_INVALID_ARGUMENT, "the formula of \"%s\" divides by 0", result->name);
            }
        } while (i < formula->count && strchr("*/", formula->items[i].sign) != NULL);
        fits &= sw_checked_add(*sum, term, sum);
    }
    if (!fits) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the formula of \"%s\" overflows 64 bits", result->name);
    }
    if (sums[0] < sums[1]) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the formula of \"%s\" is negative", result->name);
    }
    result->value = sums[0] - sums[1];
    return SW_OK;
}
