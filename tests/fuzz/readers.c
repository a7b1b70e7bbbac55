/* Whatever a reader accepts goes on through planning, the verifier, the region writer and the JSON writer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/checked.h"
#include "base/pool.h"
#include "sizing/swg/format.h"
#include "slotwise/slotwise.h"
#include "tests/fuzz/harness.h"

enum { MEMORY_BUDGET = 96 << 20, PLANNED_TASKS = 2000 };

static const sw_allocator *fresh_budget(void) {
    return fuzz_budget(MEMORY_BUDGET);
}

static void check_regions(const sw_plan *plan) {
    sw_sizes sizes;
    sw_regions regions;
    FUZZ_REQUIRE(sw_plan_sizes(plan, &sizes) == SW_OK);
    sw_pool pool = sw_pool_make(fresh_budget());
    void *image = sw_pool_array(&pool, sizes.image_bytes, 1);
    void *frames = sw_pool_array(&pool, sizes.definition_bytes, 1);
    if (image != NULL && frames != NULL &&
        fuzz_accepted(
            sw_plan_write_regions(plan, image, sizes.image_bytes, frames, sizes.definition_bytes, &test_error))) {
        FUZZ_REQUIRE(sw_regions_open(image, sizes.image_bytes, frames, sizes.definition_bytes, &regions, &test_error) ==
                     SW_OK);
    }
    sw_pool_release(&pool);
}

static void check_planning(sw_graph *graph, size_t choice) {
    bool has_pins = false;
    for (uint32_t b = 0; b < sw_graph_get_info(graph)->buffer_count; b++) {
        has_pins |= (sw_graph_buffer(graph, b)->flags & SW_BUFFER_PINNED) != 0;
    }
    sw_plan_options options = {sizeof options, (sw_mode)(choice % 3), .effort = SW_EFFORT_FAST,
                               .flags = choice % 4 == 0 ? SW_PLAN_REORDER : 0, .allocator = fresh_budget()};
    sw_plan *plan = NULL;
    sw_status status = sw_plan_create(graph, &options, &plan, &test_error);
    if (fuzz_accepted(status)) {
        check_regions(plan);
    } else {
        FUZZ_REQUIRE(has_pins || (status != SW_UNSAFE_PLAN && status != SW_INVALID_ARGUMENT));
    }
    sw_plan_release(plan);
}

typedef struct text {
    char *data;
    size_t bytes;
} text;

static bool append(void *stream, const char *piece, size_t bytes) {
    return fwrite(piece, 1, bytes, stream) == bytes;
}

static bool dump(const sw_graph *graph, text *out_text) {
    FILE *stream = open_memstream(&out_text->data, &out_text->bytes);
    FUZZ_REQUIRE(stream != NULL);
    bool written = fuzz_accepted(sw_graph_write_json(graph, &(sw_text_sink){append, stream}, &test_error));
    FUZZ_REQUIRE(fclose(stream) == 0);
    return written;
}

static sw_status open_source(const void *data, size_t bytes, sw_source **out_source, sw_graph **out_graph) {
    sw_source_options options = {sizeof options, .allocator = fresh_budget()};
    sw_status status = sw_source_open_memory(data, bytes, NULL, &options, out_source, &test_error);
    return status == SW_OK ? sw_source_graph(*out_source, NULL, out_graph, &test_error) : status;
}

static void check_round_trip(const sw_graph *graph) {
    text first = {0};
    text second = {0};
    sw_source *source = NULL;
    sw_graph *copy = NULL;
    if (dump(graph, &first)) {
        sw_status status = open_source(first.data, first.bytes, &source, &copy);
        FUZZ_REQUIRE(status == SW_OUT_OF_MEMORY || (status == SW_OK && dump(copy, &second)));
        /* A graph with no name is given one when it is read. */
        FUZZ_REQUIRE(status != SW_OK || sw_graph_get_info(graph)->properties.name[0] == '\0' ||
                     (second.bytes == first.bytes && memcmp(first.data, second.data, first.bytes) == 0));
    }
    sw_graph_release(copy);
    sw_source_close(source);
    free(first.data);
    free(second.data);
}

static void check_graph(sw_graph *graph, size_t choice) {
    if (sw_graph_get_info(graph)->task_count <= PLANNED_TASKS) {
        check_planning(graph, choice);
        check_round_trip(graph);
    }
}

