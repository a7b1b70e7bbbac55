# Each kernels/NAME.ptx becomes the string sw_cuda_NAME_ptx.
set(embedded "")
foreach(name slot conditional)
  set(ptx ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${name}.ptx)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ptx})
  file(READ ${ptx} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND embedded "const char sw_cuda_${name}_ptx[] = {${bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT ptx.c CONTENT "${embedded}")

slotwise_sources(cuda_sources devices/cuda)
slotwise_library(slotwise_cuda DESCRIPTION "Slotwise's CUDA device"
                 SOURCES ${cuda_sources} ${CMAKE_CURRENT_BINARY_DIR}/ptx.c LIBS ${CMAKE_DL_LIBS})
