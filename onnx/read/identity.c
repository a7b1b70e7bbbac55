/* The two ways to tell a stored tensor from others: by where its bytes lie, and by the bytes themselves. */
#include <time.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "onnx/identity.h"

/* Bytes are hashed piece by piece, so that a weight is never held whole. */
enum { PIECE_BYTES = 256 << 10 };

static uint64_t hash_pieces(uint64_t hash, const uint8_t *data, uint64_t bytes) {
    for (uint64_t done = 0; done < bytes; done += PIECE_BYTES) {
        hash = XXH3_64bits_withSeed(data + done, SW_MIN(bytes - done, PIECE_BYTES), hash);
    }
    return hash;
}

uint64_t sw_onnx_identity_of_bytes(const void *data, uint64_t bytes) {
    return onnx_identity(hash_pieces(bytes, data, bytes));
}

uint64_t sw_onnx_identity_of_file(const struct stat *facts) {
    return ONNX_HASH(0, facts->st_dev, facts->st_ino, (uint64_t)facts->st_size, (uint64_t)facts->st_mtim.tv_sec,
                     (uint64_t)facts->st_mtim.tv_nsec, (uint64_t)facts->st_ctim.tv_sec,
                     (uint64_t)facts->st_ctim.tv_nsec);
}

uint64_t sw_onnx_identity_of_model(const sw_onnx_model *model) {
    enum { MOST_HASHED = 1 << 20 };
    if (model->file.partial) {
        return sw_onnx_identity_of_file(&model->file.facts);
    }
    if (model->file.bytes <= MOST_HASHED) {
        return sw_onnx_identity_of_bytes(model->file.data, model->file.bytes);
    }
    /* Another model may lie at this address later, or in another process. */
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return ONNX_HASH(0, (uintptr_t)model, (uint64_t)getpid(), (uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
}

uint64_t sw_onnx_place_of(const onnx_stored *stored, const sw_onnx_model *model) {
    if (stored->location != NULL && !stored->sparse && stored->offset != UINT64_MAX) {
        return onnx_identity(
            ONNX_HASH(sw_onnx_identity_of_data_file(model, stored->location), stored->offset, stored->tensor.bytes));
    }
    return onnx_identity(ONNX_HASH(model->identity, stored->position, stored->tensor.bytes));
}

static sw_status hash_whole(const onnx_stored *stored, const sw_onnx_model *model, sw_pool *pool, uint64_t bytes,
                            uint64_t *hash) {
    /* A byte of a list stands for eight at most, so this one was stripped. */
    if (stored->tensor.bytes / sizeof(int64_t) > stored->message.size) {
        return SW_CORRUPT;
    }
    uint8_t *data;
    SW_TRY(SW_NEW(pool, data, stored->tensor.bytes) ? sw_onnx_read_stored(stored, model, data, NULL)
                                                    : SW_OUT_OF_MEMORY);
    *hash = hash_pieces(*hash, data, bytes);
    return SW_OK;
}

static sw_status hash_in_pieces(const onnx_stored *stored, const sw_onnx_model *model, sw_pool *pool, uint64_t bytes,
                                uint64_t *hash) {
    uint8_t *piece;
    SW_TRY(SW_NEW(pool, piece, SW_MIN(bytes, PIECE_BYTES)) ? SW_OK : SW_OUT_OF_MEMORY);
    for (uint64_t done = 0; done < bytes; done += PIECE_BYTES) {
        uint64_t count = SW_MIN(bytes - done, PIECE_BYTES);
        SW_TRY(sw_onnx_read_part(stored, model, done, count, piece, NULL));
        *hash = hash_pieces(*hash, piece, count);
    }
    return SW_OK;
}

sw_status sw_onnx_hash_stored(const onnx_stored *stored, const sw_onnx_model *model, uint64_t most_bytes,
                              uint64_t *out_identity, sw_error *error) {
    /* Threads that share the model would all store the same number. */
    uint64_t *known = (uint64_t *)&stored->content;
    bool whole = most_bytes >= stored->tensor.bytes;
    *out_identity = whole ? __atomic_load_n(known, __ATOMIC_RELAXED) : 0;
    if (*out_identity != 0 || stored->sparse || stored->tensor.type == ONNX_STRING) {
        return SW_OK;
    }
    sw_pool pool = sw_pool_make(&model->pool.allocator);
    uint64_t hash = stored->tensor.bytes;
    sw_status status = (stored->location != NULL || stored->raw.size > 0 ? hash_in_pieces : hash_whole)(
        stored, model, &pool, SW_MIN(most_bytes, stored->tensor.bytes), &hash);
    sw_pool_release(&pool);
    if (status != SW_OK) {
        return status == SW_OUT_OF_MEMORY ? sw_fail_memory(error) : sw_file_check(&model->file, error);
    }
    *out_identity = onnx_identity(hash);
    if (whole) {
        __atomic_store_n(known, *out_identity, __ATOMIC_RELAXED);
    }
    return SW_OK;
}
