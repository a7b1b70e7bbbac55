#include "graph/cell_tree.h"

#include "base/checked.h"

static void add_to_summary(sw_cell_tree tree, sw_interval cells, sw_cell_summary *summary) {
    while (tree.node->split && !sw_tree_within(tree, cells)) {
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

sw_cell_summary sw_summarise_cells(sw_cell_tree tree, sw_interval cells) {
    sw_cell_summary summary = {.written = true};
    add_to_summary(tree, cells, &summary);
    return summary;
}
