/* Every command, in the order of the help. COMMAND(x) is `const cli_command cli_x_command` in commands/x.c. */

COMMAND(kernels)
COMMAND(help)
