/* One admission in the making. Each axis has a check, which notes what it finds. Running out of memory is remembered
 * rather than returned, so that the checks read as the rules they are. */
#ifndef SW_ADMISSION_JUDGE_H
#define SW_ADMISSION_JUDGE_H

#include "admission/survey.h"
#include "slotwise/deployment.h"

struct sw_admission {
    sw_pool pool;
    sw_admission_info info;
    SW_VECTOR(sw_finding) findings; /* one for each axis */
    SW_VECTOR(sw_obstacle) obstacles;
};

/* What the graphs of one slot need of memory. */
typedef struct sw_footprint {
    sw_total total;
    uint64_t declared_bytes; /* the most that a graph says it requires */
    uint64_t sealed_bytes;
    uint64_t largest_bytes;
    const char *largest_buffer; /* NULL if the heap or the arena is the largest allocation */
    bool arena_is_largest;
} sw_footprint;

typedef struct sw_judge {
    const sw_admission_request *request;
    const sw_profile *device;
    sw_footprint footprint;
    sw_survey *survey; /* NULL without a binary */
    sw_admission *result;
    sw_finding finding; /* of the axis being checked; its detail is NULL until something is noted */
    bool out_of_memory;
} sw_judge;

static inline sw_amount sw_number(uint64_t number) {
    return (sw_amount){number, NULL};
}

static inline sw_amount sw_words(const char *text) {
    return (sw_amount){SW_UNKNOWN, text != NULL && text[0] != '\0' ? text : NULL};
}

#define SW_NO_AMOUNT sw_number(SW_UNKNOWN)

/* Passes on a text from the result's pool, or gives "" and remembers if it is NULL. */
const char *sw_judge_keep(sw_judge *judge, const char *text);
#define sw_judge_text(judge, ...) sw_judge_keep(judge, sw_pool_format(&(judge)->result->pool, __VA_ARGS__))
/* "a, b, c" */
const char *sw_judge_join(sw_judge *judge, const char *const *items, size_t count);

/* Whether a note with this verdict would replace the finding: unmet outweighs unproven, then come unchecked and met,
 * and of equals the first stands. */
bool sw_judge_would_note(const sw_judge *judge, sw_verdict verdict);
/* The texts must live as long as the result. */
void sw_judge_note(sw_judge *judge, sw_verdict verdict, sw_amount required, sw_amount offered, const char *detail);
/* Notes that something which must be shown cannot be. The axis is unchecked, and refuses. */
void sw_judge_unproven(sw_judge *judge, sw_amount required, sw_amount offered, const char *detail);
/* Whether sw_judge_unproven would replace the finding. */
bool sw_judge_would_doubt(const sw_judge *judge);
/* Asks for the key of a JSON profile. */
const char *sw_judge_ask_profile(sw_judge *judge, const char *key);
/* Notes whether `required` is within `offered`, which is the profile's `key` and may be unknown. That refuses if the
 * requirement `must_be_shown`. */
void sw_judge_compare(sw_judge *judge, uint64_t required, uint64_t offered, const char *detail, const char *key,
                      bool must_be_shown);

bool sw_judge_is_blocked(const sw_judge *judge, const sw_candidate *candidate);
/* Lists the kernel as unable to run because of the axis being checked. */
void sw_judge_block(sw_judge *judge, sw_candidate *candidate, const char *cause);

/* Visits every task of every plan. Start from {0}. */
typedef struct sw_task_cursor {
    size_t plan;
    uint32_t next;
    const sw_graph *graph;
    const sw_task *task;
} sw_task_cursor;

bool sw_judge_next_task(const sw_judge *judge, sw_task_cursor *cursor);

/* footprint.c */
SW_MUST_USE sw_status sw_measure_footprint(const sw_admission_request *request, sw_footprint *out_footprint,
                                           sw_error *error);

/* check_memory.c */
void sw_check_memory(sw_judge *judge);
void sw_check_largest_allocation(sw_judge *judge);
void sw_check_host_memory(sw_judge *judge);

/* check_platform.c */
void sw_check_threads(sw_judge *judge);
void sw_check_arch(sw_judge *judge);
void sw_check_runtime(sw_judge *judge);

/* check_code.c */
void sw_check_driver(sw_judge *judge);
void sw_check_code(sw_judge *judge);

/* check_geometry.c */
void sw_check_launch_geometry(sw_judge *judge);

/* check_shared_memory.c */
void sw_check_shared_memory(sw_judge *judge);

/* check_parameters.c */
void sw_check_parameters(sw_judge *judge);

#endif
