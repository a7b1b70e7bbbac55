#include "admission/judge.h"

enum { MOST_JOINED = 64 };

const char *sw_judge_keep(sw_judge *judge, const char *text) {
    judge->out_of_memory |= text == NULL;
    return text != NULL ? text : "";
}

const char *sw_judge_join(sw_judge *judge, const char *const *items, size_t count) {
    const char *joined = "";
    for (size_t i = 0; i < SW_MIN(count, MOST_JOINED); i++) {
        joined = sw_judge_text(judge, "%s%s%s", joined, i > 0 ? ", " : "", items[i]);
    }
    return count > MOST_JOINED ? sw_judge_text(judge, "%s and %zu more", joined, count - MOST_JOINED) : joined;
}

static int weight_of(sw_verdict verdict, bool refuses) {
    return verdict == SW_VERDICT_UNMET ? 3 : refuses ? 2 : verdict == SW_VERDICT_UNCHECKED;
}

static bool outweighs(const sw_judge *judge, sw_verdict verdict, bool refuses) {
    const sw_finding *noted = &judge->finding;
    return noted->detail == NULL || weight_of(verdict, refuses) > weight_of(noted->verdict, noted->refuses);
}

bool sw_judge_would_note(const sw_judge *judge, sw_verdict verdict) {
    return outweighs(judge, verdict, verdict == SW_VERDICT_UNMET);
}

void sw_judge_note(sw_judge *judge, sw_verdict verdict, sw_amount required, sw_amount offered, const char *detail) {
    if (sw_judge_would_note(judge, verdict)) {
        judge->finding =
            (sw_finding){judge->finding.axis, verdict, required, offered, detail, verdict == SW_VERDICT_UNMET};
    }
}

bool sw_judge_would_doubt(const sw_judge *judge) {
    return outweighs(judge, SW_VERDICT_UNCHECKED, true);
}

void sw_judge_unproven(sw_judge *judge, sw_amount required, sw_amount offered, const char *detail) {
    if (sw_judge_would_doubt(judge)) {
        judge->finding = (sw_finding){judge->finding.axis, SW_VERDICT_UNCHECKED, required, offered, detail, true};
    }
}

const char *sw_judge_ask_profile(sw_judge *judge, const char *key) {
    return sw_judge_text(judge, "give \"%s\" in the profile", key);
}

void sw_judge_compare(sw_judge *judge, uint64_t required, uint64_t offered, const char *detail, const char *key,
                      bool must_be_shown) {
    if (offered == SW_UNKNOWN && required > 0 && must_be_shown) {
        sw_judge_unproven(judge, sw_number(required), SW_NO_AMOUNT, sw_judge_ask_profile(judge, key));
    } else if (offered == SW_UNKNOWN && required > 0) {
        sw_judge_note(judge, SW_VERDICT_UNCHECKED, sw_number(required), SW_NO_AMOUNT,
                      sw_judge_text(judge, "the profile does not give \"%s\"", key));
    } else {
        sw_judge_note(judge, required <= offered ? SW_VERDICT_MET : SW_VERDICT_UNMET, sw_number(required),
                      sw_number(offered), detail);
    }
}

bool sw_judge_is_blocked(const sw_judge *judge, const sw_candidate *candidate) {
    return (candidate->blocked >> judge->finding.axis & 1U) != 0;
}

void sw_judge_block(sw_judge *judge, sw_candidate *candidate, const char *cause) {
    sw_admission *result = judge->result;
    const char *name = sw_judge_keep(judge, sw_pool_text(&result->pool, candidate->name, strlen(candidate->name)));
    candidate->blocked |= 1U << judge->finding.axis;
    if (!SW_PUSH(&result->pool, &result->obstacles, (sw_obstacle){name, judge->finding.axis, cause})) {
        judge->out_of_memory = true;
    }
}

bool sw_judge_next_task(const sw_judge *judge, sw_task_cursor *cursor) {
    for (; cursor->plan < judge->request->plan_count; cursor->plan++, cursor->next = 0) {
        cursor->graph = sw_plan_graph(judge->request->plans[cursor->plan]);
        cursor->task = sw_graph_task(cursor->graph, cursor->next++);
        if (cursor->task != NULL) {
            return true;
        }
    }
    return false;
}
