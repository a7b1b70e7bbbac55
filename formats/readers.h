/* The table of readers, and the choice among them. */
#ifndef SW_FORMATS_READERS_H
#define SW_FORMATS_READERS_H

#include "formats/reader.h"

/* Whether more than the head of this file must be read before sw_open_content. */
bool sw_is_read_whole(sw_text head);

/* Unpacks, decodes and parses as far as it takes to find the reader, sets that in the source, and opens with it. */
SW_MUST_USE sw_status sw_open_content(sw_source *source, sw_content content, sw_error *error);

/* "not an ONNX model, a TFLite model, a JSON graph, ... or a .swg file" */
sw_spelling sw_none_of_the_formats(void);

#endif
