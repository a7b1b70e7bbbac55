/* Proves that every use of one occupant of the heap happens before every use of the next. Tasks are nodes in a valid
 * order, and a join is here a task that uses nothing. The planners have their own reachability, and share none of this.
 */
#ifndef SW_SIZING_VERIFY_PRECEDENCE_H
#define SW_SIZING_VERIFY_PRECEDENCE_H

#include "graph/nodes.h"

typedef struct sw_succession {
    const sw_lists *predecessors;
    const sw_lists *users; /* of each occupant */
    /* From an occupant to one that takes its bytes, grouped by the latter. No use of the first comes after a use of the
     * second in the order; a task that uses both counts as ordered. */
    const sw_handovers *handovers;
} sw_succession;

typedef struct sw_race {
    sw_handover occupants;
    sw_edge tasks; /* SW_NONE if there is no race */
} sw_race;

/* False when memory runs out. */
SW_MUST_USE bool sw_find_race(sw_pool *pool, const sw_succession *succession, sw_race *out_race);

#endif
