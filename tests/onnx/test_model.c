#include <pthread.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/random.h"
#include "onnx/operators/table.h"
#include "slotwise/onnx.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

#include <string.h>

#define EVERYTHING SOURCE_DIR "/tests/onnx/everything.onnx"
#define RESNET SOURCE_DIR "/tests/onnx/golden/resnet"

enum { THREADS = 4, MUTATIONS = 2000 };

static const sw_dim batch = {"batch", 3};
static const sw_bindings bindings = {.struct_size = sizeof bindings, .dims = &batch, .dim_count = 1};

static sw_status size_bytes(const sw_allocator *allocator, const void *data, size_t bytes) {
    sw_onnx_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_onnx_model *model = NULL;
    sw_graph *graph = NULL;
    sw_status status = sw_onnx_open_memory(data, bytes, "everything.onnx", &options, &model, &test_error);
    if (status == SW_OK) {
        status = sw_onnx_graph(model, &bindings, &graph, &test_error);
    }
    sw_onnx_close(model);
    sw_graph_release(graph);
    return status;
}

static sw_status size_file(const sw_allocator *allocator, void *context) {
    const sw_file *file = context;
    return size_bytes(allocator, file->data, file->bytes);
}

TEST(every_allocation_may_fail) {
    sw_file file;
    CHECK_OK(sw_file_open(EVERYTHING, NULL, &file, &test_error));
    test_every_allocation_failure(size_file, &file);
    sw_file_close(&file);
}

static sw_status size_path(const sw_allocator *allocator, void *path) {
    sw_onnx_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_bindings recorded = {.struct_size = sizeof recorded, .inputs_directory = RESNET "/test_data_set_0"};
    sw_onnx_model *model = NULL;
    sw_graph *graph = NULL;
    sw_status status = sw_onnx_open(path, &options, &model, &test_error);
    if (status == SW_OK) {
        status = sw_onnx_graph(model, &recorded, &graph, &test_error);
    }
    sw_onnx_close(model);
    sw_graph_release(graph);
    return status;
}

TEST(every_allocation_may_fail_with_files_for_the_model_and_its_inputs) {
    test_every_allocation_failure(size_path, RESNET "/model.onnx");
}

TEST(a_failed_download_is_named) {
    static const char pointer[] = "version https://git-lfs.github.com/spec/v1\n";
    static const char page[] = "\xef\xbb\xbf<html lang=\"en\">";
    CHECK_REFUSED(size_bytes(NULL, pointer, strlen(pointer)), SW_CORRUPT,
                  "everything.onnx: the file is a Git LFS pointer");
    CHECK_REFUSED(size_bytes(NULL, page, strlen(page)), SW_CORRUPT, "everything.onnx: the file is an HTML page");
    CHECK_REFUSED(size_bytes(NULL, NULL, 0), SW_CORRUPT, "the file is empty");
}

TEST(a_damaged_model_is_sized_or_refused_with_a_message) {
    sw_file file;
    CHECK_OK(sw_file_open(EVERYTHING, NULL, &file, &test_error));
    uint8_t *copy = malloc(file.bytes);
    sw_random random = {1};
    int refused = 0;
    CHECK(copy != NULL);
    for (int i = 0; i < MUTATIONS; i++) {
        memcpy(copy, file.data, file.bytes);
        copy[sw_random_below(&random, (uint32_t)file.bytes)] ^= (uint8_t)(1 << sw_random_below(&random, 8));
        test_error.message[0] = '\0';
        if (size_bytes(NULL, copy, file.bytes) != SW_OK) {
            CHECK_CONTAINS(test_error.message, "everything.onnx: ");
            refused++;
        }
    }
    CHECK(refused > 0 && refused < MUTATIONS);
    free(copy);
    sw_file_close(&file);
}

TEST(a_cut_model_is_recognised_and_refused) {
    sw_file file;
    CHECK_OK(sw_file_open(SOURCE_DIR "/examples/model.onnx", NULL, &file, &test_error));
    CHECK_OK(size_bytes(NULL, file.data, file.bytes));
    for (size_t bytes = 3; bytes < file.bytes; bytes += bytes + 200 < file.bytes ? 61 : 1) {
        CHECK(sw_onnx_recognise(file.data, bytes));
        CHECK_EQ(size_bytes(NULL, file.data, bytes), SW_CORRUPT);
    }
    CHECK(!sw_onnx_recognise("{\"slotwise\": 1}", 15));
    sw_file_close(&file);
}

static void *make_graph(void *model) {
    sw_graph *graph = NULL;
    return sw_onnx_graph(model, &bindings, &graph, NULL) == SW_OK ? graph : NULL;
}

TEST(threads_share_a_model_and_their_graphs_outlive_it) {
    sw_onnx_model *model;
    pthread_t threads[THREADS];
    void *graphs[THREADS];
    CHECK_OK(sw_onnx_open(EVERYTHING, NULL, &model, &test_error));
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_create(&threads[i], NULL, make_graph, model), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(threads[i], &graphs[i]), 0);
    }
    sw_onnx_close(model);
    for (int i = 0; i < THREADS; i++) {
        CHECK(graphs[i] != NULL);
        const sw_buffer *stacked = sw_graph_buffer(graphs[i], sw_graph_find_buffer(graphs[i], "stacked"));
        CHECK_TEXT(stacked->dtype, "float");
        CHECK_EQ(stacked->bytes, 2 * 3 * 4 * sizeof(float));
        sw_graph_release(graphs[i]);
    }
}

TEST(a_model_lists_what_can_be_bound) {
    sw_onnx_model *model;
    sw_graph *graph;
    uint32_t count;
    CHECK_OK(sw_onnx_open(EVERYTHING, NULL, &model, &test_error));
    CHECK_TEXT(sw_onnx_dim_names(model, &count)[0], "batch");
    CHECK_EQ(count, 1);
    CHECK_TEXT(sw_onnx_input_names(model, &count)[1], "c");
    CHECK_EQ(count, 2);
    CHECK(sw_onnx_has_node(model, "positive") && sw_onnx_has_node(model, "t") && !sw_onnx_has_node(model, "x"));
    CHECK_REFUSED(sw_onnx_graph(model, NULL, &graph, &test_error), SW_INVALID_ARGUMENT, "dims[\"batch\"]=N");
    sw_onnx_close(model);
}

TEST(each_row_has_its_own_name_and_one_way_to_be_sized) {
    const onnx_operator *op;
    for (uint32_t i = 0; (op = sw_onnx_operator_at(i)) != NULL; i++) {
        CHECK(sw_onnx_find_operator(op->name) == op);
        CHECK((op->infer != NULL) != (op->expand != NULL));
        onnx_rule rule = (onnx_rule)(op->traits & RULE_MASK);
        CHECK(op->evaluate != NULL || (rule != RULE_MOVES_FIRST && rule != RULE_MOVES_ALL));
    }
}
