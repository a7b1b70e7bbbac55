/* A binding must name something that one of the inputs has: a mistyped name would otherwise change nothing. */
#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "workload/workload.h"

enum { NAME_LIST_BYTES = 400 };

bool sw_input_has_name(const sw_open_input *input, sw_name_kind kind, const char *name) {
    return input->source != NULL && sw_source_has_name(input->source, kind, name);
}

sw_status sw_require_model(const sw_workload *workload, const char *field, sw_error *error) {
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        if (source != NULL && sw_source_takes_bindings(source)) {
            return SW_OK;
        }
    }
    return sw_fail(error, SW_INVALID_ARGUMENT,
                   "%s: only an ONNX model has free dimensions and inputs to bind, and no file is one",
                   SPELL(workload, field, NULL, NULL));
}

static sw_status refuse_name(const sw_workload *workload, sw_name_kind kind, const char *name, sw_error *error) {
    if (kind == SW_NAME_NODE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "no model has a node, or a node's output, named \"%s\"", name);
    }
    sw_suggestion suggestion = {.typed = name};
    char known[NAME_LIST_BYTES] = "";
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        uint32_t count = 0;
        const char *const *names = source != NULL ? sw_source_names(source, kind, &count) : NULL;
        for (uint32_t j = 0; j < count; j++) {
            sw_suggestion_offer(&suggestion, names[j]);
            size_t length = strlen(known);
            (void)snprintf(known + length, sizeof known - length, "%s%s", length > 0 ? ", " : "", names[j]);
        }
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "no model has %s \"%s\" (there are: %s)%s",
                   kind == SW_NAME_DIM ? "a free dimension" : "an input", name, known[0] != '\0' ? known : "none",
                   sw_suggestion_text(&suggestion));
}

sw_status sw_require_name(const sw_workload *workload, sw_name_kind kind, const char *field, const char *name,
                          sw_error *error) {
    if (name == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: a name is NULL", SPELL(workload, field, NULL, NULL));
    }
    SW_TRY(sw_require_model(workload, field, error));
    for (size_t i = 0; i < workload->inputs.count; i++) {
        if (sw_input_has_name(&workload->inputs.items[i], kind, name)) {
            return SW_OK;
        }
    }
    sw_status status = refuse_name(workload, kind, name, error);
    sw_error_prefix(error, "%s", SPELL(workload, field, NULL, NULL));
    return status;
}
