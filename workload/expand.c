/* From buckets and sweeps to the list of graphs to make. */
#include <string.h>

#include "base/checked.h"
#include "slotwise/limits.h"
#include "workload/workload.h"

typedef SW_VECTOR(sw_dim) dim_list;

typedef struct expansion {
    sw_workload *workload;
    const sw_workload_request *request;
    const sw_bindings *common;
    sw_error *error;
    SW_VECTOR(dim_list) bindings; /* before any input has chosen its own names */
} expansion;

static sw_status require_list(const expansion *state, const char *field, const void *items, uint32_t count) {
    if (count > 0 && items == NULL) {
        return sw_fail(state->error, SW_INVALID_ARGUMENT, "%s has a count without its array",
                       SPELL(state->workload, field, NULL, NULL));
    }
    return SW_OK;
}

/* Checks the name, and replaces it by a copy. */
static sw_status take_name(const expansion *state, sw_name_kind kind, const char *field, const char **name) {
    SW_TRY(sw_require_name(state->workload, kind, field, *name, state->error));
    *name = sw_pool_text(&state->workload->pool, *name, strlen(*name));
    return *name != NULL ? SW_OK : sw_fail_memory(state->error);
}

static sw_status take_shapes(const expansion *state, sw_bindings *bindings) {
    sw_pool *pool = &state->workload->pool;
    SW_TRY(require_list(state, "shapes", bindings->shapes, bindings->shape_count));
    sw_input_shape *shapes = sw_pool_copy(pool, bindings->shapes, bindings->shape_count * sizeof *shapes);
    bindings->shapes = shapes;
    for (uint32_t i = 0; shapes != NULL && i < bindings->shape_count; i++) {
        SW_TRY(take_name(state, SW_NAME_INPUT, "shapes", &shapes[i].name));
        SW_TRY(require_list(state, "shapes", shapes[i].dims, shapes[i].rank));
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(shapes[earlier].name, shapes[i].name) == 0) {
                return sw_fail(state->error, SW_INVALID_ARGUMENT, "%s: \"%s\" is given twice",
                               SPELL(state->workload, "shapes", NULL, NULL), shapes[i].name);
            }
        }
        shapes[i].dims = sw_pool_copy(pool, shapes[i].dims, shapes[i].rank * sizeof(uint64_t));
        if (shapes[i].dims == NULL) {
            return sw_fail_memory(state->error);
        }
    }
    return shapes != NULL ? SW_OK : sw_fail_memory(state->error);
}

static sw_status take_bounds(const expansion *state, sw_bindings *bindings) {
    SW_TRY(require_list(state, "bounds", bindings->bounds, bindings->bound_count));
    sw_dim *bounds = sw_pool_copy(&state->workload->pool, bindings->bounds, bindings->bound_count * sizeof *bounds);
    bindings->bounds = bounds;
    for (uint32_t i = 0; bounds != NULL && i < bindings->bound_count; i++) {
        SW_TRY(take_name(state, SW_NAME_NODE, "bounds", &bounds[i].name));
    }
    return bounds != NULL ? SW_OK : sw_fail_memory(state->error);
}

static sw_status take_samples(const expansion *state, sw_bindings *bindings) {
    const char *folder = bindings->inputs_directory;
    if (folder == NULL) {
        return SW_OK;
    }
    SW_TRY(sw_require_model(state->workload, "inputs_directory", state->error));
    bindings->inputs_directory = sw_pool_text(&state->workload->pool, folder, strlen(folder));
    return bindings->inputs_directory != NULL ? SW_OK : sw_fail_memory(state->error);
}

static sw_status take_state(const expansion *state, sw_bindings *bindings) {
    SW_TRY(sw_state_pairs_copy(&state->workload->pool, &bindings->state, bindings->state_count, state->error));
    for (uint32_t i = 0; i < bindings->state_count; i++) {
        SW_TRY(sw_require_pair(state->workload, &bindings->state[i], state->error));
    }
    return SW_OK;
}

/* The first `from_bucket` dimensions of the binding are its bucket's. */
static sw_status add_dim(const expansion *state, dim_list *binding, size_t from_bucket, const char *field, sw_dim dim) {
    sw_workload *workload = state->workload;
    SW_TRY(take_name(state, SW_NAME_DIM, field, &dim.name));
    for (size_t i = 0; i < binding->count; i++) {
        if (strcmp(binding->items[i].name, dim.name) != 0) {
            continue;
        }
        return i < from_bucket
                   ? sw_fail(state->error, SW_INVALID_ARGUMENT, "\"%s\" is given twice, in both %s and %s", dim.name,
                             SPELL(workload, "buckets", NULL, NULL), SPELL(workload, field, NULL, NULL))
                   : sw_fail(state->error, SW_INVALID_ARGUMENT, "\"%s\" is given twice; list its values as %s",
                             dim.name, SPELL(workload, "sweeps", dim.name, "1,4"));
    }
    return SW_PUSH(&workload->pool, binding, dim) ? SW_OK : sw_fail_memory(state->error);
}

