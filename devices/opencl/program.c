/* Compiling OpenCL C. */
#include <string.h>

#include "base/file.h"
#include "devices/opencl/device.h"

/* Adds the compiler's log, if there is one, to the failure that `error` has. */
static sw_status add_log(const sw_opencl *opencl, ocl_program program, sw_pool *scratch, sw_error *error) {
    char *log;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(&opencl->driver, NULL, scratch, log, bytes, clGetProgramBuildInfo, program, opencl->id,
                      SW_CL_PROGRAM_BUILD_LOG);
    for (bytes = strlen(log); bytes > 0 && strchr(" \n", log[bytes - 1]) != NULL;) {
        log[--bytes] = '\0';
    }
    return bytes > 0 ? sw_fail(error, SW_INVALID_ARGUMENT, "it does not compile: %s", log) : SW_OK;
}

sw_status sw_opencl_compile(const sw_opencl *opencl, const char **texts, uint32_t text_count, const char *options,
                            ocl_program *out_program, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    ocl_result result;
    ocl_program program = driver->clCreateProgramWithSource(opencl->context, text_count, texts, NULL, &result);
    SW_TRY(sw_opencl_status(result, "clCreateProgramWithSource", error));
    sw_status status = SW_CL(driver, error, clBuildProgram, program, 1, &opencl->id, options, NULL, NULL);
    if (status == SW_INVALID_ARGUMENT) {
        sw_pool scratch = sw_pool_make(&opencl->allocator);
        (void)add_log(opencl, program, &scratch, error);
        sw_pool_release(&scratch);
    }
    if (status != SW_OK) {
        SW_CL_DROP(driver, clReleaseProgram, program);
        return status;
    }
    *out_program = program;
    return SW_OK;
}

sw_status sw_opencl_create_kernel(const sw_opencl *opencl, ocl_program program, const char *symbol,
                                  ocl_kernel *out_kernel, sw_error *error) {
    ocl_result result;
    ocl_kernel kernel = opencl->driver.clCreateKernel(program, symbol, &result);
    if (result == SW_CL_INVALID_KERNEL_NAME) {
        return sw_fail(error, SW_NOT_FOUND, "the program has no kernel \"%s\"", symbol);
    }
    SW_TRY(sw_opencl_status(result, "clCreateKernel", error));
    *out_kernel = kernel;
    return SW_OK;
}

sw_status sw_opencl_keep_program(sw_opencl *opencl, ocl_program program, sw_error *error) {
    for (size_t i = 0; i < opencl->programs.count; i++) {
        if (opencl->programs.items[i] == program) {
            return SW_OK;
        }
    }
    ocl_context context;
    SW_TRY(SW_CL_ASK(&opencl->driver, error, &context, clGetProgramInfo, program, SW_CL_PROGRAM_CONTEXT));
    if (context != opencl->context) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "its program belongs to another OpenCL context");
    }
    if (!SW_RESERVE(&opencl->compiler_pool, &opencl->programs, opencl->programs.count + 1)) {
        return sw_fail_memory(error);
    }
    SW_TRY(SW_CL(&opencl->driver, error, clRetainProgram, program));
    opencl->programs.items[opencl->programs.count++] = program;
    return SW_OK;
}

/* `texts` are a #line directive and the source. */
static sw_status build(sw_opencl *opencl, const char *texts[2], const char *options, sw_pool *scratch,
                       ocl_program *out_program, sw_error *error) {
    options = sw_pool_format(scratch, "-cl-kernel-arg-info %s", options != NULL ? options : "");
    if (options == NULL) {
        return sw_fail_memory(error);
    }
    ocl_program program;
    SW_TRY(sw_opencl_compile(opencl, texts, 2, options, &program, error));
    pthread_mutex_lock(&opencl->compiler_lock);
    sw_status status = sw_opencl_unlock(&opencl->compiler_lock, sw_opencl_keep_program(opencl, program, error));
    SW_CL_DROP(&opencl->driver, clReleaseProgram, program);
    if (status == SW_OK) {
        *out_program = program;
    }
    return status;
}

sw_status sw_opencl_build(sw_device *device, const char *source, const char *options, struct _cl_program **out_program,
                          sw_error *error) {
    sw_opencl *opencl;
    SW_TRY(sw_opencl_of(device, &opencl, error));
    if (source == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the source is NULL");
    }
    sw_pool scratch = sw_pool_make(&opencl->allocator);
    sw_status status =
        build(opencl, (const char *[]){"#line 1 \"source\"\n", source}, options, &scratch, out_program, error);
    sw_pool_release(&scratch);
    return status;
}

/* Makes the compiler's log name the file, and not the driver's copy of it. */
static const char *line_directive(sw_pool *scratch, const char *path) {
    char *name = sw_pool_text(scratch, path, strlen(path));
    for (char *at = name; at != NULL && (at = strpbrk(at, "\"\\\n\r")) != NULL;) {
        *at = '_';
    }
    return name != NULL ? sw_pool_format(scratch, "#line 1 \"%s\"\n", name) : NULL;
}

