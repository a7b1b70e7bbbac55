/* A stream is a thread and a ring of ops. An event is a position in a stream's ring. */
#include <string.h>

#include "base/thread.h"
#include "sim/sim.h"

/* 1 MiB holds some thousands of launches. As on a GPU, a full queue makes the host wait. */
enum { QUEUE_WORDS = 1 << 17 };
/* An op that starts near the ring's end runs on into these words, so none has to wrap. */
enum { LONGEST_OP_WORDS = 512 };

typedef struct position {
    sw_sim_stream *stream;
    uint64_t tail;
} position;

typedef struct copy_op {
    void *to;
    const void *from;
    uint64_t bytes;
} copy_op;

typedef struct host_op {
    void (*function)(void *context);
    void *context;
} host_op;

/* Needs the lock. */
static void reach(position at) {
    while (at.stream->head < at.tail) {
        pthread_cond_wait(&at.stream->progress, &at.stream->sim->lock);
    }
}

/* An op with no function is a wait, which keeps the lock. */
static void *serve(void *argument) {
    sw_sim_stream *stream = argument;
    sw_sim *sim = stream->sim;
    pthread_mutex_lock(&sim->lock);
    while (stream->head != stream->tail || !stream->destroyed) {
        if (stream->head == stream->tail) {
            pthread_cond_wait(&stream->has_work, &sim->lock);
            continue;
        }
        sw_op *op = (sw_op *)&stream->queue[stream->head % QUEUE_WORDS];
        if (op->run == NULL) {
            reach(*(position *)(op + 1));
        } else {
            pthread_mutex_unlock(&sim->lock);
            op->run(op + 1, NULL);
            pthread_mutex_lock(&sim->lock);
        }
        stream->head += op->words;
        pthread_cond_broadcast(&stream->progress);
    }
    stream->life = SW_SIM_THREAD_ENDED;
    pthread_cond_broadcast(&stream->progress);
    pthread_mutex_unlock(&sim->lock);
    return NULL;
}

/* Needs the lock. */
static void push(sw_sim_stream *stream, const sw_op *op, const void *data, size_t bytes) {
    while (stream->tail - stream->head + op->words > QUEUE_WORDS) {
        reach((position){stream, stream->tail - QUEUE_WORDS / 2});
    }
    if (stream->head == stream->tail) {
        /* An empty ring starts over, so that a stream which keeps up touches few pages. */
        stream->head = stream->tail += -stream->tail % QUEUE_WORDS;
        pthread_cond_signal(&stream->has_work);
    }
    sw_op *queued = (sw_op *)&stream->queue[stream->tail % QUEUE_WORDS];
    *queued = *op;
    memcpy(queued + 1, data, bytes);
    stream->tail += op->words;
}

sw_status sw_sim_submit(sw_sim_stream *stream, sw_op op, const void *data, size_t bytes, sw_error *error) {
    op.words = sw_op_words(bytes);
    if (stream->queue == NULL) {
        op.run((void *)data, NULL);
        return SW_OK;
    }
    pthread_mutex_lock(&stream->sim->lock);
    sw_recording *recording = sw_recorder_find(&stream->sim->recorder, stream);
    if (recording != NULL) {
        return sw_sim_unlock(stream->sim, sw_recording_add(recording, stream, op, data, bytes, error));
    }
    push(stream, &op, data, bytes);
    return sw_sim_unlock(stream->sim, SW_OK);
}

/* Frees the threads and rings of the destroyed streams that have run dry. Needs the lock. */
static void reap(sw_sim *sim) {
    for (sw_sim_stream *stream = sim->streams; stream != NULL; stream = stream->next) {
        if (stream->life == SW_SIM_THREAD_ENDED) {
            pthread_join(stream->thread, NULL);
            sw_pool_free(&sim->pool, stream->queue);
            stream->queue = NULL;
            stream->life = SW_SIM_NO_THREAD;
        }
    }
}

/* A destroyed stream with no thread, or NULL when memory runs out. */
static sw_sim_stream *spare_stream(sw_sim *sim) {
    reap(sim);
    sw_sim_stream *stream = sim->streams;
    while (stream != NULL && (stream->life != SW_SIM_NO_THREAD || stream->blamed_by != NULL)) {
        stream = stream->next;
    }
    if (stream == NULL && SW_NEW(&sim->pool, stream, 1)) {
        *stream = (sw_sim_stream){.sim = sim,
                                  .next = sim->streams,
                                  .has_work = PTHREAD_COND_INITIALIZER,
                                  .progress = PTHREAD_COND_INITIALIZER,
                                  .destroyed = true};
        sim->streams = stream;
    }
    return stream;
}

static sw_status start_stream(sw_sim *sim, void **out_stream, sw_error *error) {
    sw_sim_stream *stream = spare_stream(sim);
    /* A vector's room is not zeroed, so the ring's pages stay untouched whatever the allocator. */
    SW_VECTOR(uint64_t) ring = {0};
    if (stream == NULL || !SW_RESERVE(&sim->pool, &ring, (size_t)QUEUE_WORDS + LONGEST_OP_WORDS)) {
        return sw_fail_memory(error);
    }
    if (!sw_thread_start(&stream->thread, serve, stream)) {
        sw_pool_free(&sim->pool, ring.items);
        return sw_fail(error, SW_OUT_OF_MEMORY, "the host cannot start a thread for a stream");
    }
    stream->life = SW_SIM_SERVING;
    stream->queue = ring.items;
    stream->destroyed = false;
    *out_stream = stream;
    return SW_OK;
}

sw_status sw_sim_stream_create(void *self, void **out_stream, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, start_stream(sim, out_stream, error));
}

