/* Loads the CUDA driver, and turns its results into statuses. */
#ifndef SW_CUDA_DRIVER_H
#define SW_CUDA_DRIVER_H

#include "base/error.h"
#include "devices/cuda/driver_api.h"

enum { SW_CUDA_12_0 = 12000, SW_CUDA_12_4 = 12040 };

/* A call that is newer than `version` is NULL. */
typedef struct sw_cuda_driver {
    int version;
    cu_get_proc_address *find;
    SW_CU_CALLS(SW_CU_DECLARE_CALL)
} sw_cuda_driver;

/* Opens and initialises the driver, which stays loaded because it runs threads. `library` may be NULL. Fails with
 * SW_UNAVAILABLE. */
SW_MUST_USE sw_status sw_cuda_driver_open(const char *library, sw_cuda_driver *out_driver, sw_error *error);

/* Writes the call's address to the function pointer at `out_call`. Fails with SW_UNAVAILABLE. */
SW_MUST_USE sw_status sw_cuda_driver_find(const sw_cuda_driver *driver, const char *name, int version, void *out_call,
                                          sw_error *error);

/* Whether this error ruins the context: every later call gives the same result, and nothing runs again. */
bool sw_cuda_is_ruin(cu_result result);

/* Never SW_OK. */
sw_status sw_cuda_failure(const sw_cuda_driver *driver, cu_result result, const char *call, sw_error *error);

static inline SW_MUST_USE sw_status sw_cuda_status(const sw_cuda_driver *driver, cu_result result, const char *call,
                                                   sw_error *error) {
    if (result == SW_CUDA_SUCCESS) {
        return SW_OK;
    }
    sw_status status = sw_cuda_failure(driver, result, call, error);
    return status != SW_OK ? status : SW_DEVICE_ERROR;
}

/* Calls the driver, and gives a status. */
#define SW_CU(driver, error, call, ...) sw_cuda_status(driver, (driver)->call(__VA_ARGS__), #call, error)

#endif
