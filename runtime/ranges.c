/* A treap, ordered by start and then by index. A node's priority is a hash of its index. */
#include "runtime/ranges.h"

#include "base/checked.h"
#include "base/random.h"

enum { BEFORE, AFTER };

static uint32_t root_of(const sw_ranges *ranges) {
    return ranges->nodes.count > 0 ? ranges->root : SW_NONE;
}

static uint64_t reach(const sw_range_node *nodes, uint32_t at, sw_range_part part) {
    return at != SW_NONE ? nodes[at].reaches[part] : 0;
}

static void refresh(sw_range_node *nodes, uint32_t at) {
    sw_range_node *node = &nodes[at];
    for (sw_range_part part = 0; part < SW_RANGE_PARTS; part++) {
        uint64_t before = reach(nodes, node->children[BEFORE], part);
        uint64_t after = reach(nodes, node->children[AFTER], part);
        node->floors[part] = SW_MAX(node->ends[part], before);
        node->reaches[part] = SW_MAX(node->floors[part], after);
    }
}

static int side_of(const sw_range_node *nodes, uint32_t index, uint32_t at) {
    bool after = nodes[index].start != nodes[at].start ? nodes[index].start > nodes[at].start : index > at;
    return after ? AFTER : BEFORE;
}

/* Answers the subtree's new root. */
static uint32_t insert(sw_range_node *nodes, uint32_t at, uint32_t index) {
    if (at == SW_NONE) {
        return index;
    }
    int side = side_of(nodes, index, at);
    uint32_t child = insert(nodes, nodes[at].children[side], index);
    if (sw_mix64(child) < sw_mix64(at)) {
        nodes[at].children[side] = child;
        return at;
    }
    nodes[at].children[side] = nodes[child].children[!side];
    nodes[child].children[!side] = at;
    refresh(nodes, at);
    refresh(nodes, child);
    return child;
}

void sw_ranges_add(sw_ranges *ranges, uint64_t start) {
    uint32_t root = root_of(ranges);
    uint32_t index = (uint32_t)ranges->nodes.count++;
    ranges->nodes.items[index] = (sw_range_node){.start = start, .children = {SW_NONE, SW_NONE}};
    ranges->root = insert(ranges->nodes.items, root, index);
}

static void refresh_path(sw_range_node *nodes, uint32_t at, uint32_t index) {
    if (at != index) {
        refresh_path(nodes, nodes[at].children[side_of(nodes, index, at)], index);
    }
    refresh(nodes, at);
}

void sw_ranges_resize(sw_ranges *ranges, uint32_t index, uint64_t used_bytes, uint64_t written_bytes) {
    sw_range_node *node = &ranges->nodes.items[index];
    uint64_t used_end = used_bytes > 0 ? node->start + used_bytes : 0;
    uint64_t written_end = written_bytes > 0 ? node->start + written_bytes : 0;
    if (node->ends[SW_RANGE_USED] != used_end || node->ends[SW_RANGE_WRITTEN] != written_end) {
        node->ends[SW_RANGE_USED] = used_end;
        node->ends[SW_RANGE_WRITTEN] = written_end;
        refresh_path(ranges->nodes.items, ranges->root, index);
    }
}

bool sw_ranges_find_gap(const sw_ranges *ranges, sw_range_part part, sw_range wanted, sw_range *out_gap) {
    const sw_range_node *nodes = ranges->nodes.items;
    sw_range gap = {0, UINT64_MAX};
    /* A subtree that reaches nowhere has only empty ranges. */
    for (uint32_t at = root_of(ranges); reach(nodes, at, part) > 0;) {
        const sw_range_node *node = &nodes[at];
        if (node->start >= wanted.end) {
            gap.end = node->start;
            at = node->children[BEFORE];
        } else {
            gap.start = SW_MAX(gap.start, node->floors[part]);
            at = node->children[AFTER];
        }
    }
    *out_gap = gap;
    return gap.start <= wanted.start;
}

static sw_status visit_below(const sw_range_node *nodes, uint32_t at, sw_range_part part, sw_range wanted,
                             sw_range_visitor *visit, void *context) {
    for (; reach(nodes, at, part) > wanted.start; at = nodes[at].children[AFTER]) {
        SW_TRY(visit_below(nodes, nodes[at].children[BEFORE], part, wanted, visit, context));
        if (nodes[at].start >= wanted.end) {
            break;
        }
        SW_TRY(nodes[at].ends[part] > wanted.start ? visit(context, at) : SW_OK);
    }
    return SW_OK;
}

sw_status sw_ranges_visit(const sw_ranges *ranges, sw_range_part part, sw_range wanted, sw_range_visitor *visit,
                          void *context) {
    return visit_below(ranges->nodes.items, root_of(ranges), part, wanted, visit, context);
}
