#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "base/file.h"
#include "slotwise/builder.h"
#include "slotwise/formats.h"
#include "slotwise/profile.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

#define SAMPLE(name) SOURCE_DIR "/tests/formats/" name

static const char CSV[] = "Title\nid,lower,upper,size,alignment,offset\n\"b\"\"\",0,2,10,4,\na,1,3,20,,16\n";

typedef struct content {
    char data[8192];
    size_t bytes;
} content;

static bool collect(void *context, const char *text, size_t bytes) {
    content *gathered = context;
    if (bytes >= sizeof gathered->data - gathered->bytes) {
        return false;
    }
    memcpy(gathered->data + gathered->bytes, text, bytes);
    gathered->bytes += bytes;
    return true;
}

static content of_text(const char *text) {
    content result = {{0}};
    CHECK(collect(&result, text, strlen(text)));
    return result;
}

static content of_file(const char *path) {
    sw_file file;
    content result = {{0}};
    CHECK_OK(sw_file_open(path, NULL, &file, &test_error));
    CHECK(collect(&result, (const char *)file.data, file.bytes));
    sw_file_close(&file);
    return result;
}

static content widened(content ascii) {
    content result = {"\xff\xfe", 2 + 2 * ascii.bytes};
    for (size_t i = 0; i < ascii.bytes; i++) {
        result.data[2 + 2 * i] = ascii.data[i];
    }
    return result;
}

static content gzipped(content plain) {
    content result = {{0}};
    z_stream stream = {.next_in = (const uint8_t *)plain.data,
                       .avail_in = (unsigned)plain.bytes,
                       .next_out = (uint8_t *)result.data,
                       .avail_out = sizeof result.data};
    CHECK_EQ(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    CHECK_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
    result.bytes = stream.total_out;
    (void)deflateEnd(&stream);
    return result;
}

/* From a block of its exact size, so that a sanitizer sees any read past the end. */
static sw_status make_graph(const sw_allocator *allocator, void *context) {
    const content *given = context;
    void *data = malloc(given->bytes > 0 ? given->bytes : 1);
    CHECK(data != NULL);
    memcpy(data, given->data, given->bytes);
    sw_source *source = NULL;
    sw_graph *graph = NULL;
    sw_source_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_status status = sw_source_open_memory(data, given->bytes, "sample", &options, &source, &test_error);
    if (status == SW_OK) {
        status = sw_source_graph(source, NULL, &graph, &test_error);
    }
    sw_source_close(source);
    free(data);
    if (status == SW_OK) {
        content dumped = {{0}};
        (void)!sw_graph_write_json(graph, &(sw_text_sink){collect, &dumped}, NULL);
    }
    sw_graph_release(graph);
    return status;
}

static void for_each_sample(void (*check)(content sample)) {
    check(of_file(SAMPLE("everything.json")));
    check(of_file(SAMPLE("ring.json")));
    check(of_text(CSV));
    check(gzipped(widened(of_text(CSV))));
}

static void fail_each_allocation(content sample) {
    test_every_allocation_failure(make_graph, &sample);
}

TEST(any_allocation_may_fail) {
    for_each_sample(fail_each_allocation);
    content members = gzipped(of_text("{\"slotwise\": 1, \"name\": \"\\u00e9\\n\","));
    content second = gzipped(of_text("\"tasks\": []}"));
    CHECK(collect(&members, second.data, second.bytes));
    fail_each_allocation(members);
}

static sw_status open_file(const sw_allocator *allocator, void *path) {
    sw_source *source = NULL;
    sw_source_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_status status = sw_source_open(path, &options, &source, &test_error);
    sw_source_close(source);
    return status;
}

TEST(any_allocation_may_fail_while_a_model_or_a_plan_opens) {
    sw_source *source;
    sw_graph *graph;
    sw_plan *plan;
    CHECK_OK(sw_source_open(SAMPLE("ring.json"), NULL, &source, &test_error));
    CHECK_OK(sw_source_graph(source, NULL, &graph, &test_error));
    CHECK_OK(sw_plan_create(graph, NULL, &plan, &test_error));
    CHECK_OK(sw_plan_save(plan, test_scratch_path("ring.swg"), &test_error));
    sw_plan_release(plan);
    sw_graph_release(graph);
    sw_source_close(source);
    test_every_allocation_failure(open_file, (void *)test_scratch_path("ring.swg"));
    test_every_allocation_failure(open_file, SOURCE_DIR "/examples/model.onnx");
}

static sw_status load_profile(const sw_allocator *allocator, void *context) {
    const content *given = context;
    sw_profile profile;
    return sw_profile_load_memory(given->data, given->bytes, allocator, &profile, &test_error);
}

TEST(any_allocation_may_fail_while_a_packed_profile_loads) {
    content profile = gzipped(widened(of_text("{\"arch\": \"sm_90\", \"runtime\": [\"cuda\"]}")));
    test_every_allocation_failure(load_profile, &profile);
}

/* Answers SW_OK for the refusal that is expected, whose wording allocates too. */
static sw_status refuse_graph(const sw_allocator *allocator, void *context) {
    sw_status status = make_graph(allocator, context);
    CHECK(status != SW_OK);
    return status == SW_INVALID_ARGUMENT ? SW_OK : status;
}

TEST(any_allocation_may_fail_on_the_way_to_a_refusal) {
    static const char *const texts[] = {
        "{\"slotwise\": 1, \"buffers\": [{\"name\": \"t\", \"bytes\": 1}], "
        "\"tasks\": [{\"name\": \"a\", \"kernel\": \"k\", \"args\": [{\"in\": \"u\"}]}]}",
        "{\"slotwise\" 1}", "id,lower,upper,size\nb,0,1,1\nb,0,1,1\n"};
    for (size_t i = 0; i < SW_COUNT_OF(texts); i++) {
        content text = of_text(texts[i]);
        test_every_allocation_failure(refuse_graph, &text);
    }
}

static void damage_each_byte(content sample) {
    static const char replacements[] = "\"0,}\n\\9-";
    CHECK_OK(make_graph(NULL, &sample));
    for (size_t at = 0; at < sample.bytes; at++) {
        content damaged = sample;
        damaged.data[at] = replacements[at % sizeof replacements];
        content cut = sample;
        cut.bytes = at;
        CHECK(make_graph(NULL, &damaged) == SW_OK || strncmp(test_error.message, "sample: ", 8) == 0);
        CHECK(make_graph(NULL, &cut) == SW_OK || strncmp(test_error.message, "sample: ", 8) == 0);
    }
}

TEST(damage_gives_a_graph_or_a_message_that_names_the_file) {
    for_each_sample(damage_each_byte);
}

TEST(a_dump_is_the_text_that_was_read) {
    sw_source *source;
    sw_graph *graph;
    CHECK_OK(sw_source_open(SAMPLE("everything.json"), NULL, &source, &test_error));
    CHECK_EQ(sw_source_format(source), SW_FORMAT_JSON_GRAPH);
    CHECK(sw_source_plan(source) == NULL && sw_source_model(source) == NULL && sw_source_lifetimes(source) == NULL);
    CHECK_OK(sw_source_graph(source, NULL, &graph, &test_error));
    sw_source_close(source);
    content dumped = {{0}};
    CHECK_OK(sw_graph_write_json(graph, &(sw_text_sink){collect, &dumped}, &test_error));
    content expected = of_file(SAMPLE("everything.json"));
    CHECK_TEXT(dumped.data, expected.data);
    dumped.bytes = sizeof dumped.data - 1;
    CHECK_REFUSED(sw_graph_write_json(graph, &(sw_text_sink){collect, &dumped}, &test_error), SW_IO_ERROR, "write");
    sw_graph_release(graph);
}

static sw_status dump_named(const char *name, content *dumped) {
    sw_builder *builder;
    sw_graph *graph;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &(sw_task){sizeof(sw_task), 0, name, "k"}, &test_error));
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    sw_status status = sw_graph_write_json(graph, &(sw_text_sink){collect, dumped}, &test_error);
    sw_graph_release(graph);
    return status;
}

