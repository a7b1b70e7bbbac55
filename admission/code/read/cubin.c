/* NVIDIA's machine code: an ELF file in which each kernel has a symbol, and sections named after it. */
#include <elf.h>
#include <stdio.h>

#include "admission/code/elf.h"
#include "admission/code/read/reader.h"
#include "base/geometry.h"
#include "base/table.h"

enum {
    ABI_WITH_SM_IN_SECOND_BYTE = 8,
    OLD_FLAG_SUFFIX_A = 0x800,
    NEW_FLAG_SUFFIX_A = 0x8,
    NOTE_TOOLKIT = 1000,
    SYMBOL_IS_KERNEL = 0x10,
    FORMAT_SIZED = 4,
    COMPAT_SUFFIX_A = 9,
    INFO_MAX_THREADS = 0x05,
    INFO_REQUIRED_BLOCK = 0x10,
    INFO_PARAM = 0x17,
    INFO_PARAM_BYTES = 0x19,
    INFO_REGISTERS = 0x2f,
    INFO_CLUSTER = 0x3d,
    INFO_EXPLICIT_CLUSTER = 0x3e,
    INFO_WIDE_PARAM = 0x45,
    INFO_BLOCKS_ARE_CLUSTERS = 0x5b,
    FIRST_SM_WITHOUT_REGISTERS_IN_HEADER = 90,
    WORK_PER_BYTE = 4
};

/* A kernel, and the sections that describe it; 0 where there is none. */
typedef struct kernel_parts {
    sw_span name;
    uint32_t registers;
    uint32_t info;
    uint32_t shared;
    uint32_t text;
} kernel_parts;

typedef struct cubin {
    sw_image_reader *reader;
    sw_error *error;
    sw_elf elf;
    uint32_t sm;
    uint32_t symbols, info, compat, toolkit_note; /* sections; 0 where there is none */
    SW_VECTOR(kernel_parts) kernels;
    sw_table kernel_by_name;
    uint32_t *kernel_by_symbol; /* the kernel's index and 1; 0 for other symbols */
    size_t symbol_count;
    uint64_t work; /* bytes that may still be scanned: names and sections that overlap must not cost without bound */
} cubin;

typedef struct record {
    uint8_t attribute;
    uint16_t value;
    sw_span data;
} record;

static sw_status spend(cubin *c, size_t bytes) {
    if (bytes > c->work) {
        return sw_fail(c->error, SW_CORRUPT, "a cubin's names or sections overlap");
    }
    c->work -= bytes;
    return SW_OK;
}

static sw_status section_data(cubin *c, uint32_t index, sw_span *out_data) {
    sw_elf_section section = index != 0 ? sw_elf_section_at(&c->elf, index) : (sw_elf_section){0};
    SW_TRY(sw_elf_section_data(&c->elf, &section, out_data, c->error));
    return spend(c, out_data->bytes);
}

static sw_status next_record(cubin *c, sw_span *records, record *out_record) {
    uint16_t value = sw_span_u16(*records, 2);
    size_t data_bytes = sw_span_u8(*records, 0) == FORMAT_SIZED ? value : 0;
    *out_record = (record){.attribute = sw_span_u8(*records, 1), .value = value};
    if (!sw_span_part(*records, 4, data_bytes, &out_record->data)) {
        return sw_fail(c->error, SW_CORRUPT, "a record of a cubin passes the end of its section");
    }
    *records = sw_span_from(*records, 4 + data_bytes);
    return SW_OK;
}

static void find_shared_sections(cubin *c) {
    for (uint32_t i = 1; i < c->elf.section_count; i++) {
        sw_elf_section section = sw_elf_section_at(&c->elf, i);
        if (section.type == SHT_SYMTAB && c->symbols == 0) {
            c->symbols = i;
        } else if (sw_elf_section_is(&section, ".nv.info")) {
            c->info = i;
        } else if (sw_elf_section_is(&section, ".nv.compat")) {
            c->compat = i;
        } else if (sw_elf_section_is(&section, ".note.nv.cuinfo")) {
            c->toolkit_note = i;
        }
    }
}

/* A cubin loads on any driver of its toolkit's major version or later. Both places hold 10 * major + minor. */
static sw_status read_driver_version(cubin *c, sw_target *target) {
    sw_span notes, note;
    SW_TRY(section_data(c, c->toolkit_note, &notes));
    uint32_t toolkit = c->elf.version;
    if (c->elf.abi_version >= ABI_WITH_SM_IN_SECOND_BYTE) {
        /* This ABI came with CUDA 12, and the note with CUDA 13. */
        toolkit = sw_elf_next_note(&notes, "NVIDIA Corp", NOTE_TOOLKIT, &note) ? sw_span_u16(note, 4) : 120;
    }
    target->driver_version = toolkit < 1000 ? toolkit / 10 * 1000 : 0;
    return SW_OK;
}

