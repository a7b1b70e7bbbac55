slotwise_sources(sources onnx)
# BLAS is loaded at first use, so it is not linked: sizing would pay for it at every start.
slotwise_library(slotwise_onnx DESCRIPTION "ONNX models as Slotwise graphs" SOURCES ${sources}
                 LIBS protobuf-nanopb m ${CMAKE_DL_LIBS})

# These let loops be vectorised, and change no result.
slotwise_sources(kernel_sources onnx/evaluate)
set(kernel_options -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND kernel_options -Wno-pass-failed) # a loop that calls libm stays scalar
endif()
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS "${kernel_options}")
