#include "sizing/pack/exact/search.h"

#include "base/checked.h"
#include "sizing/pack/exact/lookahead.h"
#include "sizing/pack/exact/moves.h"

/* Priorities are sums of logarithms times weights. In them a factor of two at full weight counts this much. */
enum { ONE = 256 * 256 };

/* Each run draws its weights below these. Halving or doubling any of them changed little on generated instances. */
enum {
    BY_LENGTH = 256,
    BY_SIZE = 128,
    BY_TIGHTNESS = 256,
    NOISE = ONE,
    FLUSH_BONUS = 6 * ONE,  /* for an end at the valley's wall */
    LEVEL_BONUS = 2 * ONE,  /* and a top level with that wall's */
    SEALED_BONUS = 6 * ONE, /* for each of a piece's `sealed_ends` */
    UNTIDY_EDGES = 32       /* in 1,024: a tidy run still lets gaps end there */
};

/* Thousands of pieces with one lifetime can mark each other without end; this bounds the trail's memory. */
enum { MOST_MARKS = 1 << 20 };

enum { FAILURE_WEIGHT = 16, MOST_FAILURES = 1 << 30, RUNS_REMEMBERED = 10 };

static void draw_preferences(sw_search *s, sw_random *random, sw_style style) {
    uint32_t by_length = sw_random_below(random, BY_LENGTH);
    uint32_t by_size = sw_random_below(random, BY_SIZE);
    uint32_t by_tightness = sw_random_below(random, BY_TIGHTNESS);
    uint32_t noise = sw_random_below(random, NOISE) + 1;
    s->flush_bonus = sw_random_below(random, FLUSH_BONUS);
    s->level_bonus = sw_random_below(random, LEVEL_BONUS);
    s->sealed_bonus = style != SW_PLAIN ? sw_random_below(random, SEALED_BONUS) : 0;
    s->tidy = style == SW_TIDY;

    uint32_t exceptions = sw_random_below(random, UNTIDY_EDGES);
    uint64_t tightness = 0;
    for (uint32_t at = 0; at <= s->section_count; at++) {
        s->gap_edge[at] =
            !s->tidy || at == 0 || s->load[at] != s->load[at - 1] || sw_random_below(random, 1024) < exceptions;
        s->failures[at] -= s->failures[at] / RUNS_REMEMBERED;
        s->cells[at].room = tightness; /* the cells are idle between runs */
        if (s->crossing[at] + s->starting[at] > 0) {
            uint64_t space = s->ceiling[at] - s->floor[at];
            tightness += (1U << 20) / (sw_slack(s, at) / (space / 1024 + 1) + 20);
        }
    }
    for (sw_board_walk walk = sw_walk_begin(s, 0, s->section_count); sw_walk_next(&walk);) {
        sw_piece *piece = &s->pieces[walk.piece];
        piece->priority = by_length * sw_log2(piece->end - piece->first) + by_size * sw_log2(piece->size) +
                          by_tightness * sw_log2(s->cells[piece->end].room - s->cells[piece->first].room) +
                          sw_random_below(random, noise);
    }
    s->steps += 10 * (uint64_t)s->left + 12 * (uint64_t)s->section_count;
}

/* Finds the most urgent valley in `part`, and narrows `part` to the sections that unplaced pieces join to it. Leaves
 * the valley empty if there is none. */
static bool find_valley(sw_search *s, sw_sections *part, sw_sections *out_valley) {
    const uint64_t *floor = s->floor;
    const uint32_t *crossing = s->crossing;
    sw_sections whole = *part;
    uint32_t joined_from = whole.first;
    uint64_t best = 0;
    *out_valley = (sw_sections){0, 0};
    s->steps += 40 + 2 * (uint64_t)(whole.end - whole.first);
    for (uint32_t first = whole.first, end; first < whole.end; first = end) {
        uint64_t height = floor[first];
        uint8_t stale = s->stale[first];
        for (end = first + 1; crossing[end] > 0 && floor[end] == height; end++) {
            stale |= s->stale[end];
        }
        joined_from = crossing[first] == 0 ? first : joined_from;
        sw_sections flat = {first, end};
        if (sw_left_wall(s, flat) > height && sw_right_wall(s, flat) > height &&
            crossing[first] + s->starting[first] > 0) {
            if ((stale || s->verdicts[first].end != end) && !sw_look_ahead(s, flat)) {
                return false;
            }
            if (s->verdicts[first].urgency > best) {
                best = s->verdicts[first].urgency;
                *out_valley = flat;
                part->first = joined_from;
            }
        }
        if (crossing[end] == 0 && out_valley->end > joined_from) {
            part->end = end;
        }
    }
    return true;
}

