/* The C interface of embedding. test_commands.py has what models get. */
#include "slotwise/tflite.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

#define MODEL SOURCE_DIR "/examples/model.tflite"

static const sw_embed_options for_reference = {sizeof for_reference, SW_EMBED_REORDER, SW_KERNELS_TFLM_REFERENCE};

static sw_status embed_file(const char *path, const sw_embed_options *options, const sw_allocator *allocator,
                            sw_embedding **out_embedding) {
    sw_source *source = NULL;
    sw_source_options opening = {sizeof opening, .allocator = allocator};
    sw_status status = sw_source_open(path, &opening, &source, &test_error);
    status = status == SW_OK ? sw_tflite_embed(source, options, out_embedding, &test_error) : status;
    sw_source_close(source);
    return status;
}

TEST(an_embedding_outlives_its_source_and_its_file_gives_the_same_heap) {
    sw_embedding *result = NULL;
    CHECK_OK(embed_file(MODEL, &for_reference, NULL, &result));
    CHECK(result != NULL && result->outcome == SW_EMBED_WRITTEN && result->after_bytes < result->before_bytes);
    CHECK_REFUSED(sw_embedding_save(result, MODEL, &test_error), SW_INVALID_ARGUMENT, "model.tflite");
    CHECK_OK(sw_embedding_save(result, test_scratch_path("planned.tflite"), &test_error));
    sw_source *source;
    sw_plan *plan;
    sw_sizes sizes;
    CHECK_OK(sw_source_open(test_scratch_path("planned.tflite"), NULL, &source, &test_error));
    CHECK_CONTAINS(sw_source_note(source), SW_KERNELS_TFLM_REFERENCE);
    CHECK_OK(sw_source_make_plan(source, NULL, NULL, &plan, &test_error));
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    CHECK_EQ(sizes.heap_bytes, result->after_bytes);
    sw_plan_release(plan);
    sw_source_close(source);
    sw_embedding_destroy(result);
}

TEST(mistaken_arguments_are_refused) {
    sw_embedding *result = NULL;
    CHECK_REFUSED(sw_tflite_embed(NULL, NULL, &result, &test_error), SW_INVALID_ARGUMENT, "a source");
    CHECK_REFUSED(embed_file(SOURCE_DIR "/examples/mlp.json", NULL, NULL, &result), SW_INVALID_ARGUMENT,
                  "only a TFLite model");
    CHECK_REFUSED(embed_file(MODEL, &(sw_embed_options){sizeof for_reference, .kernels = "builtin"}, NULL, &result),
                  SW_INVALID_ARGUMENT, "unknown kernels \"builtin\"");
    CHECK_REFUSED(embed_file(MODEL, &(sw_embed_options){sizeof for_reference, .flags = 2}, NULL, &result),
                  SW_INVALID_ARGUMENT, "unknown bits");
    CHECK(result == NULL);
    CHECK_OK(embed_file(MODEL, NULL, NULL, &result));
    sw_embedding_destroy(result);
}

static sw_status embed_once(const sw_allocator *allocator, void *path) {
    sw_embedding *result = NULL;
    sw_status status = embed_file(path, &for_reference, allocator, &result);
    sw_embedding_destroy(result);
    return status;
}

TEST(reading_and_embedding_survive_every_allocation_failure) {
    test_every_allocation_failure(embed_once, SOURCE_DIR "/tests/fuzz/corpus/tflite/nested_variable");
    test_every_allocation_failure(embed_once, SOURCE_DIR "/tests/fuzz/corpus/tflite/planned");
}
