/* A hook's inside.
 *
 * The runtime never says when it has finished with an allocator: an empty tensor frees NULL through it, long after its
 * session has gone. So a hook's own bytes are never freed, but serve a later hook, and a hook answers the runtime
 * rightly in any state. Its replay goes once the hook is destroyed and has no block or step left. */
#ifndef SW_REPLAY_ONNXRUNTIME_HOOK_H
#define SW_REPLAY_ONNXRUNTIME_HOOK_H

#include <stdatomic.h>

#include "replay/onnxruntime/api.h"
#include "slotwise/onnxruntime.h"

struct sw_ort_hook {
    sw_ort_allocator allocator; /* first, so that the runtime's pointer leads back here */
    /* These never change. */
    const struct OrtApi *api;
    sw_ort_functions ort;
    struct OrtMemoryInfo *memory;
    struct OrtAllocator *default_allocator;
    sw_ort_hook *next;

    atomic_bool is_taken;
    atomic_size_t holds; /* on the replay: the owner's, and one for each block and step */
    atomic_uint open_steps;
    sw_replay *replay;
};

/* What a hook's `allocator` is. */
extern const sw_ort_allocator sw_ort_callbacks;

void sw_ort_drop_hold(sw_ort_hook *hook);

/* Releases the runtime's status, which is NULL on success. */
SW_MUST_USE sw_status sw_ort_check(const sw_ort_functions *ort, struct OrtStatus *status, const char *action,
                                   sw_error *error);

typedef struct sw_ort_origin {
    sw_replay_origin origin; /* points into the rest */
    char runtime[128];
    char model[48];
} sw_ort_origin;

SW_MUST_USE sw_status sw_ort_describe_origin(const char *version, const sw_ort_options *options,
                                             sw_ort_origin *out_origin, sw_error *error);

#endif
