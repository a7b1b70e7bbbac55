# witness.cl, with the header that it includes, becomes the string sw_opencl_witness_source.
set(pattern_file ${PROJECT_SOURCE_DIR}/devices/witness/pattern.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS witness.cl ${pattern_file})
file(READ witness.cl source)
file(READ ${pattern_file} pattern)
string(REPLACE "#include \"slotwise/api.h\"" "" pattern "${pattern}")
string(REPLACE "#include \"devices/witness/pattern.h\"" "${pattern}" source "${source}")
string(HEX "${source}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT witness_source.c CONTENT "const char sw_opencl_witness_source[] = {${bytes}0};\n")

slotwise_sources(opencl_sources devices/opencl)
slotwise_library(slotwise_opencl DESCRIPTION "Slotwise's OpenCL device" OBJECTS slotwise_device_parts
                 SOURCES ${opencl_sources} ${CMAKE_CURRENT_BINARY_DIR}/witness_source.c LIBS ${CMAKE_DL_LIBS})