/* Has the thread end once its ring is empty. Needs the lock. */
static void dismiss(sw_sim_stream *stream, bool and_wait) {
    stream->destroyed = true;
    pthread_cond_signal(&stream->has_work);
    /* During the wait another thread may reap the stream and use it again. */
    while (and_wait && stream->destroyed && stream->life == SW_SIM_SERVING) {
        pthread_cond_wait(&stream->progress, &stream->sim->lock);
    }
}

void sw_sim_stream_destroy(void *self, void *handle) {
    sw_sim *sim = self;
    sw_sim_stream *stream = handle;
    pthread_mutex_lock(&sim->lock);
    sw_recorder_forget(&sim->recorder, stream);
    dismiss(stream, stream->head == stream->tail);
    reap(sim);
    pthread_mutex_unlock(&sim->lock);
}

void sw_sim_stop_streams(sw_sim *sim) {
    pthread_mutex_lock(&sim->lock);
    for (sw_sim_stream *stream = sim->streams; stream != NULL; stream = stream->next) {
        dismiss(stream, true);
    }
    reap(sim);
    pthread_mutex_unlock(&sim->lock);
}

void sw_sim_await_ops(sw_sim *sim, bool (*matches)(const sw_op *op, void *context), void *context) {
    pthread_mutex_lock(&sim->lock);
    for (sw_sim_stream *stream = sim->streams; stream != NULL; stream = stream->next) {
        position last = {stream, 0};
        for (uint64_t at = stream->head; at < stream->tail;) {
            const sw_op *op = (const sw_op *)&stream->queue[at % QUEUE_WORDS];
            at += op->words;
            last.tail = matches(op, context) ? at : last.tail;
        }
        reach(last);
    }
    pthread_mutex_unlock(&sim->lock);
}

sw_status sw_sim_stream_synchronize(void *self, void *handle, sw_error *error) {
    sw_sim *sim = self;
    sw_sim_stream *stream = handle;
    pthread_mutex_lock(&sim->lock);
    sw_status status = sw_recorder_check_synchronize(&sim->recorder, stream, error);
    if (status == SW_OK) {
        reach((position){stream, stream->tail});
    }
    return sw_sim_unlock(sim, status);
}

static void run_copy(void *data, void *replay) {
    (void)replay;
    const copy_op *copy = data;
    memmove(copy->to, copy->from, copy->bytes);
}

sw_status sw_sim_stream_copy(void *self, void *handle, void *to, const void *from, uint64_t bytes, sw_error *error) {
    (void)self;
    return sw_sim_submit(handle, (sw_op){run_copy}, &(copy_op){to, from, bytes}, sizeof(copy_op), error);
}

static void run_host_function(void *data, void *replay) {
    (void)replay;
    const host_op *op = data;
    op->function(op->context);
}

sw_status sw_sim_enqueue(sw_stream stream, void (*function)(void *context), void *context, sw_error *error) {
    sw_sim *sim;
    SW_TRY(sw_sim_of(stream.device, &sim, error));
    if (stream.handle == NULL || function == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the stream or the function is NULL");
    }
    host_op op = {function, context};
    return sw_sim_submit(stream.handle, (sw_op){run_host_function}, &op, sizeof op, error);
}

sw_status sw_sim_event_create(void *self, void **out_event, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    *out_event = sw_pool_array(&sim->pool, 1, sizeof(sw_sim_event));
    return sw_sim_unlock(sim, *out_event != NULL ? SW_OK : sw_fail_memory(error));
}

void sw_sim_event_destroy(void *self, void *event) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    sw_pool_free(&sim->pool, event);
    pthread_mutex_unlock(&sim->lock);
}

sw_status sw_sim_event_record(void *self, void *event_handle, void *handle, sw_error *error) {
    sw_sim *sim = self;
    sw_sim_event *event = event_handle;
    sw_sim_stream *stream = handle;
    pthread_mutex_lock(&sim->lock);
    const sw_recording *recording = sw_recorder_find(&sim->recorder, stream);
    if (recording != NULL) {
        return sw_sim_unlock(sim, sw_recording_mark(recording, stream, &event->mark, error));
    }
    event->stream = stream;
    event->tail = stream->tail;
    event->mark.recorded = true;
    event->mark.capture_id = 0;
    return sw_sim_unlock(sim, SW_OK);
}

sw_status sw_sim_stream_wait(void *self, void *handle, void *event_handle, sw_error *error) {
    sw_sim *sim = self;
    sw_sim_stream *stream = handle;
    const sw_sim_event *event = event_handle;
    pthread_mutex_lock(&sim->lock);
    if (sw_recorder_takes_wait(&sim->recorder, stream, &event->mark)) {
        return sw_sim_unlock(sim,
                             sw_recorder_wait(&sim->recorder, stream, stream != &sim->at_once, &event->mark, error));
    }
    position at = {event->stream, event->tail};
    if (at.stream != NULL && at.stream->head < at.tail) {
        if (stream->queue == NULL) {
            reach(at);
        } else {
            push(stream, &(sw_op){.words = sw_op_words(sizeof at)}, &at, sizeof at);
        }
    }
    return sw_sim_unlock(sim, SW_OK);
}

sw_status sw_sim_event_query(void *self, void *event_handle, bool *out_complete, sw_error *error) {
    sw_sim *sim = self;
    const sw_sim_event *event = event_handle;
    pthread_mutex_lock(&sim->lock);
    sw_status status = sw_recorder_check_query(&sim->recorder, &event->mark, error);
    if (status == SW_OK) {
        *out_complete = event->stream == NULL || event->stream->head >= event->tail;
    }
    return sw_sim_unlock(sim, status);
}
