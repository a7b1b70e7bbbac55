/* TensorProto: its description when a model is opened, and its elements only on demand. */
#include <stdlib.h>

#include "base/checked.h"
#include "onnx/read/fields.h"
#include "onnx/read/wire.h"

/* The field that lists a type's elements where there is no raw data. */
typedef struct listing {
    uint32_t number;
    pb_wire_type_t wire;
    size_t item_bytes;
} listing;

static listing listing_of(onnx_type type) {
    if (type == ONNX_FLOAT || type == ONNX_COMPLEX64) {
        return (listing){TENSOR_FLOATS, PB_WT_32BIT, sizeof(float)};
    }
    if (type == ONNX_DOUBLE || type == ONNX_COMPLEX128) {
        return (listing){TENSOR_DOUBLES, PB_WT_64BIT, sizeof(double)};
    }
    uint32_t number = type == ONNX_INT64                           ? TENSOR_INT64S
                      : type == ONNX_UINT32 || type == ONNX_UINT64 ? TENSOR_UINT64S
                                                                   : TENSOR_INT32S;
    return (listing){number, PB_WT_VARINT, SW_MAX(sw_onnx_type_bits(type) / 8, 1)};
}

/* Answers how many bytes the message lists, and copies as many of them as there is room for. */
static uint64_t read_listed(onnx_reader *reader, onnx_bytes message, onnx_type type, void *out_data, uint64_t room) {
    listing list = listing_of(type);
    return list.item_bytes *
           sw_wire_numbers(reader, message, list.number, list.wire, out_data, list.item_bytes, room / list.item_bytes);
}

static void refuse_size(onnx_reader *reader, const onnx_stored *stored, uint64_t held) {
    WIRE_FAIL(reader, SW_CORRUPT, "tensor \"%s\" holds %" PRIu64 " bytes, and its shape needs %" PRIu64, stored->name,
              held, stored->tensor.bytes);
}

/* Goes by the lengths of the fields, so it touches no weight. Tools strip a model by leaving no data, or a placeholder.
 * But protobuf never held a tensor of 2 GiB, so there it is the shape that lies. */
static void check_not_short(onnx_reader *reader, const onnx_stored *stored) {
    listing list = listing_of(stored->tensor.type);
    uint64_t most = 0;
    ONNX_EACH_FIELD(reader, stored->message, field) {
        if (field.number == list.number && list.wire == PB_WT_VARINT) {
            most += list.item_bytes * (field.wire == PB_WT_VARINT ? 1 : field.bytes.size);
        } else if (field.number == list.number || field.number == TENSOR_RAW) {
            most += field.bytes.size;
        }
    }
    if (most == 0 || most >= stored->tensor.bytes) {
        return;
    }
    if (stored->tensor.bytes > INT32_MAX) {
        refuse_size(reader, stored,
                    stored->raw.size > 0 ? stored->raw.size
                                         : read_listed(reader, stored->message, stored->tensor.type, NULL, 0));
    } else if (reader->short_tensor == NULL) {
        reader->short_tensor = stored->name;
    }
}

static void read_dims(onnx_reader *reader, onnx_bytes message, uint32_t number, onnx_stored *stored) {
    int64_t dims[SW_MAX_RANK];
    size_t rank = sw_wire_numbers(reader, message, number, PB_WT_VARINT, dims, sizeof *dims, SW_MAX_RANK);
    if (rank > SW_MAX_RANK) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "tensor \"%s\" has %zu axes; the limit is %u (SW_MAX_RANK)", stored->name,
                  rank, SW_MAX_RANK);
    }
    int64_t *kept;
    if (WIRE_NEW(reader, kept, rank) == NULL) {
        return;
    }
    stored->tensor.dims = memcpy(kept, dims, rank * sizeof *dims);
    stored->tensor.rank = (uint32_t)rank;
    if (!sw_onnx_measure(&stored->tensor)) {
        WIRE_FAIL(reader, SW_CAPACITY_EXCEEDED, "tensor \"%s\" has a negative dimension, or its size overflows 64 bits",
                  stored->name);
    }
}

/* UINT64_MAX, which no file holds, for anything but a count. */
static uint64_t read_byte_count(const char *text) {
    char *end;
    uint64_t count = strtoull(text, &end, 10);
    return *end == '\0' && strchr(text, '-') == NULL ? count : UINT64_MAX;
}

static void read_external_entry(onnx_reader *reader, onnx_bytes message, onnx_stored *stored) {
    const char *key = "";
    const char *value = "";
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == ENTRY_KEY) {
            key = sw_wire_name(reader, &field);
        } else if (field.number == ENTRY_VALUE) {
            value = sw_wire_name(reader, &field);
        }
    }
    if (strcmp(key, "location") == 0) {
        stored->location = value;
    } else if (strcmp(key, "offset") == 0) {
        stored->offset = read_byte_count(value);
    } else if (strcmp(key, "length") == 0) {
        stored->length = read_byte_count(value);
    }
}

/* Shapes depend on tensors this small, and going back to the file for each would be slow. */
static void keep_if_small(onnx_reader *reader, onnx_stored *stored) {
    enum { KEPT_BYTES = 512 };
    onnx_bytes message = stored->message;
    bool keeps =
        (reader->file != NULL || reader->mapped_bytes > 0) && message.size <= KEPT_BYTES && stored->location == NULL;
    uint8_t *kept = keeps && sw_wire_fetch(reader, message) ? sw_wire_allocate(reader, message.size, 1) : NULL;
    if (kept != NULL) {
        stored->message.data = memcpy(kept, message.data, message.size);
        stored->raw.data = kept + (stored->raw.data - message.data);
        stored->file = NULL;
    }
}

