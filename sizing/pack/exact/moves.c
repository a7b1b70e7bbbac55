#include "sizing/pack/exact/moves.h"

#include <string.h>

#include "base/checked.h"

/* Recounts `pinned` over some sections, after their floors moved. */
static void count_pins(sw_search *s, sw_sections range) {
    if (s->pin_count == 0 || s->pins_overlap) {
        return;
    }
    memset(s->pinned + range.first, 0, (range.end - range.first) * sizeof *s->pinned);
    for (const sw_pin *pin = s->pins; pin < s->pins + s->pin_count; pin++) {
        for (uint32_t at = SW_MAX(pin->first, range.first); at < SW_MIN(pin->end, range.end); at++) {
            uint64_t low = SW_MAX(pin->low, s->floor[at]);
            uint64_t high = SW_MIN(pin->high, s->ceiling[at]);
            s->pinned[at] += high > low ? high - low : 0;
            s->steps += 2;
        }
    }
    s->steps += 2 * (uint64_t)s->pin_count;
}

static bool is_overfull(const sw_search *s, uint32_t section) {
    return !sw_range_fits(s->floor[section], s->pinned[section], s->limit[section]);
}

/* Some unplaced piece of a section must be able to start at its limit or below: one that lies within the stretch
 * around it where no floor is above that. */
static bool find_opener(sw_search *s, uint32_t section) {
    uint64_t limit = s->limit[section];
    sw_sections low = {section, section + 1};
    if (s->crossing[section] + s->starting[section] == 0) {
        s->openers[section] = (sw_opener){section, section + 1, SW_NONE};
        return true;
    }
    while (s->crossing[low.first] > 0 && s->floor[low.first - 1] <= limit) {
        low.first--;
    }
    while (s->crossing[low.end] > 0 && s->floor[low.end] <= limit) {
        low.end++;
    }
    s->steps += 25 + low.end - low.first;
    uint32_t from = s->born_before[low.first];
    uint32_t to = s->born_before[section + 1];
    uint64_t mask = (1ULL << to % 64) - 1;
    for (uint32_t word = to / 64 + 1; word-- > from / 64; mask = UINT64_MAX) {
        uint64_t bits = s->unplaced[word] & mask & (word == from / 64 ? UINT64_MAX << from % 64 : UINT64_MAX);
        while (bits != 0) {
            uint32_t bit = 63 - (uint32_t)__builtin_clzll(bits);
            const sw_piece *piece = &s->pieces[word * 64 + bit];
            if (piece->end > section && piece->end <= low.end) {
                s->openers[section] = (sw_opener){piece->first, piece->end, word * 64 + bit};
                return true;
            }
            bits ^= 1ULL << bit;
            s->steps += 3;
        }
    }
    return sw_dead_end(s, sw_with_walls(s, low), section);
}

/* Sums the unplaced pieces into `limit` and the counts, for now as changes from one section to the next. */
static void note_unplaced(sw_search *s) {
    size_t edges = (size_t)s->section_count + 1;
    memset(s->limit, 0, edges * sizeof *s->limit);
    memset(s->pinned, 0, edges * sizeof *s->pinned);
    memset(s->crossing, 0, edges * sizeof *s->crossing);
    memset(s->starting, 0, edges * sizeof *s->starting);
    memset(s->stale, 1, edges);
    s->left = 0;
    s->left_worth = 0;
    for (sw_board_walk walk = sw_walk_begin(s, 0, s->section_count); sw_walk_next(&walk);) {
        sw_piece *piece = &s->pieces[walk.piece];
        piece->refused_at = SW_NO_HEIGHT;
        s->limit[piece->first] += piece->size;
        s->limit[piece->end] -= piece->size;
        s->crossing[piece->first + 1]++;
        s->crossing[piece->end]--;
        s->starting[piece->first]++;
        s->left++;
        s->left_worth += piece->worth;
    }
    s->steps += 6 * (uint64_t)s->left + 6 * edges;
}

bool sw_board_start(sw_search *s) {
    s->trail.count = 0;
    note_unplaced(s);
    count_pins(s, (sw_sections){0, s->section_count});
    uint64_t unplaced = 0;
    uint64_t highest = 0;
    for (uint32_t at = 0; at < s->section_count; at++) {
        unplaced += s->limit[at];
        s->limit[at] = s->ceiling[at] - unplaced;
        s->crossing[at + 1] += s->crossing[at];
        s->openers[at] = (sw_opener){0, s->section_count, SW_NONE};
        if (unplaced > 0 && (unplaced > s->ceiling[at] || is_overfull(s, at))) {
            return false;
        }
        highest = SW_MAX(highest, s->floor[at]);
    }
    for (uint32_t at = 0; at < s->section_count; at++) {
        if (highest > s->limit[at] && !find_opener(s, at)) {
            return false;
        }
    }
    return true;
}