/* The bucket's dimensions, the common ones, and then one for each sweep. */
static sw_status name_dims(const expansion *state, const sw_bucket *bucket, dim_list *binding) {
    SW_TRY(require_list(state, "buckets", bucket->dims, bucket->dim_count));
    for (uint32_t i = 0; i < bucket->dim_count; i++) {
        SW_TRY(add_dim(state, binding, 0, "buckets", bucket->dims[i]));
    }
    for (uint32_t i = 0; i < state->common->dim_count; i++) {
        SW_TRY(add_dim(state, binding, bucket->dim_count, "dims", state->common->dims[i]));
    }
    for (uint32_t i = 0; i < state->request->sweep_count; i++) {
        SW_TRY(add_dim(state, binding, bucket->dim_count, "sweeps", (sw_dim){state->request->sweeps[i].name}));
    }
    return SW_OK;
}

static sw_status count_combinations(const expansion *state, uint64_t *out_count) {
    const sw_workload_request *request = state->request;
    uint64_t bindings = SW_MAX(request->bucket_count, 1);
    for (uint32_t i = 0; i < request->sweep_count && bindings <= SW_MAX_BINDINGS; i++) {
        const sw_sweep *sweep = &request->sweeps[i];
        SW_TRY(require_list(state, "sweeps", sweep->values, sweep->value_count));
        if (sweep->value_count == 0) {
            return sw_fail(state->error, SW_INVALID_ARGUMENT, "%s has no value, which makes no graph",
                           SPELL(state->workload, "sweeps", sweep->name, NULL));
        }
        bindings *= sweep->value_count;
    }
    if (bindings > SW_MAX_BINDINGS) {
        return sw_fail(state->error, SW_LIMIT_EXCEEDED, "that makes more than %u graphs of one model", SW_MAX_BINDINGS);
    }
    *out_count = bindings / SW_MAX(request->bucket_count, 1);
    return SW_OK;
}

static sw_status add_bucket(expansion *state, const sw_bucket *bucket, uint64_t combinations) {
    sw_pool *pool = &state->workload->pool;
    dim_list named = {0};
    SW_TRY(name_dims(state, bucket, &named));
    for (uint64_t combination = 0; combination < combinations; combination++) {
        dim_list binding = {sw_pool_copy(pool, named.items, named.count * sizeof(sw_dim)), named.count};
        if (binding.items == NULL || !SW_PUSH(pool, &state->bindings, binding)) {
            return sw_fail_memory(state->error);
        }
        sw_dim *dim = binding.items + binding.count;
        uint64_t rest = combination;
        for (uint32_t i = state->request->sweep_count; i-- > 0;) {
            const sw_sweep *sweep = &state->request->sweeps[i];
            (--dim)->value = sweep->values[rest % sweep->value_count];
            rest /= sweep->value_count;
        }
    }
    return SW_OK;
}

static bool same_dims(const sw_member *one, const sw_member *other) {
    bool same = one->dim_count == other->dim_count;
    for (uint32_t i = 0; same && i < one->dim_count; i++) {
        same = false;
        for (uint32_t j = 0; !same && j < other->dim_count; j++) {
            same = one->dims[i].value == other->dims[j].value && strcmp(one->dims[i].name, other->dims[j].name) == 0;
        }
    }
    return same;
}

static bool add_members(const expansion *state, const sw_open_input *input) {
    sw_workload *workload = state->workload;
    size_t first = workload->members.count;
    for (size_t i = 0; i < state->bindings.count; i++) {
        const dim_list *all = &state->bindings.items[i];
        sw_dim *own = sw_pool_piece(&workload->pool, all->count, sizeof *own);
        if (own == NULL) {
            return false;
        }
        sw_member member = {input, own};
        for (size_t j = 0; j < all->count; j++) {
            if (sw_input_has_name(input, SW_NAME_DIM, all->items[j].name)) {
                own[member.dim_count++] = all->items[j];
            }
        }
        bool repeats = false;
        for (size_t j = first; member.dim_count < all->count && j < workload->members.count && !repeats; j++) {
            repeats = same_dims(&workload->members.items[j], &member);
        }
        if (!repeats && !SW_PUSH(&workload->pool, &workload->members, member)) {
            return false;
        }
    }
    return true;
}

sw_status sw_expand_bindings(sw_workload *workload, const sw_workload_request *request, const sw_bindings *common,
                             sw_error *error) {
    expansion state = {workload, request, common, error};
    workload->bindings = *common;
    workload->bindings.struct_size = sizeof workload->bindings;
    SW_TRY(require_list(&state, "dims", common->dims, common->dim_count));
    SW_TRY(require_list(&state, "buckets", request->buckets, request->bucket_count));
    SW_TRY(require_list(&state, "sweeps", request->sweeps, request->sweep_count));
    uint64_t combinations = 0;
    SW_TRY(count_combinations(&state, &combinations));
    for (uint32_t i = 0; i < SW_MAX(request->bucket_count, 1); i++) {
        SW_TRY(add_bucket(&state, request->bucket_count > 0 ? &request->buckets[i] : &(sw_bucket){0}, combinations));
    }
    SW_TRY(take_shapes(&state, &workload->bindings));
    SW_TRY(take_bounds(&state, &workload->bindings));
    SW_TRY(take_samples(&state, &workload->bindings));
    SW_TRY(take_state(&state, &workload->bindings));
    SW_TRY(common->kernels != NULL ? take_name(&state, SW_NAME_KERNELS, "kernels", &workload->bindings.kernels)
                                   : SW_OK);
    for (size_t i = 0; i < workload->inputs.count; i++) {
        if (!add_members(&state, &workload->inputs.items[i])) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}
