#include "tests/support/sketch.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"

enum { MOST_WORDS = 32 };

typedef struct statement {
    sw_builder *builder;
    uint32_t body;
    char *words[MOST_WORDS + 1];
} statement;

static uint64_t number(const char *text) {
    return strtoull(text, NULL, 10);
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

static sw_arg parse_arg(const statement *line, const char *kind, char *text) {
    sw_arg arg = sw_arg_whole(SW_ARG_IN, 0);
    while (strcmp(sw_arg_kind_name(arg.kind), kind) != 0) {
        arg.kind++;
    }
    if (arg.kind >= SW_ARG_SCRATCH) {
        return (sw_arg){arg.kind, .bytes = number(text), .value.u64 = number(text)};
    }
    char *suffix = text + strcspn(text, "[^=");
    if (*suffix == '[') {
        arg.offset = number(suffix + 1);
        arg.bytes = number(strchr(suffix, '+') + 1);
    } else if (*suffix != '\0') {
        arg.sharing = *suffix == '^' ? SW_SHARING_OVERWRITE : SW_SHARING_VIEW;
        arg.value.sources = 1ULL << number(suffix + 1);
    }
    *suffix = '\0';
    arg.index = sw_builder_find_buffer(line->builder, line->body, text);
    return arg;
}

static sw_status add_task(const statement *line) {
    sw_arg args[MOST_WORDS];
    const char *after[MOST_WORDS];
    sw_task task = {sizeof task, 0, line->words[0], "kernel", NULL, args, NULL, after};
    for (char *const *word = line->words + 1; word[0] != NULL && word[1] != NULL; word += 2) {
        if (strcmp(word[0], "after") == 0) {
            after[task.after_count++] = word[1];
        } else if (strcmp(word[0], "call") == 0) {
            task.kernel = NULL;
            task.call = word[1];
        } else {
            args[task.arg_count++] = parse_arg(line, word[0], word[1]);
        }
    }
    return sw_builder_add_task(line->builder, line->body, &task, &test_error);
}

static sw_status run_statement(statement *line) {
    if (strcmp(line->words[0], "top") == 0) {
        line->body = SW_TOP_LEVEL;
        return SW_OK;
    }
    if (strcmp(line->words[0], "explicit") == 0) {
        return sw_builder_set_properties(line->builder, &(sw_graph_properties){sizeof(sw_graph_properties), true},
                                         &test_error);
    }
    if (strcmp(line->words[0], "def") != 0) {
        return line->words[1] != NULL && strchr("0123456789", line->words[1][0]) != NULL ? add_buffer(line)
                                                                                         : add_task(line);
    }
    sw_status status = sw_builder_add_definition(line->builder, line->words[1], &line->body, &test_error);
    for (char *const *word = line->words + 2; status == SW_OK && *word != NULL; word++) {
        sw_buffer parameter = {sizeof parameter, SW_BUFFER_PARAMETER, *word};
        status = sw_builder_add_buffer(line->builder, line->body, &parameter, NULL, &test_error);
    }
    return status;
}

sw_status test_sketch(const char *text, sw_graph **out_graph) {
    statement line = {0};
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
