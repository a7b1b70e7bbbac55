cmake_minimum_required(VERSION 3.22)

file(READ include/slotwise/version.h version_header)
string(REGEX MATCH "MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+)" _ "${version_header}")
project(slotwise VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3} LANGUAGES C
        DESCRIPTION "Exact device memory sizes for accelerator graphs")

set(SLOTWISE_PARTS all CACHE STRING "What to build beside libslotwise: all, core, or a list such as sim;onnx")
option(SLOTWISE_INSTALL "Add the rules that install and package Slotwise" ${PROJECT_IS_TOP_LEVEL})
option(SLOTWISE_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SLOTWISE_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(SLOTWISE_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes
                    -Wmissing-prototypes -Wno-missing-field-initializers $<$<BOOL:${SLOTWISE_WERROR}>:-Werror>)
if(SLOTWISE_SANITIZE)
  add_compile_options(-fsanitize=${SLOTWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${SLOTWISE_SANITIZE})
  if(SLOTWISE_SANITIZE MATCHES address)
    add_compile_definitions(SW_POOL_SEPARATE_PIECES)
  endif()
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

include(GNUInstallDirs)
include(cmake/Libraries.cmake)
include(cmake/Parts.cmake)

slotwise_sources(base_sources base)
list(FILTER base_sources EXCLUDE REGEX "/public\\.c$")
add_library(slotwise_base OBJECT ${base_sources})
slotwise_sources(device_part_sources devices/shared)
add_library(slotwise_device_parts OBJECT EXCLUDE_FROM_ALL ${device_part_sources})
# Each library that uses one of these asks for its package.
pkg_check_modules(slotwise_text QUIET yajl zlib)
add_library(slotwise_gzip OBJECT EXCLUDE_FROM_ALL text/gzip.c)
add_library(slotwise_writing OBJECT EXCLUDE_FROM_ALL text/describe.c text/json_writer.c)
foreach(objects slotwise_gzip slotwise_writing)
  target_include_directories(${objects} SYSTEM PRIVATE ${slotwise_text_INCLUDE_DIRS})
endforeach()

slotwise_sources(core_sources abi graph sizing streams runtime)
# msgpack-c 5 renamed its module.
pkg_search_module(slotwise_msgpack REQUIRED QUIET msgpack-c msgpack)
slotwise_library(slotwise DESCRIPTION "${PROJECT_DESCRIPTION}" SOURCES base/public.c ${core_sources}
                 PACKAGES ${slotwise_msgpack_MODULE_NAME})

foreach(part ${slotwise_parts})
  if(EXISTS ${PROJECT_SOURCE_DIR}/devices/${part})
    add_subdirectory(devices/${part})
  else()
    add_subdirectory(${part})
  endif()
endforeach()
if(SLOTWISE_INSTALL)
  include(cmake/Install.cmake)
endif()

# The tests use every part.
if(SLOTWISE_BUILD_TESTS AND cli IN_LIST slotwise_parts)
  enable_testing()
  # PoCL compiles slowly, so the tests share its cache.
  set(SLOTWISE_POCL_CACHE ${PROJECT_BINARY_DIR}/pocl-cache CACHE PATH "Where the tests keep compiled OpenCL kernels")
  set(slotwise_opencl_environment POCL_CACHE_DIR=${SLOTWISE_POCL_CACHE}
      LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/devices/opencl/leaks.supp)
  foreach(folder tests examples bench python)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
