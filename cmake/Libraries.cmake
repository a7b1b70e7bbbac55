find_package(PkgConfig REQUIRED)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Every C file under the given folders of the project.
function(slotwise_sources out)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Compiles once, and makes slotwise::X (shared), slotwise::X_static and a pkg-config file; X is the name less "slotwise_".
#   USES      other libraries of the project; all use libslotwise
#   OBJECTS   object libraries that it has in common with another
#   PACKAGES  pkg-config modules
#   LIBS      system libraries that have no module, by their plain names
function(slotwise_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION" "SOURCES;USES;OBJECTS;PACKAGES;LIBS")
  pkg_check_modules(${name}_deps REQUIRED QUIET libxxhash ${arg_PACKAGES})
  set(system_libs ${${name}_deps_LIBRARIES} ${arg_LIBS})
  set(base_objects $<TARGET_OBJECTS:slotwise_base>)
  if(NOT name STREQUAL "slotwise")
    list(APPEND arg_USES slotwise)
    set(base_objects "")
  endif()

  add_library(${name}_objects OBJECT ${arg_SOURCES})
  target_include_directories(${name}_objects SYSTEM PRIVATE ${${name}_deps_INCLUDE_DIRS})
  set(objects ${name}_objects ${arg_OBJECTS})
  list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
  add_library(${name} SHARED ${objects} $<TARGET_OBJECTS:slotwise_base>)
  add_library(${name}_static STATIC ${objects} ${base_objects})

  list(TRANSFORM arg_USES APPEND _static OUTPUT_VARIABLE static_uses)
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${system_libs} Threads::Threads)
  target_link_libraries(${name}_static PUBLIC ${static_uses} PRIVATE ${system_libs} Threads::Threads)
  target_link_options(${name} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           INSTALL_RPATH "$ORIGIN")

  foreach(target ${name} ${name}_static)
    string(REGEX REPLACE "^slotwise_(.*_static|[^_]+)$" "\\1" short ${target})
    if(target STREQUAL "slotwise_static")
      set(short slotwise_static)
    endif()
    add_library(slotwise::${short} ALIAS ${target})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${short}
                          ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_link_directories(${target} PUBLIC ${${name}_deps_LIBRARY_DIRS})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  endforeach()
  set_property(GLOBAL APPEND PROPERTY SLOTWISE_STATIC_LIBRARIES ${name}_static)
  if(NOT SLOTWISE_INSTALL)
    return()
  endif()

  install(TARGETS ${name} ${name}_static EXPORT slotwise)
  list(JOIN arg_USES " " pc_requires)
  list(TRANSFORM system_libs PREPEND -l)
  list(JOIN system_libs " " pc_private_libs)
  file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${PROJECT_BINARY_DIR}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
