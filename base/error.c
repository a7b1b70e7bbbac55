#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sw_error_set(sw_error *error, sw_status status, const char *format, ...) {
    if (error == NULL) {
        return;
    }
    /* Formatted aside, since an argument may be the message itself. */
    char message[SW_ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof message) {
        memcpy(message + sizeof message - sizeof "...", "...", sizeof "...");
    }
    error->status = status;
    memcpy(error->message, message, strlen(message) + 1);
}

void sw_error_prefix(sw_error *error, const char *format, ...) {
    if (error == NULL) {
        return;
    }
    /* Kept short, so that a long place cannot push the cause out. */
    char place[SW_ERROR_MESSAGE_BYTES / 4];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    sw_error_set(error, error->status, "%s: %s", place, error->message);
}

void sw_warn(const sw_warnings *warnings, const char *format, ...) {
    if (warnings == NULL || warnings->notify == NULL) {
        return;
    }
    char message[SW_ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warnings->notify(warnings->context, message);
}

sw_spelling sw_spell(const sw_speller *speller, const char *field, const char *name, const char *value) {
    sw_spelling spelled = {""};
    if (speller->spell != NULL) {
        speller->spell(speller->context, field, name, value, spelled.text, sizeof spelled.text - 1);
    } else {
        (void)snprintf(spelled.text, sizeof spelled.text, "%s%s%.256s%s%s%s", field, name != NULL ? "[\"" : "",
                       name != NULL ? name : "", name != NULL ? "\"]" : "", value != NULL ? "=" : "",
                       value != NULL ? value : "");
    }
    return spelled;
}

void sw_spelling_add(sw_spelling *spelling, const char *name, uint64_t value) {
    size_t length = strlen(spelling->text);
    (void)snprintf(spelling->text + length, sizeof spelling->text - length, " %s=%" PRIu64, name, value);
}
