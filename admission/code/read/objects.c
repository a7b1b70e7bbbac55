#include "admission/code/read/objects.h"

#include "admission/code/bundle_table.h"
#include "admission/code/content.h"

/* Drivers for CUDA 12.1 lifted the limit on parameters, and those for 12.4 learnt zstd. */
enum { OLD_MOST_PARAM_BYTES = 4096, DRIVER_FOR_WIDE_PARAMS = 12010, DRIVER_FOR_ZSTD = 12040 };

static uint32_t oldest_driver(const sw_image_reader *reader, sw_code_kind kind, const sw_target *target) {
    uint32_t version = target->driver_version;
    for (size_t i = 0; i < reader->kernels.count && kind != SW_CODE_HSACO; i++) {
        if (reader->kernels.items[i].param_bytes > OLD_MOST_PARAM_BYTES) {
            version = SW_MAX(version, DRIVER_FOR_WIDE_PARAMS);
        }
    }
    bool driver_unpacks_zstd =
        reader->image->packing == SW_COMPRESSION_ZSTD && reader->image->content != SW_CONTENT_BUNDLE;
    return driver_unpacks_zstd ? SW_MAX(version, DRIVER_FOR_ZSTD) : version;
}

static sw_status add_object(sw_image_reader *reader, sw_code_kind kind, const sw_target *target) {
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

typedef sw_status format_reader(sw_image_reader *reader, sw_span data, sw_target *out_target);

static sw_status read_object(sw_image_reader *reader, sw_code_kind kind, format_reader *read, sw_span data) {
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

static sw_status read_code(sw_image_reader *reader, sw_image_content content, sw_span data) {
    switch (content) {
    case SW_CONTENT_CUBIN:
        return read_object(reader, SW_CODE_CUBIN, sw_read_cubin, data);
    case SW_CONTENT_PTX:
        return read_object(reader, SW_CODE_PTX, sw_read_ptx, data);
    case SW_CONTENT_HSACO:
        return read_object(reader, SW_CODE_HSACO, sw_read_hsaco, data);
    case SW_CONTENT_BUNDLE:
    case SW_CONTENT_LTO_IR:
    case SW_CONTENT_UNKNOWN:
        break;
    }
    return sw_fail(&reader->error, SW_UNSUPPORTED, "the content is of no known kind");
}

static sw_status read_entry(sw_image_reader *reader, sw_bundle_entry entry) {
    if (entry.data.bytes == 0 || SW_SPAN_STARTS(entry.id, "host-")) {
        return SW_OK;
    }
    sw_image_content content = sw_content_of(entry.data);
    if (content == SW_CONTENT_UNKNOWN) {
        return sw_fail(&reader->error, SW_UNSUPPORTED, "bundle entry %.*s is not linked GPU code",
                       (int)SW_MIN(entry.id.bytes, 100), entry.id.data);
    }
    return read_code(reader, content, entry.data);
}

static sw_status read_bundle(sw_image_reader *reader, sw_span bundle) {
    if (!SW_SPAN_STARTS(bundle, SW_BUNDLE_MAGIC) || bundle.bytes < SW_BUNDLE_ENTRIES_AT) {
        return sw_fail(&reader->error, SW_CORRUPT, "a bundle has no whole header");
    }
    uint64_t at = SW_BUNDLE_ENTRIES_AT;
    size_t room = bundle.bytes;
    /* One unreadable entry does not hide the others. */
    sw_status outcome = SW_OK;
    for (uint64_t left = sw_span_u64(bundle, SW_BUNDLE_COUNT_AT); left > 0; left--) {
        sw_bundle_entry entry;
        SW_TRY(sw_bundle_next_entry(bundle, &at, &entry, &reader->error));
        if (entry.data.bytes > room) {
            return sw_fail(&reader->error, SW_CORRUPT, "a bundle's entries overlap");
        }
        room -= entry.data.bytes;
        sw_status status = read_entry(reader, entry);
        if (status == SW_OUT_OF_MEMORY || status == SW_LIMIT_EXCEEDED) {
            return status;
        }
        outcome = status != SW_OK ? status : outcome;
    }
    return outcome;
}

sw_status sw_read_content(sw_image_reader *reader, sw_image_content content, sw_span data) {
    return content == SW_CONTENT_BUNDLE ? read_bundle(reader, data) : read_code(reader, content, data);
}
