#include "tests/support/sketch.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/check.h"

enum { MOST_WORDS = 32 };

typedef struct statement {
    sw_builder *builder;
    sw_graph_properties properties;
    uint32_t body;
    char *words[MOST_WORDS + 1];
} statement;

static bool is(const char *word, const char *keyword) {
    return strcmp(word, keyword) == 0;
}

static uint64_t number(const char *text) {
    return strtoull(text, NULL, 10);
}

static sw_arg_kind arg_kind(const char *word) {
    sw_arg_kind kind = SW_ARG_IN;
    while (sw_arg_kind_name(kind) != NULL && !is(word, sw_arg_kind_name(kind))) {
        kind++;
    }
    return kind;
}

static sw_status add_buffer(const statement *line) {
    sw_buffer buffer = {sizeof buffer, SW_BUFFER_TEMP, line->words[0], number(line->words[1])};
    char *kind = strchr(line->words[0], ':');
    if (kind != NULL) {
        *kind++ = '\0';
        while (strcmp(sw_buffer_kind_name(buffer.kind), kind) != 0) {
            buffer.kind++;
        }
    }
    for (char *const *word = line->words + 2; *word != NULL; word++) {
        *(**word == '@' ? &buffer.offset : &buffer.alignment) = number(*word + 1);
        buffer.flags |= **word == '@' ? SW_BUFFER_PINNED : 0;
    }
    return sw_builder_add_buffer(line->builder, line->body, &buffer, NULL, &test_error);
}

/* Overwrites the digits with their bytes. */
static sw_arg parse_blob(char *digits) {
    size_t bytes = strlen(digits) / 2;
    for (size_t i = 0; i < bytes; i++) {
        digits[i] = (char)strtoul((char[]){digits[2 * i], digits[2 * i + 1], '\0'}, NULL, 16);
    }
    return (sw_arg){SW_ARG_BLOB, .bytes = bytes, .value.blob = digits};
}

static sw_arg parse_range(const statement *line, sw_arg_kind kind, char *text) {
    sw_arg arg = sw_arg_whole(kind, 0);
    char *suffix = text + strcspn(text, "[^=");
    if (*suffix == '[') {
        arg.offset = number(suffix + 1);
        const char *length = strchr(suffix, '+') + 1;
        arg.bytes = *length == ']' ? SW_WHOLE : number(length);
    } else if (*suffix != '\0') {
        const char *distance = strchr(suffix, '-');
        arg.sharing = distance != NULL ? SW_SHARING_OVERLAP : *suffix == '^' ? SW_SHARING_OVERWRITE : SW_SHARING_VIEW;
        arg.distance = distance != NULL ? (uint32_t)number(distance + 1) : 0;
        arg.value.sources = 1ULL << number(suffix + 1);
    }
    *suffix = '\0';
    arg.index = sw_builder_find_buffer(line->builder, line->body, text);
    return arg;
}

static sw_arg parse_arg(const statement *line, sw_arg_kind kind, char *text) {
    switch (kind) {
    case SW_ARG_SCRATCH:
        return (sw_arg){kind, .bytes = number(text)};
    case SW_ARG_I32:
        return (sw_arg){kind, .value.i32 = (int32_t)number(text)};
    case SW_ARG_I64:
    case SW_ARG_U64:
        return (sw_arg){kind, .value.u64 = number(text)};
    case SW_ARG_F32:
        return (sw_arg){kind, .value.f32 = strtof(text, NULL)};
    case SW_ARG_F64:
        return (sw_arg){kind, .value.f64 = strtod(text, NULL)};
    case SW_ARG_BLOB:
        return parse_blob(text);
    case SW_ARG_SCALAR:
        return (sw_arg){kind, sw_builder_find_scalar(line->builder, text)};
    default:
        return parse_range(line, kind, text);
    }
}

