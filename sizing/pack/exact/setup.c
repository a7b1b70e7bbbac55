#include "sizing/pack/exact/setup.h"

#include <string.h>

#include "base/checked.h"

bool sw_search_init(sw_pool *pool, const sw_problem *problem, sw_search *out_search) {
    sw_search *s = out_search;
    uint32_t pieces = problem->count;
    size_t edges = (size_t)problem->section_count + 1;
    *s = (sw_search){.pool = pool, .roughness_cost = SW_NONE, .pins_overlap = problem->pins_overlap};
    return SW_NEW(pool, s->pieces, pieces) && SW_NEW(pool, s->pins, problem->pin_count) &&
           SW_NEW(pool, s->ceiling, edges) && SW_NEW(pool, s->floor, edges) &&
           SW_NEW(pool, s->unplaced, pieces / 64 + 1) && SW_NEW(pool, s->best_offsets, pieces) &&
           SW_NEW(pool, s->limit, edges) && SW_NEW(pool, s->pinned, edges) && SW_NEW(pool, s->load, edges) &&
           SW_NEW(pool, s->crossing, edges) && SW_NEW(pool, s->starting, edges) &&
           SW_NEW(pool, s->born_before, edges) && SW_NEW(pool, s->failures, edges) && SW_NEW(pool, s->stale, edges) &&
           SW_NEW(pool, s->gap_edge, edges) && SW_NEW(pool, s->openers, edges) && SW_NEW(pool, s->verdicts, edges) &&
           SW_NEW(pool, s->cells, edges) && SW_NEW(pool, s->candidates, pieces);
}

void sw_search_add(sw_search *s, const sw_problem *problem, uint32_t block, sw_sections life) {
    uint64_t size = sw_round_up(problem->blocks[block].size, problem->grain);
    uint64_t alignment = problem->blocks[block].alignment;
    if (block >= problem->count) {
        uint64_t low = problem->pins[block - problem->count];
        s->pins[s->pin_count++] = (sw_pin){life.first, life.end, low, low + size};
        return;
    }
    sw_piece *piece = &s->pieces[s->count++];
    piece->first = life.first;
    piece->end = life.end;
    piece->size = size;
    piece->alignment = alignment == problem->grain ? 1 : alignment;
}

/* A piece's worth is mostly its being one of `count`, and partly its share of the area. */
static void set_worth(sw_search *s) {
    uint64_t largest = 1;
    for (uint32_t i = 0; i < s->count; i++) {
        largest |= s->pieces[i].size;
    }
    int shift = SW_MAX(50 - __builtin_clzll(largest), 0);
    uint64_t area = 0;
    for (uint32_t i = 0; i < s->count; i++) {
        area += (s->pieces[i].size >> shift) * (s->pieces[i].end - s->pieces[i].first);
    }
    const uint64_t by_area = SW_WHOLE_WORTH / 4;
    for (uint32_t i = 0; i < s->count; i++) {
        uint64_t own = (s->pieces[i].size >> shift) * (s->pieces[i].end - s->pieces[i].first);
        uint64_t share = area < 1ULL << 35 ? own * by_area / (area + 1) : own / (area / by_area);
        s->pieces[i].worth = (uint32_t)((SW_WHOLE_WORTH - by_area) / s->count + share);
    }
}

void sw_search_load(sw_search *s) {
    size_t edges = (size_t)s->section_count + 1;
    memset(s->load, 0, edges * sizeof *s->load);
    memset(s->born_before, 0, edges * sizeof *s->born_before);
    memset(s->failures, 0, edges * sizeof *s->failures);
    s->irregular = s->pin_count > 0;
    for (uint32_t i = 0; i < s->count; i++) {
        sw_piece *piece = &s->pieces[i];
        piece->clear_from = SW_NO_HEIGHT;
        s->irregular |= piece->alignment > 1;
        s->born_before[piece->first + 1]++;
        s->load[piece->first] += piece->size;
        s->load[piece->end] -= piece->size;
    }
    for (uint32_t i = 0; i < s->pin_count; i++) {
        s->load[s->pins[i].first] += s->pins[i].high - s->pins[i].low;
        s->load[s->pins[i].end] -= s->pins[i].high - s->pins[i].low;
    }
    for (uint32_t at = 0; at < s->section_count; at++) {
        s->born_before[at + 1] += s->born_before[at];
        s->load[at + 1] += s->load[at];
    }
    set_worth(s);
    s->steps += 15 * (uint64_t)s->count + 3 * edges;
}

void sw_search_unplace_all(sw_search *s) {
    memset(s->unplaced, 0xff, s->count / 64 * sizeof *s->unplaced);
    s->unplaced[s->count / 64] = (1ULL << s->count % 64) - 1;
}

void sw_search_clear(sw_search *s, uint64_t ceiling) {
    for (uint32_t at = 0; at < s->section_count; at++) {
        s->floor[at] = 0;
        s->ceiling[at] = ceiling;
    }
    sw_search_unplace_all(s);
}
