/* Sections, symbols and notes of a little-endian ELF file, read in place. Unlike libelf it allocates nothing, so every
 * allocation stays with the caller's allocator, and it has no global state. */
#ifndef SW_ADMISSION_CODE_ELF_H
#define SW_ADMISSION_CODE_ELF_H

#include "admission/code/span.h"
#include "base/file.h"

#define SW_ELF_MAGIC "\177ELF"

enum { SW_ELF_MACHINE_CUDA = 190, SW_ELF_MACHINE_AMDGPU = 224 };

typedef struct sw_elf {
    sw_span file;
    sw_file *source; /* from which the headers and names are fetched as they are read; may be NULL */
    bool wide;       /* 64-bit */
    uint8_t abi_version;
    uint16_t type;
    uint32_t version;
    uint32_t flags;
    uint32_t section_count;
    uint32_t section_stride;
    sw_span section_table;
    sw_span section_names;
} sw_elf;

typedef struct sw_elf_section {
    sw_span name_onward; /* the string table from the name's start; a caller that needs its end pays to find it */
    uint32_t type;
    uint32_t link;
    uint32_t info;
    uint64_t flags;
    uint64_t offset;
    uint64_t bytes;
} sw_elf_section;

typedef struct sw_elf_symbol {
    uint32_t name;
    uint8_t type;
    uint8_t other;
    uint16_t section;
} sw_elf_symbol;

/* 0 if the bytes are not ELF. */
uint16_t sw_elf_machine(sw_span file);

SW_MUST_USE sw_status sw_elf_open(sw_span file, sw_elf *out_elf, sw_error *error);
/* The same within a partial file, where the ELF header has been fetched. */
SW_MUST_USE sw_status sw_elf_open_in(sw_file *source, sw_span file, sw_elf *out_elf, sw_error *error);

/* An index out of range gives an empty section. */
sw_elf_section sw_elf_section_at(const sw_elf *elf, uint32_t index);
bool sw_elf_section_is(const sw_elf_section *section, const char *name);
SW_MUST_USE sw_status sw_elf_section_data(const sw_elf *elf, const sw_elf_section *section, sw_span *out_data,
                                          sw_error *error);

size_t sw_elf_symbol_count(const sw_elf *elf, sw_span table);
sw_elf_symbol sw_elf_symbol_at(const sw_elf *elf, sw_span table, size_t index);

/* Moves past the next note with that owner and type in a note section, and gives as much of its content as is there. */
bool sw_elf_next_note(sw_span *notes, const char *owner, uint32_t type, sw_span *out_content);

#endif
