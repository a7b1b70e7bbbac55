/* Launches witness.cl. */
#include <string.h>

#include "base/checked.h"
#include "devices/opencl/device.h"
#include "devices/witness/pattern.h"

enum { WITNESS_ITEMS = 32 };

extern const char sw_opencl_witness_source[];

/* A kernel's argument cannot hold pointers in OpenCL C 1.2, so each field is an argument. */
typedef struct witness_op {
    sw_opencl_op op;
    sw_witness_work work;
} witness_op;

/* These two need the compiler's lock. */

static sw_status build(sw_opencl *opencl, sw_error *error) {
    ocl_program program;
    SW_TRY(sw_opencl_compile(opencl, &(const char *){sw_opencl_witness_source}, 1, "", &program, error));
    ocl_kernel kernel = NULL;
    size_t most_items = 0;
    sw_status status = sw_opencl_create_kernel(opencl, program, "sw_witness", &kernel, error);
    SW_CL_DROP(&opencl->driver, clReleaseProgram, program);
    SW_TRY(status);
    status = SW_CL_ASK(&opencl->driver, error, &most_items, clGetKernelWorkGroupInfo, kernel, opencl->id,
                       SW_CL_KERNEL_WORK_GROUP_SIZE);
    if (status != SW_OK) {
        SW_CL_DROP(&opencl->driver, clReleaseKernel, kernel);
        return status;
    }
    opencl->witness = kernel;
    opencl->witness_items = SW_MIN(most_items, WITNESS_ITEMS);
    return SW_OK;
}

static sw_status queue_work(sw_opencl *opencl, ocl_queue queue, const sw_witness_work *work, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    const void *pointers[] = {work->steps, work->cuts, work->state, work->address};
    SW_TRY(opencl->witness == NULL ? build(opencl, error) : SW_OK);
    for (uint32_t i = 0; i < SW_COUNT_OF(pointers); i++) {
        SW_TRY(SW_CL(driver, error, clSetKernelArgSVMPointer, opencl->witness, i, pointers[i]));
    }
    SW_TRY(SW_CL(driver, error, clSetKernelArg, opencl->witness, SW_COUNT_OF(pointers), sizeof work->step_count,
                 &work->step_count));
    return SW_CL(driver, error, clEnqueueNDRangeKernel, queue, opencl->witness, 1, NULL, &opencl->witness_items,
                 &opencl->witness_items, 0, NULL, NULL);
}

static sw_status queue_witness(const void *data, const sw_opencl_target *target) {
    sw_opencl *opencl = target->opencl;
    pthread_mutex_lock(&opencl->compiler_lock);
    return sw_opencl_unlock(&opencl->compiler_lock,
                            queue_work(opencl, target->queue, &((const witness_op *)data)->work, target->error));
}

sw_status sw_opencl_launch_witness(void *context, sw_stream stream, const void *parameter, size_t bytes,
                                   sw_error *error) {
    (void)context;
    sw_opencl *opencl;
    witness_op op = {{queue_witness}};
    SW_TRY(sw_opencl_of(stream.device, &opencl, error));
    if (stream.handle == NULL || parameter == NULL || bytes != sizeof op.work) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the witness kernel needs a stream, and a parameter of %zu bytes",
                       sizeof op.work);
    }
    memcpy(&op.work, parameter, bytes);
    return sw_opencl_submit(opencl, stream.handle, &op.op, sizeof op, NULL, error);
}
