#include "admission/code/find/open.h"

#include "admission/code/find/file.h"
#include "base/options.h"
#include "base/wrong_files.h"
#include "slotwise/limits.h"
#include "text/gzip.h"

static sw_text as_text(sw_span span) {
    return (sw_text){(const char *)span.data, span.bytes};
}

static sw_status gunzip(sw_binary *binary, sw_error *error) {
    sw_text content = as_text(binary->content);
    sw_file_fetch(&binary->file, binary->content.data, content.bytes);
    SW_TRY(sw_gunzip(&binary->unwrapped, &content, error));
    binary->content = (sw_span){(const uint8_t *)content.data, content.bytes};
    return SW_OK;
}

static sw_status walk_content(sw_binary *binary, sw_error *error) {
    sw_walk walk = {.binary = binary, .member = "", .section_room = binary->content.bytes};
    sw_status status = sw_walk_file(&walk, binary->content);
    return status == SW_OK || status == SW_NOT_FOUND ? status : sw_fail(error, status, "%s", walk.error.message);
}

static sw_status refuse_unknown(sw_text file, sw_error *error) {
    if (sw_text_starts_with(file, "PK\3\4")) {
        return sw_fail(error, SW_UNSUPPORTED, "this is a zip file or a wheel; unpack it and give the library in it");
    }
    return sw_refuse_wrong_file(
        file, "not a cubin, PTX, fatbin, hsaco or offload bundle, nor an ELF, PE, COFF or archive file", SW_UNSUPPORTED,
        error);
}

/* Gzip, or a wide encoding of PTX, may lie around the whole file. Offsets then count within what was wrapped. */
static sw_status find_images(sw_binary *binary, sw_error *error) {
    if (SW_SPAN_STARTS(binary->content, SW_GZIP_MAGIC)) {
        SW_TRY(gunzip(binary, error));
    }
    sw_status status = walk_content(binary, error);
    sw_text text = as_text(binary->content);
    if (status == SW_NOT_FOUND && sw_is_text(text)) {
        sw_file_fetch(&binary->file, binary->content.data, sw_may_hold_text(text) ? text.bytes : 0);
        SW_TRY(sw_decode_text(&binary->unwrapped, &text, error));
        binary->content = (sw_span){(const uint8_t *)text.data, text.bytes};
        status = walk_content(binary, error);
    }
    return status == SW_NOT_FOUND ? refuse_unknown(text, error) : status;
}

sw_status sw_binary_open(sw_binary *binary, const char *path, sw_span memory, const sw_code_options *options,
                         sw_error *error) {
    *binary = (sw_binary){.content = memory};
    SW_TRY(SW_READ_STRUCT(sw_code_options, options, &binary->options, error));
    if ((binary->options.flags & ~(uint32_t)SW_CODE_SEARCH_DATA) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_code_options.flags has unknown bits");
    }
    binary->pool = sw_pool_make(binary->options.allocator);
    binary->unwrapped = sw_pool_make(binary->options.allocator);
    for (size_t i = 0; i < SW_BINARY_THREADS; i++) {
        binary->results[i] = sw_pool_make(binary->options.allocator);
    }
    if (path != NULL) {
        SW_TRY(sw_file_open_head(path, binary->options.allocator, &binary->file, error));
        binary->content = (sw_span){binary->file.data, binary->file.bytes};
    }
    /* No address space is large enough for these to overflow. */
    uint64_t bytes = binary->content.bytes;
    binary->unpack_budget = SW_CODE_UNPACK_BASE_BYTES + SW_CODE_UNPACK_RATIO * bytes;
    atomic_init(&binary->listing_budget, (int64_t)(SW_CODE_LISTING_BASE_BYTES + SW_CODE_LISTING_RATIO * bytes));

    sw_status status = find_images(binary, error);
    sw_file_forget(&binary->file);
    SW_TRY(sw_file_check(&binary->file, error));
    if (status != SW_OK && path != NULL) {
        sw_error_prefix(error, "%s", path);
    }
    return status;
}
