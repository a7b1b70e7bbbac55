/* The release these headers belong to. */
#ifndef SLOTWISE_VERSION_H
#define SLOTWISE_VERSION_H

#include "slotwise/api.h"

SW_BEGIN_DECLS

#define SW_VERSION_MAJOR 0
#define SW_VERSION_MINOR 3
#define SW_VERSION_PATCH 0

/* The linked library's release, such as "0.1.0". Static storage; any thread. */
SW_API const char *sw_version(void);

SW_END_DECLS

#endif
