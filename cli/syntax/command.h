/* A command is a table of data and one function. Parsing and help are made from the table.
 *
 *     static const cli_option options[] = {{"seed", CLI_COUNT, "S", "shuffles the ready tasks"}, {0}};
 *     const cli_command cli_run_command = {
 *         .name = "run", .operands = "FILE...", .min_operands = 1, .max_operands = CLI_ANY_NUMBER,
 *         .summary = "run graphs through one slot", .options = options,
 *         .groups = {&cli_model_options, &cli_planning_options, &cli_json_options},
 *         .examples = {{"run model.onnx --dim batch=1", "run once on the simulator"}}, .run = run};
 *
 * Add the command to command_list.h. */
#ifndef SW_CLI_SYNTAX_COMMAND_H
#define SW_CLI_SYNTAX_COMMAND_H

#include "base/error.h"
#include "base/pool.h"

typedef enum cli_value_kind {
    CLI_FLAG,
    CLI_TEXT,
    CLI_PATH,
    CLI_CHOICE, /* one of the words in `value`, which has "|" between them */
    CLI_COUNT,  /* a whole number */
    CLI_SIZE,   /* 4096, 64KiB, 1.5GB */
    CLI_REAL    /* finite and not negative */
} cli_value_kind;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that tables read best */
typedef struct cli_option {
    const char *name; /* without dashes; NULL ends a list */
    cli_value_kind kind;
    const char *value; /* how help shows the value */
    const char *help;
    char letter; /* its short form, or 0 */
    bool repeats;
    bool required;
    bool takes_detail; /* a choice may be followed by ":DETAIL" */
} cli_option;

typedef struct cli_group {
    const char *title;
    const cli_option *options;
} cli_group;

typedef struct cli_example {
    const char *arguments;
    const char *purpose;
} cli_example;

enum { CLI_MAX_GROUPS = 5, CLI_MAX_EXAMPLES = 6 };
#define CLI_ANY_NUMBER SIZE_MAX

typedef struct cli_call cli_call;

typedef struct cli_command {
    const char *name;
    const char *operands; /* how help shows them; NULL if there are none */
    size_t min_operands;
    size_t max_operands;
    const char *summary;
    const char *description; /* optional; help wraps it */
    const cli_option *options;
    const cli_group *groups[CLI_MAX_GROUPS];
    cli_example examples[CLI_MAX_EXAMPLES];
    /* A failure's message is printed for it. SW_UNSAFE_PLAN and SW_DOES_NOT_FIT exit with 1, other failures with 2. */
    sw_status (*run)(cli_call *call, sw_error *error);
} cli_command;

typedef struct cli_value {
    const cli_option *option;
    const char *text; /* "" for a flag */
    uint64_t number;  /* a count, a size, or the index of a choice */
    double real;
} cli_value;

typedef struct cli_cleanup {
    void (*release)(void *object);
    void *object;
} cli_cleanup;

/* One run of a command. Its pool, and whatever was given to cli_defer, are released when the command returns. */
struct cli_call {
    const cli_command *command;
    sw_pool pool;
    SW_VECTOR(const char *) operands;
    SW_VECTOR(cli_value) values; /* in the order typed, and already checked against their kind */
    SW_VECTOR(cli_cleanup) cleanups;
    bool wants_help;
    bool answer_is_no; /* set it and return SW_OK to exit with 1 and no further message */
};

#define COMMAND(name) extern const cli_command cli_##name##_command;
#include "cli/command_list.h"
#undef COMMAND

/* Ends with NULL. */
extern const cli_command *const cli_commands[];

extern const cli_group cli_model_options;    /* --dim --bucket --shape --inputs --bound --state --kernels */
extern const cli_group cli_planning_options; /* --mode --alias --reorder --heap --effort --align */
extern const cli_group cli_total_options;    /* --reserve */
extern const cli_group cli_json_options;     /* --json */

SW_MUST_USE sw_status cli_find_command(const char *name, const cli_command **out_command, sw_error *error);
/* The command's own options and then those of its groups, by index; NULL past the last. */
const cli_option *cli_option_at(const cli_command *command, size_t index);
/* Whether it is a group's option for which the command has one of its own. */
bool cli_option_is_hidden(const cli_command *command, const cli_option *option);

/* Fills a call from the words that follow the command's name. */
SW_MUST_USE sw_status cli_parse(cli_call *call, int count, char *const *words, sw_error *error);

/* The option's first value, or the one that follows `previous`; NULL if there is none. */
const cli_value *cli_next_value(const cli_call *call, const char *name, const cli_value *previous);
bool cli_given(const cli_call *call, const char *name);
const char *cli_text(const cli_call *call, const char *name, const char *fallback);
uint64_t cli_number(const cli_call *call, const char *name, uint64_t fallback);
double cli_real(const cli_call *call, const char *name, double fallback);
/* The first of the group's options that was given, or NULL. */
const cli_option *cli_group_given(const cli_call *call, const cli_group *group);

/* Has `release` called when the command returns, latest first; at once if this fails. */
SW_MUST_USE sw_status cli_defer(cli_call *call, void (*release)(void *object), void *object, sw_error *error);
void cli_call_release(cli_call *call);

void cli_print_help(const cli_command *command);

#endif
