# The double has the real driver's file name, so LD_LIBRARY_PATH puts it in the driver's place.
slotwise_sources(double_sources tests/devices/cuda/double)
add_library(cuda_double SHARED ${double_sources})
target_link_libraries(cuda_double PRIVATE Threads::Threads)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda-double)
add_dependencies(test_support cuda_double)

# This gives editors and the linter the file's flags. test_toolkit.py compiles it against the toolkit.
add_library(cuda_declarations OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/toolkit/declarations.c)

# These also run in the conditional form, and on a GPU if there is one. scripts/gpu-check names them too.
foreach(run kernels:double_conditional kernels:gpu kernels:gpu_conditional
            graphs:double_conditional graphs:gpu graphs:gpu_conditional rules:gpu)
  string(REPLACE ":" ";" run ${run})
  list(GET run 0 program)
  list(GET run 1 device)
  add_test(NAME cuda_${program}_${device} COMMAND test_cuda_${program})
  set_tests_properties(cuda_${program}_${device} PROPERTIES SKIP_RETURN_CODE 77 LABELS cuda TIMEOUT 300
                                                            ENVIRONMENT SLOTWISE_TEST_DEVICE=${device})
endforeach()
