#include "devices/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

static sw_status status_of(cu_result result) {
    /* cuda.h seldom says which call returns which of the capture errors, so all are treated alike. */
    if (result >= SW_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= SW_CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) {
        return SW_INVALID_STATE;
    }
    switch (result) {
    case SW_CUDA_ERROR_ILLEGAL_STATE:
        return SW_INVALID_STATE;
    case SW_CUDA_ERROR_OUT_OF_MEMORY:
        return SW_OUT_OF_MEMORY;
    case SW_CUDA_ERROR_INVALID_IMAGE:
    case SW_CUDA_ERROR_INVALID_PTX:
        return SW_INVALID_ARGUMENT;
    case SW_CUDA_ERROR_NO_BINARY_FOR_GPU:
    case SW_CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return SW_INCOMPATIBLE;
    case SW_CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return SW_UNAVAILABLE;
    case SW_CUDA_ERROR_NOT_FOUND:
        return SW_NOT_FOUND;
    default:
        return SW_DEVICE_ERROR;
    }
}

bool sw_cuda_is_ruin(cu_result result) {
#define IS(name, value) result == SW_##name ||
    return SW_CU_RUINS(IS) false;
#undef IS
}

static const char *describe(cu_result (*ask)(cu_result, const char **), cu_result result, const char *otherwise) {
    const char *text = NULL;
    return ask != NULL && ask(result, &text) == SW_CUDA_SUCCESS && text != NULL ? text : otherwise;
}

sw_status sw_cuda_failure(const sw_cuda_driver *driver, cu_result result, const char *call, sw_error *error) {
    return sw_fail(error, status_of(result), "%s: %s (%s, %u)", call,
                   describe(driver->cuGetErrorString, result, "the driver failed"),
                   describe(driver->cuGetErrorName, result, "CUDA error"), result);
}

sw_status sw_cuda_driver_find(const sw_cuda_driver *driver, const char *name, int version, void *out_call,
                              sw_error *error) {
    void *address = NULL;
    unsigned found = 0;
    cu_result result = driver->find(name, &address, version, SW_CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found);
    /* An unknown name is a success. */
    if (result != SW_CUDA_SUCCESS || address == NULL) {
        return sw_fail(error, SW_UNAVAILABLE, "the CUDA driver does not provide %s (CUDA error %u)", name, result);
    }
    memcpy(out_call, &address, sizeof address);
    return SW_OK;
}

/* Finds the calls whose versions lie in (after, up_to]. */
static sw_status find_calls(sw_cuda_driver *driver, int after, int up_to, sw_error *error) {
#define ROW(name, version, parameters) {#name, version, offsetof(sw_cuda_driver, name)},
    static const struct {
        const char *name;
        int version;
        size_t offset;
    } calls[] = {SW_CU_CALLS(ROW)};
#undef ROW
    for (size_t i = 0; i < SW_COUNT_OF(calls); i++) {
        if (calls[i].version > after && calls[i].version <= up_to) {
            void *call = (char *)driver + calls[i].offset;
            SW_TRY(sw_cuda_driver_find(driver, calls[i].name, calls[i].version, call, error));
        }
    }
    return SW_OK;
}

/* The toolkit's stub has every symbol, for linking, and each call gives one error. */
static sw_status refuse_stub(const sw_cuda_driver *driver, const void *symbol, const char *library, sw_error *error) {
    void *address;
    unsigned found;
    if (driver->find("cuInit", &address, SW_CUDA_12_0, 0, &found) != SW_CUDA_ERROR_STUB_LIBRARY) {
        return SW_OK;
    }
    Dl_info loaded;
    return sw_fail(error, SW_UNAVAILABLE,
                   "there is no CUDA driver: %s is the CUDA toolkit's stub, which is only for linking; install "
                   "NVIDIA's driver, and keep the stub off the library path",
                   dladdr(symbol, &loaded) != 0 ? loaded.dli_fname : library);
}

sw_status sw_cuda_driver_open(const char *library, sw_cuda_driver *out_driver, sw_error *error) {
    library = library != NULL ? library : "libcuda.so.1";
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle == NULL) {
        return sw_fail(error, SW_UNAVAILABLE, "there is no CUDA driver: %s", dlerror());
    }
    void *find = dlsym(handle, "cuGetProcAddress_v2");
    dlclose(handle);
    if (find == NULL) {
        return sw_fail(error, SW_UNAVAILABLE, "%s is not a CUDA driver for version 12.0 or later", library);
    }
    sw_cuda_driver driver = {0};
    memcpy(&driver.find, &find, sizeof find);
    SW_TRY(refuse_stub(&driver, find, library, error));
    SW_TRY(find_calls(&driver, 0, SW_CUDA_12_0, error));
    if (SW_CU(&driver, error, cuInit, 0) != SW_OK ||
        SW_CU(&driver, error, cuDriverGetVersion, &driver.version) != SW_OK) {
        sw_error_prefix(error, "the CUDA driver cannot start");
        if (error != NULL) {
            error->status = SW_UNAVAILABLE;
        }
        return SW_UNAVAILABLE;
    }
    SW_TRY(find_calls(&driver, SW_CUDA_12_0, driver.version, error));
    *out_driver = driver;
    return SW_OK;
}
