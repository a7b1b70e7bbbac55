#include "cli/syntax/command.h"

#include <string.h>

#include "base/suggest.h"

const cli_command *const cli_commands[] = {
#define COMMAND(name) &cli_##name##_command,
#include "cli/command_list.h"
#undef COMMAND
    NULL};

sw_status cli_find_command(const char *name, const cli_command **out_command, sw_error *error) {
    sw_near_name suggestion = {.typed = name};
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        if (strcmp((*command)->name, name) == 0) {
            *out_command = *command;
            return SW_OK;
        }
        sw_near_name_offer(&suggestion, (*command)->name);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "unknown command \"%s\"%s", name, sw_near_name_text(&suggestion));
}

bool cli_option_is_hidden(const cli_command *command, const cli_option *option) {
    for (const cli_option *own = command->options; own != NULL && own->name != NULL; own++) {
        if (strcmp(own->name, option->name) == 0) {
            return own != option;
        }
    }
    return false;
}

const cli_option *cli_option_at(const cli_command *command, size_t index) {
    const cli_option *option = command->options;
    for (size_t group = 0;; group++) {
        for (; option != NULL && option->name != NULL; option++) {
            if (!cli_option_is_hidden(command, option) && index-- == 0) {
                return option;
            }
        }
        if (group == CLI_MAX_GROUPS || command->groups[group] == NULL) {
            return NULL;
        }
        option = command->groups[group]->options;
    }
}

const cli_value *cli_next_value(const cli_call *call, const char *name, const cli_value *previous) {
    for (size_t i = previous != NULL ? (size_t)(previous - call->values.items) + 1 : 0; i < call->values.count; i++) {
        if (strcmp(call->values.items[i].option->name, name) == 0) {
            return &call->values.items[i];
        }
    }
    return NULL;
}

bool cli_given(const cli_call *call, const char *name) {
    return cli_next_value(call, name, NULL) != NULL;
}

const char *cli_text(const cli_call *call, const char *name, const char *fallback) {
    const cli_value *value = cli_next_value(call, name, NULL);
    return value != NULL ? value->text : fallback;
}

uint64_t cli_number(const cli_call *call, const char *name, uint64_t fallback) {
    const cli_value *value = cli_next_value(call, name, NULL);
    return value != NULL ? value->number : fallback;
}

double cli_real(const cli_call *call, const char *name, double fallback) {
    const cli_value *value = cli_next_value(call, name, NULL);
    return value != NULL ? value->real : fallback;
}

const cli_option *cli_group_given(const cli_call *call, const cli_group *group) {
    for (const cli_option *option = group->options; option->name != NULL; option++) {
        if (cli_given(call, option->name)) {
            return option;
        }
    }
    return NULL;
}

sw_status cli_defer(cli_call *call, void (*release)(void *object), void *object, sw_error *error) {
    if (!SW_PUSH(&call->pool, &call->cleanups, (cli_cleanup){release, object})) {
        release(object);
        return sw_fail_memory(error);
    }
    return SW_OK;
}

void cli_call_release(cli_call *call) {
    while (call->cleanups.count > 0) {
        cli_cleanup cleanup = call->cleanups.items[--call->cleanups.count];
        cleanup.release(cleanup.object);
    }
    sw_pool_release(&call->pool);
}
