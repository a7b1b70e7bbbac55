/* Collects an image's kernels. Each thread has a reader, and each format a function that feeds it: parameters, then
 * their kernel. Failures leave their cause in `error`. */
#ifndef SW_ADMISSION_CODE_READ_READER_H
#define SW_ADMISSION_CODE_READ_READER_H

#include "admission/code/binary.h"

typedef struct sw_image_reader {
    sw_binary *binary;
    sw_pool *results; /* lives as long as the binary */
    sw_pool pool;     /* of the three vectors */
    sw_pool scratch;  /* released after each object */
    const sw_image *image;
    SW_VECTOR(sw_code_param) params;
    SW_VECTOR(sw_code_kernel) kernels;
    SW_VECTOR(sw_code_object) objects;
    sw_error error;
} sw_image_reader;

/* Takes `bytes` from what the whole listing may use. */
SW_MUST_USE sw_status sw_reader_charge(sw_image_reader *reader, size_t bytes);
SW_MUST_USE sw_status sw_reader_add_param(sw_image_reader *reader, uint64_t offset, uint64_t bytes);
/* Copies the name and the bounds, which it drops if they state nothing, and takes the parameters added since the last
 * kernel. */
SW_MUST_USE sw_status sw_reader_add_kernel(sw_image_reader *reader, sw_span name, sw_code_kernel kernel);

/* What a format says about an object besides its kernels. */
typedef struct sw_target {
    char arch[32];
    char features[32];
    uint32_t driver_version;
} sw_target;

/* Each fills the target before it adds a kernel. */
SW_MUST_USE sw_status sw_read_cubin(sw_image_reader *reader, sw_span data, sw_target *out_target);
SW_MUST_USE sw_status sw_read_ptx(sw_image_reader *reader, sw_span data, sw_target *out_target);
SW_MUST_USE sw_status sw_read_hsaco(sw_image_reader *reader, sw_span data, sw_target *out_target);

#endif
