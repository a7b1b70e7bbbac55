#include "sizing/pack/exact/lookahead.h"

#include <string.h>

#include "base/checked.h"
#include "sizing/pack/exact/moves.h"

#define ANY_HEIGHT (SW_NO_HEIGHT - 1)

static const sw_gap_state no_gap = {SW_NO_HEIGHT, 0};

typedef struct view {
    sw_sections valley;
    uint32_t count; /* of candidates */
    uint64_t cap;   /* on the height that a neighbour forces on a gap */
} view;

static sw_gap_state open_gap(sw_gap_state gap, uint64_t neighbour) {
    return (sw_gap_state){SW_MIN(gap.neighbour, neighbour), ANY_HEIGHT};
}

static sw_gap_state extend_gap(sw_gap_state gap, uint64_t room) {
    return (sw_gap_state){gap.neighbour <= room ? gap.neighbour : SW_NO_HEIGHT, SW_MIN(gap.room, room)};
}

/* The tallest neighbour that can end the gap. */
static uint64_t close_gap(sw_gap_state gap) {
    return gap.neighbour != SW_NO_HEIGHT ? ANY_HEIGHT : gap.room;
}

static uint32_t list_candidates(sw_search *s, sw_sections valley) {
    uint64_t floor = s->floor[valley.first];
    uint32_t count = 0;
    uint64_t seen = 0;
    for (sw_board_walk walk = sw_walk_begin(s, valley.first, valley.end); sw_walk_next(&walk); seen++) {
        sw_piece *piece = &s->pieces[walk.piece];
        bool fits = (piece->end <= valley.end) & (piece->refused_at != floor);
        if (s->irregular && fits) {
            fits = sw_board_lowest_offset(s, piece, floor) == floor;
        }
        piece->viable = false;
        s->candidates[count] = walk.piece;
        count += fits;
    }
    s->steps += 20 + 3 * seen;
    return count;
}

static void clear_cells(sw_search *s, sw_sections valley) {
    uint64_t floor = s->floor[valley.first];
    for (uint32_t at = valley.first; at <= valley.end; at++) {
        s->cells[at] = (sw_valley_cell){.edge = SW_NO_HEIGHT, .room = sw_slack(s, at)};
    }
    /* Passing through a pin takes no slack. */
    for (const sw_pin *pin = s->pins; pin < s->pins + s->pin_count && pin->low <= floor; pin++, s->steps += 2) {
        for (uint32_t at = SW_MAX(pin->first, valley.first); pin->high > floor && at < SW_MIN(pin->end, valley.end);) {
            s->cells[at++].room = 1;
        }
    }
}

/* Here a cell's `edge` is the lowest piece that can end there. */
static bool pass_from_left(sw_search *s, view v) {
    sw_valley_cell *cells = s->cells;
    uint64_t floor = s->floor[v.valley.first];
    sw_gap_state gap = no_gap;
    uint32_t next = 0;
    uint32_t reached = v.valley.first;
    cells[reached].edge = SW_MIN(sw_left_wall(s, v.valley) - floor, v.cap);
    cells[reached].sealed_left = true;
    for (uint32_t at = v.valley.first;; at++) {
        uint64_t tallest = s->gap_edge[at] ? close_gap(gap) : 0;
        if (cells[at].edge != SW_NO_HEIGHT) {
            tallest = ANY_HEIGHT;
            reached = at;
            gap = s->gap_edge[at] ? open_gap(gap, cells[at].edge) : gap;
        }
        if (at == v.valley.end) {
            return SW_MIN(sw_right_wall(s, v.valley) - floor, v.cap) <= tallest ||
                   sw_dead_end(s, sw_with_walls(s, v.valley), reached);
        }
        for (; next < v.count && s->pieces[s->candidates[next]].first == at; next++) {
            sw_piece *piece = &s->pieces[s->candidates[next]];
            uint64_t height = SW_MIN(piece->size, v.cap);
            if (height <= tallest) {
                piece->viable = true;
                cells[piece->end].edge = SW_MIN(cells[piece->end].edge, height);
                cells[piece->end].sealed_left |= cells[at].sealed_left;
            }
        }
        gap = extend_gap(gap, cells[at].room);
        cells[at].from_left = gap;
    }
}

