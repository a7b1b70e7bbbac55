/* Floating-point literals of the JSON graph, exact in both directions. */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/json/graph.h"

static uint64_t bits_of(const sw_arg *arg) {
    return arg->kind == SW_ARG_F32 ? (uint32_t)arg->value.i32 : arg->value.u64;
}

static double value_of(const sw_arg *arg) {
    return arg->kind == SW_ARG_F32 ? arg->value.f32 : arg->value.f64;
}

/* The C library hands out its built-in "C" locale without allocating. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t earlier) {
    freelocale(uselocale(earlier));
}

static bool read_bits(const char *digits, sw_arg *arg) {
    size_t length = (size_t)2 * sw_arg_literal_bytes(arg->kind);
    if (strspn(digits, "0123456789abcdefABCDEF") != length || digits[length] != '\0') {
        return false;
    }
    uint64_t bits = strtoull(digits, NULL, 16);
    if (arg->kind == SW_ARG_F32) {
        arg->value.i32 = (int32_t)bits;
    } else {
        arg->value.u64 = bits;
    }
    return true;
}

bool sw_real_from_text(const char *text, sw_arg *arg) {
    arg->value.u64 = 0;
    if (strncmp(text, "0x", 2) == 0) {
        return read_bits(text + 2, arg);
    }
    locale_t earlier = enter_c_locale();
    char *end;
    errno = 0;
    if (arg->kind == SW_ARG_F32) {
        arg->value.f32 = strtof(text, &end);
    } else {
        arg->value.f64 = strtod(text, &end);
    }
    bool overflows = errno == ERANGE && isinf(value_of(arg));
    leave_c_locale(earlier);
    return end != text && *end == '\0' && !overflows;
}

static bool reads_back(const char *text, const sw_arg *arg) {
    sw_arg read = {.kind = arg->kind};
    return sw_real_from_text(text, &read) && bits_of(&read) == bits_of(arg);
}

bool sw_real_to_text(const sw_arg *arg, char out_text[SW_REAL_TEXT_BYTES]) {
    double value = value_of(arg);
    locale_t earlier = enter_c_locale();
    bool exact = false;
    for (int digits = arg->kind == SW_ARG_F32 ? 6 : 15; digits <= 17 && !exact; digits++) {
        (void)snprintf(out_text, SW_REAL_TEXT_BYTES, "%.*g", digits, value);
        exact = reads_back(out_text, arg);
    }
    leave_c_locale(earlier);
    if (!exact) {
        (void)snprintf(out_text, SW_REAL_TEXT_BYTES, "0x%" PRIx64, bits_of(arg));
    } else if (strcmp(out_text, "-0") == 0) {
        /* Tools that read this as an integer would drop its sign. */
        (void)snprintf(out_text, SW_REAL_TEXT_BYTES, "-0.0");
    }
    return isfinite(value);
}
