/* PTX: the target from its first lines, and each kernel's parameters and launch bounds from its declaration. */
#include "admission/code/ptx_text.h"
#include "admission/code/reader.h"
#include "base/geometry.h"
#include "base/text.h"

enum { POINTER_BYTES = 8, LONGEST_QUOTED_NAME = 200, SHARED_GRAIN = 16 };

typedef struct parser {
    sw_reader *reader;
    sw_ptx_text text;
    sw_span word; /* the one being looked at */
    sw_span kernel;
    uint64_t kernels_shared_bytes; /* declared at the start of the kernels read so far */
} parser;

static void advance(parser *p) {
    p->word = sw_ptx_next(&p->text);
}

#define ACCEPT(p, literal) (SW_SPAN_IS((p)->word, literal) && (advance(p), true))

static sw_status refuse(parser *p, const char *cause) {
    return sw_fail(&p->reader->error, SW_CORRUPT, "PTX kernel %.*s: %s",
                   (int)SW_MIN(p->kernel.bytes, LONGEST_QUOTED_NAME), p->kernel.data,
                   p->word.bytes > 0 ? cause : "truncated: the text ends within it");
}

static sw_ptx_text start_text(sw_span data) {
    sw_text text = sw_text_without_marks((sw_text){(const char *)data.data, data.bytes});
    return (sw_ptx_text){.rest = {(const uint8_t *)text.data, text.bytes}};
}

bool sw_is_ptx(sw_span data) {
    sw_ptx_text text = start_text(data);
    return SW_SPAN_IS(sw_ptx_next(&text), ".version");
}

/* A literal as in C, below 2^31. */
static bool accept_number(parser *p, uint64_t *out_value) {
    sw_span digits = p->word;
    digits.bytes -= digits.bytes > 1 && digits.data[digits.bytes - 1] == 'U';
    unsigned mark = sw_span_u8(digits, 1) | 0x20U;
    unsigned base = !SW_SPAN_STARTS(digits, "0") ? 10 : mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
    digits = sw_span_from(digits, base == 16 || base == 2 ? 2 : 0);
    *out_value = 0;
    for (size_t i = 0; i < digits.bytes; i++) {
        unsigned byte = digits.data[i];
        unsigned digit = byte <= '9' ? byte - '0' : (byte | 0x20U) - 'a' + 10;
        *out_value = *out_value * base + digit;
        if (digit >= base || *out_value > INT32_MAX) {
            return false;
        }
    }
    advance(p);
    return digits.bytes > 0;
}

/* The size of a type such as .u32 or .bf16x2; 0 for any other word. */
static uint64_t type_bytes(sw_span word) {
    if (SW_SPAN_IS(word, ".texref") || SW_SPAN_IS(word, ".samplerref") || SW_SPAN_IS(word, ".surfref")) {
        return POINTER_BYTES;
    }
    uint8_t class = sw_span_u8(word, 1);
    sw_span width = sw_span_from(word, SW_SPAN_STARTS(word, ".bf") ? 3 : 2);
    uint64_t bits;
    sw_span suffix = sw_span_from(width, sw_span_decimal(width, &bits));
    bool known = (class == 'b' || class == 'u' || class == 's' || class == 'f') && bits <= 128 &&
                 sw_is_power_of_two(bits) && (suffix.bytes == 0 || SW_SPAN_IS(suffix, "x2"));
    return known ? bits / 8 * (suffix.bytes > 0 ? 2 : 1) : 0;
}

