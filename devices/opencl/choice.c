#include "devices/opencl/choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/thread.h"

typedef struct device_search {
    const sw_opencl_driver *driver;
    sw_pool *pool;
    sw_error *error;
    SW_VECTOR(sw_opencl_listing) found;
} device_search;

/* Some drivers pad their names with spaces. */
static void keep_text(char out_text[SW_OPENCL_TEXT_BYTES], const char *text) {
    text += strspn(text, " ");
    size_t length = strnlen(text, SW_OPENCL_TEXT_BYTES - 1);
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    memcpy(out_text, text, length);
    out_text[length] = '\0';
}

static sw_status ask_names(const device_search *search, sw_opencl_listing *listing) {
    const sw_opencl_driver *driver = search->driver;
    sw_error *error = search->error;
    ocl_platform platform;
    char *text;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(driver, error, search->pool, text, bytes, clGetDeviceInfo, listing->id, SW_CL_DEVICE_NAME);
    keep_text(listing->name, text);
    SW_CL_TRY_ASK_ALL(driver, error, search->pool, text, bytes, clGetDeviceInfo, listing->id, SW_CL_DRIVER_VERSION);
    keep_text(listing->driver, text);
    SW_TRY(SW_CL_ASK(driver, error, &platform, clGetDeviceInfo, listing->id, SW_CL_DEVICE_PLATFORM));
    SW_CL_TRY_ASK_ALL(driver, error, search->pool, text, bytes, clGetPlatformInfo, platform, SW_CL_PLATFORM_NAME);
    keep_text(listing->platform, text);
    return SW_OK;
}

static sw_status find_obstacle(const device_search *search, sw_opencl_listing *listing) {
    uint32_t available;
    uint32_t address_bits;
    uint64_t sharing = 0;
    SW_TRY(SW_CL_ASK(search->driver, search->error, &available, clGetDeviceInfo, listing->id, SW_CL_DEVICE_AVAILABLE));
    SW_TRY(SW_CL_ASK(search->driver, search->error, &address_bits, clGetDeviceInfo, listing->id,
                     SW_CL_DEVICE_ADDRESS_BITS));
    ocl_result result =
        search->driver->clGetDeviceInfo(listing->id, SW_CL_DEVICE_SVM_CAPABILITIES, sizeof sharing, &sharing, NULL);
    /* A driver for OpenCL 1.2 does not know the question. */
    SW_TRY(result != SW_CL_INVALID_VALUE ? sw_opencl_status(result, "clGetDeviceInfo", search->error) : SW_OK);
    if (!(sharing & SW_CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)) {
        listing->obstacle = "it has no shared virtual memory";
    } else if (address_bits != 64) {
        listing->obstacle = "its addresses do not have 64 bits";
    } else if (!available) {
        listing->obstacle = "the driver says that it is not available";
    }
    return SW_OK;
}

