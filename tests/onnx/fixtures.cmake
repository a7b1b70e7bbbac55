add_executable(blas_host ${CMAKE_CURRENT_LIST_DIR}/hosts/blas_host.c)
target_link_libraries(blas_host PRIVATE slotwise::onnx slotwise::sim Threads::Threads ${CMAKE_DL_LIBS})
