/* AMD's machine code: an ELF file with a note in msgpack that describes every kernel. */
#include <elf.h>
#include <stdio.h>

#include "admission/code/elf.h"
#include "admission/code/read/msgpack_cursor.h"
#include "admission/code/read/reader.h"

enum { NOTE_METADATA = 32, FIRST_PROCESSOR = 0x20, V3_XNACK = 0x100, V3_SRAMECC = 0x200 };

/* Code object version 3 names its processor only by number. Later processors never used that version. */
static const char *const version_3_processors[] = {
    "gfx600",  "gfx601",  "gfx700",  "gfx701",  "gfx702",  "gfx703",  "gfx704",  NULL,      "gfx801",  "gfx802",
    "gfx803",  "gfx810",  "gfx900",  "gfx902",  "gfx904",  "gfx906",  "gfx908",  "gfx909",  "gfx90c",  "gfx1010",
    "gfx1011", "gfx1012", "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx602",  "gfx705",  "gfx805",  "gfx1035",
    "gfx1034", "gfx90a",  "gfx940",  "gfx1100", "gfx1013", "gfx1150", "gfx1103", "gfx1036", "gfx1101", "gfx1102"};

static sw_status malformed(sw_image_reader *reader) {
    return sw_fail(&reader->error, SW_CORRUPT, "an hsaco's metadata is malformed");
}

static bool read_text(sw_span *rest, sw_span *out_text) {
    sw_packed item;
    bool valid = sw_packed_read(rest, SW_PACKED_STRING, &item);
    *out_text = valid ? sw_span_until(item.text, '\0') : *out_text;
    return valid;
}

static bool read_number(sw_span *rest, uint32_t *out_number) {
    sw_packed item;
    bool valid = sw_packed_read(rest, SW_PACKED_UNSIGNED, &item) && item.value < SW_NONE;
    *out_number = (uint32_t)item.value;
    return valid;
}

/* One wanted key of a map, and where its value goes. */
typedef struct wanted_key {
    const char *key;
    uint32_t *number;
    sw_span *text;
    sw_span *place; /* the data from the value on, for an array */
} wanted_key;

static bool read_map(sw_span *rest, const wanted_key *wanted, size_t count) {
    sw_packed map;
    if (!sw_packed_read(rest, SW_PACKED_MAP, &map)) {
        return false;
    }
    for (uint64_t pair = 0; pair < map.value; pair++) {
        sw_span key = {0};
        if (!read_text(rest, &key)) {
            return false;
        }
        wanted_key found = {0};
        for (size_t i = 0; i < count && found.key == NULL; i++) {
            found = sw_span_equal(key, sw_span_of_text(wanted[i].key)) ? wanted[i] : found;
        }
        if (found.place != NULL) {
            *found.place = *rest;
        }
        if (!(found.number != NULL ? read_number(rest, found.number)
              : found.text != NULL ? read_text(rest, found.text)
                                   : sw_packed_skip(rest))) {
            return false;
        }
    }
    return true;
}

typedef sw_status item_reader(sw_image_reader *reader, sw_span *rest);

/* An array that is missing counts as empty. */
static sw_status read_array(sw_image_reader *reader, sw_span rest, item_reader *read_item) {
    sw_packed array = {0};
    if (rest.bytes > 0 && !sw_packed_read(&rest, SW_PACKED_ARRAY, &array)) {
        return malformed(reader);
    }
    for (uint64_t i = 0; i < array.value; i++) {
        SW_TRY(read_item(reader, &rest));
    }
    return SW_OK;
}

static sw_status read_argument(sw_image_reader *reader, sw_span *rest) {
    uint32_t offset = 0, bytes = 0;
    sw_span kind = {0};
    const wanted_key keys[] = {{".offset", &offset}, {".size", &bytes}, {".value_kind", .text = &kind}};
    if (!read_map(rest, keys, SW_COUNT_OF(keys))) {
        return malformed(reader);
    }
    return SW_SPAN_STARTS(kind, "hidden_") ? SW_OK : sw_reader_add_param(reader, offset, bytes);
}

/* One that is missing stays 0. */
static bool read_extent(sw_span rest, uint32_t extent[3]) {
    sw_packed array;
    return rest.bytes == 0 ||
           (sw_packed_read(&rest, SW_PACKED_ARRAY, &array) && array.value == 3 && read_number(&rest, &extent[0]) &&
            read_number(&rest, &extent[1]) && read_number(&rest, &extent[2]));
}

