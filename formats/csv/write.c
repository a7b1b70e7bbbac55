#include "base/output.h"
#include "formats/csv/csv.h"

static void write_id(sw_output *output, const char *id) {
    sw_text text = {id, strlen(id)};
    /* Quoted for any delimiter, as a spreadsheet may split at others than the comma. */
    bool quoted = strpbrk(id, ",;|\t\"\r\n") != NULL || sw_text_trim(text).bytes != text.bytes;
    sw_output_bytes(output, "\"", quoted);
    sw_output_bytes(output, "'", sw_csv_needs_guard(text));
    for (const char *quote; (quote = strchr(id, '"')) != NULL; id = quote + 1) {
        sw_output_bytes(output, id, (size_t)(quote - id));
        sw_output_text(output, "\"\"");
    }
    sw_output_text(output, id);
    sw_output_text(output, quoted ? "\"," : ",");
}

static void write_bytes(sw_output *output, uint64_t bytes) {
    sw_output_text(output, ",");
    sw_output_u64(output, bytes);
}

sw_status sw_lifetimes_write_csv(const sw_item *items, const char *const *ids, const uint64_t *offsets, size_t count,
                                 const sw_text_sink *sink, sw_error *error) {
    if ((count > 0 && (items == NULL || ids == NULL)) || sink == NULL || sink->write == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "items, their ids and a sink are needed");
    }
    bool has_alignment = false;
    for (size_t i = 0; i < count; i++) {
        has_alignment |= items[i].alignment > 1;
    }
    sw_output output = {.sink = sink};
    sw_output_text(&output, has_alignment ? "id,lower,upper,size,alignment" : "id,lower,upper,size");
    sw_output_text(&output, offsets != NULL ? ",offset\n" : "\n");
    for (size_t i = 0; i < count && !output.failed; i++) {
        write_id(&output, ids[i]);
        sw_output_i64(&output, items[i].lower);
        sw_output_text(&output, ",");
        sw_output_i64(&output, items[i].upper);
        write_bytes(&output, items[i].bytes);
        if (has_alignment) {
            write_bytes(&output, items[i].alignment > 1 ? items[i].alignment : 1);
        }
        if (offsets != NULL) {
            write_bytes(&output, offsets[i]);
        }
        sw_output_text(&output, "\n");
    }
    return sw_output_finish(&output, error);
}
