#include <stdio.h>
#include <string.h>

#include "cli/manual/manual.h"
#include "cli/syntax/command.h"

enum { PAGE_COLUMNS = 100, HELP_COLUMN = 32 };

/* Prints words from `column` on, where the cursor already is, and ends the line. */
static void print_wrapped(const char *text, int column) {
    int at = column;
    while (*text != '\0') {
        int length = (int)strcspn(text, " ");
        if (at > column && at + 1 + length > PAGE_COLUMNS) {
            at = printf("\n%*s", column, "") - 1;
        }
        at += printf("%s%.*s", at > column ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    (void)putchar('\n');
}

static int print_option_form(const cli_option *option, bool both_names) {
    int length = option->letter != 0 ? printf("-%c%s", option->letter, both_names ? ", " : "") : 0;
    length += option->letter == 0 || both_names ? printf("--%s", option->name) : 0;
    return length + (option->kind != CLI_FLAG ? printf(" %s", option->value) : 0);
}

static void print_options(const cli_command *command, const char *title, const cli_option *options) {
    (void)printf("\n%s:\n", title);
    for (const cli_option *option = options; option->name != NULL; option++) {
        if (cli_option_is_hidden(command, option)) {
            continue;
        }
        (void)fputs("  ", stdout);
        int at = 2 + print_option_form(option, true);
        if (at + 2 > HELP_COLUMN) {
            (void)putchar('\n');
            at = 0;
        }
        (void)printf("%*s", HELP_COLUMN - at, "");
        print_wrapped(option->help, HELP_COLUMN);
    }
}

static void print_example(const cli_example *example) {
    (void)printf("  slotwise %s\n      ", example->arguments);
    print_wrapped(example->purpose, 6);
}

void cli_print_help(const cli_command *command) {
    (void)printf("slotwise %s: %s\n\nUsage: slotwise %s", command->name, command->summary, command->name);
    if (command->operands != NULL) {
        (void)printf(" %s", command->operands);
    }
    bool has_optional = false;
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        if (option->required) {
            (void)putchar(' ');
            (void)print_option_form(option, false);
        }
        has_optional |= !option->required;
    }
    (void)puts(has_optional ? " [OPTION...]" : "");
    if (command->description != NULL) {
        (void)putchar('\n');
        print_wrapped(command->description, 0);
    }
    if (command->options != NULL) {
        print_options(command, "Options", command->options);
    }
    for (size_t i = 0; i < CLI_MAX_GROUPS && command->groups[i] != NULL; i++) {
        print_options(command, command->groups[i]->title, command->groups[i]->options);
    }
    (void)puts("\nExamples:");
    for (size_t i = 0; i < CLI_MAX_EXAMPLES && command->examples[i].arguments != NULL; i++) {
        print_example(&command->examples[i]);
    }
}

static void print_overview(void) {
    (void)puts(CLI_PITCH "\n\n"
                         "Usage: slotwise COMMAND [FILE...] [OPTION...]\n"
                         "       slotwise --help | --version\n\nCommands:");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("  %-9s %s\n", (*command)->name, (*command)->summary);
    }
    (void)puts("\nExamples:");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("  slotwise %s\n", (*command)->examples[0].arguments);
    }
    (void)putchar('\n');
    print_wrapped(CLI_CONVENTIONS, 0);
}

static sw_status run(cli_call *call, sw_error *error) {
    /* In the order of the words of --format. */
    static void (*const printers[])(void) = {print_overview, cli_print_man_page, cli_print_bash_completion,
                                             cli_print_zsh_completion, cli_print_fish_completion};
    uint64_t format = cli_number(call, "format", 0);
    if (call->operands.count == 0) {
        printers[format]();
        return SW_OK;
    }
    if (format != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--format %s covers every command, so it takes none",
                       cli_text(call, "format", ""));
    }
    const cli_command *command;
    SW_TRY(cli_find_command(call->operands.items[0], &command, error));
    cli_print_help(command);
    return SW_OK;
}

static const cli_option options[] = {
    {"format", CLI_CHOICE, "text|man|bash|zsh|fish", "print the man page, or a shell's completion script"}, {0}};

const cli_command cli_help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .max_operands = 1,
    .summary = "show a command's options and examples",
    .options = options,
    .examples = {{"help size", "the same as slotwise size --help"},
                 {"help --format bash", "a script for bash to source"}},
    .run = run,
};
