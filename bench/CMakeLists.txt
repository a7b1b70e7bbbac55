add_library(bench_slot STATIC slot_bench.c)
target_link_libraries(bench_slot PUBLIC slotwise::sim)

add_executable(bench_launch launch.c launch_buffers.c)
target_link_libraries(bench_launch PRIVATE bench_slot Threads::Threads)
set_target_properties(bench_launch PROPERTIES OUTPUT_NAME launch)

add_executable(bench_waiting_run waiting_run.c)
target_link_libraries(bench_waiting_run PRIVATE bench_slot)
set_target_properties(bench_waiting_run PROPERTIES OUTPUT_NAME waiting_run)

find_package(OpenMP QUIET COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(bench_scheduler scheduler.c)
  target_link_libraries(bench_scheduler PRIVATE bench_slot OpenMP::OpenMP_C)
  set_target_properties(bench_scheduler PROPERTIES OUTPUT_NAME scheduler)
endif()

# Static, because it calls the driver through the library's own table.
add_executable(bench_cuda_buckets cuda_buckets.c)
target_link_libraries(bench_cuda_buckets PRIVATE slotwise::cuda_static)
target_compile_definitions(bench_cuda_buckets PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(bench_cuda_buckets PROPERTIES OUTPUT_NAME cuda_buckets)

add_executable(bench_opencl_buckets opencl_buckets.c)
target_link_libraries(bench_opencl_buckets PRIVATE slotwise::opencl_static)
set_target_properties(bench_opencl_buckets PROPERTIES OUTPUT_NAME opencl_buckets)
