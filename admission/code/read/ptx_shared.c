#include "admission/code/read/ptx_shared.h"

/* The compiler refuses more static bytes than this, unless the target has the suffix "a" or "f". */
enum { PORTABLE_SHARED_BYTES = 48 << 10, SHARED_GRAIN = 16 };

/* Starts after ".shared". The most that the variable can take with its padding, or SW_NONE if it cannot be told. */
static uint64_t read_shared_variable(sw_ptx_parser *p) {
    uint64_t bytes = 0, alignment = 1;
    if (sw_ptx_read_type(p, &bytes, &alignment) != SW_OK) {
        return SW_NONE;
    }
    sw_ptx_advance(p); /* its name */
    sw_ptx_parser ahead = *p;
    if (SW_PTX_ACCEPT(&ahead, "[") && SW_PTX_ACCEPT(&ahead, "]") && SW_PTX_ACCEPT(&ahead, ";")) {
        *p = ahead;
        return 0; /* the dynamic shared memory */
    }
    if (!sw_ptx_accept_dimensions(p, &bytes) || !SW_PTX_ACCEPT(p, ";") || bytes > INT32_MAX) {
        return SW_NONE;
    }
    return (bytes + SHARED_GRAIN - 1) / SHARED_GRAIN * SHARED_GRAIN + SW_MAX(alignment, SHARED_GRAIN) - SHARED_GRAIN;
}

uint32_t sw_ptx_own_shared(sw_ptx_parser body) {
    uint64_t bytes = 0;
    for (sw_ptx_advance(&body); bytes < SW_NONE;) {
        if (SW_PTX_ACCEPT(&body, ".shared")) {
            bytes += read_shared_variable(&body);
        } else if (SW_PTX_ACCEPT(&body, ".reg") || SW_PTX_ACCEPT(&body, ".local")) {
            while (body.word.bytes > 0 && !SW_SPAN_IS(body.word, ".entry") && !SW_SPAN_IS(body.word, ".shared") &&
                   !SW_PTX_ACCEPT(&body, ";")) {
                sw_ptx_advance(&body);
            }
        } else {
            return (uint32_t)bytes;
        }
    }
    return SW_NONE;
}

/* Whether the ".shared" that follows `before` is part of an instruction, as in "ld.shared". */
static bool ends_in_instruction(sw_span before) {
    sw_span linkages[] = {SW_SPAN_OF(".visible"), SW_SPAN_OF(".weak")};
    for (size_t i = 0; i < SW_COUNT_OF(linkages); i++) {
        if (before.bytes >= linkages[i].bytes &&
            sw_span_equal(sw_span_from(before, before.bytes - linkages[i].bytes), linkages[i])) {
            return false;
        }
    }
    return before.bytes > 0 && sw_ptx_is_word_byte(before.data[before.bytes - 1]);
}

static uint64_t read_all_shared(sw_image_reader *reader, sw_span text) {
    const sw_span directive = SW_SPAN_OF(".shared");
    sw_ptx_parser p = {.reader = reader, .text = sw_ptx_start_text(text)};
    uint64_t bytes = 0;
    while (bytes < SW_NONE && sw_ptx_seek(&p.text, directive)) {
        if (!ends_in_instruction(sw_span_clip(text, 0, (size_t)(p.text.rest.data - text.data) - directive.bytes))) {
            sw_ptx_advance(&p);
            bytes += read_shared_variable(&p);
            /* The word after it may be the next one sought. */
            p.text.rest = sw_span_from(text, (size_t)(p.word.data - text.data));
        }
    }
    return bytes;
}

void sw_ptx_add_common_shared(sw_image_reader *reader, sw_span text, const sw_target *target) {
    /* A variable that cannot be read is no failure, and must not replace the cause of one. */
    sw_error earlier = reader->error;
    uint64_t all = read_all_shared(reader, text), owned = 0;
    reader->error = earlier;
    for (size_t i = 0; i < reader->kernels.count; i++) {
        owned += reader->kernels.items[i].shared_bytes;
    }
    uint64_t common = all < SW_NONE && all >= owned ? all - owned : SW_NONE;
    uint64_t limit = strpbrk(target->arch, "af") == NULL ? PORTABLE_SHARED_BYTES : SW_NONE;
    for (size_t i = 0; i < reader->kernels.count; i++) {
        uint32_t *bytes = &reader->kernels.items[i].shared_bytes;
        bool may_not_compile = *bytes != SW_NONE && *bytes > limit;
        *bytes = may_not_compile ? SW_NONE : (uint32_t)SW_MIN(*bytes + common, limit);
    }
}
