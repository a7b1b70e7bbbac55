# The one shared object that the Python package loads. It has no soname, so it never stands in for libslotwise.
set(objects $<TARGET_OBJECTS:slotwise_base> $<TARGET_OBJECTS:slotwise_capture> $<TARGET_OBJECTS:slotwise_gzip>
            $<TARGET_OBJECTS:slotwise_writing>)
set(archives "")
foreach(library slotwise slotwise_admission slotwise_cuda slotwise_formats slotwise_onnx slotwise_sim slotwise_witness
                slotwise_opencl slotwise_replay slotwise_workload)
  if(NOT TARGET ${library}_static)
    return() # this build leaves out a part that the package needs
  endif()
  list(APPEND objects $<TARGET_OBJECTS:${library}_objects>)
  list(APPEND archives ${library}_static) # for the system libraries that they bring
endforeach()
add_library(slotwise_python MODULE onnxruntime_entry.c ${objects})
target_link_libraries(slotwise_python PRIVATE ${archives})
# Its calls must stay inside it, even in a process that has loaded another release.
target_link_options(slotwise_python PRIVATE LINKER:-Bsymbolic LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Laid out as the wheel is, so that PYTHONPATH=build/python imports the checkout.
set(package ${CMAKE_CURRENT_BINARY_DIR}/slotwise)
set_target_properties(slotwise_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/_bin)
file(MAKE_DIRECTORY ${package}/_bin)
file(CREATE_LINK ${slotwise_BINARY_DIR}/slotwise ${package}/_bin/slotwise SYMBOLIC)
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/slotwise)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${sources} slotwise/*.py slotwise/py.typed)
foreach(module ${modules})
  get_filename_component(folder ${package}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${sources}/${module} ${package}/${module} SYMBOLIC)
endforeach()
