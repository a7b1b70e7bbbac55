/* A folder with model.onnx and test_data_set_N folders, as the ONNX standard lays out its tests. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "slotwise/limits.h"
#include "slotwise/onnx_run.h"
#include "workload/golden/golden.h"
#include "workload/workload.h"

#define DATA_SET_PREFIX "test_data_set_"

typedef struct data_set {
    sw_golden *golden;
    const char *folder;
    sw_onnx_prepared *prepared;
    sw_plan *plan;
    const uint32_t *outputs;
    uint32_t output_count;
    sw_onnx_tensor **expected; /* by the number of its file */
    const void **wanted;       /* by buffer: what a run must leave there, or NULL */
} data_set;

typedef struct description {
    char text[SW_MAX_RANK * sizeof ", 18446744073709551615" + sizeof "float8e4m3fnuz []"];
} description;

static description describe(const char *dtype, uint32_t rank, const uint64_t *shape) {
    description out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "%s [", dtype);
    for (uint32_t axis = 0; axis < rank; axis++) {
        used +=
            (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRIu64, axis > 0 ? ", " : "", shape[axis]);
    }
    (void)snprintf(out.text + used, sizeof out.text - used, "]");
    return out;
}

/* A file belongs to the output that it names, and otherwise to the one that its number counts to. */
static uint32_t owner_of(const data_set *set, const sw_onnx_tensor *tensor, uint32_t number) {
    uint32_t buffer = sw_graph_find_buffer(sw_plan_graph(set->plan), tensor->name);
    for (uint32_t i = 0; i < set->output_count && set->outputs[number] != buffer; i++) {
        if (set->outputs[i] == buffer) {
            return i;
        }
    }
    return number;
}

/* An output that no task writes is compared here, and the others after each run. */
static sw_status expect(data_set *set, uint32_t index, const sw_onnx_tensor *expected, sw_error *error) {
    const sw_buffer *buffer = sw_graph_buffer(sw_plan_graph(set->plan), index);
    /* Older tools have no bfloat16, and store its bits as uint16. */
    bool renamed = strcmp(buffer->dtype, "bfloat16") == 0 && strcmp(expected->dtype, "uint16") == 0;
    description got = describe(buffer->dtype, buffer->rank, buffer->shape);
    description wanted = describe(renamed ? buffer->dtype : expected->dtype, expected->rank, expected->shape);
    if (strcmp(got.text, wanted.text) != 0) {
        const char *how =
            sw_pool_format(&set->golden->pool, "it is %s, not %s, in %s", got.text, wanted.text, set->folder);
        return how != NULL ? sw_golden_mismatch(set->golden, buffer->name, how, error) : sw_fail_memory(error);
    }
    const void *known;
    SW_TRY(sw_onnx_prepared_value(set->prepared, index, &known, error));
    if (set->wanted[index] != NULL) {
        /* The model lists this output twice. Runs are compared with the first file. */
        return sw_golden_compare(set->golden, buffer, set->wanted[index], expected->data, "its other file", error);
    }
    set->wanted[index] = known == NULL ? expected->data : NULL;
    return sw_golden_compare(set->golden, buffer, known, expected->data, "a constant", error);
}

/* NULL when memory runs out. */
static const char *output_path(const data_set *set, uint32_t number) {
    return sw_pool_format(&set->golden->pool, "%s/output_%u.pb", set->folder, number);
}

static sw_status read_outputs(data_set *set, sw_error *error) {
    sw_pool *pool = &set->golden->pool;
    set->outputs = sw_onnx_prepared_outputs(set->prepared, &set->output_count);
    if (set->output_count == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the model has no output to check", set->folder);
    }
    const char *surplus = output_path(set, set->output_count);
    bool *taken;
    if (surplus == NULL || !SW_NEW(pool, taken, set->output_count) || !SW_NEW(pool, set->expected, set->output_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < set->output_count; i++) {
        const char *path = output_path(set, i);
        SW_TRY(path != NULL ? sw_onnx_tensor_load(path, &pool->allocator, &set->expected[i], error)
                            : sw_fail_memory(error));
        uint32_t owner = owner_of(set, set->expected[i], i);
        if (taken[owner]) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "%s is a second file for output %u", path, owner);
        }
        taken[owner] = true;
        SW_TRY(expect(set, set->outputs[owner], set->expected[i], error));
    }
    if (access(surplus, F_OK) == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: the model has no output %u", surplus, set->output_count);
    }
    return SW_OK;
}

