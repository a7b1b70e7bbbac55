/* What may lie around a whole file: gzip, or a wide encoding of PTX. Offsets then count within what was wrapped. */
#include "admission/code/unpack.h"
#include "admission/code/walk.h"
#include "base/strangers.h"

static sw_text as_text(sw_span span) {
    return (sw_text){(const char *)span.data, span.bytes};
}

static sw_status gunzip(sw_binary *binary, sw_error *error) {
    sw_span file = binary->content;
    sw_file_fetch(&binary->file, file.data, file.bytes);
    sw_image image = {
        .stored = file, .bytes = sw_span_u32(file, file.bytes - sizeof(uint32_t)), .packing = SW_PACKING_GZIP};
    sw_unpacker unpacker = {.pool = binary->unwrapped};
    sw_error cause;
    sw_status status = sw_binary_charge_unpacking(binary, image.bytes, &cause);
    if (status == SW_OK) {
        status = sw_unpack(&unpacker, &image, &binary->content, &cause);
    }
    binary->unwrapped = unpacker.pool;
    if (status == SW_OK) {
        return SW_OK;
    }
    if (status == SW_OUT_OF_MEMORY) {
        return sw_fail_memory(error);
    }
    return sw_fail(error, SW_UNSUPPORTED,
                   "the gzip file is damaged, too large or in several members; unpack it first (%s)", cause.message);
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
    return sw_refuse_stranger(file,
                              "not a cubin, PTX, fatbin, hsaco or offload bundle, nor an ELF, PE, COFF or archive file",
                              SW_UNSUPPORTED, error);
}

sw_status sw_walk_binary(sw_binary *binary, sw_error *error) {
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
