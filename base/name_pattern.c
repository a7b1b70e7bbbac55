#include "base/name_pattern.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

static int count_stars(const char *name) {
    const char *first = strchr(name, '*');
    return (first != NULL) + (first != strrchr(name, '*'));
}

sw_status sw_name_pattern_check(const char *from, const char *to, sw_error *error) {
    if (from == NULL || to == NULL || from[0] == '\0' || to[0] == '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a pair needs the names of an input and of an output");
    }
    if (count_stars(from) > 1 || count_stars(from) != count_stars(to)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a pair has one * on each side, or none");
    }
    return SW_OK;
}

bool sw_name_pattern_apply(const char *from, const char *to, const char *name, char *out_name, size_t room) {
    size_t before = strcspn(from, "*");
    if (from[before] == '\0') {
        return strcmp(from, name) == 0 && (size_t)snprintf(out_name, room, "%s", to) < room;
    }
    const char *after = from + before + 1;
    size_t length = strlen(name);
    size_t fixed = before + strlen(after);
    if (length < fixed || length - fixed >= room || strncmp(name, from, before) != 0 ||
        strcmp(name + length - strlen(after), after) != 0) {
        return false;
    }
    const char *star = strchr(to, '*');
    return (size_t)snprintf(out_name, room, "%.*s%.*s%s", (int)(star - to), to, (int)(length - fixed), name + before,
                            star + 1) < room;
}
