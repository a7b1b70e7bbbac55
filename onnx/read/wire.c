#include "onnx/read/wire.h"

#include <sys/mman.h>

#include "base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX stores numbers little-endian");

static bool take_bytes(pb_istream_t *stream, uint64_t size, onnx_bytes *out_bytes) {
    *out_bytes = (onnx_bytes){stream->state, (size_t)size};
    return size <= stream->bytes_left && pb_read(stream, NULL, (size_t)size);
}

static bool take_value(pb_istream_t *stream, pb_wire_type_t wire, uint64_t *out_integer, onnx_bytes *out_bytes) {
    uint64_t size;
    *out_integer = 0;
    *out_bytes = (onnx_bytes){stream->state, 0};
    switch (wire) {
    case PB_WT_VARINT:
        return pb_decode_varint(stream, out_integer);
    case PB_WT_32BIT:
        return take_bytes(stream, 4, out_bytes);
    case PB_WT_64BIT:
        return take_bytes(stream, 8, out_bytes);
    case PB_WT_STRING:
        return pb_decode_varint(stream, &size) && take_bytes(stream, size, out_bytes);
    default:
        return false;
    }
}

static bool damaged(onnx_reader *reader, const uint8_t *at) {
    WIRE_FAIL(reader, SW_CORRUPT, "the protobuf field at byte %td is truncated or damaged", at - reader->start);
    return false;
}

static void note_window(onnx_reader *reader, const uint8_t *at) {
    uintptr_t window = (uintptr_t)at / ONNX_WINDOW_BYTES;
    for (uint32_t i = reader->window_count; i > 0; i--) {
        if (reader->windows[i - 1] == window) {
            return;
        }
    }
    if (reader->window_count == ONNX_RESIDENT_WINDOWS) {
        (void)madvise((void *)reader->start, reader->mapped_bytes, MADV_DONTNEED);
        reader->window_count = 0;
    }
    reader->windows[reader->window_count++] = window;
}

bool sw_wire_next(onnx_reader *reader, onnx_field *field) {
    if (reader->status != SW_OK || field->rest.bytes_left == 0) {
        return false;
    }
    const uint8_t *at = field->rest.state;
    bool ended;
    if (reader->mapped_bytes > 0) {
        note_window(reader, at);
    }
    return (pb_decode_tag(&field->rest, &field->wire, &field->number, &ended) && field->number != 0 &&
            take_value(&field->rest, field->wire, &field->integer, &field->bytes)) ||
           damaged(reader, at);
}

void sw_wire_count(onnx_reader *reader, onnx_bytes message, uint32_t out_counts[ONNX_FIELD_NUMBERS]) {
    memset(out_counts, 0, ONNX_FIELD_NUMBERS * sizeof *out_counts);
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number < ONNX_FIELD_NUMBERS && ++out_counts[field.number] > SW_MAX_ONNX_NODES) {
            WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "the list at byte %td has more than %u entries",
                      message.data - reader->start, SW_MAX_ONNX_NODES);
        }
    }
}

static bool charge(onnx_reader *reader, size_t count, size_t item_bytes) {
    if (count > SW_MAX_ONNX_STRUCTURE_BYTES || (reader->taken += count * item_bytes) > SW_MAX_ONNX_STRUCTURE_BYTES) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "apart from its weights, the model needs more than %u bytes",
                  SW_MAX_ONNX_STRUCTURE_BYTES);
    }
    return reader->status == SW_OK;
}

void *sw_wire_allocate(onnx_reader *reader, size_t count, size_t item_bytes) {
    void *items = charge(reader, count, item_bytes) ? sw_pool_piece(reader->pool, count, item_bytes) : NULL;
    if (items == NULL) {
        WIRE_FAIL(reader, SW_OUT_OF_MEMORY, "out of host memory");
    }
    return items;
}

const char *sw_wire_name(onnx_reader *reader, const onnx_field *field) {
    onnx_bytes text = field->bytes;
    if (text.size > SW_MAX_NAME_BYTES) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "the name at byte %td is longer than %u bytes", text.data - reader->start,
                  SW_MAX_NAME_BYTES);
    } else if (field->wire != PB_WT_STRING || memchr(text.data, 0, text.size) != NULL) {
        damaged(reader, text.data);
    }
    if (text.size == 0 || !charge(reader, text.size + 1, 1)) {
        return "";
    }
    const char *name = sw_pool_text(reader->pool, (const char *)text.data, text.size);
    if (name == NULL) {
        WIRE_FAIL(reader, SW_OUT_OF_MEMORY, "out of host memory");
    }
    return name != NULL ? name : "";
}

size_t sw_wire_numbers(onnx_reader *reader, onnx_bytes message, uint32_t number, pb_wire_type_t wire, void *out_items,
                       size_t item_bytes, size_t capacity) {
    size_t count = 0;
    ONNX_EACH_FIELD(reader, message, field) {
        bool packed = field.wire == PB_WT_STRING;
        if (field.number != number || (packed && field.bytes.size == 0)) {
            continue;
        }
        pb_istream_t items = pb_istream_from_buffer(field.bytes.data, packed ? field.bytes.size : 0);
        do {
            if (packed ? !take_value(&items, wire, &field.integer, &field.bytes) : field.wire != wire) {
                damaged(reader, message.data);
                return 0;
            }
            if (count < capacity) {
                const void *item = wire == PB_WT_VARINT ? (const void *)&field.integer : field.bytes.data;
                memcpy((char *)out_items + count * item_bytes, item, item_bytes);
            }
            count++;
        } while (items.bytes_left > 0);
    }
    return count;
}
