#include "onnx/evaluate/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define LIBRARY "libopenblas.so.0"

/* From the CBLAS standard. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };
typedef void sgemm_function(int layout, int turn_a, int turn_b, int rows, int columns, int depth, float alpha,
                            const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                            int c_stride);

/* OpenBLAS maps a packing buffer of this size for each product that is under way, and keeps it. If it cannot, it tries
 * for ever. A product of small matrices may take none. */
enum { BUFFER_MIB = 129, BUFFERED_SIDE = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool loaded; /* after which the next two do not change */
static sgemm_function *sgemm;
static bool one_buffer; /* memory is limited, so products take turns under the lock */

static bool memory_is_limited(void) {
    struct rlimit space;
    struct rlimit data;
    return getrlimit(RLIMIT_AS, &space) == 0 && getrlimit(RLIMIT_DATA, &data) == 0 &&
           (space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY);
}

static sw_status require_room(sw_error *error) {
    size_t bytes = (size_t)BUFFER_MIB << 20;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        return sw_fail(error, SW_OUT_OF_MEMORY, "out of host memory: OpenBLAS needs %d MiB of address space",
                       BUFFER_MIB);
    }
    (void)munmap(room, bytes);
    return SW_OK;
}

/* Has OpenBLAS map its buffer now, while a failure can still be reported. */
static sw_status reserve_buffer(sw_error *error) {
    enum { N = BUFFERED_SIDE };
    static float zeros[2][N * N];
    SW_TRY(require_room(error));
    sgemm(ROW_MAJOR, AS_STORED, AS_STORED, N, N, N, 1, zeros[0], N, zeros[0], N, 0, zeros[1], N);
    return SW_OK;
}

static sw_status load(sw_error *error) {
    one_buffer = memory_is_limited();
    SW_TRY(one_buffer ? require_room(error) : SW_OK);
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void *set_threads_symbol = library != NULL ? dlsym(library, "openblas_set_num_threads") : NULL;
    void *sgemm_symbol = set_threads_symbol != NULL ? dlsym(library, "cblas_sgemm") : NULL;
    if (sgemm_symbol == NULL) {
        return sw_fail(error, SW_UNAVAILABLE, "it needs OpenBLAS, and " LIBRARY " cannot be loaded: %s", dlerror());
    }
    void (*set_threads)(int count);
    memcpy(&set_threads, &set_threads_symbol, sizeof set_threads);
    memcpy(&sgemm, &sgemm_symbol, sizeof sgemm);
    /* A device's workers already run tasks side by side, and a product that is split over threads rounds differently.
     */
    set_threads(1);
    SW_TRY(one_buffer ? reserve_buffer(error) : SW_OK);
    loaded = true;
    return SW_OK;
}

sw_status sw_onnx_require_blas(const onnx_call *call, sw_error *error) {
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        if (tensor_of(call, i)->count > INT32_MAX) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on a tensor of 2^31 elements or more");
        }
    }
    if (loaded) {
        return SW_OK;
    }
    pthread_mutex_lock(&lock);
    sw_status status = loaded ? SW_OK : load(error);
    pthread_mutex_unlock(&lock);
    return status;
}

static void call_blas(onnx_product product) {
    if (one_buffer) {
        pthread_mutex_lock(&lock);
    }
    sgemm(ROW_MAJOR, product.a.turned ? TRANSPOSED : AS_STORED, product.b.turned ? TRANSPOSED : AS_STORED,
          (int)product.rows, (int)product.columns, (int)product.depth, product.alpha, product.a.data,
          (int)product.a.stride, product.b.data, (int)product.b.stride, product.beta, product.c, (int)product.c_stride);
    if (one_buffer) {
        pthread_mutex_unlock(&lock);
    }
}

static float dot(const float *a, const float *b, int64_t count) {
    enum { LANES = 4, WAYS = 4 };
    typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
    lanes sums[WAYS] = {{0}};
    int64_t i = 0;
    for (; count - i >= LANES * WAYS; i += LANES * WAYS) {
        const lanes *x = (const lanes *)(a + i);
        const lanes *y = (const lanes *)(b + i);
        sums[0] += x[0] * y[0];
        sums[1] += x[1] * y[1];
        sums[2] += x[2] * y[2];
        sums[3] += x[3] * y[3];
    }
    lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    float sum = (all[0] + all[1]) + (all[2] + all[3]);
    for (; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* For one row, BLAS spends more on packing `b` than on multiplying, and its sgemv rounds differently with the
 * alignment. */
static void add_row_product(onnx_product product) {
    const float *a = product.a.data;
    for (int64_t j = 0; product.b.turned && j < product.columns; j++) {
        product.c[j] += product.alpha * dot(a, product.b.data + j * product.b.stride, product.depth);
    }
    for (int64_t k = 0; !product.b.turned && k < product.depth; k++) {
        const float *b = product.b.data + k * product.b.stride;
        float factor = product.alpha * a[k];
        VECTORISED for (int64_t j = 0; j < product.columns; j++) {
            product.c[j] += factor * b[j];
        }
    }
}

void sw_onnx_multiply(onnx_product product) {
    bool one_row = product.rows == 1 && !product.a.turned;
    if (!one_row && product.depth > 0 && product.rows > 0 && product.columns > 0) {
        call_blas(product);
        return;
    }
    /* BLAS prints a complaint about the strides of an empty matrix. */
    for (int64_t row = 0; row < product.rows; row++) {
        for (int64_t column = 0; column < product.columns; column++) {
            float *c = &product.c[row * product.c_stride + column];
            *c = product.beta != 0 ? product.beta * *c : 0;
        }
    }
    if (one_row) {
        add_row_product(product);
    }
}
