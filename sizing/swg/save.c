#include <msgpack.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/file.h"
#include "sizing/plan.h"
#include "sizing/swg/format.h"

typedef SW_VECTOR(char) byte_run;

/* Running out of memory is noted, and reported once at the end. */
typedef struct encoder {
    sw_pool pool;
    byte_run parts[SW_SWG_TAG_COUNT];
    byte_run payload;
    byte_run *to; /* where values go now */
    uint64_t buffers_written;
    uint64_t tasks_written;
    uint64_t args_written;
    bool failed;
    msgpack_packer packer;
} encoder;

static int append(void *context, const char *data, size_t bytes) {
    encoder *out = context;
    out->failed = out->failed || !SW_RESERVE(&out->pool, out->to, out->to->count + bytes);
    if (!out->failed && bytes > 0) {
        memcpy(out->to->items + out->to->count, data, bytes);
        out->to->count += bytes;
    }
    return 0;
}

/* Later values go to this part. A section that gets none is left out of the file. */
static void turn_to(encoder *out, sw_swg_tag tag) {
    out->to = &out->parts[tag];
}

static void put_number(encoder *out, uint64_t number) {
    msgpack_pack_uint64(&out->packer, number);
}

static void put_text(encoder *out, const char *text) {
    if (text == NULL) {
        msgpack_pack_nil(&out->packer);
    } else {
        msgpack_pack_str_with_body(&out->packer, text, strlen(text));
    }
}

static void put_texts(encoder *out, const char *const *texts, uint32_t count) {
    put_number(out, count);
    for (uint32_t i = 0; i < count; i++) {
        put_text(out, texts[i]);
    }
}

static void put_properties(encoder *out, const sw_graph_properties *properties) {
    put_text(out, properties->name);
    put_text(out, properties->target_arch);
    put_number(out, properties->explicit_edges);
    put_number(out, properties->alignment);
    put_number(out, properties->capabilities);
    put_number(out, properties->memory_bytes);
    put_number(out, properties->threads);
    put_texts(out, properties->archs, properties->arch_count);
    put_texts(out, properties->runtimes, properties->runtime_count);
    put_number(out, properties->dim_count);
    for (uint32_t i = 0; i < properties->dim_count; i++) {
        put_text(out, properties->dims[i].name);
        put_number(out, properties->dims[i].value);
    }
}

static void start_entry(encoder *out, sw_swg_tag tag, uint64_t number) {
    turn_to(out, tag);
    put_number(out, number);
}

static void put_buffer(encoder *out, const sw_buffer *buffer) {
    if (buffer->identity != 0) {
        start_entry(out, SW_SWG_IDENTITIES, out->buffers_written);
        put_number(out, buffer->identity);
    }
    if (buffer->module != NULL) {
        start_entry(out, SW_SWG_MODULES, out->buffers_written);
        put_text(out, buffer->module);
    }
    if (buffer->recipe != NULL) {
        start_entry(out, SW_SWG_RECIPES, out->buffers_written);
        msgpack_pack_bin_with_body(&out->packer, buffer->recipe, buffer->recipe_bytes);
    }
    out->buffers_written++;
    turn_to(out, SW_SWG_MAIN);
    put_text(out, buffer->name);
    put_number(out, buffer->kind);
    put_number(out, buffer->bytes);
    put_number(out, buffer->alignment);
    put_number(out, buffer->flags);
    put_number(out, buffer->offset);
    put_text(out, buffer->dtype);
    put_number(out, buffer->rank);
    for (uint32_t axis = 0; axis < buffer->rank; axis++) {
        put_number(out, buffer->shape[axis]);
    }
}

static void put_arg(encoder *out, const sw_arg *arg) {
    if (arg->sharing == SW_SHARING_OVERLAP) {
        start_entry(out, SW_SWG_OVERLAPS, out->args_written);
        put_number(out, arg->distance);
        turn_to(out, SW_SWG_MAIN);
    }
    out->args_written++;
    put_number(out, arg->kind);
    if (arg->kind == SW_ARG_BLOB) {
        msgpack_pack_bin_with_body(&out->packer, arg->value.blob, arg->bytes);
        return;
    }
    put_number(out, arg->index);
    put_number(out, arg->offset);
    put_number(out, arg->bytes);
    put_number(out, arg->sharing);
    put_number(out, arg->value.u64);
}

static void put_task(encoder *out, const sw_task *task) {
    if (task->undeclared_workspace != 0) {
        start_entry(out, SW_SWG_WORKSPACES, out->tasks_written);
        put_number(out, task->undeclared_workspace);
    }
    out->tasks_written++;
    turn_to(out, SW_SWG_MAIN);
    put_text(out, task->name);
    put_text(out, task->kernel);
    put_text(out, task->call);
    put_texts(out, task->after, task->after_count);
    put_number(out, task->geometry != NULL);
    if (task->geometry != NULL) {
        for (int axis = 0; axis < 3; axis++) {
            put_number(out, task->geometry->grid[axis]);
            put_number(out, task->geometry->block[axis]);
        }
        put_number(out, task->geometry->shared_bytes);
    }
    put_number(out, task->arg_count);
    for (uint32_t i = 0; i < task->arg_count; i++) {
        put_arg(out, &task->args[i]);
    }
}