static void check_packing(const sw_lifetimes *rows) {
    sw_pack_options options = {sizeof options, SW_EFFORT_FAST, .allocator = fresh_budget()};
    sw_pack_result result;
    uint64_t *offsets = calloc(rows->count + 1, sizeof *offsets);
    if (offsets != NULL && fuzz_accepted(sw_pack(rows->items, rows->count, &options, offsets, &result, &test_error))) {
        FUZZ_REQUIRE(sw_pack_verify(rows->items, rows->count, offsets, NULL, NULL, &test_error) == SW_OK);
        FUZZ_REQUIRE(result.lower_bound <= result.heap_bytes);
    }
    free(offsets);
}

static bool fuzz_text(const uint8_t *data, size_t bytes, sw_format format) {
    sw_source *source = NULL;
    sw_graph *graph = NULL;
    bool read = fuzz_accepted(open_source(data, bytes, &source, &graph)) && sw_source_format(source) == format;
    if (source != NULL && sw_source_lifetimes(source) != NULL) {
        check_packing(sw_source_lifetimes(source));
    }
    if (read) {
        check_graph(graph, bytes);
    }
    sw_graph_release(graph);
    sw_source_close(source);
    return read;
}

bool fuzz_json_graph(const uint8_t *data, size_t bytes) {
    sw_profile profile;
    (void)fuzz_accepted(sw_profile_load_memory(data, bytes, fresh_budget(), &profile, &test_error));
    return fuzz_text(data, bytes, SW_FORMAT_JSON_GRAPH);
}

bool fuzz_deps_json(const uint8_t *data, size_t bytes) {
    return fuzz_text(data, bytes, SW_FORMAT_DEPS_JSON);
}

bool fuzz_csv(const uint8_t *data, size_t bytes) {
    return fuzz_text(data, bytes, SW_FORMAT_LIFETIME_CSV);
}

bool fuzz_recording(const uint8_t *data, size_t bytes) {
    sw_replay_recording *recording;
    if (fuzz_accepted(sw_replay_recording_read(data, bytes, fresh_budget(), &recording, &test_error))) {
        const sw_replay_recording_info *info = sw_replay_recording_get_info(recording);
        for (const sw_recorded_step *step = info->steps; step < info->steps + info->step_count; step++) {
            for (uint32_t i = 0; i < step->block_count; i++) {
                const sw_item *block = &step->blocks[i];
                FUZZ_REQUIRE(block->lower < block->upper && block->upper <= step->end);
                FUZZ_REQUIRE(sw_range_fits(block->offset, block->bytes, info->slot_bytes));
            }
        }
        sw_replay_recording_release(recording);
    }
    return fuzz_text(data, bytes, SW_FORMAT_RECORDING);
}

bool fuzz_onnx(const uint8_t *data, size_t bytes) {
    sw_onnx_options options = {sizeof options, .allocator = fresh_budget()};
    sw_onnx_model *model;
    if (!fuzz_accepted(sw_onnx_open_memory(data, bytes, NULL, &options, &model, &test_error))) {
        return false;
    }
    sw_bindings bindings = fuzz_bindings(model, bytes);
    sw_graph *graph = NULL;
    bool read = fuzz_accepted(sw_onnx_graph(model, &bindings, &graph, &test_error));
    sw_onnx_close(model);
    if (read) {
        check_graph(graph, bytes);
    }
    sw_graph_release(graph);
    return read;
}

/* A plan that was just made is never unsafe, and the model that holds it opens. */
static void check_embedding(const sw_source *source, size_t choice) {
    static const char *const kernels[] = {NULL, SW_KERNELS_TFLM_REFERENCE, SW_KERNELS_TFLM_CMSIS_NN};
    sw_embed_options options = {sizeof options, choice % 2 == 0 ? SW_EMBED_REORDER : 0, kernels[choice % 3],
                                SW_EFFORT_FAST};
    sw_embedding *result = NULL;
    sw_status status = sw_tflite_embed(source, &options, &result, &test_error);
    if (!fuzz_accepted(status)) {
        FUZZ_REQUIRE(status != SW_UNSAFE_PLAN && status != SW_INVALID_ARGUMENT);
        return;
    }
    FUZZ_REQUIRE((result->after_bytes < result->before_bytes) == (result->outcome == SW_EMBED_WRITTEN));
    sw_source *written = NULL;
    status = sw_source_open_memory(result->data, result->bytes, NULL, NULL, &written, &test_error);
    FUZZ_REQUIRE(status == SW_OK);
    sw_source_close(written);
    sw_embedding_destroy(result);
}

