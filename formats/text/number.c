#include "formats/text/number.h"

#include "base/checked.h"

enum { SAFE_DIGITS = 19, LARGEST_EXPONENT = 100000, LONGEST_CELL = 64, GROUP_DIGITS = 3 };

typedef struct decimal {
    bool negative;
    sw_text whole;
    sw_text fraction;
    bool has_exponent;
    int64_t exponent;
} decimal;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool take(sw_text *rest, const char *start) {
    bool found = sw_text_starts_with(*rest, start);
    *rest = sw_text_after(*rest, found ? strlen(start) : 0);
    return found;
}

static sw_text take_digits(sw_text *rest) {
    sw_text digits = {rest->data, 0};
    while (digits.bytes < rest->bytes && is_digit(digits.data[digits.bytes])) {
        digits.bytes++;
    }
    *rest = sw_text_after(*rest, digits.bytes);
    return digits;
}

/* Whether it is a minus, which may be the typographic one. */
static bool take_sign(sw_text *rest) {
    return !take(rest, "+") && (take(rest, "-") || take(rest, "\xe2\x88\x92"));
}

/* Nearly every number is a few plain digits. */
static bool read_plain(sw_text text, sw_integer *out_integer) {
    if (text.bytes == 0 || text.bytes > SAFE_DIGITS) {
        return false;
    }
    uint64_t value = 0;
    for (size_t i = 0; i < text.bytes; i++) {
        if (!is_digit(text.data[i])) {
            return false;
        }
        value = value * 10 + (uint64_t)(text.data[i] - '0');
    }
    *out_integer = (sw_integer){value, false};
    return true;
}

static bool split_decimal(sw_text rest, decimal *out_number) {
    decimal number = {.negative = take_sign(&rest)};
    number.whole = take_digits(&rest);
    if (take(&rest, ".")) {
        number.fraction = take_digits(&rest);
    }
    number.has_exponent = take(&rest, "e") || take(&rest, "E");
    if (number.has_exponent) {
        bool negative = take_sign(&rest);
        sw_text digits = take_digits(&rest);
        for (size_t i = 0; i < digits.bytes && number.exponent < LARGEST_EXPONENT; i++) {
            number.exponent = number.exponent * 10 + (digits.data[i] - '0');
        }
        if (digits.bytes == 0 || number.exponent >= LARGEST_EXPONENT) {
            return false;
        }
        number.exponent = negative ? -number.exponent : number.exponent;
    }
    *out_number = number;
    return rest.bytes == 0 && number.whole.bytes > 0;
}

static sw_status evaluate(const decimal *number, sw_text shown, sw_integer *out_integer, sw_error *error) {
    int64_t whole_count = (int64_t)number->whole.bytes;
    int64_t count = whole_count + (int64_t)number->fraction.bytes;
    int64_t point = whole_count + number->exponent;
    uint64_t value = 0;
    for (int64_t i = 0; i < count || (i < point && value != 0); i++) {
        int digit = i < whole_count ? number->whole.data[i] : i < count ? number->fraction.data[i - whole_count] : '0';
        if (i >= point && digit != '0') {
            return sw_fail(error, SW_INVALID_ARGUMENT, "%.*s is not a whole number", SW_SHOWN(shown));
        }
        if (i < point &&
            (!sw_checked_mul(value, 10, &value) || !sw_checked_add(value, (uint64_t)(digit - '0'), &value))) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "%.*s overflows 64 bits", SW_SHOWN(shown));
        }
    }
    *out_integer = (sw_integer){value, number->negative && value != 0};
    return SW_OK;
}

static sw_status refuse(sw_text text, sw_error *error) {
    return sw_fail(error, SW_INVALID_ARGUMENT, "\"%.*s\" is not a whole number", SW_SHOWN(text));
}

sw_status sw_read_integer(sw_text text, sw_integer *out_integer, sw_error *error) {
    if (read_plain(text, out_integer)) {
        return SW_OK;
    }
    decimal number;
    return split_decimal(text, &number) ? evaluate(&number, text, out_integer, error) : refuse(text, error);
}

