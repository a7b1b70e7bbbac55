/* Files that hold one TensorProto. */
#include <string.h>

#include "base/error.h"
#include "onnx/model.h"
#include "slotwise/onnx_run.h"

typedef struct loaded_tensor {
    sw_onnx_tensor tensor;
    sw_pool pool;
} loaded_tensor;

static sw_status read_tensor(sw_pool *pool, sw_file *file, sw_onnx_tensor *out, sw_error *error) {
    onnx_stored stored = {0};
    SW_TRY(sw_onnx_parse_tensor(pool, file, &stored, error));
    const onnx_tensor *read = &stored.tensor;
    if (stored.location != NULL || sw_onnx_type_bits(read->type) == 0) {
        return sw_fail(error, SW_UNSUPPORTED, "its data is external, or of a type that has no size");
    }
    /* No encoding takes less than a byte for an element, so a false shape is refused before it is allocated. */
    if (read->bytes / 16 > file->bytes) {
        return sw_fail(error, SW_CORRUPT, "it is too short for its %" PRId64 " elements", read->count);
    }
    void *data = sw_pool_piece(pool, read->bytes, 1);
    *out = (sw_onnx_tensor){sw_pool_text(pool, stored.name, strlen(stored.name)),
                            sw_onnx_type_name(read->type),
                            (const uint64_t *)read->dims,
                            read->rank,
                            .bytes = read->bytes,
                            .data = data};
    return data != NULL && out->name != NULL ? sw_onnx_read_stored(&stored, NULL, data, error) : sw_fail_memory(error);
}

static sw_status load_tensor(sw_file *file, const sw_allocator *allocator, sw_onnx_tensor **out_tensor,
                             sw_error *error) {
    sw_pool pool = sw_pool_make(allocator);
    loaded_tensor *loaded;
    sw_status status =
        SW_NEW(&pool, loaded, 1) ? read_tensor(&pool, file, &loaded->tensor, error) : sw_fail_memory(error);
    if (status != SW_OK) {
        sw_pool_release(&pool);
        return status;
    }
    loaded->pool = pool;
    *out_tensor = &loaded->tensor;
    return SW_OK;
}

sw_status sw_onnx_tensor_load_memory(const void *data, size_t bytes, const sw_allocator *allocator,
                                     sw_onnx_tensor **out_tensor, sw_error *error) {
    if (data == NULL || out_tensor == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_onnx_tensor_load_memory needs data, and a place for its result");
    }
    return load_tensor(&(sw_file){data, bytes}, allocator, out_tensor, error);
}

sw_status sw_onnx_tensor_load(const char *path, const sw_allocator *allocator, sw_onnx_tensor **out_tensor,
                              sw_error *error) {
    if (path == NULL || out_tensor == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_onnx_tensor_load needs a path, and a place for its result");
    }
    sw_file file;
    SW_TRY(sw_file_open_head(path, allocator, &file, error));
    sw_status status = load_tensor(&file, allocator, out_tensor, error);
    sw_file_close(&file);
    return sw_onnx_name_file(path, status, error);
}

void sw_onnx_tensor_destroy(sw_onnx_tensor *tensor) {
    if (tensor != NULL) {
        sw_pool_release(&((loaded_tensor *)tensor)->pool);
    }
}
