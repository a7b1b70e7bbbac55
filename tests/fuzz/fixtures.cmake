# scripts/fuzz builds these, with clang.
if(SLOTWISE_SANITIZE MATCHES fuzzer)
  foreach(reader json_graph deps_json csv recording onnx onnx_run recipe tflite swg code packet)
    add_executable(fuzz_${reader} EXCLUDE_FROM_ALL fuzz/entry.c)
    target_compile_definitions(fuzz_${reader} PRIVATE FUZZ_TARGET=fuzz_${reader})
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${reader} PRIVATE test_fuzz_helpers)
  endforeach()

  # dlopen answers with a library of that name that is loaded already.
  add_library(fuzz_blas SHARED EXCLUDE_FROM_ALL fuzz/plain_blas.c)
  set_target_properties(fuzz_blas PROPERTIES OUTPUT_NAME openblas SOVERSION 0 C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY plain_blas)
  target_sources(fuzz_onnx_run PRIVATE fuzz/onnx_mutator.c)
  target_link_libraries(fuzz_onnx_run PRIVATE -Wl,--no-as-needed fuzz_blas)
endif()
