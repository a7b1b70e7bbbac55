/* The host's file formats that carry GPU code: ELF, PE and COFF. */
#ifndef SW_ADMISSION_CODE_FIND_HOST_FILES_H
#define SW_ADMISSION_CODE_FIND_HOST_FILES_H

#include "admission/code/find/walk.h"

SW_MUST_USE sw_status sw_walk_elf(sw_walk *walk, sw_span file);
SW_MUST_USE sw_status sw_walk_pe(sw_walk *walk, sw_span file);
/* `header` is the offset of the COFF header. */
SW_MUST_USE sw_status sw_walk_coff(sw_walk *walk, sw_span file, uint64_t header);
bool sw_is_coff_object(sw_span file);

#endif
