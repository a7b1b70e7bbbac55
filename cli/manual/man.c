#include <stdio.h>

#include "cli/manual/manual.h"
#include "cli/syntax/command.h"
#include "slotwise/version.h"

enum { MOST_GROUPS = 32 };

/* So that what is copied from the page can be typed: roff would make hyphens and curly quotes of these. */
static void print_roff(const char *before, const char *text, const char *after) {
    (void)fputs(before, stdout);
    for (; *text != '\0'; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '\'' ? "\\(aq" : NULL;
        (void)(escape != NULL ? fputs(escape, stdout) : putchar(*text));
    }
    (void)fputs(after, stdout);
}

static void print_form(const cli_option *option) {
    print_roff("\\fB\\-\\-", option->name, "\\fR");
    if (option->kind != CLI_FLAG) {
        print_roff(" \\fI", option->value, "\\fR");
    }
}

static void print_options(const cli_option *options) {
    for (const cli_option *option = options; option != NULL && option->name != NULL; option++) {
        (void)puts(".TP");
        if (option->letter != 0) {
            (void)printf("\\fB\\-%c\\fR, ", option->letter);
        }
        print_form(option);
        print_roff("\n\\&", option->help, "\n");
    }
}

static void print_command(const cli_command *command) {
    (void)printf(".SS %s\n\\fBslotwise %s\\fR", command->name, command->name);
    if (command->operands != NULL) {
        print_roff(" \\fI", command->operands, "\\fR");
    }
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        if (option->required) {
            (void)putchar(' ');
            print_form(option);
        }
    }
    print_roff("\n.RS\n\\&", command->summary, "\n.RE\n");
    if (command->description != NULL) {
        print_roff(".PP\n\\&", command->description, "\n");
    }
    print_options(command->options);
    for (size_t i = 0; i < CLI_MAX_GROUPS && command->groups[i] != NULL; i++) {
        print_roff(i == 0 ? ".PP\nShared options: " : ", ", command->groups[i]->title,
                   i + 1 == CLI_MAX_GROUPS || command->groups[i + 1] == NULL ? ".\n" : "");
    }
    for (size_t i = 0; i < CLI_MAX_EXAMPLES && command->examples[i].arguments != NULL; i++) {
        print_roff(".TP\n$ slotwise ", command->examples[i].arguments, "\n");
        print_roff("\\&", command->examples[i].purpose, "\n");
    }
}

static void print_groups(void) {
    const cli_group *printed[MOST_GROUPS];
    size_t count = 0;
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        for (size_t i = 0; i < CLI_MAX_GROUPS && (*command)->groups[i] != NULL; i++) {
            const cli_group *group = (*command)->groups[i];
            size_t at = 0;
            while (at < count && printed[at] != group) {
                at++;
            }
            if (at == count && count < MOST_GROUPS) {
                printed[count++] = group;
                print_roff(".SS ", group->title, "\n");
                print_options(group->options);
            }
        }
    }
}

void cli_print_man_page(void) {
    (void)printf(".TH SLOTWISE 1 \"\" \"Slotwise %s\" \"User Commands\"\n.nh\n.ad l\n", sw_version());
    (void)puts(".SH NAME\nslotwise \\- exact device memory sizes for accelerator graphs\n"
               ".SH SYNOPSIS\n\\fBslotwise\\fR \\fICOMMAND\\fR [\\fIFILE\\fR...] [\\fIOPTION\\fR...]\n.br\n"
               "\\fBslotwise \\-\\-help\\fR | \\fB\\-\\-version\\fR");
    print_roff(".SH DESCRIPTION\n", CLI_PITCH "\n.PP\n" CLI_CONVENTIONS, "\n.SH COMMANDS\n");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        print_command(*command);
    }
    (void)puts(".SH SHARED OPTIONS");
    print_groups();
    (void)puts(".SH SEE ALSO\nThe manual, in \\fIshare/doc/slotwise\\fR under the installation prefix.");
}
