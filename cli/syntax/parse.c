/* Reads the words of a command line by the command's table. */
#include <string.h>

#include "base/suggest.h"
#include "cli/syntax/command.h"
#include "cli/syntax/values.h"

static sw_status refuse_option(const cli_call *call, const char *typed, sw_error *error) {
    const char *bare = typed + strspn(typed, "-");
    sw_near_name suggestion = {.typed = bare};
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(call->command, i)) != NULL; i++) {
        sw_near_name_offer(&suggestion, option->name);
    }
    sw_near_name_offer(&suggestion, "help");
    if (suggestion.best != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s has no option %s; did you mean --%s?", call->command->name,
                       typed, suggestion.best);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "%s has no option %s", call->command->name, typed);
}

static const cli_option *find_option(const cli_command *command, const char *typed) {
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        if (typed[1] == '-' ? strcmp(typed + 2, option->name) == 0 : typed[1] == option->letter && typed[2] == '\0') {
            break;
        }
    }
    return option;
}

static sw_status read_choice(sw_pool *pool, cli_value *value, sw_error *error) {
    char *rest = sw_pool_format(pool, "%s", value->option->value);
    if (rest == NULL) {
        return sw_fail_memory(error);
    }
    sw_near_name suggestion = {.typed = value->text};
    size_t length = strcspn(value->text, value->option->takes_detail ? ":" : "");
    for (const char *word; (word = strsep(&rest, "|")) != NULL; value->number++) {
        if (strlen(word) == length && strncmp(word, value->text, length) == 0) {
            return SW_OK;
        }
        sw_near_name_offer(&suggestion, word);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" is not one of %s%s", value->text, value->option->value,
                   sw_near_name_text(&suggestion));
}

static sw_status read_value(sw_pool *pool, cli_value *value, sw_error *error) {
    switch (value->option->kind) {
    case CLI_CHOICE:
        return read_choice(pool, value, error);
    case CLI_COUNT:
        return cli_read_count(value->text, &value->number, error);
    case CLI_SIZE:
        return cli_read_size(value->text, &value->number, error);
    case CLI_REAL:
        return cli_read_real(value->text, &value->real, error);
    default:
        return SW_OK;
    }
}

/* Takes the option at `*at`, and moves `*at` on if the next word is its value. */
static sw_status take_option(cli_call *call, int count, char *const *words, int *at, sw_error *error) {
    const char *word = words[*at];
    size_t length = strcspn(word, "=");
    const char *typed = sw_pool_text(&call->pool, word, length);
    if (typed == NULL) {
        return sw_fail_memory(error);
    }
    const cli_option *option = length > 1 ? find_option(call->command, typed) : NULL;
    if (option == NULL) {
        return refuse_option(call, typed, error);
    }
    cli_value value = {.option = option, .text = ""};
    if (word[length] == '=') {
        if (option->kind == CLI_FLAG) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "%s takes no value", typed);
        }
        value.text = word + length + 1;
    } else if (option->kind != CLI_FLAG && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0) {
        value.text = words[++*at];
    }
    if (option->kind != CLI_FLAG && value.text[0] == '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s needs a value: %s %s", typed, typed, option->value);
    }
    if (!option->repeats && strcmp(cli_text(call, option->name, value.text), value.text) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s is given twice, with different values", typed);
    }
    sw_status status = read_value(&call->pool, &value, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "%s", typed);
        return status;
    }
    return SW_PUSH(&call->pool, &call->values, value) ? SW_OK : sw_fail_memory(error);
}

static sw_status check_complete(const cli_call *call, sw_error *error) {
    const cli_command *command = call->command;
    if (call->operands.count < command->min_operands) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s needs %s", command->name, command->operands);
    }
    if (call->operands.count > command->max_operands) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%s takes %s, so \"%s\" is one too many", command->name,
                       command->operands != NULL ? command->operands : "only options",
                       call->operands.items[command->max_operands]);
    }
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        if (option->required && !cli_given(call, option->name)) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "%s needs --%s %s", command->name, option->name, option->value);
        }
    }
    return SW_OK;
}

sw_status cli_parse(cli_call *call, int count, char *const *words, sw_error *error) {
    for (int at = 0; at < count && strcmp(words[at], "--") != 0; at++) {
        if (strcmp(words[at], "--help") == 0 || strcmp(words[at], "-h") == 0) {
            call->wants_help = true;
            return SW_OK;
        }
    }
    bool options_ended = false;
    for (int at = 0; at < count; at++) {
        const char *word = words[at];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1] != '\0') {
            SW_TRY(take_option(call, count, words, &at, error));
        } else if (!SW_PUSH(&call->pool, &call->operands, word)) {
            return sw_fail_memory(error);
        }
    }
    return check_complete(call, error);
}
