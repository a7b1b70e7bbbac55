slotwise_sources(cli_sources cli)
get_property(libraries GLOBAL PROPERTY SLOTWISE_STATIC_LIBRARIES)

file(GLOB page_files CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
add_custom_command(
  OUTPUT report_template.c
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/report/report.html -DNAME=report_template
          -DHEADER=cli/report/page.h -DOUTPUT=report_template.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)

add_executable(slotwise_cli ${cli_sources} report_template.c)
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
