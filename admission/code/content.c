#include "admission/code/content.h"

#include "admission/code/elf.h"
#include "admission/code/ptx_text.h"

static bool is_ptx(sw_span data) {
    sw_ptx_text text = sw_ptx_start_text(data);
    return SW_SPAN_IS(sw_ptx_next(&text), ".version");
}

sw_image_content sw_content_of(sw_span data) {
    switch (sw_elf_machine(data)) {
    case SW_ELF_MACHINE_CUDA:
        return SW_CONTENT_CUBIN;
    case SW_ELF_MACHINE_AMDGPU:
        return SW_CONTENT_HSACO;
    default:
        return is_ptx(data) ? SW_CONTENT_PTX : SW_CONTENT_UNKNOWN;
    }
}
