/* A reader's `graph` and `plan`, for one whose `open` leaves `lifetimes` in the source. */
#ifndef SW_FORMATS_ROWS_H
#define SW_FORMATS_ROWS_H

#include "formats/reader.h"

sw_status sw_graph_of_rows(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph, sw_error *error);
sw_status sw_plan_of_rows(const sw_source *source, sw_graph *graph, const sw_plan_options *options, sw_plan **out_plan,
                          sw_error *error);

#endif
