/* Turns unpacked images into code objects. Each thread has a reader, and each format a function that feeds it:
 * parameters, then their kernel, and after the last kernel the object. Failures leave their cause in `error`. */
#ifndef SW_ADMISSION_CODE_READER_H
#define SW_ADMISSION_CODE_READER_H

#include "admission/code/binary.h"

typedef struct sw_reader {
    sw_binary *binary;
    sw_pool *results; /* lives as long as the binary */
    sw_pool pool;     /* of the three vectors */
    sw_pool scratch;  /* released after each object */
    const sw_image *image;
    SW_VECTOR(sw_code_param) params;
    SW_VECTOR(sw_code_kernel) kernels;
    SW_VECTOR(sw_code_object) objects;
    sw_error error;
} sw_reader;

/* A cubin, PTX or hsaco by its first bytes; otherwise SW_CONTENT_UNKNOWN. */
sw_content sw_content_of(sw_span data);

/* Appends to `objects`. Kernels that were read before a failure are kept. */
SW_MUST_USE sw_status sw_read_content(sw_reader *reader, sw_content content, sw_span data);

/* Takes `bytes` from what the whole listing may use. */
SW_MUST_USE sw_status sw_reader_charge(sw_reader *reader, size_t bytes);
SW_MUST_USE sw_status sw_reader_add_param(sw_reader *reader, uint64_t offset, uint64_t bytes);
/* Copies the name and the bounds, which it drops if they state nothing, and takes the parameters added since the last
 * kernel. */
SW_MUST_USE sw_status sw_reader_add_kernel(sw_reader *reader, sw_span name, sw_code_kernel kernel);

/* What a format says about an object besides its kernels. */
typedef struct sw_target {
    char arch[32];
    char features[32];
    uint32_t driver_version;
} sw_target;

/* Each fills the target before it adds a kernel. */
SW_MUST_USE sw_status sw_read_cubin(sw_reader *reader, sw_span data, sw_target *out_target);
SW_MUST_USE sw_status sw_read_ptx(sw_reader *reader, sw_span data, sw_target *out_target);
SW_MUST_USE sw_status sw_read_hsaco(sw_reader *reader, sw_span data, sw_target *out_target);
SW_MUST_USE sw_status sw_read_bundle(sw_reader *reader, sw_span bundle);

bool sw_is_ptx(sw_span data);

#endif
