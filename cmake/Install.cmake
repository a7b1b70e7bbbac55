include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/slotwise)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/slotwise-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT slotwise NAMESPACE slotwise:: FILE slotwise-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/slotwise-config.cmake ${PROJECT_BINARY_DIR}/slotwise-config-version.cmake
        DESTINATION ${package_folder})
install(DIRECTORY include/slotwise TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Debian.cmake)
endif()
