/* Turns FILE... and the shared options into plans. Everything here lives until the command returns, unless it says
 * otherwise. Messages name the file, and the binding if there is one. */
#ifndef SW_CLI_PLANS_H
#define SW_CLI_PLANS_H

#include "cli/command.h"
#include "slotwise/formats.h"

/* One graph to make: a file, and one binding of its dimensions. */
typedef struct cli_input {
    const char *path;
    const sw_source *source;
    sw_bindings bindings;
} cli_input;

typedef struct cli_inputs {
    cli_input *items;
    size_t count;
} cli_inputs;

typedef struct cli_plan {
    cli_input input;
    sw_plan *plan;
    sw_graph *graph;
    const char *label; /* for people: the graph's name and its dimensions, "llama seq=1 past=511" */
    sw_sizes sizes;
} cli_plan;

typedef struct cli_plans {
    cli_plan *items;
    sw_plan **plans; /* each item's, as the library takes them */
    size_t count;
} cli_plans;

/* One plan for each operand and binding, in that order. `plan_flags` is 0 or SW_PLAN_UNVERIFIED. A .swg file keeps its
 * stored plan unless a planning option is given. */
SW_MUST_USE sw_status cli_load_plans(cli_call *call, uint32_t plan_flags, cli_plans *out_plans, sw_error *error);
/* The same for a command that takes one graph; refuses options that make several. */
SW_MUST_USE sw_status cli_load_plan(cli_call *call, uint32_t plan_flags, cli_plan *out_plan, sw_error *error);

/* The slot that serves them all; a refusal names the graph and the field. */
SW_MUST_USE sw_status cli_slot_layout(cli_call *call, const cli_plans *plans, sw_layout *out_layout, sw_error *error);

/* The steps of the above, for commands that have other files or bindings in mind. */

/* Where an operand is read from: "-" is standard input. */
const char *cli_input_path(const char *operand);
/* Opens the files and applies the model options. Refuses a dimension or input that none of the models has. */
SW_MUST_USE sw_status cli_open_inputs(cli_call *call, const char *const *paths, size_t count, cli_inputs *out_inputs,
                                      sw_error *error);
/* The one input of the first operand; refuses options that make several. */
SW_MUST_USE sw_status cli_open_input(cli_call *call, cli_input *out_input, sw_error *error);
/* Refuses a name that is no free dimension of the source, and suggests the nearest. */
SW_MUST_USE sw_status cli_require_dim(const sw_source *source, const char *name, sw_error *error);
/* The caller releases the graph. */
SW_MUST_USE sw_status cli_make_graph(const cli_input *input, sw_graph **out_graph, sw_error *error);
/* The plan of one input. */
SW_MUST_USE sw_status cli_keep_plan(cli_call *call, const cli_input *input, uint32_t plan_flags, cli_plan *out_plan,
                                    sw_error *error);
/* The planning options that were typed, with the defaults for the rest and a progress line. */
SW_MUST_USE sw_status cli_plan_options(const cli_call *call, sw_plan_options *out_options, sw_error *error);

#endif
