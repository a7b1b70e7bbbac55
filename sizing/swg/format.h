/* The .swg file: this header, then a flat run of msgpack values in the order that save.c writes them.
 * docs/internals/swg.md describes it. A released version's layout never changes. */
#ifndef SW_SIZING_SWG_FORMAT_H
#define SW_SIZING_SWG_FORMAT_H

#include "slotwise/api.h"

/* As in PNG, these bytes show a transfer that changed line ends or dropped the top bit. */
#define SW_SWG_MAGIC "\x89SWG\r\n\x1a\n"
#define SW_SWG_VERSION 2U

/* Version 2 is version 1 with sections in front. They come first so that the loader can read one in step with the
 * buffers or tasks that it describes. A new field is a new tag, not a new version. */
typedef enum sw_swg_tag {
    SW_SWG_MAIN = 0, /* not a section: version 1's values */
    SW_SWG_UNDERSIZED = 1,
    /* Each of these has entries: the number of a declared buffer or task, counted through all bodies, and its value. */
    SW_SWG_IDENTITIES = 2,
    SW_SWG_MODULES = 3,
    SW_SWG_WORKSPACES = 4,
    SW_SWG_JOINED_EDGES = 5, /* the added edges, if some pass through joins */
    SW_SWG_HEAP_LIMIT = 6,   /* one number */
    SW_SWG_RECIPES = 7,      /* entries, as for identities */
    SW_SWG_OVERLAPS = 8,     /* entries: the number of a declared argument, and its distance */
    SW_SWG_TAG_COUNT
} sw_swg_tag;

typedef struct sw_swg_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    uint64_t payload_bytes;
    uint64_t checksum; /* XXH3 of the payload */
} sw_swg_header;

SW_STATIC_ASSERT(sizeof(sw_swg_header) == 32);

#endif
