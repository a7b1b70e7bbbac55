/* Tells what an image holds. */
#ifndef SW_ADMISSION_CODE_CONTENT_H
#define SW_ADMISSION_CODE_CONTENT_H

#include "admission/code/binary.h"

/* A cubin, PTX or hsaco by its first bytes; otherwise SW_CONTENT_UNKNOWN. */
sw_image_content sw_content_of(sw_span data);

#endif
