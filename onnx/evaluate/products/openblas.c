#include "onnx/evaluate/products/openblas.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/thread.h"

#define LIBRARY "libopenblas.so.0"

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };

/* OpenBLAS maps a packing buffer of this size for each of its threads and each product that is under way, and keeps it.
 * If it cannot, it tries for ever, and the process cannot exit. A product of small matrices may take none. */
enum { BUFFER_MIB = 129, BUFFERED_SIDE = 128 };
/* Its threads map their buffers after it has loaded, so each is allowed this many, for what the host maps meanwhile. */
enum { BUFFERS_FOR_A_THREAD = 4 };

static struct {
    pthread_mutex_t loading;
    atomic_bool loaded; /* after which the rest does not change */
    void (*sgemm)(int layout, int turn_a, int turn_b, int rows, int columns, int depth, float alpha, const float *a,
                  int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride);
    int (*get_threads)(void);
    void (*set_threads)(int count);
    bool one_buffer; /* memory is limited, so products take turns */
} blas = {PTHREAD_MUTEX_INITIALIZER};

/* The thread count is the process's. It is 1 while any product of ours runs, since a device's workers already run tasks
 * side by side, and a product that is split over threads rounds differently. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned running;
    unsigned forks_waiting;
    int host_threads;
    bool forked; /* OpenBLAS ends its threads at a fork, and setting the count starts them again */
} products = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void lower_thread_count(void) {
    if (!products.forked) {
        blas.set_threads(1);
        return;
    }
    sigset_t signals = sw_signals_block();
    blas.set_threads(1);
    sw_signals_restore(&signals);
    products.forked = false;
}

static void begin_product(void) {
    pthread_mutex_lock(&products.lock);
    while (products.forks_waiting > 0 || (blas.one_buffer && products.running > 0)) {
        pthread_cond_wait(&products.changed, &products.lock);
    }
    /* A count other than 1 is the host's, even if it was set while another product ran. */
    int threads = blas.get_threads();
    if (products.running++ == 0 || threads != 1) {
        products.host_threads = threads;
    }
    if (threads != 1) {
        lower_thread_count();
    }
    pthread_mutex_unlock(&products.lock);
}

static void end_product(void) {
    pthread_mutex_lock(&products.lock);
    if (--products.running == 0) {
        if (products.host_threads != 1 && blas.get_threads() == 1) {
            blas.set_threads(products.host_threads);
        }
        pthread_cond_broadcast(&products.changed);
    }
    pthread_mutex_unlock(&products.lock);
}

void sw_openblas_multiply(const onnx_product *product) {
    begin_product();
    blas.sgemm(ROW_MAJOR, product->a.turned ? TRANSPOSED : AS_STORED, product->b.turned ? TRANSPOSED : AS_STORED,
               (int)product->rows, (int)product->columns, (int)product->depth, product->alpha, product->a.data,
               (int)product->a.stride, product->b.data, (int)product->b.stride, product->beta, product->c,
               (int)product->c_stride);
    end_product();
}

/* A child must not inherit a product's hold on OpenBLAS's locks, buffer or thread count. */
static void before_fork(void) {
    pthread_mutex_lock(&products.lock);
    products.forks_waiting++;
    while (products.running > 0) {
        pthread_cond_wait(&products.changed, &products.lock);
    }
    products.forked = true;
}

static void after_fork_in_parent(void) {
    products.forks_waiting--;
    pthread_cond_broadcast(&products.changed);
    pthread_mutex_unlock(&products.lock);
}

static void after_fork_in_child(void) {
    products.forks_waiting = 0;
    products.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&products.lock);
}

static void free_loading_lock(void) {
    blas.loading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void guard_loading_lock(void) {
    (void)pthread_atfork(NULL, NULL, free_loading_lock);
}

static bool memory_is_limited(void) {
    struct rlimit space;
    struct rlimit data;
    return getrlimit(RLIMIT_AS, &space) == 0 && getrlimit(RLIMIT_DATA, &data) == 0 &&
           (space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY);
}

static bool has_room(size_t buffers) {
    size_t bytes = buffers * BUFFER_MIB << 20;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
}

static sw_status require_room(sw_error *error) {
    if (!has_room(1)) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "out of host memory: OpenBLAS needs %d MiB of address space",
                       BUFFER_MIB);
    }
    return SW_OK;
}

/* Has OpenBLAS map its buffer now, while a failure can still be reported. */
static sw_status reserve_buffer(sw_error *error) {
    enum { N = BUFFERED_SIDE };
    static float zeros[2][N * N];
    SW_TRY(require_room(error));
    sw_openblas_multiply(&(onnx_product){N, N, N, {zeros[0], N}, {zeros[0], N}, zeros[1], N, 1, 0});
    return SW_OK;
}

/* As it loads, OpenBLAS starts a thread for each further processor that the loading thread may run on. Where their
 * buffers would not fit it is shown only one, which unlike its environment variable is nothing that the host can see.
 */
static void *open_library(void) {
    cpu_set_t allowed;
    int current = sched_getcpu();
    bool confined = blas.one_buffer && current >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                    !has_room((size_t)CPU_COUNT(&allowed) * BUFFERS_FOR_A_THREAD);
    if (confined) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET((size_t)current, &one);
        confined = sched_setaffinity(0, sizeof one, &one) == 0;
    }
    sigset_t signals = sw_signals_block();
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    sw_signals_restore(&signals);
    if (confined) {
        (void)sched_setaffinity(0, sizeof allowed, &allowed);
    }
    return library;
}

static bool find(void *library, const char *name, void *out_function) {
    void *address = dlsym(library, name);
    memcpy(out_function, &address, sizeof address);
    return address != NULL;
}

static sw_status load(sw_error *error) {
    blas.one_buffer = memory_is_limited();
    SW_TRY(blas.one_buffer ? require_room(error) : SW_OK);
    void *library = open_library();
    if (library == NULL || !find(library, "cblas_sgemm", (void *)&blas.sgemm) ||
        !find(library, "openblas_get_num_threads", (void *)&blas.get_threads) ||
        !find(library, "openblas_set_num_threads", (void *)&blas.set_threads)) {
        return sw_fail(error, SW_UNAVAILABLE, "it needs OpenBLAS, and " LIBRARY " cannot be loaded: %s", dlerror());
    }
    /* The host may have loaded it, and forked since. */
    products.forked = true;
    SW_TRY(blas.one_buffer ? reserve_buffer(error) : SW_OK);
    /* Added after OpenBLAS's own handler, so it runs before that one. */
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) {
        return sw_fail_memory(error);
    }
    blas.loaded = true;
    return SW_OK;
}

sw_status sw_openblas_load(sw_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (blas.loaded) {
        return SW_OK;
    }
    pthread_once(&once, guard_loading_lock);
    pthread_mutex_lock(&blas.loading);
    sw_status status = blas.loaded ? SW_OK : load(error);
    pthread_mutex_unlock(&blas.loading);
    return status;
}
