/* Reads a FlatBuffer that nothing has checked. The first fault sticks, and whatever cannot be read is absent. */
#ifndef SW_FORMATS_TFLITE_FLATBUFFER_H
#define SW_FORMATS_TFLITE_FLATBUFFER_H

#include "base/text.h"
#include "slotwise/api.h"

typedef struct sw_flatbuffer {
    const uint8_t *data;
    uint32_t bytes;
    bool broken;
    uint32_t broken_at; /* the position of the reference or the length that leads outside */
} sw_flatbuffer;

/* Positions count from the file's start. All zeros is an absent table, or an absent vector. */
typedef struct sw_flat_table {
    uint32_t at;
    uint32_t slots; /* the position of its vtable's first field */
    uint32_t field_count;
} sw_flat_table;

typedef struct sw_flat_vector {
    uint32_t at; /* of its first item */
    uint32_t count;
} sw_flat_vector;

/* A little-endian number of up to 8 bytes. */
uint64_t sw_flat_read(sw_flatbuffer *file, uint64_t at, uint32_t bytes);
/* Where the reference at `at` leads. */
uint32_t sw_flat_follow(sw_flatbuffer *file, uint32_t at);

sw_flat_table sw_flat_root(sw_flatbuffer *file);
sw_flat_table sw_flat_item(sw_flatbuffer *file, sw_flat_vector tables, uint32_t index);

/* The field's position, or 0 if it is absent. */
uint32_t sw_flat_field(sw_flatbuffer *file, sw_flat_table table, uint32_t field);
uint64_t sw_flat_number(sw_flatbuffer *file, sw_flat_table table, uint32_t field, uint32_t bytes, uint64_t if_absent);
sw_flat_table sw_flat_child(sw_flatbuffer *file, sw_flat_table table, uint32_t field);
/* All of its items lie within the file. A string is a vector of bytes. */
sw_flat_vector sw_flat_items(sw_flatbuffer *file, sw_flat_table table, uint32_t field, uint32_t item_bytes);

static inline int32_t sw_flat_int(sw_flatbuffer *file, sw_flat_vector numbers, uint32_t index) {
    return (int32_t)sw_flat_read(file, numbers.at + 4ULL * index, 4);
}

static inline bool sw_flat_text_is(const sw_flatbuffer *file, sw_flat_vector bytes, const char *word) {
    return sw_text_is((sw_text){(const char *)file->data + bytes.at, bytes.count}, word);
}

#endif
