/* What the runtime calls, and the steps that each thread has open. */
#include <string.h>

#include "base/error.h"
#include "replay/host_blocks.h"
#include "replay/onnxruntime/hook.h"

enum {
    MOST_NESTED_RUNS = 8, /* a custom operator may run another session */
    ALIGNMENT = 64
};

typedef struct open_run {
    sw_ort_hook *hook;
    sw_replay_step *step;
} open_run;

static _Thread_local open_run open_runs[MOST_NESTED_RUNS];

/* NULL finds an unused one. */
static open_run *find_run(const sw_ort_hook *hook) {
    for (size_t i = 0; i < MOST_NESTED_RUNS; i++) {
        if (open_runs[i].hook == hook) {
            return &open_runs[i];
        }
    }
    return NULL;
}

/* False if the replay has gone. */
static bool try_hold(sw_ort_hook *hook) {
    size_t holds = hook->holds;
    while (holds > 0 && !atomic_compare_exchange_weak(&hook->holds, &holds, holds + 1)) {
    }
    return holds > 0;
}

/* The runtime does not check for NULL: it expects an allocator to throw, which C cannot. Its own allocator throws
 * std::bad_alloc when it is asked for more than there can be, and the run then fails in the usual way. */
static void *refuse(const sw_ort_hook *hook) {
    sw_ort_allocator theirs;
    memcpy(&theirs, hook->default_allocator, offsetof(sw_ort_allocator, Free));
    return theirs.Alloc(hook->default_allocator, PTRDIFF_MAX);
}

/* Weights, and whatever else is asked for outside a run. Such a block belongs to no replay, and follows its size. */
static void *allocate_lasting(struct OrtAllocator *self, size_t bytes) {
    if (bytes == 0) {
        return NULL;
    }
    uint64_t whole = (uint64_t)bytes + ALIGNMENT;
    char *start = bytes <= PTRDIFF_MAX ? sw_host_blocks.allocate(NULL, whole, ALIGNMENT) : NULL;
    if (start == NULL) {
        return refuse((sw_ort_hook *)self);
    }
    memcpy(start, &whole, sizeof whole);
    return start + ALIGNMENT;
}

static void free_lasting(void *block) {
    char *start = (char *)block - ALIGNMENT;
    uint64_t whole;
    memcpy(&whole, start, sizeof whole);
    sw_host_blocks.release(NULL, start, whole);
}

static void *allocate(struct OrtAllocator *self, size_t bytes) {
    sw_ort_hook *hook = (sw_ort_hook *)self;
    if (bytes == 0 || hook->open_steps == 0 || !try_hold(hook)) {
        return allocate_lasting(self, bytes);
    }
    const open_run *run = find_run(hook);
    void *block = sw_replay_allocate(hook->replay, run != NULL ? run->step : NULL, bytes);
    if (block == NULL) {
        sw_ort_drop_hold(hook);
        return refuse(hook);
    }
    return block;
}

static void free_block(struct OrtAllocator *self, void *block) {
    sw_ort_hook *hook = (sw_ort_hook *)self;
    if (block == NULL) {
        return;
    }
    bool was_replays = false;
    if (try_hold(hook)) {
        was_replays = sw_replay_free(hook->replay, block);
        hook->holds -= was_replays;
        sw_ort_drop_hold(hook);
    }
    if (!was_replays) {
        free_lasting(block);
    }
}

static const struct OrtMemoryInfo *describe(const struct OrtAllocator *self) {
    return ((const sw_ort_hook *)self)->memory;
}

const sw_ort_allocator sw_ort_callbacks = {SW_ORT_API_VERSION, allocate, free_block, describe, allocate_lasting};

static sw_status close_run(sw_ort_hook *hook, sw_status (*close)(sw_replay_step *, sw_error *), sw_error *error) {
    if (hook == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the hook is NULL");
    }
    open_run *run = find_run(hook);
    if (run == NULL) {
        return SW_OK;
    }
    run->hook = NULL;
    hook->open_steps--;
    sw_status status = close(run->step, error);
    sw_ort_drop_hold(hook);
    return status;
}

sw_status sw_ort_end(sw_ort_hook *hook, sw_error *error) {
    return close_run(hook, sw_replay_end, error);
}

sw_status sw_ort_cancel(sw_ort_hook *hook, sw_error *error) {
    return close_run(hook, sw_replay_cancel, error);
}

sw_status sw_ort_begin(sw_ort_hook *hook, const sw_step_options *options, sw_error *error) {
    if (hook == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the hook is NULL");
    }
    (void)sw_ort_cancel(hook, NULL);
    open_run *run = find_run(NULL);
    if (run == NULL) {
        return sw_fail(error, SW_BUSY, "this thread has %d runs open, and can have no more", MOST_NESTED_RUNS);
    }
    SW_TRY(sw_replay_begin(hook->replay, options, &run->step, error));
    run->hook = hook;
    hook->holds++;
    hook->open_steps++;
    return SW_OK;
}
