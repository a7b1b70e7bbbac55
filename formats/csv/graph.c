/* Lifetimes as a graph: a chain with one task for each largest set of buffers that are live together, named by the time
 * at which that set is complete. A buffer is written by the first task of its life and read by the last. */
#include <stdio.h>

#include "base/checked.h"
#include "base/sort.h"
#include "formats/csv/csv.h"

enum { NAME_BYTES = 24 };

#define SIGN_BIT (1ULL << 63)

typedef struct task_chain {
    const sw_reading *reading;
    sw_builder *builder;
    const sw_item *items;
    sw_keyed *births;
    sw_keyed *deaths;
    size_t count;
    char previous[NAME_BYTES];
} task_chain;

static sw_status add_buffer(const task_chain *chain, const sw_item *item, const char *id) {
    sw_error *error = chain->reading->error;
    if (item->alignment != 0 && !sw_is_power_of_two(item->alignment)) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "\"%s\" has alignment %" PRIu64
                       ": rows may be packed with any, but a graph needs a power of two",
                       id, item->alignment);
    }
    sw_buffer buffer = {.struct_size = sizeof buffer,
                        .name = id,
                        .bytes = item->bytes,
                        .alignment = item->alignment,
                        .offset = item->offset,
                        .flags = (item->flags & SW_ITEM_PINNED) != 0 ? SW_BUFFER_PINNED : 0};
    return sw_builder_add_buffer(chain->builder, SW_TOP_LEVEL, &buffer, NULL, error);
}

static sw_status add_task(task_chain *chain, int64_t time, const sw_arg *args, uint32_t arg_count) {
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof name, "t%" PRId64, time);
    const char *after = chain->previous;
    sw_task task = {.struct_size = sizeof task,
                    .name = name,
                    .kernel = "step",
                    .args = args,
                    .arg_count = arg_count,
                    .after = &after,
                    .after_count = after[0] != '\0'};
    SW_TRY(sw_builder_add_task(chain->builder, SW_TOP_LEVEL, &task, chain->reading->error));
    memcpy(chain->previous, name, sizeof name);
    return SW_OK;
}

/* `args` has room for every buffer. */
static sw_status add_tasks(task_chain *chain, sw_arg *args) {
    const sw_keyed *births = chain->births;
    const sw_keyed *deaths = chain->deaths;
    for (size_t born = 0, dead = 0; born < chain->count;) {
        uint32_t arg_count = 0;
        int64_t start = chain->items[births[born].value].lower;
        for (; born < chain->count && births[born].key < deaths[dead].key; born++) {
            args[arg_count++] = sw_arg_whole(SW_ARG_OUT, (uint32_t)births[born].value);
        }
        for (; dead < chain->count && (born == chain->count || deaths[dead].key <= births[born].key); dead++) {
            if (chain->items[deaths[dead].value].lower < start) {
                args[arg_count++] = sw_arg_whole(SW_ARG_IN, (uint32_t)deaths[dead].value);
            }
        }
        SW_TRY(add_task(chain, chain->items[births[born - 1].value].lower, args, arg_count));
    }
    return SW_OK;
}

sw_status sw_chain_lifetimes(const sw_reading *reading, const sw_lifetimes *lifetimes, sw_builder *builder) {
    sw_graph_properties properties = {
        .struct_size = sizeof properties, .explicit_edges = true, .name = reading->graph_name, .alignment = 1};
    SW_TRY(sw_builder_set_properties(builder, &properties, reading->error));
    sw_pool *pool = reading->pool;
    task_chain chain = {.reading = reading, .builder = builder, .items = lifetimes->items};
    sw_arg *args;
    if (!SW_NEW(pool, chain.births, lifetimes->count) || !SW_NEW(pool, chain.deaths, lifetimes->count) ||
        !SW_NEW(pool, args, lifetimes->count)) {
        return sw_fail_memory(reading->error);
    }
    for (size_t i = 0; i < lifetimes->count; i++) {
        const sw_item *item = &lifetimes->items[i];
        SW_TRY(add_buffer(&chain, item, lifetimes->ids[i]));
        if (item->lower < item->upper) {
            chain.births[chain.count] = (sw_keyed){(uint64_t)item->lower ^ SIGN_BIT, i};
            chain.deaths[chain.count++] = (sw_keyed){(uint64_t)item->upper ^ SIGN_BIT, i};
        }
    }
    if (!sw_sort(pool, chain.births, chain.count) || !sw_sort(pool, chain.deaths, chain.count)) {
        return sw_fail_memory(reading->error);
    }
    return add_tasks(&chain, args);
}
