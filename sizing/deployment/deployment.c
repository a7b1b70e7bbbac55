/* The slot of several plans, and the total. */
#include "sizing/deployment/deployment.h"

#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"

static const sw_graph_properties *properties_of(const sw_plan *plan) {
    return &sw_graph_get_info(sw_plan_graph(plan))->properties;
}

static bool has_dim(const sw_dim *dims, uint32_t count, sw_dim dim) {
    for (uint32_t i = 0; i < count; i++) {
        if (dims[i].value == dim.value && strcmp(dims[i].name, dim.name) == 0) {
            return true;
        }
    }
    return false;
}

typedef struct dim_list {
    sw_dim *items;
    uint32_t count;
} dim_list;

/* The dimensions that do not tell several graphs apart. False when memory runs out. */
static bool list_common_dims(sw_pool *pool, sw_plan *const *plans, uint32_t count, dim_list *out_common) {
    *out_common = (dim_list){0};
    enum { MOST_COMPARED = 64 }; /* each is looked for among all of every graph's */
    if (count < 2 || properties_of(plans[0])->dim_count > MOST_COMPARED) {
        return true;
    }
    const sw_graph_properties *first = properties_of(plans[0]);
    if (!SW_NEW(pool, out_common->items, first->dim_count)) {
        return false;
    }
    for (uint32_t d = 0; d < first->dim_count; d++) {
        uint32_t i = 1;
        while (i < count &&
               has_dim(properties_of(plans[i])->dims, properties_of(plans[i])->dim_count, first->dims[d])) {
            i++;
        }
        if (i == count) {
            out_common->items[out_common->count++] = first->dims[d];
        }
    }
    return true;
}

/* NULL when memory runs out. */
static const char *make_label(sw_pool *pool, const sw_plan *plan, const char *file, dim_list common) {
    const sw_graph_properties *properties = properties_of(plan);
    const char *name = properties->name[0] != '\0' ? properties->name : file != NULL ? file : "graph";
    sw_spelling dims = {""};
    for (uint32_t i = 0; i < properties->dim_count; i++) {
        if (!has_dim(common.items, common.count, properties->dims[i])) {
            sw_spelling_add(&dims, properties->dims[i].name, properties->dims[i].value);
        }
    }
    return sw_pool_format(pool, "%s%s", name, dims.text);
}

static bool list_plans(sw_deployment *deployment, sw_plan *const *plans, uint32_t count,
                       const sw_deployment_options *options) {
    sw_pool *pool = &deployment->pool;
    dim_list common;
    if (!SW_NEW(pool, deployment->plans, count) || !list_common_dims(pool, plans, count, &common)) {
        return false;
    }
    deployment->info.plans = deployment->plans;
    for (uint32_t i = 0; i < count; i++) {
        const char *file = options->files != NULL ? options->files[i] : NULL;
        const char *note = options->notes != NULL ? options->notes[i] : NULL;
        sw_deployed_plan deployed = {plans[i], make_label(pool, plans[i], file, common),
                                     file != NULL ? sw_pool_text(pool, file, strlen(file)) : NULL,
                                     .note = note != NULL ? sw_pool_text(pool, note, strlen(note)) : NULL};
        if (deployed.label == NULL || (file != NULL && deployed.file == NULL) ||
            (note != NULL && deployed.note == NULL)) {
            return false;
        }
        sw_plan_retain(plans[i]);
        deployment->plans[deployment->info.plan_count++] = deployed;
    }
    return true;
}

/* The layout knows the graphs only by their index. */
static void name_misfit(const sw_deployed_plan *plans, const sw_sizes *sizes, sw_error *error) {
    sw_layout layout;
    size_t later = 0;
    while (sw_layout_aggregate(sizes, later + 1, &layout, NULL) != SW_INCOMPATIBLE) {
        later++;
    }
    size_t earlier = 0;
    while (earlier < later &&
           sw_layout_aggregate((sw_sizes[]){sizes[earlier], sizes[later]}, 2, &layout, NULL) == SW_OK) {
        earlier++;
    }
    const sw_deployed_plan *one = &plans[earlier];
    const sw_deployed_plan *other = &plans[later];
    if (one->file != NULL && other->file != NULL) {
        sw_error_prefix(error, "\"%s\" (%s) cannot share a slot with \"%s\" (%s)", other->label, other->file,
                        one->label, one->file);
    } else {
        sw_error_prefix(error, "\"%s\" cannot share a slot with \"%s\"", other->label, one->label);
    }
}

