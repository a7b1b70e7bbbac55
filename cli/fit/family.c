#include "cli/fit/family.h"

#include <string.h>

#include "base/checked.h"
#include "cli/values.h"

/* One number or dimension of a formula, with the operator before it. */
typedef struct factor {
    char sign; /* '+', '-', '*' or '/' */
    size_t dim;
    uint64_t number; /* if `dim` is NO_DIM */
} factor;

#define NO_DIM SIZE_MAX

typedef SW_VECTOR(factor) formula;

/* One graph's dimensions: those that are fixed, and then one for each formula. An empty formula is the value itself. */
typedef struct fit_member {
    SW_VECTOR(sw_dim) dims;
    SW_VECTOR(formula) formulas;
} fit_member;

static size_t find_dim(const fit_member *member, const char *name) {
    for (size_t i = 0; i < member->dims.count; i++) {
        if (strcmp(member->dims.items[i].name, name) == 0) {
            return i;
        }
    }
    return NO_DIM;
}

static char *trimmed_copy(sw_pool *pool, const char *text, size_t length) {
    size_t blanks = strspn(text, " ");
    blanks = SW_MIN(blanks, length);
    while (length > blanks && text[length - 1] == ' ') {
        length--;
    }
    return sw_pool_text(pool, text + blanks, length - blanks);
}

static sw_status read_formula(sw_pool *pool, const fit_member *member, const char *text, formula *out_formula,
                              sw_error *error) {
    for (char sign = '+'; sign != '\0';) {
        size_t length = strcspn(text, "+-*/");
        const char *word = trimmed_copy(pool, text, length);
        if (word == NULL) {
            return sw_fail_memory(error);
        }
        factor next = {.sign = sign, .dim = find_dim(member, word)};
        if (next.dim == NO_DIM && cli_read_count(word, &next.number, NULL) != SW_OK) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "\"%s\" is neither a whole number nor a dimension that is bound, varied or tied before",
                           word);
        }
        if (!SW_PUSH(pool, out_formula, next)) {
            return sw_fail_memory(error);
        }
        sign = text[length];
        text += length + (sign != '\0');
    }
    return SW_OK;
}

/* Gives the dimension to each graph that does not fix it. `text` is NULL for a varied one. */
static sw_status add_dim(sw_pool *pool, fit_family *family, const char *name, const char *text, sw_error *error) {
    if (name == NULL) {
        return sw_fail_memory(error);
    }
    SW_TRY(cli_require_dim(family->inputs.items[0].source, name, error));
    bool used = false;
    for (size_t i = 0; i < family->inputs.count; i++) {
        fit_member *member = &family->members[i];
        formula rule = {0};
        if (find_dim(member, name) != NO_DIM) {
            continue;
        }
        SW_TRY(text != NULL ? read_formula(pool, member, text, &rule, error) : SW_OK);
        if (!SW_PUSH(pool, &member->dims, (sw_dim){.name = name}) || !SW_PUSH(pool, &member->formulas, rule)) {
            return sw_fail_memory(error);
        }
        used = true;
    }
    return used ? SW_OK : sw_fail(error, SW_INVALID_ARGUMENT, "another option already gives \"%s\" its value", name);
}

static sw_status apply_vary(sw_pool *pool, fit_family *family, const char *text, sw_error *error) {
    for (bool more = true; more;) {
        size_t length = strcspn(text, ",");
        SW_TRY(add_dim(pool, family, trimmed_copy(pool, text, length), NULL, error));
        more = text[length] != '\0';
        text += length + more;
    }
    return SW_OK;
}

static sw_status apply_tie(sw_pool *pool, fit_family *family, const char *text, sw_error *error) {
    const char *equals = strrchr(text, '=');
    if (equals == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "expected NAME=FORMULA, such as total=past+seq");
    }
    return add_dim(pool, family, trimmed_copy(pool, text, (size_t)(equals - text)), equals + 1, error);
}

