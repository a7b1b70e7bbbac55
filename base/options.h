/* Reading the structs that callers fill, which start with `struct_size` and grow from release to release. */
#ifndef SW_BASE_OPTIONS_H
#define SW_BASE_OPTIONS_H

#include "slotwise/status.h"

/* Copies what an older or newer caller gave into `known_bytes` at `out_struct`; what is missing becomes 0, and so does
 * everything if `given` is NULL. Refuses an unset size, and a newer caller's field that is not 0. */
SW_MUST_USE sw_status sw_read_struct(const void *given, void *out_struct, size_t known_bytes, const char *type_name,
                                     sw_error *error);

#define SW_READ_STRUCT(type, given, out_struct, error)                                                                 \
    sw_read_struct((const type *){given}, (type *){out_struct}, sizeof(type), #type, error)

#endif
