/* A .swg file as a source. The core reads the format. */
#include "formats/reader.h"

static bool recognise(const sw_content *content) {
    return sw_plan_recognise(content->text.data, content->text.bytes);
}

static sw_status open_plan(sw_source *source, const sw_content *content, sw_error *error) {
    return sw_plan_load_memory(content->text.data, content->text.bytes, &source->pool.allocator, &source->plan, error);
}

const sw_reader sw_swg_reader = {
    .format = SW_FORMAT_SWG, .title = "a .swg file", .form = SW_FORM_BYTES, .recognise = recognise, .open = open_plan};
