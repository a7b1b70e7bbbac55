#include "workload/fit/family.h"

#include "workload/fit/formula.h"

/* One graph's dimensions: those that are fixed, and then one for each formula. An empty formula is the value itself. */
typedef struct sw_member_rules {
    SW_VECTOR(sw_dim) dims;
    SW_VECTOR(sw_formula) formulas;
} sw_member_rules;

static bool has_dim(const sw_member_rules *rules, const char *name) {
    return sw_find_dim(rules->dims.items, rules->dims.count, name) != SW_NONE;
}

/* Gives the dimension to each graph that has it and does not fix it. A varied one has no formula. */
static sw_status add_rule(sw_pool *pool, const sw_family *family, sw_tie tie, sw_error *error) {
    bool used = false;
    for (size_t i = 0; i < family->count; i++) {
        sw_member_rules *rules = &family->rules[i];
        sw_formula formula = {0};
        if (has_dim(rules, tie.name) || !sw_input_has_name(family->members[i].input, SW_NAME_DIM, tie.name)) {
            continue;
        }
        if (tie.formula != NULL) {
            SW_TRY(sw_formula_read(pool, tie.formula, rules->dims.items, rules->dims.count, &formula, error));
        }
        if (!SW_PUSH(pool, &rules->dims, (sw_dim){.name = tie.name}) || !SW_PUSH(pool, &rules->formulas, formula)) {
            return sw_fail_memory(error);
        }
        used = true;
    }
    return used ? SW_OK
                : sw_fail(error, SW_INVALID_ARGUMENT, "another binding already gives \"%s\" its value", tie.name);
}

static sw_status add_rules(sw_pool *pool, const sw_workload *workload, const sw_fit_request *request,
                           const sw_family *family, sw_error *error) {
    for (uint64_t i = 0; i < (uint64_t)request->vary_count + request->tie_count; i++) {
        bool varied = i < request->vary_count;
        const char *field = varied ? "vary" : "ties";
        sw_tie tie = varied ? (sw_tie){request->vary[i]} : request->ties[i - request->vary_count];
        SW_TRY(sw_require_name(workload, SW_NAME_DIM, field, tie.name, error));
        sw_status status = !varied && tie.formula == NULL ? sw_fail(error, SW_INVALID_ARGUMENT, "its formula is NULL")
                                                          : add_rule(pool, family, tie, error);
        if (status != SW_OK) {
            sw_error_prefix(error, "%s", SPELL(workload, field, varied ? NULL : tie.name, tie.formula));
            return status;
        }
    }
    return SW_OK;
}

/* Otherwise every value would fail alike, and the message would not mention ties. */
static sw_status require_all_bound(const sw_workload *workload, const sw_open_input *input,
                                   const sw_member_rules *rules, sw_error *error) {
    if (input->source == NULL || workload->bindings.shape_count > 0 || workload->bindings.inputs_directory != NULL) {
        return SW_OK;
    }
    uint32_t count;
    const char *const *names = sw_source_names(input->source, SW_NAME_DIM, &count);
    for (uint32_t i = 0; i < count; i++) {
        if (!has_dim(rules, names[i]) && !sw_source_has_name(input->source, SW_NAME_DERIVED_DIM, names[i])) {
            sw_error_set(error, SW_INVALID_ARGUMENT,
                         "dimension \"%s\" is free; fix it with %s, add it to %s, or have it follow others with %s",
                         names[i], SPELL(workload, "dims", names[i], "N"), SPELL(workload, "vary", NULL, NULL),
                         SPELL(workload, "ties", names[i], "FORMULA"));
            return sw_blame_member(&(sw_member){input}, SW_INVALID_ARGUMENT, error);
        }
    }
    return SW_OK;
}

sw_status sw_family_make(sw_pool *pool, const sw_workload *workload, const sw_fit_request *request,
                         sw_family *out_family, sw_error *error) {
    sw_family family = {.count = workload->members.count};
    family.members = sw_pool_copy(pool, workload->members.items, family.count * sizeof *family.members);
    if (family.members == NULL || !SW_NEW(pool, family.rules, family.count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < family.count; i++) {
        for (uint32_t j = 0; j < family.members[i].dim_count; j++) {
            if (!SW_PUSH(pool, &family.rules[i].dims, family.members[i].dims[j])) {
                return sw_fail_memory(error);
            }
        }
    }
    SW_TRY(add_rules(pool, workload, request, &family, error));
    for (size_t i = 0; i < family.count; i++) {
        SW_TRY(require_all_bound(workload, family.members[i].input, &family.rules[i], error));
        family.members[i].dims = family.rules[i].dims.items;
        family.members[i].dim_count = (uint32_t)family.rules[i].dims.count;
    }
    *out_family = family;
    return SW_OK;
}

sw_status sw_family_bind(const sw_family *family, uint64_t value, sw_error *error) {
    for (size_t i = 0; i < family->count; i++) {
        const sw_member_rules *rules = &family->rules[i];
        for (size_t j = 0; j < rules->formulas.count; j++) {
            sw_dim *dim = &rules->dims.items[rules->dims.count - rules->formulas.count + j];
            dim->value = value;
            if (rules->formulas.items[j].count > 0) {
                SW_TRY(sw_formula_evaluate(&rules->formulas.items[j], rules->dims.items, dim, error));
            }
        }
    }
    return SW_OK;
}