static sw_status read_target(cubin *c, sw_target *target) {
    bool new_abi = c->elf.abi_version >= ABI_WITH_SM_IN_SECOND_BYTE;
    c->sm = (new_abi ? c->elf.flags >> 8 : c->elf.flags) & 0xff;
    bool specific = (c->elf.flags & (new_abi ? NEW_FLAG_SUFFIX_A : OLD_FLAG_SUFFIX_A)) != 0;
    sw_span records;
    SW_TRY(section_data(c, c->compat, &records));
    while (records.bytes > 0) {
        record next;
        SW_TRY(next_record(c, &records, &next));
        specific |= next.attribute == COMPAT_SUFFIX_A && (next.value & 0xff) == 1;
    }
    (void)snprintf(target->arch, sizeof target->arch, "sm_%" PRIu32 "%s", c->sm, specific ? "a" : "");
    return read_driver_version(c, target);
}

static sw_status note_kernel(cubin *c, size_t symbol, sw_span name) {
    sw_pool *scratch = &c->reader->scratch;
    SW_TRY(spend(c, name.bytes));
    SW_TRY(sw_reader_charge(c->reader, sizeof(kernel_parts)));
    uint32_t next = (uint32_t)c->kernels.count;
    uint32_t index = sw_table_add(scratch, &c->kernel_by_name, name.data, name.bytes, next);
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(scratch, &c->kernels, (kernel_parts){.name = name, .registers = SW_NONE}))) {
        return sw_fail_memory(c->error);
    }
    c->kernel_by_symbol[symbol] = index + 1;
    return SW_OK;
}

static sw_status find_kernels(cubin *c) {
    if (c->symbols == 0) {
        return sw_fail(c->error, SW_CORRUPT, "a cubin has no symbol table");
    }
    sw_span symbols, names;
    SW_TRY(section_data(c, c->symbols, &symbols));
    SW_TRY(section_data(c, sw_elf_section_at(&c->elf, c->symbols).link, &names));
    c->symbol_count = sw_elf_symbol_count(&c->elf, symbols);
    if (!SW_NEW(&c->reader->scratch, c->kernel_by_symbol, c->symbol_count)) {
        return sw_fail_memory(c->error);
    }
    for (size_t i = 0; i < c->symbol_count; i++) {
        sw_elf_symbol symbol = sw_elf_symbol_at(&c->elf, symbols, i);
        if (symbol.type == STT_FUNC && (symbol.other & SYMBOL_IS_KERNEL) != 0 && symbol.section != SHN_UNDEF) {
            SW_TRY(note_kernel(c, i, sw_span_until(sw_span_from(names, symbol.name), '\0')));
        }
    }
    return SW_OK;
}

/* Notes section `index` in the kernel's field at `field_offset`, if its name is `prefix` and a kernel's name. */
static sw_status claim_section(cubin *c, uint32_t index, sw_span name_onward, sw_span prefix, size_t field_offset) {
    if (!sw_span_starts(name_onward, prefix)) {
        return SW_OK;
    }
    sw_span name = sw_span_until(sw_span_from(name_onward, prefix.bytes), '\0');
    uint32_t kernel = sw_table_find(&c->kernel_by_name, name.data, name.bytes);
    if (kernel != SW_NONE) {
        memcpy((char *)&c->kernels.items[kernel] + field_offset, &index, sizeof index);
    }
    return spend(c, name.bytes);
}

static sw_status find_kernel_sections(cubin *c) {
    for (uint32_t i = 1; i < c->elf.section_count; i++) {
        sw_span name = sw_elf_section_at(&c->elf, i).name_onward;
        SW_TRY(claim_section(c, i, name, SW_SPAN_OF(".nv.info."), offsetof(kernel_parts, info)));
        SW_TRY(claim_section(c, i, name, SW_SPAN_OF(".nv.shared."), offsetof(kernel_parts, shared)));
        SW_TRY(claim_section(c, i, name, SW_SPAN_OF(".text."), offsetof(kernel_parts, text)));
    }
    return SW_OK;
}

static sw_status read_registers(cubin *c) {
    sw_span records;
    SW_TRY(section_data(c, c->info, &records));
    while (records.bytes > 0) {
        record next;
        SW_TRY(next_record(c, &records, &next));
        uint32_t symbol = sw_span_u32(next.data, 0);
        if (next.attribute == INFO_REGISTERS && next.data.bytes >= 8 && symbol < c->symbol_count &&
            c->kernel_by_symbol[symbol] != 0) {
            c->kernels.items[c->kernel_by_symbol[symbol] - 1].registers = sw_span_u32(next.data, 4);
        }
    }
    return SW_OK;
}

