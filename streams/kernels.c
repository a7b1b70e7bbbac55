#include "base/options.h"
#include "streams/device.h"

static const sw_kernel *copy_kernel(sw_pool *pool, sw_kernel kernel) {
    if (kernel.name != NULL && (kernel.name = sw_pool_text(pool, kernel.name, strlen(kernel.name))) == NULL) {
        return NULL;
    }
    kernel.params = sw_pool_copy(pool, kernel.params, kernel.param_count * sizeof *kernel.params);
    return kernel.params != NULL ? sw_pool_copy(pool, &kernel, sizeof kernel) : NULL;
}

static sw_status add_kernel(sw_device *device, const sw_kernel *given, sw_error *error) {
    if (given->name == NULL && device->fallback != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the device already has a fallback kernel");
    }
    if (given->name != NULL && sw_table_find_name(&device->kernel_names, given->name) != SW_NONE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the device already has a kernel \"%s\"", given->name);
    }
    const sw_kernel *kernel = copy_kernel(&device->pool, *given);
    if (kernel == NULL) {
        return sw_fail_memory(error);
    }
    if (kernel->name == NULL) {
        device->fallback = kernel;
        return SW_OK;
    }
    uint32_t index = (uint32_t)device->kernels.count;
    if (!SW_RESERVE(&device->pool, &device->kernels, (size_t)index + 1) ||
        sw_table_add_name(&device->pool, &device->kernel_names, kernel->name, index) == SW_NONE) {
        return sw_fail_memory(error);
    }
    device->kernels.items[device->kernels.count++] = kernel;
    return SW_OK;
}

sw_status sw_device_add_kernel(sw_device *device, const sw_kernel *kernel, sw_error *error) {
    sw_kernel read;
    SW_TRY(SW_READ_STRUCT(sw_kernel, kernel, &read, error));
    if (read.flags & ~(uint32_t)SW_KERNEL_ANY_ARGUMENTS) {
        return sw_fail(error, SW_UNSUPPORTED, "kernel flags 0x%x are unknown", read.flags);
    }
    bool any = read.flags & SW_KERNEL_ANY_ARGUMENTS;
    read.param_count = any ? 0 : read.param_count;
    if (device == NULL || (read.callback == NULL && (any || read.context == NULL))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a kernel needs a device and a callback");
    }
    for (uint32_t i = 0; i < read.param_count; i++) {
        if (read.params == NULL || (uint32_t)read.params[i].kind > SW_PARAM_OPAQUE) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the kernel's params[%u] has no kind", i);
        }
    }
    SW_TRY(sw_device_require(device, error));
    pthread_mutex_lock(&device->lock);
    sw_status status = add_kernel(device, &read, error);
    pthread_mutex_unlock(&device->lock);
    return status;
}

const sw_kernel *sw_device_find_kernel(sw_device *device, const char *name) {
    if (sw_device_is_inherited(device)) {
        return NULL;
    }
    pthread_mutex_lock(&device->lock);
    uint32_t index = name != NULL ? sw_table_find_name(&device->kernel_names, name) : SW_NONE;
    const sw_kernel *kernel = index != SW_NONE ? device->kernels.items[index] : device->fallback;
    pthread_mutex_unlock(&device->lock);
    return kernel;
}

const sw_kernel *sw_device_kernel(sw_device *device, uint32_t index) {
    if (sw_device_is_inherited(device)) {
        return NULL;
    }
    pthread_mutex_lock(&device->lock);
    const sw_kernel *kernel = index < device->kernels.count ? device->kernels.items[index] : NULL;
    pthread_mutex_unlock(&device->lock);
    return kernel;
}
