#include <stdio.h>
#include <string.h>

#include "cli/manual/manual.h"
#include "cli/syntax/command.h"

/* Text inside single quotes: `quote` stands for one of those, and a backslash goes before each of `special`. */
static void print_quoted(const char *text, const char *quote, const char *special) {
    for (; *text != '\0'; text++) {
        if (*text == '\'') {
            (void)fputs(quote, stdout);
        } else {
            (void)printf("%s%c", strchr(special, *text) != NULL ? "\\" : "", *text);
        }
    }
}

static void print_choices(const cli_option *option) {
    for (const char *letter = option->value; *letter != '\0'; letter++) {
        (void)putchar(*letter == '|' ? ' ' : *letter);
    }
}

static void print_command_names(void) {
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("%s%s", command != cli_commands ? " " : "", (*command)->name);
    }
}

/* As --device NAME|FILE does. */
static bool takes_path(const cli_option *option) {
    return option->kind == CLI_PATH || (option->kind == CLI_TEXT && strstr(option->value, "FILE") != NULL);
}

static void print_bash_command(const cli_command *command) {
    (void)printf("    %s)\n        case $option in\n", command->name);
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        if (option->kind == CLI_FLAG) {
            continue;
        }
        (void)printf("        --%s", option->name);
        if (option->letter != 0) {
            (void)printf(" | -%c", option->letter);
        }
        if (option->kind == CLI_CHOICE) {
            (void)fputs(") words='", stdout);
            print_choices(option);
            (void)puts("' ;;");
        } else {
            (void)puts(takes_path(option) ? ") return ;;" : ") words= ;;");
        }
    }
    (void)fputs("        *)\n            if [[ $word == -* ]]; then words='--help", stdout);
    for (size_t i = 0; (option = cli_option_at(command, i)) != NULL; i++) {
        (void)printf(" --%s", option->name);
    }
    (void)printf("'; else %s; fi ;;\n        esac ;;\n", command == &cli_help_command ? "words=$commands" : "return");
}

void cli_print_bash_completion(void) {
    (void)fputs("# A plain return leaves the word to bash, which completes file names.\n"
                "_slotwise() {\n"
                "    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} words\n"
                "    local commands='",
                stdout);
    print_command_names();
    (void)puts("'\n"
               "    # Bash splits --name=value into three words.\n"
               "    if [[ $word == = ]]; then word=; elif [[ $option == = ]]; then\n"
               "        option=${COMP_WORDS[COMP_CWORD - 2]}\n"
               "    fi\n"
               "    COMPREPLY=()\n"
               "    ((COMP_CWORD == 1)) && words=\"$commands --help --version\" || case ${COMP_WORDS[1]} in");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        print_bash_command(*command);
    }
    (void)puts("    esac\n"
               "    compopt +o default 2>/dev/null\n"
               "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
               "}\n"
               "complete -o default -F _slotwise slotwise");
}

static void print_zsh_option(const cli_option *option, const char *dashes, const char *name, const char *equals) {
    (void)printf(" \\\n        '%s%s%s%s[", option->repeats ? "*" : "", dashes, name,
                 option->kind != CLI_FLAG ? equals : "");
    print_quoted(option->help, "'\\''", "[]\\");
    (void)putchar(']');
    if (option->kind != CLI_FLAG) {
        (void)putchar(':');
        print_quoted(option->value, "'\\''", ":\\");
        (void)fputs(option->kind == CLI_CHOICE ? ":(" : takes_path(option) ? ":_files" : ": ", stdout);
    }
    if (option->kind == CLI_CHOICE) {
        print_choices(option);
        (void)putchar(')');
    }
    (void)putchar('\'');
}

void cli_print_zsh_completion(void) {
    (void)puts("#compdef slotwise\n\nlocal -a commands=(");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("    '%s:", (*command)->name);
        print_quoted((*command)->summary, "'\\''", "");
        (void)puts("'");
    }
    (void)puts(")\nif ((CURRENT == 2)); then\n    _describe command commands\n    return\nfi\n"
               "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("%s)\n    _arguments -S '--help[show options and examples]' '%s'", (*command)->name,
                     *command == &cli_help_command ? "1:command:{_describe command commands}" : "*:file:_files");
        const cli_option *option;
        for (size_t i = 0; (option = cli_option_at(*command, i)) != NULL; i++) {
            print_zsh_option(option, "--", option->name, "=");
            if (option->letter != 0) {
                print_zsh_option(option, "-", (const char[]){option->letter, '\0'}, "");
            }
        }
        (void)puts(" ;;");
    }
    (void)puts("esac");
}

static void end_fish_line(const char *description) {
    (void)fputs(" -d '", stdout);
    print_quoted(description, "\\'", "\\");
    (void)puts("'");
}

void cli_print_fish_completion(void) {
    (void)puts("complete -c slotwise -l help -d 'show options and examples'\n"
               "complete -c slotwise -n __fish_use_subcommand -l version -d 'show the version'");
    for (const cli_command *const *command = cli_commands; *command != NULL; command++) {
        (void)printf("complete -c slotwise -n '__fish_use_subcommand; or __fish_seen_subcommand_from help' -f -a %s",
                     (*command)->name);
        end_fish_line((*command)->summary);
        const cli_option *option;
        for (size_t i = 0; (option = cli_option_at(*command, i)) != NULL; i++) {
            (void)printf("complete -c slotwise -n '__fish_seen_subcommand_from %s' -l %s%s", (*command)->name,
                         option->name,
                         option->kind == CLI_FLAG ? ""
                         : takes_path(option)     ? " -r"
                                                  : " -x");
            if (option->letter != 0) {
                (void)printf(" -s %c", option->letter);
            }
            if (option->kind == CLI_CHOICE) {
                (void)fputs(" -a '", stdout);
                print_choices(option);
                (void)putchar('\'');
            }
            end_fish_line(option->help);
        }
    }
}
