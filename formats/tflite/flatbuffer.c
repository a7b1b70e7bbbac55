#include "formats/tflite/flatbuffer.h"

#include "base/checked.h"

/* Blames the position `from` if the range does not lie within the file. */
static bool holds(sw_flatbuffer *file, uint64_t at, uint64_t bytes, uint64_t from) {
    if (!file->broken && !sw_range_fits(at, bytes, file->bytes)) {
        file->broken = true;
        file->broken_at = (uint32_t)SW_MIN(from, file->bytes);
    }
    return !file->broken;
}

uint64_t sw_flat_read(sw_flatbuffer *file, uint64_t at, uint32_t bytes) {
    uint64_t number = 0;
    for (uint32_t i = holds(file, at, bytes, at) ? bytes : 0; i-- > 0;) {
        number = number << 8 | file->data[at + i];
    }
    return number;
}

uint32_t sw_flat_follow(sw_flatbuffer *file, uint32_t at) {
    uint64_t target = at + sw_flat_read(file, at, 4);
    return holds(file, target, 4, at) ? (uint32_t)target : 0;
}

static sw_flat_table follow_to_table(sw_flatbuffer *file, uint32_t reference) {
    uint32_t at = sw_flat_follow(file, reference);
    uint64_t vtable = (uint64_t)((int64_t)at - (int32_t)sw_flat_read(file, at, 4));
    uint32_t vtable_bytes = holds(file, vtable, 4, at) ? (uint32_t)sw_flat_read(file, vtable, 2) : 0;
    if (!holds(file, vtable, vtable_bytes, at)) {
        return (sw_flat_table){0};
    }
    return (sw_flat_table){at, (uint32_t)vtable + 4, (SW_MAX(vtable_bytes, 4) - 4) / 2};
}

sw_flat_table sw_flat_root(sw_flatbuffer *file) {
    return follow_to_table(file, 0);
}

sw_flat_table sw_flat_item(sw_flatbuffer *file, sw_flat_vector tables, uint32_t index) {
    return follow_to_table(file, tables.at + 4 * index);
}

uint32_t sw_flat_field(sw_flatbuffer *file, sw_flat_table table, uint32_t field) {
    uint32_t offset = field < table.field_count ? (uint32_t)sw_flat_read(file, table.slots + 2 * field, 2) : 0;
    return offset != 0 ? table.at + offset : 0;
}

uint64_t sw_flat_number(sw_flatbuffer *file, sw_flat_table table, uint32_t field, uint32_t bytes, uint64_t if_absent) {
    uint32_t at = sw_flat_field(file, table, field);
    return at != 0 ? sw_flat_read(file, at, bytes) : if_absent;
}

sw_flat_table sw_flat_child(sw_flatbuffer *file, sw_flat_table table, uint32_t field) {
    uint32_t at = sw_flat_field(file, table, field);
    return at != 0 ? follow_to_table(file, at) : (sw_flat_table){0};
}

sw_flat_vector sw_flat_items(sw_flatbuffer *file, sw_flat_table table, uint32_t field, uint32_t item_bytes) {
    uint32_t at = sw_flat_field(file, table, field);
    if (at == 0) {
        return (sw_flat_vector){0};
    }
    at = sw_flat_follow(file, at);
    uint64_t count = sw_flat_read(file, at, 4);
    return holds(file, at + 4, count * item_bytes, at) ? (sw_flat_vector){at + 4, (uint32_t)count}
                                                       : (sw_flat_vector){0};
}
