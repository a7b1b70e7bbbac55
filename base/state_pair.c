#include "base/state_pair.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

static int count_stars(const char *name) {
    const char *first = strchr(name, '*');
    return (first != NULL) + (first != strrchr(name, '*'));
}

sw_status sw_state_pair_check(const sw_state_pair *pair, sw_error *error) {
    if (pair->input == NULL || pair->output == NULL || pair->input[0] == '\0' || pair->output[0] == '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a pair needs the names of an input and of an output");
    }
    if (count_stars(pair->input) > 1 || count_stars(pair->input) != count_stars(pair->output)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a pair has one * on each side, or none");
    }
    return SW_OK;
}

bool sw_state_pair_output(const sw_state_pair *pair, const char *input, char *out_name, size_t room) {
    size_t before = strcspn(pair->input, "*");
    if (pair->input[before] == '\0') {
        return strcmp(pair->input, input) == 0 && (size_t)snprintf(out_name, room, "%s", pair->output) < room;
    }
    const char *after = pair->input + before + 1;
    size_t length = strlen(input);
    size_t fixed = before + strlen(after);
    if (length < fixed || length - fixed >= room || strncmp(input, pair->input, before) != 0 ||
        strcmp(input + length - strlen(after), after) != 0) {
        return false;
    }
    const char *star = strchr(pair->output, '*');
    return (size_t)snprintf(out_name, room, "%.*s%.*s%s", (int)(star - pair->output), pair->output,
                            (int)(length - fixed), input + before, star + 1) < room;
}

static const char *copy_name(sw_pool *pool, const char *name) {
    return sw_pool_format(pool, "%s", name != NULL ? name : "");
}

sw_status sw_state_pairs_copy(sw_pool *pool, const sw_state_pair **pairs, uint32_t count, sw_error *error) {
    if (count > 0 && *pairs == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "state has a count without its array");
    }
    sw_state_pair *copies = sw_pool_piece(pool, count, sizeof *copies);
    bool copied = copies != NULL;
    for (uint32_t i = 0; copied && i < count; i++) {
        copies[i] = (sw_state_pair){copy_name(pool, (*pairs)[i].input), copy_name(pool, (*pairs)[i].output)};
        copied = copies[i].input != NULL && copies[i].output != NULL;
    }
    *pairs = copies;
    return copied ? SW_OK : sw_fail_memory(error);
}
