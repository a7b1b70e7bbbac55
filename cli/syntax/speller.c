#include "cli/syntax/speller.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

static const char *flag_of(const char *field) {
    static const char *const renamed[][2] = {{"dims", "dim"},     {"sweeps", "dim"},   {"buckets", "bucket"},
                                             {"shapes", "shape"}, {"bounds", "bound"}, {"inputs_directory", "inputs"},
                                             {"ties", "tie"}};
    for (size_t i = 0; i < SW_COUNT_OF(renamed); i++) {
        if (strcmp(field, renamed[i][0]) == 0) {
            return renamed[i][1];
        }
    }
    return field;
}

static bool is_plain(const char *word) {
    while (isalnum((unsigned char)*word) || (*word != '\0' && strchr("_./:-", *word) != NULL)) {
        word++;
    }
    return *word == '\0';
}

static void spell(void *context, const char *field, const char *name, const char *value, char *out_text, size_t room) {
    (void)context;
    const char *flag = flag_of(field);
    if (name == NULL) {
        (void)snprintf(out_text, room, "--%s%s%s", flag, value != NULL ? " " : "", value != NULL ? value : "");
        return;
    }
    const char *quote =
        is_plain(name) && (strcmp(flag, "state") != 0 || value == NULL || is_plain(value)) && strcmp(flag, "bound") != 0
            ? ""
            : "'";
    (void)snprintf(out_text, room, "--%s %s%.256s%s%s%s", flag, quote, name, value != NULL ? "=" : "",
                   value != NULL ? value : "", quote);
}

sw_speller cli_speller(void) {
    return (sw_speller){spell};
}
