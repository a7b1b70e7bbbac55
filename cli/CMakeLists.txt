slotwise_sources(cli_sources cli)
get_property(libraries GLOBAL PROPERTY SLOTWISE_STATIC_LIBRARIES)

add_executable(slotwise_cli ${cli_sources})
target_link_libraries(slotwise_cli PRIVATE ${libraries} m)
# Every shared library that is loaded costs start-up time.
target_link_options(slotwise_cli PRIVATE LINKER:--as-needed)
set_target_properties(slotwise_cli PROPERTIES OUTPUT_NAME slotwise RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(slotwise::cli ALIAS slotwise_cli)

if(SLOTWISE_INSTALL)
  set_target_properties(slotwise_cli PROPERTIES EXPORT_NAME cli)
  install(TARGETS slotwise_cli EXPORT slotwise)
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    add_subdirectory(manual)
  endif()
endif()
