#include "devices/opencl/signature.h"

#include <string.h>

typedef struct signature_reader {
    sw_opencl *opencl;
    ocl_program program;
    ocl_kernel kernel;
    sw_pool *pool;
    sw_error *error;
} signature_reader;

typedef struct parameter {
    bool is_local;
    sw_param param;
} parameter;

/* A task has no literal of 1 or 2 bytes, so those types are opaque, and take a blob. A vector takes one too. */
static bool read_built_in(const char *type, sw_param *out_param) {
    static const struct {
        const char *name;
        sw_param param;
    } scalars[] = {{"char", {SW_PARAM_OPAQUE, 1}},  {"short", {SW_PARAM_OPAQUE, 2}}, {"half", {SW_PARAM_OPAQUE, 2}},
                   {"int", {SW_PARAM_INTEGER, 4}},  {"long", {SW_PARAM_INTEGER, 8}}, {"float", {SW_PARAM_FLOAT, 4}},
                   {"double", {SW_PARAM_FLOAT, 8}}, {"uchar", {SW_PARAM_OPAQUE, 1}}, {"ushort", {SW_PARAM_OPAQUE, 2}},
                   {"uint", {SW_PARAM_INTEGER, 4}}, {"ulong", {SW_PARAM_INTEGER, 8}}};
    static const struct {
        const char *suffix;
        uint32_t elements;
    } widths[] = {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}};
    for (size_t i = 0; i < SW_COUNT_OF(scalars); i++) {
        size_t length = strlen(scalars[i].name);
        for (size_t w = 0; w < SW_COUNT_OF(widths) && strncmp(type, scalars[i].name, length) == 0; w++) {
            if (strcmp(type + length, widths[w].suffix) == 0) {
                *out_param = (sw_param){w == 0 ? scalars[i].param.kind : SW_PARAM_STRUCT,
                                        scalars[i].param.bytes * widths[w].elements};
                return true;
            }
        }
    }
    return false;
}

static sw_status read_described(const signature_reader *reader, uint32_t index, uint32_t space, parameter *out) {
    const sw_opencl_driver *driver = &reader->opencl->driver;
    uint32_t access;
    char *type;
    size_t bytes;
    SW_TRY(SW_CL_ASK(driver, reader->error, &access, clGetKernelArgInfo, reader->kernel, index,
                     SW_CL_KERNEL_ARG_ACCESS_QUALIFIER));
    SW_CL_TRY_ASK_ALL(driver, reader->error, reader->pool, type, bytes, clGetKernelArgInfo, reader->kernel, index,
                      SW_CL_KERNEL_ARG_TYPE_NAME);
    /* Only images and pipes have an access qualifier. */
    if (access != SW_CL_KERNEL_ARG_ACCESS_NONE || strcmp(type, "sampler_t") == 0 || strcmp(type, "queue_t") == 0) {
        return sw_fail(reader->error, SW_UNSUPPORTED,
                       "no task can pass its parameter %u, of type %s; queue such a kernel from a callback", index,
                       type);
    }
    *out = (parameter){space == SW_CL_KERNEL_ARG_ADDRESS_LOCAL, {SW_PARAM_POINTER, sizeof(void *)}};
    if (space != SW_CL_KERNEL_ARG_ADDRESS_PRIVATE || read_built_in(type, &out->param)) {
        return SW_OK;
    }
    out->param = (sw_param){strncmp(type, "struct ", strlen("struct ")) == 0 ? SW_PARAM_STRUCT : SW_PARAM_OPAQUE};
    SW_TRY(sw_opencl_size_of(reader->opencl, reader->program, type, &out->param.bytes, reader->error));
    out->param.kind = out->param.bytes > 0 ? out->param.kind : SW_PARAM_OPAQUE;
    return SW_OK;
}

static sw_status takes_null(const signature_reader *reader, uint32_t index, size_t bytes, bool *out_takes) {
    ocl_result result = reader->opencl->driver.clSetKernelArg(reader->kernel, index, bytes, NULL);
    *out_takes = result == SW_CL_SUCCESS;
    bool refused = result == SW_CL_INVALID_ARG_VALUE || result == SW_CL_INVALID_ARG_SIZE;
    return refused ? SW_OK : sw_opencl_status(result, "clSetKernelArg", reader->error);
}

/* Without descriptions, the rules of clSetKernelArg still tell three kinds apart: a `local` parameter takes NULL at any
 * size, a pointer at a pointer's size, and a value never. */
static sw_status read_undescribed(const signature_reader *reader, uint32_t index, parameter *out) {
    bool is_pointer;
    SW_TRY(takes_null(reader, index, 2 * sizeof(void *), &out->is_local));
    SW_TRY(takes_null(reader, index, sizeof(void *), &is_pointer));
    out->param = is_pointer ? (sw_param){SW_PARAM_POINTER, sizeof(void *)} : (sw_param){SW_PARAM_OPAQUE, 0};
    return SW_OK;
}

static sw_status read_parameter(const signature_reader *reader, uint32_t index, parameter *out) {
    uint32_t space;
    ocl_result result = reader->opencl->driver.clGetKernelArgInfo(
        reader->kernel, index, SW_CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    if (result == SW_CL_KERNEL_ARG_INFO_NOT_AVAILABLE) {
        return read_undescribed(reader, index, out);
    }
    SW_TRY(sw_opencl_status(result, "clGetKernelArgInfo", reader->error));
    return read_described(reader, index, space, out);
}

sw_status sw_opencl_read_signature(sw_opencl *opencl, ocl_program program, ocl_kernel kernel, sw_pool *pool,
                                   sw_opencl_signature *out_signature, sw_error *error) {
    signature_reader reader = {opencl, program, kernel, pool, error};
    sw_opencl_signature signature = {0};
    uint32_t count;
    SW_TRY(SW_CL_ASK(&opencl->driver, error, &count, clGetKernelInfo, kernel, SW_CL_KERNEL_NUM_ARGS));
    if (!SW_NEW(pool, signature.params, count) || !SW_NEW(pool, signature.indices, count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t index = 0; index < count; index++) {
        parameter found;
        SW_TRY(read_parameter(&reader, index, &found));
        if (found.is_local) {
            signature.indices[count - ++signature.local_count] = index;
        } else {
            signature.params[signature.count] = found.param;
            signature.indices[signature.count++] = index;
        }
    }
    *out_signature = signature;
    return SW_OK;
}
