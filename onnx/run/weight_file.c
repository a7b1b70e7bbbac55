#include "onnx/run/weight_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "onnx/identity.h"

typedef struct reading {
    const onnx_place *place;
    sw_pool pool;
    uint64_t bytes;
    void *data;
} reading;

static sw_status refuse_other_file(const char *path, sw_error *error) {
    return sw_fail(error, SW_IO_ERROR,
                   "%s: it has changed, or is not the file that the plan was made from; make the plan again", path);
}

static sw_status read_range(int file, const char *path, const onnx_place *place, void *out_data, sw_error *error) {
    errno = sw_read_at(file, place->offset, place->length, out_data);
    return errno == 0 ? SW_OK : errno < 0 ? refuse_other_file(path, error) : sw_fail_errno(error, path, "read");
}

static sw_status read_listed(reading *in, int file, const char *path, sw_error *error) {
    uint8_t *message;
    if (!SW_NEW(&in->pool, message, in->place->length)) {
        return sw_fail_memory(error);
    }
    SW_TRY(read_range(file, path, in->place, message, error));
    onnx_stored stored;
    sw_status status = sw_onnx_parse_tensor(&in->pool, &(sw_file){message, in->place->length}, &stored, error);
    if (status == SW_OK) {
        bool fits = stored.tensor.bytes == in->bytes && stored.location == NULL;
        status = fits ? sw_onnx_read_stored(&stored, NULL, in->data, error) : SW_CORRUPT;
    }
    return status == SW_OK || status == SW_OUT_OF_MEMORY ? status : refuse_other_file(path, error);
}

static sw_status read_open_file(reading *in, int file, const char *path, sw_error *error) {
    const onnx_place *place = in->place;
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        !sw_range_fits(place->offset, place->length, (uint64_t)facts.st_size)) {
        return refuse_other_file(path, error);
    }
    SW_TRY(place->listed ? read_listed(in, file, path, error) : read_range(file, path, place, in->data, error));
    /* After the read, so that it covers a write meanwhile. */
    bool proven = place->proof == PROOF_BY_CONTENT
                      ? sw_onnx_identity_of_bytes(in->data, in->bytes) == place->check
                      : fstat(file, &facts) == 0 && sw_onnx_identity_of_file(&facts) == place->check;
    return proven ? SW_OK : refuse_other_file(path, error);
}

static sw_status read_file(reading *in, const char *path, sw_error *error) {
    if (path == NULL) {
        return sw_fail_memory(error);
    }
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return sw_fail_errno(error, path, "open");
    }
    sw_status status = read_open_file(in, file, path, error);
    (void)close(file);
    return status;
}

static sw_status search(reading *in, const sw_weight_files *files, sw_error *error) {
    const onnx_place *place = in->place;
    if (files->folder != NULL) {
        return read_file(in, sw_pool_format(&in->pool, "%s/%s", files->folder, place->location), error);
    }
    if (files->plan_path == NULL) {
        return read_file(in, place->path, error);
    }
    const char *slash = strrchr(files->plan_path, '/');
    const char *beside = sw_pool_format(&in->pool, "%.*s%s", slash != NULL ? (int)(slash + 1 - files->plan_path) : 0,
                                        files->plan_path, place->location);
    sw_error first;
    sw_status status = read_file(in, beside, &first);
    if (status != SW_IO_ERROR) {
        return status == SW_OK ? SW_OK : sw_fail(error, status, "%s", first.message);
    }
    status = read_file(in, place->path, error);
    /* Of two failures, the one about a file that is there says more. */
    bool prefers_first = status == SW_IO_ERROR && (access(beside, F_OK) == 0 || access(place->path, F_OK) != 0);
    return prefers_first ? sw_fail(error, status, "%s", first.message) : status;
}

sw_status sw_onnx_read_place(const onnx_place *place, const sw_weight_files *files, uint64_t bytes, void *out_data,
                             sw_error *error) {
    reading in = {place, sw_pool_make(files->allocator), bytes, out_data};
    sw_status status = search(&in, files, error);
    sw_pool_release(&in.pool);
    if (status == SW_IO_ERROR) {
        sw_error_prefix(error, "the data of tensor \"%s\"", place->tensor);
    }
    return status;
}