/* Drivers disagree on how an option quotes a space, so such a folder is left out. */
static const char *with_folder(sw_pool *scratch, const char *options, const char *path) {
    const char *slash = strrchr(path, '/');
    size_t length = slash != NULL ? (size_t)(slash - path) + 1 : 0;
    if (strcspn(path, " \t\n\"'\\") < length) {
        return options;
    }
    return sw_pool_format(scratch, "-I %.*s. %s", (int)length, path, options);
}

static sw_status build_file(sw_opencl *opencl, const char *path, const sw_file *file, const char *options,
                            sw_pool *scratch, ocl_program *out_program, sw_error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (memchr(file->data, '\0', file->bytes) != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it is a binary file, not OpenCL C source");
    }
    const char *texts[] = {line_directive(scratch, path), sw_pool_text(scratch, (const char *)file->data, file->bytes)};
    options = with_folder(scratch, options != NULL ? options : "", path);
    if (texts[0] == NULL || texts[1] == NULL || options == NULL) {
        return sw_fail_memory(error);
    }
    if (strncmp(texts[1], byte_order_mark, strlen(byte_order_mark)) == 0) {
        texts[1] += strlen(byte_order_mark);
    }
    return build(opencl, texts, options, scratch, out_program, error);
}

sw_status sw_opencl_build_file(sw_device *device, const char *path, const char *options,
                               struct _cl_program **out_program, sw_error *error) {
    sw_opencl *opencl;
    sw_file file;
    SW_TRY(sw_opencl_of(device, &opencl, error));
    if (path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the source's path is NULL");
    }
    SW_TRY(sw_file_open(path, &opencl->allocator, &file, error));
    sw_pool scratch = sw_pool_make(&opencl->allocator);
    sw_status status = build_file(opencl, path, &file, options, &scratch, out_program, error);
    sw_pool_release(&scratch);
    sw_file_close(&file);
    if (status != SW_OK) {
        sw_error_prefix(error, "%s", path);
    }
    return status;
}

/* No query gives a type's size, and a driver may take a blob of the wrong one. So the source is compiled again, with a
 * kernel whose required work-group size is that of the type. */
static sw_status measure_type(const sw_opencl *opencl, ocl_program program, const char *type, sw_pool *scratch,
                              uint32_t *out_bytes, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    char *source;
    char *options;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(driver, error, scratch, source, bytes, clGetProgramInfo, program, SW_CL_PROGRAM_SOURCE);
    SW_CL_TRY_ASK_ALL(driver, error, scratch, options, bytes, clGetProgramBuildInfo, program, opencl->id,
                      SW_CL_PROGRAM_BUILD_OPTIONS);
    const char *texts[] = {source, "\n\n__kernel __attribute__((reqd_work_group_size(sizeof(", type,
                           "), 1, 1))) void sw_size_of(void) {}\n"};
    ocl_program probe;
    sw_status status = source[0] != '\0' ? sw_opencl_compile(opencl, texts, SW_COUNT_OF(texts), options, &probe, error)
                                         : SW_INVALID_ARGUMENT;
    if (status != SW_OK) {
        return status == SW_INVALID_ARGUMENT ? SW_OK : status;
    }
    ocl_kernel kernel = NULL;
    size_t group[3] = {0};
    status = sw_opencl_create_kernel(opencl, probe, "sw_size_of", &kernel, error);
    if (status == SW_OK) {
        status = SW_CL_ASK(driver, error, &group, clGetKernelWorkGroupInfo, kernel, opencl->id,
                           SW_CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    }
    SW_CL_DROP(driver, clReleaseKernel, kernel);
    SW_CL_DROP(driver, clReleaseProgram, probe);
    *out_bytes = (uint32_t)group[0];
    return status;
}

sw_status sw_opencl_size_of(sw_opencl *opencl, ocl_program program, const char *type, uint32_t *out_bytes,
                            sw_error *error) {
    for (size_t i = 0; i < opencl->type_sizes.count; i++) {
        const sw_opencl_type_size *known = &opencl->type_sizes.items[i];
        if (known->program == program && strcmp(known->type, type) == 0) {
            *out_bytes = known->bytes;
            return SW_OK;
        }
    }
    sw_opencl_type_size size = {program};
    sw_pool scratch = sw_pool_make(&opencl->allocator);
    sw_status status = measure_type(opencl, program, type, &scratch, &size.bytes, error);
    sw_pool_release(&scratch);
    SW_TRY(status);
    size.type = sw_pool_text(&opencl->compiler_pool, type, strlen(type));
    if (size.type == NULL || !SW_PUSH(&opencl->compiler_pool, &opencl->type_sizes, size)) {
        return sw_fail_memory(error);
    }
    *out_bytes = size.bytes;
    return SW_OK;
}
