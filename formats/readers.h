/* The readers of the text formats. Their messages leave the file's name to the caller. */
#ifndef SW_FORMATS_READERS_H
#define SW_FORMATS_READERS_H

#include "formats/json.h"
#include "slotwise/builder.h"
#include "slotwise/formats.h"

typedef struct sw_reading {
    sw_pool *pool;
    const char *graph_name; /* unless the text gives one */
    const sw_warnings *warnings;
    sw_error *error;
} sw_reading;

/* These fill the builder, which the caller finishes, and use the pool as scratch. */
SW_MUST_USE sw_status sw_read_json_graph(const sw_reading *reading, const sw_json *json, sw_builder *builder);
SW_MUST_USE sw_status sw_read_deps_json(const sw_reading *reading, const sw_json *json, sw_builder *builder);
SW_MUST_USE sw_status sw_chain_lifetimes(const sw_reading *reading, const sw_lifetimes *lifetimes, sw_builder *builder);

/* Whether one of the first lines is the header of a lifetime CSV, or nearly. */
bool sw_is_lifetime_csv(sw_text text);
/* The result lies in the pool, and does not refer to the text. */
SW_MUST_USE sw_status sw_read_lifetime_csv(const sw_reading *reading, sw_text text, sw_lifetimes *out_lifetimes);

#endif