/* The directives between .param and the name. */
static sw_status read_type(parser *p, uint64_t *out_bytes, uint64_t *out_alignment) {
    uint64_t element = 0, lanes = 1, alignment = 1;
    bool pointer = false;
    while (SW_SPAN_STARTS(p->word, ".")) {
        if (ACCEPT(p, ".align")) {
            uint64_t given;
            if (!accept_number(p, &given) || !sw_is_power_of_two(given)) {
                return refuse(p, "an alignment is not a power of two");
            }
            /* After .ptr it describes what is pointed at. */
            alignment = pointer ? alignment : SW_MAX(alignment, given);
            continue;
        }
        pointer |= SW_SPAN_IS(p->word, ".ptr");
        lanes = SW_SPAN_IS(p->word, ".v2") ? 2 : SW_SPAN_IS(p->word, ".v4") ? 4 : lanes;
        element = element != 0 ? element : type_bytes(p->word);
        advance(p);
    }
    if (element == 0) {
        return refuse(p, "a parameter has no known type");
    }
    *out_bytes = element * lanes;
    *out_alignment = SW_MAX(alignment, *out_bytes);
    return SW_OK;
}

/* Multiplies `*bytes` by each "[N]". */
static bool accept_dimensions(parser *p, uint64_t *bytes) {
    while (ACCEPT(p, "[")) {
        uint64_t count;
        if (!accept_number(p, &count) || !ACCEPT(p, "]") || !sw_checked_mul(*bytes, count, bytes)) {
            return false;
        }
    }
    return true;
}

static sw_status read_param(parser *p, uint64_t *end) {
    if (!ACCEPT(p, ".param")) {
        return refuse(p, "a parameter does not start with .param");
    }
    uint64_t bytes = 0;
    uint64_t alignment = 1;
    SW_TRY(read_type(p, &bytes, &alignment));
    advance(p); /* its name */
    if (!accept_dimensions(p, &bytes)) {
        return refuse(p, "an array parameter has no valid size");
    }
    uint64_t offset = (*end + alignment - 1) & ~(alignment - 1);
    SW_TRY(sw_reader_add_param(p->reader, offset, bytes));
    *end = offset + bytes;
    return SW_OK;
}

/* Starts after ".shared". The most that the variable can take with its padding, or SW_NONE if it cannot be told. */
static uint64_t read_shared_variable(parser *p) {
    uint64_t bytes = 0, alignment = 1;
    if (read_type(p, &bytes, &alignment) != SW_OK) {
        return SW_NONE;
    }
    advance(p); /* its name */
    parser ahead = *p;
    if (ACCEPT(&ahead, "[") && ACCEPT(&ahead, "]") && ACCEPT(&ahead, ";")) {
        *p = ahead;
        return 0; /* the dynamic shared memory */
    }
    if (!accept_dimensions(p, &bytes) || !ACCEPT(p, ";") || bytes > INT32_MAX) {
        return SW_NONE;
    }
    return (bytes + SHARED_GRAIN - 1) / SHARED_GRAIN * SHARED_GRAIN + SW_MAX(alignment, SHARED_GRAIN) - SHARED_GRAIN;
}

