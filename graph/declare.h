/* Checks one of the caller's declarations, and copies it into the graph. */
#ifndef SW_GRAPH_DECLARE_H
#define SW_GRAPH_DECLARE_H

#include "graph/graph.h"

/* These refuse a name that is missing or too long, and point the argument at copies that the graph owns. `what` says
 * whose it is. */
SW_MUST_USE sw_status sw_copy_name(sw_graph *graph, const char **name, const char *what, sw_error *error);
SW_MUST_USE sw_status sw_copy_names(sw_graph *graph, const char *const **names, uint32_t count, const char *what,
                                    sw_error *error);

/* Puts the Definition's name, if the body is one, before the error's message. */
void sw_blame_body(const sw_graph *graph, uint32_t body, sw_error *error);

/* Copies a name, and enters it in `names`, which must not have it yet. */
SW_MUST_USE sw_status sw_declare_name(sw_graph *graph, sw_table *names, const char **name, size_t index,
                                      const char *what, sw_error *error);

SW_MUST_USE sw_status sw_declare_properties(sw_graph *graph, const sw_graph_properties *given, sw_error *error);
SW_MUST_USE sw_status sw_declare_buffer(sw_graph *graph, uint32_t body, const sw_buffer *given, sw_error *error);
SW_MUST_USE sw_status sw_declare_task(sw_graph *graph, uint32_t body, const sw_task *given, sw_error *error);

/* Adds a buffer for each scratch argument. They come last, so that the caller's indices count up without gaps. */
SW_MUST_USE sw_status sw_declare_scratch(sw_graph *graph, uint32_t body, sw_error *error);

#endif
