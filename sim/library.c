/* Kernels from a user's shared library. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/wrong_files.h"
#include "sim/sim.h"

/* Where a struct of up to this size is passed depends on the types of its members. */
enum { LARGEST_REGISTER_STRUCT = 16, LONGEST_PARAMETER_TEXT = 32 };

typedef struct loader {
    sw_device *device;
    sw_pool pool;
    void *library;
    const sw_graph *graph;
    const sw_warnings *warnings;
} loader;

/* dlsym also searches what the library depends on, where a kernel named "exp" or "select" would find libc's. */
static void *find_own(void *library, const char *name) {
    void *address = dlsym(library, name);
    struct link_map *own = NULL;
    struct link_map *found = NULL;
    Dl_info info;
    bool known = address != NULL && dlinfo(library, RTLD_DI_LINKMAP, (void *)&own) == 0 &&
                 dladdr1(address, &info, (void **)&found, RTLD_DL_LINKMAP) != 0;
    return known && found == own ? address : NULL;
}

static const char *infer_signature(loader *load, const sw_task *task) {
    size_t room = ((size_t)task->arg_count + 1) * LONGEST_PARAMETER_TEXT;
    char *text = sw_pool_array(&load->pool, room, 1);
    if (text == NULL) {
        return NULL;
    }
    size_t length = (size_t)snprintf(text, room, "void(");
    for (uint32_t i = 0; i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        const char *comma = i > 0 ? ", " : "";
        sw_arg_kind kind =
            arg->kind == SW_ARG_SCALAR ? sw_graph_get_info(load->graph)->scalars[arg->index].type : arg->kind;
        if (kind != SW_ARG_BLOB) {
            const char *type = sw_arg_is_buffer(kind) ? "ptr" : sw_arg_kind_name(kind);
            length += (size_t)snprintf(text + length, room - length, "%s%s", comma, type);
            continue;
        }
        length += (size_t)snprintf(text + length, room - length, "%s{u8[%" PRIu64 "]}", comma, arg->bytes);
        if (arg->bytes <= LARGEST_REGISTER_STRUCT) {
            sw_warn(load->warnings,
                    "kernel \"%s\": argument %u is passed as a struct of integers; if it has floats, export "
                    "const char %s_signature[]",
                    task->kernel, i, task->kernel);
        }
    }
    text[length] = ')';
    return text;
}

static sw_status add_for_task(loader *load, const sw_task *task, sw_error *error) {
    const sw_kernel *known = sw_device_find_kernel(load->device, task->kernel);
    void *address = known == NULL || known->name == NULL ? find_own(load->library, task->kernel) : NULL;
    if (address == NULL) {
        return SW_OK;
    }
    const char *symbol = sw_pool_format(&load->pool, "%s_signature", task->kernel);
    const char *signature = symbol != NULL ? find_own(load->library, symbol) : NULL;
    if (symbol == NULL || (signature == NULL && (signature = infer_signature(load, task)) == NULL)) {
        return sw_fail_memory(error);
    }
    sw_sim_function *function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return sw_sim_add_kernel(load->device, task->kernel, function, signature, error);
}

/* The system's loader calls a pointer to the library, or a failed download, an invalid ELF header. */
static sw_status refuse_library(const sw_sim *sim, const char *path, const char *reason, sw_error *error) {
    struct stat facts;
    sw_file file;
    const char *wrong_file = NULL;
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
        sw_file_open_head(path, &sim->allocator, &file, NULL) == SW_OK) {
        sw_text head = {(const char *)file.data, file.bytes};
        wrong_file = sw_describe_wrong_file(head);
        if (wrong_file == NULL && sw_is_text(head)) {
            wrong_file = "text; compile C into a shared library, or choose the device opencl for OpenCL C";
        }
        sw_file_close(&file);
    }
    return wrong_file != NULL ? sw_fail(error, SW_IO_ERROR, "cannot load kernels: %s: the file is %s", path, wrong_file)
                              : sw_fail(error, SW_IO_ERROR, "cannot load kernels: %s", reason);
}

static sw_status add_all(loader *load, sw_sim *sim, const char *path, sw_error *error) {
    /* Without a slash, dlopen would search the system's folders. */
    const char *explicit_path = sw_pool_format(&load->pool, "%s%s", strchr(path, '/') != NULL ? "" : "./", path);
    if (explicit_path == NULL) {
        return sw_fail_memory(error);
    }
    load->library = dlopen(explicit_path, RTLD_NOW | RTLD_LOCAL);
    if (load->library == NULL) {
        return refuse_library(sim, path, dlerror(), error);
    }
    pthread_mutex_lock(&sim->lock);
    bool kept = SW_PUSH(&sim->pool, &sim->libraries, load->library);
    pthread_mutex_unlock(&sim->lock);
    if (!kept) {
        dlclose(load->library);
        return sw_fail_memory(error);
    }
    /* The graph lists its kernels in order of first use. */
    const sw_graph_info *info = sw_graph_get_info(load->graph);
    for (uint32_t index = 0, kernel = 0; index < info->task_count && kernel < info->kernel_count; index++) {
        const sw_task *task = sw_graph_task(load->graph, index);
        if (strcmp(task->kernel, info->kernels[kernel]) == 0) {
            SW_TRY(add_for_task(load, task, error));
            kernel++;
        }
    }
    return SW_OK;
}

sw_status sw_sim_add_library(sw_device *device, const char *path, const sw_graph *graph, const sw_warnings *warnings,
                             sw_error *error) {
    sw_sim *sim;
    SW_TRY(sw_sim_of(device, &sim, error));
    if (path == NULL || graph == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a library needs a path and a graph");
    }
    loader load = {.device = device, .pool = sw_pool_make(&sim->allocator), .graph = graph, .warnings = warnings};
    sw_status status = add_all(&load, sim, path, error);
    sw_pool_release(&load.pool);
    return status;
}
