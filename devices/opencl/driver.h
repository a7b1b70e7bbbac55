/* Loads the OpenCL driver, and turns its results into statuses. */
#ifndef SW_DEVICES_OPENCL_DRIVER_H
#define SW_DEVICES_OPENCL_DRIVER_H

#include <pthread.h>

#include "base/error.h"
#include "base/pool.h"
#include "devices/opencl/driver_api.h"

#define SW_OPENCL_ADVICE                                                                                               \
    "install your GPU's OpenCL driver, or PoCL to run on the processor (Debian and Ubuntu: apt install "               \
    "pocl-opencl-icd ocl-icd-libopencl1)"

typedef struct sw_opencl_driver {
    SW_CL_CALLS(SW_CL_DECLARE_CALL)
} sw_opencl_driver;

/* The driver stays loaded, because it runs threads. `library` may be NULL. Fails with SW_UNAVAILABLE. */
SW_MUST_USE sw_status sw_opencl_driver_open(const char *library, sw_opencl_driver *out_driver, sw_error *error);

/* As "CL_OUT_OF_RESOURCES (-5)". Use the result within its statement. */
sw_spelling sw_opencl_result_text(ocl_result result);
/* Never SW_OK. */
sw_status sw_opencl_failure(ocl_result result, const char *call, sw_error *error);

static inline SW_MUST_USE sw_status sw_opencl_status(ocl_result result, const char *call, sw_error *error) {
    if (result == SW_CL_SUCCESS) {
        return SW_OK;
    }
    sw_status status = sw_opencl_failure(result, call, error);
    return status != SW_OK ? status : SW_DEVICE_ERROR;
}

/* Calls the driver, and gives a status. */
#define SW_CL(driver, error, call, ...) sw_opencl_status((driver)->call(__VA_ARGS__), #call, error)

/* A query whose answer fills the variable at `out`. */
#define SW_CL_ASK(driver, error, out, call, ...) SW_CL(driver, error, call, __VA_ARGS__, sizeof *(out), out, NULL)

/* A query whose answer is of any length: `items` then points into the pool, with zeros after its `bytes`. This is a
 * statement, which returns from the function if it fails. */
#define SW_CL_TRY_ASK_ALL(driver, error, pool, items, bytes, call, ...)                                                \
    do {                                                                                                               \
        SW_TRY(SW_CL(driver, error, call, __VA_ARGS__, 0, NULL, &(bytes)));                                            \
        if (!SW_NEW(pool, items, (bytes) / sizeof *(items) + 1)) {                                                     \
            return sw_fail_memory(error);                                                                              \
        }                                                                                                              \
        SW_TRY((bytes) > 0 ? SW_CL(driver, error, call, __VA_ARGS__, bytes, items, NULL) : SW_OK);                     \
    } while (0)

/* Gives up a reference, if there is one. Nothing could be done about a failure. */
#define SW_CL_DROP(driver, call, object) ((object) != NULL ? (void)(driver)->call(object) : (void)0)

static inline sw_status sw_opencl_unlock(pthread_mutex_t *lock, sw_status status) {
    pthread_mutex_unlock(lock);
    return status;
}

#endif
