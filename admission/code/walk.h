/* Finding a binary's images: host files lead to sections, sections to containers, and containers to images.
 *
 * A function that meets damage either fails with its cause in the walk's `error`, or records a gap and goes on. */
#ifndef SW_ADMISSION_CODE_WALK_H
#define SW_ADMISSION_CODE_WALK_H

#include "admission/code/binary.h"

#define SW_FATBIN_MAGIC "\x50\xed\x55\xba"
#define SW_BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define SW_PACKED_BUNDLE_MAGIC "CCOB"

typedef struct sw_walk {
    sw_binary *binary;
    const char *member; /* of an archive, or "" */
    uint32_t depth;
    bool leftover;
    bool stopped;          /* a limit was passed */
    uint64_t section_room; /* sections may hold no more than the file does, so none is walked over and over */
    sw_error error;
} sw_walk;

/* A file is read only where the walk asks. This gives the first bytes of `span`, readable until the next fetch. */
sw_span sw_walk_fetch(sw_walk *walk, sw_span span, uint64_t bytes);

/* Unwraps the binary's content if need be, and fills its images and gaps. */
SW_MUST_USE sw_status sw_walk_binary(sw_binary *binary, sw_error *error);

/* Turns a failure at `place` into a gap. Only SW_OK and SW_OUT_OF_MEMORY come back. */
SW_MUST_USE sw_status sw_walk_recover(sw_walk *walk, const uint8_t *place, sw_status status);
/* Adds the image to the latest container. */
SW_MUST_USE sw_status sw_walk_add_image(sw_walk *walk, sw_image image);

/* Any kind of file. SW_NOT_FOUND if it is of no known kind. */
SW_MUST_USE sw_status sw_walk_file(sw_walk *walk, sw_span file);
/* A run of fatbins and bundles, with zeros between them. */
SW_MUST_USE sw_status sw_walk_containers(sw_walk *walk, sw_span run);

/* host_files.c */
SW_MUST_USE sw_status sw_walk_elf(sw_walk *walk, sw_span file);
SW_MUST_USE sw_status sw_walk_pe(sw_walk *walk, sw_span file);
/* `header` is the offset of the COFF header. */
SW_MUST_USE sw_status sw_walk_coff(sw_walk *walk, sw_span file, uint64_t header);
bool sw_is_coff_object(sw_span file);
SW_MUST_USE sw_status sw_walk_archive(sw_walk *walk, sw_span file);

/* fatbin.c and bundle.c. Each takes the container at the start of `run`, and gives its size. */
SW_MUST_USE sw_status sw_walk_fatbin(sw_walk *walk, sw_span run, size_t *out_bytes);
SW_MUST_USE sw_status sw_walk_bundle(sw_walk *walk, sw_span run, size_t *out_bytes);
SW_MUST_USE sw_status sw_walk_packed_bundle(sw_walk *walk, sw_span run, size_t *out_bytes);

/* Finds the well-formed fatbins among other data. */
SW_MUST_USE sw_status sw_walk_search(sw_walk *walk, sw_span data);

#endif
