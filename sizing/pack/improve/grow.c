#include "sizing/pack/improve/grow.h"

#include <string.h>

/* In blocks' worth: what a change of slack adds to a tidy dead end's score, and how much worse one is still accepted.
 */
enum { ROUGHNESS_COST = 3, TEMPERATURE = 6 };

/* Tries without gain that end an episode, before the Luby factor. Easy instances gain from short first episodes. */
enum { PATIENCE_GAIN = 4, MOST_PATIENCE = 100 };

enum { MOST_FOR_PLAIN = 1000 }; /* blocks; on more, no episode is SW_PLAIN */

/* In 256ths of the way from the best height to the goal. */
enum { FIRST_AMBITION = 128, LEAST_AMBITION = 32, MOST_AMBITION = 192 };

static bool prepare(sw_grower *g) {
    if (g->loosened != NULL) {
        return true;
    }
    sw_pool *pool = g->job->pool;
    const sw_problem *problem = g->job->problem;
    sw_search *s = &g->search;
    if (!sw_search_init(pool, problem, s) || !SW_NEW(pool, g->at_goal.kept, problem->count) ||
        !SW_NEW(pool, g->between.kept, problem->count) || !SW_NEW(pool, g->record.kept, problem->count) ||
        !SW_NEW(pool, g->spare, problem->count) || !SW_NEW(pool, g->loosened, problem->section_count)) {
        return false;
    }
    for (uint32_t i = 0; i < sw_block_count(problem); i++) {
        sw_search_add(s, problem, i, (sw_sections){problem->blocks[i].first, problem->blocks[i].end});
    }
    s->section_count = problem->section_count;
    s->capped = problem->grain > 1;
    sw_search_load(s);
    uint32_t balanced = 0;
    for (uint32_t at = 1; at < problem->section_count; at++) {
        balanced += problem->load[at] == problem->load[at - 1];
    }
    g->often_balanced = balanced > problem->section_count / 8;
    g->ambition = FIRST_AMBITION;
    return true;
}

/* The target is at least the job's bound, so every block is within it. */
static void clear_board(sw_grower *g, uint64_t target) {
    const sw_problem *problem = g->job->problem;
    sw_search *s = &g->search;
    for (uint32_t i = 0; i < s->count; i++) {
        s->pieces[i].latest = target - problem->blocks[i].size;
    }
    sw_search_clear(s, sw_round_up(target, problem->grain));
}

static void restore_part_of_kept(sw_grower *g, const sw_growth *growth) {
    sw_search *s = &g->search;
    sw_random *random = &g->job->random;
    const sw_piece *somewhere = &s->pieces[growth->kept[sw_random_below(random, growth->kept_count)].value];
    uint32_t centre = sw_random_below(random, 4) == 0
                          ? growth->stuck_at
                          : somewhere->first + sw_random_below(random, somewhere->end - somewhere->first);
    uint32_t radius = sw_random_below(random, sw_random_below(random, s->section_count / 2) + 1);
    uint64_t level = growth->kept[sw_random_below(random, growth->kept_count)].key;
    memset(g->loosened, 0, s->section_count);
    for (const sw_keyed *kept = growth->kept; kept < growth->kept + growth->kept_count; kept++) {
        sw_piece *piece = &s->pieces[kept->value];
        uint32_t length = piece->end - piece->first;
        uint64_t top = kept->key + piece->size;
        s->steps += 15 + length / 2;
        if ((piece->first <= centre + radius && piece->end + radius > centre && top > level) ||
            kept->key > piece->latest || memchr(g->loosened + piece->first, 1, length) != NULL) {
            memset(g->loosened + piece->first, 1, length);
            continue;
        }
        piece->offset = kept->key;
        sw_search_toggle(s, (uint32_t)kept->value);
        for (uint32_t at = piece->first; at < piece->end; at++) {
            s->floor[at] = top;
        }
    }
}

/* Searches from the board as it is set. An SW_IMPOSSIBLE from an empty board raises the job's bound. */
static sw_search_outcome run(sw_grower *g, uint64_t target, bool empty, sw_style style, uint64_t failures) {
    sw_search *s = &g->search;
    sw_job *job = g->job;
    sw_search_outcome outcome = sw_search_attempt(s, &job->random, style, failures, sw_job_steps_left(job));
    job->steps += s->steps + 200;
    s->steps = 0;
    if (outcome == SW_FOUND) {
        for (uint32_t i = 0; i < s->count; i++) {
            s->best_offsets[i] = s->pieces[i].offset;
        }
        sw_job_offer(job, s->best_offsets);
    } else if (outcome == SW_IMPOSSIBLE && empty) {
        job->bound = SW_MAX(job->bound, target + 1);
    }
    return outcome;
}

/* Accepts a score that is worse by a few blocks' worth with a chance that falls exponentially. */
static void consider_dead_end(sw_grower *g, sw_growth *growth) {
    sw_search *s = &g->search;
    /* 256 times the negative logarithm of a uniform draw. */
    uint64_t luck = 32 * 256 - sw_log2(sw_random_next(&g->job->random) >> 32);
    uint64_t allowance = (uint64_t)SW_WHOLE_WORTH / s->count * TEMPERATURE * luck / 256;
    if (s->best_score == UINT64_MAX || s->best_score - SW_MIN(s->best_score, allowance) >= growth->score) {
        return;
    }
    growth->score = s->best_score;
    growth->stuck_at = s->best_section;
    if (growth->score < growth->best_score) {
        growth->best_score = growth->score;
        growth->tries_left = growth->patience;
    }
    growth->kept_count = 0;
    for (uint32_t i = 0; i < s->count; i++) {
        if (s->best_offsets[i] != SW_NO_HEIGHT) {
            growth->kept[growth->kept_count++] = (sw_keyed){s->best_offsets[i], i};
        }
    }
    sw_sort_with(growth->kept, g->spare, growth->kept_count);
    s->steps += 20 * (uint64_t)growth->kept_count;
}