static sw_status describe(const device_search *search, ocl_device id, sw_opencl_listing *out_listing) {
    const sw_opencl_driver *driver = search->driver;
    sw_error *error = search->error;
    sw_opencl_listing listing = {.id = id};
    uint64_t type;
    SW_TRY(ask_names(search, &listing));
    SW_TRY(find_obstacle(search, &listing));
    SW_TRY(SW_CL_ASK(driver, error, &type, clGetDeviceInfo, id, SW_CL_DEVICE_TYPE));
    SW_TRY(SW_CL_ASK(driver, error, &listing.memory_bytes, clGetDeviceInfo, id, SW_CL_DEVICE_GLOBAL_MEM_SIZE));
    SW_TRY(SW_CL_ASK(driver, error, &listing.largest_allocation, clGetDeviceInfo, id, SW_CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    listing.type = type & SW_CL_DEVICE_TYPE_GPU ? "gpu" : type & SW_CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
    *out_listing = listing;
    return SW_OK;
}

static sw_status search_platform(device_search *search, ocl_platform platform) {
    uint32_t count = 0;
    ocl_result result = search->driver->clGetDeviceIDs(platform, SW_CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (result == SW_CL_DEVICE_NOT_FOUND || (result == SW_CL_SUCCESS && count == 0)) {
        return SW_OK;
    }
    SW_TRY(sw_opencl_status(result, "clGetDeviceIDs", search->error));
    ocl_device *ids;
    if (!SW_NEW(search->pool, ids, count) || !SW_RESERVE(search->pool, &search->found, search->found.count + count)) {
        return sw_fail_memory(search->error);
    }
    SW_TRY(SW_CL(search->driver, search->error, clGetDeviceIDs, platform, SW_CL_DEVICE_TYPE_ALL, count, ids, NULL));
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(describe(search, ids[i], &search->found.items[search->found.count++]));
    }
    return SW_OK;
}

static sw_status search_platforms(device_search *search) {
    uint32_t count = 0;
    ocl_result result = search->driver->clGetPlatformIDs(0, NULL, &count);
    if (result == SW_CL_PLATFORM_NOT_FOUND_KHR || (result == SW_CL_SUCCESS && count == 0)) {
        return sw_fail(search->error, SW_UNAVAILABLE, "there is no OpenCL driver; " SW_OPENCL_ADVICE);
    }
    SW_TRY(sw_opencl_status(result, "clGetPlatformIDs", search->error));
    ocl_platform *platforms;
    if (!SW_NEW(search->pool, platforms, count)) {
        return sw_fail_memory(search->error);
    }
    SW_TRY(SW_CL(search->driver, search->error, clGetPlatformIDs, count, platforms, NULL));
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(search_platform(search, platforms[i]));
    }
    if (search->found.count == 0) {
        return sw_fail(search->error, SW_UNAVAILABLE, "no OpenCL driver here has a device; " SW_OPENCL_ADVICE);
    }
    return SW_OK;
}

sw_status sw_opencl_list(const sw_opencl_options *options, uint32_t index, sw_opencl_listing *out_listing,
                         sw_error *error) {
    sw_opencl_options read;
    SW_TRY(SW_READ_STRUCT(sw_opencl_options, options, &read, error));
    sw_opencl_driver driver;
    sw_pool pool = sw_pool_make(read.allocator);
    device_search search = {&driver, &pool, error};
    sigset_t former = sw_signals_block();
    sw_status status = sw_opencl_driver_open(read.library, &driver, error);
    status = status == SW_OK ? search_platforms(&search) : status;
    sw_signals_restore(&former);
    if (status == SW_OK && index >= search.found.count) {
        status = sw_fail(error, SW_NOT_FOUND, "there are only %zu OpenCL devices", search.found.count);
    }
    if (status == SW_OK) {
        *out_listing = search.found.items[index];
    }
    sw_pool_release(&pool);
    return status;
}

static bool is_meant(const sw_opencl_listing *listing, size_t index, const char *choice) {
    if (choice == NULL) {
        return true;
    }
    if (choice[strspn(choice, "0123456789")] == '\0') {
        return choice[0] != '\0' && strtoull(choice, NULL, 10) == index;
    }
    return strcasestr(listing->name, choice) != NULL || strcasestr(listing->platform, choice) != NULL;
}

static int merit(const sw_opencl_listing *listing) {
    return listing->obstacle != NULL ? 0 : strcmp(listing->type, "gpu") != 0 ? 1 : 2;
}

static sw_status choose_among_all(device_search *search, const char *choice, sw_opencl_listing *out_listing) {
    SW_TRY(search_platforms(search));
    const sw_opencl_listing *best = NULL;
    char names[SW_ERROR_MESSAGE_BYTES] = "";
    for (size_t i = 0; i < search->found.count; i++) {
        const sw_opencl_listing *each = &search->found.items[i];
        if (is_meant(each, i, choice) && (best == NULL || merit(each) > merit(best))) {
            best = each;
        }
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%zu \"%s\"", i > 0 ? ", " : "", i, each->name);
    }
    if (best == NULL) {
        return sw_fail(search->error, SW_UNAVAILABLE, "there is no OpenCL device \"%.200s\"; the devices are %s",
                       choice, names);
    }
    *out_listing = *best;
    return SW_OK;
}

static sw_status choose_in_context(const device_search *search, const sw_opencl_options *options,
                                   sw_opencl_listing *out_listing) {
    ocl_device *ids;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(search->driver, search->error, search->pool, ids, bytes, clGetContextInfo, options->context,
                      SW_CL_CONTEXT_DEVICES);
    size_t count = bytes / sizeof *ids;
    if (options->id == NULL && count != 1) {
        return sw_fail(search->error, SW_INVALID_ARGUMENT, "the context has %zu devices, so `id` must say which",
                       count);
    }
    for (size_t i = 0; i < count; i++) {
        if (options->id == NULL || options->id == ids[i]) {
            return describe(search, ids[i], out_listing);
        }
    }
    return sw_fail(search->error, SW_INVALID_ARGUMENT, "`id` is not a device of the context");
}

sw_status sw_opencl_choose(const sw_opencl_driver *driver, const sw_opencl_options *options, sw_pool *scratch,
                           sw_opencl_listing *out_listing, sw_error *error) {
    device_search search = {driver, scratch, error};
    if (options->choice != NULL && (options->context != NULL || options->id != NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "`choice` cannot go with a context or an `id`");
    }
    SW_TRY(options->context != NULL ? choose_in_context(&search, options, out_listing)
           : options->id != NULL    ? describe(&search, options->id, out_listing)
                                    : choose_among_all(&search, options->choice, out_listing));
    if (out_listing->obstacle != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "the OpenCL device \"%s\" of \"%s\" cannot be used: %s",
                       out_listing->name, out_listing->platform, out_listing->obstacle);
    }
    return SW_OK;
}