static sw_status lay_out_slot(sw_deployment_info *info, sw_pool *scratch, sw_error *error) {
    sw_sizes *sizes;
    if (!SW_NEW(scratch, sizes, info->plan_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < info->plan_count; i++) {
        SW_TRY(sw_plan_sizes(info->plans[i].plan, &sizes[i]));
    }
    sw_status status = sw_layout_aggregate(sizes, info->plan_count, &info->layout, error);
    if (status == SW_INCOMPATIBLE) {
        name_misfit(info->plans, sizes, error);
    }
    return status;
}

static sw_status add_up(sw_deployment_info *info, uint64_t reserve_bytes, sw_error *error) {
    sw_total *total = &info->total;
    *total = (sw_total){.slot_bytes = info->layout.total_bytes, .reserve_bytes = reserve_bytes};
    uint64_t *const parts[SW_BUFFER_PARAMETER + 1] = {[SW_BUFFER_INPUT] = &total->input_bytes,
                                                      [SW_BUFFER_OUTPUT] = &total->output_bytes,
                                                      [SW_BUFFER_WEIGHT] = &total->weight_bytes,
                                                      [SW_BUFFER_STATE] = &total->state_bytes,
                                                      [SW_BUFFER_FOLDED] = &total->folded_bytes};
    bool fits = sw_checked_add(total->slot_bytes, reserve_bytes, &total->bytes);
    for (uint32_t i = 0; fits && i < info->allocation_count; i++) {
        fits = sw_checked_add(total->bytes, info->allocations[i].bytes, &total->bytes);
        *parts[info->allocations[i].kind] += info->allocations[i].bytes;
    }
    /* To admission, the largest number means "unknown". */
    if (!fits || total->bytes == UINT64_MAX) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the total memory overflows 64 bits");
    }
    return SW_OK;
}

static sw_status fill(sw_deployment *deployment, uint64_t reserve_bytes, sw_pool *scratch, sw_error *error) {
    SW_TRY(lay_out_slot(&deployment->info, scratch, error));
    if (!sw_list_allocations(deployment, scratch) || !sw_list_workspaces(deployment, scratch)) {
        return sw_fail_memory(error);
    }
    return add_up(&deployment->info, reserve_bytes, error);
}

sw_status sw_deployment_create(sw_plan *const *plans, size_t count, const sw_deployment_options *options,
                               sw_deployment **out_deployment, sw_error *error) {
    sw_deployment_options known;
    SW_TRY(SW_READ_STRUCT(sw_deployment_options, options, &known, error));
    if (plans == NULL || count == 0 || count >= SW_NONE || out_deployment == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a deployment needs at least one plan, and a place for the result");
    }
    for (size_t i = 0; i < count; i++) {
        if (plans[i] == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "plan %zu is NULL", i);
        }
    }
    sw_pool pool = sw_pool_make(known.allocator);
    sw_pool scratch = pool;
    sw_deployment *deployment;
    if (!SW_NEW(&pool, deployment, 1)) {
        return sw_fail_memory(error);
    }
    deployment->pool = pool;
    sw_status status = list_plans(deployment, plans, (uint32_t)count, &known)
                           ? fill(deployment, known.reserve_bytes, &scratch, error)
                           : sw_fail_memory(error);
    sw_pool_release(&scratch);
    if (status != SW_OK) {
        sw_deployment_release(deployment);
        return status;
    }
    *out_deployment = deployment;
    return SW_OK;
}

void sw_deployment_release(sw_deployment *deployment) {
    if (deployment != NULL) {
        for (uint32_t i = 0; i < deployment->info.plan_count; i++) {
            sw_plan_release(deployment->plans[i].plan);
        }
        sw_pool_release(&deployment->pool);
    }
}

const sw_deployment_info *sw_deployment_get_info(const sw_deployment *deployment) {
    return &deployment->info;
}

const char *sw_total_part(const sw_total *total, uint32_t index, uint64_t *out_bytes) {
    const struct {
        const char *name;
        uint64_t bytes;
    } parts[] = {{"slot", total->slot_bytes},      {"weight", total->weight_bytes}, {"folded", total->folded_bytes},
                 {"state", total->state_bytes},    {"input", total->input_bytes},   {"output", total->output_bytes},
                 {"reserve", total->reserve_bytes}};
    if (index >= SW_COUNT_OF(parts)) {
        return NULL;
    }
    *out_bytes = parts[index].bytes;
    return parts[index].name;
}
