/* Walks fatbins and bundles, whichever come. */
#ifndef SW_ADMISSION_CODE_FIND_CONTAINERS_H
#define SW_ADMISSION_CODE_FIND_CONTAINERS_H

#include "admission/code/find/walk.h"

bool sw_starts_with_container(sw_span data);

/* A run of fatbins and bundles, with zeros between them. */
SW_MUST_USE sw_status sw_walk_containers(sw_walk *walk, sw_span run);

#endif
