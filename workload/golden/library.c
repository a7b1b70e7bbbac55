/* Any graph, with a user's kernels or the built-in ones, against a folder of raw files. docs/guides/ci.md lists them.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "slotwise/sim.h"
#include "workload/golden/golden.h"

typedef struct data_file {
    const char *path;
    const void *data;
    uint64_t bytes;
} data_file;

typedef struct data_set {
    sw_golden *golden;
    const char *folder;
    bool recording;
    SW_VECTOR(sw_file) opened;
    SW_VECTOR(data_file) to_write;
} data_set;

/* A name may hold anything, so all but plain characters become %XX, and no name leaves the folder. */
static const char *path_for(data_set *set, const char *name, const char *suffix) {
    char *stem = sw_pool_piece(&set->golden->pool, strlen(name) + 1, sizeof "%XX");
    for (char *at = stem; stem != NULL && *name != '\0'; name++) {
        bool plain = isalnum((unsigned char)*name) || strchr("_-.", *name) != NULL;
        at += snprintf(at, sizeof "%XX", plain ? "%c" : "%%%02X", (unsigned char)*name);
    }
    return stem != NULL ? sw_pool_format(&set->golden->pool, "%s/%s%s", set->folder, stem, suffix) : NULL;
}

static sw_status read_exactly(data_set *set, const char *path, uint64_t bytes, const void **out_data, sw_error *error) {
    const sw_golden_request *request = &set->golden->request;
    if (!SW_RESERVE(&set->golden->pool, &set->opened, set->opened.count + 1)) {
        return sw_fail_memory(error);
    }
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        return sw_fail(error, SW_IO_ERROR, "%s is missing; %s writes it", path,
                       sw_spell(&request->speller, "record", NULL, NULL).text);
    }
    sw_file *file = &set->opened.items[set->opened.count];
    SW_TRY(sw_file_open(path, request->allocator, file, error));
    set->opened.count++;
    if (file->bytes != bytes) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s has %zu bytes, but the graph declares %" PRIu64, path,
                       file->bytes, bytes);
    }
    *out_data = file->data;
    return SW_OK;
}

/* Zeros, which are written to `path` once the run has passed. */
static sw_status plan_file(data_set *set, const char *path, uint64_t bytes, void **out_data, sw_error *error) {
    *out_data = sw_pool_array(&set->golden->pool, bytes, 1);
    bool planned =
        *out_data != NULL && SW_PUSH(&set->golden->pool, &set->to_write, (data_file){path, *out_data, bytes});
    return planned ? SW_OK : sw_fail_memory(error);
}

static void fill_with_floats(const char *name, float *values, uint64_t count) {
    sw_random random = {0};
    while (*name != '\0') {
        random.state = sw_mix64(random.state + (unsigned char)*name++);
    }
    for (uint64_t i = 0; i < count; i++) {
        values[i] = (float)sw_random_below(&random, 2048) / 1024 - 1;
    }
}

/* When recording, one that is missing is made up. */
static sw_status read_input(data_set *set, const char *name, const char *suffix, uint64_t bytes, bool floats,
                            const void **out_data, sw_error *error) {
    const char *path = path_for(set, name, suffix);
    if (path == NULL) {
        return sw_fail_memory(error);
    }
    if (!set->recording || access(path, F_OK) == 0) {
        return read_exactly(set, path, bytes, out_data, error);
    }
    void *made;
    SW_TRY(plan_file(set, path, bytes, &made, error));
    fill_with_floats(name, made, floats ? bytes / sizeof(float) : 0);
    sw_warn(&set->golden->request.warnings, "%s is missing, so it is recorded as %s", path,
            floats ? "random floats" : "zeros");
    *out_data = made;
    return SW_OK;
}

