/* The edges of an image, from whichever table holds them. Inline, as a scheduler reads them for every task. */
#ifndef SW_ABI_NODES_H
#define SW_ABI_NODES_H

#include "abi/image.h"
#include "slotwise/regions.h"

typedef struct sw_image_edges {
    const sw_task_record *tasks;
    const sw_node_record *nodes; /* NULL if each task is its own node */
    const uint32_t *successors;
    uint32_t node_count;
    uint32_t edge_count;
} sw_image_edges;

static inline sw_image_edges sw_edges_among_tasks(const uint8_t *image) {
    const sw_image_header *header = SW_RECORD_AT(sw_image_header, image, 0);
    return (sw_image_edges){sw_task_records(image), NULL, SW_RECORD_AT(uint32_t, image, header->successors),
                            header->task_count, header->edge_count};
}

static inline sw_image_edges sw_edges_among_nodes(const uint8_t *image) {
    const sw_node_table *table = sw_node_table_of(SW_RECORD_AT(sw_image_header, image, 0));
    if (table == NULL) {
        return sw_edges_among_tasks(image);
    }
    const sw_node_record *nodes = SW_RECORD_AT(sw_node_record, table + 1, 0);
    return (sw_image_edges){NULL, nodes, SW_RECORD_AT(uint32_t, nodes + table->node_count, 0), table->node_count,
                            table->edge_count};
}

static inline sw_node_record sw_node_record_at(const sw_image_edges *edges, uint32_t node) {
    return edges->nodes != NULL ? edges->nodes[node]
                                : (sw_node_record){node, edges->tasks[node].fan_in, edges->tasks[node].successors_end};
}

static inline sw_region_node sw_read_node(const sw_image_edges *edges, uint32_t node) {
    sw_node_record record = sw_node_record_at(edges, node);
    uint32_t first = node > 0 ? sw_node_record_at(edges, node - 1).successors_end : 0;
    return (sw_region_node){record.position, record.fan_in, edges->successors + first, record.successors_end - first};
}

#endif
