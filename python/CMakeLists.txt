# The one shared object that the Python package loads. It has no soname, so it never stands in for libslotwise.
if(NOT TARGET slotwise_cli)
  return() # the package needs every part
endif()
set(objects $<TARGET_OBJECTS:slotwise_base> $<TARGET_OBJECTS:slotwise_device_parts> $<TARGET_OBJECTS:slotwise_gzip>
            $<TARGET_OBJECTS:slotwise_writing>)
get_property(archives GLOBAL PROPERTY SLOTWISE_STATIC_LIBRARIES) # linked for the system libraries that they bring
foreach(archive ${archives})
  string(REGEX REPLACE "_static$" "_objects" library ${archive})
  list(APPEND objects $<TARGET_OBJECTS:${library}>)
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
