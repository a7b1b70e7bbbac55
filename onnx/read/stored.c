/* TensorProto: its description when a model is opened, and its elements only on demand. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "onnx/read/wire.h"

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14
};
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { SPARSE_VALUES = 1, SPARSE_DIMS = 3 };

static void read_dims(onnx_reader *reader, onnx_bytes message, uint32_t number, onnx_stored *stored) {
    int64_t dims[SW_MAX_RANK];
    size_t rank = sw_wire_numbers(reader, message, number, PB_WT_VARINT, dims, sizeof *dims, SW_MAX_RANK);
    if (rank > SW_MAX_RANK) {
        WIRE_FAIL(reader, SW_LIMIT_EXCEEDED, "tensor \"%s\" has %zu axes; the limit is %u", stored->name, rank,
                  SW_MAX_RANK);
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
        char *end;
        uint64_t offset = strtoull(value, &end, 10);
        stored->offset = *end == '\0' ? offset : UINT64_MAX;
    }
}

void sw_wire_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored) {
    *out_stored = (onnx_stored){.name = "", .message = message, .location = ""};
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
        }
    }
    out_stored->location = external ? out_stored->location : NULL;
    out_stored->tensor.type = onnx_type_of(type);
    if (out_stored->tensor.type == ONNX_UNDEFINED) {
        WIRE_FAIL(reader, SW_UNSUPPORTED, "tensor \"%s\" has the unknown element type %" PRId64, out_stored->name,
                  type);
    }
    read_dims(reader, message, TENSOR_DIMS, out_stored);
    /* Shapes depend on tensors this small, and going back for each would map its neighbours again. */
    enum { KEPT_BYTES = 512 };
    void *kept =
        reader->mapped_bytes > 0 && message.size <= KEPT_BYTES ? sw_wire_allocate(reader, message.size, 1) : NULL;
    if (kept != NULL) {
        out_stored->message.data = memcpy(kept, message.data, message.size);
    }
}

void sw_wire_sparse_tensor(onnx_reader *reader, onnx_bytes message, onnx_stored *out_stored) {
    onnx_bytes values = {message.data, 0};
    ONNX_EACH_FIELD(reader, message, field) {
        values = field.number == SPARSE_VALUES ? field.bytes : values;
    }
    sw_wire_tensor(reader, values, out_stored);
    read_dims(reader, message, SPARSE_DIMS, out_stored);
    out_stored->sparse = true;
}

sw_status sw_onnx_parse_tensor(sw_pool *pool, onnx_bytes bytes, onnx_stored *out_stored, sw_error *error) {
    onnx_reader reader = {.pool = pool, .start = bytes.data, .error = error};
    sw_wire_tensor(&reader, bytes, out_stored);
    return reader.status;
}

static bool climbs(const char *location) {
    for (const char *at = location; (at = strstr(at, "..")) != NULL; at += 2) {
        if ((at == location || at[-1] == '/') && (at[2] == '\0' || at[2] == '/')) {
            return true;
        }
    }
    return false;
}

/* Cuts the last name off an absolute path, and keeps the slash. */
static size_t keep_folder(char *path) {
    char *end = strrchr(path, '/') + 1;
    *end = '\0';
    return (size_t)(end - path);
}

/* A hub's cache links the model and its data into one store, so the folder that the model resolves to counts too. */
static bool lies_with_model(const char *resolved, const char *folder, const char *model_path) {
    char real[PATH_MAX];
    if (realpath(folder, real) != NULL) {
        size_t length = strlen(real);
        if (strncmp(resolved, real, length) == 0 && (resolved[length] == '/' || length == 1)) {
            return true;
        }
    }
    return realpath(model_path, real) != NULL && strncmp(resolved, real, keep_folder(real)) == 0;
}

