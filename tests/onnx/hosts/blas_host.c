/* blas_host MODEL INPUTS [THREADS]: runs the model, and prints as JSON what a host of OpenBLAS can see afterwards.
 * With THREADS it has loaded OpenBLAS and set that count first. If HOST_FORKS is set, it also runs the model in
 * children that it forks meanwhile. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "slotwise/slotwise.h"

enum { MOST_BUFFERS = 256, FORKS = 5 };

static sw_plan *plan;
static sw_tensor tensors[MOST_BUFFERS];
static uint32_t tensor_count;
static _Thread_local sw_error error;
static atomic_bool stopping;

static void must(sw_status status) {
    if (status != SW_OK) {
        (void)fputs(error.message, stderr);
        exit(2);
    }
}

static void prepare(const char *path, const char *inputs) {
    sw_onnx_model *model;
    sw_onnx_prepared *prepared;
    must(sw_onnx_open(path, NULL, &model, &error));
    must(sw_onnx_prepare(model, &(sw_bindings){sizeof(sw_bindings), .inputs_directory = inputs}, &prepared, &error));
    sw_graph *graph = sw_onnx_prepared_graph(prepared);
    must(sw_plan_create(graph, NULL, &plan, &error));
    const sw_graph_info *info = sw_graph_get_info(graph);
    for (; tensor_count < info->external_count && tensor_count < MOST_BUFFERS; tensor_count++) {
        uint64_t bytes = sw_graph_buffer(graph, info->externals[tensor_count])->bytes;
        tensors[tensor_count] = (sw_tensor){NULL, calloc(bytes, 1), bytes};
    }
}

static void run(void) {
    sw_device *device;
    must(sw_sim_create(NULL, &device, &error));
    must(sw_onnx_add_kernels(device, &error));
    must(sw_program_run(device, plan, &(sw_launch_args){sizeof(sw_launch_args), tensor_count, tensors}, &error));
    sw_device_release(device);
}

static void *keep_running(void *unused) {
    while (!stopping) {
        run();
    }
    return unused;
}

static int count_failed_children(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_running, NULL) != 0) {
        exit(2);
    }
    int failed = 0;
    for (int i = 0; i < FORKS; i++) {
        int status = 1;
        if (fork() == 0) {
            alarm(60);
            run();
            _exit(0);
        }
        failed += wait(&status) < 0 || status != 0;
    }
    stopping = true;
    pthread_join(thread, NULL);
    return failed;
}

static void find(const char *name, void *out_function) {
    void *address = dlsym(dlopen("libopenblas.so.0", RTLD_NOW), name);
    memcpy(out_function, &address, sizeof address);
}

/* The signal ends the process if any other thread takes it. */
static bool keeps_its_signal(void) {
    sigset_t blocked;
    int taken;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    kill(getpid(), SIGUSR1);
    return sigwait(&blocked, &taken) == 0;
}

int main(int argc, char **argv) {
    void (*set_threads)(int);
    int (*get_threads)(void);
    if (argc > 3) {
        find("openblas_set_num_threads", (void *)&set_threads);
        set_threads((int)strtol(argv[3], NULL, 10));
    }
    prepare(argv[1], argv[2]);
    run();
    int failed_children = getenv("HOST_FORKS") != NULL ? count_failed_children() : 0;
    run();
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    find("openblas_get_num_threads", (void *)&get_threads);
    printf("{\"threads\": %d, \"processors\": %d, \"variable\": %d, \"failed_children\": %d, \"kept_signal\": %d}\n",
           get_threads(), CPU_COUNT(&allowed), getenv("OPENBLAS_NUM_THREADS") != NULL, failed_children,
           argc > 3 || keeps_its_signal());
    return 0;
}