/* Here a cell's `edge` becomes the tallest piece that can end there. */
static void pass_from_right(sw_search *s, view v) {
    sw_valley_cell *cells = s->cells;
    uint64_t wall = SW_MIN(sw_right_wall(s, v.valley) - s->floor[v.valley.first], v.cap);
    sw_gap_state gap = s->gap_edge[v.valley.end] ? open_gap(no_gap, wall) : no_gap;
    uint32_t next = v.count;
    cells[v.valley.end].edge = ANY_HEIGHT;
    cells[v.valley.end].sealed_right = true;
    for (uint32_t at = v.valley.end; at-- > v.valley.first;) {
        sw_valley_cell *cell = &cells[at];
        gap = extend_gap(gap, cell->room);
        cell->may_stay_empty = (gap.neighbour <= cell->from_left.room) | (cell->from_left.neighbour <= gap.room);
        cell->edge = s->gap_edge[at] ? close_gap(gap) : 0;
        for (; next > 0 && s->pieces[s->candidates[next - 1]].first == at; next--) {
            sw_piece *piece = &s->pieces[s->candidates[next - 1]];
            sw_valley_cell *end = &cells[piece->end];
            uint64_t height = SW_MIN(piece->size, v.cap);
            if (height > end->edge) {
                piece->viable = false;
                continue;
            }
            gap = s->gap_edge[at] ? open_gap(gap, height) : gap;
            cell->edge = ANY_HEIGHT;
            cell->sealed_right |= end->sealed_right;
            cell->cover_change += piece->viable;
            end->cover_change -= piece->viable;
            piece->sealed_ends = (uint8_t)(cell->sealed_left + end->sealed_right);
        }
    }
}

/* Prefers a section that has often failed and has few ways to be covered. */
static void choose_section(sw_search *s, sw_sections valley) {
    enum { GAP_WAYS = 3, BASE_WEIGHT = 16 };
    uint64_t best_weight = 0;
    uint64_t best_ways = 1;
    uint32_t best = SW_NONE;
    uint32_t covers = 0;
    for (uint32_t at = valley.first; at < valley.end; at++) {
        covers += s->cells[at].cover_change;
        uint64_t ways = covers + GAP_WAYS * s->cells[at].may_stay_empty;
        uint64_t weight = ways == 1 ? 1ULL << 36 : (uint64_t)s->failures[at] + BASE_WEIGHT;
        if (covers > 0 && weight * best_ways > best_weight * ways) {
            best_weight = weight;
            best_ways = ways;
            best = at;
        }
    }
    if (best != SW_NONE) {
        s->verdicts[valley.first] = (sw_board_verdict){valley.end, best, (best_weight << 24) / best_ways};
    }
}

bool sw_look_ahead(sw_search *s, sw_sections valley) {
    /* With pins, alignments or tidy gaps, a gap can stop at any height. */
    view v = {valley, list_candidates(s, valley), s->irregular || s->tidy ? 1 : ANY_HEIGHT};
    s->verdicts[valley.first] = (sw_board_verdict){valley.end, SW_NONE, UINT64_MAX};
    if (v.count > 0) {
        s->steps += 8 * (uint64_t)v.count + 10 * (uint64_t)(valley.end - valley.first);
        clear_cells(s, valley);
        if (!pass_from_left(s, v)) {
            s->stale[valley.first] = 1;
            return false;
        }
        pass_from_right(s, v);
        choose_section(s, valley);
    }
    memset(s->stale + valley.first, 0, valley.end - valley.first);
    return true;
}
