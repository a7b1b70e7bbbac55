/* What a session's allocations depend on. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#define XXH_STATIC_LINKING_ONLY /* for a state on the stack; that of XXH64 has a fixed size */
#include <xxhash.h>

#include "base/error.h"
#include "base/file.h"
#include "replay/onnxruntime/hook.h"

/* The runtime pads channels, and picks kernels, by the width of the vectors. */
static const char *processor(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") ? "x86-64 with AVX-512"
           : __builtin_cpu_supports("avx2")  ? "x86-64 with AVX2"
                                             : "x86-64";
#elif defined(__aarch64__)
    return "AArch64";
#else
    return "another processor";
#endif
}

/* In pieces, so that it takes no memory. */
static sw_status hash_file(const char *path, XXH64_state_t *state, sw_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return sw_fail_errno(error, path, "open");
    }
    char piece[16 << 10];
    ssize_t bytes;
    for (off_t at = 0; (bytes = TEMP_FAILURE_RETRY(pread(descriptor, piece, sizeof piece, at))) > 0; at += bytes) {
        (void)XXH64_update(state, piece, (size_t)bytes);
    }
    sw_status status = bytes == 0 ? SW_OK : sw_fail_errno(error, path, "read");
    (void)close(descriptor);
    return status;
}

sw_status sw_ort_describe_origin(const char *version, const sw_ort_options *options, sw_ort_origin *out_origin,
                                 sw_error *error) {
    if ((options->model_path == NULL) == (options->model_data == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "set one of model_path and model_data");
    }
    XXH64_state_t state;
    (void)XXH64_reset(&state, 0);
    if (options->model_path != NULL) {
        SW_TRY(hash_file(options->model_path, &state, error));
    } else {
        (void)XXH64_update(&state, options->model_data, options->model_bytes);
    }
    (void)snprintf(out_origin->model, sizeof out_origin->model, "xxh64 %016" PRIx64, (uint64_t)XXH64_digest(&state));
    (void)snprintf(out_origin->runtime, sizeof out_origin->runtime, "onnxruntime %.60s on %s", version, processor());
    /* The runtime's default follows the number of processors. */
    uint32_t threads = options->threads != 0 ? options->threads : (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    out_origin->origin = (sw_replay_origin){out_origin->runtime, out_origin->model, options->settings, threads};
    return SW_OK;
}
