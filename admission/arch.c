#include "admission/arch.h"

#include <strings.h>

#include "admission/code/span.h"
#include "base/error.h"

typedef struct nvidia_arch {
    uint32_t sm; /* 0 if the text is no such name */
    char suffix;
} nvidia_arch;

static nvidia_arch parse_nvidia(const char *text) {
    if (strncasecmp(text, "sm_", 3) != 0) {
        return (nvidia_arch){0};
    }
    uint64_t sm;
    const char *suffix = text + 3 + sw_span_decimal(sw_span_clip(sw_span_of_text(text), 3, 4), &sm);
    char letter = (char)(suffix[0] == 'A' ? 'a' : suffix[0] == 'F' ? 'f' : suffix[0]);
    bool known = letter == '\0' || ((letter == 'a' || letter == 'f') && suffix[1] == '\0');
    return known ? (nvidia_arch){(uint32_t)sm, letter} : (nvidia_arch){0};
}

uint32_t sw_arch_sm(const char *arch) {
    return parse_nvidia(arch).sm;
}

bool sw_arch_is_amd(const char *arch) {
    return strncasecmp(arch, "gfx", 3) == 0;
}

/* Tegra chips take no other chip's machine code, and no other chip takes theirs. */
static bool is_system_on_chip(uint32_t sm) {
    return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == 101 || sm == 110;
}

static sw_arch_fit nvidia_fit(sw_code_kind kind, nvidia_arch code, uint32_t device) {
    if (code.sm == device || (kind == SW_CODE_PTX && code.suffix == '\0' && code.sm < device)) {
        return SW_FIT_YES;
    }
    /* One chip, which CUDA 13 renamed. */
    if ((code.sm == 101 && device == 110) || (code.sm == 110 && device == 101)) {
        return SW_FIT_MAYBE;
    }
    if (code.suffix == 'a' || code.sm / 10 != device / 10 || code.sm > device || is_system_on_chip(code.sm) ||
        is_system_on_chip(device)) {
        return SW_FIT_NO;
    }
    return SW_FIT_YES;
}

static const struct {
    const char *name;
    const char *members[10];
} generic_targets[] = {
    {"gfx9-generic", {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"}},
    {"gfx9-4-generic", {"gfx942", "gfx950"}},
    {"gfx10-1-generic", {"gfx1010", "gfx1011", "gfx1012", "gfx1013"}},
    {"gfx10-3-generic", {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"}},
    {"gfx11-generic", {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"}},
    {"gfx12-generic", {"gfx1200", "gfx1201"}},
};

static bool same_name(sw_span a, sw_span b) {
    return a.bytes == b.bytes && strncasecmp((const char *)a.data, (const char *)b.data, a.bytes) == 0;
}

static sw_arch_fit processor_fit(sw_span code, sw_span device) {
    if (same_name(code, device)) {
        return SW_FIT_YES;
    }
    for (size_t i = 0; i < SW_COUNT_OF(generic_targets); i++) {
        if (same_name(code, sw_span_of_text(generic_targets[i].name))) {
            for (const char *const *member = generic_targets[i].members; *member != NULL; member++) {
                if (same_name(device, sw_span_of_text(*member))) {
                    return SW_FIT_YES;
                }
            }
            return SW_FIT_NO;
        }
    }
    /* Nothing is known of a newer generic target's members. */
    bool generic = sw_span_find(code, SW_SPAN_OF("-generic")) < code.bytes;
    return generic && SW_SPAN_STARTS(device, "gfx") ? SW_FIT_MAYBE : SW_FIT_NO;
}

/* Takes the next item of "a:b:c". */
static sw_span take_item(sw_span *list) {
    sw_span item = sw_span_until(*list, ':');
    *list = sw_span_from(*list, item.bytes + 1);
    return item;
}

static sw_arch_fit feature_fit(sw_span wanted, sw_span device_features) {
    while (device_features.bytes > 0 && wanted.bytes > 0) {
        sw_span offered = take_item(&device_features);
        if (offered.bytes == wanted.bytes && sw_span_starts(offered, sw_span_clip(wanted, 0, wanted.bytes - 1))) {
            return sw_span_equal(offered, wanted) ? SW_FIT_YES : SW_FIT_NO;
        }
    }
    return SW_FIT_MAYBE;
}

/* AMD's rule, which for any other vendor's name comes down to equality. */
static sw_arch_fit named_fit(sw_span processor, sw_span features, const char *device_arch) {
    sw_span device_features = sw_span_of_text(device_arch);
    sw_arch_fit fit = processor_fit(processor, take_item(&device_features));
    while (features.bytes > 0) {
        sw_arch_fit feature = feature_fit(take_item(&features), device_features);
        fit = SW_MIN(fit, feature);
    }
    return fit;
}

sw_arch_fit sw_arch_runs(sw_code_kind kind, const char *arch, const char *features, const char *device_arch) {
    if (device_arch[0] == '\0') {
        return SW_FIT_MAYBE;
    }
    if (kind == SW_CODE_HSACO) {
        return named_fit(sw_span_of_text(arch), sw_span_of_text(features), device_arch);
    }
    nvidia_arch code = parse_nvidia(arch);
    uint32_t device = sw_arch_sm(device_arch);
    return code.sm != 0 && device != 0 ? nvidia_fit(kind, code, device) : SW_FIT_NO;
}

sw_arch_fit sw_arch_targets(const char *name, const char *device_arch) {
    if (device_arch[0] == '\0' || sw_arch_sm(name) != 0) {
        return sw_arch_runs(SW_CODE_CUBIN, name, "", device_arch);
    }
    sw_span features = sw_span_of_text(name);
    sw_span processor = take_item(&features);
    return named_fit(processor, features, device_arch);
}

sw_arch_fit sw_arch_names(const char *name, const char *device_arch) {
    nvidia_arch named = parse_nvidia(name);
    if (named.sm != 0 && named.suffix == '\0' && device_arch[0] != '\0') {
        return nvidia_fit(SW_CODE_CUBIN, (nvidia_arch){named.sm, 'a'}, sw_arch_sm(device_arch));
    }
    return sw_arch_targets(name, device_arch);
}
