target_sources(test_cli_fit_search PRIVATE ${PROJECT_SOURCE_DIR}/cli/fit/search.c)

add_library(cli_faults MODULE cli/preload/faults.c)
set_target_properties(cli_faults PROPERTIES C_VISIBILITY_PRESET default)
