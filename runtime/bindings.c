#include "runtime/bindings.h"

#include "base/checked.h"
#include "graph/constant.h"

static void update_range(sw_binding_table *table, uint32_t index) {
    const sw_binding *binding = &table->all.items[index];
    uint64_t used = binding->uses == NULL ? binding->bytes : 0;
    uint64_t written = 0;
    for (const sw_use *use = binding->uses; use != NULL; use = use->next) {
        used = SW_MAX(used, use->buffer->bytes);
        written = SW_MAX(written, use->written ? use->buffer->bytes : 0);
    }
    sw_ranges_resize(&table->ranges, index, used, written);
    table->version++;
}

/* Makes room, so that appending cannot fail. Answers a copy of the name, or NULL when memory runs out. */
static const char *reserve_binding(sw_pool *pool, sw_binding_table *table, const char *name) {
    size_t count = table->all.count + 1;
    bool reserved = SW_RESERVE(pool, &table->all, count) && SW_RESERVE(pool, &table->ranges.nodes, count);
    return reserved ? sw_pool_text(pool, name, strlen(name)) : NULL;
}

static void append_binding(sw_binding_table *table, sw_binding binding) {
    table->all.items[table->all.count++] = binding;
    sw_ranges_add(&table->ranges, (uintptr_t)binding.address);
    update_range(table, (uint32_t)table->all.count - 1);
}

sw_status sw_binding_table_add(sw_pool *pool, sw_binding_table *table, const sw_buffer *buffer, void *address,
                               uint64_t bytes, sw_error *error) {
    const char *name = buffer->name;
    uint32_t index = sw_table_find_name(&table->names, name);
    if (index != SW_NONE) {
        const sw_binding *bound = &table->all.items[index];
        bool same = bound->address == address && bound->bytes == bytes;
        return same ? SW_OK : sw_fail(error, SW_INVALID_STATE, "buffer \"%s\" is already bound to another block", name);
    }
    const char *key = reserve_binding(pool, table, name);
    if (key == NULL || sw_table_add_name(pool, &table->names, key, (uint32_t)table->all.count) == SW_NONE) {
        return sw_fail_memory(error);
    }
    append_binding(table, (sw_binding){key, address, bytes, buffer->kind == SW_BUFFER_STATE});
    return SW_OK;
}

sw_status sw_binding_table_add_constant(sw_pool *pool, sw_binding_table *table, const sw_buffer *constant,
                                        void *address, uint64_t bytes, sw_error *error) {
    uint32_t next = (uint32_t)table->all.count;
    const char *name = reserve_binding(pool, table, constant->name);
    uint32_t index = name != NULL
                         ? sw_table_add_number(pool, &table->named_constants, sw_named_constant_key(constant), next)
                         : SW_NONE;
    if (index == next) {
        append_binding(table, (sw_binding){name, address, bytes});
    }
    /* If only this fails, the constant is bound under its own name, and calling again does the rest. */
    bool added =
        index != SW_NONE && sw_table_add_number(pool, &table->constants, sw_constant_key(constant), index) != SW_NONE;
    return added ? SW_OK : sw_fail_memory(error);
}

uint32_t sw_binding_table_find(const sw_binding_table *table, const sw_buffer *buffer) {
    uint32_t by_name = sw_table_find_name(&table->names, buffer->name);
    bool is_updated = by_name != SW_NONE && table->all.items[by_name].holds_state && buffer->kind == SW_BUFFER_WEIGHT;
    uint64_t key = sw_constant_key(buffer);
    if (key == 0 || is_updated) {
        return by_name;
    }
    uint32_t index = sw_table_find_number(&table->named_constants, sw_named_constant_key(buffer));
    index = index != SW_NONE ? index : sw_table_find_number(&table->constants, key);
    return index != SW_NONE ? index : by_name;
}

static bool is_constant(const sw_use *use) {
    return use->buffer->kind == SW_BUFFER_WEIGHT || use->buffer->kind == SW_BUFFER_FOLDED;
}

/* State is written for other graphs to read, and so is a weight that its own graph updates. */
static bool overwrites(const sw_use *use) {
    return use->written && (use->buffer->kind == SW_BUFFER_OUTPUT || use->buffer->kind == SW_BUFFER_INPUT);
}

static const char *role_of(const sw_use *use) {
    if (is_constant(use)) {
        return use->buffer->kind == SW_BUFFER_WEIGHT ? "a weight" : "a folded constant";
    }
    return use->buffer->kind == SW_BUFFER_OUTPUT ? "an output" : "an input that is written";
}

/* The rule for two graphs that give one name to the same bytes. */
static sw_status check_same_name(const sw_use *use, const sw_use *other, sw_error *error) {
    if ((is_constant(use) && overwrites(other)) || (overwrites(use) && is_constant(other))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "bound buffer \"%s\" is %s here, but %s in graph \"%s\"; rename one",
                       use->buffer->name, role_of(use), role_of(other), other->graph_name);
    }
    return SW_OK;
}

