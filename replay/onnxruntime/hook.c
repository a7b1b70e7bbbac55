/* A hook's life. */
#include "replay/onnxruntime/hook.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"

static _Atomic(sw_ort_hook *) all_hooks;

sw_status sw_ort_check(const sw_ort_functions *ort, struct OrtStatus *status, const char *action, sw_error *error) {
    if (status == NULL) {
        return SW_OK;
    }
    sw_error_set(error, SW_UNSUPPORTED, "ONNX Runtime cannot %s: %s", action, ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    return SW_UNSUPPORTED;
}

static sw_status prepare(sw_ort_hook *hook, const struct OrtApi *api, sw_error *error) {
    hook->allocator = sw_ort_callbacks;
    hook->api = api;
    sw_ort_functions *ort = &hook->ort;
#define FETCH(name, place, result, parameters)                                                                         \
    memcpy(&ort->name, (const char *)api + (place) * sizeof ort->name, sizeof ort->name);
    SW_ORT_FUNCTIONS(FETCH)
#undef FETCH
    SW_TRY(
        sw_ort_check(ort, ort->GetAllocatorWithDefaultOptions(&hook->default_allocator), "give its allocator", error));
    /* The environment keeps one allocator for each memory type, and a session takes the latest for its device. With the
     * default type, ours would displace one that the program has registered for its other sessions. */
    return sw_ort_check(ort, ort->CreateCpuMemoryInfo(SW_OrtDeviceAllocator, SW_OrtMemTypeCPUOutput, &hook->memory),
                        "describe CPU memory", error);
}

static sw_status take_hook(const struct OrtApi *api, sw_ort_hook **out_hook, sw_error *error) {
    for (sw_ort_hook *hook = all_hooks; hook != NULL; hook = hook->next) {
        if (hook->api == api && !atomic_exchange(&hook->is_taken, true)) {
            *out_hook = hook;
            return SW_OK;
        }
    }
    sw_ort_hook *hook = calloc(1, sizeof *hook); /* it outlives any allocator of the caller's */
    sw_status status = hook != NULL ? prepare(hook, api, error) : sw_fail_memory(error);
    if (status != SW_OK) {
        free(hook);
        return status;
    }
    hook->is_taken = true;
    while (!atomic_compare_exchange_weak(&all_hooks, &hook->next, hook)) {
    }
    *out_hook = hook;
    return SW_OK;
}

sw_status sw_ort_create(const struct OrtApiBase *api_base, const sw_ort_options *options, sw_ort_hook **out_hook,
                        sw_error *error) {
    if (api_base == NULL || out_hook == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "OrtGetApiBase() and a place for the hook are needed");
    }
    sw_ort_options known;
    SW_TRY(SW_READ_STRUCT(sw_ort_options, options, &known, error));
    sw_ort_api_base base;
    memcpy(&base, api_base, sizeof base);
    const struct OrtApi *api = base.GetApi(SW_ORT_API_VERSION);
    if (api == NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "this is ONNX Runtime %s, and the hook needs 1.%d or later",
                       base.GetVersionString(), SW_ORT_API_VERSION);
    }
    sw_ort_origin described;
    SW_TRY(sw_ort_describe_origin(base.GetVersionString(), &known, &described, error));
    const sw_replay_options replaying = {.struct_size = sizeof replaying,
                                         .flags = known.flags,
                                         .max_slots = known.max_slots,
                                         .allocator = known.allocator,
                                         .origin = described.origin};
    sw_replay *replay;
    SW_TRY(sw_replay_create(&replaying, &replay, error));
    sw_ort_hook *hook = NULL;
    sw_status status = take_hook(api, &hook, error);
    if (status != SW_OK) {
        sw_replay_destroy(replay);
        return status;
    }
    hook->replay = replay;
    hook->holds = 1;
    *out_hook = hook;
    return SW_OK;
}

void sw_ort_drop_hold(sw_ort_hook *hook) {
    if (atomic_fetch_sub(&hook->holds, 1) == 1) {
        sw_replay_destroy(hook->replay);
        hook->is_taken = false;
    }
}

void sw_ort_destroy(sw_ort_hook *hook) {
    if (hook != NULL) {
        sw_ort_detach(hook);
        (void)sw_ort_cancel(hook, NULL);
        sw_replay_clear(hook->replay);
        sw_ort_drop_hold(hook);
    }
}

sw_replay *sw_ort_replay(const sw_ort_hook *hook) {
    return hook->replay;
}
