#include "base/options.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"

enum { SMALLEST_STRUCT = 8, LARGEST_STRUCT = 4096 };

sw_status sw_read_struct(const void *given, void *out_struct, size_t known_bytes, const char *type_name,
                         sw_error *error) {
    memset(out_struct, 0, known_bytes);
    if (given != NULL) {
        uint32_t given_bytes = *(const uint32_t *)given;
        if (given_bytes < SMALLEST_STRUCT || given_bytes > LARGEST_STRUCT || given_bytes % sizeof(uint32_t) != 0) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "%s.struct_size is %" PRIu32 "; set it to sizeof(%s)", type_name,
                           given_bytes, type_name);
        }
        for (size_t at = known_bytes; at < given_bytes; at++) {
            if (((const uint8_t *)given)[at] != 0) {
                return sw_fail(error, SW_UNSUPPORTED, "%s sets a field at byte %zu that this release does not know",
                               type_name, at);
            }
        }
        memcpy(out_struct, given, SW_MIN(known_bytes, given_bytes));
    }
    *(uint32_t *)out_struct = (uint32_t)known_bytes;
    return SW_OK;
}
