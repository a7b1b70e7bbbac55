/* Hashes who last wrote the bytes that a task reads. Only the graph's ranges enter it, not its edges or a plan, and a
 * range takes logarithmic time however many tasks wrote it. */
#ifndef SW_WITNESS_PRODUCERS_H
#define SW_WITNESS_PRODUCERS_H

#include "base/error.h"
#include "base/pool.h"
#include "slotwise/graph.h"

/* Gives each task a key, in `pool`: a hash of its name, its literals, its inputs and the keys of their producers. */
SW_MUST_USE sw_status sw_key_tasks(sw_pool *pool, const sw_graph *graph, uint64_t **out_keys, sw_error *error);

#endif
