/* A model, its data file and its samples, changed by someone else while they are open. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "onnx/read/fields.h"
#include "slotwise/onnx_run.h"
#include "tests/support/check.h"

enum { MOST_WEIGHTS = 3000 };

typedef struct message {
    size_t size;
    uint8_t data[MOST_WEIGHTS * sizeof(float) + 256];
} message;

static void put_varint(message *into, size_t value) {
    for (; value >= 0x80; value >>= 7) {
        into->data[into->size++] = (uint8_t)(value | 0x80);
    }
    into->data[into->size++] = (uint8_t)value;
}

static void put_number(message *into, size_t field, size_t value) {
    put_varint(into, field << 3);
    put_varint(into, value);
}

static void put_bytes(message *into, size_t field, const void *data, size_t size) {
    put_varint(into, field << 3 | 2);
    put_varint(into, size);
    memcpy(into->data + into->size, data, size);
    into->size += size;
}

#define PUT_TEXT(into, field, text) put_bytes(into, field, text, sizeof(text) - 1)
#define PUT_MESSAGE(into, field, inner) put_bytes(into, field, (inner).data, (inner).size)

typedef enum storage { TINY, RAW, LISTED, EXTERNAL, SAMPLE, STORAGE_COUNT } storage;

static const char *const holders[STORAGE_COUNT] = {"model.onnx", "model.onnx", "model.onnx", "data", "input_0.pb"};

static void save(const char *name, const message *content) {
    int file = open(test_scratch_path(name), O_WRONLY | O_CREAT, 0600);
    CHECK(file >= 0 && write(file, content->data, content->size) == (ssize_t)content->size && close(file) == 0);
}

static message tensor_of(storage kind, const message *elements) {
    message tensor = {0};
    put_number(&tensor, TENSOR_DIMS, elements->size / sizeof(float));
    put_number(&tensor, TENSOR_TYPE, 1);
    PUT_TEXT(&tensor, TENSOR_NAME, "w");
    if (kind == EXTERNAL) {
        message entry = {0};
        PUT_TEXT(&entry, ENTRY_KEY, "location");
        PUT_TEXT(&entry, ENTRY_VALUE, "data");
        PUT_MESSAGE(&tensor, TENSOR_EXTERNAL, entry);
        put_number(&tensor, TENSOR_LOCATION, 1);
    } else {
        PUT_MESSAGE(&tensor, kind == LISTED ? TENSOR_FLOATS : TENSOR_RAW, *elements);
    }
    return tensor;
}

/* Its output is its one tensor, "w". */
static message model_of(storage kind, const message *tensor) {
    message value = {0};
    message graph = {0};
    message model = {0};
    PUT_TEXT(&value, VALUE_NAME, "w");
    PUT_MESSAGE(&graph, kind == SAMPLE ? GRAPH_INPUT : GRAPH_INITIALIZER, *(kind == SAMPLE ? &value : tensor));
    PUT_MESSAGE(&graph, GRAPH_OUTPUT, value);
    put_number(&model, 1, 8);
    PUT_MESSAGE(&model, MODEL_GRAPH, graph);
    return model;
}

/* Writes the file that holds the elements, in place, and the model too if it is missing. */
static void store(storage kind, uint8_t fill) {
    message elements = {(kind == TINY ? 1 : MOST_WEIGHTS) * sizeof(float)};
    memset(elements.data, fill, elements.size);
    message tensor = tensor_of(kind, &elements);
    message model = model_of(kind, &tensor);
    save(holders[kind], kind == EXTERNAL ? &elements : kind == SAMPLE ? &tensor : &model);
    if (access(test_scratch_path("model.onnx"), F_OK) != 0) {
        save("model.onnx", &model);
    }
}

static void leave_alone(storage kind) {
    (void)kind;
}

static void overwrite(storage kind) {
    store(kind, 2);
}