static uint32_t choose_piece(sw_search *s, sw_sections valley, uint32_t section) {
    uint64_t floor = s->floor[section];
    uint64_t left = sw_left_wall(s, valley) - floor;
    uint64_t right = sw_right_wall(s, valley) - floor;
    uint32_t best = SW_NONE;
    uint32_t best_score = 0;
    for (sw_board_walk walk = sw_walk_begin(s, valley.first, section + 1); sw_walk_next(&walk); s->steps += 3) {
        const sw_piece *piece = &s->pieces[walk.piece];
        if (!piece->viable || piece->end <= section) {
            continue;
        }
        uint32_t score = 1 + piece->priority + piece->sealed_ends * s->sealed_bonus;
        if (piece->first == valley.first) {
            score += s->flush_bonus + (piece->size == left ? s->level_bonus : 0);
        }
        if (piece->end == valley.end) {
            score += s->flush_bonus + (piece->size == right ? s->level_bonus : 0);
        }
        if (score > best_score) {
            best_score = score;
            best = walk.piece;
        }
    }
    return best;
}

static bool advance(sw_search *s, sw_sections *part) {
    sw_sections valley;
    if (!find_valley(s, part, &valley)) {
        return false;
    }
    if (valley.end == 0) {
        *part = (sw_sections){0, s->section_count};
        return true;
    }
    uint32_t section = s->verdicts[valley.first].section;
    return section == SW_NONE ? sw_board_raise(s, valley, *part)
                              : sw_board_place(s, choose_piece(s, valley, section), *part);
}

/* Undoes moves up to the latest placement that the conflict depends on, and refuses it. False if there is none. */
static bool backjump(sw_search *s, sw_sections *part) {
    while (s->trail.count > 0) {
        sw_move move = s->trail.items[s->trail.count - 1];
        sw_board_undo(s);
        if (move.kind == SW_MOVE_MARK || move.changed.end <= s->conflict.first ||
            move.changed.first >= s->conflict.end) {
            continue;
        }
        if (move.kind == SW_MOVE_PLACE) {
            sw_board_refuse(s, &move);
            *part = move.context;
            return true;
        }
        s->conflict.first = SW_MIN(s->conflict.first, move.context.first);
        s->conflict.end = SW_MAX(s->conflict.end, move.context.end);
    }
    return false;
}

/* A dead end is good if little is left, and if the slack changes at few edges: each change must later be met by a gap
 * that starts or ends just there. */
static void keep_if_best(sw_search *s) {
    uint64_t score = s->left_worth;
    if (s->roughness_cost == SW_NONE || score >= s->best_score) {
        return;
    }
    if (s->roughness_cost > 0) {
        for (uint32_t at = 1; at < s->section_count; at++) {
            score += sw_slack(s, at) != sw_slack(s, at - 1) ? s->roughness_cost : 0;
        }
        s->steps += s->section_count;
    }
    if (score < s->best_score) {
        s->best_score = score;
        s->best_section = s->conflict_section != SW_NONE ? s->conflict_section : s->conflict.first;
        for (uint32_t i = 0; i < s->count; i++) {
            s->best_offsets[i] = sw_search_is_unplaced(s, i) ? SW_NO_HEIGHT : s->pieces[i].offset;
        }
        s->steps += 2 * (uint64_t)s->count;
    }
}

sw_search_outcome sw_search_attempt(sw_search *s, sw_random *random, sw_style style, uint64_t failures,
                                    uint64_t last_step) {
    sw_sections part = {0, s->section_count};
    s->best_score = UINT64_MAX;
    if (!sw_board_start(s)) {
        return SW_IMPOSSIBLE;
    }
    draw_preferences(s, random, style);
    while (s->left > 0) {
        if (s->steps >= last_step || s->trail.count > MOST_MARKS + 8 * (size_t)s->count) {
            return SW_GAVE_UP;
        }
        if (!SW_RESERVE(s->pool, &s->trail, s->trail.count + 2 * (size_t)s->count + 4)) {
            return SW_NO_MEMORY;
        }
        if (advance(s, &part)) {
            continue;
        }
        if (s->conflict_section != SW_NONE && s->failures[s->conflict_section] < MOST_FAILURES) {
            s->failures[s->conflict_section] += FAILURE_WEIGHT;
        }
        keep_if_best(s);
        if (failures-- == 0) {
            return SW_GAVE_UP;
        }
        if (!backjump(s, &part)) {
            return s->tidy ? SW_GAVE_UP : SW_IMPOSSIBLE;
        }
    }
    return SW_FOUND;
}
