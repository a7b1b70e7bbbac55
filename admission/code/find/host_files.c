#include "admission/code/find/host_files.h"

#include <elf.h>

#include "admission/code/bundle_table.h"
#include "admission/code/elf.h"
#include "admission/code/find/containers.h"
#include "admission/code/find/fatbin.h"
#include "slotwise/limits.h"

enum {
    PE_HEADER_POINTER_AT = 0x3c,
    COFF_HEADER_BYTES = 20,
    COFF_SECTION_BYTES = 40,
    COFF_SYMBOL_BYTES = 18,
    COFF_INITIALISED_DATA = 0x40,
    COFF_MACHINE_AMD64 = 0x8664,
    COFF_MACHINE_ARM64 = 0xaa64,
    LONGEST_NAME = 255
};

typedef enum section_role {
    ROLE_NONE,
    ROLE_DATA,
    ROLE_CODE,
    ROLE_RELOCATABLE_CODE,
    ROLE_UNLINKED,
    ROLE_STRIPPED
} section_role;

typedef struct host_section {
    section_role role;
    uint64_t offset;
    uint64_t bytes;
} host_section;

/* A linked PE file keeps only the first 8 characters of a name. */
static section_role role_of(sw_span name_onward, bool is_data) {
    sw_span name = sw_span_until(sw_span_clip(name_onward, 0, LONGEST_NAME), '\0');
    if (SW_SPAN_IS(name, ".nv_fatbin") || SW_SPAN_IS(name, ".nv_fatb") || SW_SPAN_IS(name, ".hip_fatbin") ||
        SW_SPAN_IS(name, ".hip_fat")) {
        return ROLE_CODE;
    }
    if (SW_SPAN_IS(name, "__nv_relfatbin") || SW_SPAN_IS(name, "__nv_rel")) {
        return ROLE_RELOCATABLE_CODE;
    }
    if (SW_SPAN_STARTS(name, ".llvm.offloading") || SW_SPAN_STARTS(name, SW_BUNDLE_MAGIC)) {
        return ROLE_UNLINKED;
    }
    return is_data ? ROLE_DATA : ROLE_NONE;
}

static sw_status walk_section(sw_walk *walk, sw_span file, host_section section) {
    bool searched = (walk->binary->options.flags & SW_CODE_SEARCH_DATA) != 0;
    if (section.role == ROLE_NONE || (section.role == ROLE_DATA && !searched)) {
        return SW_OK;
    }
    sw_span data = sw_span_clip(file, section.offset, section.bytes);
    if (section.role == ROLE_UNLINKED || section.role == ROLE_STRIPPED) {
        const char *cause = section.role == ROLE_UNLINKED ? "clang's unlinked device code cannot be read"
                                                          : "a section of GPU code has no contents in this file";
        return sw_walk_recover(walk, data.data, sw_fail(&walk->error, SW_UNSUPPORTED, "%s", cause));
    }
    if (data.bytes > walk->section_room) {
        walk->stopped = true;
        return sw_walk_recover(walk, data.data, sw_fail(&walk->error, SW_CORRUPT, "sections overlap"));
    }
    walk->section_room -= data.bytes;
    if (data.bytes < section.bytes) {
        SW_TRY(
            sw_walk_recover(walk, data.data,
                            sw_fail(&walk->error, SW_CORRUPT, "truncated: a section of %" PRIu64 " bytes has only %zu",
                                    section.bytes, data.bytes)));
    }
    return section.role == ROLE_DATA ? sw_walk_search(walk, data) : sw_walk_containers(walk, data);
}