static sw_status plan_data_set(data_set *set, const sw_onnx_model *model, sw_error *error) {
    uint32_t input_count;
    (void)sw_onnx_input_names(model, &input_count);
    sw_bindings bindings = {.struct_size = sizeof bindings,
                            .inputs_directory = input_count > 0 ? set->folder : NULL,
                            .speller = set->golden->request.speller};
    SW_TRY(sw_onnx_prepare(model, &bindings, &set->prepared, error));
    SW_TRY(sw_plan_create(sw_onnx_prepared_graph(set->prepared), &set->golden->planning, &set->plan, error));
    return (set->golden->request.flags & SW_GOLDEN_SHARE_HEAP) != 0
               ? sw_use_own_heap(&set->golden->planning, &set->plan, error)
               : SW_OK;
}

static sw_status run_data_set(data_set *set, const sw_onnx_model *model, sw_error *error) {
    sw_pool *pool = &set->golden->pool;
    SW_TRY(plan_data_set(set, model, error));
    const sw_graph *graph = sw_plan_graph(set->plan);
    const sw_graph_info *info = sw_graph_get_info(graph);
    sw_golden_buffer *externals;
    if (!SW_NEW(pool, externals, info->external_count) || !SW_NEW(pool, set->wanted, info->buffer_count)) {
        return sw_fail_memory(error);
    }
    SW_TRY(read_outputs(set, error));
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        externals[i].expected = set->wanted[info->externals[i]];
        SW_TRY(sw_onnx_prepared_value(set->prepared, info->externals[i], &externals[i].initial, error));
        if (buffer->kind == SW_BUFFER_INPUT && externals[i].initial == NULL) {
            return sw_fail(error, SW_IO_ERROR, "%s has no file for input \"%s\"", set->folder, buffer->name);
        }
    }
    return sw_golden_run_plan(set->golden, set->plan, externals, NULL, error);
}

static sw_status check_data_set(sw_golden *golden, const sw_onnx_model *model, const char *root, const char *name,
                                sw_error *error) {
    data_set set = {golden, sw_pool_format(&golden->pool, "%s/%s", root, name)};
    golden->data_set = sw_pool_text(&golden->pool, name, strlen(name));
    sw_status status =
        set.folder != NULL && golden->data_set != NULL ? run_data_set(&set, model, error) : sw_fail_memory(error);
    for (uint32_t i = 0; set.expected != NULL && i < set.output_count; i++) {
        sw_onnx_tensor_destroy(set.expected[i]);
    }
    sw_plan_release(set.plan);
    sw_onnx_prepared_destroy(set.prepared);
    return status;
}

static int is_data_set(const struct dirent *entry) {
    return strncmp(entry->d_name, DATA_SET_PREFIX, strlen(DATA_SET_PREFIX)) == 0;
}

static sw_status check_data_sets(sw_golden *golden, const sw_onnx_model *model, sw_error *error) {
    const char *root = golden->request.folder;
    SW_TRY(sw_onnx_add_kernels(golden->device, error));
    struct dirent **entries;
    int count = scandir(root, &entries, is_data_set, versionsort);
    if (count < 0) {
        return sw_fail(error, SW_IO_ERROR, "%s: %s", root, strerror(errno));
    }
    sw_status status =
        count > 0 ? SW_OK : sw_fail(error, SW_NOT_FOUND, "%s holds no " DATA_SET_PREFIX "N folder", root);
    for (int i = 0; i < count; i++) {
        if (status == SW_OK && golden->info.failure == NULL) {
            status = check_data_set(golden, model, root, entries[i]->d_name, error);
        }
        free(entries[i]);
    }
    free(entries);
    return status;
}

sw_status sw_golden_check_model(sw_golden *golden, sw_error *error) {
    const sw_golden_request *request = &golden->request;
    const char *path = sw_pool_format(&golden->pool, "%s/model.onnx", request->folder);
    if (path == NULL) {
        return sw_fail_memory(error);
    }
    sw_onnx_model *model;
    const sw_onnx_options options = {
        .struct_size = sizeof options, .allocator = request->allocator, .warnings = request->warnings};
    SW_TRY(sw_onnx_open(path, &options, &model, error));
    sw_status status = check_data_sets(golden, model, error);
    sw_onnx_close(model);
    return status;
}