static sw_status read_kernel(sw_image_reader *reader, sw_span *rest) {
    sw_launch_bounds bounds = {0};
    sw_code_kernel kernel = {.registers = SW_NONE, .shared_bytes = SW_NONE, .bounds = &bounds};
    sw_span name = {0}, arguments = {0}, block = {0}, cluster = {0};
    const wanted_key keys[] = {{".name", .text = &name},
                               {".args", .place = &arguments},
                               {".kernarg_segment_size", &kernel.param_bytes},
                               {".vgpr_count", &kernel.registers},
                               {".group_segment_fixed_size", &kernel.shared_bytes},
                               {".max_flat_workgroup_size", &bounds.max_threads},
                               {".reqd_workgroup_size", .place = &block},
                               {".cluster_dims", .place = &cluster}};
    if (!read_map(rest, keys, SW_COUNT_OF(keys)) || !read_extent(block, bounds.block) ||
        !read_extent(cluster, bounds.cluster)) {
        return malformed(reader);
    }
    SW_TRY(read_array(reader, arguments, read_argument));
    return sw_reader_add_kernel(reader, name, kernel);
}

/* From "amdgcn-amd-amdhsa--gfx90a:xnack-". */
static sw_status split_triple(sw_image_reader *reader, sw_span triple, sw_target *target) {
    sw_span id = sw_span_from(triple, sw_span_find(triple, SW_SPAN_OF("--")) + 2);
    sw_span arch = sw_span_until(id, ':');
    sw_span features = sw_span_from(id, arch.bytes + 1);
    if (arch.bytes == 0 || arch.bytes >= sizeof target->arch || features.bytes >= sizeof target->features) {
        return malformed(reader);
    }
    memcpy(target->arch, arch.data, arch.bytes);
    memcpy(target->features, features.data, features.bytes);
    return SW_OK;
}

static sw_status decode_flags(sw_image_reader *reader, const sw_elf *elf, sw_target *target) {
    uint32_t processor = elf->flags & 0xff;
    uint32_t index = processor - FIRST_PROCESSOR;
    if (index >= SW_COUNT_OF(version_3_processors) || version_3_processors[index] == NULL) {
        return sw_fail(&reader->error, SW_UNSUPPORTED, "AMD processor number 0x%" PRIx32 " is not known", processor);
    }
    bool version_3 = elf->abi_version == 1;
    bool sramecc = version_3 && (elf->flags & V3_SRAMECC) != 0;
    bool xnack = version_3 && (elf->flags & V3_XNACK) != 0;
    (void)snprintf(target->arch, sizeof target->arch, "%s", version_3_processors[index]);
    (void)snprintf(target->features, sizeof target->features, "%s%s%s", sramecc ? "sramecc+" : "",
                   sramecc && xnack ? ":" : "", xnack ? "xnack+" : "");
    return SW_OK;
}

static sw_status read_metadata(sw_image_reader *reader, const sw_elf *elf, sw_span metadata, sw_target *target) {
    sw_span kernels = {0}, triple = {0};
    const wanted_key keys[] = {{"amdhsa.kernels", .place = &kernels}, {"amdhsa.target", .text = &triple}};
    if (!read_map(&metadata, keys, SW_COUNT_OF(keys))) {
        return malformed(reader);
    }
    if (target->arch[0] == '\0') {
        SW_TRY(triple.bytes > 0 ? split_triple(reader, triple, target) : decode_flags(reader, elf, target));
    }
    return read_array(reader, kernels, read_kernel);
}

/* One that was linked from several objects has a note for each. */
sw_status sw_read_hsaco(sw_image_reader *reader, sw_span data, sw_target *out_target) {
    sw_elf elf;
    SW_TRY(sw_elf_open(data, &elf, &reader->error));
    size_t room = data.bytes;
    for (uint32_t i = 0; i < elf.section_count; i++) {
        sw_elf_section section = sw_elf_section_at(&elf, i);
        if (section.type != SHT_NOTE) {
            continue;
        }
        sw_span notes, metadata;
        SW_TRY(sw_elf_section_data(&elf, &section, &notes, &reader->error));
        if (notes.bytes > room) {
            return sw_fail(&reader->error, SW_CORRUPT, "an hsaco's note sections overlap");
        }
        room -= notes.bytes;
        while (sw_elf_next_note(&notes, "AMDGPU", NOTE_METADATA, &metadata)) {
            SW_TRY(read_metadata(reader, &elf, metadata, out_target));
        }
    }
    if (out_target->arch[0] != '\0') {
        return SW_OK;
    }
    if (elf.abi_version == 0) {
        return sw_fail(&reader->error, SW_UNSUPPORTED, "AMD code object version 2 cannot be read");
    }
    return sw_fail(&reader->error, SW_CORRUPT, "an hsaco has no metadata note");
}
