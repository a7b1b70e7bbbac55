#include "graph/cell_tree.h"

#include "base/checked.h"

void sw_record_write(sw_cell_tree tree, sw_span cells, uint32_t writer) {
    sw_cell_node *node = tree.node;
    if (sw_tree_within(tree, cells)) {
        *node = (sw_cell_node){.latest = writer, .written = true};
        return;
    }
    sw_cell_tree lower = sw_lower_half(tree);
    sw_cell_tree upper = sw_upper_half(tree);
    if (!node->mixed) {
        *lower.node = *upper.node = *node;
    }
    if (cells.first < lower.cells.end) {
        sw_record_write(lower, cells, writer);
    }
    if (cells.end > lower.cells.end) {
        sw_record_write(upper, cells, writer);
    }
    bool mixed = lower.node->mixed | upper.node->mixed | (lower.node->latest != upper.node->latest);
    *node = (sw_cell_node){.latest = writer, .mixed = mixed, .written = lower.node->written & upper.node->written};
}

static void add_to_summary(sw_cell_tree tree, sw_span cells, sw_cell_summary *summary) {
    while (tree.node->mixed && !sw_tree_within(tree, cells)) {
        sw_cell_tree lower = sw_lower_half(tree);
        bool reaches_upper = cells.end > lower.cells.end;
        if (reaches_upper && cells.first < lower.cells.end) {
            add_to_summary(lower, cells, summary);
        }
        tree = reaches_upper ? sw_upper_half(tree) : lower;
    }
    summary->latest = SW_MAX(summary->latest, tree.node->latest);
    summary->written &= tree.node->written;
}

sw_cell_summary sw_summarise_cells(sw_cell_tree tree, sw_span cells) {
    sw_cell_summary summary = {.written = true};
    add_to_summary(tree, cells, &summary);
    return summary;
}
