/* The public listing of a binary's code objects. */
#include "admission/code/find/open.h"
#include "admission/code/read/images.h"
#include "base/options.h"

struct sw_code {
    sw_pool pool;
    sw_binary binary;
    sw_gaps gaps;
    sw_code_info info;
    SW_VECTOR(const sw_code_object *) objects;
};

static bool is_selected(const sw_code_options *options, const char *arch) {
    return options->arch == NULL || arch[0] == '\0' || strcmp(arch, options->arch) == 0;
}

static bool gather(sw_code *code) {
    sw_binary *binary = &code->binary;
    code->gaps = binary->gaps;
    for (size_t i = 0; i < binary->images.count; i++) {
        const sw_image *image = &binary->images.items[i];
        if (!sw_binary_add_image_gap(binary, &code->gaps, image)) {
            return false;
        }
        for (uint32_t j = 0; j < image->object_count; j++) {
            const sw_code_object *object = &image->objects[j];
            if (is_selected(&binary->options, object->arch) &&
                (binary->options.kernel == NULL || object->kernel_count > 0) &&
                !SW_PUSH(&code->pool, &code->objects, object)) {
                return false;
            }
        }
    }
    code->info = (sw_code_info){.object_count = (uint32_t)code->objects.count,
                                .gap_count = code->gaps.count,
                                .reason_count = code->gaps.reason_count,
                                .reasons = code->gaps.reasons};
    return sw_binary_archs(binary, false, &code->info.archs, &code->info.arch_count);
}

static sw_status read_selected(sw_code *code, sw_error *error) {
    sw_binary *binary = &code->binary;
    for (size_t i = 0; i < binary->images.count; i++) {
        if (is_selected(&binary->options, binary->images.items[i].arch)) {
            binary->images.items[i].state = SW_IMAGE_SELECTED;
        }
    }
    SW_TRY(sw_binary_read(binary, error));
    SW_TRY(sw_binary_check_usable(binary, error));
    if (!gather(code)) {
        return sw_fail_memory(error);
    }
    sw_binary_drop_content(binary);
    return SW_OK;
}

static sw_status load(const char *path, sw_span memory, const sw_code_options *given, sw_code **out_code,
                      sw_error *error) {
    sw_code_options options;
    SW_TRY(SW_READ_STRUCT(sw_code_options, given, &options, error));
    sw_pool pool = sw_pool_make(options.allocator);
    sw_code *code;
    if (!SW_NEW(&pool, code, 1)) {
        return sw_fail_memory(error);
    }
    code->pool = pool;
    sw_status status = sw_binary_open(&code->binary, path, memory, given, error);
    if (status == SW_OK) {
        status = read_selected(code, error);
        if (status != SW_OK && path != NULL) {
            sw_error_prefix(error, "%s", path);
        }
    }
    if (status != SW_OK) {
        sw_code_release(code);
        return status;
    }
    *out_code = code;
    return SW_OK;
}

sw_status sw_code_load(const char *path, const sw_code_options *options, sw_code **out_code, sw_error *error) {
    if (path == NULL || out_code == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_code_load needs a path and a place for the result");
    }
    return load(path, (sw_span){0}, options, out_code, error);
}

sw_status sw_code_load_memory(const void *data, size_t bytes, const sw_code_options *options, sw_code **out_code,
                              sw_error *error) {
    if ((data == NULL && bytes > 0) || out_code == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_code_load_memory needs data and a place for the result");
    }
    return load(NULL, data != NULL ? (sw_span){data, bytes} : SW_SPAN_OF(""), options, out_code, error);
}

void sw_code_release(sw_code *code) {
    if (code != NULL) {
        sw_binary_close(&code->binary);
        sw_pool_release(&code->pool);
    }
}

const sw_code_info *sw_code_get_info(const sw_code *code) {
    return &code->info;
}

const sw_code_object *sw_code_get_object(const sw_code *code, uint32_t object) {
    return object < code->objects.count ? code->objects.items[object] : NULL;
}

const char *sw_code_kind_name(sw_code_kind kind) {
    switch (kind) {
    case SW_CODE_CUBIN:
        return "cubin";
    case SW_CODE_PTX:
        return "ptx";
    case SW_CODE_HSACO:
        return "hsaco";
    }
    return NULL;
}
