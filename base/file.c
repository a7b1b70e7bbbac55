#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "slotwise/limits.h"

enum { READ_STEP = 1 << 16 };

sw_status sw_fail_errno(sw_error *error, const char *path, const char *action) {
    if (errno == ENOMEM) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "%s: cannot %s: out of host memory", path, action);
    }
    char text[128];
    return sw_fail(error, SW_IO_ERROR, "%s: cannot %s: %s", path, action, strerror_r(errno, text, sizeof text));
}

static sw_status read_to_end(int descriptor, const char *path, sw_file *file, sw_error *error) {
    SW_VECTOR(uint8_t) content = {0};
    for (;;) {
        if (content.count > SW_MAX_STREAM_BYTES) {
            return sw_fail(error, SW_LIMIT_EXCEEDED,
                           "%s: a pipe or device may give at most %u bytes (SW_MAX_STREAM_BYTES); use a file", path,
                           SW_MAX_STREAM_BYTES);
        }
        if (!SW_RESERVE(&file->pool, &content, content.count + READ_STEP)) {
            return sw_fail_memory(error);
        }
        ssize_t got = read(descriptor, content.items + content.count, READ_STEP);
        if (got == 0) {
            file->data = content.items;
            file->bytes = content.count;
            return SW_OK;
        }
        if (got > 0) {
            content.count += (size_t)got;
        } else if (errno != EINTR) {
            return sw_fail_errno(error, path, "read");
        }
    }
}

static sw_status map_or_read(int descriptor, const char *path, sw_file *file, sw_error *error) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return sw_fail_errno(error, path, "read");
    }
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0) {
        return read_to_end(descriptor, path, file, error);
    }
    void *mapping = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED) {
        return sw_fail_errno(error, path, "map");
    }
    file->data = mapping;
    file->bytes = (size_t)facts.st_size;
    file->mapped = true;
    return SW_OK;
}

sw_status sw_file_open(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return sw_fail_errno(error, path, "open");
    }
    sw_file file = {.pool = sw_pool_make(allocator)};
    sw_status status = map_or_read(descriptor, path, &file, error);
    close(descriptor);
    if (status != SW_OK) {
        sw_file_close(&file);
        return status;
    }
    *out_file = file;
    return SW_OK;
}

void sw_file_close(sw_file *file) {
    if (file->mapped) {
        munmap((void *)file->data, file->bytes);
    }
    sw_pool_release(&file->pool);
    *file = (sw_file){0};
}
