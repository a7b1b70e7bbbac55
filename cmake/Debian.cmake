# `cpack` makes one Debian package of everything that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Slotwise project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Slotwise tells a loader how much device memory a graph needs, and runs the
graph in exactly that. This package has the command, the C libraries and their
headers, and the files for CMake and pkg-config.")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianLayout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

# It is loaded at run time, where dpkg-shlibdeps cannot see it.
if(onnx IN_LIST slotwise_parts)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
endif()

# Static linking needs what building does.
file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt development_packages REGEX "^build .*-dev$")
list(FILTER development_packages EXCLUDE REGEX "libc6|openblas")
list(TRANSFORM development_packages REPLACE "^build " "")
list(JOIN development_packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)

include(CPack)
