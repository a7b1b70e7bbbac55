#include "formats/readers.h"

#include "base/wrong_files.h"
#include "text/gzip.h"

extern const sw_reader sw_onnx_reader, sw_tflite_reader, sw_json_graph_reader, sw_deps_reader, sw_recording_reader,
    sw_csv_reader, sw_swg_reader;

/* Of those with one form, the first that recognises the content takes it. */
static const sw_reader *const readers[] = {
    &sw_onnx_reader,      &sw_tflite_reader, &sw_json_graph_reader, &sw_deps_reader,
    &sw_recording_reader, &sw_csv_reader,    &sw_swg_reader,
};

sw_spelling sw_none_of_the_formats(void) {
    sw_spelling list = {"not"};
    for (size_t i = 0; i < SW_COUNT_OF(readers); i++) {
        size_t length = strlen(list.text);
        const char *before = i == 0 ? "" : i + 1 < SW_COUNT_OF(readers) ? "," : " or";
        (void)snprintf(list.text + length, sizeof list.text - length, "%s %s", before, readers[i]->title);
    }
    return list;
}

static const sw_reader *find_reader(sw_form form, const sw_content *content) {
    for (size_t i = 0; i < SW_COUNT_OF(readers); i++) {
        if (readers[i]->form == form && readers[i]->recognise(content)) {
            return readers[i];
        }
    }
    return NULL;
}

/* A file of no known kind is refused by its head. */
bool sw_is_read_whole(sw_text head) {
    const sw_reader *reader = find_reader(SW_FORM_BYTES, &(sw_content){head});
    return reader != NULL ? !reader->reads_own_file : sw_may_hold_text(head);
}

static sw_status open_json(sw_source *source, sw_json *json, sw_error *error) {
    SW_TRY(sw_json_parse(json));
    const sw_content content = {json->text, json};
    source->reader = find_reader(SW_FORM_JSON, &content);
    if (source->reader == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "this JSON is neither a graph, which has \"slotwise\": 1, nor a deps.json, which has \"tasks\", "
                       "\"tensors\" and \"edges\"");
    }
    return source->reader->open(source, &content, error);
}

static bool is_json_array(sw_text trimmed) {
    return sw_text_starts_with(trimmed, "[") && trimmed.data[trimmed.bytes - 1] == ']';
}

static const char *describe_other_text(sw_text trimmed) {
    if (is_json_array(trimmed)) {
        return "a JSON array; a graph or a deps.json is an object";
    }
    if (sw_text_starts_with(trimmed, "//") || sw_text_starts_with(trimmed, "/*")) {
        return "text that starts with a comment, and JSON has no comments";
    }
    return "text, but neither JSON nor a CSV with the header id,lower,upper,size near its start "
           "(SW_MAX_CSV_TITLE_LINES)";
}

static sw_status open_text(sw_source *source, sw_content content, sw_error *error) {
    SW_TRY(sw_decode_text(&source->unpacked, &content.text, error));
    sw_text trimmed = sw_text_trim(content.text);
    if (sw_text_starts_with(trimmed, "{")) {
        sw_json json = {.text = content.text, .pool = sw_pool_make(&source->pool.allocator), .error = error};
        sw_status status = open_json(source, &json, error);
        sw_pool_release(&json.pool);
        return status;
    }
    /* Anything else may be a title above the real content, unless it opens markup or a list. */
    bool is_markup = sw_text_starts_with(trimmed, "<") || sw_text_starts_with(trimmed, "```");
    source->reader = is_markup || is_json_array(trimmed) ? NULL : find_reader(SW_FORM_TEXT, &content);
    if (source->reader == NULL) {
        return sw_refuse_wrong_file(content.text, describe_other_text(trimmed), SW_INVALID_ARGUMENT, error);
    }
    return source->reader->open(source, &content, error);
}

sw_status sw_open_content(sw_source *source, sw_content content, sw_error *error) {
    SW_TRY(sw_gunzip(&source->unpacked, &content.text, error));
    source->reader = find_reader(SW_FORM_BYTES, &content);
    if (source->reader != NULL) {
        return source->reader->open(source, &content, error);
    }
    if (sw_is_text(content.text)) {
        return open_text(source, content, error);
    }
    return sw_refuse_wrong_file(content.text, sw_none_of_the_formats().text, SW_INVALID_ARGUMENT, error);
}