static void begin_episode(sw_grower *g, sw_growth *growth) {
    growth->kept_count = 0;
    growth->score = growth->best_score = UINT64_MAX;
    growth->episode++;
    growth->patience = SW_MIN(PATIENCE_GAIN * growth->episode, MOST_PATIENCE) * sw_luby(growth->episode);
    growth->tries_left = growth->patience;
    growth->style = g->often_balanced ? SW_TIDY : SW_SEALING;
    if (growth->episode % 6 == 1) {
        growth->style = g->search.count <= MOST_FOR_PLAIN ? SW_PLAIN : SW_SEALING;
    }
}

static sw_search_outcome try_once(sw_grower *g, sw_growth *growth) {
    sw_search *s = &g->search;
    sw_random *random = &g->job->random;
    bool empty = growth->kept_count == 0;
    clear_board(g, growth->target);
    if (!empty) {
        restore_part_of_kept(g, growth);
    }
    s->roughness_cost = growth->style == SW_TIDY ? SW_WHOLE_WORTH / s->count * ROUGHNESS_COST : 0;
    /* Few packings are tidy all through. */
    sw_style style = growth->style == SW_TIDY && sw_random_below(random, 5) == 0 ? SW_SEALING : growth->style;
    growth->tries_left--;
    sw_search_outcome outcome = run(g, growth->target, empty, style, 16 + SW_MIN(s->count, 1024) / 3);
    if (outcome == SW_FOUND || growth->target < g->job->bound) {
        growth->tries_left = 0;
    } else {
        consider_dead_end(g, growth);
    }
    return outcome;
}

static void copy_partial(sw_growth *to, const sw_growth *from) {
    to->kept_count = from->kept_count;
    to->stuck_at = from->stuck_at;
    to->style = from->style;
    memcpy(to->kept, from->kept, from->kept_count * sizeof *to->kept);
}

bool sw_grow_at_goal(sw_grower *grower) {
    sw_growth *growth = &grower->at_goal;
    if (!prepare(grower)) {
        return false;
    }
    if (growth->tries_left == 0) {
        begin_episode(grower, growth);
    }
    growth->target = sw_job_goal(grower->job);
    sw_search_outcome outcome = try_once(grower, growth);
    if (growth->style == SW_TIDY && (grower->record.kept_count == 0 || growth->score < grower->record.score)) {
        copy_partial(&grower->record, growth);
        grower->record.score = growth->score;
    }
    return outcome != SW_NO_MEMORY;
}

/* `share` 256ths of the way from the height down to the goal, and at least one unit. */
static uint64_t towards_goal(const sw_job *job, uint32_t share) {
    uint64_t way = job->height - sw_job_goal(job);
    return job->height - SW_MAX(way / 256 * share + way % 256 * share / 256, 1);
}

/* Each try will leave out the blocks that are above the target. */
static void copy_best_packing(sw_grower *g, sw_growth *to) {
    to->kept_count = g->search.count;
    for (uint32_t i = 0; i < to->kept_count; i++) {
        to->kept[i] = (sw_keyed){g->job->offsets[i], i};
    }
    sw_sort_with(to->kept, g->spare, to->kept_count);
}

bool sw_grow_between(sw_grower *grower) {
    sw_job *job = grower->job;
    sw_growth *growth = &grower->between;
    if (!prepare(grower)) {
        return false;
    }
    if (growth->tries_left == 0 || growth->target >= job->height || growth->target < job->bound) {
        begin_episode(grower, growth);
        /* A target tighter than needed prunes more, and is often met sooner. */
        bool tighter = job->bound < job->enough && growth->episode % 2 == 1;
        growth->target = tighter ? job->bound : towards_goal(job, grower->ambition);
        if (!tighter && sw_random_below(&job->random, 2) == 0) {
            bool from_record = grower->record.kept_count > 0 && sw_random_below(&job->random, 3) != 0;
            copy_partial(growth, from_record ? &grower->record : &grower->at_goal);
        } else if (!tighter && sw_random_below(&job->random, 3) != 0) {
            growth->target = towards_goal(job, grower->ambition / 3);
            growth->style = SW_SEALING;
            copy_best_packing(grower, growth);
        }
        grower->ambition = grower->ambition > LEAST_AMBITION ? grower->ambition * 3 / 4 : MOST_AMBITION;
    }
    sw_search_outcome outcome = try_once(grower, growth);
    if (outcome == SW_FOUND) {
        grower->ambition = FIRST_AMBITION;
    }
    return outcome != SW_NO_MEMORY;
}

bool sw_grow_proof(sw_grower *grower) {
    if (!prepare(grower)) {
        return false;
    }
    uint64_t index = ++grower->proofs_tried;
    uint64_t target = towards_goal(grower->job, sw_random_below(&grower->job->random, 2) * 128);
    clear_board(grower, target);
    grower->search.roughness_cost = SW_NONE;
    return run(grower, target, true, index % 2 == 0 ? SW_SEALING : SW_PLAIN, 64 * index * sw_luby(index)) !=
           SW_NO_MEMORY;
}
