/* A session takes its allocator from the environment when it is created, and keeps it. The hook is registered there
 * for just that long, so each session gets its own, and other sessions get none. */
#include "base/error.h"
#include "replay/lock.h"
#include "replay/onnxruntime/hook.h"

static struct {
    sw_lock lock;
    bool has_lock;
    sw_ort_hook *hook; /* NULL if none is attached */
    struct OrtEnv *env;
    bool owns_env;
    pthread_t thread;
    uint32_t forks;
} attached;

static void make_lock(void) {
    attached.has_lock = sw_lock_init(&attached.lock);
}

static bool enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, make_lock);
    if (attached.has_lock) {
        sw_lock_enter(&attached.lock);
    }
    return attached.has_lock;
}

static void unregister(void) {
    const sw_ort_hook *hook = attached.hook;
    hook->ort.ReleaseStatus(hook->ort.UnregisterAllocator(attached.env, hook->memory));
    if (attached.owns_env) {
        hook->ort.ReleaseEnv(attached.env);
    }
    attached.hook = NULL;
    sw_lock_wake(&attached.lock);
}

static sw_status await_turn(sw_error *error) {
    while (attached.hook != NULL) {
        if (attached.forks != attached.lock.forks) {
            unregister(); /* its thread stayed in the parent */
        } else if (pthread_equal(attached.thread, pthread_self())) {
            return sw_fail(error, SW_BUSY, "this thread has attached a hook already; detach that one first");
        } else {
            sw_lock_wait(&attached.lock);
        }
    }
    return SW_OK;
}

static sw_status register_hook(sw_ort_hook *hook, struct OrtEnv *env, sw_error *error) {
    SW_TRY(await_turn(error));
    const sw_ort_functions *ort = &hook->ort;
    bool owns_env = env == NULL;
    if (owns_env) {
        SW_TRY(sw_ort_check(ort, ort->CreateEnv(SW_ORT_LOGGING_LEVEL_WARNING, "slotwise", &env), "give its environment",
                            error));
    }
    sw_status status =
        sw_ort_check(ort, ort->RegisterAllocator(env, (struct OrtAllocator *)hook), "register the hook", error);
    if (status != SW_OK) {
        if (owns_env) {
            ort->ReleaseEnv(env);
        }
        return status;
    }
    attached.hook = hook;
    attached.env = env;
    attached.owns_env = owns_env;
    attached.thread = pthread_self();
    attached.forks = attached.lock.forks;
    return SW_OK;
}

/* The memory pattern would merge most requests into one, from the second run on. */
static sw_status configure(const sw_ort_functions *ort, struct OrtSessionOptions *options, sw_error *error) {
    SW_TRY(sw_ort_check(ort, ort->SetSessionExecutionMode(options, SW_ORT_SEQUENTIAL), "run sequentially", error));
    SW_TRY(sw_ort_check(ort, ort->DisableMemPattern(options), "disable the memory pattern", error));
    return sw_ort_check(ort, ort->AddSessionConfigEntry(options, SW_ORT_USE_ENV_ALLOCATORS, "1"),
                        "set " SW_ORT_USE_ENV_ALLOCATORS, error);
}

sw_status sw_ort_attach(sw_ort_hook *hook, struct OrtEnv *env, struct OrtSessionOptions *session_options,
                        sw_error *error) {
    if (hook == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the hook is NULL");
    }
    SW_TRY(session_options != NULL ? configure(&hook->ort, session_options, error) : SW_OK);
    if (!enter()) {
        return sw_fail_memory(error);
    }
    sw_status status = register_hook(hook, env, error);
    sw_lock_leave(&attached.lock);
    return status;
}

void sw_ort_detach(sw_ort_hook *hook) {
    if (hook != NULL && enter()) {
        if (attached.hook == hook) {
            unregister();
        }
        sw_lock_leave(&attached.lock);
    }
}
