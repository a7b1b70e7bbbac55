#include "admission/code/read/msgpack_cursor.h"

/* How the tags from 0xc0 to 0xdf go on: a big-endian field, then `fixed` bytes and, if it is a length, that many. */
typedef struct tag_shape {
    sw_packed_type type;
    uint8_t field_bytes;
    uint8_t fixed_bytes;
    bool is_length;
} tag_shape;

enum { FIRST_TAG = 0xc0, UNUSED_TAG = 0xc1, NEGATIVE_TAGS = 0xe0 };

static tag_shape shape_of(uint8_t tag) {
    if (tag >= 0xc4 && tag <= 0xc9) { /* binary and extension */
        return (tag_shape){SW_PACKED_OTHER, (uint8_t)(1 << (tag - 0xc4) % 3), tag >= 0xc7, true};
    }
    if (tag == 0xca || tag == 0xcb) { /* float */
        return (tag_shape){SW_PACKED_OTHER, 0, tag == 0xca ? 4 : 8, false};
    }
    if (tag >= 0xcc && tag <= 0xd3) { /* integer */
        return (tag_shape){tag <= 0xcf ? SW_PACKED_UNSIGNED : SW_PACKED_OTHER, (uint8_t)(1 << tag % 4), 0, false};
    }
    if (tag >= 0xd4 && tag <= 0xd8) { /* fixed extension */
        return (tag_shape){SW_PACKED_OTHER, 0, (uint8_t)(1 + (1 << (tag - 0xd4))), false};
    }
    if (tag >= 0xd9 && tag <= 0xdb) {
        return (tag_shape){SW_PACKED_STRING, (uint8_t)(1 << (tag - 0xd9)), 0, true};
    }
    if (tag >= 0xdc && tag < NEGATIVE_TAGS) {
        return (tag_shape){tag <= 0xdd ? SW_PACKED_ARRAY : SW_PACKED_MAP, tag % 2 == 0 ? 2 : 4, 0, false};
    }
    return (tag_shape){SW_PACKED_OTHER};
}

static bool next_item(sw_span *rest, sw_packed *item) {
    uint8_t tag = sw_span_u8(*rest, 0);
    tag_shape shape;
    item->value = 0;
    if (tag >= FIRST_TAG) {
        shape = shape_of(tag);
    } else if (tag >= 0xa0) {
        shape = (tag_shape){.type = SW_PACKED_STRING, .is_length = true};
        item->value = tag & 0x1fU;
    } else if (tag >= 0x80) {
        shape = (tag_shape){.type = tag >= 0x90 ? SW_PACKED_ARRAY : SW_PACKED_MAP};
        item->value = tag & 0xfU;
    } else {
        shape = (tag_shape){.type = SW_PACKED_UNSIGNED};
        item->value = tag;
    }
    for (size_t i = 1; i <= shape.field_bytes; i++) {
        item->value = item->value << 8 | sw_span_u8(*rest, i);
    }
    item->type = shape.type;
    size_t head_bytes = 1U + shape.field_bytes + shape.fixed_bytes;
    if (tag == UNUSED_TAG || !sw_span_part(*rest, head_bytes, shape.is_length ? item->value : 0, &item->text)) {
        return false;
    }
    *rest = sw_span_from(*rest, head_bytes + item->text.bytes);
    return true;
}

bool sw_packed_read(sw_span *rest, sw_packed_type type, sw_packed *out_item) {
    return next_item(rest, out_item) && out_item->type == type;
}

bool sw_packed_skip(sw_span *rest) {
    /* Every item takes a byte at least, so a count that lies is caught at once. */
    for (uint64_t pending = 1; pending > 0; pending--) {
        sw_packed item;
        if (pending > rest->bytes || !next_item(rest, &item)) {
            return false;
        }
        pending += item.type == SW_PACKED_ARRAY ? item.value : item.type == SW_PACKED_MAP ? 2 * item.value : 0;
    }
    return true;
}
