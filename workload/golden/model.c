/* A folder with model.onnx and test_data_set_N folders, as the ONNX standard lays out its tests. The sets are steps. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "workload/golden/data_set.h"

#define DATA_SET_PREFIX "test_data_set_"

/* Steps that share a slot, and their distinct graphs. */
typedef struct series {
    sw_golden *golden;
    const sw_onnx_model *model;
    sw_golden_tensors tensors;
    SW_VECTOR(sw_workload_input) graphs;
    SW_VECTOR(sw_golden_step) steps;
} series;

static bool same_buffer(const sw_buffer *a, const sw_buffer *b) {
    return a->kind == b->kind && a->bytes == b->bytes && a->identity == b->identity && a->rank == b->rank &&
           strcmp(a->name, b->name) == 0 &&
           (a->rank == 0 || memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0);
}

static bool same_task(const sw_task *a, const sw_task *b) {
    bool same = a->arg_count == b->arg_count && strcmp(a->kernel, b->kernel) == 0;
    for (uint32_t i = 0; same && i < a->arg_count; i++) {
        const sw_arg *x = &a->args[i];
        const sw_arg *y = &b->args[i];
        same = x->kind == y->kind && x->bytes == y->bytes &&
               (x->kind == SW_ARG_BLOB ? memcmp(x->value.blob, y->value.blob, x->bytes) == 0 : x->index == y->index);
    }
    return same;
}

/* Equal shapes of the inputs are not enough, since their values may steer other shapes. */
static bool same_graph(const sw_graph *a, const sw_graph *b) {
    const sw_graph_info *info = sw_graph_get_info(a);
    bool same = info->buffer_count == sw_graph_get_info(b)->buffer_count &&
                info->task_count == sw_graph_get_info(b)->task_count;
    for (uint32_t i = 0; same && i < info->buffer_count; i++) {
        same = same_buffer(sw_graph_buffer(a, i), sw_graph_buffer(b, i));
    }
    for (uint32_t i = 0; same && i < info->task_count; i++) {
        same = same_task(sw_graph_task(a, i), sw_graph_task(b, i));
    }
    return same;
}

static const sw_graph *latest_graph(const series *sets) {
    size_t count = sets->steps.count;
    return count > 0 ? sets->graphs.items[sets->steps.items[count - 1].graph].graph : NULL;
}

static sw_status add_step(series *sets, const sw_data_set *set, sw_error *error) {
    sw_pool *pool = &sets->golden->pool;
    sw_graph *graph = sw_onnx_prepared_graph(set->prepared);
    sw_golden_step step = {sets->golden->data_set, .buffers = set->buffers};
    while (step.graph < sets->graphs.count && !same_graph(graph, sets->graphs.items[step.graph].graph)) {
        step.graph++;
    }
    if (step.graph == sets->graphs.count) {
        if (!SW_PUSH(pool, &sets->graphs, (sw_workload_input){.graph = graph})) {
            return sw_fail_memory(error);
        }
        sw_graph_retain(graph);
    }
    return SW_PUSH(pool, &sets->steps, step) ? SW_OK : sw_fail_memory(error);
}

static sw_status read_step(series *sets, const char *name, sw_error *error) {
    sw_golden *golden = sets->golden;
    sw_data_set set = {golden, sets->model, sw_pool_format(&golden->pool, "%s/%s", golden->request.folder, name),
                       latest_graph(sets), &sets->tensors};
    golden->data_set = sw_pool_text(&golden->pool, name, strlen(name));
    sw_status status =
        set.folder != NULL && golden->data_set != NULL ? sw_read_data_set(&set, error) : sw_fail_memory(error);
    status = status == SW_OK ? add_step(sets, &set, error) : status;
    sw_onnx_prepared_destroy(set.prepared);
    return status;
}

static void forget_steps(series *sets) {
    while (sets->tensors.count > 0) {
        sw_onnx_tensor_destroy(sets->tensors.items[--sets->tensors.count]);
    }
    while (sets->graphs.count > 0) {
        sw_graph_release(sets->graphs.items[--sets->graphs.count].graph);
    }
    sets->steps.count = 0;
}

static sw_status run_folders(series *sets, struct dirent *const *entries, int count, sw_error *error) {
    for (int i = 0; i < count && sets->golden->info.failure == NULL; i++) {
        SW_TRY(read_step(sets, entries[i]->d_name, error));
        /* Sets that carry nothing over may go on in another slot once this one has no room for more graphs. */
        bool is_full =
            sets->graphs.count == SW_REGISTRY_CALLABLES && sw_graph_get_info(latest_graph(sets))->state_bytes == 0;
        if (is_full || i + 1 == count) {
            SW_TRY(sw_golden_run_steps(sets->golden, sets->graphs.items, sets->graphs.count, sets->steps.items,
                                       sets->steps.count, error));
            forget_steps(sets);
        }
    }
    return SW_OK;
}

static int is_data_set(const struct dirent *entry) {
    return strncmp(entry->d_name, DATA_SET_PREFIX, strlen(DATA_SET_PREFIX)) == 0;
}

static sw_status check_data_sets(sw_golden *golden, const sw_onnx_model *model, sw_error *error) {
    const char *root = golden->request.folder;
    struct dirent **entries;
    int count = scandir(root, &entries, is_data_set, versionsort);
    if (count < 0) {
        return sw_fail_errno(error, root, "list");
    }
    series sets = {golden, model};
    sw_status status = count > 0 ? run_folders(&sets, entries, count, error)
                                 : sw_fail(error, SW_NOT_FOUND, "%s holds no " DATA_SET_PREFIX "N folder", root);
    forget_steps(&sets);
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
    return status;
}

sw_status sw_golden_check_model(sw_golden *golden, sw_error *error) {
    const sw_golden_request *asked = &golden->request;
    const sw_workload_input input = {sw_pool_format(&golden->pool, "%s/model.onnx", asked->folder)};
    if (input.path == NULL) {
        return sw_fail_memory(error);
    }
    const sw_bindings bindings = {sizeof bindings, .speller = asked->speller, .state = asked->state,
                                  .state_count = asked->state_count};
    const sw_workload_request request = {
        sizeof request, 1, &input, .bindings = &bindings, .warnings = asked->warnings, .allocator = asked->allocator};
    sw_workload *workload;
    SW_TRY(sw_workload_open(&request, &workload, error));
    const sw_onnx_model *model = sw_source_model(sw_workload_source(workload, 0));
    sw_status status = model != NULL ? check_data_sets(golden, model, error)
                                     : sw_fail(error, SW_INVALID_ARGUMENT, "%s is not an ONNX model", input.path);
    sw_workload_close(workload);
    return status;
}
