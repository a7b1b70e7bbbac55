#include "admission/code/read/images.h"

#include <pthread.h>

#include "admission/code/read/objects.h"
#include "admission/code/read/unpack.h"
#include "base/thread.h"
#include "slotwise/limits.h"

enum {
    BYTES_WORTH_A_THREAD = 1 << 20,
    LARGE_IMAGE_BYTES = 1 << 26, /* larger ones are unpacked one at a time, which bounds the memory of all threads */
};

typedef struct shared_work {
    sw_binary *binary;
    atomic_size_t next;
    atomic_bool out_of_memory;
    pthread_mutex_t large_image;
} shared_work;

typedef struct worker {
    shared_work *work;
    sw_pool *results;
    pthread_t thread;
    sw_pool pool;
    SW_VECTOR(uint8_t) stored; /* the image that is being read, as the file has it */
} worker;

static bool record_failure(sw_pool *pool, sw_image *image, const sw_error *error) {
    image->status = error->status;
    image->failure = sw_pool_format(pool, "%s%s%s", image->arch, image->arch[0] != '\0' ? ": " : "", error->message);
    return image->failure != NULL;
}

/* Threads share the file, so each reads into memory of its own. */
static sw_status copy_stored(worker *self, sw_span *stored, sw_error *error) {
    const sw_binary *binary = self->work->binary;
    if (!binary->file.partial || binary->content.data != binary->file.data || stored->bytes == 0) {
        return SW_OK;
    }
    if (!SW_RESERVE(&self->pool, &self->stored, stored->bytes)) {
        return sw_fail_memory(error);
    }
    SW_TRY(sw_file_copy(&binary->file, stored->data, stored->bytes, self->stored.items, error));
    stored->data = self->stored.items;
    return SW_OK;
}

static sw_status unpack_and_read(worker *self, sw_image_reader *reader, sw_unpacker *unpacker, const sw_image *image) {
    SW_TRY(sw_reader_charge(reader, 0));
    sw_image copy = *image;
    SW_TRY(copy_stored(self, &copy.stored, &reader->error));
    sw_span data;
    SW_TRY(sw_unpack(unpacker, &copy, &data, &reader->error));
    return sw_read_content(reader, image->content, data);
}

/* False when memory runs out. */
static bool read_image(worker *self, sw_image_reader *reader, sw_unpacker *unpacker, sw_image *image) {
    shared_work *work = self->work;
    reader->image = image;
    reader->objects.count = 0;
    bool large = SW_MAX(image->bytes, image->stored.bytes) > LARGE_IMAGE_BYTES;
    if (large) {
        pthread_mutex_lock(&work->large_image);
    }
    sw_status status = unpack_and_read(self, reader, unpacker, image);
    if (large) {
        sw_unpacker_free_buffer(unpacker);
        sw_pool_release(&self->pool);
        memset(&self->stored, 0, sizeof self->stored);
        pthread_mutex_unlock(&work->large_image);
    }
    if (status == SW_OUT_OF_MEMORY) {
        return false;
    }
    image->state = SW_IMAGE_READ;
    image->objects =
        sw_pool_copy(reader->results, reader->objects.items, reader->objects.count * sizeof(sw_code_object));
    image->object_count = (uint32_t)reader->objects.count;
    return image->objects != NULL && (status == SW_OK || record_failure(reader->results, image, &reader->error));
}

static void *run_worker(void *argument) {
    worker *self = argument;
    shared_work *work = self->work;
    sw_binary *binary = work->binary;
    sw_pool empty = sw_pool_make(&self->results->allocator);
    sw_image_reader reader = {.binary = binary, .results = self->results, .pool = empty, .scratch = empty};
    sw_unpacker unpacker = {.pool = empty};
    self->pool = empty;
    while (!work->out_of_memory) {
        size_t index = work->next++;
        if (index >= binary->images.count) {
            break;
        }
        sw_image *image = &binary->images.items[index];
        if (image->state == SW_IMAGE_SELECTED && !read_image(self, &reader, &unpacker, image)) {
            work->out_of_memory = true;
        }
    }
    sw_pool_release(&unpacker.pool);
    sw_pool_release(&reader.pool);
    sw_pool_release(&self->pool);
    return NULL;
}

