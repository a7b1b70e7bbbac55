add_library(cli_faults MODULE cli/preload/faults.c)
set_target_properties(cli_faults PROPERTIES C_VISIBILITY_PRESET default)
