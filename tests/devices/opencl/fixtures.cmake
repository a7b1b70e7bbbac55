add_library(opencl_proxy MODULE ${CMAKE_CURRENT_LIST_DIR}/proxy/proxy.c)
target_link_libraries(opencl_proxy PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_support opencl_proxy)

foreach(source ${programs})
  get_filename_component(stem ${source} NAME_WE)
  string(REPLACE test_ opencl_ name ${stem})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${slotwise_opencl_environment}")
endforeach()
