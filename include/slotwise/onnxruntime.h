/* Runs an ONNX Runtime session on the CPU in a replay's slot (library slotwise_replay). It links no ONNX Runtime and
 * needs none of its headers. docs/guides/onnxruntime.md is the guide.
 *
 *     sw_ort_create(OrtGetApiBase(), &options, &hook, &error);
 *     sw_ort_attach(hook, env, session_options, &error);
 *     api->CreateSession(env, path, session_options, &session);
 *     sw_ort_detach(hook);
 *
 *     sw_ort_begin(hook, NULL, &error);
 *     api->Run(session, ...);
 *     sw_ort_end(hook, &error);
 *
 * Any thread may make any call. */
#ifndef SLOTWISE_ONNXRUNTIME_H
#define SLOTWISE_ONNXRUNTIME_H

#include "slotwise/replay.h"

SW_BEGIN_DECLS

struct OrtApiBase;
struct OrtEnv;
struct OrtSessionOptions;

typedef struct sw_ort_hook sw_ort_hook;

/* The model, the threads and the settings go into the origin of a recording, with the runtime's version and the
 * processor's vector width. */
typedef struct sw_ort_options {
    uint32_t struct_size;
    uint32_t flags;         /* as a replay's */
    const char *model_path; /* this or the data; hashed during the call */
    const void *model_data;
    size_t model_bytes;
    const char *settings; /* session options that change the graph, in your own words; may be NULL */
    uint32_t threads;     /* the session's intra-op threads; 0 for the runtime's default */
    uint32_t max_slots;   /* as a replay's */
    const sw_allocator *allocator;
} sw_ort_options;

/* Fails with SW_UNSUPPORTED if the runtime is too old, and with SW_IO_ERROR if the model cannot be read. */
SW_API SW_MUST_USE sw_status sw_ort_create(const struct OrtApiBase *api_base, const sw_ort_options *options,
                                           sw_ort_hook **out_hook, sw_error *error);
/* Accepts NULL. Releases the slot. The session and its outputs stay valid, and may be released before or after. */
SW_API void sw_ort_destroy(sw_ort_hook *hook);

/* For saving, loading and figures. It lives until the hook is destroyed. */
SW_API sw_replay *sw_ort_replay(const sw_ort_hook *hook);

/* A session that is created with these options between the two calls allocates through the hook. The options get
 * sequential execution, no memory pattern, and "session.use_env_allocators"; if they are NULL, the caller sets those.
 * A NULL `env` means the process's. One hook is attached at a time: another thread waits, and this one gets SW_BUSY.
 * sw_ort_detach does nothing unless the hook is attached. */
SW_API SW_MUST_USE sw_status sw_ort_attach(sw_ort_hook *hook, struct OrtEnv *env,
                                           struct OrtSessionOptions *session_options, sw_error *error);
SW_API void sw_ort_detach(sw_ort_hook *hook);

/* sw_replay_begin, sw_replay_end and sw_replay_cancel for the calling thread's Run or RunWithBinding. When the hook
 * refuses a request, that run fails as if memory had run out, and ending or cancelling says why. Both answer SW_OK if
 * this thread has no step open, and beginning cancels one that is. */
SW_API SW_MUST_USE sw_status sw_ort_begin(sw_ort_hook *hook, const sw_step_options *options, sw_error *error);
SW_API SW_MUST_USE sw_status sw_ort_end(sw_ort_hook *hook, sw_error *error);
SW_API sw_status sw_ort_cancel(sw_ort_hook *hook, sw_error *error);

SW_END_DECLS

#endif