static sw_status locate(const char *location, const char *model_path, char resolved[PATH_MAX], sw_error *error) {
    if (model_path == NULL) {
        return sw_fail(error, SW_NOT_FOUND, "the model has no path to find it by");
    }
    if (location[0] == '/' || climbs(location)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the path leaves the model's folder");
    }
    const char *slash = strrchr(model_path, '/');
    char folder[PATH_MAX];
    char joined[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", slash != NULL ? (int)(slash + 1 - model_path) : 0, model_path);
    if (snprintf(joined, sizeof joined, "%s/%s", folder, location) >= (int)sizeof joined) {
        return sw_fail(error, SW_IO_ERROR, "the path is too long");
    }
    if (realpath(joined, resolved) == NULL) {
        return sw_fail(error, SW_IO_ERROR, "%s", strerror(errno));
    }
    if (!lies_with_model(resolved, folder, model_path)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the path leaves the model's folder through a link");
    }
    return SW_OK;
}

static sw_status read_range(int file, uint64_t offset, uint64_t bytes, char *out_data, sw_error *error) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return sw_fail(error, SW_IO_ERROR, "it is not a regular file");
    }
    if (!sw_range_fits(offset, bytes, (uint64_t)facts.st_size)) {
        return sw_fail(error, SW_CORRUPT, "it ends before the %" PRIu64 " bytes at offset %" PRIu64, bytes, offset);
    }
    for (uint64_t done = 0; done < bytes;) {
        ssize_t got = pread(file, out_data + done, bytes - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return sw_fail(error, SW_IO_ERROR, "%s", got == 0 ? "it shrank while it was read" : strerror(errno));
        }
        done += (uint64_t)SW_MAX(got, 0);
    }
    return SW_OK;
}

static sw_status read_external(const onnx_stored *stored, const char *model_path, void *out_data, sw_error *error) {
    char resolved[PATH_MAX];
    SW_TRY(locate(stored->location, model_path, resolved, error));
    int file = open(resolved, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) {
        return sw_fail(error, SW_IO_ERROR, "%s", strerror(errno));
    }
    sw_status status = read_range(file, stored->offset, stored->tensor.bytes, out_data, error);
    (void)close(file);
    return status;
}

/* Answers how many bytes the message holds, and copies them if that is as many as the shape needs. */
static uint64_t read_embedded(onnx_reader *reader, const onnx_stored *stored, void *out_data) {
    uint64_t bytes = stored->tensor.bytes;
    ONNX_EACH_FIELD(reader, stored->message, field) {
        if (field.number == TENSOR_RAW && field.bytes.size > 0) {
            memcpy(out_data, field.bytes.data, SW_MIN(bytes, field.bytes.size));
            return field.bytes.size;
        }
    }
    onnx_type type = stored->tensor.type;
    uint32_t number = type == ONNX_INT64                           ? TENSOR_INT64S
                      : type == ONNX_UINT32 || type == ONNX_UINT64 ? TENSOR_UINT64S
                                                                   : TENSOR_INT32S;
    pb_wire_type_t wire = PB_WT_VARINT;
    size_t item_bytes = SW_MAX(sw_onnx_type_bits(type) / 8, 1);
    if (type == ONNX_FLOAT || type == ONNX_COMPLEX64) {
        number = TENSOR_FLOATS;
        wire = PB_WT_32BIT;
        item_bytes = sizeof(float);
    } else if (type == ONNX_DOUBLE || type == ONNX_COMPLEX128) {
        number = TENSOR_DOUBLES;
        wire = PB_WT_64BIT;
        item_bytes = sizeof(double);
    }
    return item_bytes *
           sw_wire_numbers(reader, stored->message, number, wire, out_data, item_bytes, bytes / item_bytes);
}

sw_status sw_onnx_read_stored(const onnx_stored *stored, const char *model_path, void *out_data, sw_error *error) {
    if (stored->sparse || stored->tensor.type == ONNX_STRING) {
        return sw_fail(error, SW_UNSUPPORTED, "the values of tensor \"%s\" cannot be read: it %s", stored->name,
                       stored->sparse ? "is sparse" : "holds strings");
    }
    if (stored->tensor.bytes == 0) {
        return SW_OK;
    }
    if (stored->location != NULL) {
        sw_status status = read_external(stored, model_path, out_data, error);
        if (status != SW_OK) {
            sw_error_prefix(error, "tensor \"%s\" has its data in \"%s\"", stored->name, stored->location);
        }
        return status;
    }
    onnx_reader reader = {.start = stored->message.data, .error = error};
    uint64_t held = read_embedded(&reader, stored, out_data);
    if (reader.status != SW_OK) {
        sw_error_prefix(error, "tensor \"%s\"", stored->name);
    } else if (held != stored->tensor.bytes) {
        return sw_fail(error, SW_CORRUPT, "tensor \"%s\" holds %" PRIu64 " bytes, and its shape needs %" PRIu64,
                       stored->name, held, stored->tensor.bytes);
    }
    return reader.status;
}
