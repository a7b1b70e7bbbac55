/* Reads msgpack in place. msgpack-c would call malloc, and for as many items as the data claims. */
#ifndef SW_ADMISSION_CODE_READ_MSGPACK_CURSOR_H
#define SW_ADMISSION_CODE_READ_MSGPACK_CURSOR_H

#include "admission/code/span.h"

typedef enum sw_packed_type {
    SW_PACKED_OTHER,
    SW_PACKED_UNSIGNED,
    SW_PACKED_STRING,
    SW_PACKED_ARRAY,
    SW_PACKED_MAP
} sw_packed_type;

typedef struct sw_packed {
    sw_packed_type type;
    uint64_t value; /* the number, or how many items or pairs follow */
    sw_span text;
} sw_packed;

/* Each moves `*rest` past what it read, and answers false if the data is malformed or of another type. */

/* Of an array or a map, only the head. */
SW_MUST_USE bool sw_packed_read(sw_span *rest, sw_packed_type type, sw_packed *out_item);
/* One whole value, however deep. */
SW_MUST_USE bool sw_packed_skip(sw_span *rest);

#endif
