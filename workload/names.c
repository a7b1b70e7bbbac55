/* A binding must name something that one of the inputs has: a mistyped name would otherwise change nothing. */
#include <stdio.h>
#include <string.h>

#include "base/name_pattern.h"
#include "base/suggest.h"
#include "slotwise/limits.h"
#include "slotwise/onnx_run.h"
#include "workload/workload.h"

enum { NAME_LIST_BYTES = 400 };

/* A graph that takes no bindings has the kernels that it was made for. */
static bool is_made_for_builtin_kernels(const sw_open_input *input) {
    if (input->source == NULL) {
        return sw_onnx_kernels_run(sw_given_graph(input));
    }
    sw_graph *graph = NULL;
    bool runs = !sw_source_takes_bindings(input->source) &&
                sw_source_graph(input->source, NULL, &graph, NULL) == SW_OK && sw_onnx_kernels_run(graph);
    sw_graph_release(graph);
    return runs;
}

bool sw_input_has_name(const sw_open_input *input, sw_name_kind kind, const char *name) {
    if (kind == SW_NAME_KERNELS && strcmp(name, SW_KERNELS_BUILTIN) == 0 && is_made_for_builtin_kernels(input)) {
        return true;
    }
    return input->source != NULL && sw_source_has_name(input->source, kind, name);
}

sw_status sw_require_model(const sw_workload *workload, const char *field, sw_error *error) {
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        if (source != NULL && sw_source_model(source) != NULL) {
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
    sw_near_name suggestion = {.typed = name};
    char known[NAME_LIST_BYTES] = "";
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        uint32_t count = 0;
        const char *const *names = source != NULL ? sw_source_names(source, kind, &count) : NULL;
        for (uint32_t j = 0; j < count; j++) {
            sw_near_name_offer(&suggestion, names[j]);
            size_t length = strlen(known);
            (void)snprintf(known + length, sizeof known - length, "%s%s", length > 0 ? ", " : "", names[j]);
        }
    }
    static const char *const lacks[] = {[SW_NAME_DIM] = "no model has a free dimension",
                                        [SW_NAME_INPUT] = "no model has an input",
                                        [SW_NAME_OUTPUT] = "no model has an output",
                                        [SW_NAME_KERNELS] = "no file can be planned for the kernels"};
    bool cut = strlen(known) + 1 == sizeof known;
    return sw_fail(error, SW_INVALID_ARGUMENT, "%s \"%s\" (there are: %s%s)%s", lacks[kind], name,
                   known[0] != '\0' ? known : "none", cut ? "..." : "", sw_near_name_text(&suggestion));
}

sw_status sw_require_name(const sw_workload *workload, sw_name_kind kind, const char *field, const char *name,
                          sw_error *error) {
    if (name == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s: a name is NULL", SPELL(workload, field, NULL, NULL));
    }
    bool any_model = false;
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_open_input *input = &workload->inputs.items[i];
        if (sw_input_has_name(input, kind, name)) {
            return SW_OK;
        }
        any_model |= input->source != NULL && sw_source_takes_bindings(input->source);
    }
    if (kind == SW_NAME_KERNELS && !any_model) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "the graph was not made for the kernels \"%.64s\"; make it again from its model, with %s", name,
                       SPELL(workload, field, NULL, name));
    }
    SW_TRY(kind != SW_NAME_KERNELS ? sw_require_model(workload, field, error) : SW_OK);
    sw_status status = refuse_name(workload, kind, name, error);
    sw_error_prefix(error, "%s", SPELL(workload, field, NULL, NULL));
    return status;
}

static sw_status find_pair(const sw_workload *workload, const sw_state_pair *pair, sw_error *error) {
    SW_TRY(sw_name_pattern_check(pair->input, pair->output, error));
    char output[SW_MAX_NAME_BYTES + 1];
    bool fits = false;
    for (size_t i = 0; i < workload->inputs.count; i++) {
        const sw_source *source = workload->inputs.items[i].source;
        uint32_t count = 0;
        const char *const *names = source != NULL ? sw_source_names(source, SW_NAME_INPUT, &count) : NULL;
        for (uint32_t j = 0; j < count; j++) {
            if (sw_name_pattern_apply(pair->input, pair->output, names[j], output, sizeof output)) {
                fits = true;
                if (sw_source_has_name(source, SW_NAME_OUTPUT, output)) {
                    return SW_OK;
                }
            }
        }
    }
    return refuse_name(workload, fits ? SW_NAME_OUTPUT : SW_NAME_INPUT, fits ? output : pair->input, error);
}

sw_status sw_require_pair(const sw_workload *workload, const sw_state_pair *pair, sw_error *error) {
    SW_TRY(sw_require_model(workload, "state", error));
    sw_status status = find_pair(workload, pair, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "%s", SPELL(workload, "state", pair->input, pair->output));
    }
    return status;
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