static void overwrite_and_set_the_time_back(storage kind) {
    struct stat facts;
    CHECK(stat(test_scratch_path(holders[kind]), &facts) == 0);
    store(kind, 2);
    CHECK(utimensat(AT_FDCWD, test_scratch_path(holders[kind]), (struct timespec[]){facts.st_atim, facts.st_mtim}, 0) ==
          0);
}

static void cut_short(storage kind) {
    CHECK(truncate(test_scratch_path(holders[kind]), 0) == 0);
}

static void replace(storage kind) {
    CHECK(unlink(test_scratch_path(holders[kind])) == 0);
    store(kind, 2);
}

static void change_mode(storage kind) {
    CHECK(chmod(test_scratch_path(holders[kind]), 0400) == 0);
}

/* Reads "w" after the change. If that succeeds, it has the elements that it had at first. */
static sw_status read_after(storage kind, void (*change)(storage kind)) {
    (void)unlink(test_scratch_path("model.onnx"));
    (void)unlink(test_scratch_path(holders[kind]));
    store(kind, 1);
    sw_onnx_model *model;
    sw_onnx_prepared *prepared;
    CHECK_OK(sw_onnx_open(test_scratch_path("model.onnx"), NULL, &model, &test_error));
    sw_bindings bindings = {sizeof bindings, .inputs_directory = kind == SAMPLE ? test_scratch_path("") : NULL};
    CHECK_OK(sw_onnx_prepare(model, &bindings, &prepared, &test_error));
    change(kind);
    const void *value = NULL;
    sw_status status = sw_onnx_prepared_value(prepared, 0, &value, &test_error);
    if (status == SW_OK) {
        uint64_t bytes = sw_graph_buffer(sw_onnx_prepared_graph(prepared), 0)->bytes;
        CHECK(*(const uint8_t *)value == 1 && memcmp(value, (const uint8_t *)value + 1, bytes - 1) == 0);
    }
    sw_onnx_prepared_destroy(prepared);
    sw_onnx_close(model);
    return status;
}

TEST(a_file_that_is_overwritten_or_truncated_gives_an_error) {
    for (storage kind = 0; kind < STORAGE_COUNT; kind++) {
        CHECK_OK(read_after(kind, leave_alone));
        CHECK_OK(read_after(kind, change_mode));
        CHECK_REFUSED(read_after(kind, overwrite), SW_IO_ERROR, "was overwritten");
        CHECK_CONTAINS(test_error.message, holders[kind]);
        CHECK_REFUSED(read_after(kind, overwrite_and_set_the_time_back), SW_IO_ERROR, "was overwritten");
        CHECK_REFUSED(read_after(kind, cut_short), SW_IO_ERROR, kind == EXTERNAL ? "was overwritten" : "was truncated");
    }
}

TEST(a_file_that_is_replaced_never_gives_the_new_weights) {
    for (storage kind = 0; kind < STORAGE_COUNT; kind++) {
        CHECK_EQ(read_after(kind, replace), kind == EXTERNAL ? SW_IO_ERROR : SW_OK);
    }
}

TEST(a_data_file_may_arrive_after_the_model_is_opened) {
    (void)unlink(test_scratch_path("model.onnx"));
    store(EXTERNAL, 1);
    CHECK(unlink(test_scratch_path("data")) == 0);
    sw_onnx_model *model;
    CHECK_OK(sw_onnx_open(test_scratch_path("model.onnx"), NULL, &model, &test_error));
    for (uint8_t fill = 1; fill <= 2; fill++) {
        sw_onnx_prepared *prepared;
        const void *value;
        store(EXTERNAL, fill);
        CHECK_OK(sw_onnx_prepare(model, NULL, &prepared, &test_error));
        CHECK_EQ(sw_onnx_prepared_value(prepared, 0, &value, &test_error), fill == 1 ? SW_OK : SW_IO_ERROR);
        sw_onnx_prepared_destroy(prepared);
    }
    sw_onnx_close(model);
}
