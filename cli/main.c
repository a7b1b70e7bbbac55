#include <signal.h>
#include <string.h>

#include "cli/output/terminal.h"
#include "cli/syntax/command.h"
#include "slotwise/version.h"

enum { EXIT_YES = 0, EXIT_NO = 1, EXIT_TROUBLE = 2 };

static int refuse_usage(const cli_command *command, const char *message) {
    cli_message("%s", message);
    (void)fprintf(stderr, "See \"slotwise help%s%s\".\n", command != NULL ? " " : "",
                  command != NULL ? command->name : "");
    return EXIT_TROUBLE;
}

static int run_call(cli_call *call, int count, char *const *words) {
    sw_error error = {0};
    if (cli_parse(call, count, words, &error) != SW_OK) {
        return refuse_usage(call->command, error.message);
    }
    if (call->wants_help) {
        cli_print_help(call->command);
        return EXIT_YES;
    }
    sw_status status = call->command->run(call, &error);
    if (status == SW_OK) {
        return call->answer_is_no ? EXIT_NO : EXIT_YES;
    }
    cli_message("%s", error.message);
    return status == SW_UNSAFE_PLAN || status == SW_DOES_NOT_FIT ? EXIT_NO : EXIT_TROUBLE;
}

static int run_words(int count, char *const *words) {
    if (count <= 0) {
        return refuse_usage(NULL, "a command is needed, such as: slotwise size model.onnx");
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "-V") == 0) {
        cli_line("slotwise %s", sw_version());
        return EXIT_YES;
    }
    cli_call call = {.command = &cli_help_command, .pool = sw_pool_make(NULL)};
    sw_error error;
    if (strcmp(words[0], "--help") != 0 && strcmp(words[0], "-h") != 0 &&
        cli_find_command(words[0], &call.command, &error) != SW_OK) {
        if (words[0][0] == '-') {
            sw_error_set(&error, SW_INVALID_ARGUMENT,
                         "unknown option %s: only --help and --version may come before the command", words[0]);
        }
        return refuse_usage(NULL, error.message);
    }
    int exit_status = run_call(&call, count - 1, words + 1);
    cli_call_release(&call);
    return exit_status;
}

int main(int argc, char **argv) {
    /* A limit on file size is then a write error like any other. */
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    int exit_status = run_words(argc - 1, argv + 1);
    sw_error error;
    if (cli_flush_output(&error) != SW_OK) {
        cli_message("%s", error.message);
        return EXIT_TROUBLE;
    }
    return exit_status;
}
