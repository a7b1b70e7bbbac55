/* Turns one unpacked image into code objects. */
#ifndef SW_ADMISSION_CODE_READ_OBJECTS_H
#define SW_ADMISSION_CODE_READ_OBJECTS_H

#include "admission/code/read/reader.h"

/* Appends to `objects`. Kernels that were read before a failure are kept. */
SW_MUST_USE sw_status sw_read_content(sw_image_reader *reader, sw_image_content content, sw_span data);

#endif
