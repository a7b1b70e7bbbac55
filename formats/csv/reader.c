/* A lifetime CSV as a source. */
#include "formats/csv/csv.h"
#include "formats/rows.h"

static bool recognise(const sw_content *content) {
    return sw_is_lifetime_csv(content->text);
}

static sw_status open_rows(sw_source *source, const sw_content *content, sw_error *error) {
    sw_lifetimes *rows;
    if (!SW_NEW(&source->pool, rows, 1)) {
        return sw_fail_memory(error);
    }
    source->lifetimes = rows;
    return sw_read_lifetime_csv(&(sw_reading){&source->pool, NULL, &source->warnings, error}, content->text, rows);
}

const sw_reader sw_csv_reader = {.format = SW_FORMAT_LIFETIME_CSV,
                                 .title = "a lifetime CSV",
                                 .form = SW_FORM_TEXT,
                                 .recognise = recognise,
                                 .open = open_rows,
                                 .graph = sw_graph_of_rows,
                                 .plan = sw_plan_of_rows};
