# scripts/fuzz builds these, with clang.
if(SLOTWISE_SANITIZE MATCHES fuzzer)
  foreach(reader json_graph deps_json csv onnx swg code packet)
    add_executable(fuzz_${reader} EXCLUDE_FROM_ALL fuzz/entry.c)
    target_compile_definitions(fuzz_${reader} PRIVATE FUZZ_TARGET=fuzz_${reader})
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${reader} PRIVATE test_fuzz_helpers)
  endforeach()
endif()