uint64_t sw_board_lowest_offset(sw_search *s, sw_piece *piece, uint64_t floor) {
    uint64_t offset = sw_round_up(floor, piece->alignment);
    if (floor < piece->clear_from || offset > piece->clear_to) {
        const sw_pin *pin = s->pins;
        piece->clear_from = floor;
        piece->clear_to = SW_NO_HEIGHT;
        for (; pin < s->pins + s->pin_count && piece->clear_to == SW_NO_HEIGHT; pin++) {
            if (pin->high <= offset || pin->end <= piece->first || pin->first >= piece->end) {
                continue;
            }
            if (pin->low >= offset + piece->size) {
                piece->clear_to = pin->low - piece->size;
            } else {
                offset = sw_round_up(pin->high, piece->alignment);
            }
        }
        piece->clear_offset = offset;
        s->steps += 2 * (uint64_t)(pin - s->pins);
    }
    s->steps += 4;
    return SW_MAX(offset, piece->clear_offset);
}

static void make_stale(sw_search *s, sw_sections changed) {
    uint32_t first = changed.first - (changed.first > 0);
    memset(s->stale + first, 1, changed.end + 1 - first);
    s->steps += 15 + changed.end - first;
}

static void push(sw_search *s, sw_move move) {
    s->trail.items[s->trail.count++] = move;
}

static void mark_refused(sw_search *s, uint32_t index, uint64_t height) {
    sw_piece *piece = &s->pieces[index];
    push(s, (sw_move){SW_MOVE_MARK, index, {piece->first, piece->end}, {0, 0}, piece->refused_at});
    piece->refused_at = height;
}

/* After the floor of `changed` rose. `placed` is the piece that did it, or the number of pieces. */
static bool check_floors(sw_search *s, sw_sections changed, uint32_t placed, sw_sections part) {
    uint64_t height = s->floor[changed.first];
    if (s->capped) {
        for (sw_board_walk walk = sw_walk_begin(s, part.first, changed.end); sw_walk_next(&walk); s->steps += 2) {
            const sw_piece *piece = &s->pieces[walk.piece];
            if (piece->latest < height && piece->end > changed.first) {
                uint32_t at = SW_MAX(changed.first, piece->first);
                return sw_dead_end(s, (sw_sections){at, at + 1}, at);
            }
        }
    }
    s->steps += part.end - part.first;
    for (uint32_t at = part.first; at < part.end; at++) {
        const sw_opener *opener = &s->openers[at];
        bool lost = (height > s->limit[at] && opener->first < changed.end && opener->end > changed.first) ||
                    opener->piece == placed;
        if (lost && !find_opener(s, at)) {
            return false;
        }
    }
    return true;
}

typedef struct piece_range {
    uint32_t first;
    uint32_t end;
} piece_range;

/* The pieces with the same lifetime as this one, which are its neighbours in the list. */
static piece_range peers_of(sw_search *s, uint32_t index) {
    const sw_piece *piece = &s->pieces[index];
    piece_range peers = {index, index + 1};
    while (peers.first > s->born_before[piece->first] && s->pieces[peers.first - 1].end == piece->end) {
        peers.first--;
    }
    while (peers.end < s->born_before[piece->first + 1] && s->pieces[peers.end].end == piece->end) {
        peers.end++;
    }
    s->steps += 3 * (uint64_t)(peers.end - peers.first);
    return peers;
}

bool sw_board_place(sw_search *s, uint32_t index, sw_sections part) {
    sw_piece *piece = &s->pieces[index];
    sw_sections span = {piece->first, piece->end};
    uint64_t size = piece->size;
    uint64_t floor = s->floor[span.first];
    push(s, (sw_move){SW_MOVE_PLACE, index, span, part, floor});
    piece->offset = floor;
    sw_search_toggle(s, index);
    s->left--;
    s->left_worth -= piece->worth;
    s->starting[span.first]--;
    s->crossing[span.first]++;
    for (uint32_t at = span.first; at < span.end; at++) {
        s->floor[at] = floor + size;
        s->limit[at] += size;
        s->crossing[at]--;
    }
    make_stale(s, span);
    /* A peer that failed here would fail right above too, since the two could swap. */
    piece_range peers = peers_of(s, index);
    for (uint32_t peer = peers.first; peer < peers.end && !s->irregular; peer++) {
        if (s->pieces[peer].refused_at == floor && sw_search_is_unplaced(s, peer) &&
            s->pieces[peer].latest + s->pieces[peer].size == piece->latest + size) {
            mark_refused(s, peer, floor + size);
        }
    }
    return check_floors(s, span, index, part);
}

