/* Reads the selected images of a binary, on several threads if it may. */
#ifndef SW_ADMISSION_CODE_READ_IMAGES_H
#define SW_ADMISSION_CODE_READ_IMAGES_H

#include "admission/code/binary.h"

/* Reads every selected image. One that cannot be read records why; only a lack of memory, or a change to the
 * file, fails the call. */
SW_MUST_USE sw_status sw_binary_read(sw_binary *binary, sw_error *error);

#endif