/* The rule for two names. Graphs run one at a time, so what one writes may be another's input. */
static bool may_overlap(const sw_use *use, const sw_use *other) {
    if (use->written == other->written) {
        return !use->written;
    }
    const sw_use *read = use->written ? other : use;
    return use->generation != other->generation && read->buffer->kind == SW_BUFFER_INPUT;
}

sw_status sw_refuse_overlap(const sw_use *use, const sw_use *other, sw_error *error) {
    const char *written = (use->written ? use : other)->buffer->name;
    if (use->generation == other->generation) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "buffers \"%s\" and \"%s\" overlap, and \"%s\" is written",
                       use->buffer->name, other->buffer->name, written);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT,
                   "buffer \"%s\" overlaps bound buffer \"%s\" of graph \"%s\", and \"%s\" is written",
                   use->buffer->name, other->buffer->name, other->graph_name, written);
}

typedef struct search {
    const sw_binding_table *table;
    const sw_use *use;
    sw_range range;
    sw_error *error;
} search;

static sw_status check_overlapping(void *context, uint32_t index) {
    const search *self = context;
    const sw_use *use = self->use;
    const sw_binding *binding = &self->table->all.items[index];
    bool same_name = strcmp(binding->name, use->buffer->name) == 0;
    /* Two bindings are compared once a graph uses each. A launch leaves no such trace, so it must keep clear now. */
    if (binding->uses == NULL && use->binding == SW_NONE && !same_name) {
        return sw_fail(self->error, SW_INVALID_ARGUMENT,
                       "buffer \"%s\" is written, and overlaps bound buffer \"%s\", which no registered graph uses",
                       use->buffer->name, binding->name);
    }
    for (const sw_use *other = binding->uses; other != NULL; other = other->next) {
        if (other->buffer->bytes == 0 || (uintptr_t)binding->address + other->buffer->bytes <= self->range.start) {
            continue;
        }
        if (same_name) {
            SW_TRY(check_same_name(use, other, self->error));
        } else if (!may_overlap(use, other)) {
            return sw_refuse_overlap(use, other, self->error);
        }
    }
    return SW_OK;
}

sw_status sw_binding_table_check(const sw_binding_table *table, const sw_use *use, uint64_t address,
                                 sw_range *out_clear, sw_error *error) {
    sw_range range = {address, address + use->buffer->bytes};
    sw_range_part part = use->written ? SW_RANGE_USED : SW_RANGE_WRITTEN;
    if (sw_ranges_find_gap(&table->ranges, part, range, out_clear)) {
        return SW_OK;
    }
    *out_clear = range;
    return sw_ranges_visit(&table->ranges, part, range, check_overlapping, &(search){table, use, range, error});
}

/* One block cannot hold both. */
static sw_status check_same_constant(const sw_use *use, const sw_use *other, sw_error *error) {
    const sw_buffer *mine = use->buffer;
    const sw_buffer *theirs = other->buffer;
    bool comparable =
        (mine->identity != 0) == (theirs->identity != 0) && sw_constant_key(mine) != 0 && sw_constant_key(theirs) != 0;
    if (comparable && sw_constant_key(mine) != sw_constant_key(theirs)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "bound buffer \"%s\" is another constant here than in the registered graph \"%s\", or is not "
                       "known to be the same; "
                       "bind each with sw_slot_bind_buffer",
                       mine->name, other->graph_name);
    }
    return SW_OK;
}

static sw_status attach(sw_binding_table *table, sw_use *use, sw_error *error) {
    sw_binding *binding = &table->all.items[use->binding];
    for (const sw_use *other = binding->uses; other != NULL; other = other->next) {
        SW_TRY(check_same_name(use, other, error));
        SW_TRY(check_same_constant(use, other, error));
    }
    sw_range clear;
    SW_TRY(use->buffer->bytes > 0 ? sw_binding_table_check(table, use, (uintptr_t)binding->address, &clear, error)
                                  : SW_OK);
    use->next = binding->uses;
    binding->uses = use;
    update_range(table, use->binding);
    return SW_OK;
}

sw_status sw_binding_table_attach(sw_binding_table *table, sw_use *uses, uint32_t count, sw_error *error) {
    for (uint32_t i = 0; i < count; i++) {
        if (uses[i].binding != SW_NONE && attach(table, &uses[i], error) != SW_OK) {
            sw_binding_table_detach(table, uses, i);
            return SW_INVALID_ARGUMENT;
        }
    }
    return SW_OK;
}

void sw_binding_table_detach(sw_binding_table *table, const sw_use *uses, uint32_t count) {
    for (const sw_use *use = uses; use < uses + count; use++) {
        if (use->binding != SW_NONE) {
            sw_use **link = &table->all.items[use->binding].uses;
            while (*link != use) {
                link = &(*link)->next;
            }
            *link = use->next;
            update_range(table, use->binding);
        }
    }
}