/* The records come in any order, the last parameter usually first. */
static sw_status place_param(cubin *c, const record *param, size_t most) {
    sw_image_reader *reader = c->reader;
    size_t ordinal = sw_span_u16(param->data, 4);
    /* The size shares its word with what a pointer points at: its alignment and its address space. */
    uint32_t word = sw_span_u32(param->data, 8);
    uint32_t bytes = param->attribute == INFO_PARAM ? word >> 18 : word & 0xffff;
    if (param->data.bytes < 12 || ordinal >= most) {
        return sw_fail(c->error, SW_CORRUPT, "a parameter record of a cubin is damaged");
    }
    while (reader->params.count <= ordinal) {
        SW_TRY(sw_reader_add_param(reader, 0, 0));
    }
    reader->params.items[ordinal] = (sw_code_param){.offset = sw_span_u16(param->data, 6), .bytes = bytes};
    return SW_OK;
}

static sw_status read_extent(cubin *c, const record *from, uint32_t extent[3]) {
    for (size_t axis = 0; axis < 3; axis++) {
        extent[axis] = sw_span_u32(from->data, 4 * axis);
    }
    if (from->data.bytes < 12 || sw_extent_product(extent) == 0) {
        return sw_fail(c->error, SW_CORRUPT, "a launch bounds record of a cubin is damaged");
    }
    return SW_OK;
}

static sw_status read_bound(cubin *c, const record *from, sw_launch_bounds *bounds) {
    uint32_t most[3];
    switch (from->attribute) {
    case INFO_MAX_THREADS:
        SW_TRY(read_extent(c, from, most));
        bounds->max_threads = (uint32_t)SW_MIN(sw_extent_product(most), UINT32_MAX);
        break;
    case INFO_REQUIRED_BLOCK:
        return read_extent(c, from, bounds->block);
    case INFO_CLUSTER:
        return read_extent(c, from, bounds->cluster);
    case INFO_EXPLICIT_CLUSTER:
        bounds->flags |= SW_BOUNDS_NEEDS_CLUSTER;
        break;
    case INFO_BLOCKS_ARE_CLUSTERS:
        bounds->flags |= SW_BOUNDS_GRID_OF_CLUSTERS;
        break;
    default:
        break;
    }
    return SW_OK;
}

static sw_status add_kernel(cubin *c, const kernel_parts *parts) {
    sw_launch_bounds bounds = {0};
    sw_code_kernel kernel = {.registers = parts->registers, .bounds = &bounds};
    if (kernel.registers == SW_NONE && parts->text != 0 && c->sm < FIRST_SM_WITHOUT_REGISTERS_IN_HEADER) {
        kernel.registers = sw_elf_section_at(&c->elf, parts->text).info >> 24;
    }
    uint64_t shared_bytes = parts->shared != 0 ? sw_elf_section_at(&c->elf, parts->shared).bytes : 0;
    if (shared_bytes >= SW_NONE) {
        return sw_fail(c->error, SW_CORRUPT, "a kernel claims %" PRIu64 " bytes of shared memory", shared_bytes);
    }
    kernel.shared_bytes = (uint32_t)shared_bytes;

    sw_span records;
    SW_TRY(section_data(c, parts->info, &records));
    size_t most_params = records.bytes / 16;
    while (records.bytes > 0) {
        record next;
        SW_TRY(next_record(c, &records, &next));
        if (next.attribute == INFO_PARAM_BYTES) {
            kernel.param_bytes = next.value;
        } else if (next.attribute == INFO_PARAM || next.attribute == INFO_WIDE_PARAM) {
            SW_TRY(place_param(c, &next, most_params));
        } else {
            SW_TRY(read_bound(c, &next, &bounds));
        }
    }
    return sw_reader_add_kernel(c->reader, parts->name, kernel);
}

sw_status sw_read_cubin(sw_image_reader *reader, sw_span data, sw_target *out_target) {
    cubin c = {.reader = reader, .error = &reader->error, .work = (uint64_t)data.bytes * WORK_PER_BYTE};
    SW_TRY(sw_elf_open(data, &c.elf, c.error));
    if (sw_elf_machine(data) != SW_ELF_MACHINE_CUDA) {
        return sw_fail(c.error, SW_CORRUPT, "an ELF file for machine %u stands in place of a cubin",
                       sw_elf_machine(data));
    }
    find_shared_sections(&c);
    SW_TRY(read_target(&c, out_target));
    SW_TRY(find_kernels(&c));
    if (c.kernels.count == 0) {
        return SW_OK;
    }
    SW_TRY(find_kernel_sections(&c));
    SW_TRY(read_registers(&c));
    for (size_t i = 0; i < c.kernels.count; i++) {
        SW_TRY(add_kernel(&c, &c.kernels.items[i]));
    }
    return SW_OK;
}