/* False if the pair is not part of a geometry. */
static bool parse_geometry(const char *key, char *text, sw_geometry *geometry) {
    if (is(key, "shared")) {
        geometry->shared_bytes = (uint32_t)number(text);
        return true;
    }
    uint32_t *lengths = is(key, "grid") ? geometry->grid : is(key, "block") ? geometry->block : NULL;
    for (size_t axis = 0; lengths != NULL && text != NULL && axis < SW_COUNT_OF(geometry->grid); axis++) {
        lengths[axis] = (uint32_t)number(strsep(&text, "x"));
    }
    return lengths != NULL;
}

static sw_status add_task(const statement *line) {
    sw_arg args[MOST_WORDS];
    const char *after[MOST_WORDS];
    sw_geometry geometry = {{1, 1, 1}, {1, 1, 1}};
    sw_task task = {sizeof task, 0, line->words[0], "kernel", NULL, args, NULL, after};
    for (char *const *word = line->words + 1; word[0] != NULL && word[1] != NULL; word += 2) {
        if (is(word[0], "after")) {
            after[task.after_count++] = word[1];
        } else if (is(word[0], "kernel")) {
            task.kernel = word[1];
        } else if (is(word[0], "call")) {
            task.kernel = NULL;
            task.call = word[1];
        } else if (parse_geometry(word[0], word[1], &geometry)) {
            task.geometry = &geometry;
        } else {
            args[task.arg_count++] = parse_arg(line, arg_kind(word[0]), word[1]);
        }
    }
    return sw_builder_add_task(line->builder, line->body, &task, &test_error);
}

static sw_status add_definition(statement *line) {
    sw_status status = sw_builder_add_definition(line->builder, line->words[1], &line->body, &test_error);
    for (char *const *word = line->words + 2; status == SW_OK && *word != NULL; word++) {
        sw_buffer parameter = {sizeof parameter, SW_BUFFER_PARAMETER, *word};
        status = sw_builder_add_buffer(line->builder, line->body, &parameter, NULL, &test_error);
    }
    return status;
}

/* False if the statement sets none. */
static bool parse_property(statement *line) {
    if (is(line->words[0], "graph")) {
        line->properties.name = line->words[1];
    } else if (is(line->words[0], "explicit")) {
        line->properties.explicit_edges = true;
    } else if (is(line->words[0], "host_tensor_data")) {
        line->properties.capabilities = SW_CAPABILITY_HOST_TENSOR_DATA;
    } else {
        return false;
    }
    return true;
}

static sw_status run_statement(statement *line) {
    char *const *words = line->words;
    if (is(words[0], "top")) {
        line->body = SW_TOP_LEVEL;
        return SW_OK;
    }
    if (is(words[0], "def")) {
        return add_definition(line);
    }
    if (is(words[0], "scalar") && words[2] != NULL) {
        return sw_builder_add_scalar(line->builder, words[1], arg_kind(words[2]), NULL, &test_error);
    }
    if (parse_property(line)) {
        return sw_builder_set_properties(line->builder, &line->properties, &test_error);
    }
    return words[1] != NULL && strchr("0123456789", words[1][0]) != NULL ? add_buffer(line) : add_task(line);
}

sw_status test_sketch(const char *text, sw_graph **out_graph) {
    statement line = {.properties.struct_size = sizeof line.properties};
    sw_status status = sw_builder_create(NULL, &line.builder, &test_error);
    char *copy = strdup(text);
    for (char *rest = copy, *words; status == SW_OK && (words = strsep(&rest, ";")) != NULL;) {
        char *position;
        memset(line.words, 0, sizeof line.words);
        for (size_t i = 0; i < MOST_WORDS && (line.words[i] = strtok_r(words, " ", &position)) != NULL; i++) {
            words = NULL;
        }
        status = line.words[0] != NULL ? run_statement(&line) : SW_OK;
    }
    if (status == SW_OK) {
        status = sw_builder_finish(line.builder, out_graph, &test_error);
    }
    free(copy);
    sw_builder_destroy(line.builder);
    return status;
}

sw_status test_sketch_plan(const char *text, const sw_plan_options *options, sw_plan **out_plan) {
    sw_graph *graph = NULL;
    sw_status status = test_sketch(text, &graph);
    if (status == SW_OK) {
        status = sw_plan_create(graph, options, out_plan, &test_error);
    }
    sw_graph_release(graph);
    return status;
}
