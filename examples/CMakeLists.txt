# Each example is also a test: it exits with 0 only if its results are right.
add_executable(example_serve serve.c)
target_link_libraries(example_serve PRIVATE slotwise::sim m)
add_test(NAME example_serve COMMAND example_serve)

add_executable(example_serve_opencl serve.c)
target_compile_definitions(example_serve_opencl PRIVATE SERVE_OPENCL_KERNELS="examples/serve.cl")
target_link_libraries(example_serve_opencl PRIVATE slotwise::opencl_static m)
add_test(NAME example_serve_opencl COMMAND example_serve_opencl WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(example_serve_opencl PROPERTIES ENVIRONMENT "${slotwise_opencl_environment}")

add_executable(example_regression regression.c kernels.c)
target_link_libraries(example_regression PRIVATE slotwise::sim slotwise::formats m)
add_test(NAME example_regression COMMAND example_regression ${CMAKE_CURRENT_SOURCE_DIR}/mlp.json)

# The same kernels, for `slotwise check --kernels`.
add_library(example_kernels MODULE kernels.c)
set_target_properties(example_kernels PROPERTIES PREFIX "" OUTPUT_NAME kernels C_VISIBILITY_PRESET default)

add_dependencies(test_programs example_serve example_serve_opencl example_regression)
add_dependencies(test_sim_library example_kernels)

add_executable(example_total total.c)
target_link_libraries(example_total PRIVATE slotwise::workload)

add_executable(example_load load.c)
target_link_libraries(example_load PRIVATE slotwise::workload)
