# What pip builds: the library and the command, with the shared libraries that they need beside them.
cmake_minimum_required(VERSION 3.22)
project(slotwise_wheel LANGUAGES NONE)
get_filename_component(root ../.. ABSOLUTE)

file(STRINGS ${root}/scripts/packages.txt packages REGEX "^build ")
list(TRANSFORM packages REPLACE "^build " "")
list(REMOVE_ITEM packages cmake ninja-build) # pip brings its own

function(refuse reason)
  list(JOIN packages " " names)
  # Indented lines are not wrapped.
  message(FATAL_ERROR "${reason}\nBuilding Slotwise needs a C compiler and some development packages. "
                      "On Debian or Ubuntu:\n  sudo apt-get install ${names}\n")
endfunction()

# CMake cannot catch an error, so whatever is missing is found by a trial in another process.
set(trial_options -G ${CMAKE_GENERATOR} -DSLOTWISE_BUILD_TESTS=OFF)
foreach(variable CMAKE_MAKE_PROGRAM CMAKE_C_COMPILER CMAKE_TOOLCHAIN_FILE CMAKE_PREFIX_PATH)
  if(${variable})
    string(REPLACE ";" "\\;" value "${${variable}}")
    list(APPEND trial_options "-D${variable}=${value}")
  endif()
endforeach()
execute_process(COMMAND ${CMAKE_COMMAND} -S ${root} -B ${PROJECT_BINARY_DIR}/trial ${trial_options}
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
if(failed)
  refuse("${complaint}")
endif()
enable_language(C)
include(CheckIncludeFile)
check_include_file(pb_decode.h has_nanopb) # it has no pkg-config module
if(NOT has_nanopb)
  refuse("nanopb's pb_decode.h was not found.")
endif()

add_subdirectory(${root} core EXCLUDE_FROM_ALL)
add_subdirectory(.. python)
add_dependencies(slotwise_python slotwise_cli)

set_target_properties(slotwise_python slotwise_cli PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS slotwise_python slotwise_cli RUNTIME_DEPENDENCY_SET needed DESTINATION slotwise/_bin)
# The C library and zlib are wherever pip is.
install(RUNTIME_DEPENDENCY_SET needed DESTINATION slotwise/_bin
        PRE_EXCLUDE_REGEXES "^ld-" "^ld64" "^lib(c|m|dl|rt|pthread|gcc_s|z)\\.so")
foreach(package ${packages})
  if(package MATCHES "^lib(.+)-dev$" AND NOT package MATCHES "libc6|openblas")
    string(REGEX REPLACE "^lib|-dev$" "" name ${package})
    install(FILES /usr/share/doc/${package}/copyright DESTINATION slotwise/_bin/licenses RENAME ${name} OPTIONAL)
  endif()
endforeach()
# A wheel holds no links: keep each library once, under the name that the loader asks for.
install(CODE [[
  file(GLOB files "${CMAKE_INSTALL_PREFIX}/slotwise/_bin/*")
  foreach(link ${files})
    if(IS_SYMLINK "${link}")
      file(REAL_PATH "${link}" target)
      file(RENAME "${target}" "${link}")
    endif()
  endforeach()
]])
