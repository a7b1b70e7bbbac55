/* The command tables in the forms that other programs read. Each is written to stdout. */
#ifndef SW_CLI_MANUAL_MANUAL_H
#define SW_CLI_MANUAL_MANUAL_H

#define CLI_PITCH "Slotwise tells exactly how much device memory a graph needs, and runs it in exactly that."
#define CLI_CONVENTIONS                                                                                                \
    "FILE is an ONNX or TFLite model, a JSON graph, a deps.json, a recording, a lifetime CSV or a .swg file, told "    \
    "apart by content; text may be gzipped, and - is standard input. Sizes are written 4096, 64KiB or 1.5GB. The "     \
    "exit status is 0 for yes "                                                                                        \
    "or done, 1 for no (does not fit, unsafe, mismatch), and 2 for bad input or usage."

void cli_print_man_page(void);
void cli_print_bash_completion(void);
void cli_print_zsh_completion(void);
void cli_print_fish_completion(void);

#endif