/* Compilers declare a kernel's own shared variables among the declarations that open its body. */
static uint64_t read_own_shared(parser body) {
    uint64_t bytes = 0;
    for (advance(&body); bytes < SW_NONE;) {
        if (ACCEPT(&body, ".shared")) {
            bytes += read_shared_variable(&body);
        } else if (ACCEPT(&body, ".reg") || ACCEPT(&body, ".local")) {
            while (body.word.bytes > 0 && !SW_SPAN_IS(body.word, ".entry") && !SW_SPAN_IS(body.word, ".shared") &&
                   !ACCEPT(&body, ";")) {
                advance(&body);
            }
        } else {
            return bytes;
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

static uint64_t read_all_shared(sw_reader *reader, sw_span text) {
    const sw_span directive = SW_SPAN_OF(".shared");
    parser p = {.reader = reader, .text = start_text(text)};
    uint64_t bytes = 0;
    while (bytes < SW_NONE && sw_ptx_seek(&p.text, directive)) {
        if (!ends_in_instruction(sw_span_clip(text, 0, (size_t)(p.text.rest.data - text.data) - directive.bytes))) {
            advance(&p);
            bytes += read_shared_variable(&p);
            /* The word after it may be the next one sought. */
            p.text.rest = sw_span_from(text, (size_t)(p.word.data - text.data));
        }
    }
    return bytes;
}

/* Any kernel might use the variables that are not another kernel's own. `all` is SW_NONE or more if it is unknown. */
static void add_common_shared(parser *p, uint64_t all) {
    bool is_known = all < SW_NONE && all >= p->kernels_shared_bytes;
    for (size_t i = 0; i < p->reader->kernels.count; i++) {
        uint32_t *bytes = &p->reader->kernels.items[i].shared_bytes;
        *bytes = is_known ? *bytes + (uint32_t)(all - p->kernels_shared_bytes) : SW_NONE;
    }
}

/* One to `axes` positive numbers. Those left out are 1. */
static sw_status read_extent(parser *p, uint32_t *extent, int axes) {
    for (int axis = 0; axis < axes; axis++) {
        uint64_t number = 1;
        if ((axis == 0 || ACCEPT(p, ",")) && (!accept_number(p, &number) || number == 0)) {
            return refuse(p, "a launch bound is not a positive number");
        }
        extent[axis] = (uint32_t)number;
    }
    return SW_OK;
}

/* Takes at least one word of what stands between the parameters and the body. */
static sw_status read_directive(parser *p, sw_launch_bounds *bounds) {
    if (ACCEPT(p, ".maxntid")) {
        uint32_t most[3] = {0};
        SW_TRY(read_extent(p, most, 3));
        bounds->max_threads = (uint32_t)SW_MIN(sw_extent_product(most), UINT32_MAX);
    } else if (ACCEPT(p, ".reqntid")) {
        return read_extent(p, bounds->block, 3);
    } else if (ACCEPT(p, ".reqnctapercluster")) {
        return read_extent(p, bounds->cluster, 3);
    } else if (ACCEPT(p, ".maxnreg")) {
        return read_extent(p, &bounds->max_registers, 1);
    } else if (ACCEPT(p, ".explicitcluster")) {
        bounds->flags |= SW_BOUNDS_NEEDS_CLUSTER;
    } else if (ACCEPT(p, ".blocksareclusters")) {
        bounds->flags |= SW_BOUNDS_GRID_OF_CLUSTERS;
    } else {
        if (ACCEPT(p, ".pragma")) {
            while (ACCEPT(p, ",")) {
            }
        }
        advance(p);
    }
    return SW_OK;
}

/* Starts after ".entry", and stops after the "{" of a definition or the ";" of a mere declaration. */
static sw_status read_entry(parser *p, bool *out_defined) {
    p->kernel = sw_ptx_next(&p->text);
    advance(p);
    uint64_t end = 0;
    if (ACCEPT(p, "(") && !ACCEPT(p, ")")) {
        do {
            SW_TRY(read_param(p, &end));
        } while (ACCEPT(p, ","));
        if (!ACCEPT(p, ")")) {
            return refuse(p, "its parameter list is not closed");
        }
    }
    sw_launch_bounds bounds = {0};
    while (!SW_SPAN_IS(p->word, "{") && !SW_SPAN_IS(p->word, ";")) {
        if (p->word.bytes == 0 || SW_SPAN_IS(p->word, ".entry")) {
            return refuse(p, "it has no body");
        }
        SW_TRY(read_directive(p, &bounds));
    }
    *out_defined = SW_SPAN_IS(p->word, "{");
    if (!*out_defined) {
        size_t params_bytes = p->reader->params.count * sizeof(sw_code_param);
        p->reader->params.count = 0;
        return sw_reader_charge(p->reader, sizeof(sw_code_kernel) + params_bytes);
    }
    sw_code_kernel kernel = {
        .param_bytes = (uint32_t)end, .registers = SW_NONE, .shared_bytes = SW_NONE, .bounds = &bounds};
    if (p->reader->binary->bounds_ptx_shared) {
        kernel.shared_bytes = (uint32_t)read_own_shared(*p);
        p->kernels_shared_bytes += kernel.shared_bytes;
    }
    return sw_reader_add_kernel(p->reader, p->kernel, kernel);
}

/* The oldest driver that knows an ISA version; 0 for versions before CUDA 11. */
static uint32_t driver_for_isa(uint64_t major, uint64_t minor) {
    if (major < 7 || major > 99 || minor > 98) {
        return 0;
    }
    /* CUDA 12.6 brought no new ISA. */
    return (uint32_t)((major + 4) * 1000 + (minor + (major == 8 && minor >= 6)) * 10);
}

static sw_status read_target(parser *p, sw_target *target) {
    sw_error *error = &p->reader->error;
    uint64_t major, minor;
    advance(p);
    if (!ACCEPT(p, ".version") || !accept_number(p, &major) || !SW_SPAN_STARTS(p->word, ".") ||
        sw_span_decimal(sw_span_from(p->word, 1), &minor) == 0) {
        return sw_fail(error, SW_CORRUPT, "PTX does not start with a .version");
    }
    target->driver_version = driver_for_isa(major, minor);
    advance(p);
    if (ACCEPT(p, ".target")) {
        while (!SW_SPAN_STARTS(p->word, "sm_") && !SW_SPAN_STARTS(p->word, "compute_") && p->word.bytes > 0) {
            advance(p);
            p->word.bytes = ACCEPT(p, ",") ? p->word.bytes : 0;
        }
        sw_span number = sw_span_from(p->word, sw_span_until(p->word, '_').bytes + 1);
        if (number.bytes > 0 && number.bytes < sizeof target->arch - sizeof "sm_") {
            memcpy(target->arch, "sm_", 3);
            memcpy(target->arch + 3, number.data, number.bytes);
            return SW_OK;
        }
    }
    return sw_fail(error, SW_CORRUPT, "PTX has no .target after its .version");
}

/* A PTX file records no size, so a body left open is the only sign that it was cut short. */
static sw_status check_closed(parser *p, sw_span rest, size_t depth) {
    p->text = (sw_ptx_text){.rest = rest};
    for (advance(p); p->word.bytes > 0; advance(p)) {
        depth += SW_SPAN_IS(p->word, "{");
        depth -= depth > 0 && SW_SPAN_IS(p->word, "}");
    }
    return depth == 0 ? SW_OK : sw_fail(&p->reader->error, SW_CORRUPT, "truncated: the PTX ends within a function");
}

/* A NUL ends PTX for a driver too, so any kernel after it is lost. */
static sw_status check_end(sw_span after_text, sw_error *error) {
    for (size_t i = 0; i < after_text.bytes; i++) {
        if (after_text.data[i] > ' ') {
            return sw_fail(error, SW_CORRUPT, "the PTX goes on after a NUL byte");
        }
    }
    return SW_OK;
}

sw_status sw_read_ptx(sw_reader *reader, sw_span data, sw_target *out_target) {
    sw_span text = sw_span_until(data, '\0');
    parser p = {.reader = reader, .text = start_text(text)};
    SW_TRY(read_target(&p, out_target));
    sw_span tail = p.text.rest;
    bool in_body = false;
    sw_status status = SW_OK;
    while (status == SW_OK && sw_ptx_seek(&p.text, SW_SPAN_OF(".entry"))) {
        status = read_entry(&p, &in_body);
        tail = p.text.rest;
    }
    if (reader->binary->bounds_ptx_shared) {
        add_common_shared(&p, status == SW_OK ? read_all_shared(reader, text) : SW_NONE);
    }
    SW_TRY(status);
    bool bare = reader->image->content == SW_CONTENT_PTX && reader->image->arch[0] == '\0';
    if (!bare) {
        return SW_OK;
    }
    SW_TRY(check_end(sw_span_from(data, text.bytes), &reader->error));
    return check_closed(&p, tail, in_body);
}