static void put_body(encoder *out, const sw_body *body) {
    /* Scratch buffers come last, and the builder makes them again. */
    uint32_t declared = body->buffer_count;
    while (declared > 0 && (sw_body_buffer(body, declared - 1)->flags & SW_BUFFER_SCRATCH) != 0) {
        declared--;
    }
    put_number(out, declared);
    for (uint32_t b = 0; b < declared; b++) {
        put_buffer(out, sw_body_buffer(body, b));
    }
    put_number(out, body->task_count);
    for (uint32_t t = 0; t < body->task_count; t++) {
        put_task(out, sw_body_task(body, t));
    }
}

static void put_undersized(encoder *out, const sw_graph_info *info) {
    turn_to(out, SW_SWG_UNDERSIZED);
    if (info->undersized_count > 0) {
        put_texts(out, info->undersized, info->undersized_count);
    }
    turn_to(out, SW_SWG_MAIN);
}

static void put_graph(encoder *out, const sw_graph *graph) {
    put_undersized(out, &graph->info);
    put_properties(out, &graph->info.properties);
    put_number(out, graph->info.scalar_count);
    for (uint32_t i = 0; i < graph->info.scalar_count; i++) {
        put_text(out, graph->info.scalars[i].name);
        put_number(out, graph->info.scalars[i].type);
    }
    put_body(out, sw_graph_body(graph, 0));
    put_number(out, graph->info.body_count - 1);
    for (uint32_t body = 1; body < graph->info.body_count; body++) {
        put_text(out, sw_graph_body(graph, body)->name);
        put_body(out, sw_graph_body(graph, body));
    }
}

static void put_heap_limit(encoder *out, const sw_plan_info *info) {
    turn_to(out, SW_SWG_HEAP_LIMIT);
    if ((info->flags & SW_PLAN_LIMIT_HEAP) != 0) {
        put_number(out, info->heap_limit);
    }
    turn_to(out, SW_SWG_MAIN);
}

static void put_plan(encoder *out, const sw_plan *plan) {
    const sw_plan_info *info = &plan->info;
    const uint64_t figures[] = {info->mode,
                                info->alias,
                                info->effort,
                                info->flags & ~(uint32_t)SW_PLAN_LIMIT_HEAP,
                                info->alignment,
                                plan->sizes.heap_bytes,
                                info->heap_lower_bound};
    for (size_t i = 0; i < SW_COUNT_OF(figures); i++) {
        put_number(out, figures[i]);
    }
    for (uint32_t position = 0; position < plan->graph->info.task_count; position++) {
        put_number(out, info->order[position]);
    }
    for (uint32_t b = 0; b < plan->graph->info.buffer_count; b++) {
        put_number(out, info->placements[b].offset);
        put_number(out, info->placements[b].shares + 1U);
    }
    if (info->added_join_count > 0) {
        put_number(out, 0);
        turn_to(out, SW_SWG_JOINED_EDGES);
    }
    put_number(out, info->added_edge_count);
    for (uint32_t i = 0; i < info->added_edge_count; i++) {
        put_number(out, info->added_edges[i].from);
        put_number(out, info->added_edges[i].to);
    }
}

static void join_parts(encoder *out) {
    uint32_t sections = 0;
    for (sw_swg_tag tag = SW_SWG_MAIN + 1; tag < SW_SWG_TAG_COUNT; tag++) {
        sections += out->parts[tag].count > 0;
    }
    out->to = &out->payload;
    put_number(out, sections);
    for (sw_swg_tag tag = SW_SWG_MAIN + 1; tag < SW_SWG_TAG_COUNT; tag++) {
        if (out->parts[tag].count > 0) {
            put_number(out, tag);
            put_number(out, out->parts[tag].count);
            append(out, out->parts[tag].items, out->parts[tag].count);
        }
    }
    append(out, out->parts[SW_SWG_MAIN].items, out->parts[SW_SWG_MAIN].count);
}

static sw_status write_file(void *context, FILE *stream, sw_error *error) {
    (void)error;
    const encoder *out = context;
    sw_swg_header header = {.version = SW_SWG_VERSION,
                            .payload_bytes = out->payload.count,
                            .checksum = XXH3_64bits(out->payload.items, out->payload.count)};
    memcpy(header.magic, SW_SWG_MAGIC, sizeof header.magic);
    (void)fwrite(&header, sizeof header, 1, stream);
    (void)fwrite(out->payload.items, 1, out->payload.count, stream);
    return SW_OK;
}

sw_status sw_plan_save(const sw_plan *plan, const char *path, sw_error *error) {
    if (plan == NULL || (plan->info.flags & SW_PLAN_UNVERIFIED) != 0) {
        return sw_fail(error, SW_INVALID_STATE, "%s: only a verified plan can be stored", path);
    }
    encoder out = {.pool = sw_pool_make(&plan->pool.allocator)};
    msgpack_packer_init(&out.packer, &out, append);
    turn_to(&out, SW_SWG_MAIN);
    put_graph(&out, plan->graph);
    put_heap_limit(&out, &plan->info);
    put_plan(&out, plan);
    join_parts(&out);
    sw_status status = out.failed ? sw_fail_memory(error) : sw_file_replace(path, write_file, &out, error);
    sw_pool_release(&out.pool);
    return status;
}
