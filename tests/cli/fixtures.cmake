target_sources(test_cli_fit_search PRIVATE ${PROJECT_SOURCE_DIR}/cli/fit/search.c)