void sw_board_refuse(sw_search *s, const sw_move *placement) {
    const sw_piece *piece = &s->pieces[placement->piece];
    sw_sections reason = {SW_MIN(s->conflict.first, piece->first), SW_MAX(s->conflict.end, piece->end)};
    push(s, (sw_move){SW_MOVE_REFUSE, placement->piece, placement->changed, reason, 0});
    piece_range peers = peers_of(s, placement->piece);
    for (uint32_t peer = peers.first; peer < peers.end; peer++) {
        const sw_piece *twin = &s->pieces[peer];
        if (twin->size == piece->size && twin->alignment == piece->alignment && twin->latest == piece->latest &&
            sw_search_is_unplaced(s, peer)) {
            mark_refused(s, peer, placement->before);
        }
    }
}

/* A tidy gap also stops where it has used up the slack that a section has over its neighbour outside. */
static uint64_t tidy_top(const sw_search *s, sw_sections valley, uint64_t top) {
    uint64_t inside[2] = {sw_slack(s, valley.first), sw_slack(s, valley.end - 1)};
    uint64_t outside[2] = {valley.first > 0 ? sw_slack(s, valley.first - 1) : 0,
                           valley.end < s->section_count ? sw_slack(s, valley.end) : 0};
    for (int side = 0; side < 2; side++) {
        if (inside[side] > outside[side]) {
            top = SW_MIN(top, s->floor[valley.first] + inside[side] - outside[side]);
        }
    }
    return top;
}

/* The lowest piece over the valley reaches over a wall, or else could slide down to where its alignment or a pin
 * stops it. */
static uint64_t next_floor(sw_search *s, sw_sections valley) {
    uint64_t floor = s->floor[valley.first];
    uint64_t top = SW_MIN(sw_left_wall(s, valley), sw_right_wall(s, valley));
    for (sw_board_walk walk = sw_walk_begin(s, valley.first, valley.end); s->irregular && sw_walk_next(&walk);) {
        sw_piece *piece = &s->pieces[walk.piece];
        if (piece->end <= valley.end && piece->refused_at != floor) {
            uint64_t rest = sw_board_lowest_offset(s, piece, floor);
            top = rest > floor ? SW_MIN(top, rest) : top;
        }
    }
    return s->tidy && top != SW_NO_HEIGHT ? tidy_top(s, valley, top) : top;
}

static void set_floor(sw_search *s, sw_sections range, uint64_t floor) {
    for (uint32_t at = range.first; at < range.end; at++) {
        s->floor[at] = floor;
    }
    count_pins(s, range);
    make_stale(s, range);
}

bool sw_board_raise(sw_search *s, sw_sections valley, sw_sections part) {
    uint64_t floor = s->floor[valley.first];
    uint64_t top = next_floor(s, valley);
    sw_sections reason = sw_with_walls(s, valley);
    if (top == SW_NO_HEIGHT || !s->gap_edge[valley.first] || !s->gap_edge[valley.end]) {
        return sw_dead_end(s, reason, s->gap_edge[valley.first] ? valley.end - 1 : valley.first);
    }
    /* A refused piece could move down into the gap if it fitted, and could slide down through it from right above. */
    for (sw_board_walk walk = sw_walk_begin(s, valley.first, valley.end); !s->tidy && sw_walk_next(&walk);
         s->steps += 4) {
        const sw_piece *piece = &s->pieces[walk.piece];
        if (piece->end <= valley.end && piece->refused_at == floor) {
            if (piece->size <= top - floor) {
                return sw_dead_end(s, reason, SW_NONE);
            }
            mark_refused(s, walk.piece, top);
        }
    }
    push(s, (sw_move){SW_MOVE_RAISE, 0, valley, reason, floor});
    set_floor(s, valley, top);
    for (uint32_t at = valley.first; at < valley.end; at++) {
        if (is_overfull(s, at)) {
            return sw_dead_end(s, reason, at);
        }
    }
    return check_floors(s, valley, s->count, part);
}

void sw_board_undo(sw_search *s) {
    const sw_move *move = &s->trail.items[--s->trail.count];
    sw_piece *piece = &s->pieces[move->piece];
    sw_sections span = move->changed;
    if (move->kind == SW_MOVE_RAISE) {
        set_floor(s, span, move->before);
        return;
    }
    if (move->kind == SW_MOVE_MARK) {
        piece->refused_at = move->before;
    } else if (move->kind == SW_MOVE_PLACE) {
        uint64_t size = piece->size;
        for (uint32_t at = span.first; at < span.end; at++) {
            s->floor[at] -= size;
            s->limit[at] -= size;
            s->crossing[at]++;
        }
        s->crossing[span.first]--;
        s->starting[span.first]++;
        sw_search_toggle(s, move->piece);
        s->left++;
        s->left_worth += piece->worth;
    }
    make_stale(s, span);
}