void sw_wire_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored) {
    *out_stored =
        (onnx_stored){.name = "", .message = message, .raw = {message.data, 0}, .file = reader->file, .location = ""};
    out_stored->position = (uintptr_t)message.data - (uintptr_t)reader->start;
    bool external = false;
    int64_t type = 0;
    ONNX_EACH_FIELD(reader, message, field) {
        if (field.number == TENSOR_TYPE) {
            type = (int64_t)field.integer;
        } else if (field.number == TENSOR_NAME) {
            out_stored->name = sw_wire_name(reader, &field);
        } else if (field.number == TENSOR_EXTERNAL) {
            read_external_entry(reader, field.bytes, out_stored);
        } else if (field.number == TENSOR_LOCATION) {
            external = field.integer == 1;
        } else if (field.number == TENSOR_RAW && out_stored->raw.size == 0) {
            out_stored->raw = field.bytes;
        }
    }
    out_stored->location = external ? out_stored->location : NULL;
    out_stored->tensor.type = onnx_type_of(type);
    if (out_stored->tensor.type == ONNX_UNDEFINED) {
        WIRE_FAIL(reader, SW_UNSUPPORTED, "tensor \"%s\" has the unknown element type %" PRId64, out_stored->name,
                  type);
    }
    read_dims(reader, message, TENSOR_DIMS, out_stored);
    if (!external) {
        check_not_short(reader, out_stored);
    } else if (!SW_PUSH(reader->pool, &reader->locations, out_stored->location)) {
        WIRE_FAIL(reader, SW_OUT_OF_MEMORY, "out of host memory");
    }
    keep_if_small(reader, out_stored);
}

void sw_wire_sparse_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored) {
    sw_wire_tensor(reader, sw_wire_find(reader, message, SPARSE_VALUES), out_stored);
    read_dims(reader, message, SPARSE_DIMS, out_stored);
    out_stored->sparse = true;
}

sw_status sw_onnx_parse_tensor(sw_pool *pool, sw_file *file, onnx_stored *out_stored, sw_error *error) {
    onnx_reader reader = sw_wire_begin(pool, file, error);
    sw_wire_tensor(&reader, (onnx_bytes){file->data, file->bytes}, out_stored);
    return sw_wire_finish(&reader, file);
}

static sw_status read_raw(const onnx_stored *stored, uint64_t start, uint64_t bytes, void *out_data, sw_error *error) {
    onnx_reader reader = {.error = error};
    if (stored->raw.size != stored->tensor.bytes) {
        refuse_size(&reader, stored, stored->raw.size);
        return reader.status;
    }
    return sw_file_copy(stored->file != NULL ? stored->file : &(sw_file){0}, stored->raw.data + start, bytes, out_data,
                        error);
}

static sw_status decode_list(const onnx_stored *stored, onnx_bytes message, void *out_data, sw_error *error) {
    onnx_reader reader = {.start = message.data, .error = error};
    uint64_t held = read_listed(&reader, message, stored->tensor.type, out_data, stored->tensor.bytes);
    if (reader.status != SW_OK) {
        sw_error_prefix(error, "tensor \"%s\"", stored->name);
    } else if (held != stored->tensor.bytes) {
        refuse_size(&reader, stored, held);
    }
    return reader.status;
}

/* From a copy of its own, since threads share the file. */
static sw_status read_list(const onnx_stored *stored, void *out_data, sw_error *error) {
    onnx_bytes message = stored->message;
    if (stored->file == NULL) {
        return decode_list(stored, message, out_data, error);
    }
    sw_pool pool = sw_pool_make(&stored->file->pool.allocator);
    uint8_t *copy;
    sw_status status = SW_NEW(&pool, copy, message.size)
                           ? sw_file_copy(stored->file, message.data, message.size, copy, error)
                           : sw_fail_memory(error);
    if (status == SW_OK) {
        status = decode_list(stored, (onnx_bytes){copy, message.size}, out_data, error);
    }
    sw_pool_release(&pool);
    return status;
}

sw_status sw_onnx_read_part(const onnx_stored *stored, const sw_onnx_model *model, uint64_t start, uint64_t bytes,
                            void *out_data, sw_error *error) {
    if (stored->location == NULL) {
        return read_raw(stored, start, bytes, out_data, error);
    }
    sw_status status = sw_onnx_read_external(stored, model, start, bytes, out_data, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "tensor \"%s\" has its data in \"%s\"", stored->name, stored->location);
    }
    return status;
}

sw_status sw_onnx_read_stored(const onnx_stored *stored, const sw_onnx_model *model, void *out_data, sw_error *error) {
    if (stored->sparse || stored->tensor.type == ONNX_STRING) {
        return sw_fail(error, SW_UNSUPPORTED, "the values of tensor \"%s\" cannot be read: it %s", stored->name,
                       stored->sparse ? "is sparse" : "holds strings");
    }
    if (stored->tensor.bytes == 0) {
        return SW_OK;
    }
    return stored->location != NULL || stored->raw.size > 0
               ? sw_onnx_read_part(stored, model, 0, stored->tensor.bytes, out_data, error)
               : read_list(stored, out_data, error);
}
