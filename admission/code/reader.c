#include "admission/code/reader.h"

#include "admission/code/elf.h"
#include "slotwise/limits.h"

/* No device takes more than 32 KiB of parameters. */
enum { MOST_PARAMS = 1 << 16 };
/* Drivers for CUDA 12.1 lifted the limit on parameters, and those for 12.4 learnt zstd. */
enum { OLD_MOST_PARAM_BYTES = 4096, DRIVER_FOR_WIDE_PARAMS = 12010, DRIVER_FOR_ZSTD = 12040 };
/* A kernel is held in its object, and before that in the reader's vector, which has room to grow. */
enum { KERNEL_COST_BYTES = 3 * sizeof(sw_code_kernel) };

sw_content sw_content_of(sw_span data) {
    switch (sw_elf_machine(data)) {
    case SW_ELF_MACHINE_CUDA:
        return SW_CONTENT_CUBIN;
    case SW_ELF_MACHINE_AMDGPU:
        return SW_CONTENT_HSACO;
    default:
        return sw_is_ptx(data) ? SW_CONTENT_PTX : SW_CONTENT_UNKNOWN;
    }
}

sw_status sw_reader_charge(sw_reader *reader, size_t bytes) {
    if (atomic_fetch_sub_explicit(&reader->binary->listing_budget, (int64_t)bytes, memory_order_relaxed) <
        (int64_t)bytes) {
        return sw_fail(&reader->error, SW_LIMIT_EXCEEDED,
                       "the listing passes its budget for a file of this size (SW_CODE_LISTING_RATIO)");
    }
    return SW_OK;
}

sw_status sw_reader_add_param(sw_reader *reader, uint64_t offset, uint64_t bytes) {
    if (!sw_range_fits(offset, bytes, INT32_MAX) || reader->params.count == MOST_PARAMS) {
        return sw_fail(&reader->error, SW_CORRUPT, "a kernel's parameters are impossibly many or large");
    }
    sw_code_param param = {(uint32_t)offset, (uint32_t)bytes};
    return SW_PUSH(&reader->pool, &reader->params, param) ? SW_OK : sw_fail_memory(&reader->error);
}

sw_status sw_reader_add_kernel(sw_reader *reader, sw_span name, sw_code_kernel kernel) {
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

static uint32_t oldest_driver(const sw_reader *reader, sw_code_kind kind, const sw_target *target) {
    uint32_t version = target->driver_version;
    for (size_t i = 0; i < reader->kernels.count && kind != SW_CODE_HSACO; i++) {
        if (reader->kernels.items[i].param_bytes > OLD_MOST_PARAM_BYTES) {
            version = SW_MAX(version, DRIVER_FOR_WIDE_PARAMS);
        }
    }
    bool driver_unpacks_zstd = reader->image->packing == SW_PACKING_ZSTD && reader->image->content != SW_CONTENT_BUNDLE;
    return driver_unpacks_zstd ? SW_MAX(version, DRIVER_FOR_ZSTD) : version;
}

static sw_status add_object(sw_reader *reader, sw_code_kind kind, const sw_target *target) {
    const sw_image *image = reader->image;
    /* Only a fatbin's entry knows of the suffix "f". */
    const char *arch = image->arch[0] != '\0' ? image->arch : target->arch;
    sw_code_object object = {
        .kind = kind,
        .kernel_count = (uint32_t)reader->kernels.count,
        .kernels = sw_pool_copy(reader->results, reader->kernels.items, reader->kernels.count * sizeof(sw_code_kernel)),
        .arch = sw_pool_text(reader->results, arch, strlen(arch)),
        .features = sw_pool_text(reader->results, target->features, strlen(target->features)),
        .member = image->member,
        .offset = (uint64_t)(image->stored.data - reader->binary->content.data),
        .container = image->container,
        .driver_version = oldest_driver(reader, kind, target),
        .leftover = image->leftover,
    };
    if (object.kernels == NULL || object.arch == NULL || object.features == NULL ||
        !SW_PUSH(&reader->pool, &reader->objects, object)) {
        return sw_fail_memory(&reader->error);
    }
    return SW_OK;
}

typedef sw_status format_reader(sw_reader *reader, sw_span data, sw_target *out_target);

static sw_status read_object(sw_reader *reader, sw_code_kind kind, format_reader *read, sw_span data) {
    SW_TRY(sw_reader_charge(reader, sizeof(sw_code_object)));
    reader->params.count = 0;
    reader->kernels.count = 0;
    sw_target target = {0};
    sw_status status = read(reader, data, &target);
    sw_pool_release(&reader->scratch);
    if (status == SW_OK || (status != SW_OUT_OF_MEMORY && reader->kernels.count > 0)) {
        SW_TRY(add_object(reader, kind, &target));
    }
    return status;
}

sw_status sw_read_content(sw_reader *reader, sw_content content, sw_span data) {
    switch (content) {
    case SW_CONTENT_CUBIN:
        return read_object(reader, SW_CODE_CUBIN, sw_read_cubin, data);
    case SW_CONTENT_PTX:
        return read_object(reader, SW_CODE_PTX, sw_read_ptx, data);
    case SW_CONTENT_HSACO:
        return read_object(reader, SW_CODE_HSACO, sw_read_hsaco, data);
    case SW_CONTENT_BUNDLE:
        return sw_read_bundle(reader, data);
    case SW_CONTENT_LTO_IR:
    case SW_CONTENT_UNKNOWN:
        break;
    }
    return sw_fail(&reader->error, SW_UNSUPPORTED, "the content is of no known kind");
}