static host_section elf_section(const sw_elf *elf, uint32_t index) {
    sw_elf_section section = sw_elf_section_at(elf, index);
    bool is_data = section.type == SHT_PROGBITS && (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
    section_role role = role_of(section.name_onward, is_data);
    return (host_section){role != ROLE_NONE && section.type == SHT_NOBITS ? ROLE_STRIPPED : role, section.offset,
                          section.bytes};
}

sw_status sw_walk_elf(sw_walk *walk, sw_span file) {
    sw_elf elf;
    SW_TRY(sw_elf_open_in(&walk->binary->file, file, &elf, &walk->error));
    if (elf.section_names.bytes == 0) {
        SW_TRY(sw_walk_recover(walk, file.data,
                               sw_fail(&walk->error, SW_UNSUPPORTED,
                                       "the ELF file has no named sections, so it was only searched for fatbins")));
        return sw_walk_search(walk, file);
    }
    bool device_linked = false;
    for (uint32_t i = 0; i < elf.section_count && elf.type != ET_REL; i++) {
        device_linked |= elf_section(&elf, i).role == ROLE_CODE;
    }
    for (uint32_t i = 0; i < elf.section_count && !walk->stopped; i++) {
        host_section section = elf_section(&elf, i);
        walk->leftover = device_linked && section.role == ROLE_RELOCATABLE_CODE;
        SW_TRY(walk_section(walk, file, section));
    }
    walk->leftover = false;
    return SW_OK;
}

static host_section coff_section(sw_walk *walk, sw_span header, sw_span long_names) {
    sw_span name = sw_span_clip(sw_walk_fetch(walk, header, COFF_SECTION_BYTES), 0, 8);
    uint64_t name_at;
    if (SW_SPAN_STARTS(name, "/") && sw_span_decimal(sw_span_from(name, 1), &name_at) > 0) {
        name = sw_span_from(long_names, name_at);
        sw_file_fetch(&walk->binary->file, name.data, LONGEST_NAME);
    }
    /* The raw size is padded in a linked file. An object has no virtual size. */
    uint32_t virtual_bytes = sw_span_u32(header, 8);
    uint32_t raw_bytes = sw_span_u32(header, 16);
    return (host_section){.role = role_of(name, (sw_span_u32(header, 36) & COFF_INITIALISED_DATA) != 0),
                          .offset = sw_span_u32(header, 20),
                          .bytes = virtual_bytes != 0 ? SW_MIN(virtual_bytes, raw_bytes) : raw_bytes};
}

sw_status sw_walk_coff(sw_walk *walk, sw_span file, uint64_t header) {
    uint32_t count = sw_span_u16(sw_walk_fetch(walk, sw_span_from(file, header), COFF_HEADER_BYTES), 2);
    uint64_t table_at = header + COFF_HEADER_BYTES + sw_span_u16(file, header + 16);
    sw_span table;
    if (!sw_span_part(file, table_at, (uint64_t)count * COFF_SECTION_BYTES, &table)) {
        return sw_fail(&walk->error, SW_CORRUPT, "truncated: the table of %u PE sections passes the end, at byte %zu",
                       count, file.bytes);
    }
    uint64_t symbol_bytes = (uint64_t)sw_span_u32(file, header + 12) * COFF_SYMBOL_BYTES;
    sw_span long_names = sw_span_from(file, sw_span_u32(file, header + 8) + symbol_bytes);
    bool device_linked = false;
    for (size_t at = 0; at < table.bytes && header != 0; at += COFF_SECTION_BYTES) {
        device_linked |= coff_section(walk, sw_span_from(table, at), long_names).role == ROLE_CODE;
    }
    for (size_t at = 0; at < table.bytes && !walk->stopped; at += COFF_SECTION_BYTES) {
        host_section section = coff_section(walk, sw_span_from(table, at), long_names);
        walk->leftover = device_linked && section.role == ROLE_RELOCATABLE_CODE;
        SW_TRY(walk_section(walk, file, section));
    }
    walk->leftover = false;
    return SW_OK;
}

sw_status sw_walk_pe(sw_walk *walk, sw_span file) {
    uint64_t signature = sw_span_u32(file, PE_HEADER_POINTER_AT);
    if (!SW_SPAN_STARTS(sw_walk_fetch(walk, sw_span_from(file, signature), 4), "PE\0\0")) {
        return sw_fail(&walk->error, SW_CORRUPT, "it starts as a PE file does, but has no PE header");
    }
    return sw_walk_coff(walk, file, signature + 4);
}

bool sw_is_coff_object(sw_span file) {
    uint16_t machine = sw_span_u16(file, 0);
    return file.bytes >= COFF_HEADER_BYTES && (machine == COFF_MACHINE_AMD64 || machine == COFF_MACHINE_ARM64) &&
           sw_span_u16(file, 16) == 0;
}
