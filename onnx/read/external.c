/* Tensors whose elements lie in another file, which must be in the model's folder. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/file_stamp.h"
#include "base/wrong_files.h"
#include "onnx/identity.h"
#include "onnx/read/wire.h"

enum { PLACEHOLDER_BYTES = 64 };

/* Each data file as it was first seen: when the model was opened or, if it was missing then, when it was first read. */
typedef struct onnx_data_files {
    sw_table indices;             /* by location */
    SW_VECTOR(struct stat) facts; /* with a mode of 0 until it is seen */
    SW_VECTOR(uint64_t) identities;
} onnx_data_files;

static pthread_mutex_t facts_lock = PTHREAD_MUTEX_INITIALIZER;

/* Weights may start with any bytes, or lie in an archive, so only a file that starts as text can be a failed download.
 */
static sw_status refuse_placeholder(sw_text start, sw_error *error) {
    bool text = start.bytes >= PLACEHOLDER_BYTES / 4 && sw_text_trim(start).bytes > 0;
    for (size_t i = 0; text && i < start.bytes; i++) {
        text = !iscntrl((unsigned char)start.data[i]) || isspace((unsigned char)start.data[i]);
    }
    return text && sw_describe_wrong_file(start) != NULL ? sw_refuse_wrong_file(start, "", SW_CORRUPT, error) : SW_OK;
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

static sw_status join_path(const char *location, const char *model_path, char folder[PATH_MAX], char joined[PATH_MAX],
                           sw_error *error) {
    if (model_path == NULL) {
        return sw_fail(error, SW_NOT_FOUND, "the model has no path to find it by");
    }
    if (location[0] == '/' || climbs(location)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the path leaves the model's folder");
    }
    const char *slash = strrchr(model_path, '/');
    (void)snprintf(folder, PATH_MAX, "%.*s.", slash != NULL ? (int)(slash + 1 - model_path) : 0, model_path);
    if (snprintf(joined, PATH_MAX, "%s/%s", folder, location) >= PATH_MAX) {
        return sw_fail(error, SW_IO_ERROR, "the path is too long");
    }
    return SW_OK;
}

static sw_status locate(const char *location, const char *model_path, char resolved[PATH_MAX], sw_error *error) {
    char folder[PATH_MAX];
    char joined[PATH_MAX];
    SW_TRY(join_path(location, model_path, folder, joined, error));
    if (realpath(joined, resolved) == NULL) {
        return sw_fail_errno(error, NULL, "read it");
    }
    if (!lies_with_model(resolved, folder, model_path)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the path leaves the model's folder through a link");
    }
    return SW_OK;
}

/* Answers the data file's identity. `*out_facts` is written only if the file is there. */
static uint64_t look_at(const sw_onnx_model *model, const char *location, struct stat *out_facts) {
    char folder[PATH_MAX];
    char joined[PATH_MAX];
    struct stat facts;
    if (join_path(location, model->path, folder, joined, NULL) != SW_OK) {
        return onnx_hash_text(model->identity, location);
    }
    if (stat(joined, &facts) == 0) {
        sw_file_await_tick(&facts);
        *out_facts = facts;
        return sw_onnx_identity_of_file(&facts);
    }
    return onnx_hash_text(stat(folder, &facts) == 0 ? ONNX_HASH(0, facts.st_dev, facts.st_ino) : model->identity,
                          location);
}

sw_status sw_onnx_note_data_files(sw_onnx_model *model, const char *const *locations, size_t count, sw_error *error) {
    if (count > 0 && !SW_NEW(&model->pool, model->data_files, 1)) {
        return sw_fail_memory(error);
    }
    onnx_data_files *files = model->data_files;
    for (size_t i = 0; i < count; i++) {
        uint32_t next = (uint32_t)files->facts.count;
        uint32_t index = sw_table_add_name(&model->pool, &files->indices, locations[i], next);
        if (index == SW_NONE || (index == next && !SW_PUSH(&model->pool, &files->facts, (struct stat){0}))) {
            return sw_fail_memory(error);
        }
        if (index == next &&
            !SW_PUSH(&model->pool, &files->identities, look_at(model, locations[i], &files->facts.items[index]))) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}

uint64_t sw_onnx_identity_of_data_file(const sw_onnx_model *model, const char *location) {
    return model->data_files->identities.items[sw_table_find_name(&model->data_files->indices, location)];
}

static sw_status check_unchanged(onnx_data_files *files, const char *location, int file, const char *path,
                                 bool was_read, sw_error *error) {
    struct stat now;
    if (fstat(file, &now) != 0) {
        return sw_fail_errno(error, NULL, "read it");
    }
    pthread_mutex_lock(&facts_lock);
    struct stat *first = &files->facts.items[sw_table_find_name(&files->indices, location)];
    if (first->st_mode == 0 && was_read) {
        sw_file_await_tick(&now);
        *first = now;
    }
    bool unchanged = first->st_mode == 0 || sw_file_unchanged(first, &now, path);
    pthread_mutex_unlock(&facts_lock);
    return unchanged ? SW_OK
                     : sw_fail(error, SW_IO_ERROR,
                               "it was overwritten or replaced while the model was open; open the model again");
}

static sw_status read_range(int file, uint64_t offset, uint64_t bytes, char *out_data, sw_error *error) {
    int failure = sw_read_at(file, offset, bytes, out_data);
    errno = failure;
    return failure == 0  ? SW_OK
           : failure < 0 ? sw_fail(error, SW_IO_ERROR, "it shrank while it was read")
                         : sw_fail_errno(error, NULL, "read it");
}

static sw_status read_checked(int file, const onnx_stored *stored, uint64_t first, uint64_t count, char *out_data,
                              sw_error *error) {
    uint64_t bytes = stored->tensor.bytes;
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return sw_fail(error, SW_IO_ERROR, "it is not a regular file");
    }
    char start[PLACEHOLDER_BYTES];
    size_t start_bytes = (size_t)SW_MIN(facts.st_size, PLACEHOLDER_BYTES);
    SW_TRY(read_range(file, 0, start_bytes, start, error));
    SW_TRY(refuse_placeholder((sw_text){start, start_bytes}, error));
    if (stored->length != 0 && stored->length < bytes) {
        return sw_fail(error, SW_CORRUPT, "its length is given as %" PRIu64 " bytes, and its shape needs %" PRIu64,
                       stored->length, bytes);
    }
    if (stored->offset == UINT64_MAX || stored->length == UINT64_MAX) {
        return sw_fail(error, SW_CORRUPT, "its offset or length is no count of bytes");
    }
    uint64_t claimed = SW_MAX(bytes, stored->length);
    if (!sw_range_fits(stored->offset, claimed, (uint64_t)facts.st_size)) {
        return sw_fail(error, SW_CORRUPT, "it ends before the %" PRIu64 " bytes at offset %" PRIu64, claimed,
                       stored->offset);
    }
    return read_range(file, stored->offset + first, count, out_data, error);
}

sw_status sw_onnx_read_external(const onnx_stored *stored, const sw_onnx_model *model, uint64_t start, uint64_t bytes,
                                void *out_data, sw_error *error) {
    char resolved[PATH_MAX];
    SW_TRY(locate(stored->location, model != NULL ? model->path : NULL, resolved, error));
    int file = open(resolved, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) {
        return sw_fail_errno(error, NULL, "read it");
    }
    sw_status status = read_checked(file, stored, start, bytes, out_data, error);
    /* Last, so that it covers the read, and explains any failure of it. */
    sw_status changed = check_unchanged(model->data_files, stored->location, file, resolved, status == SW_OK, error);
    (void)close(file);
    return changed != SW_OK ? changed : status;
}

sw_status sw_onnx_find_stored(const onnx_stored *stored, const sw_onnx_model *model, char out_path[PATH_MAX],
                              sw_error *error) {
    char nothing[1];
    if (stored->sparse || stored->tensor.type == ONNX_STRING) {
        return sw_onnx_read_stored(stored, model, nothing, error); /* which refuses it */
    }
    if (stored->location != NULL || stored->raw.size > 0) {
        SW_TRY(sw_onnx_read_part(stored, model, 0, 0, nothing, error));
    } else if (stored->tensor.bytes / sizeof(int64_t) > stored->message.size) {
        return sw_fail(error, SW_CORRUPT, "the file holds no data for tensor \"%s\"", stored->name);
    }
    if (stored->location != NULL) {
        return locate(stored->location, model->path, out_path, error);
    }
    return realpath(model->path, out_path) != NULL ? SW_OK : sw_fail_errno(error, NULL, "read it");
}
