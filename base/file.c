#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/file_stamp.h"
#include "slotwise/limits.h"

enum { READ_STEP = 1 << 16, MOST_KEPT_BYTES = 1 << 22, ENDED = -1 };

sw_status sw_fail_errno(sw_error *error, const char *path, const char *action) {
    char text[128];
    bool lacks_memory = errno == ENOMEM;
    return sw_fail(error, lacks_memory ? SW_OUT_OF_MEMORY : SW_IO_ERROR, "%s%scannot %s: %s", path != NULL ? path : "",
                   path != NULL ? ": " : "", action,
                   lacks_memory ? "out of host memory" : strerror_r(errno, text, sizeof text));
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

int sw_read_at(int descriptor, uint64_t offset, uint64_t bytes, void *out_data) {
    for (uint64_t done = 0; done < bytes;) {
        ssize_t got = pread(descriptor, (char *)out_data + done, bytes - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return got == 0 ? ENDED : errno;
        }
        done += (uint64_t)SW_MAX(got, 0);
    }
    return 0;
}

static sw_status check_after(const sw_file *file, int failure, sw_error *error) {
    struct stat now;
    if (failure > 0 || fstat(file->descriptor, &now) != 0) {
        errno = failure > 0 ? failure : errno;
        return sw_fail_errno(error, file->path, "read");
    }
    if (failure == ENDED || !sw_file_unchanged(&file->facts, &now, file->path)) {
        return sw_fail(error, SW_IO_ERROR, "%s: the file was %s while it was open; open it again", file->path,
                       now.st_size < file->facts.st_size ? "truncated" : "overwritten");
    }
    return SW_OK;
}

sw_status sw_file_check(const sw_file *file, sw_error *error) {
    return file->partial ? check_after(file, file->failure, error) : SW_OK;
}

sw_status sw_file_copy(const sw_file *file, const uint8_t *start, size_t bytes, void *out_data, sw_error *error) {
    if (!file->partial) {
        memcpy(out_data, start, bytes);
        return SW_OK;
    }
    return check_after(file, sw_read_at(file->descriptor, (uint64_t)(start - file->data), bytes, out_data), error);
}

/* Pages that cannot be written count against no limit on memory. */
static void *reserve(const uint8_t *place, size_t bytes) {
    return mmap((void *)place, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | (place != NULL ? MAP_FIXED : 0), -1, 0);
}

static size_t bitmap_bytes(const sw_file *file) {
    return file->bytes / file->page_bytes / 8 + 1;
}

static bool is_fetched(const sw_file *file, size_t page) {
    return (file->fetched[page / 8] >> page % 8 & 1) != 0;
}

static int fetch_pages(sw_file *file, size_t first, size_t end) {
    size_t offset = first * file->page_bytes;
    size_t bytes = SW_MIN(end * file->page_bytes, file->bytes) - offset;
    void *place = (void *)(file->data + offset);
    if (mprotect(place, bytes, PROT_READ | PROT_WRITE) != 0) {
        return errno;
    }
    /* Only for speed: one call costs less than a fault for each page. */
    (void)(end > first + 1 && madvise(place, bytes, MADV_POPULATE_WRITE));
    for (size_t page = first; page < end; page++) {
        file->fetched[page / 8] |= (uint8_t)(1U << page % 8);
    }
    file->fetched_bytes += bytes;
    return sw_read_at(file->descriptor, offset, bytes, place);
}

bool sw_file_fetch(sw_file *file, const uint8_t *start, size_t bytes) {
    size_t offset = (uintptr_t)start - (uintptr_t)file->data;
    if (file->partial && offset < file->bytes && bytes > 0) {
        size_t last = (offset + SW_MIN(bytes, file->bytes - offset) - 1) / file->page_bytes;
        for (size_t page = offset / file->page_bytes; page <= last && file->failure == 0; page++) {
            size_t first = page;
            while (page <= last && !is_fetched(file, page)) {
                page++;
            }
            file->failure = page > first ? fetch_pages(file, first, page) : 0;
        }
    }
    return file->failure == 0;
}

void sw_file_forget(sw_file *file) {
    if (file->partial && file->fetched_bytes > 0) {
        if (reserve(file->data, file->bytes) == MAP_FAILED) {
            file->failure = errno;
        }
        memset(file->fetched, 0, bitmap_bytes(file));
        file->fetched_bytes = 0;
    }
}

void sw_file_trim(sw_file *file) {
    if (file->fetched_bytes > MOST_KEPT_BYTES) {
        sw_file_forget(file);
    }
}

sw_status sw_file_read_rest(sw_file *file, sw_error *error) {
    if (file->partial) {
        sw_file_fetch(file, file->data, file->bytes);
        SW_TRY(sw_file_check(file, error));
        close(file->descriptor);
        file->partial = false;
    }
    return SW_OK;
}

static sw_status begin_reading(sw_file *file, const char *path, bool watched, sw_error *error) {
    if (fstat(file->descriptor, &file->facts) != 0) {
        return sw_fail_errno(error, path, "read");
    }
    if (!S_ISREG(file->facts.st_mode) || file->facts.st_size == 0) {
        return read_to_end(file->descriptor, path, file, error);
    }
    if (watched) {
        sw_file_await_tick(&file->facts);
    }
    file->bytes = (size_t)file->facts.st_size;
    file->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    file->data = reserve(NULL, file->bytes);
    file->reserved = file->data != MAP_FAILED;
    if (!file->reserved) {
        return sw_fail_errno(error, path, "read");
    }
    file->path = sw_pool_text(&file->pool, path, strlen(path));
    if (file->path == NULL || !SW_NEW(&file->pool, file->fetched, bitmap_bytes(file))) {
        return sw_fail_memory(error);
    }
    file->partial = true;
    return sw_file_fetch(file, file->data, SW_FILE_HEAD_BYTES) ? SW_OK : sw_file_check(file, error);
}

typedef enum opening { OPEN_WHOLE, OPEN_HEAD, OPEN_WATCHED } opening;

static sw_status open_file(const char *path, const sw_allocator *allocator, opening how, sw_file *out_file,
                           sw_error *error) {
    sw_file file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC), .pool = sw_pool_make(allocator)};
    if (file.descriptor < 0) {
        return sw_fail_errno(error, path, "open");
    }
    sw_status status = begin_reading(&file, path, how == OPEN_WATCHED, error);
    if (!file.partial) {
        close(file.descriptor);
    }
    if (status == SW_OK && how == OPEN_WHOLE) {
        status = sw_file_read_rest(&file, error);
    }
    if (status != SW_OK) {
        sw_file_close(&file);
        return status;
    }
    *out_file = file;
    return SW_OK;
}

sw_status sw_file_open(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error) {
    return open_file(path, allocator, OPEN_WHOLE, out_file, error);
}

sw_status sw_file_open_head(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error) {
    return open_file(path, allocator, OPEN_HEAD, out_file, error);
}

sw_status sw_file_open_watched(const char *path, const sw_allocator *allocator, sw_file *out_file, sw_error *error) {
    return open_file(path, allocator, OPEN_WATCHED, out_file, error);
}

void sw_file_close(sw_file *file) {
    if (file->partial) {
        close(file->descriptor);
    }
    if (file->reserved) {
        munmap((void *)file->data, file->bytes);
    }
    sw_pool_release(&file->pool);
    *file = (sw_file){0};
}
