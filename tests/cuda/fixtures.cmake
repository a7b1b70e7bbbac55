# The double has the real driver's file name, so LD_LIBRARY_PATH puts it in the driver's place.
slotwise_sources(double_sources tests/cuda/double)
add_library(cuda_double SHARED ${double_sources})
target_link_libraries(cuda_double PRIVATE Threads::Threads)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda-double)
add_dependencies(test_support cuda_double)
