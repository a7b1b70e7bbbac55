/* The value of --device. */
#ifndef SW_CLI_SYNTAX_DEVICES_H
#define SW_CLI_SYNTAX_DEVICES_H

#include "cli/syntax/command.h"
#include "slotwise/chooser.h"

/* The device lives until the command ends. `seed` is the simulator's. `out_launcher` may be NULL. */
SW_MUST_USE sw_status cli_open_device(cli_call *call, const char *name, uint64_t seed, sw_device **out_device,
                                      sw_witness_launcher **out_launcher, sw_error *error);

#endif
