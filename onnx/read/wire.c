#include "onnx/read/wire.h"

#include <sys/mman.h>

#include "base/checked.h"
#include "base/wrong_files.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ONNX stores numbers little-endian");

static bool take_bytes(onnx_bytes *rest, uint64_t size, onnx_bytes *out_bytes) {
    if (size > rest->size) {
        return false;
    }
    *out_bytes = (onnx_bytes){rest->data, (size_t)size};
    *rest = (onnx_bytes){rest->data + size, rest->size - (size_t)size};
    return true;
}

static bool take_long_varint(onnx_bytes *rest, uint64_t *out_value) {
    pb_istream_t stream = pb_istream_from_buffer(rest->data, rest->size);
    return pb_decode_varint(&stream, out_value) && take_bytes(rest, rest->size - stream.bytes_left, &(onnx_bytes){0});
}

/* Nearly all tags and lengths are one byte, and a stream costs two calls for each. */
static inline bool take_varint(onnx_bytes *rest, uint64_t *out_value) {
    if (rest->size == 0 || rest->data[0] >= 0x80) {
        return take_long_varint(rest, out_value);
    }
    *out_value = *rest->data++;
    rest->size--;
    return true;
}

static inline bool take_value(onnx_bytes *rest, pb_wire_type_t wire, uint64_t *out_integer, onnx_bytes *out_bytes) {
    uint64_t size;
    *out_integer = 0;
    *out_bytes = (onnx_bytes){rest->data, 0};
    switch (wire) {
    case PB_WT_VARINT:
        return take_varint(rest, out_integer);
    case PB_WT_32BIT:
        return take_bytes(rest, 4, out_bytes);
    case PB_WT_64BIT:
        return take_bytes(rest, 8, out_bytes);
    case PB_WT_STRING:
        return take_varint(rest, &size) && take_bytes(rest, size, out_bytes);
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

onnx_reader sw_wire_begin(sw_pool *pool, sw_file *file, sw_error *error) {
    return (onnx_reader){.pool = pool, .start = file->data, .error = error, .file = file->partial ? file : NULL};
}

bool sw_wire_changed(onnx_reader *reader) {
    WIRE_FAIL(reader, SW_IO_ERROR, "the file was overwritten while it was being read");
    return false;
}

enum { LONGEST_HEADER = 20 /* a tag, and a length or a number */, MOST_READ_AHEAD = 1 << 17 };

static bool is_ready(const onnx_reader *reader, const uint8_t *at) {
    return (uintptr_t)at - (uintptr_t)reader->ready.data < reader->ready.size;
}

/* Nodes follow one another, and are read in long runs. The jump over a weight ends a run. */
static bool fetch_run(onnx_reader *reader, const uint8_t *at, size_t bytes) {
    bool in_order = (uintptr_t)at - (uintptr_t)reader->ready.data < reader->ready.size + SW_FILE_HEAD_BYTES;
    reader->read_ahead =
        in_order ? SW_MIN(2 * reader->read_ahead + SW_FILE_HEAD_BYTES, MOST_READ_AHEAD) : SW_FILE_HEAD_BYTES / 8;
    reader->ready = (onnx_bytes){at, SW_MAX(bytes, reader->read_ahead)};
    sw_file_trim(reader->file);
    return sw_file_fetch(reader->file, at, reader->ready.size + LONGEST_HEADER) || sw_wire_changed(reader);
}

bool sw_wire_fetch(onnx_reader *reader, onnx_bytes bytes) {
    if (reader->status != SW_OK || reader->file == NULL || bytes.size == 0) {
        return reader->status == SW_OK;
    }
    return (is_ready(reader, bytes.data) && is_ready(reader, bytes.data + bytes.size - 1)) ||
           fetch_run(reader, bytes.data, bytes.size);
}

static bool make_ready(onnx_reader *reader, const uint8_t *at) {
    if (reader->file != NULL) {
        return fetch_run(reader, at, 0);
    }
    if (reader->mapped_bytes > 0) {
        note_window(reader, at);
    } else {
        reader->ready = (onnx_bytes){NULL, SIZE_MAX};
    }
    return true;
}

bool sw_wire_next(onnx_reader *reader, onnx_field *field) {
    if (reader->status != SW_OK || field->rest.size == 0) {
        return false;
    }
    const uint8_t *at = field->rest.data;
    if (!is_ready(reader, at) && !make_ready(reader, at)) {
        return false;
    }
    uint64_t tag;
    if (!take_varint(&field->rest, &tag) || tag > UINT32_MAX || tag >> 3 == 0) {
        return damaged(reader, at);
    }
    field->number = (uint32_t)(tag >> 3);
    field->wire = (pb_wire_type_t)(tag & 7);
    return take_value(&field->rest, field->wire, &field->integer, &field->bytes) || damaged(reader, at);
}

sw_status sw_wire_finish(const onnx_reader *reader, sw_file *file) {
    sw_text content = {file->bytes > 0 ? (const char *)file->data : "", file->bytes};
    bool refused = reader->status != SW_OK && reader->status != SW_OUT_OF_MEMORY;
    sw_status status = reader->status;
    if (refused && sw_file_fetch(file, file->data, SW_FILE_HEAD_BYTES) && sw_describe_wrong_file(content) != NULL) {
        status = sw_refuse_wrong_file(content, "", status, reader->error);
    }
    sw_file_forget(file);
    SW_TRY(sw_file_check(file, reader->error));
    return status;
}

void sw_wire_count(onnx_reader *reader, onnx_bytes message, uint32_t out_counts[ONNX_FIELD_NUMBERS]) {
    memset(out_counts, 0, ONNX_FIELD_NUMBERS * sizeof *out_counts);
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number < ONNX_FIELD_NUMBERS && ++out_counts[field.number] > SW_MAX_ONNX_NODES) {
            WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "the list at byte %td has more than %u entries (SW_MAX_ONNX_NODES)",
                      message.data - reader->start, SW_MAX_ONNX_NODES);
        }
    }
}

onnx_bytes sw_wire_find(onnx_reader *reader, onnx_bytes message, uint32_t number) {
    onnx_bytes found = {message.data, 0};
    ONNX_EACH_FIELD(reader, message, field) {
        found = field.number == number ? field.bytes : found;
    }
    return found;
}

void sw_wire_check_structure(onnx_reader *reader, uint64_t bytes) {
    if (bytes > SW_MAX_ONNX_STRUCTURE_BYTES) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED,
                  "apart from its weights, the model needs more than %u bytes (SW_MAX_ONNX_STRUCTURE_BYTES)",
                  SW_MAX_ONNX_STRUCTURE_BYTES);
    }
}

static bool charge(onnx_reader *reader, size_t count, size_t item_bytes) {
    reader->taken += count > SW_MAX_ONNX_STRUCTURE_BYTES ? count : count * item_bytes;
    sw_wire_check_structure(reader, reader->taken);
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
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "the name at byte %td is longer than %u bytes (SW_MAX_NAME_BYTES)",
                  text.data - reader->start, SW_MAX_NAME_BYTES);
    } else if (field->wire != PB_WT_STRING) {
        damaged(reader, text.data);
    } else if (sw_wire_fetch(reader, text) && memchr(text.data, 0, text.size) != NULL) {
        WIRE_FAIL(reader, SW_CORRUPT, "the name at byte %td holds a NUL, so the file is damaged",
                  text.data - reader->start);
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
        if (packed && !sw_wire_fetch(reader, field.bytes)) {
            return 0;
        }
        onnx_bytes items = {field.bytes.data, packed ? field.bytes.size : 0};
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
        } while (items.size > 0);
    }
    return count;
}