bool fuzz_tflite(const uint8_t *data, size_t bytes) {
    sw_source *source = NULL;
    sw_graph *graph = NULL;
    if (open_source(data, bytes, &source, &graph) == SW_OK && sw_source_format(source) == SW_FORMAT_TFLITE &&
        sw_graph_get_info(graph)->task_count <= PLANNED_TASKS) {
        check_embedding(source, bytes);
    }
    sw_graph_release(graph);
    sw_source_close(source);
    return fuzz_text(data, bytes, SW_FORMAT_TFLITE);
}

bool fuzz_swg(const uint8_t *data, size_t bytes) {
    /* The length and checksum are put right, or no mutation would get past them. */
    sw_swg_header header;
    uint8_t *copy = malloc(SW_MAX(bytes, 1));
    FUZZ_REQUIRE(copy != NULL);
    memcpy(copy, data, bytes);
    if (bytes >= sizeof header) {
        memcpy(&header, data, sizeof header);
        header.payload_bytes = bytes - sizeof header;
        header.checksum = XXH3_64bits(data + sizeof header, bytes - sizeof header);
        memcpy(copy, &header, sizeof header);
    }
    sw_plan *plan = NULL;
    bool read = fuzz_accepted(sw_plan_load_memory(copy, bytes, fresh_budget(), &plan, &test_error));
    free(copy);
    if (read) {
        check_regions(plan);
        check_graph(sw_plan_graph(plan), bytes);
    }
    sw_plan_release(plan);
    return read;
}

/* With a graph, admission reads more of PTX than a listing does. */
static void admit_code(const uint8_t *data, size_t bytes) {
    static const char graph[] = "{\"slotwise\": 1, \"tasks\": [{\"name\": \"t\", \"kernel\": \"bounded\","
                                "\"launch\": {\"grid\": [6, 6, 1], \"block\": [32, 4, 1]}}]}";
    static sw_plan *plan;
    if (plan == NULL) {
        sw_source *source;
        FUZZ_REQUIRE(sw_source_open_memory(graph, sizeof graph - 1, NULL, NULL, &source, NULL) == SW_OK);
        FUZZ_REQUIRE(sw_source_make_plan(source, NULL, NULL, &plan, NULL) == SW_OK);
        sw_source_close(source);
    }
    sw_profile device;
    FUZZ_REQUIRE(sw_profile_find("h100", &device, NULL) == SW_OK);
    sw_admission_request request = {.struct_size = sizeof request,
                                    .device = &device,
                                    .plans = &plan,
                                    .plan_count = 1,
                                    .code = data,
                                    .code_bytes = bytes,
                                    .allocator = fresh_budget()};
    sw_admission *admission;
    if (fuzz_accepted(sw_admit(&request, &admission, &test_error))) {
        sw_admission_release(admission);
    }
}

bool fuzz_code(const uint8_t *data, size_t bytes) {
    sw_code_options options = {sizeof options, bytes % 2 == 0 ? SW_CODE_SEARCH_DATA : 0, .allocator = fresh_budget()};
    sw_code *code;
    if (!fuzz_accepted(sw_code_load_memory(data, bytes, &options, &code, &test_error))) {
        return false;
    }
    const sw_code_object *object;
    for (uint32_t i = 0; (object = sw_code_get_object(code, i)) != NULL; i++) {
        FUZZ_REQUIRE(strlen(object->arch) + strlen(object->features) + strlen(object->member) < MEMORY_BUDGET);
        for (const sw_code_kernel *kernel = object->kernels;
             kernel != NULL && kernel < object->kernels + object->kernel_count; kernel++) {
            FUZZ_REQUIRE(strlen(kernel->name) <= SW_MAX_CODE_NAME_BYTES);
            /* For AddressSanitizer, which checks that all of them can be read. */
            for (uint32_t p = 0; p < kernel->param_count; p++) {
                (void)*(const volatile uint32_t *)&kernel->params[p].bytes;
            }
            FUZZ_REQUIRE(kernel->bounds == NULL || kernel->bounds->reserved[2] == 0);
        }
    }
    sw_code_release(code);
    admit_code(data, bytes);
    return true;
}
