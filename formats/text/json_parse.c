/* Builds the index from yajl's events. */
#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "base/checked.h"
#include "formats/text/json.h"
#include "slotwise/limits.h"

/* An escaped string is copied, which takes the memory of a few values. */
enum { SHORT_VALUE_BYTES = 16, VALUES_PER_COPY = 3 };

typedef struct json_parser {
    sw_json *json;
    yajl_handle handle;
    sw_pool pool;    /* yajl's blocks */
    jmp_buf abandon; /* once `failure` and the error are set */
    sw_status failure;
    size_t consumed;
    uint32_t depth;
    sw_json_node open[SW_MAX_JSON_DEPTH];
    uint32_t short_values[SW_MAX_JSON_DEPTH + 1]; /* by depth: in the open array or object */
} json_parser;

/* yajl does not check its allocations, so a failed one must not return to it. The pool frees what it leaves. */
static _Noreturn void abandon(json_parser *parser, sw_status failure) {
    parser->failure = failure;
    longjmp(parser->abandon, 1);
}

static void check_token_bytes(json_parser *parser, size_t bytes) {
    if (bytes > SW_MAX_JSON_TOKEN_BYTES) {
        abandon(parser, sw_fail(parser->json->error, SW_LIMIT_EXCEEDED,
                                "a string or number may have at most %u bytes (SW_MAX_JSON_TOKEN_BYTES)",
                                SW_MAX_JSON_TOKEN_BYTES));
    }
}

static void *reallocate(void *context, void *block, size_t bytes) {
    json_parser *parser = context;
    /* Only the buffer for one token grows large, and by doubling. */
    check_token_bytes(parser, bytes / 2);
    size_t capacity = 0;
    void *grown = sw_pool_grow(&parser->pool, block, &capacity, bytes, 1);
    if (capacity == 0) {
        abandon(parser, sw_fail_memory(parser->json->error));
    }
    return grown;
}

static void *allocate(void *context, size_t bytes) {
    return reallocate(context, NULL, bytes);
}

static void release(void *context, void *block) {
    sw_pool_free(&((json_parser *)context)->pool, block);
}

/* yajl tells only where a token ends, but nothing else than this lies between two. */
static size_t next_token_start(const json_parser *parser) {
    sw_text text = parser->json->text;
    size_t at = parser->consumed;
    while (at < text.bytes && (text.data[at] == ',' || text.data[at] == ':' || (uint8_t)text.data[at] <= ' ')) {
        at++;
    }
    return at;
}

static int add_token(json_parser *parser, size_t extent) {
    sw_json *json = parser->json;
    if (!SW_PUSH(&json->pool, &json->tokens, (sw_json_token){(uint32_t)next_token_start(parser), (uint32_t)extent})) {
        abandon(parser, sw_fail_memory(parser->json->error));
    }
    parser->consumed = yajl_get_bytes_consumed(parser->handle);
    return true;
}

/* The index of a short value is larger than its text, and no format has a longer list of them than of tasks. */
static void count_if_short(json_parser *parser, size_t bytes, size_t values) {
    if (bytes < SHORT_VALUE_BYTES &&
        (parser->short_values[parser->depth] += (uint32_t)values) > SW_MAX_JSON_SHORT_VALUES) {
        abandon(parser,
                sw_fail(parser->json->error, SW_LIMIT_EXCEEDED,
                        "an array or object may have at most %u values of under %d bytes (SW_MAX_JSON_SHORT_VALUES)",
                        SW_MAX_JSON_SHORT_VALUES, SHORT_VALUE_BYTES));
    }
}

static int add_literal(json_parser *parser, size_t extent) {
    count_if_short(parser, extent, 1);
    return add_token(parser, extent);
}

static int on_null(void *parser) {
    return add_literal(parser, 0);
}

static int on_boolean(void *parser, int value) {
    return add_literal(parser, value != 0);
}

static int on_number(void *parser, const char *text, size_t bytes) {
    (void)text;
    check_token_bytes(parser, bytes);
    return add_literal(parser, bytes);
}