static sw_status read_buffer(data_set *set, const sw_buffer *buffer, sw_golden_buffer *out, sw_error *error) {
    bool state = buffer->kind == SW_BUFFER_STATE;
    if (buffer->recipe != NULL) {
        return SW_OK;
    }
    if (buffer->kind != SW_BUFFER_OUTPUT) {
        const char *type = buffer->dtype != NULL ? buffer->dtype : "float";
        bool floats = strcmp(type, "float") == 0 || strcmp(type, "float32") == 0 || strcmp(type, "f32") == 0;
        SW_TRY(read_input(set, buffer->name, ".bin", buffer->bytes, floats, &out->initial, error));
        if (!state) {
            return SW_OK;
        }
    }
    const char *path = path_for(set, buffer->name, state ? "@after.bin" : ".bin");
    if (path == NULL) {
        return sw_fail_memory(error);
    }
    return set->recording ? plan_file(set, path, buffer->bytes, &out->recorded, error)
                          : read_exactly(set, path, buffer->bytes, &out->expected, error);
}

static sw_status read_scalar(data_set *set, const sw_scalar *scalar, sw_scalar_value *out, sw_error *error) {
    const void *data = NULL;
    uint32_t bytes = sw_arg_literal_bytes(scalar->type);
    SW_TRY(read_input(set, scalar->name, "@scalar.bin", bytes, scalar->type == SW_ARG_F32, &data, error));
    memcpy(&out->value, data, bytes);
    return SW_OK;
}

/* And those above it. */
static sw_status make_folder(data_set *set, sw_error *error) {
    char *path = sw_pool_format(&set->golden->pool, "%s/", set->folder);
    if (path == NULL) {
        return sw_fail_memory(error);
    }
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST) {
            return sw_fail_errno(error, path, "make the folder");
        }
        *slash = '/';
    }
    return SW_OK;
}

static sw_status write_all(data_set *set, sw_error *error) {
    SW_TRY(make_folder(set, error));
    for (size_t i = 0; i < set->to_write.count; i++) {
        const data_file *file = &set->to_write.items[i];
        SW_TRY(sw_file_replace_with(file->path, file->data, file->bytes, error));
    }
    set->golden->info.recorded_file_count = set->to_write.count;
    return SW_OK;
}

static sw_status run_data_set(data_set *set, sw_error *error) {
    sw_golden *golden = set->golden;
    const sw_golden_request *request = &golden->request;
    sw_graph *graph = sw_plan_graph(request->plan);
    if (request->kernels != NULL) {
        SW_TRY(sw_sim_add_library(golden->device, request->kernels, graph, &request->warnings, error));
    }

    const sw_graph_info *info = sw_graph_get_info(graph);
    sw_golden_buffer *buffers;
    sw_scalar_value *scalars;
    if (!SW_NEW(&golden->pool, buffers, info->external_count) || !SW_NEW(&golden->pool, scalars, info->scalar_count)) {
        return sw_fail_memory(error);
    }
    bool compares = false;
    for (uint32_t i = 0; i < info->external_count; i++) {
        SW_TRY(read_buffer(set, sw_graph_buffer(graph, info->externals[i]), &buffers[i], error));
        compares = compares || buffers[i].expected != NULL || buffers[i].recorded != NULL;
    }
    if (!compares) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "graph \"%s\" has no output or state to check",
                       info->properties.name);
    }
    for (uint32_t i = 0; i < info->scalar_count; i++) {
        SW_TRY(read_scalar(set, &info->scalars[i], &scalars[i], error));
    }
    SW_TRY(sw_golden_run_steps(golden, &(sw_workload_input){request->plan_path, .plan = request->plan}, 1,
                               &(sw_golden_step){.buffers = buffers, .scalars = scalars}, 1, error));
    return set->recording && sw_golden_all_match(golden) ? write_all(set, error) : SW_OK;
}

sw_status sw_golden_check_library(sw_golden *golden, sw_error *error) {
    data_set set = {golden, golden->request.folder, (golden->request.flags & SW_GOLDEN_RECORD) != 0};
    sw_status status = run_data_set(&set, error);
    for (size_t i = 0; i < set.opened.count; i++) {
        sw_file_close(&set.opened.items[i]);
    }
    return status;
}