/* The mark of thousands that starts the text, if three digits and no more follow it; or NULL. */
static const char *group_mark(sw_text text) {
    static const char *const marks[] = {",", ".", " ", "'", "_", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99", "\xa0"};
    for (size_t i = 0; i < SW_COUNT_OF(marks); i++) {
        sw_text rest = text;
        if (take(&rest, marks[i]) && take_digits(&rest).bytes == GROUP_DIGITS) {
            return marks[i];
        }
    }
    return NULL;
}

static void append(char *plain, size_t *length, sw_text text) {
    memcpy(plain + *length, text.data, text.bytes);
    *length += text.bytes;
}

/* Spells a cell as a program would: no marks of thousands, and a point for decimals. False if it has two readings. */
static bool respell(sw_text rest, char *plain, size_t *out_length) {
    *out_length = 0;
    append(plain, out_length, (sw_text){"-", take_sign(&rest) ? 1 : 0});
    sw_text lead = take_digits(&rest);
    append(plain, out_length, lead);
    const char *mark = lead.bytes > 0 && lead.bytes <= GROUP_DIGITS && lead.data[0] != '0' ? group_mark(rest) : NULL;
    if (mark != NULL && (mark[0] == ',' || mark[0] == '.')) {
        if (rest.bytes == 1 + GROUP_DIGITS) {
            return false;
        }
        char next = rest.data[1 + GROUP_DIGITS];
        mark = next == 'e' || next == 'E' ? NULL : mark;
    }
    while (mark != NULL && group_mark(rest) == mark && take(&rest, mark)) {
        append(plain, out_length, take_digits(&rest));
    }
    if ((mark == NULL || !sw_text_starts_with(rest, mark)) && (take(&rest, ",") || take(&rest, "."))) {
        append(plain, out_length, (sw_text){".", 1});
    } else if (rest.bytes > 0 && mark != NULL) {
        append(plain, out_length, (sw_text){"?", 1});
    }
    append(plain, out_length, rest);
    return true;
}

sw_status sw_read_cell_integer(sw_text text, sw_integer *out_integer, sw_error *error) {
    if (read_plain(text, out_integer)) {
        return SW_OK;
    }
    text = sw_text_trim(text);
    if (text.bytes > LONGEST_CELL) {
        return sw_read_integer(text, out_integer, error);
    }
    char plain[LONGEST_CELL + 1];
    size_t length;
    if (!respell(text, plain, &length)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "\"%.*s\" is ambiguous: its mark may separate thousands or decimals; write plain digits",
                       SW_SHOWN(text));
    }
    decimal number;
    if (!split_decimal((sw_text){plain, length}, &number)) {
        return refuse(text, error);
    }
    if (number.fraction.bytes > 0 && number.exponent > (int64_t)number.fraction.bytes) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%.*s\" may have been rounded by a spreadsheet; write every digit",
                       SW_SHOWN(text));
    }
    return evaluate(&number, text, out_integer, error);
}

sw_status sw_integer_unsigned(sw_integer integer, uint64_t largest, uint64_t *out_value, sw_error *error) {
    if (integer.negative) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "-%" PRIu64 " is negative", integer.magnitude);
    }
    if (integer.magnitude > largest) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%" PRIu64 " is more than %" PRIu64, integer.magnitude, largest);
    }
    *out_value = integer.magnitude;
    return SW_OK;
}

sw_status sw_integer_signed(sw_integer integer, int64_t largest, int64_t *out_value, sw_error *error) {
    if (integer.magnitude > (uint64_t)largest + integer.negative) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s%" PRIu64 " is not from %" PRId64 " to %" PRId64,
                       integer.negative ? "-" : "", integer.magnitude, -largest - 1, largest);
    }
    *out_value = integer.negative ? -(int64_t)(integer.magnitude - 1) - 1 : (int64_t)integer.magnitude;
    return SW_OK;
}
