/* The search against made-up models, whose true answer a scan of every value gives. */
#include "base/random.h"
#include "tests/support/check.h"
#include "workload/fit/search.h"

typedef struct model {
    uint64_t fixed, linear, square; /* the terms of its size */
    uint64_t noise;                 /* the most by which a heap misses its bound */
    uint64_t multiple, least, most; /* the values that it takes */
    uint64_t cheap_from;            /* from here on it needs half as much, or 0 */
    uint64_t budget;
} model;

static sw_status measure(void *context, fit_trial *trial, sw_error *error) {
    (void)error;
    const model *m = context;
    uint64_t value = trial->value;
    uint64_t bound = m->fixed + m->linear * value + m->square * value * value;
    bound /= m->cheap_from != 0 && value >= m->cheap_from ? 2 : 1;
    trial->bytes = bound + (value * 0x9e3779b97f4a7c15U >> 40) % (m->noise + 1);
    trial->verdict = trial->bytes <= m->budget ? FIT_WITHIN : bound <= m->budget ? FIT_NEAR_MISS : FIT_OVER;
    if (value % m->multiple != 0 || value < m->least || value > m->most) {
        trial->verdict = FIT_INVALID;
    }
    return SW_OK;
}

static fit_answer search(model m, uint64_t last) {
    sw_pool pool = sw_pool_make(NULL);
    fit_answer answer;
    sw_status status = sw_fit_search(&(fit_problem){1, last, m.budget, measure, &m}, &pool, &answer, &test_error);
    sw_pool_release(&pool);
    CHECK_OK(status);
    return answer;
}

static uint64_t scan(model m, uint64_t last) {
    for (fit_trial trial = {.value = last}; trial.value > 0; trial.value--) {
        if (measure(&m, &trial, NULL) == SW_OK && trial.verdict == FIT_WITHIN) {
            return trial.value;
        }
    }
    return 0;
}

TEST(agrees_with_a_scan_of_every_value) {
    static const uint64_t multiples[] = {1, 1, 2, 7, 14, 32, 224};
    sw_random random = {1};
    for (int i = 0; i < 2000; i++) {
        model m = {.fixed = sw_random_below(&random, 5000),
                   .linear = 100 + sw_random_below(&random, 100),
                   .square = sw_random_below(&random, 2)};
        m.noise = (uint64_t)sw_random_below(&random, 2) * 2000;
        m.multiple = multiples[sw_random_below(&random, SW_COUNT_OF(multiples))];
        m.least = (uint64_t)sw_random_below(&random, 2) * sw_random_below(&random, 300);
        m.most = sw_random_below(&random, 2) != 0 ? UINT64_MAX : sw_random_below(&random, 3000);
        m.budget = sw_random_below(&random, 600000);
        CHECK_EQ(search(m, 8000).best.value, scan(m, 8000));
    }
}

TEST(finds_a_range_that_fits_again) {
    model m = {.linear = 10, .multiple = 1, .most = UINT64_MAX, .cheap_from = 1400, .budget = 10000};
    CHECK_EQ(search(m, 1000000).best.value, 2000);
}

TEST(a_steady_size_takes_few_trials) {
    model m = {.fixed = 1000, .linear = 3, .multiple = 1, .most = UINT64_MAX, .budget = 3000001000};
    fit_answer answer = search(m, INT64_MAX);
    CHECK_EQ(answer.best.value, 1000000000);
    CHECK_EQ(answer.next.value, 1000000001);
    CHECK(answer.trial_count < 30);
}

TEST(a_size_that_never_changes_ends_at_the_last_value) {
    fit_answer answer = search((model){.fixed = 1, .multiple = 1, .most = UINT64_MAX, .budget = 1}, INT64_MAX);
    CHECK_EQ(answer.best.value, INT64_MAX);
    CHECK_EQ(answer.next.verdict, FIT_NONE);
}

TEST(a_large_power_of_two_may_be_the_only_valid_value) {
    model m = {.linear = 1, .multiple = 1, .least = 4096, .most = 4096, .budget = 100000};
    fit_answer answer = search(m, INT64_MAX);
    CHECK_EQ(answer.best.value, 4096);
    CHECK_EQ(answer.next.verdict, FIT_INVALID);
}