static int on_string(void *context, const unsigned char *text, size_t bytes) {
    json_parser *parser = context;
    sw_json *json = parser->json;
    check_token_bytes(parser, bytes);
    if (bytes == 0 || (uintptr_t)text - (uintptr_t)json->text.data < json->text.bytes) {
        return add_literal(parser, bytes);
    }
    count_if_short(parser, bytes, 1 + VALUES_PER_COPY);
    sw_text copy = {sw_pool_text(&json->pool, (const char *)text, bytes), bytes};
    if (copy.data == NULL || !SW_PUSH(&json->pool, &json->escaped, copy)) {
        abandon(parser, sw_fail_memory(parser->json->error));
    }
    return add_token(parser, (json->escaped.count - 1) | SW_JSON_ESCAPED);
}

static int on_open(void *context) {
    json_parser *parser = context;
    if (parser->depth == SW_MAX_JSON_DEPTH) {
        abandon(parser, sw_fail(parser->json->error, SW_LIMIT_EXCEEDED,
                                "JSON may nest at most %u deep (SW_MAX_JSON_DEPTH)", SW_MAX_JSON_DEPTH));
    }
    parser->open[parser->depth++] = (sw_json_node)parser->json->tokens.count;
    parser->short_values[parser->depth] = 0;
    return add_token(parser, 0);
}

static int on_close(void *context) {
    json_parser *parser = context;
    sw_json *json = parser->json;
    sw_json_node node = parser->open[--parser->depth];
    json->tokens.items[node].extent = (uint32_t)json->tokens.count;
    size_t end = yajl_get_bytes_consumed(parser->handle);
    count_if_short(parser, end - json->tokens.items[node].position, json->tokens.count - node);
    parser->consumed = end;
    return true;
}

/* The usual slips, which yajl's own words do not name. */
static const char *name_slip(const json_parser *parser, sw_text token) {
    sw_text between = {parser->json->text.data + parser->consumed, next_token_start(parser) - parser->consumed};
    if ((sw_text_starts_with(token, "]") || sw_text_starts_with(token, "}")) &&
        sw_text_is(sw_text_trim(between), ",")) {
        return "JSON allows no comma before a closing bracket";
    }
    if (sw_text_starts_with(token, "/") || sw_text_starts_with(token, "#")) {
        return "JSON has no comments";
    }
    if (sw_text_starts_with(token, "NaN") || sw_text_starts_with(token, "Infinity") ||
        sw_text_starts_with(token, "-Infinity")) {
        return "JSON has no NaN or Infinity; an f32 or f64 may be \"nan\", \"inf\" or \"-inf\", in quotes";
    }
    if (sw_text_starts_with(token, "'") || sw_text_starts_with(token, "\xe2\x80\x9c")) {
        return "JSON takes only straight double quotes";
    }
    return NULL;
}

static sw_status explain(json_parser *parser, bool at_end) {
    const sw_json *json = parser->json;
    if (at_end && parser->depth > 0) {
        return sw_fail(json->error, SW_INVALID_ARGUMENT,
                       "the JSON ends too early: the file is truncated, or lacks a bracket");
    }
    const char *slip = name_slip(parser, sw_text_after(json->text, next_token_start(parser)));
    if (slip != NULL) {
        return sw_fail(json->error, SW_INVALID_ARGUMENT, "%s", slip);
    }
    const char *message = (const char *)yajl_get_error(parser->handle, false, NULL, 0);
    return sw_fail(json->error, SW_INVALID_ARGUMENT, "JSON %.*s", (int)strcspn(message, "\n"), message);
}

static sw_status parse(json_parser *parser) {
    static const yajl_callbacks callbacks = {on_null, on_boolean, NULL,     NULL,    on_number, on_string,
                                             on_open, on_string,  on_close, on_open, on_close};
    if (setjmp(parser->abandon) != 0) {
        return parser->failure;
    }
    parser->handle = yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, release, parser}, parser);
    sw_text text = parser->json->text;
    if (yajl_parse(parser->handle, (const unsigned char *)text.data, text.bytes) != yajl_status_ok) {
        return explain(parser, false);
    }
    return yajl_complete_parse(parser->handle) == yajl_status_ok ? SW_OK : explain(parser, true);
}

sw_status sw_json_parse(sw_json *json) {
    json_parser parser = {.json = json, .pool = sw_pool_make(&json->pool.allocator)};
    sw_status status = parse(&parser);
    sw_pool_release(&parser.pool);
    if (status != SW_OK && status != SW_OUT_OF_MEMORY) {
        sw_text_place place = sw_text_locate(json->text, next_token_start(&parser));
        sw_error_prefix(json->error, "line %zu, column %zu", place.line, place.column);
    }
    return status;
}
