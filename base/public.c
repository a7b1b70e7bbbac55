/* The exported part of base. It is in libslotwise alone; the rest of base is linked, hidden, into every library. */
#include "base/error.h"
#include "slotwise/version.h"

#define DIGITS(number) #number
#define VERSION_TEXT(major, minor, patch) DIGITS(major) "." DIGITS(minor) "." DIGITS(patch)

const char *sw_version(void) {
    return VERSION_TEXT(SW_VERSION_MAJOR, SW_VERSION_MINOR, SW_VERSION_PATCH);
}

const char *sw_status_name(sw_status status) {
    static const char *const names[] = {
        [SW_OK] = "OK",
        [SW_INVALID_ARGUMENT] = "INVALID_ARGUMENT",
        [SW_INVALID_STATE] = "INVALID_STATE",
        [SW_CAPACITY_EXCEEDED] = "CAPACITY_EXCEEDED",
        [SW_UNSUPPORTED] = "UNSUPPORTED",
        [SW_OUT_OF_MEMORY] = "OUT_OF_MEMORY",
        [SW_LIMIT_EXCEEDED] = "LIMIT_EXCEEDED",
        [SW_IO_ERROR] = "IO_ERROR",
        [SW_CORRUPT] = "CORRUPT",
        [SW_INCOMPATIBLE] = "INCOMPATIBLE",
        [SW_UNSAFE_PLAN] = "UNSAFE_PLAN",
        [SW_DOES_NOT_FIT] = "DOES_NOT_FIT",
        [SW_NOT_FOUND] = "NOT_FOUND",
        [SW_BUSY] = "BUSY",
        [SW_STALE] = "STALE",
        [SW_DEVICE_ERROR] = "DEVICE_ERROR",
        [SW_UNAVAILABLE] = "UNAVAILABLE",
    };
    return (size_t)status < SW_COUNT_OF(names) ? names[status] : "UNKNOWN";
}
