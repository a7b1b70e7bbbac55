/* The library's settings as flags. */
#ifndef SW_CLI_SYNTAX_SPELLER_H
#define SW_CLI_SYNTAX_SPELLER_H

#include "slotwise/status.h"

/* Makes the library's messages say --dim batch=N, ready to paste into a shell. */
sw_speller cli_speller(void);

#endif
