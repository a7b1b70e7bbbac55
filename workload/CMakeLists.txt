slotwise_sources(sources workload)

file(GLOB page_files CONFIGURE_DEPENDS report/*.html report/*.css report/*.js)
add_custom_command(
  OUTPUT report_template.c
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/report/report.html -DNAME=sw_report_template
          -DHEADER=workload/report/page.h -DOUTPUT=report_template.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)

slotwise_library(slotwise_workload DESCRIPTION "From files and bindings to plans, their total, fit, diff, report and golden checks"
                 SOURCES ${sources} report_template.c USES slotwise_formats slotwise_onnx slotwise_sim
                 OBJECTS slotwise_writing PACKAGES yajl LIBS m)
