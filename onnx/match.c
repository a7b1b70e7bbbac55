/* Finds the tensors that several models store alike, and reads no more of them than it takes to tell. */
#include "base/error.h"
#include "onnx/identity.h"

typedef struct candidate {
    onnx_stored *stored;
    const sw_onnx_model *model;
    uint32_t place;
} candidate;

/* Where one or more candidates lie. */
typedef struct place {
    uint32_t first;  /* candidate */
    uint32_t latest; /* model */
    uint64_t users;  /* a hash of the models that have it */
    uint64_t key;    /* equal for places that may hold the same bytes; 0 once it is known that no model gains by it */
    uint32_t leader; /* the first place with that key */
    bool contested;  /* of a leader: not all of those places have the same users */
} place;

typedef struct matcher {
    sw_pool pool;
    const sw_onnx_model *model; /* being listed */
    uint32_t model_index;
    SW_VECTOR(candidate) candidates;
    SW_VECTOR(place) places;
    sw_table place_indices;
} matcher;

static bool add_candidate(matcher *match, const onnx_stored *stored) {
    uint32_t next = (uint32_t)match->places.count;
    uint32_t index =
        sw_table_add_number(&match->pool, &match->place_indices, sw_onnx_place_of(stored, match->model), next);
    place fresh = {(uint32_t)match->candidates.count, SW_NONE, .key = stored->tensor.bytes};
    if ((index == next && !SW_PUSH(&match->pool, &match->places, fresh)) || index >= match->places.count) {
        return false;
    }
    place *where = &match->places.items[index];
    if (where->latest != match->model_index) {
        where->latest = match->model_index;
        where->users = ONNX_HASH(where->users, match->model_index);
    }
    return SW_PUSH(&match->pool, &match->candidates, (candidate){(onnx_stored *)stored, match->model, index});
}

static bool add_graph(matcher *match, const onnx_graph *graph) {
    bool added = true;
    for (uint32_t i = 0; added && i < graph->initializer_count; i++) {
        added = add_candidate(match, &graph->initializers[i]);
    }
    for (uint32_t n = 0; n < graph->node_count; n++) {
        for (uint32_t i = 0; added && i < graph->nodes[n].attributes.count; i++) {
            const onnx_attribute *attribute = &graph->nodes[n].attributes.items[i];
            added = (attribute->stored == NULL || add_candidate(match, attribute->stored)) &&
                    (attribute->graph == NULL || add_graph(match, attribute->graph));
        }
    }
    return added;
}

/* Within a graph each buffer has its own memory, so places that all belong to the same models have nothing to share. */
static bool drop_settled(matcher *match) {
    sw_table indices = {0};
    for (uint32_t i = 0; i < match->places.count; i++) {
        place *where = &match->places.items[i];
        where->leader = sw_table_add_number(&match->pool, &indices, where->key, i);
        if (where->leader == SW_NONE) {
            return false;
        }
        place *leader = &match->places.items[where->leader];
        where->contested = false;
        leader->contested |= leader->users != where->users;
    }
    for (size_t i = 0; i < match->places.count; i++) {
        place *where = &match->places.items[i];
        where->key = match->places.items[where->leader].contested ? where->key : 0;
    }
    return true;
}

static sw_status match_models(matcher *match, sw_onnx_model *const *models, size_t count, sw_error *error) {
    bool listed = true;
    for (; listed && match->model_index < count; match->model_index++) {
        match->model = models[match->model_index];
        listed = add_graph(match, &match->model->main.body);
        for (uint32_t i = 0; listed && i < match->model->function_count; i++) {
            listed = add_graph(match, &match->model->functions[i].body);
        }
    }
    SW_TRY(listed && drop_settled(match) ? SW_OK : sw_fail_memory(error));
    static const uint64_t bytes_read[] = {4 << 10, UINT64_MAX};
    for (size_t round = 0; round < SW_COUNT_OF(bytes_read); round++) {
        for (size_t i = 0; i < match->places.count; i++) {
            place *where = &match->places.items[i];
            const candidate *first = &match->candidates.items[where->first];
            sw_status status = where->key != 0 ? sw_onnx_hash_stored(first->stored, first->model, bytes_read[round],
                                                                     &where->key, error)
                                               : SW_OK;
            SW_TRY(sw_onnx_name_file(first->model->path, status, error));
        }
        SW_TRY(drop_settled(match) ? SW_OK : sw_fail_memory(error));
    }
    for (size_t i = 0; i < match->candidates.count; i++) {
        const candidate *each = &match->candidates.items[i];
        uint64_t identity = match->places.items[each->place].key;
        if (identity != 0) {
            each->stored->content = identity;
            each->stored->matched = true;
        }
    }
    return SW_OK;
}

sw_status sw_onnx_match_weights(sw_onnx_model *const *models, size_t count, sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (models == NULL || models[i] == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "model %zu is NULL", i);
        }
    }
    if (count < 2) {
        return SW_OK;
    }
    matcher match = {sw_pool_make(&models[0]->pool.allocator)};
    sw_status status = match_models(&match, models, count, error);
    sw_pool_release(&match.pool);
    return status;
}