TEST(a_name_that_is_not_utf8_is_refused_before_any_output) {
    static const char *const broken[] = {"\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    content dumped = {{0}};
    for (size_t i = 0; i < SW_COUNT_OF(broken); i++) {
        CHECK_REFUSED(dump_named(broken[i], &dumped), SW_UNSUPPORTED, "not UTF-8");
    }
    CHECK_EQ(dumped.bytes, 0);
    CHECK_OK(dump_named("\xf0\x9f\x98\x80", &dumped));
}

TEST(rows_become_items_and_are_written_back) {
    sw_source *source;
    CHECK_OK(sw_source_open_memory(CSV, strlen(CSV), NULL, NULL, &source, &test_error));
    const sw_lifetimes *rows = sw_source_lifetimes(source);
    CHECK_EQ(rows->count, 2);
    CHECK_TEXT(rows->ids[0], "b\"");
    CHECK(rows->items[0].flags == 0 && rows->items[0].alignment == 4);
    CHECK(rows->items[1].flags == SW_ITEM_PINNED && rows->items[1].offset == 16);
    content written = {{0}};
    CHECK_OK(sw_lifetimes_write_csv(rows->items, rows->ids, NULL, 2, &(sw_text_sink){collect, &written}, &test_error));
    CHECK_TEXT(written.data, "id,lower,upper,size,alignment\n\"b\"\"\",0,2,10,4\na,1,3,20,1\n");
    sw_source_close(source);
}