/* Decided from headers alone and in the file's order, so that the outcome does not depend on threads. */
static sw_status charge_image(sw_binary *binary, const sw_image *image, sw_error *error) {
    if (image->content == SW_CONTENT_LTO_IR) {
        return sw_fail(error, SW_UNSUPPORTED, "LTO IR cannot be read");
    }
    if (image->content == SW_CONTENT_UNKNOWN) {
        return sw_fail(error, SW_UNSUPPORTED, "a fatbin entry has an unknown kind or encoding");
    }
    return image->packing == SW_COMPRESSION_NONE ? SW_OK : sw_binary_charge_unpacking(binary, image->bytes, error);
}

/* Whether images that would each fit the budget pass it together. */
static bool passes_budget(const sw_binary *binary) {
    uint64_t largest = SW_MIN(binary->unpack_budget, SW_MAX_CODE_IMAGE_BYTES);
    uint64_t claimed = 0;
    for (size_t i = 0; i < binary->images.count; i++) {
        const sw_image *image = &binary->images.items[i];
        if (image->state == SW_IMAGE_SELECTED && image->packing != SW_COMPRESSION_NONE && image->bytes <= largest) {
            claimed += image->bytes;
        }
    }
    return claimed > binary->unpack_budget;
}

/* Settles the images that must not be unpacked. Answers how many threads the rest are worth; 0 if memory runs out. */
static size_t plan_work(sw_binary *binary) {
    /* Spending a whole budget takes seconds, and this file's listing will be partial anyway. */
    if (passes_budget(binary)) {
        binary->unpack_budget = SW_MIN(binary->unpack_budget, SW_CODE_UNPACK_BASE_BYTES);
    }
    uint64_t bytes = 0;
    size_t count = 0;
    for (size_t i = 0; i < binary->images.count; i++) {
        sw_image *image = &binary->images.items[i];
        sw_error cause;
        if (image->state != SW_IMAGE_SELECTED) {
            continue;
        }
        if (charge_image(binary, image, &cause) == SW_OK) {
            bytes += image->bytes;
            count++;
        } else if (record_failure(&binary->pool, image, &cause)) {
            image->state = SW_IMAGE_READ;
        } else {
            return 0;
        }
    }
    size_t allowed = SW_MIN(binary->options.threads, SW_BINARY_THREADS);
    size_t worthwhile = (size_t)SW_MIN(count, bytes / BYTES_WORTH_A_THREAD);
    size_t threads = SW_MIN(allowed, worthwhile);
    return SW_MAX(threads, 1);
}

sw_status sw_binary_read(sw_binary *binary, sw_error *error) {
    size_t wanted = plan_work(binary);
    if (wanted == 0) {
        return sw_fail_memory(error);
    }
    shared_work work = {.binary = binary, .large_image = PTHREAD_MUTEX_INITIALIZER};
    worker workers[SW_BINARY_THREADS];
    for (size_t i = 0; i < SW_BINARY_THREADS; i++) {
        workers[i] = (worker){.work = &work, .results = &binary->results[i]};
    }
    /* A thread that cannot start leaves its share to the others. */
    size_t started = 1;
    while (started < wanted && sw_thread_start(&workers[started].thread, run_worker, &workers[started])) {
        started++;
    }
    run_worker(&workers[0]);
    while (--started > 0) {
        pthread_join(workers[started].thread, NULL);
    }
    pthread_mutex_destroy(&work.large_image);
    return work.out_of_memory ? sw_fail_memory(error) : sw_file_check(&binary->file, error);
}
