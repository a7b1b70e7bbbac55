#include "admission/code/find/file.h"

#include <ctype.h>

#include "admission/code/content.h"
#include "admission/code/elf.h"
#include "admission/code/find/containers.h"
#include "admission/code/find/host_files.h"
#include "slotwise/limits.h"

enum {
    ARCHIVE_MAGIC_BYTES = 8,
    MEMBER_HEADER_BYTES = 60,
    MEMBER_NAME_BYTES = 16,
    MEMBER_SIZE_AT = 48,
    LONGEST_NAME = 255,
};

/* GNU and Windows keep long names in a member of their own; BSD puts one before the data, which is then moved on. */
static sw_span member_name(sw_walk *walk, sw_span field, sw_span long_names, sw_span *data) {
    uint64_t number;
    if (SW_SPAN_STARTS(field, "#1/") && sw_span_decimal(sw_span_from(field, 3), &number) > 0) {
        sw_span name = sw_walk_fetch(walk, *data, SW_MIN(number, LONGEST_NAME));
        *data = sw_span_from(*data, number);
        return sw_span_until(name, '\0');
    }
    if (SW_SPAN_STARTS(field, "/") && sw_span_decimal(sw_span_from(field, 1), &number) > 0) {
        field = sw_span_until(sw_span_until(sw_walk_fetch(walk, sw_span_from(long_names, number), LONGEST_NAME), '\n'),
                              '\0');
    }
    while (field.bytes > 0 && (field.data[field.bytes - 1] == ' ' || field.data[field.bytes - 1] == '/')) {
        field.bytes--;
    }
    return field;
}

static sw_status walk_member(sw_walk *walk, sw_span name, sw_span data) {
    char text[LONGEST_NAME + 1];
    memcpy(text, name.data, name.bytes);
    text[name.bytes] = '\0';
    sw_binary *binary = walk->binary;
    const char *outer = walk->member;
    size_t first = binary->images.count;
    walk->member = text;
    walk->depth++;
    sw_status status = sw_walk_file(walk, data);
    status = status == SW_NOT_FOUND ? SW_OK : sw_walk_recover(walk, data.data, status);
    walk->depth--;
    walk->member = outer;

    /* Only the names of members with images are worth keeping. */
    const char *kept = NULL;
    for (size_t i = first; i < binary->images.count && status == SW_OK; i++) {
        if (binary->images.items[i].member == text) {
            kept = kept != NULL ? kept : sw_pool_text(&binary->pool, text, name.bytes);
            binary->images.items[i].member = kept;
            status = kept != NULL ? SW_OK : sw_fail_memory(&walk->error);
        }
    }
    return status;
}

static sw_status walk_archive(sw_walk *walk, sw_span file) {
    if (walk->depth == SW_MAX_CODE_NESTING) {
        return sw_fail(&walk->error, SW_LIMIT_EXCEEDED, "archives are nested more than %u deep (SW_MAX_CODE_NESTING)",
                       SW_MAX_CODE_NESTING);
    }
    sw_span long_names = {file.data, 0};
    sw_span rest = sw_span_from(file, ARCHIVE_MAGIC_BYTES);
    while (rest.bytes > 0 && !walk->stopped) {
        uint64_t bytes;
        sw_span data;
        sw_walk_fetch(walk, rest, MEMBER_HEADER_BYTES);
        if (!SW_SPAN_STARTS(sw_span_from(rest, MEMBER_HEADER_BYTES - 2), "`\n") ||
            sw_span_decimal(sw_span_clip(rest, MEMBER_SIZE_AT, 10), &bytes) == 0 ||
            !sw_span_part(rest, MEMBER_HEADER_BYTES, bytes, &data)) {
            return sw_walk_recover(walk, rest.data,
                                   sw_fail(&walk->error, SW_CORRUPT, "an archive member is truncated or damaged"));
        }
        sw_span field = {rest.data, MEMBER_NAME_BYTES};
        if (SW_SPAN_STARTS(field, "// ")) {
            long_names = data;
        } else if (!SW_SPAN_STARTS(field, "/ ") && !SW_SPAN_STARTS(field, "/SYM64/")) {
            sw_span name = member_name(walk, field, long_names, &data);
            SW_TRY(walk_member(walk, name, data));
        }
        rest = sw_span_from(rest, MEMBER_HEADER_BYTES + bytes + bytes % 2);
    }
    return SW_OK;
}

sw_status sw_walk_file(sw_walk *walk, sw_span file) {
    sw_span head = sw_walk_fetch(walk, file, SW_FILE_HEAD_BYTES);
    /* Spaces and comments of any length may come before PTX. */
    uint8_t first = sw_span_u8(head, SW_SPAN_STARTS(head, "\xef\xbb\xbf") ? 3 : 0);
    if (first == '/' || isspace(first)) {
        sw_walk_fetch(walk, file, file.bytes);
    }
    sw_image_content content = sw_content_of(file);
    if (content != SW_CONTENT_UNKNOWN) {
        walk->binary->container_count++;
        return sw_walk_add_image(walk, (sw_image){.stored = file, .content = content});
    }
    if (sw_starts_with_container(file)) {
        return sw_walk_containers(walk, file);
    }
    if (SW_SPAN_STARTS(file, SW_ELF_MAGIC)) {
        return sw_walk_elf(walk, file);
    }
    if (SW_SPAN_STARTS(file, "!<arch>\n")) {
        return walk_archive(walk, file);
    }
    if (SW_SPAN_STARTS(file, "MZ")) {
        return sw_walk_pe(walk, file);
    }
    if (sw_is_coff_object(file)) {
        return sw_walk_coff(walk, file, 0);
    }
    if (SW_SPAN_STARTS(file, "!<thin>\n")) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "a thin archive only names its members; give the members");
    }
    if (SW_SPAN_STARTS(file, "BC\xc0\xde")) {
        return sw_fail(&walk->error, SW_UNSUPPORTED, "LLVM bitcode cannot be read; link it first");
    }
    return SW_NOT_FOUND;
}
