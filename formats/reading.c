/* What readers call. */
#include "formats/reader.h"

sw_status sw_source_blame(const sw_source *source, sw_status status, sw_error *error) {
    const char *path = source->path;
    if (status != SW_OK && error != NULL && path != NULL &&
        (strncmp(error->message, path, strlen(path)) != 0 || error->message[strlen(path)] != ':')) {
        sw_error_prefix(error, "%s", path);
    }
    return status;
}

sw_status sw_open_json(sw_source *source, const sw_json *json, sw_json_declarer *declare, sw_error *error) {
    SW_TRY(sw_builder_create(&source->pool.allocator, &source->builder, error));
    sw_pool scratch = sw_pool_make(&source->pool.allocator);
    sw_status status =
        declare(&(sw_reading){&scratch, source->graph_name, &source->warnings, error}, json, source->builder);
    sw_pool_release(&scratch);
    return status;
}
