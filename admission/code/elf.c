#include "admission/code/elf.h"

#include <elf.h>

#include "base/error.h"

#define FIELD_OF(span, type, field) sw_span_field(span, offsetof(type, field), sizeof((type){0}.field))
#define FIELD(elf, span, kind, field)                                                                                  \
    ((elf)->wide ? FIELD_OF(span, Elf64_##kind, field) : FIELD_OF(span, Elf32_##kind, field))
#define SIZE(elf, kind) ((elf)->wide ? sizeof(Elf64_##kind) : sizeof(Elf32_##kind))

uint16_t sw_elf_machine(sw_span file) {
    return SW_SPAN_STARTS(file, SW_ELF_MAGIC) ? sw_span_u16(file, offsetof(Elf64_Ehdr, e_machine)) : 0;
}

static sw_span fetched(const sw_elf *elf, sw_span span, size_t bytes) {
    if (elf->source != NULL) {
        sw_file_fetch(elf->source, span.data, SW_MIN(span.bytes, bytes));
    }
    return span;
}

static sw_status find_sections(sw_elf *elf, sw_error *error) {
    uint64_t offset = FIELD(elf, elf->file, Ehdr, e_shoff);
    if (offset == 0) {
        return SW_OK;
    }
    /* Numbers too large for the header are kept in section 0. */
    sw_span first = fetched(elf, sw_span_from(elf->file, offset), SIZE(elf, Shdr));
    uint64_t count = FIELD(elf, elf->file, Ehdr, e_shnum);
    uint64_t names = FIELD(elf, elf->file, Ehdr, e_shstrndx);
    count = count != 0 ? count : FIELD(elf, first, Shdr, sh_size);
    names = names != SHN_XINDEX ? names : FIELD(elf, first, Shdr, sh_link);
    elf->section_stride = (uint32_t)FIELD(elf, elf->file, Ehdr, e_shentsize);
    if (elf->section_stride < SIZE(elf, Shdr) || count > UINT32_MAX || names >= count) {
        return sw_fail(error, SW_CORRUPT, "the ELF header does not describe a valid section table");
    }
    if (!sw_span_part(elf->file, offset, count * elf->section_stride, &elf->section_table)) {
        return sw_fail(error, SW_CORRUPT,
                       "truncated: the ELF section table (%" PRIu64 " entries at byte %" PRIu64
                       ") passes the end, at byte %zu",
                       count, offset, elf->file.bytes);
    }
    elf->section_count = (uint32_t)count;
    sw_elf_section section = sw_elf_section_at(elf, (uint32_t)names);
    return sw_elf_section_data(elf, &section, &elf->section_names, error);
}

sw_status sw_elf_open(sw_span file, sw_elf *out_elf, sw_error *error) {
    return sw_elf_open_in(NULL, file, out_elf, error);
}

sw_status sw_elf_open_in(sw_file *source, sw_span file, sw_elf *out_elf, sw_error *error) {
    uint8_t class = sw_span_u8(file, EI_CLASS);
    sw_elf elf = {.file = file, .source = source, .wide = class != ELFCLASS32, .section_names = {file.data, 0}};
    if (file.bytes < SIZE(&elf, Ehdr)) {
        return sw_fail(error, SW_CORRUPT, "truncated: %zu bytes are too few for an ELF header", file.bytes);
    }
    if (sw_span_u8(file, EI_DATA) == ELFDATA2MSB) {
        return sw_fail(error, SW_UNSUPPORTED, "big-endian ELF files are not read");
    }
    if (!SW_SPAN_STARTS(file, SW_ELF_MAGIC) || (class != ELFCLASS32 && class != ELFCLASS64)) {
        return sw_fail(error, SW_CORRUPT, "there is no valid ELF header");
    }
    elf.abi_version = sw_span_u8(file, EI_ABIVERSION);
    elf.type = (uint16_t)FIELD(&elf, file, Ehdr, e_type);
    elf.version = (uint32_t)FIELD(&elf, file, Ehdr, e_version);
    elf.flags = (uint32_t)FIELD(&elf, file, Ehdr, e_flags);
    SW_TRY(find_sections(&elf, error));
    *out_elf = elf;
    return SW_OK;
}

sw_elf_section sw_elf_section_at(const sw_elf *elf, uint32_t index) {
    if (index >= elf->section_count) {
        return (sw_elf_section){.name_onward = {elf->file.data, 0}};
    }
    sw_span header = {elf->section_table.data + (size_t)index * elf->section_stride, SIZE(elf, Shdr)};
    fetched(elf, header, header.bytes);
    return (sw_elf_section){
        .name_onward =
            fetched(elf, sw_span_from(elf->section_names, FIELD(elf, header, Shdr, sh_name)), SW_FILE_HEAD_BYTES),
        .type = (uint32_t)FIELD(elf, header, Shdr, sh_type),
        .link = (uint32_t)FIELD(elf, header, Shdr, sh_link),
        .info = (uint32_t)FIELD(elf, header, Shdr, sh_info),
        .flags = FIELD(elf, header, Shdr, sh_flags),
        .offset = FIELD(elf, header, Shdr, sh_offset),
        .bytes = FIELD(elf, header, Shdr, sh_size),
    };
}

bool sw_elf_section_is(const sw_elf_section *section, const char *name) {
    return sw_span_starts(section->name_onward, (sw_span){(const uint8_t *)name, strlen(name) + 1});
}

sw_status sw_elf_section_data(const sw_elf *elf, const sw_elf_section *section, sw_span *out_data, sw_error *error) {
    if (!sw_span_part(elf->file, section->offset, section->bytes, out_data)) {
        return sw_fail(error, SW_CORRUPT,
                       "truncated: an ELF section of %" PRIu64 " bytes at byte %" PRIu64 " passes the end, at byte %zu",
                       section->bytes, section->offset, elf->file.bytes);
    }
    return SW_OK;
}

size_t sw_elf_symbol_count(const sw_elf *elf, sw_span table) {
    return table.bytes / SIZE(elf, Sym);
}

sw_elf_symbol sw_elf_symbol_at(const sw_elf *elf, sw_span table, size_t index) {
    sw_span symbol = sw_span_from(table, index * SIZE(elf, Sym));
    return (sw_elf_symbol){
        .name = (uint32_t)FIELD(elf, symbol, Sym, st_name),
        .type = (uint8_t)ELF64_ST_TYPE(FIELD(elf, symbol, Sym, st_info)),
        .other = (uint8_t)FIELD(elf, symbol, Sym, st_other),
        .section = (uint16_t)FIELD(elf, symbol, Sym, st_shndx),
    };
}

static uint64_t padded(uint32_t bytes) {
    return ((uint64_t)bytes + 3) & ~(uint64_t)3;
}

bool sw_elf_next_note(sw_span *notes, const char *owner, uint32_t type, sw_span *out_content) {
    while (notes->bytes >= sizeof(Elf64_Nhdr)) {
        sw_span note = *notes;
        uint32_t owner_bytes = (uint32_t)FIELD_OF(note, Elf64_Nhdr, n_namesz);
        uint32_t content_bytes = (uint32_t)FIELD_OF(note, Elf64_Nhdr, n_descsz);
        uint64_t content_at = sizeof(Elf64_Nhdr) + padded(owner_bytes);
        *notes = sw_span_from(note, content_at + padded(content_bytes));
        sw_span name = sw_span_until(sw_span_clip(note, sizeof(Elf64_Nhdr), owner_bytes), '\0');
        if (FIELD_OF(note, Elf64_Nhdr, n_type) == type && sw_span_equal(name, sw_span_of_text(owner))) {
            *out_content = sw_span_clip(note, content_at, content_bytes);
            return true;
        }
    }
    return false;
}
