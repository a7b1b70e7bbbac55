/* Walks a file by its kind, and an archive by its members. */
#ifndef SW_ADMISSION_CODE_FIND_FILE_H
#define SW_ADMISSION_CODE_FIND_FILE_H

#include "admission/code/find/walk.h"

/* Any kind of file. SW_NOT_FOUND if it is of no known kind. */
SW_MUST_USE sw_status sw_walk_file(sw_walk *walk, sw_span file);

#endif
