#include "admission/code/read/reader.h"

#include "slotwise/limits.h"

/* No device takes more than 32 KiB of parameters. */
enum { MOST_PARAMS = 1 << 16 };
/* A kernel is held in its object, and before that in the reader's vector, which has room to grow. */
enum { KERNEL_COST_BYTES = 3 * sizeof(sw_code_kernel) };

sw_status sw_reader_charge(sw_image_reader *reader, size_t bytes) {
    if (atomic_fetch_sub_explicit(&reader->binary->listing_budget, (int64_t)bytes, memory_order_relaxed) <
        (int64_t)bytes) {
        return sw_fail(&reader->error, SW_LIMIT_EXCEEDED,
                       "the listing passes its budget for a file of this size (SW_CODE_LISTING_RATIO)");
    }
    return SW_OK;
}

sw_status sw_reader_add_param(sw_image_reader *reader, uint64_t offset, uint64_t bytes) {
    if (!sw_range_fits(offset, bytes, INT32_MAX) || reader->params.count == MOST_PARAMS) {
        return sw_fail(&reader->error, SW_CORRUPT, "a kernel's parameters are impossibly many or large");
    }
    sw_code_param param = {(uint32_t)offset, (uint32_t)bytes};
    return SW_PUSH(&reader->pool, &reader->params, param) ? SW_OK : sw_fail_memory(&reader->error);
}

sw_status sw_reader_add_kernel(sw_image_reader *reader, sw_span name, sw_code_kernel kernel) {
    size_t param_count = reader->params.count;
    reader->params.count = 0;
    if (name.bytes == 0) {
        return sw_fail(&reader->error, SW_CORRUPT, "a kernel has no name");
    }
    if (name.bytes > SW_MAX_CODE_NAME_BYTES) {
        return sw_fail(&reader->error, SW_LIMIT_EXCEEDED,
                       "a kernel's name is longer than %u bytes (SW_MAX_CODE_NAME_BYTES)", SW_MAX_CODE_NAME_BYTES);
    }
    size_t params_bytes = param_count * sizeof(sw_code_param);
    static const sw_launch_bounds unbounded = {0};
    size_t bounds_bytes = memcmp(kernel.bounds, &unbounded, sizeof unbounded) != 0 ? sizeof unbounded : 0;
    SW_TRY(sw_reader_charge(reader, KERNEL_COST_BYTES + name.bytes + params_bytes + bounds_bytes));
    const char *wanted = reader->binary->options.kernel;
    if (wanted != NULL && !sw_span_equal(name, sw_span_of_text(wanted))) {
        return SW_OK;
    }
    kernel.name = sw_pool_text(reader->results, (const char *)name.data, name.bytes);
    kernel.params = sw_pool_copy(reader->results, reader->params.items, params_bytes);
    kernel.param_count = (uint32_t)param_count;
    kernel.bounds = bounds_bytes > 0 ? sw_pool_copy(reader->results, kernel.bounds, bounds_bytes) : NULL;
    if (kernel.name == NULL || kernel.params == NULL || (bounds_bytes > 0 && kernel.bounds == NULL) ||
        !SW_PUSH(&reader->pool, &reader->kernels, kernel)) {
        return sw_fail_memory(&reader->error);
    }
    return SW_OK;
}
