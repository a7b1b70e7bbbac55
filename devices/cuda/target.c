/* Which GPU a PTX module is for. Its first two directives, .version and .target, say so. */
#include <stdlib.h>
#include <string.h>

#include "devices/cuda/device.h"

static const char *skip_space_and_comments(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *closer = strncmp(at, "//", 2) == 0 ? "\n" : strncmp(at, "/*", 2) == 0 ? "*/" : NULL;
        const char *end = closer != NULL ? strstr(at + 2, closer) : NULL;
        if (end == NULL) {
            return at;
        }
        at = end + strlen(closer);
    }
}

static bool accept_word(const char **at, const char *word) {
    *at = skip_space_and_comments(*at);
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

sw_status sw_cuda_check_ptx_target(const char *image, uint32_t arch, sw_error *error) {
    const char *at = image;
    if (!accept_word(&at, ".version")) {
        return SW_OK;
    }
    at = skip_space_and_comments(at);
    at += strspn(at, "0123456789.");
    if (!accept_word(&at, ".target") || !accept_word(&at, "sm_") || *at < '1' || *at > '9') {
        return SW_OK;
    }
    char *suffix;
    unsigned long target = strtoul(at, &suffix, 10);
    /* Later GPUs run it too, unless it ends in "a", for that GPU alone, or in "f", for its family. */
    bool alone = *suffix == 'a';
    bool family = *suffix == 'f';
    if (alone ? target == arch : target <= arch && (!family || target / 10 == arch / 10)) {
        return SW_OK;
    }
    return sw_fail(error, SW_INCOMPATIBLE, "the PTX is for sm_%lu%.*s, and the GPU is sm_%u", target, alone || family,
                   suffix, arch);
}
