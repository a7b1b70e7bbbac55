#include "cli/syntax/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/error.h"

static const char DIGITS[] = "0123456789";
static const char PREFIXES[] = "KMGTPE";

static bool digits_value(const char *digits, size_t length, uint64_t *out_value) {
    *out_value = 0;
    for (size_t i = 0; i < length; i++) {
        if (!sw_checked_mul(*out_value, 10, out_value) ||
            !sw_checked_add(*out_value, (uint64_t)(digits[i] - '0'), out_value)) {
            return false;
        }
    }
    return true;
}

static sw_status fail_overflow(const char *text, sw_error *error) {
    return sw_fail(error, SW_CAPACITY_EXCEEDED, "%s overflows 64 bits", text);
}

sw_status cli_read_count(const char *text, uint64_t *out_count, sw_error *error) {
    size_t length = strspn(text, DIGITS);
    if (length == 0 || text[length] != '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" is not a whole number of 0 or more", text);
    }
    return digits_value(text, length, out_count) ? SW_OK : fail_overflow(text, error);
}

/* The bytes in a unit, or 0 if it is none. */
static uint64_t unit_bytes(const char *unit) {
    if (unit[0] == '\0' || strcasecmp(unit, "B") == 0) {
        return 1;
    }
    uint64_t step = strcasecmp(unit + 1, "iB") == 0 ? 1024 : strcasecmp(unit + 1, "B") == 0 ? 1000 : 0;
    uint64_t bytes = 1;
    for (const char *prefix = PREFIXES; *prefix != '\0'; prefix++) {
        bytes *= step;
        if (strncasecmp(unit, prefix, 1) == 0) {
            return bytes;
        }
    }
    return 0;
}

sw_status cli_read_size(const char *text, uint64_t *out_bytes, sw_error *error) {
    size_t whole_length = strspn(text, DIGITS);
    const char *fraction = text + whole_length + (text[whole_length] == '.');
    size_t fraction_length = strspn(fraction, DIGITS);
    const char *unit_text = fraction + fraction_length + strspn(fraction + fraction_length, " ");
    uint64_t unit = unit_bytes(unit_text);
    if (whole_length > 0 && unit == 0 && strlen(unit_text) == 1 && strcasestr(PREFIXES, unit_text) != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" is ambiguous: write %siB (powers of 1024) or %sB (of 1000)",
                       text, text, text);
    }
    if (whole_length + fraction_length == 0 || unit == 0 || (unit == 1 && strspn(fraction, "0") < fraction_length)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" is not a size such as 4096, 64KiB or 1.5GB", text);
    }
    /* From the last digit to the first, which is exact and stays below ten units. */
    uint64_t part = 0;
    for (size_t i = fraction_length; i-- > 0;) {
        part = (part + (uint64_t)(fraction[i] - '0') * unit) / 10;
    }
    uint64_t bytes;
    if (!digits_value(text, whole_length, &bytes) || !sw_checked_mul(bytes, unit, &bytes) ||
        !sw_checked_add(bytes, part, &bytes)) {
        return fail_overflow(text, error);
    }
    *out_bytes = bytes;
    return SW_OK;
}

sw_status cli_read_real(const char *text, double *out_real, sw_error *error) {
    char *end;
    double real = strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(real) || real < 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" is not a number of 0 or more", text);
    }
    *out_real = real;
    return SW_OK;
}

cli_figure cli_grouped(uint64_t number) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    cli_figure figure = {{0}};
    char *end = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *end++ = ',';
        }
        *end++ = digits[i];
    }
    return figure;
}

cli_figure cli_rounded(uint64_t bytes) {
    cli_figure figure;
    if (bytes < 1024) {
        (void)snprintf(figure.text, sizeof figure.text, "%" PRIu64 " B", bytes);
        return figure;
    }
    double amount = (double)bytes / 1024;
    const char *prefix = PREFIXES;
    for (; amount >= 1023.5; prefix++) {
        amount /= 1024;
    }
    int decimals = amount < 9.995 ? 2 : amount < 99.95 ? 1 : 0;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f %ciB", decimals, amount, *prefix);
    return figure;
}

cli_figure cli_bytes(uint64_t bytes) {
    cli_figure figure;
    if (bytes < 1024) {
        (void)snprintf(figure.text, sizeof figure.text, "%.5s byte%s", cli_grouped(bytes).text, bytes == 1 ? "" : "s");
    } else {
        (void)snprintf(figure.text, sizeof figure.text, "%.26s bytes (%.10s)", cli_grouped(bytes).text,
                       cli_rounded(bytes).text);
    }
    return figure;
}
