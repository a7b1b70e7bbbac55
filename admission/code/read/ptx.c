/* PTX: the target from its first lines, and each kernel's parameters and launch bounds from its declaration. */
#include "admission/code/read/ptx_parser.h"
#include "admission/code/read/ptx_shared.h"
#include "base/geometry.h"

static sw_status read_param(sw_ptx_parser *p, uint64_t *end) {
    if (!SW_PTX_ACCEPT(p, ".param")) {
        return sw_ptx_refuse(p, "a parameter does not start with .param");
    }
    uint64_t bytes = 0;
    uint64_t alignment = 1;
    SW_TRY(sw_ptx_read_type(p, &bytes, &alignment));
    sw_ptx_advance(p); /* its name */
    if (!sw_ptx_accept_dimensions(p, &bytes)) {
        return sw_ptx_refuse(p, "an array parameter has no valid size");
    }
    uint64_t offset = (*end + alignment - 1) & ~(alignment - 1);
    SW_TRY(sw_reader_add_param(p->reader, offset, bytes));
    *end = offset + bytes;
    return SW_OK;
}

/* One to `axes` positive numbers. Those left out are 1. */
static sw_status read_extent(sw_ptx_parser *p, uint32_t *extent, int axes) {
    for (int axis = 0; axis < axes; axis++) {
        uint64_t number = 1;
        if ((axis == 0 || SW_PTX_ACCEPT(p, ",")) && (!sw_ptx_accept_number(p, &number) || number == 0)) {
            return sw_ptx_refuse(p, "a launch bound is not a positive number");
        }
        extent[axis] = (uint32_t)number;
    }
    return SW_OK;
}

/* Takes at least one word of what stands between the parameters and the body. */
static sw_status read_directive(sw_ptx_parser *p, sw_launch_bounds *bounds) {
    if (SW_PTX_ACCEPT(p, ".maxntid")) {
        uint32_t most[3] = {0};
        SW_TRY(read_extent(p, most, 3));
        bounds->max_threads = (uint32_t)SW_MIN(sw_extent_product(most), UINT32_MAX);
    } else if (SW_PTX_ACCEPT(p, ".reqntid")) {
        return read_extent(p, bounds->block, 3);
    } else if (SW_PTX_ACCEPT(p, ".reqnctapercluster")) {
        return read_extent(p, bounds->cluster, 3);
    } else if (SW_PTX_ACCEPT(p, ".maxnreg")) {
        return read_extent(p, &bounds->max_registers, 1);
    } else if (SW_PTX_ACCEPT(p, ".explicitcluster")) {
        bounds->flags |= SW_BOUNDS_NEEDS_CLUSTER;
    } else if (SW_PTX_ACCEPT(p, ".blocksareclusters")) {
        bounds->flags |= SW_BOUNDS_GRID_OF_CLUSTERS;
    } else {
        if (SW_PTX_ACCEPT(p, ".pragma")) {
            while (SW_PTX_ACCEPT(p, ",")) {
            }
        }
        sw_ptx_advance(p);
    }
    return SW_OK;
}

/* Starts after ".entry", and stops after the "{" of a definition or the ";" of a mere declaration. */
static sw_status read_entry(sw_ptx_parser *p, bool *out_defined) {
    p->kernel = sw_ptx_next(&p->text);
    sw_ptx_advance(p);
    uint64_t end = 0;
    if (SW_PTX_ACCEPT(p, "(") && !SW_PTX_ACCEPT(p, ")")) {
        do {
            SW_TRY(read_param(p, &end));
        } while (SW_PTX_ACCEPT(p, ","));
        if (!SW_PTX_ACCEPT(p, ")")) {
            return sw_ptx_refuse(p, "its parameter list is not closed");
        }
    }
    sw_launch_bounds bounds = {0};
    while (!SW_SPAN_IS(p->word, "{") && !SW_SPAN_IS(p->word, ";")) {
        if (p->word.bytes == 0 || SW_SPAN_IS(p->word, ".entry")) {
            return sw_ptx_refuse(p, "it has no body");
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
        kernel.shared_bytes = sw_ptx_own_shared(*p);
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

static sw_status read_target(sw_ptx_parser *p, sw_target *target) {
    sw_error *error = &p->reader->error;
    uint64_t major, minor;
    sw_ptx_advance(p);
    if (!SW_PTX_ACCEPT(p, ".version") || !sw_ptx_accept_number(p, &major) || !SW_SPAN_STARTS(p->word, ".") ||
        sw_span_decimal(sw_span_from(p->word, 1), &minor) == 0) {
        return sw_fail(error, SW_CORRUPT, "PTX does not start with a .version");
    }
    target->driver_version = driver_for_isa(major, minor);
    sw_ptx_advance(p);
    if (SW_PTX_ACCEPT(p, ".target")) {
        while (!SW_SPAN_STARTS(p->word, "sm_") && !SW_SPAN_STARTS(p->word, "compute_") && p->word.bytes > 0) {
            sw_ptx_advance(p);
            p->word.bytes = SW_PTX_ACCEPT(p, ",") ? p->word.bytes : 0;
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
static sw_status check_closed(sw_ptx_parser *p, sw_span rest, size_t depth) {
    p->text = (sw_ptx_text){.rest = rest};
    for (sw_ptx_advance(p); p->word.bytes > 0; sw_ptx_advance(p)) {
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

sw_status sw_read_ptx(sw_image_reader *reader, sw_span data, sw_target *out_target) {
    sw_span text = sw_span_until(data, '\0');
    sw_ptx_parser p = {.reader = reader, .text = sw_ptx_start_text(text)};
    SW_TRY(read_target(&p, out_target));
    sw_span tail = p.text.rest;
    bool in_body = false;
    sw_status status = SW_OK;
    while (status == SW_OK && sw_ptx_seek(&p.text, SW_SPAN_OF(".entry"))) {
        status = read_entry(&p, &in_body);
        tail = p.text.rest;
    }
    if (reader->binary->bounds_ptx_shared) {
        sw_ptx_add_common_shared(reader, text, out_target);
    }
    SW_TRY(status);
    bool bare = reader->image->content == SW_CONTENT_PTX && reader->image->arch[0] == '\0';
    if (!bare) {
        return SW_OK;
    }
    SW_TRY(check_end(sw_span_from(data, text.bytes), &reader->error));
    return check_closed(&p, tail, in_body);
}
