/* One sweep over the accesses, forward or backward: records the writes, and links an access to the latest writers of
 * its bytes. It numbers the tasks in turns, from 1 in its own direction.
 *
 * A wide read, of many slices, would need an edge for each, and a cache that is read at every step quadratically many.
 * So its edges come in rounds, each of which leaves out those that the graph so far is known to imply. */
#ifndef SW_GRAPH_SWEEP_H
#define SW_GRAPH_SWEEP_H

#include "graph/cells.h"
#include "graph/dag.h"
#include "graph/edges.h"

/* The writers that a wide read links to. The samples are needed where ranges are scattered: there the nearest writers
 * alone form only short chains, which imply little. Other accesses get all of their edges in the first round. */
typedef enum sw_round { SW_NEAREST_WRITER, SW_SAMPLED_WRITERS, SW_ALL_WRITERS } sw_round;

enum { SW_MOST_LASTS = 8 };

/* An entry in a node's list of tasks that already wait for all of its writers. */
typedef struct sw_reader {
    uint32_t turn;
    uint32_t next; /* one more than its index, or 0 */
} sw_reader;

/* A run is a chain of tasks that write neighbouring cells. It is named by its first turn. */
typedef struct sw_writer {
    uint32_t run; /* 0 if it is in none */
    bool continued;
    uint32_t search; /* the latest that visited the task */
} sw_writer;

typedef struct sw_sweep {
    sw_derivation *state;
    const sw_cells *cells;
    sw_round round;
    const sw_dag *known; /* the graph of the earlier rounds */
    bool forward;
    sw_pool pool;
    sw_cell_node *nodes;
    uint32_t (*lasts)[SW_MOST_LASTS]; /* of each node: `last_count` of its writers, which the others precede */
    SW_VECTOR(sw_reader) readers;
    sw_writer *writers; /* by turn */
    uint32_t *stack;
    uint32_t search;
} sw_sweep;

bool sw_is_wide(const sw_cells *cells, const sw_access *access);

/* Fills in everything after `pool`. False when memory runs out. */
SW_MUST_USE bool sw_sweep_start(sw_sweep *pass);

void sw_sweep_record(sw_sweep *pass, const sw_access *write);

/* Also answers whether every cell of the access has a writer. */
SW_MUST_USE sw_status sw_sweep_link(sw_sweep *pass, const sw_access *access, bool *out_written);

#endif