/* Otherwise every value would fail alike, and the message would not mention --tie. */
static sw_status require_all_bound(const cli_input *input, const fit_member *member, sw_error *error) {
    uint32_t count = 0;
    const char *const *names = sw_onnx_dim_names(sw_source_model(input->source), &count);
    bool has_other_ways = input->bindings.shape_count > 0 || input->bindings.inputs_directory != NULL;
    for (uint32_t i = 0; i < count && !has_other_ways; i++) {
        if (find_dim(member, names[i]) == NO_DIM) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "%s: dimension \"%s\" is free; fix it with --dim %s=N, add it to --vary, or have it follow "
                           "others with --tie %s=FORMULA",
                           input->path, names[i], names[i], names[i]);
        }
    }
    return SW_OK;
}

static sw_status apply_options(cli_call *call, fit_family *family, sw_error *error) {
    static const struct {
        const char *name;
        sw_status (*apply)(sw_pool *pool, fit_family *family, const char *text, sw_error *error);
    } options[] = {{"vary", apply_vary}, {"tie", apply_tie}};
    for (size_t i = 0; i < SW_COUNT_OF(options); i++) {
        for (const cli_value *value = NULL; (value = cli_next_value(call, options[i].name, value)) != NULL;) {
            sw_status status = options[i].apply(&call->pool, family, value->text, error);
            if (status != SW_OK) {
                sw_error_prefix(error, "--%s %s", options[i].name, value->text);
                return status;
            }
            if (!value->option->repeats) {
                break;
            }
        }
    }
    return SW_OK;
}

sw_status fit_family_open(cli_call *call, fit_family *out_family, sw_error *error) {
    fit_family family;
    SW_TRY(cli_open_inputs(call, call->operands.items, 1, &family.inputs, error));
    if (sw_source_model(family.inputs.items[0].source) == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "%s: only an ONNX model has dimensions to vary; \"slotwise admit\" tells whether a graph fits",
                       call->operands.items[0]);
    }
    if (!SW_NEW(&call->pool, family.members, family.inputs.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < family.inputs.count; i++) {
        const sw_bindings *fixed = &family.inputs.items[i].bindings;
        for (uint32_t j = 0; j < fixed->dim_count; j++) {
            if (!SW_PUSH(&call->pool, &family.members[i].dims, fixed->dims[j])) {
                return sw_fail_memory(error);
            }
        }
    }
    SW_TRY(apply_options(call, &family, error));
    for (size_t i = 0; i < family.inputs.count; i++) {
        SW_TRY(require_all_bound(&family.inputs.items[i], &family.members[i], error));
        family.inputs.items[i].bindings.dims = family.members[i].dims.items;
        family.inputs.items[i].bindings.dim_count = (uint32_t)family.members[i].dims.count;
    }
    *out_family = family;
    return SW_OK;
}

static sw_status evaluate(const formula *rule, const sw_dim *dims, sw_dim *result, sw_error *error) {
    uint64_t sums[2] = {0, 0}; /* of the terms added, and of those subtracted */
    bool fits = true;
    for (size_t i = 0; i < rule->count;) {
        uint64_t *sum = &sums[rule->items[i].sign == '-'];
        uint64_t term = 1;
        do {
            const factor *next = &rule->items[i++];
            uint64_t number = next->dim != NO_DIM ? dims[next->dim].value : next->number;
            if (next->sign != '/') {
                fits &= sw_checked_mul(term, number, &term);
            } else if (number != 0) {
                term /= number;
            } else {
                return sw_fail(error, SW_INVALID_ARGUMENT, "the formula of \"%s\" divides by 0", result->name);
            }
        } while (i < rule->count && strchr("*/", rule->items[i].sign) != NULL);
        fits &= sw_checked_add(*sum, term, sum);
    }
    if (!fits) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the formula of \"%s\" overflows 64 bits", result->name);
    }
    if (sums[0] < sums[1]) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the formula of \"%s\" is negative", result->name);
    }
    result->value = sums[0] - sums[1];
    return SW_OK;
}

sw_status fit_family_bind(fit_family *family, uint64_t value, sw_error *error) {
    for (size_t i = 0; i < family->inputs.count; i++) {
        fit_member *member = &family->members[i];
        sw_dim *dim = member->dims.items + (member->dims.count - member->formulas.count);
        for (size_t j = 0; j < member->formulas.count; j++, dim++) {
            dim->value = value;
            if (member->formulas.items[j].count > 0) {
                SW_TRY(evaluate(&member->formulas.items[j], member->dims.items, dim, error));
            }
        }
    }
    return SW_OK;
}
