/* Every command, in the order of the help. COMMAND(x) is `const cli_command cli_x_command` in commands/x.c. */

COMMAND(size)
COMMAND(tensors)
COMMAND(plan)
COMMAND(build)
COMMAND(dump)
COMMAND(verify)
COMMAND(run)
COMMAND(check)
COMMAND(ops)
COMMAND(admit)
COMMAND(kernels)
COMMAND(help)
