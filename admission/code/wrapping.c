/* What may lie around a whole file: gzip, or a wide encoding of PTX. Offsets then count within what was wrapped. */
#include "admission/code/walk.h"
#include "base/strangers.h"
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
